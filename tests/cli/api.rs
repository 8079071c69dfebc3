//! `honeybee serve`. Every reply is held against the OpenAPI file.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use serde_json::{Value, json};

use crate::list;
use crate::support::{Process, Reply, Sandbox, Site, eventually};

pub static OPENAPI: LazyLock<Value> =
    LazyLock::new(|| serde_json::from_str(include_str!("../../docs/openapi.json")).unwrap());

/// The keywords of JSON Schema that the file uses.
#[track_caller]
fn assert_fits(value: &Value, schema: &Value) {
    if let Some(reference) = schema["$ref"].as_str() {
        return assert_fits(value, OPENAPI.pointer(&reference[1..]).unwrap());
    }
    if *schema == json!({}) {
        return;
    }
    let is_of_type = |name: &Value| match name.as_str().unwrap() {
        "null" => value.is_null(),
        "boolean" => value.is_boolean(),
        "integer" => value.is_u64(),
        "number" => value.is_number(),
        "string" => value.is_string(),
        "array" => value.is_array(),
        _ => value.is_object(),
    };
    let types = schema["type"].as_array().cloned().unwrap_or(vec![schema["type"].clone()]);
    assert!(types.iter().any(is_of_type), "{value} is not {schema}");
    assert!(schema["enum"].as_array().is_none_or(|allowed| allowed.contains(value)), "{value}");
    if value.is_null() {
        return;
    }
    for name in schema["required"].as_array().into_iter().flatten() {
        assert!(value.get(name.as_str().unwrap()).is_some(), "{value} lacks {name}");
    }
    for (name, inner) in value.as_object().into_iter().flatten() {
        match schema["properties"].get(name).or(schema.get("additionalProperties")) {
            Some(Value::Bool(false)) => panic!("{name} is not in the OpenAPI file"),
            Some(schema) => assert_fits(inner, schema),
            None => {}
        }
    }
    value.as_array().into_iter().flatten().for_each(|item| assert_fits(item, &schema["items"]));
}

pub struct Server {
    _process: Process,
    url: String,
    runtime: tokio::runtime::Runtime,
    /// The operation and status of each reply so far.
    seen: BTreeSet<String>,
}

impl Server {
    pub fn start(sandbox: &Sandbox, token: &str) -> Self {
        let mut command = sandbox.command("serve --listen 127.0.0.1:0");
        let process = Process::start(command.env("HONEYBEE_API_TOKEN", token));
        eventually("the server listens", || process.stderr().ends_with('\n'));
        let url = process.stderr().trim().strip_prefix("Listening on ").unwrap().to_owned();
        Self {
            _process: process,
            url,
            runtime: tokio::runtime::Runtime::new().unwrap(),
            seen: BTreeSet::new(),
        }
    }

    /// The status, the content type and the JSON of the reply to `METHOD /path`.
    fn send(
        &self,
        line: &str,
        headers: &[(&str, &str)],
        body: impl AsRef<[u8]>,
    ) -> (u16, String, Value) {
        let (method, path) = line.split_once(' ').unwrap();
        let client = reqwest::Client::builder().no_proxy().build().unwrap();
        let request = client.request(method.parse().unwrap(), format!("{}{path}", self.url));
        let request =
            headers.iter().fold(request, |request, &(name, value)| request.header(name, value));
        self.runtime.block_on(async {
            let reply = request.body(body.as_ref().to_vec()).send().await.unwrap();
            let content_type =
                reply.headers().get("content-type").map_or("", |value| value.to_str().unwrap());
            let (status, content_type) = (reply.status().as_u16(), content_type.to_owned());
            (
                status,
                content_type,
                serde_json::from_slice(&reply.bytes().await.unwrap()).unwrap_or_default(),
            )
        })
    }

    #[track_caller]
    fn call_with(
        &mut self,
        line: &str,
        headers: &[(&str, &str)],
        body: &str,
        expected: u16,
    ) -> Value {
        let (status, content_type, value) = self.send(line, headers, body);
        assert_eq!(status, expected, "{line}: {value}");
        let (method, path) = line.split('?').next().unwrap().split_once(' ').unwrap();
        let route =
            path.split('/').enumerate().map(|(at, part)| if at == 2 { "{id}" } else { part });
        let operation =
            &OPENAPI["paths"][route.collect::<Vec<_>>().join("/")][method.to_lowercase()];
        match operation["responses"][status.to_string()].as_object().unwrap().get("content") {
            Some(content) => assert_fits(&value, &content[content_type]["schema"]),
            None => assert_eq!(value, Value::Null),
        }
        self.seen.insert(format!("{} {status}", operation["operationId"]));
        value
    }

