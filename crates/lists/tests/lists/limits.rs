//! The stated limits hold exactly, and name the line that passes them.

use honeybee_lists::{Options, Source, read};

use crate::support::{refusal, rows};

const A: &str = "https://example.com/a";

#[test]
fn a_long_url_is_an_invalid_row_and_an_endless_line_is_a_refusal() {
    assert_eq!(rows(format!("{A}\n{A:a<9000}")), [A, "invalid 2"]);
    let message = refusal(format!("{A}\n{}", "a".repeat(2 << 20)));
    assert_eq!(message, "line 2 is longer than 1024 KiB; put one URL on each line");
}

#[test]
fn meta_may_be_64_kib_as_json() {
    let list = |bytes: usize| format!("url,n\n{A},{}", "x".repeat(bytes - r#"{"n":""}"#.len()));
    assert_eq!(rows(list(64 << 10)).len(), 1);
    assert!(refusal(list((64 << 10) + 1)).starts_with("line 2 has over 64 KiB beside its URL"));
}

#[test]
fn a_row_may_have_1024_filled_columns() {
    let list = |cell: &str, count| format!("url,n\n{A}{}", cell.repeat(count));
    assert_eq!(rows(list(",x", 1023)).len(), 1);
    assert_eq!(rows(list(",", 16_383)).len(), 1);
    assert!(refusal(list(",x", 1024)).starts_with("line 2 has more than 1024 columns"));
}

#[test]
fn rows_come_before_the_rest_is_read_and_end_at_an_error() {
    let list = format!("{A}\n").repeat(20_000) + "\0\n" + A;
    let mut rows = read(Source::Memory(list.into()), &Options::default()).unwrap();
    assert_eq!(rows.next().unwrap().unwrap().url.unwrap().as_str(), A);
    assert!(rows.find_map(Result::err).unwrap().to_string().contains("binary"));
    assert!(rows.next().is_none());
}
