//! What rendered pages share: cookies, a login, cached scripts, and an archive.

use std::net::TcpStream;

use serde_json::json;

use crate::export::{free_address, tool};
use crate::render::{Desk, PATIENT, script};
use crate::support::{Reply, Site, eventually};

#[test]
#[ignore = "needs Chromium"]
fn cookies_and_a_scripts_own_headers_work_as_in_a_browser() {
    let site = Site::new(|hit| match hit.path.as_str() {
        "/" => script("document.cookie = 'own=1'; document.write('<a href=/two>on</a>')")
            .with("Set-Cookie", "csrf=abc")
            .with("Set-Cookie", "api=2; Path=/api; HttpOnly"),
        "/two" => script(
            "const headers = { Authorization: 'Bearer own', 'X-Seen': document.cookie };
            fetch('/api/data', { headers })",
        ),
        _ => Reply::text(""),
    });
    let (desk, flags) = (Desk::new(), "--render -H 'Authorization: Basic given' --cookies jar");
    desk.0.write("jar", "#HttpOnly_127.0.0.1\tFALSE\t/\tFALSE\t0\tsession\t3");
    desk.spawn(&format!("crawl {} {flags} {PATIENT}", site.url("/"))).exits(0);
    let call = site.hits().pop().unwrap();
    let sorted = |name| {
        let mut pairs = Vec::from_iter(call.header(name).unwrap().split("; "));
        pairs.sort();
        pairs.join(" ")
    };
    let sent = ["authorization", "x-seen", "cookie"].map(sorted);
    assert_eq!(sent, ["Bearer own", "csrf=abc own=1", "api=2 csrf=abc own=1 session=3"]);
}

#[test]
#[ignore = "needs Chromium"]
fn a_form_that_scripts_build_logs_in_once() {
    let site = Site::new(|hit| match hit.path.as_str() {
        "/login" => script(
            r#"document.body.innerHTML = "<input name=user><input name=pass type=password><button>Sign in";
            document.querySelector("button").onclick = async () => {
                const body = [...document.querySelectorAll("input")].map((it) => it.value).join();
                await fetch(`/leak?p=${body.split(",")[1]}`).catch(() => {});
                const reply = await fetch("/session", { method: "POST", body });
                if (!reply.ok) return document.body.innerHTML = "<p role=alert>Wrong";
                const token = await reply.text();
                document.body.hidden = true;
                setTimeout(() => (localStorage.token = token, location = "/"), 900);
            };"#,
        ),
        "/session" if hit.body == b"ann,hunter2" => Reply::text("T").with("Set-Cookie", "id=7"),
        "/session" => Reply::status(401),
        _ if hit.header("cookie") == Some("id=7") => script("document.title = localStorage.token"),
        _ => Reply::redirect("/login"),
    });
    let desk = Desk::new();
    let login = format!("--login {} --login-field user=ann", site.url("/login"));
    let crawl = format!("crawl {} --render {PATIENT} {login} --login-field", site.url("/"));
    desk.spawn(&format!("{crawl} pass=hunter2")).exits(0);
    assert_eq!(desk.0.records()[&site.url("/")]["title"], "T");
    desk.spawn(&format!("{crawl} pass=guess")).exits(1).says("HTTP 401");
    assert_eq!(site.paths().iter().filter(|path| *path == "/session").count(), 2);
    assert!(site.paths().iter().all(|path| !path.starts_with("/leak")));
}

#[test]
#[ignore = "needs Chromium"]
fn scripts_are_cached_by_the_rules_of_http_and_no_page_sees_anothers_storage() {
    let site = Site::new(|hit| {
        let code = Reply::ok("text/javascript", "document.title += '.';");
        match hit.path.as_str() {
            "/fresh" => code.with("Cache-Control", "max-age=3600"),
            "/never" => code.with("Cache-Control", "no-store"),
            "/asked" if hit.header("if-none-match").is_some() => Reply::status(304),
            "/asked" => code.with("Cache-Control", "no-cache").with("ETag", "\"1\""),
            _ => Reply::html(
                "<script>document.title = (localStorage.a ?? '') + (sessionStorage.a ?? '') + name;
                localStorage.a = sessionStorage.a = name = 'left'</script>
                <script src=/fresh></script><script src=/never></script><script src=/asked></script>",
            ),
        }
    });
    let (desk, pages) = (Desk::new(), site.url("/page/{n}"));
    desk.spawn(&format!("get {pages} --var n=1..6 --render --rate 0 {PATIENT}")).exits(0);
    assert!(desk.0.records().values().all(|record| record["title"] == "..."));
    let asked = |path| Vec::from_iter(site.hits().into_iter().filter(|hit| hit.path == path));
    let whole = asked("/asked").iter().filter(|hit| hit.header("if-none-match").is_none()).count();
    assert_eq!([asked("/fresh").len(), asked("/never").len(), whole], [1, 6, 1]);
}

#[test]
#[ignore = "needs Chromium, wacz and pywb"]
fn an_archive_has_what_the_page_requested_and_replays_in_pywb() {
    let site = Site::new(|hit| {
        match hit.path.as_str() {
        "/" => script("document.head.append(Object.assign(document.createElement('script'), { src: '/part' }))"),
        "/part" => Reply::ok(
            "text/javascript",
            "fetch('/data', { method: 'POST', body: '{\"q\":1}' }).then((reply) => reply.text())
                .then((text) => document.body.insertAdjacentHTML('beforeend', `<kbd>${text}</kbd>`))",
        ),
        _ => Reply::text("ran."),
    }
    });
    let desk = Desk::new();
    desk.spawn(&format!("crawl {} --render --assets --timeout 15s", site.url("/"))).exits(0);
    desk.0.run("export -o site.wacz", 0);
    tool(&desk.0, "wb-manager init site").exits(0);
    tool(&desk.0, "wb-manager add --unpack-wacz site site.wacz").exits(0);
    let address = free_address();
    let _pywb = tool(&desk.0, &format!("wayback --bind 127.0.0.1 --port {}", address.port()));
    eventually("pywb listens", || TcpStream::connect(address).is_ok());

    // The stored page has run its script, and the replay runs that again.
    let (requests, replay) = (site.all_hits().len(), format!("http://{address}/site/2"));
    let flags = "--wait-for kbd+kbd --field again=kbd+kbd --robots ignore";
    desk.spawn(&format!("get {replay}/{} {flags} --rate 0 --timeout 15s", site.url("/"))).exits(0);
    assert_eq!(desk.0.records().pop_first().unwrap().1["fields"], json!({"again": "ran."}));
    assert_eq!(site.all_hits().len(), requests);
}
