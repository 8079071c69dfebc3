//! Excel workbooks, built here from their XML.

use std::io::{Cursor, Write};

use honeybee_lists::{Options, Source, read};
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipWriter};

use crate::support::{gzip, lines, refusal, rows};

const A: &str = "https://example.com/a";
const B: &str = "https://example.com/b";
const RELATIONSHIPS: &str = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";
const DATE_STYLE: &str =
    r#"<styleSheet><cellXfs><xf numFmtId="0"/><xf numFmtId="14"/></cellXfs></styleSheet>"#;

fn archive(parts: &[(String, String)]) -> Vec<u8> {
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    let stored = SimpleFileOptions::default().compression_method(CompressionMethod::Stored);
    for (name, content) in parts {
        zip.start_file(name, stored).unwrap();
        zip.write_all(content.as_bytes()).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

fn relationship(id: &str, kind: &str, target: &str) -> String {
    format!(r#"<Relationship Id="{id}" Type="{RELATIONSHIPS}/{kind}" Target="{target}"/>"#)
}

/// A workbook with these cells on its sheets. Cell `A9` of each has a hyperlink to [`B`].
fn workbook(sheets: &[&[String]]) -> Vec<u8> {
    let all = |inner: String| format!("<Relationships>{inner}</Relationships>");
    let root = all(relationship("book", "officeDocument", "xl/workbook.xml"));
    let mut parts = vec![("_rels/.rels".into(), root), ("xl/styles.xml".into(), DATE_STYLE.into())];
    let (mut index, mut targets) = (String::new(), String::new());
    for (n, cells) in sheets.iter().enumerate() {
        index += &format!(r#"<sheet name="s{n}" r:id="s{n}"/>"#);
        targets += &relationship(&format!("s{n}"), "worksheet", &format!("worksheets/s{n}.xml"));
        let data = format!("<sheetData><row>{}</row></sheetData>", cells.concat());
        let links = r#"<hyperlinks><hyperlink ref="A9" r:id="link"/></hyperlinks>"#;
        parts.push((
            format!("xl/worksheets/s{n}.xml"),
            format!("<worksheet>{data}{links}</worksheet>"),
        ));
        let link = all(relationship("link", "hyperlink", B));
        parts.push((format!("xl/worksheets/_rels/s{n}.xml.rels"), link));
    }
    parts
        .push(("xl/workbook.xml".into(), format!("<workbook><sheets>{index}</sheets></workbook>")));
    parts.push(("xl/_rels/workbook.xml.rels".into(), all(targets)));
    archive(&parts)
}

fn text(place: &str, text: &str) -> String {
    format!(r#"<c r="{place}" t="inlineStr"><is><t>{text}</t></is></c>"#)
}

#[test]
fn a_sheet_gives_the_rows_of_its_csv_with_excels_row_numbers() {
    let book = workbook(&[&[
        text("B1", "Links"),
        text("B3", "URL"),
        text("C3", "size"),
        text("D3", "day"),
        text("B5", A),
        r#"<c r="C5"><v>3</v></c><c r="D5" s="1"><v>45292</v></c>"#.into(),
    ]]);
    assert_eq!(rows(&book), rows(format!("url,size,day\n{A},3,2024-01-01")));
    assert_eq!(rows(gzip(&book)), rows(&book));
    assert_eq!(lines(&book), [5]);
}

#[test]
fn a_label_gives_way_to_its_link_and_a_visible_url_does_not() {
    let formula = format!(r#"<c r="A8" t="str"><f>HYPERLINK("{A}","Get")</f><v>Get</v></c>"#);
    assert_eq!(rows(workbook(&[&[formula, text("A9", "Download")]])), [A, B]);
    assert_eq!(rows(workbook(&[&[text("A9", A)]])), [A]);
}

#[test]
fn a_computed_link_is_reported_and_not_cut_to_its_first_part() {
    let formula =
        format!(r#"<c r="A2" t="str"><f>HYPERLINK("{A}"&amp;Z1,"Get")</f><v>Get</v></c>"#);
    assert_eq!(rows(workbook(&[&[text("A1", A), formula]])), [A, "invalid 2"]);
}

#[test]
fn a_cover_sheet_is_passed_over() {
    let cover = [text("A1", "Read me"), text("A2", "Made by"), text("A3", B)];
    assert_eq!(rows(workbook(&[&[], &cover, &[text("A1", A)]])), [A]);
}

#[test]
fn a_later_sheet_of_urls_is_named_as_unread() {
    let book = workbook(&[&[text("A1", A)], &[text("A1", "Notes")], &[text("A1", B)]]);
    assert_eq!(rows(&book), [A]);
    let list = read(Source::Memory(book.into()), &Options::default()).unwrap();
    assert_eq!(list.unread(), [r#"sheet "s2""#]);
}

#[test]
fn a_far_cell_costs_no_grid() {
    assert_eq!(lines(workbook(&[&[text("A1", A), text("A1048576", B)]])), [1, 1_048_576]);
    let book = workbook(&[&[text("A1", A), text("XFD1048576", "x")]]);
    assert!(refusal(book).starts_with("line 1048576 has more than 1024 columns"));
}

#[test]
fn empty_damaged_and_other_archives_are_refused() {
    assert!(refusal(workbook(&[&[]])).starts_with("the list is empty"));
    assert!(refusal(archive(&[("a.txt".into(), A.into())])).contains("not an .xlsx workbook"));

    let mut book = workbook(&[&[text("A1", A)]]);
    assert!(refusal(&book[..book.len() / 2]).starts_with("the workbook is damaged"));
    let url = book.windows(A.len()).position(|window| window == A.as_bytes()).unwrap();
    book[url + A.len() - 1] = b'z';
    assert!(refusal(&book).starts_with("the workbook is damaged"));
}
