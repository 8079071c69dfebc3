//! Reads any bytes as a sitemap or feed, and as a robots.txt.

#![no_main]

use honeybee_extract::{Reader, Robots};
use honeybee_extract_fuzz::read_checked;
use url::Url;

libfuzzer_sys::fuzz_target!(|body: &[u8]| {
    let page = read_checked(&Reader::default(), Some("application/octet-stream"), body, true);
    assert!(page.is_sitemap || page.links.is_empty());

    let robots_url = Url::parse("https://example.test/robots.txt").unwrap();
    let robots = Robots::parse(body, &robots_url, "Honeybee");
    assert!(robots.allows(&robots_url));
    robots.allows(&robots_url.join("/a/b%2Fc*?d=%3A$").unwrap());
    for url in robots.sitemaps() {
        robots.allows(url);
    }
});
