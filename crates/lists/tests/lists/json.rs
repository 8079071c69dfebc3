//! JSON Lines and JSON documents.

use crate::support::{lines, refusal, rows, rows_from};

const A: &str = "https://example.com/a";
const B: &str = "https://example.com/b";

#[test]
fn other_keys_keep_their_order_and_types() {
    let list = format!("{{\"z\":1,\"url\":\"{A}\",\"a\":[true]}}\n\n# note\n{{\"URL\":\"{B}\"}}");
    assert_eq!(rows(&list), [format!(r#"{A} {{"z":1,"a":[true]}}"#), B.to_owned()]);
    assert_eq!(lines(&list), [1, 4]);
}

#[test]
fn strings_are_urls_with_or_without_objects_among_them() {
    assert_eq!(rows(r#""https:\/\/example.com\/a""#), [A]);
    assert_eq!(rows(format!("\"{A}\"\n{{\"url\":\"{B}\"}}")), [A, B]);
}

#[test]
fn a_broken_line_spoils_only_itself() {
    let list = format!("{{\"url\":\"{A}\n{{\"url\":7}}\n{{}}\n{{\"url\":\"{B}\"}}");
    assert_eq!(rows(list), ["invalid 1", "invalid 2", "invalid 3", B]);
}

#[test]
fn the_key_is_found_by_content_or_given() {
    assert_eq!(rows(format!(r#"{{"n":1,"src":"{A}"}}"#)), [format!(r#"{A} {{"n":1}}"#)]);
    let list = format!(r#"{{"a":"{A}","b":"{B}"}}"#);
    assert!(refusal(&list).starts_with(r#"several columns hold URLs ("a", "b")"#));
    assert_eq!(rows_from("B", &list), [format!(r#"{B} {{"a":"{A}"}}"#)]);
}

#[test]
fn arrays_and_indented_objects_are_read_with_their_lines() {
    let array = format!("[\n  \"{A}\",\n  {{\n    \"url\": \"{B}\"\n  }},\n  null\n]\n");
    assert_eq!(rows(&array), [A, B, "invalid 6"]);
    assert_eq!(lines(&array), [2, 3, 6]);
    assert_eq!(rows(format!("{{\n \"url\": \"{A}\"\n}}\n{{\n \"url\": \"{B}\"\n}}")), [A, B]);
}

#[test]
fn an_array_on_one_line_is_not_bound_by_the_line_limit() {
    let array = serde_json::to_string(&vec![format!("{A:a<1000}"); 2000]).unwrap();
    assert_eq!(rows(array).len(), 2000);
}

#[test]
fn an_array_that_is_cut_short_is_refused() {
    let message = refusal(format!("[\"{A}\",\n"));
    assert_eq!(message, "line 2 is not valid JSON (the array is not closed); correct it");
}

#[test]
fn what_python_and_people_add_to_json_lines_is_read() {
    let line = format!(r#"{{"url":"{A}","n":NaN,"m":[-Infinity,],"s":"\"NaN,}}",}},"#);
    let expected = format!(r#"{A} {{"n":null,"m":[null],"s":"\"NaN,}}"}}"#);
    assert_eq!(rows(format!("```json\n// a note\n{line}\n```\n")), [expected]);
}

#[test]
fn a_document_may_have_fences_and_comments_around_it() {
    for (above, below) in
        [("```json", "```"), ("# Links", "# End"), ("// Links", ""), ("~~~", "~~~")]
    {
        for document in [
            format!("[\"{A}\", \"{B}\"]"),
            format!("[ // Two\n  {{\"url\": \"{A}\"}},\n  # \"{A}\",\n  \"{B}\"\n]"),
            format!("{{\n \"url\": \"{A}\"\n}}\n{{\n \"url\": \"{B}\"\n}}"),
        ] {
            let list = format!("\n{above}\n{document}\n{below}\n");
            assert_eq!(rows(&list), [A, B], "{list}");
        }
    }
    assert_eq!(lines(format!("# Links\n```\n[\n\"{A}\"]")), [4]);
    assert!(refusal(format!("# Links\n[\"{A}\",\n/b]")).starts_with("line 3 is not valid JSON"));
}
