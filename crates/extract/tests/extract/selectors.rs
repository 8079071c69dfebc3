//! `--field`, `--each`, `--follow` and `--next`.

use honeybee_core::spec::ExtractOptions;
use honeybee_extract::{LinkKind, Reader};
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
        (fields(&["a=b:contains(c)"]), "--field 'a=b:contains(c)'", "unknown pseudo-class"),
        (fields(&["a=json:b"]), "--field 'a=json:b'", "'json:$.items[*].name'"),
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
