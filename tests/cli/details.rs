//! `--detail`, `--detail-field` and `--key`.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::{Value, json};

use crate::support::{Hit, Reply, Sandbox, Site, json_lines};

/// The flags that scrape [`list`] and [`product`].
pub const FLAGS: &str = "--rate 0 --retries 0 --each .product --field name=h2 --detail 'h2 a' \
                         --detail-field kg=#kg";

/// An item for each `NAME LINK`, or for each `NAME` alone.
pub fn list(items: &[&str]) -> String {
    let item = |item: &&str| match item.split_once(' ') {
        Some((name, link)) => {
            format!("<div class=product><h2><a href={link}>{name}</a></h2></div>")
        }
        None => format!("<div class=product><h2>{item}</h2></div>"),
    };
    items.iter().map(item).collect()
}

/// Like many a real one, it has items and a way to a next page of its own.
pub fn product(kg: impl std::fmt::Display) -> Reply {
    let related = list(&["Related /p/99"]);
    Reply::html(format!("<p id=kg>{kg}</p>{related}<a class=next href=/reviews>More</a>"))
}

/// `NAME KG ERROR` for each row, with `-` for null, sorted.
#[track_caller]
pub fn rows(sandbox: &Sandbox, flags: &str) -> Vec<String> {
    let rows = json_lines(&sandbox.run(&format!("results --items {flags}"), 0).stdout);
    let line = |row: &Value| {
        ["name", "kg", "detail_error"].map(|it| row[it].as_str().unwrap_or("-")).join(" ")
    };
    let mut lines: Vec<String> = rows.iter().map(line).collect();
    lines.sort();
    lines
}

fn crawl(sandbox: &Sandbox, site: &Site, flags: &str) {
    sandbox.run(&format!("crawl {} {FLAGS} {flags}", site.url("/shop/")), 0);
}

#[test]
fn a_paged_shop_and_its_product_pages_become_typed_rows() {
    let site = Site::new(|hit| {
        let item = |number, price| {
            let link = format!("<h2><a href=/p/{number}>Pen</a></h2>");
            format!("<li class=product>{link}<p class=price>{price} <s>$9,999.00</s></p></li>")
        };
        let weight = |kg| format!("<table><tr><th>Size<td>3<tr><th>Weight<td>{kg}</table>");
        Reply::html(match hit.path.as_str() {
            "/" => {
                item(1, "$1,207.50") + "<a class=next href=?page=2>Next</a><a href=/about>Us</a>"
            }
            "/?page=2" => item(2, "$3"),
            "/p/1" => weight("1.5 kg") + &item(9, "$1") + "<a class=next href=/p/9>Next</a>",
            _ => weight("heavy"),
        })
    });
    let sandbox = Sandbox::new();
    let flags = "--next a.next --each .product --field 'price=.price | own | number' \
                 --detail 'h2 a' --detail-field 'kg=th:contains(\"Weight\") + td | number'";
    sandbox.run(&format!("crawl {} {flags}", site.url("/")), 0).says("kg");
    assert_eq!(site.paths(), ["/", "/?page=2", "/p/1", "/p/2"]);
    let csv = sandbox.run("results --items --format csv", 0).stdout.replace(&site.url(""), "");
    let lines: Vec<&str> = csv.trim_start_matches('\u{feff}').lines().collect();
    let header = "url,price,kg,detail_url,detail_error";
    assert_eq!(lines, [header, "/,1207.5,1.5,/p/1,", "/?page=2,3,,/p/2,"]);
    let records = sandbox.records();
    assert_eq!(records[&site.url("/p/1")]["detail"], json!({"kg": 1.5}));
    assert_eq!(records[&site.url("/p/1")].get("items"), None);
    assert_eq!(records[&site.url("/?page=2")].get("detail"), None);
}

