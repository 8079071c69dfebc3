//! Filters after a selector, but for what `number` and `date` can read.

use honeybee_core::spec::ExtractOptions;
use honeybee_extract::{FieldType, LinkKind, Reader, field_type};
use proptest::collection::vec;
use proptest::proptest;
use proptest::sample::select;
use proptest::strategy::Strategy;
use serde_json::json;

use crate::support::*;

const PRODUCT: &str = r#"
    <p class=price>$1,207.50 <s>$9,999.00</s></p>
    <div><h2>Oak</h2>A <a href=/oak onclick="go('/2')">table</a>, 12 kg or 26 lb</div>
    <ul><li>Sold out<li>$5<li>$7</ul><img data-src=a.png src="data:,">
    <script>track("a=b", {broken: {"id": 0}});</script>
    <script>if (a) {} window.state = {"id": 7, "more": ["/3"], "rows": [{"n": "1"}, {"n": "2"}]};</script>"#;

#[test]
fn filters_are_applied_in_turn() {
    for (field, expected) in [
        ("=.price | own | number", json!(1207.5)),
        ("=.price|own|number", json!(1207.5)),
        (r"=div | re:(\d+) kg | number", json!(12)),
        (r"[]=div | re:(\d+) kg|(\d+) lb | number", json!([12, 26])),
        ("=div | re:Elm|Oak", json!("Oak")),
        ("=div | re:(?:x | table)[ |,]", json!(" table,")),
        (r#"=a@onclick | re:go\('([^']+) | url"#, json!("http://a.test/2")),
        ("=div | url", json!("http://a.test/oak")),
        ("=img | url", json!("http://a.test/dir/a.png")),
        ("=li | url", json!(null)),
        ("=.price | html", json!(r#"<p class="price">$1,207.50 <s>$9,999.00</s></p>"#)),
        ("=div | markdown", json!("## Oak\n\nA [table](http://a.test/oak), 12 kg or 26 lb")),
        ("=script | json:$.id", json!(7)),
        (r#"=script | re:"id": (\d+), | number"#, json!(7)),
        ("[]=script:last-of-type | json:$.rows[?@.n=='1' || @.n=='2'].n | number", json!([1, 2])),
        ("=xpath://s | //li[2] | number", json!(9999)),
    ] {
        assert_eq!(value(field, PRODUCT), expected, "{field}");
    }
}

#[test]
fn what_a_filter_cannot_read_is_null_and_counted() {
    let row = ["first=li | number", "all[]=li | number", "none=h1 | number", "kg=li | re:kg"];
    let scraped = scrape(&fields(&row), "text/html", PRODUCT).scraped;
    let expected = json!({"first": null, "all": [null, 5, 7], "none": null, "kg": null});
    assert_eq!(json!(scraped.fields), expected);
    let one = |filter| json!({"count": 1, "filter": filter, "example": "Sold out"});
    let expected = json!({"first": one("number"), "all": one("number"), "kg": one("re")});
    assert_eq!(json!(scraped.unreadable), expected);
}

#[test]
fn json_values_take_filters_and_null_is_no_fault() {
    let body = r#"{"price": "$5", "exact": 1.207, "at": 1710498605, "none": null, "list": [1],
                   "body": "<p>A <b>bold</b> claim", "inner": "{\"a\": [2]}"}"#;
    let row = [
        "price=json:$.price | number",
        "exact=json:$.exact | number:de",
        "at=json:$.at | date",
        "none=json:$.none | number",
        "list=json:$.list | number",
        "body=json:$.body | markdown",
        "inner=json:$.inner | json:$.a | json:$[0]",
    ];
    let scraped = scrape(&fields(&row), "application/json", body).scraped;
    let expected = json!({
        "price": 5, "exact": 1.207, "at": "2024-03-15T10:30:05Z", "none": null, "list": null,
        "body": "A **bold** claim", "inner": 2,
    });
    assert_eq!(json!(scraped.fields), expected);
    assert_eq!(Vec::from_iter(scraped.unreadable.0.keys()), ["list"]);
}

#[test]
fn items_and_links_can_come_through_filters() {
    let selectors = ExtractOptions {
        follow: Some("a@onclick | re:'(.+)'".into()),
        next: Some("script | json:$.more".into()),
        ..each("script | json:$.rows[*]", &["n=json:$.n | number"])
    };
    let page = scrape(&selectors, "text/html", PRODUCT);
    assert_eq!(json!(page.scraped.items), json!([{"n": 1}, {"n": 2}]));
    assert_eq!(links(&page, LinkKind::Page), ["/2"]);
    assert_eq!(links(&page, LinkKind::Next), ["/3"]);
    assert!(page.scraped.unreadable.is_empty());

    let page = scrape(&selectors, "text/html", "<script>no()</script>");
    assert_eq!(page.scraped.unreadable.0["--each"].example, "no()");
    let page = scrape(&each("li", &["n=:scope | number"]), "text/html", PRODUCT);
    assert_eq!(json!(page.scraped.items), json!([{"n": null}, {"n": 5}, {"n": 7}]));
}

#[test]
fn the_last_filter_gives_a_field_its_type() {
    assert_eq!(field_type("a=p | date | re:^.... | number"), Some(FieldType::Number));
    assert_eq!(field_type("a[]=@title | date"), Some(FieldType::Date));
    assert_eq!(field_type("a=p | re:(?:a|number)"), Some(FieldType::Text));
    assert_eq!(field_type("a=json:$.number"), None);
}

const TEXTS: &str =
    "1|12|207|2024|９|٣|.|,| |\u{A0}|-|−|+|:|/|'|$|€|(|)|é|März|T|Z|pm|m|e|年|99:99|9999";
const SYNTAX: &str =
    r#"xpath: json: re: header: // p $ . | | * [ ] ( ) ' " \ é @ own :contains( 1"#;

fn some_of(pieces: &'static str, separator: char) -> impl Strategy<Value = Vec<&'static str>> {
    vec(select(Vec::from_iter(pieces.split(separator))), 1..9)
}

proptest! {
    #![proptest_config(seeded(400))]

    #[test]
    fn what_a_filter_gives_reads_as_itself(pieces in some_of(TEXTS, '|')) {
        for filter in ["=p | number:en", "=p | date:en-GB"] {
            let read = value(filter, &format!("<p>{}", pieces.concat()));
            let text = read.as_str().map_or_else(|| read.to_string(), str::to_owned);
            let again = value(filter, &format!("<p>{text}"));
            assert_eq!((again.as_f64(), again.as_str()), (read.as_f64(), read.as_str()));
        }
    }

    #[test]
    fn any_selector_is_refused_or_can_be_applied(pieces in some_of(SYNTAX, ' ')) {
        match Reader::new(&fields(&[&format!("a={}", pieces.concat())])) {
            Ok(reader) => assert!(read(&reader, "text/html", PRODUCT).scraped.fields.is_some()),
            Err(refusal) => assert!(refusal.to_string().starts_with("--field 'a=")),
        }
    }
}
