//! Which links a crawl takes, and what it records.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::gzip;
use crate::support::{Reply, Sandbox, Site};

fn crawl(url: &str, flags: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.run(&format!("crawl {url} --rate 0 {flags}"), 0);
    sandbox
}

fn left_out(sandbox: &Sandbox) -> Value {
    sandbox.status()["counts"]["links_left_out"].take()
}

#[test]
fn each_scope_takes_what_it_says_and_the_summary_names_the_next() {
    let other = Site::new(|_| Reply::links(["/more"]));
    let far = other.url("/");
    let site = Site::new(move |_| Reply::links(["/docs/a#x", "/docs/a", "/blog/", &far]));
    let sandbox = Sandbox::new();
    let start = site.url("/docs/");
    let output = sandbox.run(&format!("crawl {start} --rate 0"), 0).says("--scope host");
    assert!(!output.says("to other sites").stderr.contains("--scope any"));
    assert_eq!(site.paths(), ["/docs/", "/docs/a"]);
    assert_eq!(left_out(&sandbox), json!({"outside_path": 1, "outside_domain": 1}));
    assert_eq!(crawl(&start, "--scope host").records().len(), 3);
    assert_eq!(other.hits().len(), 0);
    assert_eq!(crawl(&start, "--scope any").records().len(), 5);
}

#[test]
fn the_domain_scope_takes_a_sites_other_hosts() {
    let site = Site::new(|hit| {
        let port = hit.header("host").unwrap().rsplit(':').next().unwrap();
        Reply::links(["b.shop", "a.other"].map(|name| format!("http://{name}.localhost:{port}/")))
    });
    let url = |name| site.url("/").replace("127.0.0.1", &format!("{name}.localhost"));
    let records = crawl(&url("a.shop"), "--scope domain").records();
    assert_eq!(records.into_keys().collect::<Vec<_>>(), [url("a.shop"), url("b.shop")]);
}

#[test]
fn a_start_urls_redirect_moves_the_scope_and_a_links_does_not() {
    let third = Site::new(|_| Reply::links(["/on"]));
    let far = third.url("/far");
    let second = Site::new(move |hit| match hit.path.as_str() {
        "/out" => Reply::redirect(&far),
        _ => Reply::links(["/a", "/out"]),
    });
    let home = second.url("/");
    let first = Site::new(move |_| Reply::status(301).with("Location", &home));
    let records = crawl(&first.url("/"), "").records();
    assert_eq!(records[&first.url("/")]["final_url"], second.url("/"));
    assert_eq!(second.paths(), ["/", "/a", "/out"]);
    assert_eq!(third.paths(), ["/far"]);
}

#[test]
fn depth_is_the_shortest_way_however_slow_it_is() {
    let site = Site::new(|hit| match hit.path.as_str() {
        "/" => Reply::links(["/long1", "/short"]),
        "/long1" => Reply::links(["/long2"]),
        "/long2" => Reply::links(["/hub"]),
        "/short" if hit.nth == 1 => Reply::status(500),
        "/short" => {
            std::thread::sleep(std::time::Duration::from_millis(300));
            Reply::links(["/hub"])
        }
        "/hub" => Reply::links(["/leaf"]),
        _ => Reply::links(["/beyond"]),
    });
    let sandbox = crawl(&site.url("/"), "--depth 3");
    let records = sandbox.records();
    assert_eq!(records[&site.url("/hub")]["parent"], site.url("/short"));
    assert_eq!(records[&site.url("/leaf")]["depth"], 3);
    assert_eq!(left_out(&sandbox), json!({"depth": 1}));
}

#[test]
fn include_exclude_follow_and_next_choose_links() {
    let page =
        "<a href=/a.pdf>.</a><a class=item href=/item/1>.</a><a class=item href=/item/x>.</a>";
    let paths = |flags| {
        let site = Site::new(move |hit| match (hit.path.starts_with("/p"), hit.number()) {
            (true, number @ ..3) => {
                Reply::html(format!("{page}<a rel=next href=/p{}>.</a>", number + 1))
            }
            _ => Reply::html(""),
        });
        crawl(&site.url("/p1"), flags);
        site.paths()
    };
    assert_eq!(paths("--include item --exclude x$"), ["/item/1", "/p1"]);
    assert_eq!(paths("--follow .item"), ["/item/1", "/item/x", "/p1"]);
    assert_eq!(paths("--next [rel=next] --depth 0"), ["/p1", "/p2", "/p3"]);
}