#[test]
fn a_detail_page_is_fetched_once_wherever_it_is_and_however_it_is_reached() {
    let elsewhere = Site::new(|_| product(7));
    let far = format!("Far {}", elsewhere.url("/p/7"));
    let site = Site::new(move |hit| match hit.path.as_str() {
        "/shop/" => {
            let items =
                ["Red /p/1", "Blue /p/1?utm_source=list#blue", "Short /go/1", "Moved /go/2"];
            Reply::html(format!(
                "<meta name=robots content=nofollow>{}",
                list(&items) + &list(&[&far])
            ))
        }
        path if path.starts_with("/go/") => Reply::redirect(format!("/p/{}", hit.number())),
        _ => product(hit.number()),
    });
    let sandbox = Sandbox::new();
    crawl(&sandbox, &site, "--depth 0 --include nothing");
    assert_eq!(rows(&sandbox, ""), ["Blue 1 -", "Far 7 -", "Moved 2 -", "Red 1 -", "Short 1 -"]);
    assert_eq!(site.paths(), ["/go/1", "/go/2", "/p/1", "/p/2", "/shop/"]);
    assert_eq!(elsewhere.paths(), ["/p/7"]);
}

#[test]
fn a_detail_page_that_an_ordinary_link_reached_first_gives_details_and_no_rows() {
    let site = Site::new(|hit| match hit.path.as_str() {
        "/shop/" => Reply::links(["/p/1", "/p/2", "/pens"]),
        "/pens" => Reply::html(list(&["Direct /p/1", "Redirected /go/2", "Late /p/3"])),
        "/go/2" => Reply::redirect("/p/2"),
        "/p/3" => Reply::html("<p id=kg>3</p><a href=/inks>Inks</a>"),
        "/inks" => Reply::html(list(&["Ink /p/1"])),
        "/p/1" | "/p/2" => product(hit.number()),
        _ => Reply::html("Nothing"),
    });
    let sandbox = Sandbox::new();
    crawl(&sandbox, &site, "--scope host");
    assert_eq!(rows(&sandbox, ""), ["Direct 1 -", "Ink 1 -", "Late 3 -", "Redirected 2 -"]);
    sandbox.run("results --items", 0).says("2 items were on other items' detail pages");
    assert!(site.hits().iter().all(|hit| hit.nth == 1));
}

#[test]
fn a_product_that_redirects_to_a_list_takes_no_rows_from_it() {
    let site = Site::new(|hit| {
        let page =
            |items, next| Reply::html(list(items) + &format!("<a class=next href={next}>Next</a>"));
        match hit.path.as_str() {
            "/shop/" => page(&["Old /p/old"], "/2"),
            "/2" => page(&[], "/3"),
            "/3" => page(&[], "/4"),
            "/4" => Reply::html(list(&["Pen /p/1"])),
            "/p/old" => Reply::redirect("/4"),
            _ => product(1),
        }
    });
    let sandbox = Sandbox::new();
    crawl(&sandbox, &site, "--next a.next --per-host 1");
    let rows = rows(&sandbox, "");
    assert!(rows.len() == 2 && rows[0].starts_with("Old - ") && rows[1] == "Pen 1 -", "{rows:?}");
}

#[test]
fn a_row_without_its_details_is_kept_and_says_why_until_they_come() {
    let site = Site::bare(|hit| match (hit.path.as_str(), hit.nth) {
        ("/robots.txt", _) => Reply::text("User-agent: *\nDisallow: /private"),
        ("/shop/", _) => Reply::html(list(&[
            "Bare",
            "Down /down",
            "Gone /gone",
            "Photo /photo",
            "Private /private",
            "Unwanted /x",
        ])),
        ("/down", 1) => Reply::status(500),
        ("/gone", _) => Reply::status(404),
        ("/photo", _) => Reply::ok("image/png", "no page"),
        _ => product(1),
    });
    let sandbox = Sandbox::new();
    crawl(&sandbox, &site, "--depth 0 --exclude /x$ --max-pages 1");
    assert_eq!(rows(&sandbox, "")[1], "Down - max_pages");
    sandbox.run("resume --max-pages 99", 0);
    let mut expected = [
        "Bare - no_link",
        "Down - http_status 500",
        "Gone - http_status 404",
        "Photo - not_read",
        "Private - robots",
        "Unwanted - excluded",
    ];
    assert_eq!(rows(&sandbox, ""), expected);
    sandbox.run("results --items", 0).says("1 row got nothing from a detail page: no_link");
    sandbox.run("retry", 0);
    expected[1] = "Down 1 -";
    assert_eq!(rows(&sandbox, ""), expected);
}

