//! CSV and its relatives: separators, headers, quoting and the choice of the URL column.

use crate::support::{lines, refusal, rows, rows_from, try_rows};

const A: &str = "https://example.com/a";
const B: &str = "https://example.com/b";

fn clean() -> [String; 2] {
    [format!(r#"{A} {{"name":"Ann"}}"#), format!(r#"{B} {{"name":"Bo"}}"#)]
}

#[test]
fn each_way_of_saving_a_table_gives_the_rows_of_the_clean_one() {
    for list in [
        format!("url,name\n{A},Ann\n{B},Bo\n"),
        format!("name;URL\nAnn;{A}\nBo;{B}"),
        format!("sep=:\nLink:name\n\"{A}\":Ann\n\"{B}\":Bo"),
        format!("Links,,\nExported,2024-01-01,\n,,\nname,url,\nAnn,{A},\n,,\nBo,{B},\n"),
        format!("Links\nname,homepage\nAnn,{A}\nBo,{B}"),
        format!("From https://example.com\n\nurl\tname\n{A}\tAnn\n{B}\tBo"),
        format!(",url,name\n0,{A},Ann\n1,{B},Bo"),
        format!(" url , name\n \"{A}\" ,\u{a0}Ann\n{B},\t\"Bo\" "),
        format!("# url, \"name\nname,url\nAnn,{A}\n# Cy,{A}\n#later\nBo,{B}"),
        format!("```csv\nurl,name\n{A},Ann\n{B},Bo\n```"),
        format!("# url,name\n{A},Ann\n{B},Bo"),
        format!("url,name\n{A},Ann\n\u{feff}url,name\n{B},Bo"),
        format!("| name | url |\n| Ann | {A} |\n| Bo | {B} |"),
    ] {
        assert_eq!(rows(&list), clean(), "{list}");
    }
}

#[test]
fn columns_without_a_header_are_named_by_number() {
    let expected = [format!(r#"{A} {{"column2":"Ann"}}"#), format!(r#"{B} {{"column2":"Bo"}}"#)];
    for separator in [",", ";", "\t", "|", ", "] {
        let list = format!("{A}{separator}Ann\n{B}{separator}Bo\n");
        assert_eq!(rows(&list), expected, "{list}");
        assert_eq!(rows(format!("My links\n{list}")), expected, "{list}");
    }
    assert_eq!(rows(format!("7,{A}")), [format!(r#"{A} {{"column1":"7"}}"#)]);
    assert_eq!(rows(format!("{A};1,5\n{B};2,5"))[1], format!(r#"{B} {{"column2":"2,5"}}"#));
}

#[test]
fn a_broken_first_row_is_not_taken_for_a_header() {
    for first in ["htp:/broken,Ann", "not a url,1", ",Ann", "htp:/broken,link"] {
        let rows = rows(format!("{first}\n{A},Bo\n{B},Cy"));
        assert!(rows[0].starts_with("invalid 1"), "{first}: {rows:?}");
    }
}

#[test]
fn a_row_below_the_header_does_not_replace_it() {
    let list = format!("url,name\nbroken,link\n{A},Ann");
    assert_eq!(rows(list), [r#"invalid 2 {"name":"link"}"#, &clean()[0]]);
}

#[test]
fn a_separator_that_could_be_either_is_refused_and_both_cures_work() {
    let list = "https://example.com/1,5\nhttps://example.com/2,7\n";
    assert!(refusal(list).starts_with("line 1: ',' could be part of the URL"));
    assert_eq!(rows_from("1", list)[0], r#"https://example.com/1 {"column2":"5"}"#);
    assert_eq!(rows(format!("url\n{list}"))[0], "https://example.com/1,5");
}

#[test]
fn quoted_cells_keep_separators_quotes_and_lines() {
    let list = format!("url,note\n\"{A},1\",\"x \"\"y\"\"\r\n\r\n# z\"\n{B},\"Best\" one\n");
    let expected = [
        format!(r#"{A},1 {{"note":"x \"y\"\n\n# z"}}"#),
        format!(r#"{B} {{"note":"\"Best\" one"}}"#),
    ];
    assert_eq!(rows(&list), expected);
    assert_eq!(lines(&list), [2, 5]);
}

#[test]
fn an_open_quote_spoils_only_its_own_row() {
    for separator in [",", ";", "\t"] {
        for last in ["Bo", "\"Bo\"", "size 12\""] {
            for (first, third) in [
                (format!("{A}|\"Dawn over"), format!("{B}|Cy\n{B}|{last}")),
                (format!("\"Dawn over|{A}"), format!("Cy|{B}\n{last}|{B}")),
            ] {
                let list = format!("{first}\n{third}\n").replace('|', separator);
                let rows = try_rows(&list, None).unwrap().into_iter();
                let urls = rows.map(|row| row.url.map_or_else(|why| why.to_string(), String::from));
                let why = "the line is not a URL: it opens a quote that is not closed; close it \
                           or remove it";
                assert_eq!(urls.collect::<Vec<_>>(), [why, B, B], "{list}");
                assert_eq!(lines(&list), [1, 2, 3]);
            }
        }
    }
}

#[test]
fn a_quoted_cell_may_have_urls_on_lines_of_their_own() {
    let list = format!("url,note,n\n{A},\"See\n{B}\nexample.org, or\n{B}\",1\n");
    assert_eq!(rows(list), [format!(r#"{A} {{"note":"See\n{B}\nexample.org, or\n{B}","n":"1"}}"#)]);
}

#[test]
fn ragged_rows_and_repeated_names_lose_nothing() {
    let expected = [
        format!(r#"{A} {{"tag":"","tag_3":""}}"#),
        format!(r#"{B} {{"tag":"x","tag_3":"y","column4":"z"}}"#),
        r#"invalid 4 {"tag":"x","tag_3":""}"#.to_owned(),
    ];
    assert_eq!(rows(format!("url,tag,tag\n{A}\n{B},x,y,z\n,x\n")), expected);
}

#[test]
fn a_numbered_row_is_not_a_comment() {
    assert_eq!(rows(format!("#,url\n#1,{A}")), [format!(r##"{A} {{"#":"#1"}}"##)]);
}

#[test]
fn the_url_column_is_found_by_name_then_by_content() {
    let url_of = |list: String| try_rows(list, None).unwrap().remove(0).url.unwrap().to_string();
    assert_eq!(url_of(format!("image,url\n{B},{A}")), A);
    assert_eq!(url_of(format!("image_url,link\n{B},{A}")), A);
    assert_eq!(url_of(format!("address,home\n1 High St,{A}")), A);
    assert_eq!(url_of(format!("shop,home\nexample.org,{A}")), A);
    assert_eq!(url_of(format!("page,note\n{A},x\n{A},y\n{A},{B}")), A);
    assert_eq!(url_of("name,home\nAnn,example.com/a".to_owned()), A);
}

#[test]
fn two_url_columns_need_the_users_choice() {
    let list = format!("before,After\n{A},{B}");
    assert_eq!(
        refusal(&list),
        r#"several columns hold URLs ("before", "After"); choose one with --url-column"#
    );
    for wanted in ["AFTER", "2"] {
        assert_eq!(rows_from(wanted, &list), [format!(r#"{B} {{"before":"{A}"}}"#)]);
    }
    assert_eq!(
        try_rows(&list, Some("href")).unwrap_err().to_string(),
        r#"there is no column "href"; --url-column can name or number "before", "After""#
    );
}
