//! `--script`, through the command. What a script sees is tested in `crates/extract`.

use serde_json::{Value, json};

use crate::api::Server;
use crate::support::{Process, Reply, Sandbox, Site, json_lines};
use crate::tables::{example, python, run_example};

pub const SCRIPT: &str = r#"export function page(page) {      // url, status, headers, meta, text, json(), select(css)
  for (const row of page.select("li.product"))     // text, html, attr(name), select(css)
    page.item({ name: row.select("a")[0].text, price: Number(row.attr("data-price")) });
  page.follow("/search", { method: "POST", body: "q=oak", meta: { from: page.url } });
}
"#;

pub fn shop() -> Site {
    let product =
        |name, price| format!("<li class=product data-price={price}><a href=/p>{name}</a>");
    Site::new(move |hit| match (hit.method.as_str(), hit.body.as_slice()) {
        ("POST", b"q=oak") => Reply::html(product("Oak", "4.5")),
        _ => Reply::html(product("Elm", "7")),
    })
}

/// Runs [`SCRIPT`] on the [`shop`], and checks its rows.
pub fn scrape_the_shop(sandbox: &Sandbox, site: &Site) {
    let start = site.url("/shop/");
    sandbox.write("shop.js", SCRIPT);
    sandbox
        .run(&format!("crawl {start} --script shop.js"), 0)
        .says("1 link was not selected to be followed");
    let expected = [
        json!({"url": start, "name": "Elm", "price": 7}),
        json!({"url": site.url("/search"), "name": "Oak", "price": 4.5, "from": start}),
    ];
    assert_eq!(items(sandbox), expected);
    assert_eq!(site.paths(), ["/search", "/shop/"]);
}

fn items(sandbox: &Sandbox) -> Vec<Value> {
    json_lines(&sandbox.run("results --items", 0).stdout)
}

fn with_script(statements: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("a.js", format!("export function page(page) {{\n{statements}\n}}"));
    sandbox
}

#[test]
fn a_script_makes_items_and_follows_a_post_with_its_meta() {
    let (site, sandbox) = (shop(), Sandbox::new());
    scrape_the_shop(&sandbox, &site);
    let post = site.hits().pop().unwrap();
    assert_eq!(post.header("content-type"), Some("application/x-www-form-urlencoded"));
    assert_eq!(
        sandbox.records()[&site.url("/search")]["meta"],
        json!({"from": site.url("/shop/")})
    );
}

#[test]
fn what_it_follows_is_held_to_the_scope_robots_txt_and_the_limits() {
    let elsewhere = Site::tree(1);
    let site = Site::bare(|hit| match hit.path.as_str() {
        "/robots.txt" => Reply::text("User-agent: *\nDisallow: /private"),
        path => {
            Reply::html(path).with("Refresh", "0; url=/refreshed").with("X-Robots-Tag", "nofollow")
        }
    });
    let away = elsewhere.url("/").replace("127.0.0.1", "localhost");
    let sandbox = with_script(&format!(
        "const n = page.meta.n ?? 0;
         for (const url of ['/private', '/logout', '{away}', `/${{n + 1}}`])
           page.follow(url, {{ meta: {{ n: n + 1 }} }});"
    ));
    let crawl = format!("crawl {} --script a.js --rate 0 --exclude logout", site.url("/0"));
    sandbox.run(&format!("{crawl} --depth 2"), 0).says("forbidden by robots.txt");
    assert_eq!(site.paths(), ["/0", "/1", "/2"]);
    let left_out = json!({"outside_domain": 1, "depth": 1, "excluded": 1, "not_selected": 1});
    assert_eq!(sandbox.status()["counts"]["links_left_out"], left_out);

    // A link that a limit skipped keeps its meta.
    sandbox.run(&format!("{crawl} --max-pages 2"), 0);
    sandbox.run("resume --max-pages 4", 0);
    assert_eq!(sandbox.records()[&site.url("/3")]["meta"], json!({"n": 3}));
    assert!(elsewhere.all_hits().is_empty());
}

