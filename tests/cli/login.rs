//! `--login`, against a site whose every move the test decides.

use std::collections::BTreeSet;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use http::Method;
use serde_json::{Value, json};

use crate::bees::{Bee, bees};
use crate::list;
use crate::secrets::unpacked;
use crate::support::{Hit, Process, Reply, Sandbox, Site, eventually};
use crate::unattended::{call, jobs, json_of, serve};

const PASSWORD: &str = "hunter2-right";
const FORM: &str = "<form action=/search><input name=q></form>\
    <form method=post action=/session><input type=hidden name=csrf value=t0k><input name=username>\
    <input type=password name=password><button name=go value=in>Log in</button></form>";

/// Answers the requests of a login, at `/login`, and no others. Its session never ends.
pub fn login_reply(hit: &Hit) -> Option<Reply> {
    match (hit.path.as_str(), hit.method.as_str()) {
        ("/login", _) => Some(Reply::html(FORM)),
        ("/session", "POST") => Some(Reply::html("Welcome").with("Set-Cookie", "sid=1")),
        _ => None,
    }
}

/// A site that has one session at a time, which ends after `lifetime` pages.
struct Club {
    site: Site,
}

impl Club {
    fn new(lifetime: usize, page: impl Fn(&Hit) -> Reply + Send + Sync + 'static) -> Self {
        Self::with(lifetime, |_| None, page)
    }

    /// `instead` may answer any request first.
    fn with(
        lifetime: usize,
        instead: impl Fn(&Hit) -> Option<Reply> + Send + Sync + 'static,
        page: impl Fn(&Hit) -> Reply + Send + Sync + 'static,
    ) -> Self {
        let session = Mutex::new((0, 0));
        let site = Site::new(move |hit| {
            if let Some(reply) = instead(hit) {
                return reply;
            }
            let (number, left) = &mut *session.lock().unwrap();
            let cookies = hit.header("cookie").unwrap_or_default();
            let is_in = *left > 0 && cookies.contains(&format!("sid=hunter2-session-{number}."));
            let right = format!("csrf=t0k&username=ada&password={PASSWORD}&go=in");
            let body = String::from_utf8_lossy(&hit.body);
            match hit.path.split('?').next().unwrap() {
                "/login" => Reply::html(FORM).with("Set-Cookie", "csrf=t0k"),
                "/session" if body == right && cookies.contains("csrf=t0k") => {
                    (*number, *left) = (*number + 1, lifetime);
                    let cookie = format!("sid=hunter2-session-{number}.; HttpOnly");
                    Reply::redirect("/welcome").with("Set-Cookie", cookie)
                }
                "/session" => {
                    let typed = body.split(['=', '&']).nth(5).unwrap();
                    Reply::html(format!("<p class=error>Wrong <b>password</b> {typed}.</p>{FORM}"))
                }
                "/welcome" if is_in => Reply::html("Welcome"),
                _ if is_in => {
                    *left -= 1;
                    page(hit)
                }
                _ => Reply::redirect("/login?next=x"),
            }
        });
        Self { site }
    }

    fn tree(lifetime: usize, pages: usize) -> Self {
        Self::new(lifetime, move |hit| Reply::tree(hit, pages))
    }

    fn flags(&self, password: &str) -> String {
        let fields = format!("--login-field username=ada --login-field password={password}");
        format!("--rate 0 --login {} {fields}", self.site.url("/login"))
    }

    /// The command for `path`, with the right password.
    fn line(&self, command: &str, path: &str) -> String {
        format!("{command} {} {}", self.site.url(path), self.flags(PASSWORD))
    }

    fn posts(&self) -> usize {
        self.site.hits().iter().filter(|hit| hit.path == "/session").count()
    }
}

#[track_caller]
fn assert_all_fetched(sandbox: &Sandbox, pages: usize) {
    let records = sandbox.records();
    assert_eq!(records.len(), pages);
    for record in records.values() {
        let facts = [&record["outcome"], &record["final_url"], &record["attempts"]];
        assert_eq!(facts, [&json!("fetched"), &Value::Null, &json!(1)], "{record}");
    }
}

/// The places outside `secrets/` that hold a password or a session's cookie.
fn leaks(sandbox: &Sandbox, printed: String) -> Vec<String> {
    let mut places = sandbox.files(".honeybee");
    places.insert("printed".into(), printed.into_bytes());
    for line in ["results", "status --json", "jobs --json"] {
        places.insert(line.into(), sandbox.run(line, 0).bytes);
    }
    places.retain(|_, file| String::from_utf8_lossy(&unpacked(file)).contains("hunter2"));
    assert!(places.keys().any(|name| name.starts_with("secrets/")));
    places.into_keys().filter(|name| !name.starts_with("secrets/")).collect()
}

