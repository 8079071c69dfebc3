//! URLs that are generated from variables.

use honeybee_lists::{Row, Templates, Values, VarError};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

fn templates(urls: &[&str], vars: &[(&str, &str)]) -> Result<Templates, VarError> {
    let vars = vars.iter().map(|(name, text)| Ok((name.to_string(), Values::parse(text)?)));
    Templates::new(
        urls.iter().map(|url| url.to_string()).collect(),
        vars.collect::<Result<_, _>>()?,
    )
}

fn rows(url: &str, values: Values) -> impl Iterator<Item = Row> {
    Templates::new(vec![url.to_owned()], vec![("v".to_owned(), values)]).unwrap().rows()
}

fn values(values: Values) -> Value {
    rows("https://a.test/?{v}", values).map(|row| row.meta["v"].clone()).collect()
}

fn fill(url: &str, value: &str) -> Option<url::Url> {
    rows(url, Values::list([value.into()]).unwrap()).next().unwrap().url.ok()
}

#[test]
fn values_are_read_as_people_write_them() {
    for (text, expected) in [
        ("a, b c,,7", json!(["a", "b c", "", "7"])),
        ("1..3", json!([1, 2, 3])),
        (" 5 .. 5 ", json!([5])),
        ("0..25:10", json!([0, 10, 20])),
        ("1..-1", json!([1, 0, -1])),
        ("10..0:4", json!([10, 6, 2])),
        ("10..0:-5", json!([10, 5, 0])),
        ("008..10", json!(["008", "009", "010"])),
        ("10..08", json!(["10", "09", "08"])),
        ("099..1000:901", json!(["099", "1000"])),
        (
            "-9223372036854775808..9223372036854775807:9223372036854775807",
            json!([i64::MIN, -1, i64::MAX - 1]),
        ),
        ("wait...,v1..v2,../a", json!(["wait...", "v1..v2", "../a"])),
    ] {
        assert_eq!(values(Values::parse(text).unwrap()), expected, "{text}");
    }
    let lines = Values::lines("\u{a0}a, b \n\n#tag\n\"a phrase\"\n1..3").unwrap();
    assert_eq!(values(lines), json!(["a, b", "#tag", "\"a phrase\"", "1..3"]));
}

#[test]
fn a_broken_range_never_passes_for_a_value() {
    for text in [
        "1..",
        "..5",
        "1...5",
        "1..x",
        "a..z",
        "0.5..2.5",
        "1..9:0",
        "1..9:-1",
        "1..9..2",
        "1..3,7",
        "1..1,000",
        "2024-01-01..2024-01-31",
        "1..99999999999999999999",
    ] {
        assert!(matches!(Values::parse(text), Err(VarError::Range(_))), "{text}");
    }
    assert_eq!(Values::parse(" ").err(), Some(VarError::NoValues));
    assert_eq!(Values::lines("\n \n").err(), Some(VarError::NoValues));
    assert_eq!(Values::list(std::iter::repeat(Value::Null)).err(), Some(VarError::TooManyValues));
}

#[test]
fn each_url_gets_every_combination_of_its_own_variables() {
    let urls = ["a.test/{x}/{n}?again={x}", "b.test/{n}#{other}", "c.test/"];
    let templates = templates(&urls, &[("n", "1..2"), ("x", "p,q")]).unwrap();
    assert_eq!(templates.count(), 7);
    let rows = templates.rows().map(|row| json!([row.line, row.url.unwrap(), row.meta]));
    assert_eq!(
        rows.collect::<Value>(),
        json!([
            [1, "https://a.test/p/1?again=p", {"x": "p", "n": 1}],
            [1, "https://a.test/p/2?again=p", {"x": "p", "n": 2}],
            [1, "https://a.test/q/1?again=q", {"x": "q", "n": 1}],
            [1, "https://a.test/q/2?again=q", {"x": "q", "n": 2}],
            [2, "https://b.test/1", {"n": 1}],
            [2, "https://b.test/2", {"n": 2}],
            [3, "https://c.test/", {}],
        ])
    );
}

#[test]
fn a_product_is_counted_and_entered_without_being_written_out() {
    let vars = [("a", "1..1000000000"), ("b", "1..1000000000")];
    let templates = templates(&["a.test/{a}/{b}"], &vars).unwrap();
    assert_eq!(templates.count(), 10_u128.pow(18));
    assert_eq!(templates.rows().nth(2).unwrap().url.unwrap().path(), "/1/3");
}

