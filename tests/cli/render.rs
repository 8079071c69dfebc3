//! `--render`, in real Chromium.

use std::collections::BTreeMap;
use std::fs;
use std::io::ErrorKind;
use std::net::{TcpListener, UdpSocket};
use std::os::unix::fs::PermissionsExt;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use futures::TryStreamExt;
use honeybee_core::failure::Failure;
use honeybee_core::settings::Settings;
use honeybee_core::spec::HostLimits;
use honeybee_net::render::{Renderer, find_browser};
use honeybee_net::{HttpClient, Render, Request, Response, Transport};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use crate::support::{Process, Reply, Sandbox, Site, eventually};

const TOKEN: &str = "a-token-of-some-length";
/// Enough for a browser to start on a machine that is running every other test.
pub const PATIENT: &str = "--timeout 150s";

/// A sandbox whose commands have their own temporary folder, by which their browsers are known.
pub struct Desk(pub Sandbox);

impl Desk {
    pub fn new() -> Self {
        find_browser().unwrap();
        let sandbox = Sandbox::new();
        fs::create_dir(sandbox.path("tmp")).unwrap();
        Self(sandbox)
    }

    pub fn spawn(&self, line: &str) -> Process {
        let mut command = self.0.command(line);
        Process::start(command.env("TMPDIR", self.0.path("tmp")).env("HONEYBEE_BEE_TOKEN", TOKEN))
    }

    /// Starts a portable Bee, and adds it to the hive.
    pub fn bee(&self) -> Process {
        let mut command = self.0.command("bee --listen 127.0.0.1:0");
        command.env("TMPDIR", self.0.path("tmp")).env("HONEYBEE_BEE_TOKEN", TOKEN);
        let bee = Process::start(command.env("HONEYBEE_ALLOW_PRIVATE", "1"));
        eventually("the Bee listens", || bee.stderr().ends_with('\n'));
        self.spawn(&bee.stderr().replace("Listening on", "bees add")).exits(0);
        bee
    }

    /// The browser's processes, with their command lines.
    fn browser(&self) -> Vec<(Pid, String)> {
        let mark = self.0.path("tmp/honeybee-browser-").display().to_string();
        let process = |folder: fs::DirEntry| {
            let id = Pid::from_raw(folder.file_name().to_str()?.parse().ok()?)?;
            Some((id, fs::read_to_string(folder.path().join("cmdline")).ok()?))
        };
        let all = fs::read_dir("/proc").unwrap().flatten().filter_map(process);
        all.filter(|(_, line)| line.contains(&mark)).collect()
    }

    fn kill(&self, is_meant: impl Fn(&str) -> bool) {
        let meant = self.browser().into_iter().filter(|(_, line)| is_meant(line));
        assert!(meant.filter(|(id, _)| kill_process(*id, Signal::KILL).is_ok()).count() > 0);
    }

    #[track_caller]
    fn is_clean(&self) {
        eventually("the browser is gone", || self.browser().is_empty());
        let left: Vec<_> = fs::read_dir(self.0.path("tmp")).unwrap().collect();
        assert!(left.is_empty(), "{left:?}");
    }
}

pub fn script(code: &str) -> Reply {
    Reply::html(format!("<!doctype html><body><script>{code}</script>"))
}

fn await_hit(site: &Site, path: &str) {
    eventually(path, || site.paths().iter().any(|hit| hit == path));
}

/// Every page is this shell. Its links come from a `GET`, and its text from a `POST` after a timer.
const SHELL: &str = r#"<!doctype html><meta charset="windows-1252"><body><script type="module">
    const page = location.pathname.split("/").pop();
    for (const href of await (await fetch(`/links/${page}`)).json()) {
        document.body.append(Object.assign(document.createElement("a"), { href }));
    }
    await new Promise((resolve) => setTimeout(resolve, 200));
    const text = await (await fetch("/shout", { method: "POST", body: `caf\xe9 ${page}` })).text();
    document.body.append(Object.assign(document.createElement("h1"), { textContent: text }));