#[test]
fn the_form_is_sent_as_by_a_browser_and_its_secrets_stay_under_their_prefix() {
    let (club, sandbox) = (Club::tree(99, 9), Sandbox::new());
    let line = format!("crawl {} {}", club.site.url("/0"), club.flags("env:CLUB"));
    sandbox.run(&line, 2).says("\"CLUB\" is not set");
    let mut crawl = sandbox.command(&format!("{line} -H 'Content-Type: a/b' -H 'X-Key: k'"));
    crawl.env("CLUB", format!("{PASSWORD}\r\n")).env("HONEYBEE_LOG", "debug");
    let crawl = Process::start(&mut crawl).exits(0);
    assert_all_fetched(&sandbox, 9);

    let hits = club.site.hits();
    let first = hits[..3].iter().map(|hit| format!("{} {}", hit.method, hit.path));
    assert_eq!(Vec::from_iter(first), ["GET /login", "POST /session", "GET /welcome"]);
    let (origin, page) = (club.site.url(""), club.site.url("/login"));
    assert_eq!(
        ["origin", "referer", "content-type", "x-key"].map(|name| hits[1].header(name).unwrap()),
        [&origin, &page, "application/x-www-form-urlencoded", "k"]
    );
    assert_eq!(hits.len(), 3 + 9);
    assert_eq!(leaks(&sandbox, crawl.stdout + &crawl.stderr), [""; 0]);
    sandbox.run(&format!("delete {}", sandbox.status()["id"].as_str().unwrap()), 0);
    assert!(sandbox.files(".honeybee").keys().all(|name| !name.starts_with("secrets/")));
}

#[test]
fn lanes_share_one_session_and_one_of_them_renews_it() {
    for (lifetime, logins) in [(999, 1), (50, 3), (9, 14)] {
        let (club, sandbox) = (Club::tree(lifetime, 0), Sandbox::new());
        sandbox.write("urls.txt", list(&club.site, 120));
        let flags = format!("--per-host 256 --lanes 4 --store none {}", club.flags(PASSWORD));
        let job = sandbox.run(&format!("get -i urls.txt --detach {flags}"), 0).stdout;
        let workers = [(); 2].map(|()| sandbox.spawn("work --idle-exit 1"));
        workers.into_iter().for_each(|worker| drop(worker.exits(0)));
        assert_all_fetched(&sandbox, 120);
        assert_eq!(club.posts(), logins);

        let memories = sandbox.files(&format!(".honeybee/secrets/{}", job.trim())).into_keys();
        let lanes = memories.filter_map(|name| Some(name.split_once('-')?.0.to_owned()));
        assert!(BTreeSet::from_iter(lanes).len() > 1);
    }
}

#[test]
fn a_form_in_a_pages_place_and_a_401_end_the_session_too() {
    for reply in [|| Reply::html(FORM), || Reply::status(401)] {
        let instead = move |hit: &Hit| (hit.path == "/3" && hit.nth == 1).then(reply);
        let club = Club::with(99, instead, |hit| Reply::tree(hit, 5));
        let sandbox = Sandbox::new();
        sandbox.run(&club.line("crawl", "/0"), 0);
        assert_all_fetched(&sandbox, 5);
        assert_eq!(sandbox.run(&format!("cat {}", club.site.url("/3")), 0).stdout, "");
        assert_eq!(club.posts(), 2);
    }
}

#[test]
fn urls_that_the_user_may_not_see_fail_alone_and_share_their_logins() {
    let club = Club::new(999, |hit| match hit.path.as_str() {
        "/" => Reply::links((0..30).map(|page| format!("/{page}")).chain(["/login".into()])),
        _ if hit.number() % 3 == 0 => Reply::redirect("/login"),
        _ => Reply::text("open"),
    });
    let sandbox = Sandbox::new();
    sandbox.run(&club.line("crawl", "/"), 0).says("10 URLs were not opened by the login");
    let status = sandbox.status();
    assert_eq!([&status["counts"]["fetched"], &status["error"]], [&json!(22), &Value::Null]);
    assert!(club.site.hits().iter().all(|hit| hit.number() == 0 || hit.nth <= 3));
    assert!(club.posts() < 10, "{}", club.posts());

    let before = club.posts();
    let tried = sandbox.run(&club.line("try", "/3"), 1).stdout;
    assert!(tried.contains("this user may not see it"), "{tried}");
    assert_eq!(club.posts() - before, 3);
}

