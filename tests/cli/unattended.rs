//! `--webhook` and `--every`.

use std::io::Write;
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use axum::http::{HeaderMap, Method, StatusCode, Uri};
use serde_json::{Value, json};

use crate::support::{Process, Reply, Sandbox, Site, eventually};

/// The key is the text "a secret that only the two ends know".
const SECRET: &str = "whsec_YSBzZWNyZXQgdGhhdCBvbmx5IHRoZSB0d28gZW5kcyBrbm93";
/// For a receiver's script: no answer at all.
const SILENCE: u16 = 0;

#[derive(Clone)]
struct Call {
    line: String,
    headers: HeaderMap,
    body: String,
}

impl Call {
    fn id(&self) -> &str {
        self.headers["webhook-id"].to_str().unwrap()
    }

    fn status(&self) -> Value {
        serde_json::from_str::<Value>(&self.body).unwrap()["data"].take()
    }
}

struct Receiver {
    /// The flags that have a job call it.
    flags: String,
    calls: Arc<Mutex<Vec<Call>>>,
    _runtime: tokio::runtime::Runtime,
}

impl Receiver {
    /// Answers with each status of `script` in turn, and then with 204.
    fn new(script: &'static [u16]) -> Self {
        let (runtime, calls) =
            (tokio::runtime::Runtime::new().unwrap(), Arc::<Mutex<Vec<_>>>::default());
        let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
        let url = format!("http://{}/hook/hunter2", listener.local_addr().unwrap());
        let log = calls.clone();
        let answer = async move |method: Method, uri: Uri, headers: HeaderMap, body: String| {
            let status = {
                let mut calls = log.lock().unwrap();
                calls.push(Call { line: format!("{method} {uri}"), headers, body });
                script.get(calls.len() - 1).copied().unwrap_or(204)
            };
            if status == SILENCE {
                std::future::pending::<()>().await;
            }
            (StatusCode::from_u16(status).unwrap(), [("location", "/elsewhere")])
        };
        runtime.spawn(axum::serve(listener, axum::Router::new().fallback(answer)).into_future());
        Self {
            flags: format!("--webhook {url} --webhook-secret {SECRET}"),
            calls,
            _runtime: runtime,
        }
    }

    fn calls(&self) -> Vec<Call> {
        self.calls.lock().unwrap().clone()
    }
}

pub fn json_of(sandbox: &Sandbox, line: &str) -> Value {
    serde_json::from_str(&sandbox.run(line, 0).stdout).unwrap()
}

/// Oldest first.
pub fn jobs(sandbox: &Sandbox) -> Vec<Value> {
    json_of(sandbox, "jobs --json").as_array().unwrap().iter().rev().cloned().collect()
}

pub fn serve(sandbox: &Sandbox) -> Process {
    sandbox.spawn("serve --listen 127.0.0.1:0")
}

fn files_of(sandbox: &Sandbox, schedule: &Value) -> Vec<String> {
    let id = schedule["id"].as_str().unwrap();
    sandbox.files(".honeybee").into_keys().filter(|name| name.contains(id)).collect()
}

#[test]
#[ignore = "needs a Python with standardwebhooks"]
fn the_standards_own_library_accepts_the_call() {
    let python = std::env::var_os("HONEYBEE_TEST_PYTHON").expect("set HONEYBEE_TEST_PYTHON");
    let (site, receiver, sandbox) = (Site::tree(3), Receiver::new(&[]), Sandbox::new());
    let webhook = receiver.flags.split(" --webhook-secret").next().unwrap();
    let mut crawl =
        sandbox.command(&format!("crawl {} --name 'é \"x\"' {webhook}", site.url("/0")));
    Process::start(crawl.env("HONEYBEE_WEBHOOK_SECRET", SECRET)).exits(0).says("delivered");

    let [call] = &receiver.calls()[..] else { panic!("there was not one call") };
    let headers = call.headers.iter().map(|(name, value)| (name.as_str(), value.to_str().unwrap()));
    let headers: std::collections::BTreeMap<_, _> = headers.collect();
    let verifies = |body: &str| {
        let script = "import json, sys, standardwebhooks\n\
            secret, body, headers = json.load(sys.stdin.buffer)\n\
            standardwebhooks.Webhook(secret).verify(body, headers)";
        let mut python = Command::new(&python);
        python.args(["-c", script]).stdin(Stdio::piped()).stderr(Stdio::null());
        let mut python = python.spawn().unwrap();
        write!(python.stdin.take().unwrap(), "{}", json!([SECRET, body, headers])).unwrap();
        python.wait().unwrap().success()
    };
    assert!(verifies(&call.body));
    assert!(!verifies(&call.body.replace("finished", "refused")));

    let (payload, status): (Value, _) =
        (serde_json::from_str(&call.body).unwrap(), sandbox.status());
    assert_eq!(
        (&payload["type"], &payload["timestamp"]),
        (&json!("job.ended"), &status["ended_at"])
    );
    for key in ["id", "name", "state", "counts"] {
        assert_eq!(payload["data"][key], status[key], "{key}");
    }
}

