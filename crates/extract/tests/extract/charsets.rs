//! The encoding of a page is decided as the HTML standard says.

use encoding_rs::{Encoding, ISO_2022_JP, SHIFT_JIS, WINDOWS_1251};
use honeybee_extract::LinkKind;

use crate::support::*;

fn title(content_type: &str, body: impl AsRef<[u8]>) -> String {
    read(&plain_reader(), content_type, body).scraped.title.unwrap()
}

fn encode(encoding: &'static Encoding, text: &str) -> Vec<u8> {
    encoding.encode(text).0.into_owned()
}

#[test]
fn a_mark_beats_the_header_which_beats_a_meta_tag() {
    let page = "<meta charset=koi8-r><title>é</title>";
    assert_eq!(title("text/html; charset=latin1", format!("\u{FEFF}{page}")), "é");
    assert_eq!(title("text/html; Charset=\"latin1\"", page), "Ã©");
    assert_eq!(title("text/html; charset=latin1, text/html", page), "Ã©");
    assert_eq!(title("text/css, text/html; a=\",\"; charset=latin1, */*, no type", page), "Ã©");
    assert_eq!(title("text/html; charset=nonsense", page), "ц╘");
}

#[test]
fn a_meta_tag_counts_however_late_it_comes() {
    let page = format!("<title>表示</title><!--{}--><meta charset=shift_jis>", " ".repeat(5000));
    assert_eq!(title("text/html", encode(SHIFT_JIS, &page)), "表示");
}

#[test]
fn encodings_that_are_not_like_ascii_are_read() {
    assert_eq!(title("text/html", utf16le("\u{FEFF}<title>é</title>")), "é");
    // In this encoding the first character's bytes are `<!`.
    let page = encode(ISO_2022_JP, "<meta charset=iso-2022-jp><p>次<title>日本</title>");
    assert_eq!(title("text/html", page), "日本");
}

#[test]
fn an_undeclared_encoding_is_detected() {
    let text = "Съешь же ещё этих мягких французских булок";
    let page = format!("<title>{text}</title>");
    assert_eq!(title("text/html", &page), text);
    assert_eq!(title("text/html", encode(WINDOWS_1251, &page)), text);
}

#[test]
fn a_query_is_in_the_encoding_of_the_page_and_a_path_in_utf8() {
    let page = read(&plain_reader(), "text/html; charset=latin1", b"<a href='/\xE9?\xE9&#x4E00;'>");
    assert_eq!(links(&page, LinkKind::Page), ["/%C3%A9?%E9%26%2319968%3B"]);
    let page = read(&plain_reader(), "text/html", utf16le("\u{FEFF}<a href=/?é>"));
    assert_eq!(links(&page, LinkKind::Page), ["/?%C3%A9"]);
}

#[test]
fn fields_are_decoded_as_the_title_is() {
    let body = encode(SHIFT_JIS, "<meta charset=shift_jis><p class=表>ソ");
    assert_eq!(scrape(&fields(&["p=.表"]), "text/html", body).scraped.fields.unwrap()["p"], "ソ");
}
