//! The de-duplication key, against the cases of crawler-commons' URL normaliser.

use honeybee_core::urls::canonical;
use honeybee_lists::parse_address;

/// Inputs that crawler-commons counts as the same as its expected URL, and we do not.
const DIFFERENCES: &[(&str, &[&str])] = &[
    (
        "an empty segment can name another page, as in an archive's /web/2020/http://…",
        &[
            "http://foo.com//aa/bb/foo.html",
            "http://foo.com/aa//bb/foo.html",
            "http://foo.com/aa/bb//foo.html",
            "http://foo.com//aa//bb//foo.html",
            "http://foo.com////aa////bb//foo.html",
            "http://foo.com////aa////bb////foo.html",
        ],
    ),
    (
        "a server can tell an empty name or value from none",
        &[
            "http://foo.com/index?a=1&b=",
            "http://foo.com/index?b=&a=1",
            "http://foo.com/index?&=1&a=1",
            "http://foo.com/index?=1&b=1&a=1",
        ],
    ),
    ("an address bar tries https first", &["foo.com/index.html"]),
    (
        "it is not an http or https URL with a host",
        &[
            "file:///foo/bar.txt",
            "file:/path/index.html",
            "file:/var/www/html/////./bar/index.html",
            "file:/var/www/html/foo/../bar/index.html",
            "ftp:/",
            "ftp://foo.com/index.html",
            "http:////",
            "http:///////",
        ],
    ),
];

fn cases(name: &str) -> Vec<String> {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/../shared/data/crawler-commons/normalizer");
    let text = std::fs::read_to_string(format!("{folder}/{name}")).expect(folder);
    let is_case = |line: &&str| !line.trim().is_empty() && !line.starts_with('#');
    text.split('\n').filter(is_case).map(str::to_owned).collect()
}

#[test]
#[ignore = "needs ../shared/data"]
fn spellings_that_the_normaliser_joins_share_a_key() {
    let cases = cases("weirdToNormalizedUrls.csv");
    let key = |text: &str| {
        let quoted = text.trim().strip_prefix('"').and_then(|text| text.strip_suffix('"'));
        let text = &quoted.map_or(text.to_owned(), |text| text.replace("\"\"", "\""));
        let link = url::Url::parse(text).ok().filter(|url| url.scheme().starts_with("http"));
        link.or(parse_address(text).ok()).map(|url| canonical(&url))
    };
    let pairs = cases.iter().map(|line| line.rsplit_once(", ").or(line.rsplit_once(',')).unwrap());
    let differ =
        pairs.filter(|(input, expected)| key(input).is_none() || key(input) != key(expected));
    let mut differ: Vec<&str> = differ.map(|(input, _)| input).collect();
    let mut listed: Vec<&str> =
        DIFFERENCES.iter().flat_map(|(_, inputs)| *inputs).copied().collect();
    differ.sort_unstable();
    listed.sort_unstable();
    assert_eq!((cases.len(), differ), (112, listed));
}

#[test]
#[ignore = "needs ../shared/data"]
fn what_the_normaliser_rejects_is_no_url() {
    for case in cases("invalidUrls.csv") {
        assert!(parse_address(&case).is_err(), "{case}");
    }
}