#[test]
fn a_page_on_which_it_fails_fails_alone() {
    let site = Site::tree(9);
    let sandbox = with_script(
        "page.item({ n: Number(page.url.at(-1)) });
         if (/[12]$/.test(page.url)) page.select('h1')[0].text;
         if (page.url.endsWith('3')) while (true) {}
         if (page.url.endsWith('4')) (function deeper() { deeper() })();
         for (const a of page.select('a')) page.follow(a.attr('href'));",
    );
    sandbox
        .run(&format!("crawl {} --script a.js --rate 0", site.url("/0")), 0)
        .says("2 URLs made the script fail (line 3: TypeError: cannot read property 'text' of")
        .says("1 URL made the script fail (line 4: it ran for over 2s")
        .says("1 URL made the script fail (line 5: RangeError: Maximum call stack");
    let failed = &sandbox.records()[&site.url("/3")];
    assert_eq!(
        json!([failed["outcome"], failed["reason"], failed["status"]]),
        json!(["failed", "script", 200])
    );
    let mut numbers: Vec<_> =
        items(&sandbox).iter().map(|item| item["n"].as_u64().unwrap()).collect();
    numbers.sort();
    assert_eq!(numbers, [0, 5, 6, 7, 8]);
    assert_eq!(site.hits().len(), 9);
}

#[test]
fn a_job_that_cannot_work_is_refused() {
    let (site, sandbox) = (Site::tree(1), with_script("let = ;"));
    let crawl = format!("crawl {}", site.url("/"));
    sandbox.run(&format!("{crawl} --script a.js"), 2).says("script: line 2: SyntaxError");
    sandbox.run(&format!("{crawl} --script b.js"), 2).says("could not read b.js");
    sandbox.write("b.js", SCRIPT);
    sandbox.run(&format!("{crawl} --script b.js --field a=h1"), 2).says("Call page.item()");
    assert!(site.all_hits().is_empty());
}

#[test]
fn a_script_is_read_however_it_was_saved() {
    let site = Site::tree(1);
    let text = "\u{feff}export function page(page) {\r\n  page.item({ a: 'é' });\r\n}\r\n";
    for bytes in [text.into(), text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<u8>>()]
    {
        let sandbox = Sandbox::new();
        sandbox.write("a.js", bytes);
        let tried = sandbox.run(&format!("try {} --script a.js", site.url("/")), 0).stdout;
        assert_eq!(serde_json::from_str::<Value>(&tried).unwrap()["items"], json!([{"a": "é"}]));
    }
}

#[test]
fn try_shows_what_it_made_followed_and_logged() {
    let site = Site::new(|_| Reply::html("").with("Set-Cookie", "session=1").with("X-Total", 3));
    let sandbox = with_script(
        "console.log(page.headers['x-total'], page.headers['set-cookie']);
         if (page.url.endsWith('bad')) missing;
         page.item({ a: 1 }); page.follow('/b', { body: { c: 2 }, meta: { d: 3 } });",
    );
    let tried = |path, code| -> Value {
        let line = format!("try {} --script a.js", site.url(path));
        serde_json::from_str(&sandbox.run(&line, code).stdout).unwrap()
    };
    let (good, bad) = (tried("/", 0), tried("/bad", 1));
    let followed =
        json!({"url": site.url("/b"), "method": "POST", "body": "{\"c\":2}", "meta": {"d": 3}});
    assert_eq!(json!([good["items"], good["followed"]]), json!([[{"a": 1}], [followed]]));
    assert_eq!(json!([good["log"], bad["log"]]), json!([["3 undefined"], ["3 undefined"]]));
    assert_eq!(bad["error"], "line 3: ReferenceError: missing is not defined");
    assert_eq!(site.paths(), ["/", "/bad"]);
}

