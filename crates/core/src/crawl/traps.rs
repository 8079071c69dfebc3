//! Links that a site makes up without end.

use url::Url;

use crate::Visit;
use crate::entry::Echo;
use crate::urls::is_session;

const MAX_URL_BYTES: usize = 2048;
const MAX_SEGMENTS: usize = 32;
const MAX_PARAMETERS: usize = 48;
/// How many segments, or parameters, may be repeats of earlier ones.
const MAX_REPEATS: usize = 3;

pub fn is_overlong(url: &Url) -> bool {
    url.as_str().len() > MAX_URL_BYTES
}

/// Whether a URL has the marks of one that grows each time it is followed.
pub fn is_trap(url: &Url) -> bool {
    let segments = url.path().split('/').skip(1);
    let parameters = url.query().unwrap_or_default().split('&');
    // Dates and map tiles repeat short numbers in earnest.
    let is_word = |segment: &&str| !(segment.len() <= 2 && segment.parse::<u8>().is_ok());
    segments.clone().count() > MAX_SEGMENTS
        || parameters.clone().count() > MAX_PARAMETERS
        || repeats(segments.clone().filter(is_word)) > MAX_REPEATS
        || repeats(segments) > 2 * MAX_REPEATS
        || repeats(parameters) > MAX_REPEATS
        // A return address inside a return address, and so on.
        || url.as_str().contains("%252525")
        || url.as_str().contains("amp;amp;amp;")
}

/// What a page hands on to its links.
pub fn echo(visit: &Visit) -> Echo {
    let start =
        visit.record.sha256.as_ref().and_then(|hex| u32::from_str_radix(hex.get(..8)?, 16).ok());
    // A page that was opted out has links but no digest.
    let Some(own) = start else { return Echo::default() };
    let Echo(parents, count) = visit.entry.echo;
    Echo(own, if own == parents { count.saturating_add(1) } else { 0 })
}

/// A site that answers every path with one page makes new URLs of its relative links for ever. One
/// repeat proves nothing: `/docs` and `/docs/` are often the same page.
pub fn is_echoing(Echo(_, count): Echo) -> bool {
    count >= 2
}

pub fn has_session(url: &Url) -> bool {
    url[url::Position::BeforePath..].split([';', '?', '&', '/']).any(is_session)
}

fn repeats<'a>(pieces: impl Iterator<Item = &'a str>) -> usize {
    let mut pieces: Vec<&str> = pieces.collect();
    pieces.sort_unstable();
    pieces.windows(2).filter(|pair| pair[0] == pair[1]).count()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// How often a link can be followed from the page that it leads to.
    fn rounds(follow: impl Fn(&Url) -> Url) -> usize {
        let start = "http://a.test/".parse().unwrap();
        let chain = std::iter::successors(Some(start), |url| Some(follow(url)));
        chain.skip(1).take(100).take_while(|url| !is_trap(url)).count()
    }

    #[test]
    fn growing_links_are_dropped_after_a_few() {
        assert_eq!(rounds(|url| url.join("www.other.test/privacy/").unwrap()), 2);
        assert_eq!(rounds(|url| url.join("a/").unwrap()), 4);
        let more = |url: &Url| url.join(&format!("?{}&q=", url.query().unwrap_or("q="))).unwrap();
        assert_eq!(rounds(more), 3);
        let login = |url: &Url| Url::parse_with_params("http://a.test/in", [("to", url)]).unwrap();
        assert_eq!(rounds(login), 3);
    }

    #[test]
    fn honest_repeats_are_kept() {
        for url in [
            "http://a.test/tiles/0/0/0/0/0/0.png",
            "http://a.test/rust/rust/tree/main/src/rust/src/lib.rs",
            "http://a.test/?tag=a&tag=b&tag=c&tag=d&tag=e&tag=f",
        ] {
            assert!(!is_trap(&url.parse().unwrap()), "{url}");
        }
    }
}