#[test]
fn a_wrong_password_that_seems_accepted_is_not_sent_for_each_private_page() {
    // Each public page opens once the private page before it has had all the logins that it gets.
    let logins = AtomicUsize::new(0);
    let site = Site::new(move |hit| {
        logins.fetch_add(usize::from(hit.path == "/session"), SeqCst);
        login_reply(hit).unwrap_or_else(|| match hit.number() {
            _ if hit.path.starts_with("/private") => Reply::redirect("/login"),
            page if logins.load(SeqCst) <= 2 * page => Reply::status(500),
            page => Reply::links([format!("/private/{page}"), format!("/{}", (page + 1) % 3)]),
        })
    });
    let login = format!("--login {} --login-field password=wrong", site.url("/login"));
    let crawl = format!("crawl {} --rate 0 --retries 9 {login}", site.url("/0"));
    let sandbox = Sandbox::new();
    sandbox.run(&crawl, 0).says("3 URLs were not opened").says("the password may be wrong");
    assert_eq!(site.paths().iter().filter(|path| *path == "/session").count(), 5);
    let last = &sandbox.records()[&site.url("/private/2")];
    assert!(last["error"].to_string().contains("the password was not sent again"), "{last}");
}

#[test]
fn a_rejected_password_is_sent_once_and_stops_every_lane_with_the_sites_words() {
    let (club, sandbox) = (Club::tree(99, 0), Sandbox::new());
    sandbox.write("urls.txt", list(&club.site, 40));
    let flags =
        format!("--per-host 256 --lanes 4 --max-failures 100% {}", club.flags("hunter2-no"));
    let get = sandbox.run(&format!("get -i urls.txt {flags}"), 1);
    let get = get.says("the login was rejected").says("says \"Wrong password ….\"");
    assert_eq!(club.site.paths(), ["/login", "/session"]);
    assert_eq!(sandbox.status()["counts"]["reasons"], json!({"login": 40}));
    assert_eq!(leaks(&sandbox, get.stdout + &get.stderr), [""; 0]);

    sandbox.run("resume", 1);
    assert_eq!(club.posts(), 1);
    sandbox.run("retry", 1);
    assert_eq!(club.posts(), 2);
}

#[test]
fn a_site_that_is_down_is_told_from_a_rejection_and_retry_goes_on() {
    for (broken, retries, tries) in [("/login", 1, 2), ("/session", 9, 3)] {
        let is_down = Arc::new(AtomicBool::new(true));
        let down = is_down.clone();
        let instead =
            move |hit: &Hit| (hit.path == broken && down.load(SeqCst)).then(|| Reply::status(502));
        let (club, sandbox) = (Club::with(99, instead, |hit| Reply::tree(hit, 3)), Sandbox::new());
        let crawl = sandbox.run(&format!("{} --retries {retries}", club.line("crawl", "/0")), 1);
        crawl.says("seems to be down: HTTP 502").says("The password was not rejected");
        assert_eq!(club.site.paths().iter().filter(|path| *path == broken).count(), tries);

        is_down.store(false, SeqCst);
        sandbox.run("retry", 0);
        assert_all_fetched(&sandbox, 3);
        assert_eq!(sandbox.status()["error"], Value::Null);
    }
}

#[test]
fn a_worker_that_dies_while_it_logs_in_is_replaced() {
    let instead = |hit: &Hit| (hit.path == "/session" && hit.nth == 1).then(Reply::silence);
    let (club, sandbox) = (Club::with(99, instead, |hit| Reply::tree(hit, 20)), Sandbox::new());
    let crawl = sandbox.spawn(&format!("{} --timeout 10m", club.line("crawl", "/0")));
    eventually("the password is sent", || club.posts() == 1);
    drop(crawl);
    sandbox.run("resume", 0);
    assert_all_fetched(&sandbox, 20);
    assert_eq!(club.posts(), 2);
}