#[test]
fn a_call_is_repeated_under_one_id_follows_no_redirect_and_tells_no_secret() {
    let (site, receiver, sandbox) = (Site::tree(1), Receiver::new(&[307]), Sandbox::new());
    let mut crawl = sandbox.command(&format!("crawl {} {}", site.url("/0"), receiver.flags));
    let crawl = Process::start(crawl.env("HONEYBEE_LOG", "honeybee=debug")).exits(0);

    let calls = receiver.calls();
    assert_eq!(calls.iter().map(|call| &call.line).collect::<Vec<_>>(), ["POST /hook/hunter2"; 2]);
    assert_eq!(calls[0].id(), calls[1].id());
    let delivered = json!({"state": "delivered", "attempts": 2, "error": null, "next_at": null});
    assert_eq!(sandbox.status()["webhook"], delivered);

    let mut files = sandbox.files(".honeybee");
    files.insert("output".into(), (crawl.stderr + &calls[1].body).into_bytes());
    files.retain(|_, file| {
        let section = file.get(1..).and_then(|frame| zstd::decode_all(frame).ok());
        String::from_utf8_lossy(section.as_ref().unwrap_or(file)).contains("hunter2")
    });
    let holders: Vec<_> = files.keys().map(|name| name.split('/').next().unwrap()).collect();
    assert_eq!(holders, ["secrets"]);
}

#[test]
fn a_call_names_no_url_since_one_may_hold_a_key() {
    let (site, receiver) = (Site::new(|_| Reply::status(403)), Receiver::new(&[]));
    let url = site.url("/a?key=swordfish");
    Sandbox::new().run(&format!("get {url} {}", receiver.flags), 1).says(&url);
    let call = receiver.calls().remove(0);
    assert_eq!(call.status()["caveats"][0]["message"], "1 URL got 403 Forbidden.");
    assert!(!call.body.contains("swordfish"));
}

#[test]
fn a_receiver_that_is_gone_is_left_alone_until_resume() {
    let (site, receiver, sandbox) = (Site::tree(1), Receiver::new(&[410]), Sandbox::new());
    sandbox.run(&format!("crawl {} {}", site.url("/0"), receiver.flags), 0).says("answered 410");
    assert_eq!(
        (receiver.calls().len(), &sandbox.status()["webhook"]["state"]),
        (1, &json!("failed"))
    );
    sandbox.run("resume", 0);
    assert_eq!(
        (receiver.calls().len(), &sandbox.status()["webhook"]["state"]),
        (2, &json!("delivered"))
    );
}

#[test]
fn a_crash_during_the_call_does_not_lose_it_and_the_job_has_ended_by_then() {
    let (site, receiver, sandbox) = (Site::tree(1), Receiver::new(&[SILENCE]), Sandbox::new());
    let crawl = sandbox.spawn(&format!("crawl {} {}", site.url("/0"), receiver.flags));
    eventually("the call comes", || !receiver.calls().is_empty());
    drop(crawl);
    let status = sandbox.status();
    assert_eq!([&status["state"], &status["webhook"]["state"]], ["finished", "pending"]);

    let _server = serve(&sandbox);
    eventually("it is delivered", || sandbox.status()["webhook"]["state"] == "delivered");
    assert_eq!(receiver.calls()[0].id(), receiver.calls()[1].id());
}

