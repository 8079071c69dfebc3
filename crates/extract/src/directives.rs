//! Reads the directives of an `X-Robots-Tag` header or a robots meta tag, and whom they address.

/// The names that address us whatever agent we send.
const ANYONE: [&str; 3] = ["honeybee", "robots", "*"];

/// Directives that are written `name: value`, and so look like the name of a crawler.
const WITH_VALUES: [&str; 4] =
    ["max-image-preview", "max-snippet", "max-video-preview", "unavailable_after"];

/// The products that browsers name, and that crawlers repeat before their own.
const BROWSER_PRODUCTS: [&str; 10] = [
    "Mozilla",
    "AppleWebKit",
    "Gecko",
    "Chrome",
    "Edg",
    "Firefox",
    "Mobile",
    "OPR",
    "Safari",
    "Version",
];

/// The name by which rules for robots know a `User-Agent`: `MyBot` in `MyBot/1.0`, in
/// `Mozilla/5.0 (compatible; MyBot/1.0)` and in `Mozilla/5.0 (X11) Firefox/140.0 MyBot/1.0`.
pub fn agent_name(user_agent: &str) -> &str {
    let first = token(user_agent);
    if !is_any_of(first, &BROWSER_PRODUCTS) {
        return first;
    }
    let mut remarks = user_agent.split(['(', ';']);
    let compatible = remarks.find(|remark| remark.trim().eq_ignore_ascii_case("compatible"));
    let compatible = compatible.and(remarks.next()).map(token);
    let outside_remarks = user_agent.split(')').filter_map(|piece| piece.split('(').next());
    let products = outside_remarks.flat_map(str::split_whitespace).map(token);
    let is_own = |name: &&str| !name.is_empty() && !is_any_of(name, &BROWSER_PRODUCTS);
    compatible.into_iter().chain(products).find(is_own).unwrap_or(first)
}

/// A product's name, without its version.
fn token(product: &str) -> &str {
    let is_in_name = |c: char| c.is_ascii_alphanumeric() || matches!(c, '-' | '_');
    product.trim_start().split(|c| !is_in_name(c)).next().unwrap_or_default()
}

/// Whether a rule for `name` binds the agent that [`agent_name`] calls `agent`.
pub(crate) fn addresses(name: &str, agent: &str) -> bool {
    is_any_of(name.trim(), &ANYONE) || (!agent.is_empty() && is_any_of(token(name), &[agent]))
}

/// Whether an `X-Robots-Tag` value says `nofollow` or `none`, to all crawlers or to `agent`.
///
/// A crawler's name, as in `otherbot: noindex, nofollow`, holds to the end of the value, so ask
/// about each header by itself.
pub fn header_forbids_following(x_robots_tag_value: &str, agent: &str) -> bool {
    has_directive(x_robots_tag_value, agent, &["nofollow", "none"])
}

/// Whether such a value gives any of the `wanted` directives to all crawlers or to `agent`.
pub(crate) fn has_directive(value: &str, agent: &str, wanted: &[&str]) -> bool {
    let mut addresses_us = true;
    for mut directive in value.split([',', ';']) {
        if let Some((name, rest)) = directive.split_once(':')
            && is_crawler_name(name.trim())
        {
            addresses_us = addresses(name, agent);
            directive = rest;
        }
        // `max-image-preview: none` is not `none`.
        let mut words = directive.split_ascii_whitespace().take_while(|word| !word.contains(':'));
        if addresses_us && words.any(|word| is_any_of(word, wanted)) {
            return true;
        }
    }
    false
}

fn is_crawler_name(name: &str) -> bool {
    !name.contains(' ') && !is_any_of(name, &WITH_VALUES)
}

pub(crate) fn is_any_of(word: &str, candidates: &[&str]) -> bool {
    candidates.iter().any(|candidate| word.eq_ignore_ascii_case(candidate))
}
