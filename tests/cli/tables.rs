//! `results` as tables, read back by DuckDB, Arrow and Python's own CSV reader.

use std::collections::BTreeSet;
use std::process::Command;

use serde_json::{Value, json};

use crate::api::OPENAPI;
use crate::support::{Process, Reply, Sandbox, Site, json_lines};

const PRELUDE: &str = "
import csv, json, os, pty, subprocess, sys
import duckdb, pyarrow.parquet as pq
def sheet(name): return list(csv.reader(open(name, encoding='utf-8-sig', newline='')))
def types(name): return {column.name: str(column.type) for column in pq.read_schema(name)}
def rows(name): return pq.read_table(name).to_pylist()
def on_terminal(line):
    ours, theirs = pty.openpty()
    ran = subprocess.run([sys.argv[1], *line.split()], stdout=theirs, stderr=theirs)
    os.write(theirs, b'.')
    shown = b''
    while not shown.endswith(b'\\n.'): shown += os.read(ours, 4096)
    return [ran.returncode, shown[:-1].decode()]
";

/// The value of a Python expression in the sandbox.
pub fn python(sandbox: &Sandbox, expression: &str) -> Value {
    let python = std::env::var_os("HONEYBEE_TEST_PYTHON").expect("set HONEYBEE_TEST_PYTHON");
    let script = format!("{PRELUDE}print(json.dumps({expression}, default=str))");
    let mut command = Command::new(python);
    command.args(["-c", &script, env!("CARGO_BIN_EXE_honeybee")]).current_dir(sandbox.path(""));
    serde_json::from_str(&Process::start(&mut command).exits(0).stdout).unwrap()
}