#[test]
fn paging_costs_no_depth_though_the_pages_are_linked_by_number_too() {
    let site = Site::new(|hit| match (hit.path.starts_with("/p"), hit.number()) {
        (true, number) => Reply::html(format!(
            "<a class=i href=/i{number}>.</a><a class=i href=/p3>.</a><a rel=next href=/p{}>.</a>",
            number % 3 + 1
        )),
        _ => Reply::html(""),
    });
    Sandbox::new().run(
        &format!("crawl {} --next [rel=next] --follow .i --depth 1 --rate 1", site.url("/p1")),
        0,
    );
    assert_eq!(site.paths().join(" "), "/i1 /i2 /i3 /p1 /p2 /p3");
}

#[test]
fn one_more_start_url_never_makes_a_crawl_smaller() {
    let site = Site::new(|hit| Reply::links([if hit.path == "/a/b/" { "../z" } else { "/a/b/" }]));
    crawl(&format!("{} {}", site.url("/a/"), site.url("/a/b/")), "");
    assert_eq!(site.paths(), ["/a/", "/a/b/", "/a/z"]);
}

#[test]
fn exclude_holds_for_redirects_and_refresh_headers_are_links() {
    let site = Site::new(|hit| match hit.path.as_str() {
        "/" => Reply::html("").with("Refresh", "0; URL='/bye'"),
        _ => Reply::redirect("/logout"),
    });
    let records = crawl(&site.url("/"), "--exclude logout").records();
    assert_eq!(site.paths(), ["/", "/bye"]);
    assert_eq!(records[&site.url("/bye")]["reason"], "excluded");
}

#[test]
fn a_site_that_answers_every_path_with_one_page_ends() {
    let site = Site::new(|_| Reply::links(["1/", "2/", "a/", "b/", "c/"]));
    assert_eq!(crawl(&site.url("/"), "").records().len(), 1 + 5 + 25);
}

#[test]
fn a_redirect_of_robots_txt_is_followed_across_steps() {
    let site = Site::bare(|hit| match hit.path.as_str() {
        "/robots.txt" => Reply::redirect("/rules"),
        _ => Reply::text("User-agent: *\nDisallow: /no"),
    });
    Sandbox::new().run(&format!("crawl {} --rate 0.5", site.url("/")), 0);
    assert_eq!((site.all_hits().len(), site.paths()), (3, vec!["/".into(), "/rules".into()]));
}

#[test]
fn assets_come_from_any_host_and_lead_to_no_page() {
    let cdn = Site::new(|hit| match hit.path.as_str() {
        "/s.css" => Reply::ok("text/css", "@font-face { src: url(f.woff) }"),
        _ => Reply::links(["/page"]),
    });
    let page = format!("<link rel=stylesheet href={}><img src=/i.png>", cdn.url("/s.css"));
    let site = Site::new(move |_| Reply::html(page.clone()));
    assert_eq!(crawl(&site.url("/d/"), "").records().len(), 1);
    assert_eq!(crawl(&site.url("/d/"), "--assets --depth 0").records().len(), 4);
    assert_eq!(cdn.paths(), ["/f.woff", "/s.css"]);
}

#[test]
fn sitemaps_are_read_by_their_content_and_a_bad_one_ends_nothing() {
    let site = Site::bare(|hit| {
        let root = format!("http://{}", hit.header("host").unwrap());
        match hit.path.as_str() {
            "/robots.txt" => Reply::text(format!("Sitemap: {root}/maps/s.php")),
            "/maps/s.php" => Reply::html(format!(
                "\u{feff}\n\n<?xml version=\"1.0\"?><sitemapindex><sitemap><loc>{root}/bad</loc></sitemap>\
                 <sitemap><loc>\n <![CDATA[{root}/packed]]> </loc></sitemap></sitemapindex>"
            )),
            "/bad" => Reply::ok("text/xml", "<urlset><url><lo"),
            "/packed" => Reply::ok(
                "application/octet-stream",
                gzip(format!("<urlset><url><loc>{root}/orphan</loc></url></urlset>").as_bytes()),
            ),
            "/feed" => Reply::ok(
                "text/xml",
                format!("<rss><channel><item><link>{root}/post</link></item></channel></rss>"),
            ),
            _ => Reply::html(""),
        }
    });
    let has =
        |start, flags, path| crawl(&site.url(start), flags).records().contains_key(&site.url(path));
    assert!(!has("/", "", "/orphan"));
    assert!(has("/", "--sitemaps", "/orphan"));
    assert!(has("/maps/s.php", "", "/orphan"));
    assert!(has("/feed", "--depth 0", "/post"));
}

