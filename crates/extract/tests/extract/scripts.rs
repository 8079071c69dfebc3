//! `--script`: what a script sees, what it can make, and what stops it.

use std::time::Duration;

use honeybee_core::spec::ExtractOptions;
use honeybee_extract::{Call, Document, LinkKind, Page, Reader, check_script};
use http::HeaderMap;
use serde_json::{Value, json};

use crate::support::{PAGE_URL, links, url, utf16le};

const SHOP: &str = "<base href=/shop/><ul>\
    <li class=product data-price=4.5><a href=oak>Oak &amp; <b>ash</b></a>\
    <li class=product data-price=7><a href=elm>Elm</a></ul>\
    <a class=next href=?page=2>more</a><img src=logo.png>";

/// So long that no machine is too slow for the tests that are not about time.
fn call() -> Call {
    let meta = json!({"sku": 7}).as_object().unwrap().clone();
    Call { status: 200, meta, keeps_log: true, time_limit: Duration::from_secs(60) }
}

fn options(script: &str) -> ExtractOptions {
    check_script(script).unwrap_or_else(|error| panic!("{error}\n{script}"));
    ExtractOptions { script: Some(script.into()), ..Default::default() }
}

fn read(options: &ExtractOptions, content_type: &str, body: &[u8], call: Call) -> Page {
    let mut headers = HeaderMap::new();
    for (name, value) in [("link", "<a>"), ("link", "<b>"), ("set-cookie", "session=1")] {
        headers.append(name, value.parse().unwrap());
    }
    let url = url(PAGE_URL);
    let document = Document { headers: &headers, ..Document::new(&url, Some(content_type), body) };
    Reader::new(options).unwrap().read_and_call(&document, false, Some(call))
}

fn on_shop(script: &str) -> Page {
    read(&options(script), "text/html", SHOP.as_bytes(), call())
}

/// A script whose second line is `statements`.
fn script(statements: &str) -> String {
    format!("export function page(page) {{\n{statements}\n}}")
}

#[track_caller]
fn items(page: Page) -> Value {
    assert_eq!(page.script_error, None);
    json!(page.scraped.items)
}

#[track_caller]
fn value(expression: &str) -> Value {
    items(on_shop(&script(&format!("page.item({{ value: {expression} }})"))))[0]["value"].take()
}

#[track_caller]
fn assert_fails(page: Page, start: &str) {
    let error = page.script_error.unwrap_or_default();
    assert!(error.starts_with(start), "{error:?} is not {start:?}");
    assert_eq!((page.scraped.items, page.links), (None, Vec::new()));
}

#[test]
fn a_script_sees_the_response_and_its_elements() {
    for (expression, expected) in [
        ("[page.url, page.status, page.meta]", json!([PAGE_URL, 200, {"sku": 7}])),
        ("page.headers", json!({"link": "<a>, <b>"})),
        ("page.text", json!(SHOP)),
        ("page.select('li').map((li) => li.select('a')[0].text)", json!(["Oak & ash", "Elm"])),
        ("page.select('li a')[0].html", json!("<a href=\"oak\">Oak &amp; <b>ash</b></a>")),
        ("['HREF', 'title'].map((it) => page.select('a')[0].attr(it))", json!(["oak", null])),
        ("page.select('li')[0].select(':scope > *').length", json!(1)),
        ("page.select('li:contains(Oak)')[0].select(':scope + li')[0].text", json!("Elm")),
        ("page.select('h1, [href*=\"@\"]')", json!([])),
        ("['oak', 'http://['].map(page.resolve)", json!(["http://a.test/shop/oak", null])),
    ] {
        assert_eq!(value(expression), expected, "{expression}");
    }
}

#[test]
fn a_script_has_no_way_out() {
    let names = "[typeof fetch, typeof require, typeof process, typeof std, typeof setTimeout]";
    assert_eq!(value(names), json!(vec!["undefined"; 5]));
    for name in ["fs", "./page.js", "page.js", "script.js"] {
        let page = on_shop(&format!("export const page = () => import('{name}')"));
        assert!(page.script_error.unwrap().contains("could not load module"), "{name}");
    }
}

