//! Any bytes are either refused or read as rows that keep the crate's promises.
//!
//! Run from `crates/lists` with `cargo +nightly fuzz run -s none read`.

#![no_main]

use honeybee_lists::{MAX_URL_BYTES, Options, Source, decode_text, parse_address, read};

/// A small packed file can rightly hold millions of rows, and the later ones show nothing new.
const MAX_ROWS: usize = 1000;

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    if let Ok(text) = decode_text(data) {
        assert!(!text.contains(['\r', '\0']));
    }
    // Taken from the length so that any list can serve as a seed unchanged.
    let url_column = [None, None, Some("2"), Some("name")][data.len() % 4].map(str::to_owned);
    let rows = match read(Source::Memory(data.to_vec().into()), &Options { url_column }) {
        Ok(rows) => rows,
        Err(error) => return assert_printable(&error),
    };
    for row in rows.take(MAX_ROWS) {
        match row.map(|row| row.url) {
            Ok(Ok(url)) => {
                assert!(matches!(url.scheme(), "http" | "https"));
                assert!(url.fragment().is_none() && url.as_str().len() <= MAX_URL_BYTES);
                assert!(parse_address(url.as_str()).is_ok(), "{url}");
            }
            Ok(Err(not_a_url)) => assert_printable(&not_a_url),
            Err(error) => assert_printable(&error),
        }
    }
});

fn assert_printable(error: &dyn std::error::Error) {
    let message = error.to_string();
    assert!(!message.contains(char::is_control), "{message:?}");
}