#[test]
fn a_call_that_is_owed_holds_up_neither_the_command_nor_retry_nor_delete() {
    let site = Site::new(|hit| if hit.nth == 1 { Reply::status(404) } else { Reply::text("here") });
    let (receiver, sandbox) = (Receiver::new(&[500; 9]), Sandbox::new());
    let get = format!("get {} -o out --name it {}", site.url("/a"), receiver.flags);
    sandbox.run(&get, 1).says("not delivered yet: the receiver answered 500");
    assert_eq!(sandbox.status()["webhook"]["state"], "pending");
    let first_round = receiver.calls();

    sandbox.run("retry --detach", 0);
    assert_eq!(sandbox.status()["webhook"]["state"], "waiting");
    let server = serve(&sandbox);
    eventually("the new round is told of", || receiver.calls().len() > first_round.len());
    let call = &receiver.calls()[first_round.len()];
    assert_ne!(call.id(), first_round[0].id());
    assert_eq!(call.status()["counts"]["fetched"], 1);

    sandbox.run("delete it", 0);
    drop(server);
    assert!(jobs(&sandbox).is_empty());
}

#[test]
fn a_job_that_is_cancelled_or_refused_is_told_of_too() {
    let (site, receiver, sandbox) = (Site::tree(1), Receiver::new(&[]), Sandbox::new());
    let job = sandbox.run(&format!("crawl {} --detach {}", site.url("/0"), receiver.flags), 0);
    sandbox.run(&format!("cancel {}", job.stdout), 0);

    let server = serve(&sandbox);
    let words: Vec<&str> = receiver.flags.split(' ').collect();
    let never_uploaded = format!("upload:{}", "0".repeat(32));
    let job = json!({"input": never_uploaded, "webhook": words[1], "webhook_secret": SECRET});
    assert_eq!(call(&server, Method::POST, "/jobs", job.to_string()).0, 201);
    eventually("both are told of", || receiver.calls().len() == 2);
    let states: Vec<_> =
        receiver.calls().iter().map(|call| call.status()["state"].take()).collect();
    assert_eq!(states, ["cancelled", "refused"]);
}

/// The status and the JSON of the server's reply.
pub fn call(server: &Process, method: Method, path: &str, body: String) -> (u16, Value) {
    let address = || {
        let stderr = server.stderr();
        let line = stderr.split_inclusive('\n').find(|line| line.contains("http://"))?;
        let url = line.strip_suffix('\n')?.split(' ').find(|word| word.starts_with("http://"))?;
        Some(url.trim_end_matches('/').to_owned())
    };
    eventually("the server listens", || address().is_some());
    let client = reqwest::Client::builder().no_proxy().build().unwrap();
    tokio::runtime::Runtime::new().unwrap().block_on(async {
        let reply = client.request(method, address().unwrap() + path).body(body).send().await;
        let reply = reply.unwrap();
        let status = reply.status().as_u16();
        (status, serde_json::from_slice(&reply.bytes().await.unwrap()).unwrap_or_default())
    })
}

#[test]
fn bad_options_are_refused_with_their_cure_and_without_their_secrets() {
    let (site, sandbox) = (Site::tree(1), Sandbox::new());
    let hook = format!("--webhook {}", site.url("/hunter2"));
    for (options, cure) in [
        (hook.clone(), "openssl rand"),
        (format!("{hook} --webhook-secret hunter2"), "openssl rand"),
        (format!("{hook} --webhook-secret whsec_hunter2A"), "24 to 64 bytes"),
        (format!("--webhook hunter2 --webhook-secret {SECRET}"), "https://"),
        (format!("--webhook-secret {SECRET}"), "needs --webhook"),
        ("--every 5".to_owned(), "such as 30m"),
        ("--every '61 * * * *'".to_owned(), "no cron expression"),
        ("--every '0 0 30 2 *'".to_owned(), "no day that will come"),
    ] {
        let mut crawl = sandbox.command(&format!("crawl {} {options}", site.url("/0")));
        let refused = Process::start(crawl.env_remove("HONEYBEE_WEBHOOK_SECRET")).exits(2);
        assert!(!refused.says(cure).stderr.contains("hunter2"), "{options}");
    }
    sandbox.run("schedules stop nightly", 2).says("no schedule");
    assert!(site.all_hits().is_empty() && jobs(&sandbox).is_empty());
}

