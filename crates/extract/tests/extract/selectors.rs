//! `--field`, `--each`, `--follow` and `--next`.

use honeybee_core::spec::ExtractOptions;
use honeybee_extract::{Document, LinkKind, Reader};
use http::{HeaderMap, HeaderValue};
use serde_json::json;

use crate::support::*;

const SHOP: &str = r#"
    <base href=/shop/><link rel=next href=?p=2><h1> All
      <b>books</b><script>track()</script></h1>
    <div class=item data-id=1><a href=a#top>A</a><i>x</i><i>y</i><img srcset="a.png, b.png 2x"></div>
    <div class=item data-id=2><a href="mailto:b@a.test">B<br>2nd</a></div>
    <template><div class=item></div></template>
    <ul><li class=next><a href=?p=2>More</a></ul><a href=/about>About</a>"#;

const API: &str = r#"{"next": "?p=2", "last": null, "items": [
    {"id": 1, "url": "/1", "tags": ["x", "y"]}, {"id": 2.5, "url": "/2"}]}"#;

fn choosing(follow: Option<&str>, next: Option<&str>) -> ExtractOptions {
    ExtractOptions {
        follow: follow.map(Into::into),
        next: next.map(Into::into),
        ..Default::default()
    }
}

#[test]
fn a_field_takes_the_first_match_or_all_or_nothing() {
    let selectors = fields(&[
        "name=h1",
        "tags[]=.item i",
        "code=h1 script",
        "none=h2",
        "nones[]=h2",
        "id=div@DATA-ID",
        r#"mail=a[href*="@"]"#,
        "json=json:$.a",
    ]);
    let page = scrape(&selectors, "text/html", SHOP);
    let expected = json!({
        "name": "All books", "tags": ["x", "y"], "code": "track()", "none": null, "nones": [],
        "id": "1", "mail": "B 2nd", "json": null,
    });
    assert_eq!(json!(page.scraped.fields).to_string(), expected.to_string());
    assert_eq!((page.scraped.items, page.scraped.truncated), (None, false));
}

