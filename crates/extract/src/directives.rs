//! Reads the directives of an `X-Robots-Tag` header or a robots meta tag.

/// The name by which a header or meta tag addresses us.
pub(crate) const OUR_NAME: &str = "honeybee";

/// Directives that are written `name: value`, and so look like the name of a crawler.
const WITH_VALUES: [&str; 4] =
    ["max-image-preview", "max-snippet", "max-video-preview", "unavailable_after"];

/// Whether an `X-Robots-Tag` value says `nofollow` or `none`, to all crawlers or to Honeybee.
///
/// A crawler's name, as in `otherbot: noindex, nofollow`, holds to the end of the value, so ask
/// about each header by itself.
pub fn header_forbids_following(x_robots_tag_value: &str) -> bool {
    let mut addresses_us = true;
    for mut directive in x_robots_tag_value.split([',', ';']) {
        if let Some((name, rest)) = directive.split_once(':')
            && is_crawler_name(name.trim())
        {
            addresses_us = is_any_of(name.trim(), &[OUR_NAME, "robots", "*"]);
            directive = rest;
        }
        // `max-image-preview: none` is not `none`.
        let mut words = directive.split_ascii_whitespace().take_while(|word| !word.contains(':'));
        if addresses_us && words.any(|word| is_any_of(word, &["nofollow", "none"])) {
            return true;
        }
    }
    false
}

fn is_crawler_name(name: &str) -> bool {
    !name.contains(' ') && !is_any_of(name, &WITH_VALUES)
}

fn is_any_of(word: &str, candidates: &[&str]) -> bool {
    candidates.iter().any(|candidate| word.eq_ignore_ascii_case(candidate))
}
