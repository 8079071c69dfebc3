//! `--compare`, `diff` by `--key`, `diff --exit-code` and `--webhook-on`.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use crate::support::{Reply, Sandbox, Site, eventually, json_lines, sha256};

const BY_KEY: &str =
    "--next a.next --each li --field sku=b --field price=i --key sku --compare fields";

/// A site that its test edits. Each answer has a new token, and a new time in its footer.
struct Shop {
    site: Site,
    hook: Site,
    pages: Arc<Mutex<HashMap<String, String>>>,
    sandbox: Sandbox,
}

/// An item for each `SKU=PRICE`, and a link for each path.
fn list(words: &str) -> String {
    let part = |word: &str| match word.split_once('=') {
        Some((sku, price)) => format!("<li><b>{sku}</b> <i>{price}</i><a href=/p/{sku}></a></li>"),
        None => format!("<a class=next href={word}></a>"),
    };
    words.split_whitespace().map(part).collect()
}

impl Shop {
    fn new(pages: &[(&str, &str)]) -> Self {
        let shared: Arc<Mutex<HashMap<String, String>>> = Arc::default();
        let served = shared.clone();
        let site = Site::new(move |hit| match served.lock().unwrap().get(&hit.path) {
            None => Reply::status(404),
            Some(page) if page == "down" => Reply::status(500),
            Some(page) => Reply::html(format!(
                "<input name=csrf value={0}><script>n = {0}</script>{page}<footer>At {0}</footer>",
                hit.nth
            )),
        });
        let shop = Self {
            site,
            hook: Site::new(|_| Reply::status(200)),
            pages: shared,
            sandbox: Sandbox::new(),
        };
        shop.edit(pages);
        shop
    }

    fn edit(&self, pages: &[(&str, &str)]) {
        let pages = pages.iter().map(|&(path, page)| (path.to_owned(), page.to_owned()));
        self.pages.lock().unwrap().extend(pages);
    }

    fn command(&self, flags: &str) -> String {
        format!("crawl {} --name shop --rate 0 --retries 0 {flags}", self.site.url("/"))
    }

    /// Returns the summary.
    fn crawl(&self, flags: &str) -> String {
        self.sandbox.run(&self.command(flags), 0).stderr
    }

    fn diff(&self) -> Vec<Value> {
        let rows = self.sandbox.run("diff shop~1 shop", 0).stdout;
        json_lines(&rows.replace(&self.site.url(""), ""))
    }

    /// `CHANGE KEY` or `CHANGE PATH` for each difference.
    fn changes(&self) -> String {
        let line = |row: &Value| {
            format!(
                "{} {}",
                row["change"],
                if row["key"].is_null() { &row["url"] } else { &row["key"] }
            )
        };
        self.diff().iter().map(line).collect::<Vec<_>>().join(", ").replace('"', "")
    }

    fn on_change(&self) -> String {
        let (url, secret) = (self.hook.url("/"), "A".repeat(32));
        format!("--webhook {url} --webhook-secret whsec_{secret} --webhook-on change")
    }

    /// Runs with `--webhook-on change`, and returns the cause of the call, if there was one.
    fn watch(&self, flags: &str, exit: i32) -> Option<String> {
        let calls = self.hook.hits().len();
        let flags = format!("{flags} --since shop {}", self.on_change());
        self.sandbox.run(&self.command(&flags), exit);
        let call = self.hook.hits().get(calls).cloned();
        let state = if call.is_some() { "delivered" } else { "not_needed" };
        assert_eq!(self.sandbox.status()["webhook"]["state"], state);
        let call: Value = serde_json::from_slice(&call?.body).unwrap();
        Some(call["data"]["webhook"]["cause"].as_str().unwrap().to_owned())
    }

    /// A run by [`Self::watch`] has these differences, and its webhook and exit status agree.
    #[track_caller]
    fn expect(&self, flags: &str, changes: &str) {
        let cause = self.watch(flags, 0);
        assert_eq!(self.changes(), changes);
        assert_eq!(cause.as_deref(), (!changes.is_empty()).then_some("change"));
        self.sandbox.run("diff shop~1 shop --exit-code", i32::from(!changes.is_empty()));
    }
}

