//! `xpath:` selectors.

use honeybee_core::spec::ExtractOptions;
use honeybee_extract::{LinkKind, Reader};
use serde_json::json;

use crate::support::*;

const PAGE: &str = r#"<!doctype html><html lang=en-GB><body>
    <h1 id=top class="big title"> Oak <b>table</b> </h1>
    <dl><dt>Weight</dt><dd>12</dd><dt>Height</dt><dd>80</dd><dt>Legs</dt><dd>4</dd></dl>
    <ul><li><a href=/a>A</a><li><a href=/b rel=next>B</a><ul><li>C</ul></ul>
    <table><tr><td>in</td></tr><i>moved</i></table><template><li>no</template>
    <svg viewBox="0 1"><use xlink:href="/s" /></svg>"#;

#[test]
fn paths_select_in_document_order() {
    for (xpath, expected) in [
        ("/html/body/h1", json!(["Oak table"])),
        ("//h1/text()", json!(["Oak"])),
        ("//H1//text()", json!(["Oak", "table"])),
        ("//a/@href", json!(["http://a.test/a", "http://a.test/b"])),
        ("//a[@rel='next']/../@*", json!([])),
        ("//@rel/..", json!(["B"])),
        ("//dt[.='Height']/following-sibling::dd[1]", json!(["80"])),
        ("//dd[last()]/preceding-sibling::dt[position() < 3]", json!(["Height", "Legs"])),
        ("//b/following::*[2] | //a[1]/preceding::dd[2]", json!(["Weight", "80"])),
        ("//li[1]", json!(["A", "C"])),
        ("(//li)[last()]/ancestor::*[self::li]/a", json!(["B"])),
        ("//ul//li[not(*)]", json!(["C"])),
        ("//td | //i | //td", json!(["moved", "in"])),
        ("//dd[. > 10 and . != 80 or . = ../dd[3]]", json!(["12", "4"])),
        ("//*[has-class('title', 'big')]/b | id('top none')/b", json!(["table"])),
        ("//dt[re:test(., '^(h|l)', 'i')][lang('en')]", json!(["Height", "Legs"])),
        ("//svg/@viewBox | //use/@xlink:href", json!(["0 1", "http://a.test/s"])),
        (r"//dt[contains('\Legs|', .)]", json!(["Legs"])),
    ] {
        assert_eq!(value(&format!("[]=xpath:{xpath}"), PAGE), expected, "{xpath}");
    }
}

#[test]
fn an_expression_may_give_a_value() {
    for (xpath, expected) in [
        ("count(//li)", json!(3)),
        ("sum(//dd) div 64 - -7 mod 4", json!(4.5)),
        (
            "concat(round(-2.5), floor(1.9), ceiling(1.1), 1 div 0, 0 div 0)",
            json!("-212InfinityNaN"),
        ),
        ("normalize-space(//h1)", json!("Oak table")),
        ("substring('12345', 1.5, 2.6)", json!("234")),
        ("substring-after(substring-before('a=b;c', ';'), '=')", json!("b")),
        ("translate('--aaé--', 'abé-', 'ABC')", json!("AAC")),
        ("concat(name(//*[@id]), string-length('é'), starts-with('ab', 'a'))", json!("h11true")),
        ("//none = false()", json!(true)),
        ("'1.0' = 1 and not('1.0' = '1')", json!(true)),
        ("number('1e3')", json!(null)),
        ("string(//none)", json!(null)),
    ] {
        assert_eq!(value(&format!("=xpath:{xpath}"), PAGE), expected, "{xpath}");
    }
}

#[test]
fn xpath_and_css_mix_in_items_and_links() {
    let selectors = ExtractOptions {
        next: Some("xpath://a[.='B']/@href".into()),
        follow: Some("xpath://li[a='A']".into()),
        ..each("xpath://dt[position() < 3]", &["a=xpath:.", "b=:scope + dd", "c=xpath://b"])
    };
    let page = scrape(&selectors, "text/html", PAGE);
    let expected = json!([
        {"a": "Weight", "b": "12", "c": "table"}, {"a": "Height", "b": "80", "c": "table"},
    ]);
    assert_eq!(json!(page.scraped.items), expected);
    assert_eq!(links(&page, LinkKind::Next), ["/b"]);
    assert_eq!(links(&page, LinkKind::Page), ["/a"]);
}

#[test]
fn what_could_not_be_evaluated_is_refused_at_once() {
    for (xpath, cause) in [
        ("//a[", "not valid XPath"),
        ("//a[ends-with(., 'b')]", "no function ends-with()"),
        ("//a[contains(.)]", "contains() does not take 1"),
        ("//a[@id=$id]", "no variables"),
        ("count('a')", "count() needs nodes"),
        ("//a | 'b'", "'|' needs nodes"),
        ("//comment()", "comments are not kept"),
        ("//a[re:test(., '(')]", "unclosed group"),
        (&format!("{}1", "-".repeat(2000)), "operators in a row"),
        (&format!("{}1", "1+".repeat(1000)), "operators in a row"),
        (&"(".repeat(1000), "too complex"),
    ] {
        let message = Reader::new(&fields(&[&format!("a=xpath:{xpath}")])).unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
}
