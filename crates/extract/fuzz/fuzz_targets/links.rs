//! Reads any bytes as HTML, CSS and JSON, with and without selectors and Markdown.

#![no_main]

use std::sync::LazyLock;

use honeybee_core::spec::ExtractOptions;
use honeybee_extract::Reader;
use honeybee_extract_fuzz::read_checked;

const CONTENT_TYPES: [Option<&str>; 8] = [
    None,
    Some("text/html"),
    Some("text/html; charset=utf-8"),
    Some("text/html; charset=shift_jis"),
    Some("text/html; charset=iso-2022-jp"),
    Some("application/xhtml+xml"),
    Some("text/css"),
    Some("application/json"),
];

static READERS: LazyLock<[Reader; 3]> = LazyLock::new(|| {
    let plain = ExtractOptions { assets: true, ..ExtractOptions::default() };
    let css = ExtractOptions {
        fields: ["text=:scope", "urls[]=a@href", "set=img@srcset", "b=:has(b) ~ :nth-child(2)"]
            .map(String::from)
            .into(),
        each: Some("body, div, .item".into()),
        follow: Some("p".into()),
        next: Some("[rel=next]".into()),
        markdown: true,
        ..plain.clone()
    };
    let json = ExtractOptions {
        fields: vec!["all[]=json:$..a".into()],
        each: Some("json:$..*".into()),
        follow: Some("json:$..*".into()),
        ..plain.clone()
    };
    [plain, css, json].map(|options| Reader::new(&options).unwrap())
});

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let Some((&choice, body)) = data.split_first() else { return };
    let choice = usize::from(choice);
    let reader = &READERS[choice / CONTENT_TYPES.len() % READERS.len()];
    read_checked(reader, CONTENT_TYPES[choice % CONTENT_TYPES.len()], body, false);
});