#[test]
fn every_body_of_text_is_read_and_no_other() {
    let options =
        options(&script("page.item({ text: page.text, found: page.select('*').length })"));
    for (content_type, body, text) in [
        ("application/json; charset=iso-8859-1", "[\"é\"]".into(), Some("[\"é\"]")),
        ("application/octet-stream", "{\"a\":1}".into(), Some("{\"a\":1}")),
        ("text/csv; charset=windows-1252", b"caf\xe9".to_vec(), Some("café")),
        ("text/csv", b"caf\xe9 cr\xe8me".to_vec(), Some("café crème")),
        ("text/plain", utf16le("\u{feff}né"), Some("né")),
        ("application/rss+xml", "<rss/>".into(), Some("<rss/>")),
        ("", Vec::new(), Some("")),
        ("", b"\x89PNG\0".to_vec(), None),
        ("application/zip", "PK".into(), None),
    ] {
        let expected = json!(text.map(|text| [json!({"text": text, "found": 0})]));
        assert_eq!(items(read(&options, content_type, &body, call())), expected, "{content_type}");
        let is_wanted = Reader::new(&options).unwrap().wants(Some(content_type), &body, false);
        assert_eq!(is_wanted, text.is_some(), "{content_type}");
    }
    let options = self::options(&script("page.item(page.json())"));
    assert_eq!(items(read(&options, "text/html", b"{\"a\":[1]}", call())), json!([{"a": [1]}]));
    assert_fails(read(&options, "application/json", b"{", call()), "line 2: SyntaxError");
}

#[test]
fn values_become_json_or_an_error() {
    for (expression, expected) in [
        ("[1, 1.5, 2 ** 40, -0, true]", json!([1, 1.5, 1_u64 << 40, 0, true])),
        ("[NaN, 1 / 0, undefined, null]", json!([null, null, null, null])),
        ("{ gone: undefined }", json!({"gone": null})),
        ("2n ** 64n", json!("18446744073709551616")),
        ("new Date(0)", json!("1970-01-01T00:00:00.000Z")),
        ("'a🐝'.slice(0, 2)", json!("a\u{fffd}")),
        ("{ get inner() { page.follow('a'); return 1 } }", json!({"inner": 1})),
    ] {
        assert_eq!(value(expression), expected, "{expression}");
    }
    for (statements, error) in [
        ("const a = {}; a.a = a; page.item(a)", "TypeError: a value holds itself"),
        ("page.item(JSON.parse('{\"a\":'.repeat(40) + 1 + '}'.repeat(40)))", "TypeError: a value"),
        ("page.item({ tags: new Set() })", "TypeError: a Map, Set"),
        ("page.item({ name: page.select('a')[0] })", "TypeError: an element cannot be kept"),
        ("page.item({ name: 'a'.trim })", "TypeError: a function"),
        ("page.item([1])", "TypeError: an item must be an object"),
        ("page.select('a[')", "SyntaxError: 'a[': this is not valid CSS"),
        ("page.select('a@href')", "SyntaxError: 'a@href': select takes CSS alone"),
        ("page.follow(null)", "TypeError: the URL to follow must be a string, and is null"),
        ("page.follow('a', { headers: {} })", "TypeError: follow has no option \"headers\""),
        ("page.follow('a', { method: 'trace' })", "TypeError: CONNECT and TRACE"),
        ("page.follow('a', { meta: 1 })", "TypeError: meta must be an object"),
        ("page.follow('a', { meta: { a: 'a'.repeat(2e4) } })", "RangeError: meta is over 16 KiB"),
        ("page.follow('a', { body: 'a'.repeat(3e5) })", "RangeError: body is over 256 KiB"),
    ] {
        assert_fails(on_shop(&script(statements)), &format!("line 2: {error}"));
    }
}

#[test]
fn items_beyond_the_limit_are_left_out_and_the_links_are_not() {
    for statements in [
        "const a = 'a'.repeat(1e6); for (const _ of Array(9)) page.item({ a })",
        // Small in the engine, and a million strings as JSON.
        "let a = 'a'.repeat(1e5); for (const _ of Array(20)) a = [a, a]; page.item({ a })",
    ] {
        let page = on_shop(&script(&format!("{statements}; page.follow('oak')")));
        assert!(page.scraped.truncated && page.scraped.items.as_ref().unwrap().len() < 5);
        assert_eq!(links(&page, LinkKind::Page), ["/shop/oak"]);
    }
}

#[test]
fn only_what_is_followed_is_taken() {
    let script = script(
        "page.follow('elm#top', { meta: { price: 7 } }); page.follow('mailto:a@a.test');
         page.follow('/api', { body: { page: 2 } }); page.follow('oak', { method: 'put', body: 'a=1' })",
    );
    let page = on_shop(&script);
    assert_eq!(links(&page, LinkKind::Page), ["/shop/elm", "/api", "/shop/oak"]);
    assert_eq!(links(&page, LinkKind::Unfollowed), ["/shop/oak", "/shop/?page=2"]);
    assert_eq!(json!(page.links[0].meta), json!({"price": 7}));
    assert_eq!(
        json!([&page.links[1].payload, &page.links[2].payload]),
        json!([
            {"method": "POST", "content_type": "application/json", "body": "{\"page\":2}"},
            {"method": "PUT", "content_type": "application/x-www-form-urlencoded", "body": "a=1"},
        ])
    );

    let (next, follow) = (Some("a.next".into()), Some("li a".into()));
    let with = ExtractOptions { next, follow, assets: true, markdown: true, ..options(&script) };
    let page = read(&with, "text/html", SHOP.as_bytes(), call());
    assert_eq!(links(&page, LinkKind::Page), ["/shop/elm", "/api", "/shop/oak", "/shop/oak"]);
    assert_eq!(links(&page, LinkKind::Next), ["/shop/?page=2"]);
    assert_eq!(links(&page, LinkKind::Asset), ["/shop/logo.png"]);
    assert!(page.scraped.markdown.unwrap().contains("Elm"));
}