#[test]
fn a_value_is_escaped_for_its_place_or_refused() {
    for (url, value, expected) in [
        ("a.test/{v}/x", "a/b?c#d é%41", Some("https://a.test/a%2Fb%3Fc%23d%20%C3%A9%2541/x")),
        ("a.test/?q={v}&p=1", "a&b=c+d", Some("https://a.test/?q=a%26b%3Dc%2Bd&p=1")),
        ("a.test/?q={v}", "..", Some("https://a.test/?q=..")),
        ("a.test/?q={v}", "{v}", Some("https://a.test/?q=%7Bv%7D")),
        ("a.test/?q={a:{v}}&id={1F-2}", "7", Some("https://a.test/?q={a:7}&id={1F-2}")),
        ("a.test/x/../{v}.txt", "..", Some("https://a.test/...txt")),
        ("a.test/x/{v}/y", "..", None),
        ("a.test/x/{v}", ".", None),
        ("a.test/x/.{v}", ".", None),
        ("a.test/x\\{v}{v}\\y", ".", None),
        ("a.test/x/%{v}%2e", "2E", None),
        ("https://{v}.a.test/", "Bücher.x", Some("https://xn--bcher-kva.x.a.test/")),
        ("https://ann:p{w}@{v}/", "[::1]:81", Some("https://ann:p%7Bw%7D@[::1]:81/")),
        ("{v}/x", "b.test", Some("https://b.test/x")),
        ("http://a.test:{v}/", "81", Some("http://a.test:81/")),
        ("http://a.test:{v}/", "x@b.test", None),
        ("https://{v}.a.test/", "b.test/", None),
        ("https://{v}.a.test/", "b.test\u{ff0f}", None),
        ("https://a.test{v}/", ":81", None),
        ("https://{v}/b.test", "", None),
        ("{v}", "https://a.test/", None),
        ("a.test/{v}{v}", &"x".repeat(5000), None),
    ] {
        assert_eq!(fill(url, value).map(String::from).as_deref(), expected, "{url} with {value}");
    }
}

#[test]
fn a_name_that_does_not_match_is_refused() {
    for (url, names, complaint) in [
        (
            "a.test/{qeury}",
            &["query"][..],
            "URL 1 has {qeury}, which has no values (the job has query)",
        ),
        ("a.test/{q}", &[], "URL 1 has {q}, which has no values"),
        ("a.test/{q}", &["q", "p"], "no URL has {p}"),
        ("a.test/#{q}", &["q"], "no URL has {q}"),
        ("a.test/{q}", &["q", "q"], "q is given twice"),
        ("a.test/{a-b}", &["a-b"], "\"a-b\" is not a name"),
        ("a.test/{{q}}", &["q"], "URL 1 has {{q}}; write {q}"),
        ("{q}://a.test/", &["q"], "URL 1 has {q} before its host"),
        ("https://ann:{q}@a.test/{q}", &["q"], "URL 1 has {q} before its host"),
    ] {
        let vars: Vec<_> = names.iter().map(|name| (*name, "x")).collect();
        let error = templates(&[url], &vars).err().unwrap().to_string();
        assert!(error.starts_with(complaint), "{error}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn no_value_changes_the_shape_of_a_url(value in r"[./\\?#@:%&=+2eE \t{}é／。]{0,5}|\PC{0,8}") {
        if let Some(url) = fill("https://{v}.a.test/x?y", &value) {
            prop_assert!(url.as_str().ends_with(".a.test/x?y") && url.path() == "/x", "{url}");
            prop_assert_eq!(url.username(), "");
        }
        let url = fill("https://a.test/x/{v}/y?q={v}&p=1", &value);
        prop_assert_eq!(url.is_none(), value == "." || value == "..");
        if let Some(url) = url {
            let decode = |text| percent_encoding::percent_decode_str(text).decode_utf8_lossy();
            let segments: Vec<_> = url.path_segments().unwrap().map(decode).collect();
            prop_assert_eq!(segments, ["x", &value, "y"]);
            let pairs: Vec<_> = url.query_pairs().collect();
            prop_assert_eq!(json!(pairs), json!([["q", value], ["p", "1"]]));
        }
    }

    #[test]
    fn any_text_is_a_template_or_a_refusal(url in r"(\{v\}|[{}/\\?#@:é<>]|http|a\.test){0,10}") {
        if let Ok(templates) = templates(&[&url], &[("v", "a,b")]) {
            prop_assert_eq!(templates.rows().count(), 2);
        }
    }
}