#[test]
fn dates_do_not_depend_on_where_the_worker_is() {
    let site = Site::tree(1);
    let sandbox = with_script(
        "const texts = ['Tuesday, March 3, 2026', '2026-03-03', '2026-03-03T00:00', '3/3/2026',
           '2026-03-03 01:00+01:00', 'Mar 2 2026 19:00 EST', String(new Date(2026, 2, 3))];
         for (const date of [...texts.map((text) => new Date(text)), new Date(2026, 2, 3)])
           page.item({ date, hour: date.getHours(), day: date.toDateString() });",
    );
    let mut command = sandbox.command(&format!("try {} --script a.js", site.url("/")));
    let tried = Process::start(command.env("TZ", "NZST-12")).exits(0).stdout;
    let item = json!({"date": "2026-03-03T00:00:00.000Z", "hour": 0, "day": "Tue, 03 Mar 2026"});
    assert_eq!(serde_json::from_str::<Value>(&tried).unwrap()["items"], json!(vec![item; 8]));
}

#[test]
fn get_gives_it_the_lists_columns_and_says_that_it_follows_nothing() {
    let site = Site::new(|_| Reply::ok("application/json", "{\"stock\": 4}"));
    let sandbox =
        with_script("page.item({ id: page.meta.sku + page.json().stock }); page.follow('/b')");
    sandbox.write("list.csv", format!("url,sku\n{},A\n", site.url("/a")));
    sandbox.run("get -i list.csv --script a.js --store none", 0).says("only a crawl follows links");
    assert_eq!(items(&sandbox), [json!({"url": site.url("/a"), "id": "A4", "sku": "A"})]);
    assert_eq!(site.paths(), ["/a"]);
    assert!(site.hits()[0].header("accept").unwrap().starts_with("application/json"));
}

#[test]
fn one_that_finds_nothing_is_named() {
    let (site, sandbox) = (Site::tree(3), with_script(""));
    sandbox.run(&format!("crawl {} --script a.js", site.url("/0")), 0).says("nothing: --script");
    assert_eq!(sandbox.run("results --items --format csv", 0).stdout.trim(), "\u{feff}url");
}

#[test]
fn a_price_that_is_no_number_is_counted() {
    let (site, sandbox) = (Site::tree(1), with_script("page.item({ price: Number('$5') })"));
    sandbox
        .run(&format!("crawl {} --script a.js", site.url("/")), 0)
        .says("1 value of \"price\" became null: the script gave NaN");
}

#[test]
fn key_keep_and_compare_go_by_its_items() {
    let site = Site::new(|hit| Reply::html(format!("<b>{}</b>{}", hit.nth, hit.path)));
    let sandbox = with_script(
        "page.item({ name: page.url.at(-1) });
         if (page.url.endsWith('b')) page.item({ name: 'c', price: page.select('b')[0].text });
         for (const url of ['/p/1a', '/p/2a', '/p/b']) page.follow(url);",
    );
    let flags = "--script a.js --rate 0 --keep /p/ --key name --compare fields --name a --since a";
    for _ in 0..2 {
        sandbox.run(&format!("crawl {} {flags}", site.url("/")), 0);
    }
    let mut names: Vec<_> = items(&sandbox).iter().map(|item| item["name"].to_string()).collect();
    names.sort();
    assert_eq!(names, ["\"a\"", "\"b\"", "\"c\""]);
    let changes = json_lines(&sandbox.run("diff a~1 a", 0).stdout);
    let prices = changes.iter().map(|it| json!([it["old"]["price"], it["new"]["price"]]));
    assert_eq!(prices.collect::<Value>(), json!([["1", "2"]]));
}

