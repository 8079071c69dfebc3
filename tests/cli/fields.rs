//! Filtered fields, from the page to the summary and the tables.

use serde_json::{Value, json};

use crate::support::{Reply, Sandbox, Site};
use crate::tables::python;

fn shop() -> Site {
    Site::new(|hit| {
        let page = match hit.path.as_str() {
            "/" => {
                "<li><b>1.207</b><time>3. März 2024</time><i>5</i><i>-</i></li>\
                    <li><b>Auf Anfrage&#27;[H</b></li><a href=/2>Weiter</a>"
            }
            _ => "<li><b>−5,25 €</b><time>20.07.1969 20:17</time></li><li><b>?</b></li>",
        };
        Reply::html(page).with("Content-Language", "de").with("X-At", "2024-03-15T10:30+01:00")
    })
}

#[test]
fn try_and_the_summary_say_what_a_filter_could_not_read() {
    let (site, sandbox) = (shop(), Sandbox::new());
    let selectors = "--each li --field 'price=b | number' --field 'never=b | date'";
    let example = r#"became null: the number filter could not read "Auf Anfrage\u{1b}[H"."#;
    let tried = sandbox.run(&format!("try {} {selectors}", site.url("/")), 0);
    let tried = tried.says(&format!("1 value of \"price\" {example}"));
    let page: Value = serde_json::from_str(&tried.stdout).unwrap();
    assert_eq!(page["items"][0]["price"], 1207);
    assert_eq!(page["unreadable"]["price"]["count"], 1);

    let crawl = format!("crawl {} --rate 0 --next a:contains(Weiter) {selectors}", site.url("/"));
    let summary = format!("2 values of \"price\" {example} For example: {}", site.url("/"));
    sandbox.run(&crawl, 0).says(&summary).says("4 values of \"never\"");
    let status = sandbox.status();
    assert_eq!(status["caveats"][1]["kind"], "unreadable");
    assert_eq!(status["unmatched"], json!([]));
}

#[test]
#[ignore = "needs a Python with duckdb and pyarrow"]
fn numbers_and_dates_are_typed_in_tables() {
    let (site, sandbox) = (shop(), Sandbox::new());
    let row = [
        "price=b | number",
        r"day=time | re:.*\d{4} | date",
        "local=time | date",
        "zoned=header:X-At | date",
        "sizes[]=i | number",
        "days[]=time | date",
        r"words[]=i | re:\d",
        "none=h1 | number",
    ];
    let row = row.map(|field| format!("--field '{field}'")).join(" ");
    sandbox.run(&format!("crawl {} --rate 0 --next a --each li {row}", site.url("/")), 0);
    sandbox.run("results --items -o items.parquet", 0);
    sandbox.run("results --items -o items.csv", 0);

    let all = "[list(types('items.parquet').values()), \
               [list(row.values())[1:] for row in rows('items.parquet')], \
               duckdb.sql('''select sum(price), min(day) from 'items.parquet' ''').fetchall(), \
               [row[1] for row in sheet('items.csv')]]";
    let read = python(&sandbox, all);
    let types = json!([
        "string",
        "double",
        "date32[day]",
        "timestamp[ms]",
        "timestamp[ms, tz=UTC]",
        "list<element: double>",
        "list<element: timestamp[ms]>",
        "list<element: string>",
        "double",
    ]);
    assert_eq!(read[0], types);
    let (midnight, landing) = ("2024-03-03 00:00:00", "1969-07-20 20:17:00");
    let zoned = "2024-03-15 09:30:00+00:00";
    let rows = json!([
        [1207.0, "2024-03-03", midnight, zoned, [5.0, null], [midnight], ["5", null], null],
        [null, null, null, zoned, [], [], [], null],
        [-5.25, "1969-07-20", landing, zoned, [], [landing], [], null],
        [null, null, null, zoned, [], [], [], null],
    ]);
    assert_eq!(read[1], rows);
    assert_eq!(read[2], json!([[1201.75, "1969-07-20"]]));
    assert_eq!(read[3], json!(["price", "1207", "", "-5.25", ""]));
}

#[test]
fn headers_are_read_from_any_download_and_anew_under_since() {
    const LARGE: usize = 20 << 20;
    let site = Site::new(|hit| match hit.path.as_str() {
        _ if hit.header("if-none-match").is_some() => Reply::status(304),
        "/small" => Reply::ok("image/png", [0; 5]).with("ETag", "\"1\""),
        _ => Reply::ok("video/mp4", vec![0; LARGE]),
    });
    let sandbox = Sandbox::new();
    let (small, large) = (site.url("/small"), site.url("/large"));
    let get = "get --store none --name sizes --field 'size=header:Content-Length | number'";
    sandbox.run(&format!("{get} {small} {large}"), 0);
    let records = sandbox.records();
    assert_eq!(records[&small]["fields"], json!({"size": 5}));
    assert_eq!(records[&large]["fields"], json!({"size": LARGE}));

    sandbox.run(&format!("{get} {small} --since sizes"), 0);
    assert_eq!(sandbox.records()[&small]["status"], 200);
}
