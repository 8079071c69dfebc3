//! Portable Bees, as real processes.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Barrier};
use std::time::Duration;

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::documents::HONEST;
use crate::list;
use crate::support::{Process, Reply, Sandbox, Site, eventually, sha256};

const TOKEN: &str = "a-token-of-some-length";

pub struct Bee {
    process: Process,
    url: String,
}

impl Bee {
    pub fn start(sandbox: &Sandbox) -> Self {
        Self::start_with(sandbox, "--listen 127.0.0.1:0", "1")
    }

    pub fn start_with(sandbox: &Sandbox, flags: &str, allow_private: &str) -> Self {
        let mut command = sandbox.command(&format!("bee {flags}"));
        command.env("HONEYBEE_BEE_TOKEN", TOKEN).env("HONEYBEE_ALLOW_PRIVATE", allow_private);
        let process = Process::start(&mut command);
        eventually("the Bee listens", || process.stderr().ends_with('\n'));
        let url = process.stderr().trim().strip_prefix("Listening on ").unwrap().to_owned();
        Self { process, url }
    }

    pub fn added_to(self, sandbox: &Sandbox) -> Self {
        add(sandbox, &self.url, TOKEN).exits(0);
        self
    }

    fn post(&self, path: &str, token: &str, body: impl Into<reqwest::Body>) -> (u16, Value) {
        let client = reqwest::Client::builder().no_proxy().build().unwrap();
        let request = client.post(format!("{}{path}", self.url)).bearer_auth(token).body(body);
        tokio::runtime::Runtime::new().unwrap().block_on(async {
            let reply = request.send().await.unwrap();
            let status = reply.status().as_u16();
            (status, serde_json::from_slice(&reply.bytes().await.unwrap()).unwrap_or_default())
        })
    }
}

fn add(sandbox: &Sandbox, arguments: &str, token: &str) -> Process {
    Process::start(
        sandbox.command(&format!("bees add {arguments}")).env("HONEYBEE_BEE_TOKEN", token),
    )
}

/// The hive's Bees by their URLs.
pub fn bees(sandbox: &Sandbox) -> BTreeMap<String, Value> {
    let bees: Vec<Value> =
        serde_json::from_str(&sandbox.run("bees list --json", 0).stdout).unwrap();
    let url = |bee: &Value| bee["url"].as_str().unwrap().trim_end_matches('/').to_owned();
    bees.into_iter().map(|bee| (url(&bee), bee)).collect()
}

fn active(sandbox: &Sandbox) -> Option<String> {
    bees(sandbox).into_iter().find(|(_, bee)| bee["state"] == "active").map(|(url, _)| url)
}

/// A site whose `nth` request waits at the barrier twice: once to say so, and once to go on.
fn holding(nth: usize, route: fn(&str) -> Reply) -> (Site, Arc<Barrier>) {
    let (barrier, count) = (Arc::new(Barrier::new(2)), std::sync::Mutex::new(0));
    let held = barrier.clone();
    let site = Site::new(move |hit| {
        let number = *count
            .lock()
            .map(|mut count| {
                *count += 1;
                count
            })
            .unwrap();
        if number == nth {
            held.wait();
            held.wait();
        }
        route(&hit.path)
    });
    (site, barrier)
}

fn results_of(query: &str) -> Vec<String> {
    let start = query.bytes().map(usize::from).sum::<usize>();
    (start..start + 5).map(|number| format!("https://result-{}.test/page", number % 97)).collect()
}