#[test]
fn logout_links_and_redirects_are_left_alone_and_counted() {
    let other = Site::tree(1);
    let away = other.url("/sign_out");
    let club = Club::new(99, move |hit| match hit.path.as_str() {
        "/in/" => Reply::links(["/in/logout", "/?action=LogOff", &away, "bye", "catalog-outlet"]),
        "/in/bye" => Reply::redirect("/logout"),
        _ => Reply::text("page"),
    });
    let sandbox = Sandbox::new();
    let crawl = sandbox.run(&format!("{} --check-links", club.line("crawl", "/in/")), 0);
    crawl.says("3 links would have logged out").says("1 URL was redirected to a URL that would");
    let paths = ["/in/", "/in/bye", "/in/catalog-outlet", "/login", "/session", "/welcome"];
    assert_eq!((club.site.paths(), other.all_hits().len()), (paths.map(String::from).into(), 0));
    sandbox.run("broken", 0);
}

#[test]
fn a_password_goes_to_no_other_site_even_by_a_redirect() {
    let other = Site::new(|_| Reply::html(FORM));
    let away = other.url("/session");
    let site = Site::new(move |hit| match hit.path.as_str() {
        "/action" => Reply::html(FORM.replace("/session", &away)),
        "/page" => Reply::redirect(&away),
        "/get" => Reply::html(FORM.replace("post", "get")),
        "/names" => Reply::html(FORM.replace("username", "mail")),
        "/307" => Reply::html(FORM),
        "/session" => Reply::status(307).with("Location", &away),
        _ => Reply::status(404),
    });
    for (path, words) in [
        ("/action", "goes to another site"),
        ("/page", "goes to another site"),
        ("/get", "is no POST"),
        ("/names", "no field named username. It has these: csrf, go, mail, password"),
        ("/307", "redirects its POST to another origin"),
        ("/missing", "its page answered HTTP 404"),
    ] {
        let fields = "--login-field username=ada --login-field password=hunter2";
        let get = format!("get {} --rate 0 --login {} {fields}", site.url("/0"), site.url(path));
        Sandbox::new().run(&get, 1).says(words);
    }
    assert_eq!(Vec::from_iter(other.hits().iter().map(|hit| &hit.method)), ["GET"]);
    assert_eq!(site.hits().iter().filter(|hit| hit.method == "POST").count(), 1);
}

#[test]
fn the_logins_requests_keep_to_the_hosts_rate() {
    let (club, sandbox) = (Club::tree(99, 0), Sandbox::new());
    let started = std::time::Instant::now();
    sandbox.run(&club.line("get", "/0").replace("--rate 0", "--rate 2"), 0);
    let hits = club.site.hits();
    assert_eq!(hits.len(), 4);
    assert!(hits[3].at - started >= Duration::from_millis(1490));
}

#[test]
fn a_post_that_was_sent_back_is_repeated_only_if_it_is_idempotent() {
    for (flag, code, sent) in [("", 1, 1), ("--idempotent", 0, 2)] {
        let instead =
            |hit: &Hit| (hit.path == "/0" && hit.nth == 1).then(|| Reply::redirect("/login"));
        let club = Club::with(99, instead, |hit| Reply::text(hit.body.clone()));
        let get = format!("{} --form q=oak {flag}", club.line("get", "/0"));
        assert_eq!(Sandbox::new().run(&get, code).stderr.contains("See --idempotent"), code == 1);
        let hits = club.site.hits().into_iter().filter(|hit| hit.path == "/0");
        assert_eq!(Vec::from_iter(hits.map(|hit| hit.body)), vec![b"q=oak"; sent]);
    }
}

#[test]
fn since_asks_conditionally_only_as_the_same_user() {
    let site = Site::new(|hit| {
        login_reply(hit).unwrap_or_else(|| match hit.header("if-none-match") {
            Some(_) => Reply::status(304),
            None => Reply::text("mine").with("ETag", "\"1\""),
        })
    });
    let sandbox = Sandbox::new();
    for (user, is_conditional) in [("ada", false), ("ada", true), ("bob", false)] {
        let login = format!("--login {} --login-field username={user}", site.url("/login"));
        sandbox.run(&format!("crawl {} --name it --since it {login}", site.url("/0")), 0);
        let last = site.hits().pop().unwrap();
        assert_eq!(last.header("cookie"), Some("sid=1"));
        assert_eq!(last.header("if-none-match").is_some(), is_conditional, "{user}");
    }
}

