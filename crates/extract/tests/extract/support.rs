//! Shorthands that all the tests use.

use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;
use honeybee_core::spec::ExtractOptions;
use honeybee_extract::{Document, LinkKind, Page, Reader};
use proptest::test_runner::{Config, RngSeed};
use url::Url;

pub const ORIGIN: &str = "http://a.test";
pub const PAGE_URL: &str = "http://a.test/dir/page";

pub fn url(text: &str) -> Url {
    Url::parse(text).unwrap()
}

pub fn plain_reader() -> Reader {
    Reader::default()
}

pub fn markdown_reader() -> Reader {
    Reader::new(&ExtractOptions { markdown: true, ..Default::default() }).unwrap()
}

pub fn asset_reader() -> Reader {
    Reader::new(&ExtractOptions { assets: true, ..Default::default() }).unwrap()
}

pub fn fields(fields: &[&str]) -> ExtractOptions {
    ExtractOptions {
        fields: fields.iter().map(|&field| field.into()).collect(),
        ..Default::default()
    }
}

pub fn each(each: &str, row: &[&str]) -> ExtractOptions {
    ExtractOptions { each: Some(each.into()), ..fields(row) }
}

/// Reads a body that was served from [`PAGE_URL`].
pub fn read(reader: &Reader, content_type: &str, body: impl AsRef<[u8]>) -> Page {
    let (url, content_type) = (&url(PAGE_URL), Some(content_type));
    reader.read(&Document::new(url, content_type, body.as_ref()), false)
}

pub fn read_html(body: impl AsRef<[u8]>) -> Page {
    read(&plain_reader(), "text/html; charset=utf-8", body)
}

pub fn scrape(selectors: &ExtractOptions, content_type: &str, body: impl AsRef<[u8]>) -> Page {
    read(&Reader::new(selectors).unwrap(), content_type, body)
}

/// What one field gives on an HTML page. It starts with `=`, or with `[]=` for all matches.
pub fn value(field: &str, html: &str) -> serde_json::Value {
    let page = scrape(&fields(&[&format!("it{field}")]), "text/html; charset=utf-8", html);
    assert!(!page.scraped.truncated, "{field}");
    page.scraped.fields.unwrap()["it"].take()
}

/// Reads a body that may be a sitemap, served with the least helpful type.
pub fn read_sitemap(body: impl AsRef<[u8]>) -> Page {
    let (url, content_type) = (&url(PAGE_URL), Some("text/html"));
    plain_reader().read(&Document::new(url, content_type, body.as_ref()), true)
}

/// The links of one kind, without [`ORIGIN`].
pub fn links(page: &Page, kind: LinkKind) -> Vec<&str> {
    let urls = page.links.iter().filter(|link| link.kind == kind).map(|link| link.url.as_str());
    urls.map(|url| url.strip_prefix(ORIGIN).unwrap_or(url)).collect()
}

pub fn gzip(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes.as_ref()).unwrap();
    encoder.finish().unwrap()
}

pub fn utf16le(text: &str) -> Vec<u8> {
    text.encode_utf16().flat_map(u16::to_le_bytes).collect()
}

/// The same cases on every run, and no files left behind.
pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