#[test]
fn page_may_be_exported_in_any_way() {
    for script in [
        "export const page = (page) => page.item({ export: 'export {' })",
        "export async function page({ item }) { item({ export: await 'export {' }) }",
        "#!/bin/sh\nlet a = `export {`\nexport let b, page = (p) => p.item({ export: a }) // export",
        "var n=p=>{p.item({export:/export {/.source})},page=0;export{page as x,n as page};",
        "\u{feff}const a = await 'export {';\r\nexport {\r\n page,\r\n};\r\nfunction page(p) { p.item({ export: a }) }",
    ] {
        assert_eq!(items(on_shop(script)), json!([{"export": "export {"}]), "{script}");
    }
    assert_fails(on_shop("export {\npage\n};\nfunction page() { missing }"), "line 4: Reference");
}

#[test]
fn a_script_that_cannot_work_is_refused() {
    for (script, error) in [
        ("export function page() {\n  let a = ;\n}", "line 2: SyntaxError"),
        ("export function page() {\n\n  /(/\n}", "line 3: SyntaxError"),
        ("function page() {}", "it exports no `page`"),
        ("export default function page() {}", "it exports no `page`"),
        ("export function page() {}\nexport default 1", "line 2: a default export"),
        ("import fs from 'fs'; export function page() {}", "it imports 'fs', but"),
        ("\nexport const page = import.meta", "line 2: SyntaxError"),
        (&"[".repeat(100_000), "line 1: RangeError"),
        (&" ".repeat(300_000), "it is over 256 KiB"),
    ] {
        let found = check_script(script).unwrap_err().to_string();
        assert!(found.starts_with(error), "{found:?} is not {error:?}");
    }
    assert!(check_script("shop.js").unwrap_err().to_string().ends_with("and no path"));
}

#[test]
fn an_exception_fails_the_page_wherever_it_is_thrown() {
    for (statements, error) in [
        ("page.item({}); page.follow('a'); page.select('h1')[0].text", "line 2: TypeError"),
        ("throw new Error('a\\n\\x1b[0m')", "line 2: Error: a  [0m"),
        ("throw 'sold out'", "it threw sold out"),
        ("[1].forEach(async () => { await 0; missing })", "line 2: ReferenceError"),
        ("queueMicrotask(() => missing)", "line 2: ReferenceError"),
        ("return new Promise(() => {})", "it awaits a promise that nothing will settle"),
        ("return (function* () {})()", "TypeError: `page` is a generator"),
        ("const deeper = () => deeper() + 1; deeper()", "line 2: RangeError: Maximum call stack"),
        ("JSON.parse('['.repeat(1e6))", "line 2: RangeError: Maximum call stack"),
    ] {
        assert_fails(on_shop(&script(statements)), error);
    }
    assert_fails(on_shop("export const page = 1"), "TypeError: the exported `page` is not");
    let long = on_shop(&script("throw Error('é'.repeat(999))")).script_error.unwrap();
    assert!(long.len() < 300);
    let handled = "return Promise.reject(1).catch(() => page.item({}))";
    assert_eq!(items(on_shop(&script(handled))), json!([{}]));
}

/// Runs `statements` on one page but not on the next, for which the engine must be fit.
#[track_caller]
fn assert_only_its_page_fails(statements: &str, time_limit: Duration, error: &str) {
    let options = options(&script(&format!("if (page.text) {{ {statements} }} page.item({{}})")));
    let page = read(&options, "text/html", SHOP.as_bytes(), Call { time_limit, ..call() });
    assert_eq!(page.script_error.as_deref(), Some(error), "{statements}");
    assert_eq!(items(read(&options, "text/html", b"", call())), json!([{}]), "{statements}");
}