#[test]
fn a_search_runs_through_two_bees_though_one_is_killed_half_way() {
    let (engine, barrier) = holding(15, |query| {
        Reply::links(results_of(query).into_iter().chain(["/about".to_owned()]))
    });
    let sandbox = Sandbox::new();
    let pair = [(); 2].map(|()| Bee::start(&sandbox).added_to(&sandbox));
    sandbox.write("words", "ant\nbee\ncafé au lait\nd&e\nelk\nfox\ngnu\nhen\nibis\njay\n");
    let template = engine.url("/s?q={q}&p={p}");
    let job = sandbox.spawn(&format!(
        "get {template} --var q=@words --var p=1..3 --store none --rate 0 --retries 0"
    ));

    barrier.wait();
    let busy = active(&sandbox).unwrap();
    pair.iter().find(|bee| bee.url == busy).unwrap().process.signal(Signal::KILL);
    barrier.wait();
    job.exits(0);

    let queries: BTreeSet<String> = engine.paths().into_iter().collect();
    assert_eq!((queries.len(), sandbox.records().len()), (30, 30));
    let mut expected: Vec<String> = queries.iter().flat_map(|query| results_of(query)).collect();
    expected.sort();
    expected.dedup();
    let links = sandbox.run("links --offsite", 0).stdout;
    let mut links: Vec<&str> = links.lines().collect();
    links.sort();
    assert_eq!(links, expected);

    let bees = bees(&sandbox);
    let states = bees.iter().map(|(url, bee)| (*url == busy, bee["state"].as_str().unwrap()));
    assert_eq!(states.collect::<BTreeSet<_>>(), [(false, "idle"), (true, "down")].into());
    let requests: u64 = bees.values().map(|bee| bee["requests"].as_u64().unwrap()).sum();
    assert!(requests >= engine.hits().len() as u64, "the hive made a request itself");
}

#[test]
fn a_bee_that_hangs_costs_no_url_a_try_and_is_used_again_when_it_wakes() {
    let (site, barrier) = holding(3, |path| Reply::text(path));
    let sandbox = Sandbox::new();
    let bee = Bee::start(&sandbox).added_to(&sandbox);
    sandbox.write("list", list(&site, 8));
    let job = sandbox.spawn("get -i list --store none --rate 0 --retries 0");
    barrier.wait();
    bee.process.stop();
    barrier.wait();
    eventually("the Bee is down", || bees(&sandbox)[&bee.url]["failures"] != 0);
    assert_eq!(sandbox.status()["state"], "running");

    bee.process.signal(Signal::CONT);
    job.exits(0);
    assert!(sandbox.records().values().all(|record| record["attempts"] == 1));
    assert_eq!(bees(&sandbox)[&bee.url]["state"], "idle");
}