#[test]
fn robots_txt_and_nofollow_are_obeyed_unless_ignored() {
    let site = Site::bare(|hit| match hit.path.as_str() {
        "/robots.txt" => {
            Reply::text("\u{feff}User-agent: *\nDisallow: /\n\nUser-agent: honeybee\nDisallow: /no")
        }
        "/" => Reply::links(["/no", "/hop", "/meta", "/header"]),
        "/hop" => Reply::redirect("/no/further"),
        "/meta" => Reply::html("<meta name=robots content=nofollow><a href=/m>.</a>"),
        "/header" => Reply::links(["/h"]).with("X-Robots-Tag", "noindex, nofollow"),
        _ => Reply::html(""),
    });
    let sandbox = crawl(&site.url("/"), "");
    assert_eq!(site.paths(), ["/", "/header", "/hop", "/meta"]);
    assert_eq!(sandbox.status()["counts"]["reasons"], json!({"robots": 2}));
    assert_eq!(left_out(&sandbox), json!({"nofollow": 2}));
    let agent = format!("Honeybee/{}", env!("CARGO_PKG_VERSION"));
    assert_eq!(site.hits()[0].header("user-agent"), Some(agent.as_str()));

    assert_eq!(crawl(&site.url("/"), "--robots ignore").status()["counts"]["fetched"], 7);
    assert_eq!(crawl(&site.url("/"), "--user-agent Other/1").status()["counts"]["fetched"], 0);
}

#[test]
fn a_host_waits_for_its_robots_txt_a_bounded_number_of_times() {
    let site = |failures| {
        Site::bare(move |hit| match hit.path.as_str() {
            "/robots.txt" if hit.nth <= failures => Reply::status(503),
            "/robots.txt" => Reply::text("User-agent: *\nDisallow: /no"),
            _ => Reply::links(["/no"]),
        })
    };
    let (recovers, never) = (site(1), site(usize::MAX));
    let sandbox = Sandbox::new();
    sandbox.run(&format!("crawl {} {} --retries 0", recovers.url("/"), never.url("/")), 1);
    let records = sandbox.records();
    assert_eq!(recovers.paths(), ["/"]);
    assert_eq!((never.all_hits().len(), never.hits().len()), (3, 0));
    assert_eq!(records[&never.url("/")]["reason"], "robots_unavailable");
}

#[test]
fn traps_are_dropped_after_a_few_and_counted() {
    let site = Site::new(|hit| match hit.path.as_str() {
        "/" => Reply::links(["/deep/", "/shop;jsessionid=0", "/find?q="]),
        path if path.starts_with("/deep") => Reply::links(["www.other.test/privacy/"]),
        path if path.starts_with("/shop") => {
            Reply::links([format!("/shop;jsessionid={}", hit.number() + 1)])
        }
        path => Reply::links([format!("{path}&q=")]),
    });
    let sandbox = crawl(&site.url("/"), "");
    assert_eq!(site.hits().len(), 1 + 3 + 1 + 4);
    assert_eq!(left_out(&sandbox), json!({"trap": 4}));
}

#[test]
fn a_repeated_body_names_its_first_url_across_steps() {
    let site = Site::new(|hit| match hit.number() {
        1 | 3 | 5 => Reply::links(["/2", "/4"]),
        number => Reply::links([format!("/{}", number + 1), format!("/{number}")]),
    });
    let records = crawl(&site.url("/0"), "--depth 9").records();
    let firsts: Vec<&Value> = records.values().map(|record| &record["duplicate_of"]).collect();
    let (none, first) = (&Value::Null, &json!(site.url("/1")));
    assert_eq!(firsts, [none, none, none, first, none, first]);
}