pub fn example(name: &str) -> String {
    std::fs::read_to_string(format!("{}/examples/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

/// Runs a job file of `examples/` against the site.
pub fn run_example(sandbox: &Sandbox, name: &str, site: &Site) {
    let job = example(name).replace("https://example.com", &site.url(""));
    sandbox.write(name, format!("rate = 0\n{job}"));
    sandbox.run(&format!("run {name}"), 0);
}

#[test]
#[ignore = "needs a Python with duckdb and pyarrow"]
fn a_paged_shop_becomes_a_spreadsheet_with_its_accents_and_without_formulas() {
    let product = |name: &str, price: &str, tags: &str| {
        format!("<li class=product><h2><a href=p>{name}</a></h2><b class=price>{price}</b>{tags}")
    };
    let site = Site::new(move |hit| {
        let page = match hit.path.as_str() {
            "/shop/" => {
                product("Crème, \"brûlée\" 日本", "4.50", "<i class=tag>a</i><i class=tag>b</i>")
                    + "</li><a rel=next href=?page=2>next</a><a href=about>about</a>"
            }
            _ => product("=HYPERLINK(A1)", "-3.5", "") + &product("@home", "+1+1", ""),
        };
        Reply::ok("text/html; charset=utf-8", page)
    });
    let sandbox = Sandbox::new();
    run_example(&sandbox, "shop.toml", &site);
    assert_eq!(site.paths(), ["/shop/", "/shop/?page=2"]);
    sandbox.run("results shop --items -o products.csv", 0);
    sandbox.run("results shop --items -o products.parquet", 0);
    assert!(std::fs::read(sandbox.path("products.csv")).unwrap().starts_with(b"\xEF\xBB\xBFurl,"));

    let both = "[sheet('products.csv'), rows('products.parquet')]";
    let read = python(&sandbox, both);
    let [first, second, link] = ["", "?page=2", "p"].map(|rest| site.url(format!("/shop/{rest}")));
    let expected = json!([
        ["url", "name", "price", "link", "tags"],
        [first, "Crème, \"brûlée\" 日本", "4.50", link, r#"["a","b"]"#],
        [second, "'=HYPERLINK(A1)", "-3.5", link, "[]"],
        [second, "'@home", "'+1+1", link, "[]"],
    ]);
    assert_eq!(read[0], expected);
    assert_eq!((&read[1][0]["tags"], &read[1][1]["tags"]), (&json!(["a", "b"]), &json!([])));
    assert_eq!(read[1][1]["name"], "=HYPERLINK(A1)");
}

#[test]
#[ignore = "needs a Python with duckdb and pyarrow"]
fn a_paged_api_keeps_its_numbers_and_booleans() {
    let site = Site::new(|hit| {
        let page = match hit.number() {
            0 => json!({"next": "?page=2", "results": [
                {"id": 1, "name": "Pen", "price": {"amount": 2}, "in_stock": true}]}),
            _ => json!({"next": null, "results": [
                {"id": 2, "name": "Refund", "price": {"amount": -0.5}, "in_stock": false},
                {"id": 3}]}),
        };
        Reply::ok("application/json", page.to_string())
    });
    let sandbox = Sandbox::new();
    run_example(&sandbox, "api.toml", &site);
    sandbox.run("results api --items -o items.csv", 0);
    sandbox.run("results api --items -o items.parquet", 0);
    let query = "select sum(price), count(*) filter (in_stock), count(name), count(*) from";
    let both = format!(
        "[types('items.parquet')] + \
         [duckdb.sql('{query} ' + repr(file)).fetchall()[0] for file in ['items.csv', 'items.parquet']]"
    );
    let read = python(&sandbox, &both);
    let types = json!({
        "url": "string", "id": "double", "name": "string", "price": "double", "in_stock": "bool"
    });
    assert_eq!(read, json!([types, [1.5, 1, 2, 3], [1.5, 1, 2, 3]]));
}

#[test]
fn next_leaves_the_start_folder_and_takes_a_long_cursor() {
    let site = Site::new(|hit| match hit.path.as_str() {
        "/page/1/" => Reply::links([format!("/page/2/?cursor={}", "c".repeat(3000))]),
        _ => Reply::text("the last"),
    });
    let sandbox = Sandbox::new();
    sandbox.run(&format!("crawl {} --next a", site.url("/page/1/")), 0);
    assert_eq!(sandbox.status()["counts"]["fetched"], 2);
}

#[test]
fn rows_beyond_the_limit_for_a_page_are_not_lost_in_silence() {
    let site = Site::new(|_| {
        Reply::ok("application/json", json!(vec!["x".repeat(1 << 20); 5]).to_string())
    });
    let sandbox = Sandbox::new();
    let get = format!("get {} --store none --each json:$[*] --field x=json:$", site.url("/"));
    sandbox.run(&get, 0).says("1 page was too large to scrape whole");
    assert_eq!(sandbox.status()["counts"]["scrape_truncated"], 1);
    let items = sandbox.run("results --items", 0).says("Rows are missing");
    assert_eq!(items.stdout.lines().count(), 3);
}

#[test]
fn items_carry_their_pages_url_and_meta_and_no_name_hides_another() {
    let site = Site::new(|_| Reply::html("<h1>Heading</h1><a href=/next>x</a>"));
    let sandbox = Sandbox::new();
    let (one, two) = (site.url("/1"), site.url("/2"));
    let list = [json!({"url": one, "name": "mine"}), json!({"url": two, "=rank": 2})];
    sandbox.write("list.jsonl", format!("{}\n{}\n", list[0], list[1]));
    sandbox
        .run("get -i list.jsonl --store none --per-host 1 --field name=h1 --field url=a@href", 0);
    let next = site.url("/next");
    assert_eq!(
        json_lines(&sandbox.run("results --items", 0).stdout),
        [
            json!({"page_url": one, "name": "Heading", "url": next, "meta_name": "mine"}),
            json!({"page_url": two, "name": "Heading", "url": next, "=rank": 2}),
        ]
    );
    let csv = sandbox.run("results --items --format csv", 0).stdout;
    assert_eq!(csv.lines().next(), Some("\u{feff}page_url,name,url,meta_name,'=rank"));
}

#[test]
fn a_page_on_which_nothing_matched_has_a_row_in_a_list_and_none_in_a_crawl() {
    let site = Site::new(|hit| match hit.path.as_str() {
        "/" => Reply::links(["/pen"]),
        _ => Reply::html("<h1>Pen</h1>"),
    });
    let sandbox = Sandbox::new();
    let items = |command: &str| {
        let fields = "--field name=h1 --field tags[]=.tag";
        sandbox.run(&format!("{command} {} --store none {fields}", site.url("/")), 0);
        json_lines(&sandbox.run("results --items", 0).stdout)
    };
    assert_eq!(items("get"), [json!({"url": site.url("/"), "name": null, "tags": []})]);
    assert_eq!(items("crawl"), [json!({"url": site.url("/pen"), "name": "Pen", "tags": []})]);
}

#[test]
#[ignore = "needs a Python with duckdb and pyarrow"]
fn the_manuals_query_runs_on_a_jobs_parquet() {
    let described = "<meta name=description content=Hello>";
    let site = Site::new(move |hit| match hit.path.as_str() {
        "/" => Reply::links(["/docs/a", "/docs/b", "/docs/missing"]),
        "/docs/a" => Reply::html(described),
        "/docs/b" => Reply::html("<p>"),
        _ => Reply::status(404),
    });
    let sandbox = Sandbox::new();
    run_example(&sandbox, "analysis.toml", &site);
    sandbox.run("results analysis -o pages.parquet", 0);
    assert!(include_str!("../../docs/recipes.md").contains(&example("analysis.sql")));
    sandbox.write("analysis.sql", example("analysis.sql"));
    let query = "[row[:5] for row in duckdb.sql(open('analysis.sql').read()).fetchall()]";
    let read = python(&sandbox, query);
    let home = &sandbox.records()[&site.url("/")]["bytes"];
    assert_eq!(read, json!([["/docs/", 3, 1, 1, described.len() + 3], ["/", 1, 0, 1, home]]));
}

#[test]
#[ignore = "needs a Python with duckdb and pyarrow"]
fn every_jobs_parquet_has_the_same_typed_columns_and_all_that_its_records_say() {
    let (site, missing) = (Site::tree(12), Site::new(|_| Reply::status(404)));
    let sandbox = Sandbox::new();
    sandbox.run(&format!("get {}", missing.url("/")), 1);
    sandbox.run("results -o failed.parquet", 0);
    sandbox.run("results --unique -o empty.parquet", 0);
    sandbox.run(&format!("crawl {} --rate 0 --field links[]=a@href", site.url("/0")), 0);
    sandbox.run("results -o crawl.parquet", 0);

    let all = "[[types(job + '.parquet') for job in ['crawl', 'failed', 'empty']], \
               pq.read_table('crawl.parquet').drop(['fetched_at']).to_pylist(), \
               duckdb.sql('''select strftime(make_timestamp(epoch_us(fetched_at)), \
                   '%Y-%m-%dT%H:%M:%S.%gZ') from 'crawl.parquet' ''').fetchall()]";
    let read = python(&sandbox, all);
    let types = &read[0][0];
    assert_eq!((types, types), (&read[0][1], &read[0][2]));
    assert_eq!(
        ["url", "status", "fetched_at", "checked"].map(|name| types[name].as_str().unwrap()),
        ["string", "int64", "timestamp[ms, tz=UTC]", "bool"]
    );

    let records = json_lines(&sandbox.run("results", 0).stdout);
    assert_eq!((records.len(), read[1].as_array().unwrap().len()), (12, 12));
    for (number, record) in records.iter().enumerate() {
        for (name, value) in record.as_object().unwrap() {
            let cell = &read[1][number][name];
            match value {
                _ if name == "fetched_at" => assert_eq!(&read[2][number][0], value),
                Value::Object(_) => assert_eq!(*cell, value.to_string()),
                _ => assert_eq!(cell, value, "{name}"),
            }
        }
    }
}

#[test]
fn every_field_of_a_record_has_a_column() {
    let (site, sandbox) = (Site::tree(1), Sandbox::new());
    sandbox.run(&format!("get {} --detach", site.url("/0")), 0);
    let header = sandbox.run("results --format csv", 0).stdout;
    let columns: BTreeSet<&str> = header.trim_start_matches('\u{feff}').trim().split(',').collect();
    let fields = OPENAPI["components"]["schemas"]["Record"]["properties"].as_object().unwrap();
    assert_eq!(columns, fields.keys().map(String::as_str).collect());
}

#[test]
fn unique_keeps_one_record_for_each_body_whichever_lanes_have_it() {
    let route = |hit: &crate::support::Hit| match hit.number() {
        0 => Reply::status(404),
        number => Reply::text(format!("body {}", number % 2)),
    };
    let sites = [(); 6].map(|()| Site::new(route));
    let sandbox = Sandbox::new();
    sandbox.write("list", sites.iter().map(|site| crate::list(site, 4)).collect::<String>());
    sandbox.run("get -i list --store none --rate 0 --lanes 64", 1);
    let originals = sandbox.records().into_values();
    assert!(
        originals.filter(|r| r["sha256"].is_string() && r["duplicate_of"].is_null()).count() > 2
    );
    let unique = json_lines(&sandbox.run("results --unique", 0).stdout);
    let mut digests: Vec<&str> = unique.iter().map(|r| r["sha256"].as_str().unwrap()).collect();
    let mut expected = ["body 0", "body 1"].map(crate::support::sha256);
    digests.sort();
    expected.sort();
    assert_eq!(digests, expected);
}

#[test]
fn a_refused_or_failed_report_leaves_the_old_file_and_nothing_beside_it() {
    let site = Site::tree(1);
    let sandbox = Sandbox::new();
    sandbox.run(&format!("crawl {}", site.url("/0")), 0);
    sandbox.write("out/kept.csv", "old");
    sandbox.run("results --changed -o out/kept.csv", 2).says("without --since");
    sandbox.run("results --items -o out/kept.csv", 2).says("--field");
    sandbox.run("results -o out/book.xlsx", 2).says("-o out/book.csv");
    sandbox.run("results -o out/all.csv.gz", 2).says("| gzip");
    sandbox.run("results -o out/no/such.csv", 2).says("could not write out/no/such.csv");
    sandbox.run("results -o out", 2).says("could not write out");
    if cfg!(target_os = "linux") {
        for format in ["table", "jsonl", "csv", "parquet"] {
            sandbox.run(&format!("results --format {format} -o /dev/full"), 1).says("No space");
        }
    }
    std::fs::remove_dir_all(sandbox.path(".honeybee/work")).unwrap();
    sandbox.run("results -o out/kept.csv", 1).says("is missing");
    assert_eq!(sandbox.files("out"), [("kept.csv".to_owned(), b"old".to_vec())].into());
}

#[test]
fn a_reader_that_has_seen_enough_is_no_failure_in_any_format() {
    let site = Site::tree(1);
    let sandbox = Sandbox::new();
    sandbox.run(&format!("crawl {}", site.url("/0")), 0);
    for format in ["table", "jsonl", "csv", "parquet"] {
        let (_, closed) = std::io::pipe().map(|(reader, writer)| (drop(reader), writer)).unwrap();
        let mut results = sandbox.command(&format!("results --format {format}"));
        let output = results.stdout(closed).output().unwrap();
        assert_eq!((output.status.code(), &*output.stderr), (Some(0), &b""[..]), "{format}");
    }
}

#[test]
#[ignore = "needs a Python with duckdb and pyarrow"]
fn a_terminal_gets_a_table_no_parquet_and_nothing_that_steers_it() {
    let site = Site::new(|_| Reply::html("<title>a&#27;[2J</title>"));
    let sandbox = Sandbox::new();
    sandbox.run(&format!("crawl {}", site.url("/")), 0);
    let all =
        "[on_terminal('results ' + flag) for flag in ['', '--format csv', '--format parquet']]";
    let read = python(&sandbox, all);
    let shown = |number: usize| read[number][1].as_str().unwrap();
    assert!(shown(0).starts_with("OUTCOME  STATUS  SIZE"), "{read}");
    assert!(shown(0).contains(r"a\u{1b}[2J") && shown(1).contains(r"a\u{1b}[2J"), "{read}");
    assert!(read[2][0] == 2 && shown(2).contains("-o FILE.parquet"), "{read}");
}