#[test]
fn a_new_token_changes_the_body_alone_and_that_body_is_what_is_stored() {
    let shop = Shop::new(&[("/", &list("pen=2 /2")), ("/2", &list("ink=3"))]);
    shop.crawl("");
    let summary = shop.crawl("--since shop");
    assert!(summary.contains("2 of 2 pages changed") && summary.contains("--compare"), "{summary}");
    assert_eq!(shop.diff()[0], json!({"url": "/", "change": "changed"}));

    for mode in ["--compare text", "--compare fields --field price=i"] {
        shop.crawl(&format!("--next a.next {mode}"));
        for since in ["", "--since shop"] {
            assert!(!shop.crawl(&format!("--next a.next {mode} {since}")).contains("--compare"));
            assert_eq!(shop.changes(), "", "{mode} {since}");
        }
        let record = &shop.sandbox.records()[&shop.site.url("/")];
        let body = shop.sandbox.run(&format!("cat {}", shop.site.url("/")), 0).stdout;
        let requests = shop.site.paths().iter().filter(|path| *path == "/").count();
        assert!(body.contains(&format!("value={requests}>")), "{body}");
        assert_eq!(
            (&record["outcome"], &record["sha256"]),
            (&json!("unchanged"), &json!(sha256(body)))
        );
    }
}

#[test]
fn a_diff_of_text_has_the_lines_that_differ() {
    let terms =
        |days| format!("<title>Terms</title><h1>Returns</h1><p>Within <b>{days}</b>\n days");
    let shop = Shop::new(&[("/", &terms(30))]);
    shop.crawl("");
    shop.crawl("--compare text");
    shop.sandbox.run("diff shop~1 shop", 0).says("kept no text");
    for (days, before, since) in [(14, 30, ""), (7, 14, "--since shop")] {
        shop.edit(&[("/", &terms(days))]);
        shop.crawl(&format!("--compare text {since}"));
        let [old, new] = [before, days].map(|days| format!("Within {days} days"));
        assert_eq!(
            shop.diff(),
            [json!({"url": "/", "change": "changed", "key": null, "old": old, "new": new})]
        );
    }
    let csv = shop.sandbox.run("diff shop~1 shop --format csv", 0).stdout;
    assert!(csv.starts_with("\u{feff}url,change,request,key,old,new\r\n"), "{csv}");
}

#[test]
fn the_text_has_a_line_for_each_block_and_none_for_menus() {
    let page = "<title>Pens</title><nav>Cart (3)</nav><style>p {}</style><div hidden>Tab</div>\
                <article><table><tr><th>Pen<td>2</table><footer>By post</footer></article>";
    let shop = Shop::new(&[("/", page)]);
    for (flags, text) in [
        ("", "Pens\nTab\nPen 2\nBy post"),
        ("--remove div --remove td", "Pens\nPen\nBy post"),
        ("--content nav,article --remove table", "Cart (3)\nBy post"),
        ("--content .absent", "Pens\nTab\nPen 2\nBy post"),
    ] {
        shop.crawl(&format!("--compare text {flags}"));
        assert_eq!(shop.sandbox.records()[&shop.site.url("/")]["text"], text, "{flags}");
    }
}

#[test]
fn without_a_key_a_page_has_changed_if_its_rows_have() {
    let shop = Shop::new(&[
        ("/", &list("pen=2 ink=3 /2")),
        ("/2", &list("cap=1 nib=4 /3")),
        ("/3", "None"),
    ]);
    let flags = BY_KEY.replace("--key sku", "");
    shop.crawl(&flags);
    shop.edit(&[("/", &list("ink=3 pen=2 /2")), ("/2", &list("cap=1 nib=5 /4")), ("/4", "None")]);
    shop.expect(&flags, "changed /2");
    let [old, new] = ["4", "5"].map(|price| json!([{"sku": "nib", "price": price}]));
    assert_eq!((&shop.diff()[0]["old"], &shop.diff()[0]["new"]), (&old, &new));
}

