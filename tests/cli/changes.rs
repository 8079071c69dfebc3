//! `diff` and `results --changed`.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use crate::support::{Reply, Sandbox, Site, json_lines};
use crate::tables::run_example;

/// A site whose route is told whether it has been edited.
struct Edited {
    site: Site,
    is_edited: Arc<AtomicBool>,
    sandbox: Sandbox,
}

impl Edited {
    fn new(route: impl Fn(&str, bool) -> Reply + Send + Sync + 'static) -> Self {
        let is_edited = Arc::new(AtomicBool::new(false));
        let seen = is_edited.clone();
        let site = Site::new(move |hit| route(&hit.path, seen.load(Ordering::SeqCst)));
        Self { site, is_edited, sandbox: Sandbox::new() }
    }

    fn crawl(&self, flags: &str) {
        let start = self.site.url("/");
        self.sandbox.run(&format!("crawl {start} --name watch --rate 0 --retries 0 {flags}"), 0);
    }

    fn edit(&self) {
        self.is_edited.store(true, Ordering::SeqCst);
    }

    /// `CHANGE PATH` for each row that the command prints, sorted.
    #[track_caller]
    fn changes(&self, command: &str) -> Vec<String> {
        let rows = json_lines(&self.sandbox.run(command, 0).stdout);
        let lines = rows.iter().map(|row| format!("{} {}", row["change"], row["url"]));
        let mut lines: Vec<String> =
            lines.map(|line| line.replace('"', "").replace(&self.site.url(""), "")).collect();
        lines.sort();
        lines
    }

    #[track_caller]
    fn diff(&self) -> Vec<String> {
        self.changes("diff watch~1 watch")
    }
}

#[test]
fn diff_names_what_was_added_changed_and_removed() {
    let web = Edited::new(|path, is_edited| match (path, is_edited) {
        ("/docs/", false) => Reply::links(["same?a=1&b=2", "edited", "deleted", "unlinked"]),
        ("/docs/", true) => Reply::links(["same?b=2&a=1", "edited", "deleted", "new"]),
        ("/docs/edited", true) => Reply::text("second draft"),
        ("/docs/deleted", true) => Reply::status(410),
        ("/docs/unlinked", _) => Reply::links(["child"]),
        ("/docs/child", _) => Reply::links(["unlinked"]),
        _ => Reply::text("text"),
    });
    run_example(&web.sandbox, "watch.toml", &web.site);
    web.edit();
    let job = std::fs::read_to_string(web.sandbox.path("watch.toml")).unwrap();
    web.sandbox.write("watch.toml", job.replace("# since", "since"));
    web.sandbox.run("run watch.toml", 0).says("unchanged");
    let expected = [
        "added /docs/new",
        "changed /docs/",
        "changed /docs/edited",
        "gone /docs/child",
        "gone /docs/deleted",
        "gone /docs/unlinked",
    ];
    assert_eq!(web.diff(), expected);
    assert_eq!(web.sandbox.run("diff watch watch", 0).says("No difference").stdout, "");
}

#[test]
fn what_lies_behind_a_passing_failure_is_not_gone_though_other_pages_are() {
    let web = Edited::new(|path, is_edited| match (path, is_edited) {
        ("/", false) => Reply::links(["/down", "/limited", "/deleted", "/shared"]),
        ("/", true) => Reply::links(["/down", "/limited", "/deleted"]),
        ("/down", false) => Reply::links(["/child", "/shared"]),
        ("/down", true) => Reply::status(500),
        ("/limited", true) => Reply::status(429),
        ("/deleted", false) => Reply::links(["/orphan"]),
        ("/deleted", true) => Reply::status(404),
        ("/child", _) => Reply::links(["/grandchild"]),
        _ => Reply::text("text"),
    });
    web.crawl("");
    web.edit();
    web.crawl("");
    assert_eq!(web.diff(), ["changed /", "gone /deleted", "gone /orphan"]);
    web.sandbox.run("diff watch~1 watch", 0).says("5 pages");
}

#[test]
fn a_page_that_may_have_moved_behind_a_new_one_that_failed_is_not_gone() {
    let web = Edited::new(|path, is_edited| match (path, is_edited) {
        ("/", false) => Reply::links(["/post"]),
        ("/", true) => Reply::links(["/archive"]),
        ("/archive", _) => Reply::status(500),
        _ => Reply::text("text"),
    });
    web.crawl("");
    web.edit();
    web.crawl("");
    assert_eq!(web.diff(), ["changed /"]);
}

