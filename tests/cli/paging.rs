//! `--cursor` and `--next header:Link`, on made-up APIs and on Datasette and Strawberry.

use std::process::Command;

use serde_json::{Value, json};

use crate::posting::{rows, sent};
use crate::support::{Process, Reply, Sandbox, Site, eventually};

fn json_reply(value: &Value) -> Reply {
    Reply::ok("application/json", value.to_string())
}

#[test]
fn a_cursor_is_followed_until_it_repeats_whatever_it_looks_like() {
    // To a crawl, these are a session id, a trap, and a URL that is too long.
    let cursors = ["0123456789abcdef0123456789abcdef", "%2525 +/=", &"x".repeat(3000), "0"];
    let cursors = cursors.map(str::to_owned);
    let served = cursors.clone();
    let site = Site::new(move |hit| {
        let url = url::Url::parse(&format!("http://a.test{}", hit.path)).unwrap();
        let cursor = url.query_pairs().find(|(name, _)| name == "sid").map(|(_, value)| value);
        let at = served.iter().position(|own| Some(own.as_str()) == cursor.as_deref());
        // Every page has the same body, as in another kind of trap.
        json_reply(&json!([])).with("X-Next", &served[at.map_or(0, |at| (at + 1) % 4)])
    });
    let sandbox = Sandbox::new();
    let flags = "--cursor sid=header:X-Next --depth 0 --rate 0";
    sandbox.run(&format!("crawl {} {flags}", site.url("/api?limit=5")), 0);
    assert_eq!(site.hits().len(), 1 + cursors.len());
    assert!(site.paths().iter().all(|path| path.starts_with("/api?limit=5")));
    assert_eq!(sandbox.status()["counts"]["links_left_out"], json!({}));
}