#[test]
fn a_selected_script_keeps_the_spaces_in_its_data() {
    let page =
        scrape(&fields(&["data=script"]), "text/html", r#"<script> {"a": "b  c"} </script>"#);
    assert_eq!(page.scraped.fields.unwrap()["data"], r#"{"a": "b  c"}"#);
}

#[test]
fn a_json_number_keeps_its_last_digit() {
    let page = scrape(&fields(&["n=json:$[0]"]), "application/json", "[12.336898192766597]");
    assert_eq!(page.scraped.fields.unwrap()["n"].to_string(), "12.336898192766597");
}

#[test]
fn each_match_is_an_item_with_absolute_links() {
    let selectors =
        each(".item", &["id=@data-id", "url=:scope > a@href", "set=img@srcset", "all=:scope"]);
    let page = scrape(&selectors, "text/html", SHOP);
    let set = "http://a.test/shop/a.png, http://a.test/shop/b.png 2x";
    let expected = json!([
        {"id": "1", "url": "http://a.test/shop/a#top", "set": set, "all": "Axy"},
        {"id": "2", "url": "mailto:b@a.test", "set": null, "all": "B 2nd"},
    ]);
    assert_eq!(json!(page.scraped.items), expected);
    assert_eq!(page.scraped.fields, None);
    assert_eq!(scrape(&selectors, "text/html", "<p>").scraped.items, Some(vec![]));
}

#[test]
fn follow_and_next_sort_the_links() {
    let page = scrape(&choosing(Some(".item a, .next a"), Some("li.next")), "text/html", SHOP);
    assert_eq!(links(&page, LinkKind::Next), ["/shop/?p=2"]);
    assert_eq!(links(&page, LinkKind::Page), ["/shop/a"]);
    assert_eq!(links(&page, LinkKind::Unfollowed), ["/about"]);
    assert_eq!((page.scraped.fields, page.scraped.items), (None, None));
}

#[test]
fn a_lone_next_leaves_other_links_unfollowed() {
    let page = scrape(&choosing(None, Some("link[rel=next]")), "text/html", SHOP);
    assert_eq!(links(&page, LinkKind::Next), ["/shop/?p=2"]);
    assert_eq!(links(&page, LinkKind::Unfollowed), ["/shop/a", "/about"]);
}

#[test]
fn any_attribute_can_be_followed() {
    let page = scrape(&choosing(Some(".item@data-id"), None), "text/html", SHOP);
    assert_eq!(links(&page, LinkKind::Page), ["/shop/1", "/shop/2"]);
}

#[test]
fn fields_alone_leave_the_links_as_they_are() {
    assert_eq!(scrape(&fields(&["a=h1"]), "text/html", SHOP).links, read_html(SHOP).links);
}

#[test]
fn json_is_scraped_with_its_types_whatever_it_is_served_as() {
    let selectors = ExtractOptions {
        follow: Some("json:$.items[*].url".into()),
        next: Some("json:$['next','last']".into()),
        ..each("json:$.items[*]", &["id=json:$.id", "tags[]=json:$.tags[*]", "raw=json:$.tags"])
    };
    let expected = json!([
        {"id": 1, "tags": ["x", "y"], "raw": ["x", "y"]},
        {"id": 2.5, "tags": [], "raw": null},
    ]);
    for content_type in ["application/json", "application/hal+json", "text/plain", "text/html"] {
        let reader = Reader::new(&selectors).unwrap();
        assert!(reader.wants(Some(content_type), API.as_bytes(), false));
        let page = read(&reader, content_type, format!("\u{FEFF}{API}"));
        assert_eq!(json!(page.scraped.items), expected);
        assert_eq!(links(&page, LinkKind::Page), ["/1", "/2"]);
        assert_eq!(links(&page, LinkKind::Next), ["/dir/page?p=2"]);
    }
}

#[test]
fn nothing_matches_in_broken_json() {
    let page = scrape(&fields(&["all[]=json:$"]), "application/json", &API[..30]);
    assert_eq!(json!(page.scraped.fields), json!({"all": []}));
}

#[test]
fn contains_finds_the_value_beside_a_label() {
    let table = "<table><tr><th>Net&nbsp;<b>weight</b><td>2 kg<tr><th>Weight:\n gross<td>3 kg\
                 <tr><th><script>Size</script>a|b@c<td>4 kg";
    for (field, expected) in [
        (r#"=th:contains("Weight") + td"#, json!("3 kg")),
        ("=th:contains('Net weight') + td", json!("2 kg")),
        ("=th:contains(Weight: gross) + td", json!("3 kg")),
        ("=th:contains('Size') + td", json!(null)),
        ("=th:contains('a|b@c') + td | number", json!(4)),
        ("[]=tr:has(th:not(:contains(eight))) td", json!(["4 kg"])),
    ] {
        assert_eq!(value(field, table), expected, "{field}");
    }
}

#[test]
fn an_item_reaches_its_next_siblings_only_through_scope() {
    let table = "<table><tr class=story><td>A<tr><td><i>1</i><tr><td>x\
                 <tr class=story><td>B<tr class=story><td>C<tr><td><i>3</i>";
    let row = ["score=:scope + tr i", "third=:scope + tr + tr", "later[]=:scope ~ .story"];
    let row = [&row[..], &["mixed=b, i, :scope + p"]].concat();
    let expected = json!([
        {"score": "1", "third": "x", "later": ["B", "C"], "mixed": null},
        {"score": null, "third": "3", "later": ["C"], "mixed": null},
        {"score": "3", "third": null, "later": [], "mixed": null},
    ]);
    assert_eq!(json!(scrape(&each(".story", &row), "text/html", table).scraped.items), expected);
}

#[test]
fn css_with_a_bar_or_named_like_a_prefix_keeps_its_meaning() {
    let html = "<header lang=en-GB title='a | number' id=a|b>5</header>";
    for css in [
        "[lang|=en]",
        "[title='a | number']",
        "*|header",
        "body *|header, |date",
        r"#a\|b",
        "header:first-child",
        "header:not(.x)",
    ] {
        assert_eq!(value(&format!("={css}"), html), "5", "{css}");
        assert_eq!(value(&format!("={css} | number"), html), 5, "{css}");
    }
}

#[test]
fn a_header_is_read_whatever_the_body_is() {
    let mut headers = HeaderMap::new();
    for (name, line) in [
        ("x-total", &b"1.207"[..]),
        ("content-language", b"de"),
        ("x-tag", b"caf\xe9"),
        ("x-tag", b" b"),
        ("x-next", b"?p=2"),
    ] {
        headers.append(name, HeaderValue::from_bytes(line).unwrap());
    }
    let row = fields(&["total=header:X-Total | number", "tags[]=header:x-tag", "no=header:ETag"]);
    let reader =
        Reader::new(&ExtractOptions { next: Some("header:X-Next".into()), ..row }).unwrap();
    for content_type in ["text/html", "application/json", "image/png"] {
        let (url, content_type) = (&url(PAGE_URL), Some(content_type));
        let page = reader.read(
            &Document { headers: &headers, ..Document::new(url, content_type, b"{}") },
            false,
        );
        let expected = json!({"total": 1207, "tags": ["café", "b"], "no": null});
        assert_eq!(json!(page.scraped.fields), expected);
        assert_eq!(links(&page, LinkKind::Next), ["/dir/page?p=2"]);
    }
}

const JSON_LD: &str = r#"
    <script type="application/ld+json">{"@type": "WebSite", "name": "Shop"}</script>
    <script type="application/ld+json">{"name": "Broken", oops}</script>
    <script type="application/json">{"name": "Not JSON-LD"}</script>
    <script type="Application/LD+JSON">//<![CDATA[
      {"@context": "https://schema.org", "@graph": [
        {"@type": "Product", "name": "Oak
table", "offers": {"price": "12.50", "url": "/oak"}}]};
    //]]></script>
    <script type="application/ld+json">[{"@type": "Product", "name": "Elm"}]</script>"#;

#[test]
fn json_reads_a_pages_json_ld_however_it_is_wrapped() {
    for (field, expected) in [
        ("[]=json:$.name", json!(["Shop", "Oak table", "Elm"])),
        ("[]=json:$['@type']", json!(["WebSite", "Product", "Product"])),
        ("=json:$.offers.price | number", json!(12.5)),
        ("=json:$..url | url", json!("http://a.test/oak")),
        ("[]=json:$[?@['@type']=='Product' || @.no].name", json!(["Oak table", "Elm"])),
        ("=json:$['@graph'][?@.offers].name", json!("Oak table")),
        ("=json:$[2].name", json!("Elm")),
        ("=json:$", json!({"@type": "WebSite", "name": "Shop"})),
    ] {
        assert_eq!(value(field, JSON_LD), expected, "{field}");
    }
    let products = each("json:$[?@['@type']=='Product']", &["name=json:$.name", "no=json:$.no"]);
    let scraped = scrape(&products, "text/html", JSON_LD).scraped;
    let expected = json!([{"name": "Oak table", "no": null}, {"name": "Elm", "no": null}]);
    assert_eq!((json!(scraped.items), scraped.unreadable.is_empty()), (expected, true));
}

#[test]
fn broken_json_ld_is_counted_for_a_field_that_finds_nothing() {
    let page = scrape(&fields(&["name=json:$.name", "sku=json:$.sku"]), "text/html", JSON_LD);
    let example = r#"{"name": "Broken", oops}"#;
    let expected = json!({"sku": {"count": 1, "filter": "json", "example": example}});
    assert_eq!(json!(page.scraped.unreadable), expected);
}

#[test]
fn a_refusal_names_the_flag_the_selector_and_the_cure() {
    let deep = format!("a={}", ":not(".repeat(100));
    for (selectors, start, cure) in [
        (fields(&["h1"]), "--field 'h1'", "NAME=SELECTOR"),
        (fields(&["a[rel=next]"]), "--field 'a[rel=next]'", "NAME=SELECTOR"),
        (fields(&["a=b", "a[]=i"]), "--field 'a[]=i'", "rename one"),
        (fields(&["a="]), "--field 'a='", "give CSS"),
        (fields(&["a=@href"]), "--field 'a=@href'", "'a@href'"),
        (fields(&["a=$.b"]), "--field 'a=$.b'", "put 'json:' in front"),
        (fields(&["a=//b/@c"]), "--field 'a=//b/@c'", "XPath"),
        (fields(&["a=b::text"]), "--field 'a=b::text'", "write 'a' for the text"),
        (fields(&["a=b:hover"]), "--field 'a=b:hover'", "unknown pseudo-class"),
        (fields(&["a=json:b"]), "--field 'a=json:b'", "'json:$.items[*].name'"),
        (fields(&["a=b | trim"]), "--field 'a=b | trim'", "'trim' is not a filter; there are"),
        (fields(&["a=b | re:c | trim"]), "--field 'a=b", "'trim' is not a filter"),
        (fields(&["a=b|re:(c)|number"]), "--field 'a=b", "put a space before that"),
        (fields(&["a=b | re:c| date:de | re:d"]), "--field 'a=b", "put a space before that"),
        (fields(&["a=b |"]), "--field 'a=b |'", "not a filter"),
        (fields(&["a=b | re:(c"]), "--field 'a=b", "(unclosed group)"),
        (fields(&["a=b | date:en"]), "--field 'a=b", "'date:en-GB'"),
        (fields(&["a=b@c | own"]), "--field 'a=b", "'own' reads an element"),
        (fields(&["a=json:$.b | html"]), "--field 'a=json", "'html' reads an element"),
        (fields(&["a=header:a b"]), "--field 'a=header", "not the name of a header"),
        (fields(&["a=header:Set-Cookie"]), "--field 'a=header", "secrets"),
        (fields(&["a=xpath://b | trim"]), "--field 'a=xpath", "write './trim'"),
        (each("li", &["a=+ li"]), "--field 'a=+ li'", "':scope +'"),
        (each("li | own", &["a=b"]), "--each 'li | own'", "must select elements"),
        (each("xpath://a/@href", &["a=b"]), "--each 'xpath", "must select elements"),
        (each("header:Link", &["a=b"]), "--each 'header", "must select elements"),
        (each("script | json:$[*]", &["a=b"]), "--field 'a=b'", "of one kind"),
        (choosing(None, Some("a | number")), "--next 'a | number'", "gives no link"),
        (fields(&[&deep]), "--field 'a=:not(", "too complex"),
        (each("li", &["a=json:$.b"]), "--field 'a=json:$.b'", "of one kind"),
        (each("a@href", &["a=b"]), "--each 'a@href'", "'url=@href'"),
        (each("li", &[]), "--each 'li'", "add a --field"),
        (choosing(Some("a >"), None), "--follow 'a >'", "ends too early"),
        (choosing(None, Some("a]")), "--next 'a]'", "check its brackets"),
    ] {
        let message = Reader::new(&selectors).unwrap_err().to_string();
        assert!(message.starts_with(start) && message.contains(cure), "{message}");
    }
}

#[test]
fn a_reader_can_be_shared_between_threads() {
    let reader = Reader::new(&fields(&["a=h1", "b=json:$.b"])).unwrap();
    let reader = std::sync::Arc::new(reader);
    let page = std::thread::spawn(move || read(&reader, "text/html", SHOP)).join().unwrap();
    assert_eq!(page.scraped.fields.unwrap()["a"], "All books");
}