    #[track_caller]
    fn call(&mut self, line: &str, expected: u16) -> Value {
        self.call_with(line, &[], "", expected)
    }

    #[track_caller]
    pub fn create(&mut self, job: Value, expected: u16) -> Value {
        self.call_with(
            "POST /jobs",
            &[("content-type", "application/json")],
            &job.to_string(),
            expected,
        )
    }

    pub fn await_state(&mut self, job: &str, state: &str) -> Value {
        eventually(state, || self.call(&format!("GET /jobs/{job}"), 200)["state"] == state);
        self.call(&format!("GET /jobs/{job}"), 200)
    }

    fn all_records(&mut self, job: &str) -> Vec<Value> {
        let (mut records, mut cursor) = (Vec::new(), json!(""));
        eventually("the records end", || {
            let line = format!("GET /jobs/{job}/results?cursor={}", cursor.as_str().unwrap());
            let mut page = self.call(&line, 200);
            records.append(page["records"].as_array_mut().unwrap());
            cursor = page["next"].take();
            cursor.is_null()
        });
        records
    }
}

#[test]
fn every_documented_reply_is_one_that_the_server_gives() {
    let site = Site::new(|hit| match hit.path.as_str() {
        "/wait" => Reply::status(429).with("Retry-After", 3600),
        "/1499" => Reply::status(404),
        _ => Reply::tree(hit, 1500),
    });
    let sandbox = Sandbox::new();
    let mut server = Server::start(&sandbox, "");
    let crawl = json!({"kind": "crawl", "urls": [site.url("/0")], "rate": 0, "name": "tree", "field": {"a": "a"}});
    assert_fits(&crawl, &OPENAPI["components"]["schemas"]["JobRequest"]);
    let id = server.create(crawl, 201)["id"].as_str().unwrap().to_owned();
    let records = server.all_records(&id);
    assert_eq!(records.len(), 1500);
    assert!(records.iter().all({
        let printed = sandbox.records();
        move |record| printed[record["url"].as_str().unwrap()] == *record
    }));
    let mut places = (0..99).map(|entry| format!("GET /jobs/tree/record?at={entry}.0&part=0"));
    let first = places.find(|line| server.send(line, &[], "").0 == 200).unwrap();
    assert_eq!(server.call(&first, 200), records[0]);
    server.call(&first.replace("part=0", "part=1"), 404);
    assert_eq!(server.call("GET /jobs/tree", 200), sandbox.status());
    server.call("POST /jobs/tree/pause", 409);
    server.call("POST /jobs/tree/retry", 200);
    assert_eq!(server.await_state("tree", "finished")["counts"]["failed"], 1);

    let place = server.call("POST /uploads", 201);
    let put = format!("PUT {}", place["url"].as_str().unwrap().strip_prefix(&server.url).unwrap());
    assert_eq!(server.send(&put, &[], list(&site, 2) + "oops").0, 200);
    assert_eq!(server.send(&put, &[], "another").0, 409);
    server.create(json!({"input": place["input"], "name": "bad"}), 201);
    assert!(server.await_state("bad", "refused")["error"].as_str().unwrap().contains("line 3"));
    server.create(
        json!({"input": place["input"], "skip_invalid": true, "output": "out", "name": "list"}),
        201,
    );
    assert_eq!((server.all_records("list").len(), sandbox.files("out").len()), (2, 2));

    let keyed = [("idempotency-key", "j"), ("content-type", "application/json")];
    let (urls, name) = (format!(r#""urls": ["{}"]"#, site.url("/a")), r#""name": "keyed""#);
    let ids = [format!("{{{urls}, {name}}}"), format!("{{{name},{urls}}}")]
        .map(|job| server.call_with("POST /jobs", &keyed, &job, 201)["id"].take());
    assert_eq!(ids[0], ids[1]);

    let keyed = [("idempotency-key", "k"), ("content-type", "text/plain")];
    let waiting = server.call_with("POST /jobs", &keyed, &site.url("/wait"), 201)["id"].take();
    assert_eq!(server.call_with("POST /jobs", &keyed, &site.url("/wait"), 201)["id"], waiting);
    server.call_with("POST /jobs", &keyed, &site.url("/other"), 409);
    let waiting = waiting.as_str().unwrap();
    server.await_state(waiting, "running");
    server.call(&format!("POST /jobs/{waiting}/retry"), 409);
    server.call_with(&format!("POST /jobs/{waiting}/resume"), &[], r#"{"max_pages": 9}"#, 409);
    assert_eq!(server.call(&format!("POST /jobs/{waiting}/pause"), 200)["state"], "paused");
    assert_eq!(server.call(&format!("POST /jobs/{waiting}/resume"), 200)["state"], "running");
    server.call(&format!("POST /jobs/{waiting}/cancel"), 200);
    server.await_state(waiting, "cancelled");

    let older = server.call(&format!("GET /jobs?limit=2&before={waiting}"), 200);
    assert_eq!(
        json!([older[0]["name"], older[1]["name"], older[2]]),
        json!(["keyed", "list", null])
    );
    server.call("DELETE /jobs/tree", 204);
    for route in [
        "GET ",
        "DELETE ",
        "GET /results",
        "POST /pause",
        "POST /resume",
        "POST /cancel",
        "POST /retry",
    ] {
        server.call(&route.replace(' ', " /jobs/tree"), 404);
    }
    server.call("GET /jobs?limit=0", 400);
    server.call("GET /jobs/list/results?cursor=x", 400);
    server.call_with("POST /jobs", &[], &"x".repeat((4 << 20) + 1), 413);
    server.call_with("POST /jobs", &[], "", 400);

    let place = server.call("POST /uploads", 201);
    let put = format!("PUT {}", place["url"].as_str().unwrap().strip_prefix(&server.url).unwrap());
    let other = Site::tree(1);
    let submission = json!({"job": {"urls": [other.url("/0")], "name": "large"}});
    assert_eq!(server.send(&put, &[], submission.to_string()).0, 200);
    let uploaded = json!({"upload": place["input"]}).to_string();
    let mut submit = |key: &str, body: &str, status| {
        server.call_with("POST /submissions", &[("idempotency-key", key)], body, status)
    };
    assert_eq!(submit("first", &uploaded, 201)["id"], submit("first", &uploaded, 201)["id"]);
    // The upload has been used up.
    submit("second", &uploaded, 400);
    submit("second", &json!({"job": {"urls": site.url("/1"), "output": "/"}}).to_string(), 400);
    assert_eq!(server.all_records("large").len(), 1);

    assert_eq!(server.call("GET /bees", 200), json!([]));
    server.create(json!({"urls": [site.url("/1")], "every": "1h", "name": "hourly"}), 201);
    assert_eq!(server.call("GET /schedules", 200)[0]["name"], "hourly");
    // A schedule outlives its stop while a run is registering.
    eventually("it registers", || server.call("GET /jobs/hourly", 200)["state"] != "registering");
    server.call("DELETE /schedules/hourly", 204);
    server.call("DELETE /schedules/hourly", 404);

    let operations = OPENAPI["paths"]
        .as_object()
        .unwrap()
        .values()
        .flat_map(|path| path.as_object().unwrap().values());
    // The page's own tests hold its routes to the file.
    let operations = operations.filter(|operation| operation["tags"] != json!(["serve"]));
    let documented = operations.flat_map(|operation| {
        let statuses = operation["responses"].as_object().into_iter().flat_map(|all| all.keys());
        statuses
            .filter(|status| *status != "default")
            .map(|status| format!("{} {status}", operation["operationId"]))
    });
    assert_eq!(server.seen, documented.collect());
}

#[test]
fn a_bad_key_is_refused_by_name_and_no_path_of_the_servers_is_read_or_written() {
    let (site, sandbox) = (Site::tree(0), Sandbox::new());
    sandbox.write("urls.txt", site.url("/"));
    let mut server = Server::start(&sandbox, "");
    for (key, value, detail) in [
        ("max_page", json!(1), "Did you mean \"max_pages\""),
        ("per_host", json!("two"), "per_host: invalid type"),
        ("scope", json!("site"), "scope: unknown variant"),
        ("urls", json!([1]), "urls: expected text"),
        ("input", json!("urls.txt"), "input: "),
        ("input", json!("é".repeat(1 << 20)), "é…é"),
        ("cookies", json!("urls.txt"), "cookies.txt format"),
        ("output", json!("../out"), "output: "),
        ("output", json!(".ssh"), "output: "),
        ("results", json!("../out"), "results: a folder must be under"),
        ("results", json!(".hidden"), "results: a folder must be under"),
    ] {
        let mut job = json!({"urls": site.url("/")});
        job[key] = value;
        let problem = server.create(job, 400);
        assert!(problem["detail"].as_str().unwrap().contains(detail), "{problem}");
    }
    assert_eq!(server.call("GET /jobs", 200), json!([]));
}

#[test]
fn a_call_checks_all_of_a_plain_list_and_leaves_the_end_of_a_compressed_one_to_a_step() {
    let (site, sandbox) = (Site::tree(0), Sandbox::new());
    let mut server = Server::start(&sandbox, "");
    let plain = format!("{}\n", site.url("/")).repeat(12_000) + "oops";
    server.call_with("POST /jobs", &[], &plain, 400);

    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
    std::io::Write::write_all(&mut gzip, plain.as_bytes()).unwrap();
    let (status, _, job) = server.send("POST /jobs", &[], gzip.finish().unwrap());
    assert_eq!(status, 201, "{job}");
    let refused = server.await_state(job["id"].as_str().unwrap(), "refused");
    assert!(refused["error"].as_str().unwrap().contains("line 12001"), "{refused}");
    assert!(site.all_hits().is_empty());
}

#[test]
fn other_sites_and_callers_without_the_token_are_turned_away() {
    let sandbox = Sandbox::new();
    let server = Server::start(&sandbox, "");
    let status = |headers: &[(&str, &str)]| server.send("POST /uploads", headers, "").0;
    assert_eq!(status(&[("origin", &server.url)]), 201);
    for header in [
        ("origin", "http://a.test"),
        ("origin", "null"),
        ("sec-fetch-site", "cross-site"),
        ("host", "a.test"),
    ] {
        assert_eq!(status(&[header]), 403, "{header:?}");
    }

    sandbox.run("serve --listen 0.0.0.0:0", 2).says("HONEYBEE_API_TOKEN");
    let server = Server::start(&sandbox, "s3cret");
    let statuses = ["", "Bearer s3", "Bearer s3cret"]
        .map(|value| server.send("GET /jobs", &[("authorization", value)], "").0);
    assert_eq!(statuses, [401, 401, 200]);
}

#[test]
fn the_api_sends_an_object_as_json_and_reads_no_file_for_a_body() {
    let (site, sandbox) = (crate::posting::echo(), Sandbox::new());
    sandbox.write("secret", "a=1");
    let mut server = Server::start(&sandbox, "");
    let job = |body: Value| json!({"urls": [site.url("/")], "body": body});
    let refusal = server.create(job(json!("@secret")), 400);
    assert!(refusal.to_string().contains("the API reads none"), "{refusal}");
    let created = server.create(job(json!({"q": null})), 201);
    server.await_state(created["id"].as_str().unwrap(), "finished");
    assert_eq!(crate::posting::sent(&site), [r#"POST / {"q":null}"#]);
}

#[test]
fn the_api_gives_the_rows_that_the_command_does() {
    use crate::details::{list, product};

    let site = Site::new(|hit| match hit.path.as_str() {
        "/" => Reply::html(list(&["Pen /p/1", "Pen /p/2"])),
        _ => product(hit.number()),
    });
    let sandbox = Sandbox::new();
    let mut server = Server::start(&sandbox, "");
    let job = json!({
        "kind": "crawl", "urls": [site.url("/")], "depth": 0, "each": ".product", "key": "name",
        "field": {"name": "h2"}, "detail": "h2 a", "detail_field": {"kg": "#kg"}, "keep": "/$",
        "compare": "text",
    });
    let id = server.create(job.clone(), 201)["id"].as_str().unwrap().to_owned();
    assert_eq!(server.await_state(&id, "finished")["counts"]["not_kept"], 2);
    assert_eq!(server.all_records(&id).len(), 3);

    let row: Value = serde_json::from_str(&sandbox.run("results --items", 0).stdout).unwrap();
    assert_eq!((&row["name"], &row["kg"]), (&json!("Pen"), &json!("1")));
    assert_eq!(server.send(&format!("GET /jobs/{id}/reports/items"), &[], "").2, row);
    let headers = [("content-type", "application/json")];
    assert_eq!(server.send("POST /try", &headers, job.to_string()).2["rows"], json!([row]));
    server.create(json!({"urls": [site.url("/")], "is_trial": true}), 400);
}