#[test]
fn an_endless_loop_ends_however_it_is_hidden() {
    for statements in [
        "while (true) {}",
        "for (;;) try { for (;;); } catch {} finally { continue }",
        "/(a+)+$/.test('a'.repeat(64) + 'b')",
        "for (;;) try { page.select('a') } catch {}",
        "const again = () => { Promise.resolve().then(again) }; again()",
        "(async () => { for (;;) await Promise.resolve() })()",
        "for (;;) (async () => { for (;;); })()",
        "for (;;) try { new Promise(() => { for (;;); }) } catch {}",
        "const deeper = () => { try { deeper() } finally { deeper() } }; deeper()",
    ] {
        let error = "line 2: it ran for over 20ms, as an endless loop would";
        assert_only_its_page_fails(statements, Duration::from_millis(20), error);
    }
    // This one can be stopped between two of its turns, and then has no line.
    let awaiting = options("export async function page() { for (;;) await 0 }");
    let hurried = Call { time_limit: Duration::from_millis(20), ..call() };
    let error = read(&awaiting, "text/html", b"", hurried).script_error.unwrap();
    assert!(error.contains("it ran for over 20ms"), "{error}");
}

#[test]
fn an_endless_loop_is_named_by_its_own_line() {
    for endless in
        ["while (true) {\n}", "for (;;) {}", "do {} while (true)", "for (let i = 0; ; ) {}"]
    {
        let script = script(&format!("for (const a of [1]) page.item({{ a }});\n\n  {endless}"));
        let hurried = Call { time_limit: Duration::from_millis(80), ..call() };
        assert_fails(read(&options(&script), "text/html", b"", hurried), "line 4: it ran for over");
    }
}

#[test]
fn memory_is_limited() {
    for statements in [
        "const all = []; for (;;) all.push('a'.repeat(1e6))",
        "new ArrayBuffer(1e9)",
        "const most = new ArrayBuffer(60e6); let list; for (;;) list = { list }",
    ] {
        let error = "line 2: it needed over 64 MiB of memory";
        assert_only_its_page_fails(statements, call().time_limit, error);
    }
    // What one page leaves in a cycle is not the next one's to pay for.
    let cycle = script("const a = { big: new ArrayBuffer(40e6) }; a.a = a");
    assert_eq!([(); 3].map(|()| on_shop(&cycle).script_error), [None, None, None]);
}

#[test]
fn no_page_leaves_anything_for_the_next() {
    let script = "
        let count = 0;
        export function page({ item, select }) {
          page.calls = (page.calls ?? 0) + 1;
          // Everything that can be reached from the globals, and from a value of each kind.
          const element = select('a')[0];
          const values = [element, async () => {}, function* () {}, async function* () {}, [].keys(),
            [].keys().map(String), new Map().keys(), new Set().keys(), 'a'.matchAll(/a/g), item,
            'a'[Symbol.iterator](), Iterator.from({ next() {} }), (async () => {})(), new Date()];
          const shared = new Set([globalThis, ...values.map(Object.getPrototypeOf)]);
          for (const object of shared) {
            const properties = Reflect.ownKeys(object).map((key) => Reflect.getOwnPropertyDescriptor(object, key));
            for (const value of [Object.getPrototypeOf(object), ...properties.flatMap(Object.values)])
              if (Object(value) === value) shared.add(value);
          }
          const open = [...shared].filter((object) => !Object.isFrozen(object)).length;
          item({ count: ++count, calls: page.calls, open, many: shared.size > 500 });
        }";
    for _ in 0..2 {
        assert_eq!(
            items(on_shop(script)),
            json!([{"count": 1, "calls": 1, "open": 0, "many": true}])
        );
    }
    for statements in ["globalThis.seen = 1", "Object.prototype.toString = () => ''"] {
        assert_fails(on_shop(&self::script(statements)), "line 2: TypeError");
    }
}

#[test]
fn frozen_prototypes_do_not_keep_a_script_from_its_own_objects() {
    assert_eq!(value("Object.assign({}, { constructor: 1 })"), json!({"constructor": 1}));
    let own = "class Gone extends Error { constructor() { super(); this.name = 'Gone' } }; throw new Gone()";
    assert_fails(on_shop(&script(own)), "line 2: Gone");
}

#[test]
fn the_log_is_kept_if_asked_for_and_has_an_end() {
    let logs = script("console.log('a', 1, { b: [2] }, page.select('b'), null); missing");
    assert_eq!(on_shop(&logs).log, ["a 1 {\"b\":[2]} [<b>ash</b>] null"]);
    let unread = Call { keeps_log: false, ..call() };
    assert!(read(&options(&logs), "text/html", SHOP.as_bytes(), unread).log.is_empty());

    let log = on_shop(&script("for (const _ of Array(99)) console.error('é'.repeat(999))")).log;
    assert_eq!((log.len(), log.last().unwrap().as_str()), (34, "(the log ends at 64 KiB)"));
}