#[test]
fn a_row_is_there_while_its_detail_page_is_still_queued() {
    let site = Site::new(|hit| match hit.path.as_str() {
        "/shop/" => Reply::html(list(&["Pen /p/1"])),
        _ => Reply::status(503).with("Retry-After", 3600),
    });
    let sandbox = Sandbox::new();
    let flags = FLAGS.replace("--retries 0", "");
    let _crawl = sandbox.spawn(&format!("crawl {} {flags}", site.url("/shop/")));
    sandbox.await_fetched(1);
    assert_eq!(rows(&sandbox, ""), ["Pen - queued"]);
}

#[test]
fn an_api_has_details_in_json_or_in_html() {
    let site = Site::new(|hit| {
        let reply = |value: Value| Reply::ok("application/json", value.to_string());
        match hit.path.as_str() {
            "/api/" => reply(json!([
                {"name": "Pen", "self": "1", "page": "/p/4"},
                {"name": "Ink", "self": null, "page": ""},
            ])),
            "/api/1" => reply(json!({"kg": "2", "parts": [{"name": "Cap"}]})),
            _ => product(hit.number()),
        }
    });
    let sandbox = Sandbox::new();
    let crawl =
        format!("crawl {} --rate 0 --each json:$[*] --field name=json:$.name", site.url("/api/"));
    sandbox.run(&format!("{crawl} --detail json:$.self --detail-field kg=json:$.kg"), 0);
    assert_eq!(rows(&sandbox, ""), ["Ink - no_link", "Pen 2 -"]);
    sandbox.run(&format!("{crawl} --depth 0 --detail json:$.page --detail-field kg=#kg"), 0);
    assert_eq!(rows(&sandbox, ""), ["Ink - no_link", "Pen 4 -"]);
    let accept = |hit: &Hit| hit.header("accept").unwrap().split(',').next().unwrap().to_owned();
    let accepted: Vec<String> = site.hits().iter().map(accept).collect();
    assert_eq!(accepted, ["application/json", "application/json", "application/json", "text/html"]);
}

#[test]
fn either_side_of_a_row_may_be_not_modified() {
    let is_edited = Arc::new(AtomicBool::new(false));
    let seen = is_edited.clone();
    let site = Site::new(move |hit| {
        let is_new = seen.load(Ordering::SeqCst) && ["/2", "/p/1"].contains(&hit.path.as_str());
        let tag = format!("\"{is_new}\"");
        let reply = match hit.path.as_str() {
            _ if hit.header("if-none-match") == Some(&tag) => Reply::status(304),
            "/shop/" => {
                Reply::html(list(&["Pen /p/1", "Cap /p/3"]) + "<a class=next href=/2>Next</a>")
            }
            "/2" => Reply::html(list(&[if is_new { "Quill /p/2" } else { "Ink /p/2" }])),
            _ => product(if is_new { 10 } else { hit.number() }),
        };
        reply.with("ETag", tag)
    });
    let sandbox = Sandbox::new();
    crawl(&sandbox, &site, "--next a.next --name shop --since shop");
    is_edited.store(true, Ordering::SeqCst);
    crawl(&sandbox, &site, "--next a.next --name shop --since shop");
    sandbox.run("delete shop~1", 0);
    let statuses: Vec<Value> = sandbox.records().values().map(|it| it["status"].clone()).collect();
    assert_eq!(statuses, [200, 200, 304, 304, 304]);
    assert_eq!(rows(&sandbox, ""), ["Cap 3 -", "Pen 10 -", "Quill 2 -"]);
    assert_eq!(rows(&sandbox, "--changed"), ["Pen 10 -", "Quill 2 -"]);
}