#[test]
fn max_pages_is_exact_across_hosts_and_the_rest_is_skipped() {
    let sites: Vec<Site> = (0..5).map(|_| Site::tree(500)).collect();
    let starts: Vec<String> = sites.iter().map(|site| site.url("/0")).collect();
    let sandbox = crawl(&starts.join(" "), "--max-pages 100");
    assert_eq!(sites.iter().map(|site| site.hits().len()).sum::<usize>(), 100);
    let (status, records) = (sandbox.status(), sandbox.records().len());
    assert_eq!(
        (&status["stopped_by"], &status["counts"]["queued"]),
        (&json!("max_pages"), &json!(0))
    );
    assert_eq!(status["counts"]["reasons"], json!({"max_pages": records - 100}));
}

#[test]
fn a_quick_hosts_links_leave_room_under_max_pages_for_a_slow_hosts_start_url() {
    let quick = Site::tree(500);
    let slow = Site::bare(|_| {
        std::thread::sleep(std::time::Duration::from_millis(300));
        Reply::text("")
    });
    crawl(&format!("{} {}", quick.url("/0"), slow.url("/0")), "--max-pages 10 --lanes 1");
    assert_eq!((quick.hits().len(), slow.hits().len()), (9, 1));
}

#[test]
fn time_and_cost_limits_end_an_endless_site() {
    let site = Site::tree(usize::MAX / 16);
    for (flag, reason) in [("--max-time 1s", "max_time"), ("--max-cost 0.0001", "max_cost")] {
        let status = crawl(&site.url("/0"), flag).status();
        assert_eq!((&status["state"], &status["stopped_by"]), (&json!("finished"), &json!(reason)));
        assert_eq!(status["counts"]["queued"], 0);
    }
}

#[test]
fn a_host_that_is_split_over_lanes_is_crawled_once() {
    // With over sixteen lanes, links are passed on through others.
    for flags in ["--per-host 512", "--per-host 1280 --lanes 40"] {
        let site = Site::tree(300);
        assert_eq!(crawl(&site.url("/0"), flags).records().len(), 300);
        assert_eq!(site.hits().len(), 300);
    }
}

#[test]
fn every_page_gets_a_file_of_its_own_in_any_order() {
    let long = format!("/{}.html", "é".repeat(300));
    let deep =
        format!("/{}x", (0..20).map(|n| format!("{n}{}/", "d".repeat(60))).collect::<String>());
    let mut paths = vec![
        "/blog",
        "/blog/",
        "/blog/index.html",
        "/blog/post",
        "/blog.html",
        "/Blog",
        "/a.b",
        "/a.b/c",
    ];
    paths.extend([
        "/..%2F..%2Fup",
        "/%2e%2e%2f",
        "/q?a=1",
        "/q?a=2",
        "/con",
        "/a%00b",
        &long,
        &deep,
    ]);
    for _ in 0..2 {
        paths.reverse();
        let links: Vec<String> = paths.iter().map(|path| path.to_string()).collect();
        let site = Site::new(move |hit| match hit.path.as_str() {
            "/" => Reply::links(&links),
            path => Reply::html(path),
        });
        let sandbox = crawl(&site.url("/"), "-o deep/out --per-host 1");
        let files = sandbox.files("deep");
        let folded: BTreeSet<String> = files.keys().map(|name| name.to_lowercase()).collect();
        assert_eq!(folded.len(), paths.len() + 1, "{folded:?}");
        assert!(folded.iter().all(|name| name.starts_with("out/")));
        for record in sandbox.records().values() {
            let body = std::fs::read(record["path"].as_str().unwrap()).unwrap();
            assert_eq!(crate::support::sha256(body), record["sha256"]);
        }
    }
}

#[test]
fn try_shows_one_page_and_stores_nothing() {
    let site =
        Site::new(|_| Reply::html("<title>Hi</title><h1>One</h1><a href=a>.</a><a href=/b>.</a>"));
    let sandbox = Sandbox::new();
    let output = sandbox.run(&format!("try {} --field head=h1", site.url("/d/")), 0);
    let page: Value = serde_json::from_str(&output.stdout).unwrap();
    assert_eq!((&page["title"], &page["fields"]), (&json!("Hi"), &json!({"head": "One"})));
    assert_eq!(page["links"], json!([site.url("/d/a"), site.url("/b")]));
    assert_eq!(page["left_out"], json!({site.url("/b"): "outside_path"}));
    assert_eq!((site.paths(), sandbox.files("").len()), (vec!["/d/".to_owned()], 0));
}