#[test]
fn what_a_limit_or_an_option_left_out_is_not_gone() {
    let web = Edited::new(|path, _| match path {
        "/" => Reply::links(["/1"]),
        "/1" => Reply::html("<a href=/2>x</a><img src=/logo>"),
        "/2" => Reply::links(["/3"]),
        "/sitemap.xml" => Reply::ok("text/xml", "<urlset><url><loc>/listed</loc></url></urlset>"),
        _ => Reply::text("text"),
    });
    web.crawl("--assets --sitemaps");
    let limits = ["", "--depth 1", "--max-pages 2", "--exclude /2", "--max-size 20", "--detach"];
    for (earlier, flags) in limits.into_iter().enumerate() {
        web.crawl(flags);
        assert_eq!(web.changes(&format!("diff watch~{} watch", earlier + 1)), [""; 0], "{flags}");
    }
}

#[test]
fn a_page_that_is_now_reached_by_a_redirect_is_not_gone() {
    let web = Edited::new(|path, is_edited| match path {
        "/" => Reply::links([if is_edited { "/short" } else { "/page" }]),
        "/short" => Reply::redirect("/page"),
        _ => Reply::text("text"),
    });
    web.crawl("");
    web.edit();
    web.crawl("");
    assert_eq!(web.diff(), ["added /short", "changed /"]);
}

#[test]
fn two_spellings_in_a_list_are_each_compared_with_themselves() {
    let web = Edited::new(|path, is_edited| match path {
        "/?utm_source=b" if is_edited => Reply::text("edited"),
        _ => Reply::text(path),
    });
    let urls = ["a", "b", "c"].map(|source| web.site.url(format!("/?utm_source={source}")));
    let get = format!("get {} --name watch --store none --rate 0", urls.join(" "));
    web.sandbox.run(&get, 0);
    web.edit();
    web.sandbox.run(&get, 0);
    assert_eq!(web.diff(), ["changed /?utm_source=b"]);
}

#[test]
fn a_job_that_ran_since_another_lists_its_changes_as_diff_does() {
    let web = Edited::new(|path, is_edited| match (path, is_edited) {
        ("/", _) => Reply::links(["/same", "/edited", "/deleted"]),
        ("/edited", true) => Reply::links(["/new"]),
        ("/deleted", true) => Reply::status(404),
        _ => Reply::text("text"),
    });
    web.crawl("");
    web.edit();
    web.crawl("--since watch");
    assert_eq!(web.diff(), ["added /new", "changed /edited", "gone /deleted"]);
    assert_eq!(web.changes("results --changed"), web.diff());
}

#[test]
fn a_login_page_or_another_start_makes_no_page_gone() {
    let web = Edited::new(|path, is_edited| match (path, is_edited) {
        ("/", false) => Reply::links(["/inner"]),
        ("/", true) => Reply::redirect("/login"),
        _ => Reply::text(path),
    });
    web.crawl("");
    web.sandbox.run(&format!("crawl {} --name watch", web.site.url("/inner")), 0);
    assert_eq!(web.diff(), [""; 0]);
    web.edit();
    web.crawl("");
    assert_eq!(web.changes("diff watch~2 watch"), ["changed /"]);
}

#[test]
fn a_watch_looks_past_the_runs_that_met_an_outage() {
    let day = Arc::new(AtomicUsize::new(1));
    let today = day.clone();
    let web = Edited::new(move |path, _| match (path, today.load(Ordering::SeqCst)) {
        ("/", _) => Reply::links(["/same", "/edited", "/deleted", "/revived"]),
        ("/revived", 2) | ("/deleted", 4) => Reply::status(404),
        (_, 2 | 3) => Reply::status(500),
        ("/same", _) => Reply::links(["/child"]),
        ("/edited", 4) => Reply::text("second draft"),
        _ => Reply::text(path),
    });
    for _ in 1..=4 {
        web.crawl("--since watch");
        day.fetch_add(1, Ordering::SeqCst);
    }
    assert_eq!(web.diff(), ["added /revived", "changed /edited", "gone /deleted"]);
    assert_eq!(web.changes("results --changed"), web.diff());
}