#[test]
fn each_run_is_since_the_last_and_needs_no_other_job() {
    let (site, receiver, sandbox) = (Site::tree(3), Receiver::new(&[]), Sandbox::new());
    sandbox.write("urls.txt", site.url("/0"));
    let crawl =
        format!("crawl -i urls.txt --rate 0 -H 'X-Key: k' --name it --every 1s {}", receiver.flags);
    sandbox.run(&crawl, 0).says("honeybee serve");
    sandbox.run(&crawl, 2).says("a schedule named \"it\" already");
    std::fs::remove_file(sandbox.path("urls.txt")).unwrap();
    sandbox.run("delete it", 0);

    let server = serve(&sandbox);
    eventually("three more runs end", || receiver.calls().len() >= 4);
    let schedule = json_of(&sandbox, "schedules --json")[0].take();
    assert!(sandbox.run("schedules list", 0).stdout.contains(schedule["id"].as_str().unwrap()));
    assert_ne!(files_of(&sandbox, &schedule), [""; 0]);
    sandbox.run("schedules stop it", 0);
    eventually("the last run is told of", || {
        jobs(&sandbox).iter().all(|run| run["webhook"]["state"] == "delivered")
    });
    drop(server);

    let runs = jobs(&sandbox);
    assert_eq!(runs[0]["since"], Value::Null);
    for [earlier, later] in runs.array_windows() {
        assert_eq!([&later["name"], &later["schedule"]], [&json!("it"), &schedule["id"]]);
        assert_eq!(later["since"], earlier["id"]);
    }
    assert_eq!(site.hits().len(), 3 * (1 + runs.len()));
    assert!(site.hits().iter().all(|hit| hit.header("x-key") == Some("k")));
    assert_eq!(json_of(&sandbox, "schedules --json"), json!([]));
    assert_eq!(files_of(&sandbox, &schedule), [""; 0]);
}

#[test]
fn runs_never_overlap_whatever_the_number_of_clocks_and_a_stop_lets_the_last_finish() {
    let may_answer = Arc::new(AtomicBool::new(false));
    let gate = may_answer.clone();
    let site = Site::new(move |hit| {
        eventually("the gate opens", || hit.nth == 1 || gate.load(Ordering::SeqCst));
        Reply::text("page")
    });
    let sandbox = Sandbox::new();
    let crawl = format!("crawl {} -H 'X-Key: k' --every 1s --timeout 5m", site.url("/"));
    sandbox.run(&crawl, 0);
    let _servers = [serve(&sandbox), serve(&sandbox)];
    eventually("the second run is under way", || site.hits().len() == 2);
    let schedule = || json_of(&sandbox, "schedules --json")[0].take();
    for _ in 0..2 {
        let before = schedule()["next_at"].take();
        eventually("a tick passes", || schedule()["next_at"] != before);
    }
    assert_eq!((jobs(&sandbox).len(), &schedule()["runs"]), (2, &json!(2)));

    let last = schedule()["last_job"].take();
    sandbox.run(&format!("schedules stop {}", last.as_str().unwrap()), 0).says("has not ended");
    may_answer.store(true, Ordering::SeqCst);
    sandbox.run("status --wait", 0);
    assert_eq!((jobs(&sandbox).len(), &sandbox.status()["id"]), (2, &last));
}

#[test]
fn the_api_makes_lists_and_stops_a_schedule_whose_list_was_uploaded() {
    // The page always differs, so that a run fetches it whether or not it is since another.
    let (site, sandbox) = (Site::new(|hit| Reply::text(hit.nth.to_string())), Sandbox::new());
    let server = serve(&sandbox);
    let upload = call(&server, Method::POST, "/uploads", String::new()).1;
    let place = upload["input"].as_str().unwrap().replace("upload:", "/uploads/");
    call(&server, Method::PUT, &place, site.url("/0"));
    let job = json!({"kind": "crawl", "input": upload["input"], "every": "2s"});
    let first = call(&server, Method::POST, "/jobs", job.to_string()).1;
    let first_path = format!("/jobs/{}", first["id"].as_str().unwrap());
    assert_eq!(call(&server, Method::DELETE, &first_path, String::new()).0, 204);
    let mut earlier = jobs(&sandbox);
    earlier.push(first.clone());
    let is_later = |run: &Value| earlier.iter().all(|earlier| earlier["id"] != run["id"]);
    eventually("a later run fetches", || {
        jobs(&sandbox).iter().any(|run| is_later(run) && run["counts"]["fetched"] == 1)
    });

    let schedule = call(&server, Method::GET, "/schedules", String::new()).1[0].take();
    let keys: Vec<_> = schedule.as_object().unwrap().keys().collect();
    assert_eq!(
        keys,
        ["id", "name", "every", "kind", "created_at", "next_at", "last_job", "runs", "last_state"]
    );
    assert_eq!([&schedule["id"], &schedule["every"]], [&first["schedule"], &json!("2s")]);
    let path = format!("/schedules/{}", schedule["id"].as_str().unwrap());
    assert_eq!(call(&server, Method::DELETE, &path, String::new()).0, 204);
    eventually("it is gone", || call(&server, Method::DELETE, &path, String::new()).0 == 404);
    assert_eq!(files_of(&sandbox, &schedule), [""; 0]);
}

