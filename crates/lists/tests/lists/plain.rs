//! Text with one URL a line, and the sources that any list comes from.

use std::fs::File;
use std::io::Write;

use honeybee_lists::{Options, Source, read};

use crate::support::{gzip, lines, refusal, rows, show, try_rows};

const A: &str = "https://example.com/a";
const B: &str = "https://example.com/b";

#[test]
fn notes_blank_lines_padding_and_quotes_change_no_row() {
    let list =
        format!("\u{feff}# notes, \"more\r\n\r\n\u{a0}<{A}>\t\r#{B}\n\"{B}\"\u{200b}\n\u{1a}");
    assert_eq!(rows(&list), [A, B]);
    assert_eq!(lines(&list), [3, 5]);
}

#[test]
fn a_first_line_that_is_no_url_is_reported() {
    for first in ["not a url", "not-a-url", "htp:/broken", "My links", "hello, world", "42"] {
        assert_eq!(rows(format!("{first}\n{A}\n")), ["invalid 1", A], "{first}");
        assert_eq!(rows(first), ["invalid 1"], "{first}");
    }
}

#[test]
fn a_header_word_is_dropped_with_the_titles_above_it() {
    for top in ["url", "URL", "\"Links\"", "Image URL", "page_url", "My links, May\n\nurl"] {
        assert_eq!(rows(format!("{top}\n{A}\n{B}")), [A, B], "{top}");
    }
}

#[test]
fn a_header_word_below_a_url_drops_nothing() {
    assert_eq!(rows(format!("{A}\nurl\n{B}")), [A, "invalid 2", B]);
}

#[test]
fn separators_inside_urls_do_not_split_them() {
    for list in [
        ["https://example.com/a,b", B],
        ["https://example.com/a.jpg,b", B],
        ["https://example.com/?ids=1,2", "https://example.com/?ids=3,4"],
        ["https://example.com/?fields=id,name", "https://example.com/?fields=id,age"],
        ["https://example.com/a.jsp;id=1", "https://example.com/b.jsp;id=2"],
        ["https://example.com/Paris,_Texas", "https://example.com/Rome,_Ohio"],
        ["https://example.com/news,101.html", "https://example.com/sport,102.html"],
        ["https://example.com/w_1,h_2/a.jpg", "https://example.com/w_1,h_2/b.jpg"],
        ["https://example.com/@1.5,2.5,9z", "https://example.com/@3.5,4.5,9z"],
        ["https://example.com/?f=a|b", "https://example.com/?f=c|d"],
    ] {
        assert_eq!(rows(list.join("\n")), list);
    }
    assert_eq!(rows("https://example.com/a,b"), ["https://example.com/a,b"]);
}

#[test]
fn a_code_page_is_noticed_however_late_it_shows() {
    let mut list = format!("{A}\n").repeat(30_000).into_bytes();
    list.extend(b"https://example.com/caf\xe9\n");
    assert_eq!(rows(list)[30_000], "https://example.com/caf%C3%A9");
}

#[test]
fn every_member_of_a_gzip_file_is_read() {
    assert_eq!(rows([gzip(format!("{A}\n")), gzip(B)].concat()), [A, B]);
}

#[test]
fn a_gzip_file_that_is_cut_short_is_refused() {
    let packed = gzip(format!("{A}\n{B}\n"));
    assert!(refusal(&packed[..packed.len() - 4]).starts_with("the gzip file is damaged"));
}

#[test]
fn a_file_is_read_from_its_start() {
    let mut file = tempfile::tempfile().unwrap();
    writeln!(file, "{A}").unwrap();
    let rows = read(Source::File(file), &Options::default()).unwrap();
    assert_eq!(show(rows.map(Result::unwrap).collect()), [A]);
}

#[cfg(unix)]
#[test]
fn a_pipe_is_read_and_a_folder_is_refused() {
    let (reader, mut writer) = std::io::pipe().unwrap();
    writeln!(writer, "{A}").unwrap();
    drop(writer);
    let pipe = File::from(std::os::fd::OwnedFd::from(reader));
    let rows = read(Source::File(pipe), &Options::default()).unwrap();
    assert_eq!(show(rows.map(Result::unwrap).collect()), [A]);

    let error = read(Source::File(File::open(".").unwrap()), &Options::default()).unwrap_err();
    assert_eq!(error.to_string(), "this is a folder; name a file in it");
}

#[test]
fn a_list_without_rows_is_refused_as_empty() {
    for list in ["", "\u{feff}", " \n\n", "# nothing\n", "url\n", "url,name\n,\n", "sep=;", "[]"] {
        assert_eq!(refusal(list), "the list is empty; put one URL on each line", "{list:?}");
    }
}

#[test]
fn binary_files_are_refused_by_what_they_are() {
    assert!(refusal(b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR").contains("binary file"));
    assert!(refusal([0; 100]).contains("binary file"));
    assert!(refusal(b"%PDF-1.7\n").contains("PDF"));
    assert!(refusal(b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1").contains("save it as .xlsx"));
}

#[test]
fn the_message_for_an_invalid_row_hides_its_password() {
    let row = try_rows("ftp://ann:secret@example.com/\u{1b}", None).unwrap().remove(0);
    let message = row.url.unwrap_err().to_string();
    assert!(message.starts_with(r#""ftp://ann:***@example.com/\u{1b}" is not a URL"#), "{message}");
}