#[test]
fn a_url_that_leads_to_another_page_is_compared_as_that_page() {
    let site = Site::new(|hit| match (hit.path.as_str(), hit.nth) {
        ("/", 1) => Reply::links(["/page"]),
        ("/", _) => Reply::links(["/short"]),
        ("/short", _) => Reply::redirect("/page"),
        (_, nth) => {
            Reply::html(format!("<h1 id={nth}>Pen</h1><a href=/short></a><a href=/page></a>"))
        }
    });
    let sandbox = Sandbox::new();
    for _ in 0..2 {
        let flags = "--rate 0 --name a --since a --field name=h1 --compare fields";
        sandbox.run(&format!("crawl {} {flags}", site.url("/")), 0);
    }
    assert!(sandbox.records()[&site.url("/short")].get("fields").is_some());
    sandbox.run("diff a~1 a --exit-code", 0);
}

#[test]
fn by_key_a_product_may_move_and_its_old_and_new_price_are_given() {
    let shop = Shop::new(&[("/", &list("pen=2 ink=3 /2")), ("/2", &list("cap=1 nib=4"))]);
    assert_eq!(shop.watch(BY_KEY, 0), None);
    shop.edit(&[("/", &list("cap=1 /2")), ("/2", &list("nib=4 ink=3 /3")), ("/3", &list("pen=2"))]);
    shop.expect(BY_KEY, "");

    shop.edit(&[("/2", &list("wax=9 ink=3.5 pen=2"))]);
    shop.expect(BY_KEY, "changed ink, gone nib, added wax");
    let row = |sku, price| json!({"sku": sku, "price": price});
    let expected = json!([
        {"url": "/2", "change": "changed", "key": "ink", "old": row("ink", "3"), "new": row("ink", "3.5")},
        {"url": "/2", "change": "gone", "key": "nib", "old": row("nib", "4"), "new": null},
        {"url": "/2", "change": "added", "key": "wax", "old": null, "new": row("wax", "9")},
    ]);
    assert_eq!(json!(shop.diff()), expected);
    let table = shop.sandbox.run("diff shop~1 shop --format table", 0).stdout;
    let line: Vec<&str> = table.lines().nth(1).unwrap().split_whitespace().collect();
    assert_eq!(line, ["changed", "ink", r#"{"price":"3"}"#, r#"{"price":"3.5"}"#]);
}

#[test]
fn what_an_outage_hides_is_not_gone_and_is_judged_once_it_is_over() {
    let pages =
        [("/", list("pen=2 ink=3 /2")), ("/2", list("cap=1 /3")), ("/3", list("nib=4 wax=9"))];
    let shop = Shop::new(&pages.each_ref().map(|(path, page)| (*path, page.as_str())));
    shop.crawl(BY_KEY);
    shop.edit(&[("/", &list("pen=2 /2")), ("/2", "down")]);
    for _ in 0..2 {
        assert_eq!((shop.watch(BY_KEY, 0).unwrap(), shop.changes()), ("failure".into(), "".into()));
        shop.sandbox.run("diff shop~1 shop --exit-code", 2).says("4 rows").says("1 next page");
    }
    shop.edit(&[("/2", &pages[1].1), ("/3", &list("nib=5 wax=9"))]);
    shop.expect(BY_KEY, "gone ink, changed nib");
    assert_eq!(shop.diff()[1]["old"]["price"], "4");
    shop.expect(BY_KEY, "");
    shop.expect(&format!("{BY_KEY} --max-pages 1"), "");
}

#[test]
fn details_count_while_both_runs_have_them() {
    let shop = Shop::new(&[
        ("/", &list("pen=2 ink=3")),
        ("/p/pen", "<h1>1</h1>"),
        ("/p/ink", "<h1>2</h1>"),
    ]);
    let flags = format!("{BY_KEY} --detail a --detail-field kg=h1");
    shop.crawl(&flags);
    shop.edit(&[("/", &list("pen=2 cap=1")), ("/p/pen", "down"), ("/p/cap", "down")]);
    shop.expect(&flags, "added cap, gone ink");
    shop.edit(&[("/p/pen", "<h1>7</h1>"), ("/p/cap", "<h1>8</h1>")]);
    shop.expect(&flags, "changed pen");
    let pen = &shop.diff()[0];
    assert_eq!([&pen["old"]["kg"], &pen["new"]["kg"]], ["1", "7"]);
}

#[test]
fn where_each_page_is_a_row_one_failure_leaves_the_others_to_be_judged() {
    let shop = Shop::new(&[("/", &list("/1 /2")), ("/1", "<b>pen</b>"), ("/2", "<b>ink</b>")]);
    let flags = "--field sku=b --key sku --compare fields";
    shop.crawl(flags);
    shop.edit(&[("/1", "down")]);
    shop.pages.lock().unwrap().remove("/2");
    shop.expect(flags, "gone ink");
}

#[test]
fn the_webhook_tells_of_a_page_that_nothing_links_to_and_of_a_run_that_failed() {
    let shop = Shop::new(&[("/", &list("/1 /2")), ("/1", "One"), ("/2", "Two")]);
    let flags = "--compare text";
    assert_eq!(shop.watch(flags, 0), None);
    shop.expect(flags, "");
    assert!(shop.sandbox.run("status", 0).stdout.contains("not called, since nothing changed"));
    shop.edit(&[("/", &list("/1"))]);
    shop.expect(flags, "gone /2");
    shop.edit(&[("/1", "down")]);
    shop.expect(flags, "");

    shop.edit(&[("/", "down")]);
    assert_eq!(shop.watch(flags, 1).unwrap(), "failure");
    shop.sandbox.run("diff shop~1 shop --exit-code", 2).says("did not go well");
    shop.sandbox.run("diff shop~1 shop --exit-code -o no/such.csv", 2);
    shop.sandbox.run("diff shop~1 shop", 0);
}

#[test]
fn a_run_is_compared_before_it_deletes_the_last() {
    let shop = Shop::new(&[("/", &list("pen=2 ink=3"))]);
    let flags = format!("{BY_KEY} --keep-runs 1");
    assert_eq!([shop.watch(&flags, 0), shop.watch(&flags, 0)], [None, None]);
    shop.edit(&[("/", &list("pen=2"))]);
    assert_eq!(shop.watch(&flags, 0).unwrap(), "change");
}

#[test]
fn a_schedule_calls_for_the_one_run_that_changed() {
    let shop = Shop::new(&[("/", &list("pen=2"))]);
    shop.crawl(&format!("{BY_KEY} --every 1s {}", shop.on_change()));
    let _server = shop.sandbox.spawn("serve --listen 127.0.0.1:0");
    eventually("a second run has ended", || shop.site.hits().len() > 2);
    shop.edit(&[("/", &list("pen=3"))]);
    eventually("the webhook is called", || !shop.hook.hits().is_empty());
    let call: Value = serde_json::from_slice(&shop.hook.hits()[0].body).unwrap();
    let [old, new] = ["since", "id"].map(|key| call["data"][key].as_str().unwrap());
    assert!(shop.sandbox.run(&format!("diff {old} {new} --exit-code"), 1).stdout.contains("pen"));
}

#[test]
fn a_watch_that_could_not_work_is_refused() {
    let shop = Shop::new(&[]);
    for (flags, cure) in [
        ("--compare fields", "Add --field"),
        ("--since shop --webhook-on change", "needs --webhook"),
        (&shop.on_change(), "Add --since or --every"),
    ] {
        shop.sandbox.run(&shop.command(flags), 2).says(cure);
    }
}

#[test]
fn diff_says_if_rows_are_gone_because_nothing_matched() {
    let shop = Shop::new(&[("/", &list("pen=2 /2")), ("/2", &list("ink=3"))]);
    shop.crawl(BY_KEY);
    shop.edit(&[("/", "Are you a robot?")]);
    shop.crawl(BY_KEY);
    shop.sandbox.run("diff shop~1 shop --exit-code", 1).says("matched nothing: --each");
}

#[test]
fn a_webhook_gets_no_text_of_a_page() {
    let shop = Shop::new(&[("/", &list("pen=private"))]);
    shop.sandbox.write("a.js", "export function page(p) { throw Error(p.select('i')[0].text) }");
    let hook = shop.on_change().replace("change", "end");
    for (flags, exit, message) in [
        ("--depth 0 --field 'n=i | number'", 0, "1 value of \"n\" became null."),
        ("--script a.js", 1, "1 URL made the script fail."),
    ] {
        shop.sandbox.run(&shop.command(&format!("{flags} {hook}")), exit).says("private");
        let call: Value = serde_json::from_slice(&shop.hook.hits().pop().unwrap().body).unwrap();
        let caveats = call["data"]["caveats"].as_array().unwrap();
        assert!(caveats.iter().any(|caveat| caveat["message"] == message), "{call}");
        assert!(!json!(caveats).to_string().contains("private"), "{call}");
    }
}
