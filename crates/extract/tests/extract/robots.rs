//! robots.txt, beyond what the public test files cover.

use std::time::Duration;

use honeybee_extract::Robots;
use honeybee_extract::limits::{MAX_CRAWL_DELAY, MAX_ROBOTS_BYTES};
use proptest::prelude::*;

use crate::support::*;

fn parse(body: impl AsRef<[u8]>) -> Robots {
    Robots::parse(body.as_ref(), &url("http://a.test/robots.txt"), "Honeybee")
}

fn allows(robots: &Robots, path: &str) -> bool {
    robots.allows(&url(&format!("{ORIGIN}{path}")))
}

fn matches(pattern: &str, path: &str) -> bool {
    !allows(&parse(format!("User-agent: *\nDisallow: {pattern}")), path)
}

#[test]
fn without_rules_everything_is_allowed() {
    assert!(allows(&Robots::default(), "/a"));
    assert_eq!(parse("<html><body>Disallow: /</body></html>"), Robots::default());
}

#[test]
fn robots_txt_itself_is_always_allowed() {
    assert!(!matches("/", "/robots.txt"));
}

#[test]
fn only_the_whole_product_token_names_us() {
    let is_named = |name| !allows(&parse(format!("User-agent: {name}\nDisallow: /")), "/a");
    assert!(is_named("HONEYBEE") && is_named("honeybee/1.0"));
    assert!(
        !is_named("honey") && !is_named("honeybee-images") && !is_named("*bot") && !is_named("")
    );
}

#[test]
fn a_group_for_us_replaces_the_general_one_even_if_empty() {
    let robots = parse("User-agent: *\nDisallow: /\nCrawl-delay: 9\n\nUser-agent: honeybee\n");
    assert_eq!(robots, Robots::default());
}

#[test]
fn other_records_do_not_end_a_group() {
    let robots =
        parse("User-agent: honeybee\nSitemap: /s\nCrawl-delay: 1\nUser-agent: b\nDisallow: /");
    assert!(!allows(&robots, "/a"));
}

#[test]
fn spellings_of_one_path_match_each_other() {
    for (pattern, path) in [
        ("/ツ", "/%e3%83%84"),
        ("/%7euser", "/~user"),
        ("/a b", "/a%20b"),
        ("/a|b?c='", "/a%7Cb?c='"),
        ("/a-%2A.html", "/a-*.html"),
        ("/foo-%24", "/foo-$"),
        ("/a$b", "/a$b"),
        ("/100%", "/100%"),
        ("/a?b=https://c", "/a?b=https%3A%2F%2Fc"),
        ("/*%2F", "/a?b=%2f"),
    ] {
        assert!(matches(pattern, path), "{pattern} should match {path}");
    }
    assert!(!matches("/a/b", "/a%2Fb"));
    assert!(!matches("/a%2A", "/ab"));
    assert!(!allows(&parse(b"User-agent: *\nDisallow: /\xE9"), "/%E9"));
}

#[test]
fn many_wildcards_cause_no_backtracking() {
    let pattern = format!("/{}b$", "*a".repeat(2000));
    assert!(!matches(&pattern, &format!("/{}", "a".repeat(8000))));
    assert!(matches(&pattern, &format!("/{}b", "a".repeat(8000))));
}

#[test]
fn only_whole_lines_within_the_limit_are_read() {
    let (start, cut) = ("User-agent: *\n#", "\nDisallow: /in\nDisallow: /");
    let padding = "x".repeat(MAX_ROBOTS_BYTES - start.len() - cut.len());
    let robots = parse(format!("{start}{padding}{cut}cut\nDisallow: /out\n"));
    assert_eq!(["/in", "/cut", "/out"].map(|path| allows(&robots, path)), [false, true, true]);
}

#[test]
fn any_crawl_delay_is_safe() {
    let delay = |value| parse(format!("User-agent: *\nCrawl-delay: {value}")).crawl_delay();
    assert_eq!(delay("0.5"), Some(Duration::from_millis(500)));
    assert_eq!(delay("10 seconds"), Some(Duration::from_secs(10)));
    assert_eq!(delay("1e999"), Some(MAX_CRAWL_DELAY));
    for nonsense in ["-1", "0", "NaN", "inf", "soon", ""] {
        assert_eq!(delay(nonsense), None, "{nonsense}");
    }
}

#[test]
fn a_crawl_delay_is_for_the_agents_just_above_it() {
    let robots = parse("User-agent: *\nCrawl-delay: 1\n\nUser-agent: slow\nCrawl-delay: 100");
    assert_eq!(robots.crawl_delay(), Some(Duration::from_secs(1)));
}

#[test]
fn what_is_stored_is_only_what_applies_and_reads_back() {
    let robots = parse("User-agent: b\nDisallow: /b\nUser-agent: *\nDisallow: /a\nSitemap: /s.xml");
    let stored = serde_json::to_string(&robots).unwrap();
    assert_eq!(stored, r#"{"disallow":["/a"],"sitemaps":["http://a.test/s.xml"]}"#);
    assert_eq!(serde_json::from_str::<Robots>(&stored).unwrap(), robots);
    assert!(robots.size() > Robots::default().size());
}

/// The meaning of a pattern, written for clarity and not for speed.
fn matches_by_backtracking(pattern: &[u8], path: &[u8]) -> bool {
    match pattern {
        [] => true,
        [b'$'] => path.is_empty(),
        [b'*', rest @ ..] => (0..=path.len()).any(|at| matches_by_backtracking(rest, &path[at..])),
        [first, rest @ ..] => {
            path.first() == Some(first) && matches_by_backtracking(rest, &path[1..])
        }
    }
}

proptest! {
    #![proptest_config(seeded(2000))]

    #[test]
    fn matching_agrees_with_backtracking(pattern in "/[ab/$*]{0,6}", path in "/[ab/$]{0,8}") {
        let expected = matches_by_backtracking(pattern.as_bytes(), path.as_bytes());
        prop_assert_eq!(matches(&pattern, &path), expected);
    }
}