#[test]
fn since_keeps_a_pages_items_only_for_the_same_script_and_meta() {
    let site = Site::new(|hit| match hit.path.as_str() {
        "/" => Reply::html(if hit.nth < 3 { "old" } else { "new" }),
        _ if hit.header("if-none-match").is_some() => Reply::status(304),
        _ => Reply::html("").with("ETag", "\"a\""),
    });
    let script = "if (page.text) page.follow('/p', { meta: { price: page.text } });
                  else page.item({ seen: page.meta.price })";
    let sandbox = with_script(script);
    let run = || {
        sandbox
            .run(&format!("crawl {} --script a.js --name a --since a --rate 0", site.url("/")), 0);
        json!([sandbox.records()[&site.url("/p")]["status"], items(&sandbox)[0]["seen"]])
    };
    assert_eq!(
        [run(), run(), run()],
        [json!([200, "old"]), json!([304, "old"]), json!([200, "new"])]
    );
    sandbox.write(
        "a.js",
        format!("export function page(page) {{ {} }}", script.replace("seen:", "seen: 1 +")),
    );
    assert_eq!(run(), json!([200, "1new"]));
}

#[test]
#[ignore = "needs a Python with duckdb and pyarrow"]
fn items_of_several_shapes_make_one_typed_table() {
    let site = Site::tree(1);
    let sandbox = with_script(
        "page.item({ price: 4, tags: ['a'], sold: false });
         page.item({ url: 'own', price: 1.5, size: { cm: 2 } });",
    );
    sandbox.run(&format!("crawl {} --script a.js", site.url("/")), 0);
    sandbox.run("results --items -o a.csv", 0);
    sandbox.run("results --items -o a.parquet", 0);
    let sheet = json!([
        ["page_url", "price", "tags", "sold", "url", "size"],
        [site.url("/"), "4", "[\"a\"]", "false", "", ""],
        [site.url("/"), "1.5", "", "", "own", "{\"cm\":2}"],
    ]);
    assert_eq!(python(&sandbox, "sheet('a.csv')"), sheet);
    let types =
        python(&sandbox, "[it[1] for it in duckdb.sql(\"DESCRIBE 'a.parquet'\").fetchall()]");
    assert_eq!(types, json!(["VARCHAR", "DOUBLE", "VARCHAR[]", "BOOLEAN", "VARCHAR", "JSON"]));
}

#[test]
fn the_example_joins_a_list_to_each_products_stock() {
    let site = Site::new(|hit| match hit.path.as_str() {
        "/shop/" => Reply::html("<a rel=next href=?page=2></a>"),
        "/api/stock" if hit.body == b"{\"sku\":\"A1\"}" => {
            Reply::ok("application/json", r#"{"stores": [{"city": "Oslo", "count": 2}]}"#)
        }
        _ => Reply::html("<div class=product data-sku=A1><h2><a href=oak>Oak</a></h2></div>"),
    });
    let sandbox = Sandbox::new();
    sandbox.write("stock.js", example("stock.js"));
    run_example(&sandbox, "stock.toml", &site);
    let (url, link) = (site.url("/api/stock"), site.url("/shop/oak"));
    let row = json!({"url": url, "city": "Oslo", "count": 2, "name": "Oak", "link": link});
    assert_eq!(items(&sandbox), [row]);
}

#[test]
fn the_api_takes_the_text_and_reads_no_file() {
    let (site, sandbox) = (shop(), with_script(""));
    let mut server = Server::start(&sandbox, "");
    let job = |script| json!({"kind": "crawl", "urls": [site.url("/shop/")], "script": script});
    let problem = server.create(job("a.js"), 400);
    assert!(problem["detail"].as_str().unwrap().contains("no path"), "{problem}");
    let made = server.create(job(SCRIPT), 201);
    server.await_state(made["id"].as_str().unwrap(), "finished");
    assert_eq!(items(&sandbox).len(), 2);
}

#[test]
#[ignore = "needs Chromium"]
fn it_reads_the_rendered_page() {
    let site = Site::new(|_| Reply::html("<body><script>document.write('<h1>Late</h1>')</script>"));
    let sandbox = with_script("page.item({ heading: page.select('h1')[0].text })");
    sandbox.run(&format!("crawl {} --script a.js --render --timeout 150s", site.url("/")), 0);
    assert_eq!(items(&sandbox)[0]["heading"], "Late");
}