</script>"#;

fn crawls_a_scripted_site_whole(desk: &Desk) {
    let site = Site::new(|hit| match (hit.method.as_str(), hit.path.rsplit_once('/').unwrap().0) {
        ("GET", "/pages") => Reply::html(crate::gzip(SHELL.as_bytes()))
            .with("Content-Encoding", "gzip")
            .with("ETag", "\"shell\""),
        ("GET", "/links") => {
            let children = [1, 2].map(|child| 2 * hit.number() + child).into_iter();
            Reply::text(json!(children.filter(|&page| page < 4).collect::<Vec<_>>()).to_string())
        }
        ("POST", "") => Reply::text(str::from_utf8(&hit.body).unwrap().to_uppercase()),
        _ => Reply::status(404),
    });
    let pages = site.url("/pages");
    desk.spawn(&format!("crawl {pages}/0 --render --field text=h1 {PATIENT}")).exits(0);
    let text = |(url, record): (String, Value)| (url, record["fields"]["text"].clone());
    let found: BTreeMap<_, _> = desk.0.records().into_iter().map(text).collect();
    let expected = (0..4).map(|page| (format!("{pages}/{page}"), json!(format!("CAFÉ {page}"))));
    assert_eq!(found, expected.collect());
    assert!(desk.0.records().values().all(|record| record.get("etag").is_none()));
    let stored = desk.0.run(&format!("cat {pages}/3"), 0).stdout;
    assert!(
        stored.starts_with("<!DOCTYPE html>\n<html><head><meta charset=\"utf-8\">"),
        "{stored}"
    );
    assert!(stored.contains("<h1>CAFÉ 3</h1>"), "{stored}");
}

#[test]
#[ignore = "needs Chromium"]
fn a_site_that_only_its_scripts_can_show_is_crawled_whole() {
    let desk = Desk::new();
    crawls_a_scripted_site_whole(&desk);
    desk.is_clean();
}

#[test]
#[ignore = "needs Chromium"]
fn a_portable_bee_crawls_it_whole_too() {
    let desk = Desk::new();
    let bee = desk.bee();
    crawls_a_scripted_site_whole(&desk);
    assert!(!desk.browser().is_empty(), "the browser is the Bee's");
    bee.signal(Signal::TERM);
    bee.exits(0);
    desk.is_clean();
}

