//! Whether a response is a challenge for bots, which a firewall sends in the page's place.

use honeybee_core::Failure;
use http::{HeaderMap, StatusCode};

/// The headers by which Cloudflare, AWS WAF, Vercel and DataDome mark a challenge.
const MARKS: [(&str, &[&str]); 4] = [
    ("cf-mitigated", &["challenge"]),
    ("x-amzn-waf-action", &["challenge", "captcha"]),
    ("x-vercel-mitigated", &["challenge"]),
    ("x-dd-b", &["1", "2"]),
];

/// How it fails its URL, if it is one. Like a rate limit, it says nothing of that URL.
pub fn failure(status: StatusCode, headers: &HeaderMap) -> Option<Failure> {
    let has = |(name, values): &(&str, &[&str])| {
        let found = headers.get(*name).map(|value| value.as_bytes()).unwrap_or_default();
        values.iter().any(|value| found.eq_ignore_ascii_case(value.as_bytes()))
    };
    (!status.is_redirection() && MARKS.iter().any(has)).then(|| {
        let plain = Failure::from_status(status);
        let error = format!("{}, with a challenge for bots", plain.error);
        Failure { error, rate_limited: true, ..plain }
    })
}
