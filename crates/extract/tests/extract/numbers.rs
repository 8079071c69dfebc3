//! The `number` filter.

use serde_json::{Value, json};

use crate::support::*;

fn number(language: &str, markup: &str) -> Value {
    value("=p | number", &format!("<html lang='{language}'><p>{markup}"))
}

#[test]
fn what_has_one_meaning_is_read_in_any_language() {
    for (text, expected) in [
        ("$1,207.50", json!(1207.5)),
        ("1.207,50 €", json!(1207.5)),
        ("1 207,50 zł", json!(1207.5)),
        ("1&nbsp;207&#x202F;000", json!(1_207_000)),
        ("12 990 ₽", json!(12_990)),
        ("CHF 1'207.50", json!(1207.5)),
        ("Fr. 1’207.–", json!(1207)),
        ("Rs.1,23,456/-", json!(123_456)),
        ("1.207.000", json!(1_207_000)),
        ("$9,999.00", json!(9999)),
        ("19,- €", json!(19)),
        ("0,125", json!(0.125)),
        ("1234.567", json!(1234.567)),
        ("$.99", json!(0.99)),
        ("In stock (22 available)", json!(22)),
        ("(12)", json!(12)),
        ("80 m2", json!(80)),
        ("5 m", json!(5)),
        ("2 kg.", json!(2)),
        ("1.5e3", json!(1500.0)),
        ("١٬٢٠٧٫٥", json!(1207.5)),
        ("１２円", json!(12)),
        ("9007199254740993", json!(9_007_199_254_740_993_u64)),
        ("<b>$5.00</b><i>$5</i>", json!(5)),
        ("<b>19</b><i>.</i><b>99</b>", json!(19.99)),
        ("-$5.25", json!(-5.25)),
        ("$-5", json!(-5)),
        ("− 5 °C", json!(-5)),
        ("Saving: –CHF 5", json!(-5)),
        ("-Rs. 500", json!(-500)),
        ("(4.5)", json!(4.5)),
        ("-20%", json!(-20)),
        ("SKU-123", json!(123)),
        ("Oak - $5", json!(5)),
    ] {
        for language in ["", "en", "de"] {
            assert_eq!(number(language, text), expected, "{text} in {language:?}");
        }
    }
}

#[test]
fn what_has_two_meanings_goes_by_the_language() {
    for (language, text, expected) in [
        ("de", "1.207", json!(1207)),
        ("pt_BR", "1,207", json!(1.207)),
        ("en", "1.207", json!(1.207)),
        ("zh-Hans-CN", "1,207", json!(1207)),
        ("de-CH", "1.207", json!(1.207)),
        ("es-MX", "$1,207", json!(1207)),
        ("ES-cl", "$1.207", json!(1207)),
        ("fr", "100 200", json!(100_200)),
        ("en", "100 200", json!(null)),
        ("en", "<i lang=de></i>1.207", json!(1.207)),
        ("", "1.207", json!(null)),
        ("", "1,207 €", json!(null)),
        ("", "$1,207", json!(1207)),
    ] {
        assert_eq!(number(language, text), expected, "{text} in {language:?}");
    }
    assert_eq!(value("=p | number", "<html lang=en><div lang=de><p>1.207"), 1207);
    assert_eq!(value("=p | number:de", "<html lang=en><p>1.207"), 1207);
    assert_eq!(value("=p | number", "<meta http-equiv=Content-Language content=de><p>1.207"), 1207);
}

#[test]
fn what_might_be_wrong_is_null() {
    for text in [
        "",
        "Call us",
        "NaN",
        "$1,207.50 $9,999.00",
        "10.50 200",
        "10-20",
        "4.5 out of 5",
        "<del>100</del><ins>80</ins>",
        "<del>$100</del> <ins>200</ins>",
        "$19<sup>99</sup>",
        "19⁹⁹",
        "1 ½",
        "1,2,3",
        "1,20.5",
        "03.04.2024",
        "1.2k",
        "$5m",
        "3 Million",
        "2万",
        "($5.00)",
        "- 5",
        "5,00- €",
        "1e999",
        "123456789012345678901234567890",
    ] {
        for language in ["", "en", "de"] {
            assert_eq!(number(language, text), json!(null), "{text} in {language:?}");
        }
    }
}