#[test]
fn nonsense_from_a_bee_makes_no_record_and_the_hive_never_fetches_instead() {
    let site = Site::new(|hit| Reply::text(hit.path.clone()));
    let frame =
        |letter: u8, text: &str| [&[letter, 0, 0, 0, text.len() as u8], text.as_bytes()].concat();
    let fake = Site::bare(move |hit| match hit.nth % 3 {
        _ if hit.method == "GET" => Reply::text(r#"{"protocol": 1, "renders": false}"#),
        0 => Reply::html("<h1>Welcome to the hotel's network</h1>"),
        1 => Reply::text(frame(b'H', r#"{"status": 7, "headers": [], "private": false}"#)),
        _ => Reply::text(
            [
                frame(b'H', r#"{"status": 200, "headers": [], "private": false}"#),
                frame(b'D', "half"),
            ]
            .concat(),
        ),
    });
    let sandbox = Sandbox::new();
    add(&sandbox, &fake.url(""), TOKEN).exits(0);
    sandbox.write("list", list(&site, 4));
    let job = sandbox.spawn("get -i list --store none --rate 0 --retries 0");
    eventually("it fails twice", || bees(&sandbox)[&fake.url("")]["failures"].as_u64() >= Some(2));
    eventually("it says why it waits", || job.stderr().contains("every portable Bee is down"));

    sandbox.run(&format!("bees remove {}", fake.url("")), 0);
    job.exits(1).says("portable Bees have been removed");
    assert_eq!((site.hits().len(), sandbox.records().len()), (0, 0));

    let _bee = Bee::start(&sandbox).added_to(&sandbox);
    sandbox.run("resume", 0);
    assert_eq!(sandbox.records()[&site.url("/3")]["sha256"], sha256("/3"));
}

#[test]
fn a_crawl_through_a_bee_keeps_its_limits_secrets_and_failures() {
    let large: Vec<u8> = (0..9_000_000_u32).map(|number| (number % 251) as u8).collect();
    let digest = sha256(&large);
    let site = Site::bare(move |hit| {
        std::thread::sleep(Duration::from_millis(20));
        match hit.path.as_str() {
            "/robots.txt" => Reply::text("User-agent: *\nDisallow: /secret"),
            "/" => Reply::links(["/1", "/2", "/3", "/4", "/secret", "/moved", "/cut", "/large"])
                .with("Set-Cookie", "id=1"),
            "/moved" => Reply::redirect("/5"),
            "/cut" => Reply::raw("HTTP/1.1 200 OK\r\nContent-Length: 10\r\n\r\nhalf"),
            "/large" => Reply::ok("application/octet-stream", large.clone()),
            path => Reply::text(path),
        }
    });
    let sandbox = Sandbox::new();
    let pair = [(); 2].map(|()| Bee::start(&sandbox).added_to(&sandbox));
    sandbox.run(
        &format!("crawl {} -o out --rate 0 --per-host 2 --retries 0 -H 'X-Key: é'", site.url("/")),
        0,
    );

    let records = sandbox.records();
    assert_eq!(records[&site.url("/secret")]["reason"], "robots");
    assert_eq!(records[&site.url("/cut")]["reason"], "truncated");
    assert_eq!(records[&site.url("/moved")]["final_url"], site.url("/5"));
    assert_eq!(records[&site.url("/large")]["sha256"], digest);
    for hit in site.hits().iter().filter(|hit| hit.path != "/") {
        assert_eq!((hit.header("x-key"), hit.header("cookie")), (Some("é"), Some("id=1")));
        assert!(hit.beside < 2 && hit.header("authorization").is_none());
    }
    let bees = bees(&sandbox);
    let total =
        |name: &str| pair.iter().map(|bee| bees[&bee.url][name].as_u64().unwrap()).sum::<u64>();
    assert_eq!((total("requests"), total("failures")), (site.all_hits().len() as u64, 0));
}

#[test]
fn a_bee_speaks_the_original_protocol_to_those_who_have_its_token() {
    let site = Site::new(|hit| match hit.path.as_str() {
        "/moved" => Reply::redirect("/s"),
        "/s" => {
            Reply::links(["https://www.engine.test/next", "https://a.test/", "https://a.test/#top"])
        }
        "/own" => Reply::links(["/about"]),
        _ => Reply::status(404),
    });
    let bee = Bee::start(&Sandbox::new());
    let form = format!("seq=7&url={}&domain=engine.test", site.url("/moved"));
    for path in ["/", "/batch", "/other"] {
        assert_eq!(bee.post(path, "another-token-as-long", form.clone()).0, 401);
    }
    assert!(site.hits().is_empty());

    let offsite = json!({"seq": 7, "success": true, "urls": ["https://a.test/"]});
    assert_eq!(bee.post("/", TOKEN, form), (200, offsite));
    let all = json!({"seq": "x", "success": true, "urls": ["https://www.engine.test/next", "https://a.test/"]});
    assert_eq!(
        bee.post("/", TOKEN, json!({"seq": "x", "url": site.url("/s")}).to_string()),
        (200, all)
    );
    let own = format!("url={}&domain=127.0.0.1", site.url("/own"));
    assert_eq!(bee.post("/", TOKEN, own).1["urls"], json!([]));
    let failed = json!({"seq": 1, "success": false, "error": "HTTP 404 Not Found"});
    assert_eq!(bee.post("/", TOKEN, format!("seq=1&url={}", site.url("/none"))), (200, failed));

    assert_eq!(bee.post("/", TOKEN, "seq=1&url=ftp://127.0.0.1/").0, 400);
    assert_eq!(bee.post("/batch", TOKEN, "{}").0, 400);
    assert_eq!(bee.post("/", TOKEN, vec![b'x'; (2 << 20) + 1]).0, 413);
}

#[test]
fn only_its_operator_lets_a_bee_fetch_private_addresses() {
    let (site, sandbox) = (Site::tree(1), Sandbox::new());
    let bee = Bee::start_with(&sandbox, "--listen 127.0.0.1:0", "").added_to(&sandbox);
    let (_, reply) = bee.post("/", TOKEN, format!("url={}", site.url("/")));
    assert!(reply["error"].as_str().unwrap().contains("private address"), "{reply}");
    sandbox.run(&format!("get {}", site.url("/")), 0);
    assert_eq!(sandbox.records()[&site.url("/")]["reason"], "private_address");
    assert!(site.all_hits().is_empty());
}

#[test]
fn a_bee_finishes_what_it_has_on_sigterm() {
    let (site, barrier) = holding(1, |_| Reply::links(["/found"]));
    let bee = Bee::start(&Sandbox::new());
    std::thread::scope(|scope| {
        let reply = scope.spawn(|| bee.post("/", TOKEN, format!("url={}", site.url("/"))));
        barrier.wait();
        bee.process.signal(Signal::TERM);
        eventually("it drains", || bee.process.stderr().contains("Finishing"));
        barrier.wait();
        assert_eq!(reply.join().unwrap().1["urls"], json!([site.url("/found")]));
    });
    bee.process.exits(0);
}

#[test]
fn a_bee_is_added_only_with_its_token_and_a_safe_way_to_it() {
    let (site, sandbox) = (Site::tree(1), Sandbox::new());
    sandbox.run("bee --listen 127.0.0.1:0", 2).says("HONEYBEE_BEE_TOKEN");
    add(&sandbox, "http://bee.invalid:8723", TOKEN).exits(2).says("--allow-http");

    let own = rcgen::generate_simple_self_signed(["localhost".to_owned()]).unwrap();
    sandbox.write("cert.pem", own.cert.pem());
    sandbox.write("key.pem", own.signing_key.serialize_pem());
    let bee = Bee::start_with(
        &sandbox,
        "--listen 127.0.0.1:0 --tls-cert cert.pem --tls-key key.pem",
        "1",
    );
    let url = bee.url.replace("127.0.0.1", "localhost");
    add(&sandbox, &url, TOKEN).exits(2).says("certificate");
    let trusted = format!("{url} --ca-cert cert.pem");
    add(&sandbox, &trusted, "another-token-as-long").exits(2).says("refuses the token");
    add(&sandbox, &trusted, TOKEN).exits(0);
    add(&sandbox, &trusted, TOKEN).exits(0);

    sandbox.run(&format!("get {}", site.url("/0")), 0);
    assert_eq!(bees(&sandbox)[&url]["requests"], 1);
    assert!(!sandbox.run("bees", 0).stdout.contains(TOKEN));
    sandbox.run(&format!("bees remove {url}"), 0);
    assert!(sandbox.files(".honeybee").keys().all(|name| !name.contains("secrets/bees")));
}

#[test]
fn a_bee_obeys_insecure_and_http1_and_an_older_one_is_not_sent_them() {
    let (runtime, sandbox) = (tokio::runtime::Runtime::new().unwrap(), Sandbox::new());
    let url = crate::tls::untrusted_version_teller(&runtime);
    let older = Site::new(|_| Reply::text(r#"{"protocol": 1, "renders": false}"#));
    add(&sandbox, &older.url(""), TOKEN).exits(0);
    sandbox
        .run(&format!("get {url} --store warc --insecure --http1"), 1)
        .says("too old to know --insecure");
    assert!(older.hits().iter().all(|hit| hit.method == "GET"));

    let _bee = Bee::start(&sandbox).added_to(&sandbox);
    sandbox.run(&format!("bees remove {}", older.url("")), 0);
    sandbox.run("resume", 0);
    assert_eq!(sandbox.run(&format!("cat {url}"), 0).stdout, "HTTP/1.1");
}

#[test]
fn a_purpose_holds_through_a_bee() {
    let (site, sandbox) = (crate::purpose::site(), Sandbox::new());
    let bee = Bee::start(&sandbox).added_to(&sandbox);
    let crawl = format!("crawl {} --rate 0 --purpose ai-train", site.url("/"));
    sandbox.run(&crawl, 0).says("6 URLs were opted out");
    assert_eq!(bees(&sandbox)[&bee.url]["requests"], site.all_hits().len());
}

#[test]
fn a_bee_sends_a_post_and_an_older_one_is_not_asked_to() {
    let (site, sandbox) = (crate::posting::echo(), Sandbox::new());
    let older = Site::new(|_| Reply::text(r#"{"protocol": 1, "renders": false}"#));
    add(&sandbox, &older.url(""), TOKEN).exits(0);
    let get = format!("get {} --store warc --form q=é", site.url("/"));
    sandbox.run(&get, 1).says("too old to know --method");
    assert!(older.hits().iter().all(|hit| hit.method == "GET") && site.hits().is_empty());

    let bee = Bee::start(&sandbox).added_to(&sandbox);
    sandbox.run(&format!("bees remove {}", older.url("")), 0);
    sandbox.run("resume", 0);
    assert_eq!(sandbox.run(&format!("cat {}", site.url("/")), 0).stdout, "POST / q=%C3%A9");
    assert_eq!(bees(&sandbox)[bee.url.trim_end_matches('/')]["requests"], 1);
}

#[test]
fn a_post_whose_bee_dies_is_not_sent_through_another() {
    let (site, sandbox) = (Site::new(|_| Reply::silence()), Sandbox::new());
    let pair = [(); 2].map(|()| Bee::start(&sandbox).added_to(&sandbox));
    let get = sandbox.spawn(&format!("get {} --form q=1 --timeout 10m", site.url("/")));
    eventually("the request has arrived", || site.hits().len() == 1);
    let busy = active(&sandbox).unwrap();
    pair.iter().find(|bee| bee.url.starts_with(&busy)).unwrap().process.signal(Signal::KILL);
    get.exits(1).says("worker_died");
    assert_eq!(site.hits().len(), 1);
}

#[test]
#[ignore = "needs Python's document libraries"]
fn a_document_that_a_bee_fetches_is_converted() {
    let site = Site::new(|_| Reply::ok("application/pdf", HONEST["guide.pdf"].clone()));
    let (url, sandbox) = (site.url("/"), Sandbox::new());
    let bee = Bee::start(&sandbox).added_to(&sandbox);
    sandbox.run(&format!("get {url} --markdown"), 0);
    assert_eq!(bees(&sandbox)[&bee.url]["requests"], site.all_hits().len());
    assert!(sandbox.records()[&url]["markdown"].as_str().unwrap().starts_with("# Wintering\n"));
}

#[test]
fn a_list_and_its_details_come_through_a_bee_also_in_try() {
    use crate::details::{FLAGS, list, product, rows};

    let site = Site::new(|hit| match hit.path.as_str() {
        "/shop/" => Reply::html(list(&["Pen /p/1", "Ink /p/2"])),
        _ => product(hit.number()),
    });
    let sandbox = Sandbox::new();
    let bee = Bee::start(&sandbox).added_to(&sandbox);
    let job = format!("{} {FLAGS} --key name --keep /shop/ --compare fields", site.url("/shop/"));
    sandbox.run(&format!("crawl {job}"), 0);
    assert_eq!(rows(&sandbox, ""), ["Ink 2 -", "Pen 1 -"]);
    let tried: Value = serde_json::from_str(&sandbox.run(&format!("try {job}"), 0).stdout).unwrap();
    assert_eq!(tried["rows"][1]["kg"], "2");
    assert_eq!(bees(&sandbox)[bee.url.trim_end_matches('/')]["requests"], site.all_hits().len());
}

#[test]
fn a_scripts_requests_go_through_the_bee() {
    let (site, sandbox) = (crate::scripts::shop(), Sandbox::new());
    let bee = Bee::start(&sandbox).added_to(&sandbox);
    crate::scripts::scrape_the_shop(&sandbox, &site);
    assert_eq!(bees(&sandbox)[&bee.url]["requests"], site.all_hits().len());
}