#[test]
#[ignore = "needs Chromium"]
fn wait_for_outlasts_the_quiet_time_and_does_not_wait_for_requests() {
    let site = Site::new(|hit| match hit.path.as_str() {
        "/" => script(
            r#"fetch("/never");
            setTimeout(() => new Worker("/worker").onmessage = ({ data }) => {
                document.body.innerHTML = `<p class="it's">${data}</p>`;
            }, 1000)"#,
        ),
        "/worker" => {
            Reply::ok("text/javascript", "fetch('/late').then(r => r.text()).then(postMessage)")
        }
        "/late" => Reply::text("at last"),
        _ => Reply::silence(),
    });
    let desk = Desk::new();
    let line =
        format!(r#"try {} --wait-for p[class^="it"] --field text=p {PATIENT}"#, site.url("/"));
    let page: Value = serde_json::from_str(&desk.spawn(&line).exits(0).stdout).unwrap();
    assert_eq!(page["fields"]["text"], "at last");
    desk.is_clean();
}

#[test]
#[ignore = "needs Chromium"]
fn dialogs_downloads_and_navigation_neither_hang_nor_escape() {
    let site = Site::bare(|hit| match hit.path.as_str() {
        "/robots.txt" => Reply::text("User-agent: *\nDisallow: /forbidden"),
        "/pushy" => script(
            r#"alert(1); confirm(2); prompt(3); print(); open("/forbidden")?.alert(4);
            document.body.innerHTML = `<img src=/forbidden>
                <form method=post action=/forbidden></form><a download href="data:,x"></a>`;
            document.title = "stayed";
            onload = () => {
                document.links[0].click();
                location = "about:blank";
                document.forms[0].submit();
            };"#,
        ),
        "/moves" => script("location = '/file'"),
        "/trespasses" => script("location = '/forbidden'"),
        "/file" => Reply::ok("application/pdf", "%PDF"),
        "/reloads" if hit.header("cookie") == Some("seen=1") => {
            Reply::html("<title>let in</title>")
        }
        "/reloads" => script("document.cookie = 'seen=1'; location.reload()"),
        _ => Reply::status(404),
    });
    let desk = Desk::new();
    let urls =
        ["/pushy", "/moves", "/trespasses", "/reloads", "/absent"].map(|path| site.url(path));
    desk.spawn(&format!("crawl {} --render --depth 0 {PATIENT}", urls.join(" "))).exits(1);

    let records = desk.0.records();
    let [pushy, moves, trespasses, reloads, absent] = urls.map(|url| records[&url].clone());
    assert_eq!(pushy["title"], "stayed");
    assert_eq!((&moves["final_url"], &moves["bytes"]), (&json!(site.url("/file")), &json!(4)));
    assert_eq!(trespasses["reason"], "robots");
    assert_eq!(reloads["title"], "let in");
    assert_eq!(absent["status"], 404);
    let asked = ["/absent", "/file", "/moves", "/pushy", "/reloads", "/reloads", "/trespasses"];
    assert_eq!(site.paths(), asked);
}

#[test]
#[ignore = "needs Chromium"]
fn a_pages_requests_keep_the_hosts_limits_and_the_jobs_secrets() {
    let other = Site::new(|_| Reply::text("").with("Access-Control-Allow-Origin", "*"));
    let elsewhere = other.url("/");
    let site = Site::new(move |hit| match hit.path.as_str() {
        "/" => script(&format!(
            "document.title = document.cookie;
            for (const url of ['/1', '/2', '/3', '/away', '{elsewhere}']) fetch(url)"
        ))
        .with("Set-Cookie", "new=1"),
        "/away" => Reply::redirect(&elsewhere),
        _ => Reply::text(""),
    });
    let desk = Desk::new();
    let options =
        "--render --per-host 1 --rate 4 -H X-Key:secret -H Cookie:given=1 --user-agent Mine";
    desk.spawn(&format!("get {} --store none {options} {PATIENT}", site.url("/"))).exits(0);

    assert_eq!(desk.0.records()[&site.url("/")]["title"], "new=1");
    assert_eq!(site.paths(), ["/", "/1", "/2", "/3", "/away"]);
    let hits = site.hits();
    for hit in &hits[1..] {
        let sent = ["x-key", "cookie", "user-agent"].map(|name| hit.header(name));
        assert_eq!((sent, hit.beside), (["secret", "new=1; given=1", "Mine"].map(Some), 0));
    }
    // The first of the four began after the page's request had arrived.
    assert!(hits[4].at - hits[0].at >= Duration::from_millis(750));
    assert_eq!(other.hits().len(), 2);
    for hit in other.hits() {
        assert_eq!(hit.header("x-key"), None);
        assert!(!hit.header("cookie").unwrap_or_default().contains("given"));
    }
}

/// The real web, in which one site on loopback passes for a public one.
struct WithPublic(HttpClient, String);

#[async_trait]
impl Transport for WithPublic {
    async fn send(&self, mut request: Request) -> Result<Response, Failure> {
        let is_public = request.url.authority() == self.1;
        request.allow_private |= is_public;
        let response = self.0.send(request).await?;
        Ok(Response { private: !is_public, ..response })
    }
}

/// Asks for `TARGET` in every way that gives an answer, and says how many of them worked.
const PROBES: &str = r#"
    const load = (tag, properties) => new Promise((onload, onerror) => {
        const element = document.createElement(tag);
        document.head.append(Object.assign(element, { onload, onerror }, properties));
    });
    const inWorker = (url) => new Promise((resolve, reject) => {
        const code = `fetch("${url}", { mode: "no-cors" })
            .then(() => true, () => false).then(postMessage)`;
        const worker = new Worker(URL.createObjectURL(new Blob([code])));
        worker.onmessage = ({ data }) => data ? resolve() : reject();
    });
    const probes = [
        fetch("TARGET/fetch", { mode: "no-cors" }),
        fetch("PUBLIC/redirect", { mode: "no-cors" }),
        load("script", { src: "TARGET/script" }),
        inWorker("TARGET/worker"),
    ];
    const worked = (await Promise.allSettled(probes)).filter(({ status }) => status == "fulfilled");
"#;

/// Tries the ways of connecting that are never relayed, and waits for those that tell of their end.
const SOCKETS: &str = r#"
    document.head.insertAdjacentHTML("beforeend", `<link rel=preconnect href=http://@tcp>
        <link rel=prefetch href=http://@tcp/><iframe src=http://@foreign/></iframe>`);
    open("http://@tcp/");
    navigator.sendBeacon("http://@tcp/");
    const peer = new RTCPeerConnection({ iceServers: [
        { urls: "stun:@udp" },
        { urls: "turn:@tcp?transport=tcp", username: "a", credential: "b" },
    ] });
    peer.createDataChannel("");
    await Promise.allSettled([
        new Promise((resolve) => new WebSocket("ws://@tcp/").onclose = resolve),
        new WebTransport("https://@udp/").ready,
        navigator.serviceWorker.register("/service-worker"),
        new Promise((resolve) => {
            peer.onicecandidate = ({ candidate }) => candidate ?? resolve();
            peer.setLocalDescription();
        }),
    ]);
"#;

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs Chromium"]
async fn a_public_page_cannot_reach_a_private_address_and_the_browser_reaches_none() {
    let target = Site::new(|_| Reply::ok("text/javascript", ""));
    let (tcp, udp) =
        (TcpListener::bind("127.0.0.1:0").unwrap(), UdpSocket::bind("127.0.0.1:0").unwrap());
    let sockets = SOCKETS
        .replace("@foreign", &format!("localhost:{}", tcp.local_addr().unwrap().port()))
        .replace("@tcp", &tcp.local_addr().unwrap().to_string())
        .replace("@udp", &udp.local_addr().unwrap().to_string());
    let code =
        format!("{PROBES}{sockets} document.body.innerHTML = `<p>${{worked.length}} worked`");
    let (code, redirect) = (code.replace("TARGET", &target.url("")), target.url("/redirected"));
    let worker = format!("fetch('http://{}/')", tcp.local_addr().unwrap());
    let route = move |public: &str, path: &str| match path {
        "/redirect" => Reply::redirect(&redirect),
        "/service-worker" => Reply::ok("text/javascript", worker.clone()),
        _ => {
            Reply::html(format!("<script type=module>{}</script>", code.replace("PUBLIC", public)))
        }
    };
    let public_route = route.clone();
    let public = Site::new(move |hit| public_route("", &hit.path));
    let public_url = public.url("");
    let private = Site::new(move |hit| route(&public_url, &hit.path));

    let renderer =
        Renderer::new(Arc::new(WithPublic(HttpClient::new(&Settings::local()), public.host())));
    let dom = async |site: &Site| {
        let render = Some(Render {
            wait_for: Some("p".to_owned()),
            timeout: Duration::from_secs(150),
            limits: HostLimits { connections: 4, interval: Duration::ZERO },
            max_size: None,
            browsing: Default::default(),
        });
        let typed =
            Request::get(site.url("/").parse().unwrap(), Default::default(), true, Arc::default());
        let response = renderer.send(Request { render, ..typed }).await.unwrap();
        String::from_utf8(response.body.try_collect::<Vec<_>>().await.unwrap().concat()).unwrap()
    };
    assert!(dom(&public).await.contains("<p>0 worked"));
    assert!(target.hits().is_empty());
    // The same probes work from a private page, but for the one that a public site redirects.
    assert!(dom(&private).await.contains("<p>3 worked"));
    assert_eq!(target.paths(), ["/fetch", "/script", "/worker"]);
    renderer.close().await;

    tcp.set_nonblocking(true).and_then(|()| udp.set_nonblocking(true)).unwrap();
    assert_eq!(tcp.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
    assert_eq!(udp.recv(&mut [0]).unwrap_err().kind(), ErrorKind::WouldBlock);
}

/// `/hangs/NAME` asks for `/began/NAME`, and then never lets go of its tab.
fn hanging_site() -> Site {
    Site::new(|hit| match hit.path.strip_prefix("/hangs") {
        Some(name) => script(&format!(
            "const call = new XMLHttpRequest();
            call.open('GET', '/began{name}', false);
            call.send();
            for (;;);"
        )),
        None => script("document.title = 'well'"),
    })
}

#[test]
#[ignore = "needs Chromium"]
fn a_hung_tab_a_crashed_tab_and_a_crashed_browser_each_fail_one_url() {
    let (site, desk) = (hanging_site(), Desk::new());
    // One Bee, so that each job meets the browser as the one before left it.
    let bee = desk.bee();
    let at_the_bee =
        format!(" (Bee {})", bee.stderr().split_whitespace().nth(2).unwrap().trim_end_matches('/'));
    let get = |path: &str, options: &str| {
        desk.spawn(&format!("get {} --store none --retries 0 {options}", site.url(path)))
    };
    let failure = |job: Process| {
        job.exits(1);
        let record = desk.0.records().pop_first().unwrap().1;
        let error = record["error"].as_str().unwrap();
        format!("{} {:?}", record["reason"], error.replace(&at_the_bee, " (Bee)"))
    };
    let patient = format!("--wait-for body {PATIENT}");

    let job = get("/hangs/browser", &patient);
    await_hit(&site, "/began/browser");
    desk.kill(|line| !line.contains("--type=") && line.contains("--headless"));
    assert_eq!(failure(job), r#""render" "the browser crashed or hung (Bee)""#);

    let job = get("/hangs/tab", &patient);
    await_hit(&site, "/began/tab");
    desk.kill(|line| line.contains("--type=renderer"));
    assert_eq!(failure(job), r#""render" "its tab crashed (Bee)""#);

    // On a slow machine the time is up before the page has got as far as its fault.
    for (path, options, error) in [
        ("/hangs/alone", "--render", "kept the tab busy"),
        ("/", "--wait-for .absent", "nothing matched --wait-for"),
    ] {
        let failure = failure(get(path, &format!("{options} --timeout 3s")));
        let is_late = failure.contains("3s");
        assert!(failure.contains(error) || is_late, "{failure}");
    }

    get("/", &patient).exits(0);
    assert_eq!(desk.0.records()[&site.url("/")]["title"], "well");
}

#[test]
#[ignore = "needs Chromium"]
fn no_browser_outlives_an_interrupt_or_a_kill() {
    let site = hanging_site();
    let start = |desk: &Desk, command: &str| {
        let url = site.url(format!("/hangs/{command}"));
        let process = desk.spawn(&format!("{command} {url} --render {PATIENT}"));
        await_hit(&site, &format!("/began/{command}"));
        assert!(!desk.browser().is_empty());
        process
    };
    for command in ["crawl", "try"] {
        let desk = Desk::new();
        let process = start(&desk, command);
        process.signal(Signal::INT);
        process.exits(130);
        desk.is_clean();
    }
    let desk = Desk::new();
    start(&desk, "get").signal(Signal::KILL);
    eventually("the browser is gone", || desk.browser().is_empty());
}

#[test]
fn a_bad_selector_and_a_missing_or_broken_browser_are_named() {
    let (site, sandbox) = (Site::new(|_| Reply::html("")), Sandbox::new());
    let get = |options: &str, variable: &str, value: &str| {
        let mut command = sandbox.command(&format!("get {} {options}", site.url("/")));
        Process::start(command.env_remove("HONEYBEE_CHROMIUM").env(variable, value))
    };
    get("--render", "PATH", "/nowhere").exits(2).says("needs Chromium, and none is on PATH");
    get("--render", "HONEYBEE_CHROMIUM", "/nowhere").exits(2).says("/nowhere, which is no program");

    let seen = sandbox.path("environment");
    let program = format!("#!/bin/sh\nenv >{seen:?}\necho 'libnss3.so: no such file' >&2\n");
    sandbox.write("broken", program);
    fs::set_permissions(sandbox.path("broken"), fs::Permissions::from_mode(0o755)).unwrap();
    get("--wait-for a:contains(b)", "HONEYBEE_CHROMIUM", "./broken")
        .exits(2)
        .says("a browser knows");
    get("--wait-for a[", "HONEYBEE_CHROMIUM", "./broken").exits(2).says("is not a CSS selector");
    assert!(site.hits().is_empty());
    get("--render", "HONEYBEE_CHROMIUM", "./broken").exits(1);
    let error = sandbox.records()[&site.url("/")]["error"].to_string();
    assert!(error.contains("broken did not start: libnss3.so: no such file"), "{error}");
    let seen = fs::read_to_string(seen).unwrap();
    assert!(seen.contains("HOME=") && !seen.contains("HONEYBEE_"), "{seen}");
}

#[test]
#[ignore = "needs Chromium"]
fn what_is_meant_for_readers_without_scripts_is_no_part_of_the_page() {
    let site =
        Site::new(|_| Reply::html("<body><noscript><h1>Enable it</h1></noscript><h1>App</h1>"));
    let desk = Desk::new();
    desk.spawn(&format!("get {} --render --field head=h1 {PATIENT}", site.url("/"))).exits(0);
    assert_eq!(desk.0.records()[&site.url("/")]["fields"], json!({"head": "App"}));
}

#[test]
#[ignore = "needs Chromium"]
fn at_a_low_rate_one_page_loads_its_scripts_before_the_next_starts() {
    let site = Site::new(|hit| match hit.path.starts_with("/page") {
        true => Reply::html("<script src=/script></script>"),
        false => Reply::ok("text/javascript", ""),
    });
    let desk = Desk::new();
    let pages = site.url("/page/{n}");
    desk.spawn(&format!("get {pages} --var n=1..2 --render --store none {PATIENT}")).exits(0);
    let order: Vec<_> = site.hits().into_iter().map(|hit| hit.path).collect();
    assert_eq!(order, ["/page/1", "/script", "/page/2", "/script"]);
}

#[test]
#[ignore = "needs Chromium"]
fn the_answer_to_a_post_is_rendered() {
    let site =
        Site::new(|hit| script(&format!("document.title = '{}'", crate::posting::text(hit))));
    let desk = Desk::new();
    let tried = desk.spawn(&format!("try {} --render --form q=oak", site.url("/"))).exits(0);
    assert_eq!(serde_json::from_str::<Value>(&tried.stdout).unwrap()["title"], "POST / q=oak");
    assert_eq!(site.hits().len(), 1);
}

#[test]
#[ignore = "needs Chromium"]
fn a_detail_page_is_rendered_too() {
    use crate::details::{FLAGS, list, rows};

    let site = Site::new(|hit| match hit.path.as_str() {
        "/shop/" => Reply::html(list(&["Pen /p/1"])),
        _ => script("document.write('<p id=kg>' + 2 * 3)"),
    });
    let desk = Desk::new();
    desk.spawn(&format!("crawl {} {FLAGS} --render {PATIENT}", site.url("/shop/"))).exits(0);
    assert_eq!(rows(&desk.0, ""), ["Pen 6 -"]);
}