#[test]
fn a_key_keeps_the_first_whole_row_and_says_what_it_dropped_or_could_not_match() {
    let site = Site::new(|hit| match hit.path.as_str() {
        "/shop/" => {
            let items = list(&["Pen /p/1", "Ink /gone", " /p/5", " /p/6"]);
            Reply::html(items + "<a class=next href=/2>Next</a>")
        }
        "/2" => Reply::html(list(&["Pen /p/2", "Ink /p/3", "Cap /p/1"])),
        "/gone" => Reply::status(404),
        _ => product(hit.number()),
    });
    let sandbox = Sandbox::new();
    crawl(&sandbox, &site, "--next a.next --key name");
    assert_eq!(rows(&sandbox, ""), [" 5 -", " 6 -", "Cap 1 -", "Ink 3 -", "Pen 1 -"]);
    let output = sandbox.run("results --items", 0);
    output.says("2 rows were left out for having the name of another").says("2 rows had no name");
    crawl(&sandbox, &site, "--next a.next --key kg");
    assert_eq!(
        rows(&sandbox, "").iter().filter(|row| row.ends_with(" 1 -")).collect::<Vec<_>>(),
        ["Pen 1 -"]
    );
}

#[test]
fn try_joins_the_first_items_and_goes_nowhere_else() {
    let site = Site::new(|hit| match hit.path.as_str() {
        "/shop/" => {
            let items = list(&["A /p/1", "B /p/2", "C /p/3", "D /p/4"]);
            Reply::html(format!("<a class=next href=/2>Next</a>{items}"))
        }
        _ => product(hit.number()),
    });
    let output =
        Sandbox::new().run(&format!("try {} {FLAGS} --next a.next", site.url("/shop/")), 0);
    let page: Value = serde_json::from_str(&output.stdout).unwrap();
    let [url, detail_url] = ["/shop/", "/p/1"].map(|path| site.url(path));
    let first =
        json!({"url": url, "name": "A", "kg": "1", "detail_url": detail_url, "detail_error": null});
    assert_eq!((&page["rows"][0], page["rows"].as_array().unwrap().len()), (&first, 3));
    assert_eq!((page["items"].as_array().unwrap().len(), &page["left_out"]), (4, &json!({})));
    assert_eq!(site.paths(), ["/p/1", "/p/2", "/p/3", "/shop/"]);
}

#[test]
fn an_items_link_is_the_first_that_leads_to_a_page() {
    let site = Site::new(|hit| match hit.path.as_str() {
        "/shop/" => {
            let links = "<a href=javascript:buy()></a><a href=/p/1>Pen</a><a href=/p/2></a>";
            Reply::html(format!("<div class=product><h2>{links}</h2></div>"))
        }
        _ => product(hit.number()),
    });
    let sandbox = Sandbox::new();
    crawl(&sandbox, &site, "--depth 0");
    assert_eq!(rows(&sandbox, ""), ["Pen 1 -"]);
    assert_eq!(site.paths(), ["/p/1", "/shop/"]);
}

#[test]
fn a_detail_selector_that_matches_nothing_is_named() {
    let site = Site::new(|_| Reply::html(list(&["Pen /p/1"])));
    let sandbox = Sandbox::new();
    crawl(&sandbox, &site, "--depth 0");
    assert_eq!(sandbox.status()["unmatched"], json!(["--detail-field kg"]));
    sandbox.run(&format!("crawl {} --depth 0 --each .product --detail img", site.url("/")), 0);
    assert_eq!(sandbox.status()["unmatched"], json!(["--detail"]));
}

#[test]
fn options_that_could_not_work_are_refused_with_the_cure() {
    let (site, sandbox) = (Site::tree(1), Sandbox::new());
    for (line, cure) in [
        ("get --each li --detail a", "use crawl"),
        ("crawl --field a=b --detail a", "needs --each"),
        ("crawl --each li --field a=b --detail-field c=d", "needs --detail"),
        ("crawl --each li --detail a[", "--detail 'a['"),
        ("crawl --each li --detail json:$.a", "one kind"),
        ("crawl --each li --detail a --detail-field td", "--detail-field 'td'"),
        ("crawl --each li --detail a --field a=b --detail-field a[]=c", "named a too"),
        ("crawl --each li --detail a --field detail_url=b", "Rename that field"),
        ("crawl --each li --detail a --check-links", "two jobs"),
        ("crawl --key sku", "--field 'sku=SELECTOR'"),
        ("crawl --key sku --field a=b --field c[]=d", "one of: a, c"),
    ] {
        sandbox.run(&format!("{line} {}", site.url("/0")), 2).says(cure);
    }
    assert!(site.all_hits().is_empty());
}