#[test]
fn a_cursor_keeps_its_type_in_a_json_body_and_its_pages_keep_their_variables() {
    let site = Site::new(|hit| {
        let asked: Value = serde_json::from_slice(&hit.body).unwrap();
        let after = match &asked["page"]["after"] {
            Value::Null => json!(0),
            Value::Number(_) => json!(["a", 1]),
            _ => json!(""),
        };
        json_reply(&json!({"after": after, "asked": asked["q"]}))
    });
    let sandbox = Sandbox::new();
    let job = format!(
        r#"{} --body {{"q":"{{q}}"}} --var q=a,b --cursor page.after=json:$.after
           --field asked=json:$.asked --rate 0"#,
        site.url("/")
    );
    sandbox.run(&format!("crawl {job}"), 0);
    let bodies = [r#"{"q":"a","page":{"after":0}}"#, r#"{"q":"a","page":{"after":["a",1]}}"#];
    assert_eq!(sent(&site)[..2], bodies.map(|body| format!("POST / {body}")));
    let items = rows(&sandbox, "results --items");
    assert!(items.len() == 6 && items.iter().all(|item| item["asked"] == item["q"]), "{items:?}");

    let tried: Value = serde_json::from_str(&sandbox.run(&format!("try {job}"), 0).stdout).unwrap();
    assert_eq!(tried["request"]["body"], r#"{"q":"a"}"#);
    assert_eq!(tried["requests"][0]["body"], bodies[0]);

    let crawl = format!(r#"crawl {} --body {{"q":1}}"#, site.url("/"));
    sandbox.run(&format!("{crawl} --cursor q.after=json:$.a"), 2).says("has no place for");
    sandbox.run(&format!("{crawl} --cursor json:$.a"), 2).says("NAME=SELECTOR");
    sandbox.run(&format!("{crawl} --cursor a=json:$.typo"), 0).says("--cursor");
}

#[test]
fn a_form_is_paged_by_a_hidden_field_and_no_other_link_is_taken() {
    let site = Site::new(|hit| {
        let next = if hit.nth < 3 { format!("p {}", hit.nth) } else { String::new() };
        Reply::html(format!("<input name=token value='{next}'><a href=/other>.</a>"))
    });
    let flags = "--form q=oak --cursor token=input@value --rate 0";
    Sandbox::new().run(&format!("crawl {} {flags}", site.url("/")), 0);
    let tokens = ["", "&token=p%201", "&token=p%202"];
    assert_eq!(sent(&site), tokens.map(|token| format!("POST / q=oak{token}")));
}

#[test]
fn a_next_page_that_fails_is_told_from_any_other_and_retry_goes_on_from_it() {
    for flags in ["--next header:Link", "--cursor page=header:X-Next"] {
        let site = Site::new(|hit| match (hit.path.as_str(), hit.nth) {
            ("/gone", _) => Reply::status(404),
            ("/", _) => {
                Reply::links(["/gone"]).with("Link", "</?page=2>; rel=next").with("X-Next", 2)
            }
            (_, 1) => Reply::status(500),
            _ => Reply::text("last"),
        });
        let sandbox = Sandbox::new();
        let crawl = format!("crawl {} {flags} --follow a --retries 0 --rate 0", site.url("/"));
        sandbox.run(&format!("{crawl} --field a=a"), 0).says("2 failed").says("1 next page failed");
        sandbox.run("results --items", 0).says("1 next page failed");
        let retried = sandbox.run("retry", 0).says("1 failed");
        assert!(!retried.stderr.contains("next page"), "{}", retried.stderr);
    }
}

#[test]
fn a_link_header_pages_a_body_of_any_type() {
    let site = Site::new(|hit| {
        let reply = Reply::ok("text/csv", hit.path.clone()).with("Link", "</first>; rel=first");
        let next = format!("</last>; rel=\"last\", <{}>; rel=\"next\"", hit.number() + 1);
        if hit.number() < 3 { reply.with("Link", next) } else { reply }
    });
    Sandbox::new().run(&format!("crawl {} --next header:link --rate 0", site.url("/1")), 0);
    assert_eq!(site.paths(), ["/1", "/2", "/3"]);
}

#[test]
fn a_selected_link_outranks_nofollow_but_not_robots_txt() {
    for flag in ["--next", "--follow"] {
        let site = Site::bare(|hit| match hit.path.as_str() {
            "/robots.txt" => Reply::text("User-agent: *\nDisallow: /3"),
            _ => Reply::links([format!("/{}", hit.number() + 1)]).with("X-Robots-Tag", "nofollow"),
        });
        let sandbox = Sandbox::new();
        sandbox.run(&format!("crawl {} {flag} a --rate 0", site.url("/1")), 0);
        assert_eq!(site.paths(), ["/1", "/2"]);
        assert_eq!(sandbox.records()[&site.url("/3")]["reason"], "robots");
    }
}

/// Starts a server that uvicorn runs on a free port, and returns its origin.
fn serve(sandbox: &Sandbox, arguments: &[&str]) -> (Process, String) {
    let python = std::env::var("HONEYBEE_TEST_APIS").expect("tests/run sets HONEYBEE_TEST_APIS");
    let mut command = Command::new(python);
    command.arg("-m").args(arguments).args(["--host", "127.0.0.1", "--port", "0"]);
    let server = Process::start(command.current_dir(sandbox.path("")));
    let origin = || {
        let log = server.stderr();
        assert!(!log.contains("Traceback") && !log.contains("No module"), "{log}");
        Some(log.split_once("running on ")?.1.split_once(' ')?.0.to_owned())
    };
    eventually("the server listens", || origin().is_some());
    let origin = origin().unwrap();
    (server, origin)
}

fn sorted_ids(sandbox: &Sandbox) -> Vec<u64> {
    let items = rows(sandbox, "results --items");
    let mut ids: Vec<u64> = items.iter().map(|item| item["id"].as_u64().unwrap()).collect();
    ids.sort_unstable();
    ids
}

#[test]
#[ignore = "needs Datasette"]
fn datasette_gives_every_row_once_by_its_cursor_or_its_link_header() {
    let sandbox = Sandbox::new();
    let table = "CREATE TABLE rows (id INTEGER PRIMARY KEY, name TEXT);
        WITH RECURSIVE n (id) AS (SELECT 1 UNION SELECT id + 1 FROM n WHERE id < 45)
        INSERT INTO rows SELECT id, 'é & +/%, ' || (id % 7) FROM n";
    rusqlite::Connection::open(sandbox.path("shop.db")).unwrap().execute_batch(table).unwrap();
    let (_server, origin) = serve(&sandbox, &["datasette", "shop.db"]);
    for (shape, flags) in [
        ("objects", "--cursor _next=json:$.next --each json:$.rows[*]"),
        ("array", "--next header:Link --each json:$[*]"),
    ] {
        let url = format!("{origin}/shop/rows.json?_size=10&_sort=name&_shape={shape}");
        sandbox.run(&format!("crawl {url} {flags} --field id=json:$.id --rate 0"), 0);
        assert_eq!(sorted_ids(&sandbox), Vec::from_iter(1..=45), "{flags}");
        assert_eq!(sandbox.records().len(), 5);
    }
}

#[test]
#[ignore = "needs Strawberry"]
fn a_graphql_connection_is_read_to_its_end_by_the_example() {
    let sandbox = Sandbox::new();
    sandbox.write("shop.py", include_str!("../support/graphql_shop.py"));
    let (_server, origin) = serve(&sandbox, &["uvicorn", "shop:app"]);
    let job = crate::tables::example("graphql.toml").replace("https://example.com", &origin);
    sandbox.write("job.toml", format!("rate = 0\n{job}"));
    sandbox.run("run job.toml", 0);
    assert_eq!(sorted_ids(&sandbox), Vec::from_iter(1..=250));
    assert_eq!(rows(&sandbox, "results").len(), 3);
}
