//! The `date` filter.

use serde_json::{Value, json};

use crate::support::*;

fn date(language: &str, text: &str) -> Value {
    value("=p | date", &format!("<html lang='{language}'><p>{text}"))
}

#[test]
fn a_day_is_read_in_many_spellings_and_languages() {
    for text in [
        "2024-03-15",
        "2024/3/15",
        "20240315",
        "15.03.2024",
        "15. 3. 2024",
        "3/15/2024",
        "03/15/24",
        "Posted on March 15th, 2024 by Ann, 3 comments",
        "3 out of 5 stars, Friday the 15th of MARCH 2024",
        "© 2023 Mar. 15, 2024",
        "15-Mar-24",
        "15 Mar '24",
        "15Mar2024",
        "Freitag, 15. März 2024",
        "le 15 mars 2024",
        "15 de marzo de 2024",
        "15 de MARCO de 2024",
        "15 maart 2024",
        "15 marca 2024 r.",
        "15. maaliskuuta 2024",
        "15 марта 2024 г.",
        "15 ΜΑΡΤΙΟΥ 2024",
        "2024. március 15.",
        "2024 m. kovo 15 d.",
        "ngày 15 tháng 3 năm 2024",
        "١٥ مارس ٢٠٢٤",
        "15 במרץ 2024",
        "15 मार्च 2024",
        "发布于2024年3月15日",
        "2024년 3월 15일",
        "10:30 - 15 March 2024 (2024-03-15)",
    ] {
        assert_eq!(date("", text), "2024-03-15", "{text}");
    }
    assert_eq!(date("", "1er août 1914"), "1914-08-01");
}

#[test]
fn a_time_keeps_the_zone_that_it_was_written_with() {
    for (text, expected) in [
        ("2024-03-15T10:30:05.250+01:00", "10:30:05.25+01:00"),
        ("2024-03-15T10:30-0530", "10:30:00-05:30"),
        ("2024-03-15 10:30:05+00", "10:30:05Z"),
        ("20240315T103005Z", "10:30:05Z"),
        ("Fri, 15 Mar 2024 10:30:05 GMT", "10:30:05Z"),
        ("Fri Mar 15 2024 10:30:05 GMT+0100 (CET)", "10:30:05+01:00"),
        ("Fri Mar 15 10:30:05 -0700 2024", "10:30:05-07:00"),
        ("March 15, 2024 at 12:05 a.m. EDT", "00:05:00-04:00"),
        ("March 15, 2024, 3pm", "15:00:00"),
        ("15.03.2024 um 10:30 Uhr MEZ", "10:30:00+01:00"),
        ("15 mars 2024 à 10h30", "10:30:00"),
        ("15 марта 2024 г. в 10:30", "10:30:00"),
        ("15 March 2024 10:30-12:00", "10:30:00"),
        ("15 March 2024 10:30 IST", "10:30:00"),
        ("1710498605", "10:30:05Z"),
        ("1710498605250", "10:30:05.25Z"),
    ] {
        assert_eq!(date("", text), format!("2024-03-15T{expected}"), "{text}");
    }
    assert_eq!(value("=time | date", "<time datetime=2024-03-15>2 days ago</time>"), "2024-03-15");
}

#[test]
fn what_could_be_two_days_goes_by_the_language() {
    for (language, text, expected) in [
        ("en-US", "03/04/2024", json!("2024-03-04")),
        ("en-GB", "03/04/2024", json!("2024-04-03")),
        ("de", "03.04.24", json!("2024-04-03")),
        ("ja", "24/03/04", json!("2024-03-04")),
        ("en-US", "25/12/2024", json!("2024-12-25")),
        ("", "04/04/2024", json!("2024-04-04")),
        ("en", "03/04/2024", json!(null)),
        ("en-CA", "03/04/2024", json!(null)),
        ("", "03/04/2024", json!(null)),
        ("pl", "3 listopada 2024", json!("2024-11-03")),
        ("hr", "3. listopada 2024.", json!("2024-10-03")),
        ("", "3 listopada 2024", json!(null)),
    ] {
        assert_eq!(date(language, text), expected, "{text} in {language:?}");
    }
    assert_eq!(value("=p | date:en-GB", "<html lang=en-US><p>03/04/2024"), "2024-04-03");
}

#[test]
fn what_is_not_one_whole_date_is_null() {
    for text in [
        "yesterday",
        "March 2024",
        "3 March 12 comments",
        "30 February 2024",
        "3–5 March 2024",
        "March 3-15, 2024",
        "March 3 – April 5, 2024",
        "2024-03-15, updated 2024-04-01",
        "1.2.10",
        "10.10.10.10",
        "1402/12/25",
        "15/03/2567",
        "12345678",
    ] {
        assert_eq!(date("en-GB", text), json!(null), "{text}");
    }
}
