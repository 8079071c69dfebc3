//! Reads a list into strings that are easy to compare.

use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;
use honeybee_lists::{Error, Options, Row, Source, read};
use serde_json::Value;

pub fn try_rows(list: impl AsRef<[u8]>, url_column: Option<&str>) -> Result<Vec<Row>, Error> {
    let options = Options { url_column: url_column.map(str::to_owned) };
    read(Source::Memory(list.as_ref().to_vec().into()), &options)?.collect()
}

/// Each row as its URL, or `invalid` and its line, followed by its `meta` if it has any.
pub fn show(rows: Vec<Row>) -> Vec<String> {
    let show_row = |row: Row| {
        let url = row.url.map_or_else(|_| format!("invalid {}", row.line), String::from);
        if row.meta.is_empty() { url } else { format!("{url} {}", Value::Object(row.meta)) }
    };
    rows.into_iter().map(show_row).collect()
}

#[track_caller]
pub fn rows(list: impl AsRef<[u8]>) -> Vec<String> {
    show(try_rows(list, None).unwrap())
}

#[track_caller]
pub fn rows_from(url_column: &str, list: impl AsRef<[u8]>) -> Vec<String> {
    show(try_rows(list, Some(url_column)).unwrap())
}

#[track_caller]
pub fn lines(list: impl AsRef<[u8]>) -> Vec<u64> {
    try_rows(list, None).unwrap().iter().map(|row| row.line).collect()
}

#[track_caller]
pub fn refusal(list: impl AsRef<[u8]>) -> String {
    try_rows(list, None).map(show).unwrap_err().to_string()
}

pub fn gzip(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
    encoder.write_all(bytes.as_ref()).unwrap();
    encoder.finish().unwrap()
}