#[test]
fn a_refused_job_leaves_no_schedule() {
    let (site, sandbox) = (Site::tree(1), Sandbox::new());
    let server = serve(&sandbox);
    let post = |path, body: String| call(&server, Method::POST, path, body);
    let upload = post("/uploads", String::new()).1["input"].take();
    let job = json!({"urls": site.url("/0"), "input": upload, "every": "1s", "name": "it"});
    // First the upload is missing, and then it is no list.
    assert_eq!(post("/jobs", job.to_string()).0, 400);
    let place = upload.as_str().unwrap().replace("upload:", "/uploads/");
    call(&server, Method::PUT, &place, "no URL at all".to_owned());
    assert_eq!(post("/jobs", job.to_string()).0, 201);
    sandbox.run("status it --wait", 2);

    assert_eq!(json_of(&sandbox, "schedules --json"), json!([]));
    assert_eq!(jobs(&sandbox).len(), 1);
    assert!(!sandbox.files(".honeybee").keys().any(|name| name.contains("lists/")));
}

#[test]
fn a_run_that_is_refused_or_cancelled_costs_no_good_run() {
    let (site, sandbox) = (Site::tree(1), Sandbox::new());
    let crawl = format!("crawl {} --name it --keep-runs 2", site.url("/0"));
    sandbox.run(&crawl, 0);
    sandbox.run(&format!("{crawl} --detach"), 0);
    sandbox.run("cancel it", 0);
    sandbox.run(&crawl, 0);

    let server = serve(&sandbox);
    let never_uploaded = format!("upload:{}", "0".repeat(32));
    let job = json!({"input": never_uploaded, "name": "it", "keep_runs": 2});
    assert_eq!(call(&server, Method::POST, "/jobs", job.to_string()).0, 201);
    sandbox.run("status it --wait", 2);
    let states = || Vec::from_iter(jobs(&sandbox).iter().map(|job| job["state"].clone()));
    eventually("the cancelled run goes", || states() == ["finished", "finished", "refused"]);
}

#[test]
fn a_schedule_keeps_its_newest_runs_and_shows_how_the_last_fared() {
    let (site, sandbox) = (Site::tree(1), Sandbox::new());
    sandbox.run(&format!("crawl {} --every 1s --keep-runs 1", site.url("/0")), 0);
    let schedule = || json_of(&sandbox, "schedules --json")[0].take();
    assert_eq!(schedule()["last_state"], "finished");
    let _server = serve(&sandbox);
    eventually("a third run starts", || schedule()["runs"].as_u64() >= Some(3));
    sandbox.run(&format!("schedules stop {}", schedule()["id"].as_str().unwrap()), 0);
    sandbox.run("status --wait", 0);
    assert_eq!((jobs(&sandbox).len(), &sandbox.status()["counts"]["unchanged"]), (1, &json!(1)));
}

#[test]
fn the_api_raises_a_limit_and_previews_a_download() {
    let site = Site::bare(|hit| match hit.path.as_str() {
        "/robots.txt" => Reply::text("User-agent: *\nDisallow: /file"),
        _ => Reply::tree(hit, 5),
    });
    let sandbox = Sandbox::new();
    sandbox.run(&format!("crawl {} --rate 0 --max-pages 2 --name it", site.url("/0")), 0);
    let server = serve(&sandbox);
    let post = |path, body: Value| call(&server, Method::POST, path, body.to_string());
    assert_eq!(post("/jobs/it/resume", json!({"max_page": 9})).0, 400);
    assert_eq!(post("/jobs/it/resume", json!({"max_pages": 2})).0, 409);
    assert_eq!(post("/jobs/it/resume", json!({"max_pages": 9})).0, 200);
    sandbox.run("status --wait", 0);
    assert_eq!(sandbox.status()["counts"]["fetched"], 5);

    let file = site.url("/file");
    for (kind, outcome) in [("get", "fetched"), ("crawl", "skipped")] {
        assert_eq!(post("/try", json!({"kind": kind, "urls": file})).1["outcome"], outcome);
    }
    sandbox.run(&format!("try {file}"), 1).says("--get");
    sandbox.run(&format!("try {file} --get"), 0);
}