#[test]
fn a_schedule_stops_before_its_password_is_tried_without_end() {
    let is_changed = |hit: &Hit| hit.path == "/session" && hit.nth > 2;
    let instead = move |hit: &Hit| is_changed(hit).then(|| Reply::html(FORM));
    let (club, sandbox) = (Club::with(99, instead, |hit| Reply::tree(hit, 1)), Sandbox::new());
    let wrong = format!("crawl {} --every 1s {}", club.site.url("/0"), club.flags("no"));
    sandbox.run(&wrong, 1).says("The schedule was stopped");
    assert_eq!(json_of(&sandbox, "schedules --json"), json!([]));

    sandbox.run(&format!("{} --every 1s", club.line("crawl", "/0")), 0);
    let _server = serve(&sandbox);
    eventually("the schedule stops", || {
        json_of(&sandbox, "schedules --json") == json!([])
            && sandbox.status()["state"] == "finished"
    });
    assert_eq!((club.posts(), jobs(&sandbox).len()), (2 + 3, 2 + 3));
    sandbox.run("status --wait", 1);
}

#[test]
fn the_api_takes_values_and_reads_no_variable() {
    let (club, sandbox) = (Club::tree(99, 1), Sandbox::new());
    let server =
        Process::start(sandbox.command("serve --listen 127.0.0.1:0").env("CLUB", PASSWORD));
    let post = |path, password| {
        let (urls, login) = (club.site.url("/0"), club.site.url("/login"));
        let fields = json!({"username": "ada", "password": password});
        let job = json!({"urls": urls, "login": login, "login_field": fields});
        call(&server, Method::POST, path, job.to_string())
    };
    for path in ["/jobs", "/try"] {
        let (status, reply) = post(path, "env:CLUB");
        assert!(reply.to_string().contains("only the command reads env:NAME"), "{status} {reply}");
    }
    assert!(club.site.hits().is_empty());
    assert_eq!(post("/try", PASSWORD).1["outcome"], "fetched");
}

#[test]
fn bad_options_are_refused_without_their_values() {
    let (site, sandbox) = (Site::tree(1), Sandbox::new());
    let login = format!("--login {}", site.url("/login"));
    for (flags, words) in [
        (login.clone(), "needs a --login-field"),
        ("--login-field a=hunter2".to_owned(), "needs --login"),
        (format!("{login} --login-field hunter2"), "NAME=VALUE"),
        (format!("{login} --login-field a=hunter2 --login-field a=2"), "given twice"),
        (format!("{login} --login-field a={}", "hunter2".repeat(3000)), "16 KiB"),
        (login.replace("//", "//me:hunter2@") + " --login-field a=1", "may hold no password"),
        ("--login hunter2 --login-field a=1".to_owned(), "http:// or https://"),
    ] {
        let refused = sandbox.run(&format!("get {} {flags}", site.url("/0")), 2).says(words);
        assert!(!refused.stderr.contains("hunter2"));
    }
    assert!(site.all_hits().is_empty());
}

#[test]
fn a_portable_bee_makes_the_logins_requests_too() {
    let (club, sandbox) = (Club::tree(6, 10), Sandbox::new());
    let _bee = Bee::start(&sandbox).added_to(&sandbox);
    sandbox.run(&club.line("crawl", "/0"), 0);
    assert_all_fetched(&sandbox, 10);
    assert_eq!(club.posts(), 2);
    let bee = bees(&sandbox).into_values().next().unwrap();
    assert_eq!(bee["requests"], club.site.all_hits().len());
}

#[test]
fn the_address_guard_holds_for_a_login() {
    let (club, sandbox) = (Club::tree(99, 1), Sandbox::new());
    let _bee = Bee::start_with(&sandbox, "--listen 127.0.0.1:0", "0").added_to(&sandbox);
    sandbox.run(&club.line("get", "/0"), 1).says("login failed: 127.0.0.1 is a private");
    assert!(club.site.all_hits().is_empty());
}

#[test]
#[ignore = "needs Chromium"]
fn a_rendered_page_and_its_requests_have_the_session() {
    let club = Club::with(
        99,
        |hit| (hit.path == "/0" && hit.nth == 1).then(|| Reply::redirect("/login")),
        |hit| match hit.path.as_str() {
            "/0" => Reply::html(
                "<body><script>fetch('/name').then(reply => reply.text())
                   .then(name => document.body.innerHTML = `<h1>${name}</h1>`)</script>",
            ),
            _ => Reply::text("Ada"),
        },
    );
    let line = format!("{} --wait-for h1 --field name=h1 --timeout 150s", club.line("try", "/0"));
    assert_eq!(json_of(&Sandbox::new(), &line)["fields"], json!({"name": "Ada"}));
    assert_eq!(club.posts(), 2);
}
