//! Remembers the URLs that links have led to. Most links on a site repeat, and looking one up costs
//! a fifth of parsing it.
//!
//! A reference is joined to its base as plain text. If that spells a URL which the parser has made
//! before, the parser would make it again. Anything unusual spells none, and is parsed.

use std::borrow::Borrow;
use std::collections::HashSet;
use std::sync::Mutex;

use foldhash::fast::RandomState;
use url::{Position, Url};

use crate::links::resolve_link;
use crate::resolve::{Base, Unresolved};

/// About 3 MB. A set that is full starts again.
const MAX_URLS: usize = 14_000;
const MAX_URL_BYTES: usize = 200;

/// There are only as many as pages have been read at once.
static IDLE: Mutex<Vec<KnownUrls>> = Mutex::new(Vec::new());

#[derive(Default)]
pub(crate) struct KnownUrls {
    urls: HashSet<ByText, RandomState>,
    joined: String,
}

#[derive(PartialEq, Eq, Hash)]
struct ByText(Url);

impl Borrow<str> for ByText {
    fn borrow(&self) -> &str {
        self.0.as_str()
    }
}

impl KnownUrls {
    /// Lends one of the process's sets.
    pub fn with<T>(read: impl FnOnce(&mut Self) -> T) -> T {
        let mut known = IDLE.lock().ok().and_then(|mut idle| idle.pop()).unwrap_or_default();
        let value = read(&mut known);
        if let Ok(mut idle) = IDLE.lock() {
            idle.push(known);
        }
        value
    }

    /// As [`resolve_link`].
    pub fn resolve(&mut self, base: &Base, reference: &str) -> Result<Url, Unresolved> {
        let known = self.join(base, reference).and_then(|()| self.urls.get(self.joined.as_str()));
        if let Some(ByText(url)) = known {
            return Ok(url.clone());
        }
        let url = resolve_link(base, reference)?;
        if url.as_str().len() <= MAX_URL_BYTES && url.fragment().is_none() {
            if self.urls.len() >= MAX_URLS {
                self.urls.clear();
            }
            self.urls.insert(ByText(url.clone()));
        }
        Ok(url)
    }

    fn join(&mut self, base: &Base, mut reference: &str) -> Option<()> {
        let start = match reference.as_bytes() {
            _ if reference.starts_with("https://") || reference.starts_with("http://") => "",
            [b'/', b'/' | b'\\', ..] => return None,
            [b'/', ..] => &base.url()?[..Position::BeforePath],
            _ => {
                let url = base.url()?;
                let (root, mut folder) = (url[..Position::BeforePath].len(), url.path().as_bytes());
                let parent = |path: &[u8]| path.iter().rposition(|&byte| byte == b'/');
                folder = &folder[..parent(folder)?];
                while let Some(rest) = reference.strip_prefix("../") {
                    (reference, folder) = (rest, &folder[..parent(folder)?]);
                }
                let is_path = reference.as_bytes().first()?.is_ascii_alphanumeric()
                    && memchr::memchr(b':', reference.as_bytes()).is_none();
                is_path.then(|| &url.as_str()[..root + folder.len() + 1])?
            }
        };
        self.joined.clear();
        self.joined.push_str(start);
        self.joined.push_str(reference);
        Some(())
    }
}

#[cfg(test)]
mod tests {
    use encoding_rs::{UTF_8, WINDOWS_1252};

    use super::*;

    #[test]
    fn a_remembered_url_is_the_one_that_the_parser_would_give() {
        let bases =
            ["http://a.test", "http://a.test/b/c?d/e", "http://u@a.test/b/", "ftp://a.test/b/"];
        let pieces = [
            "", "b", "c", "/", "//", "../", "./", "..", "?", "?x=é", "#", "#/r", "\\", " ",
            "%2e%2e/", "|", "b:c", "a.test", "http://", "http:", "HTTP://", "\t",
        ];
        let mut known = KnownUrls::default();
        let mut found = 0;
        for (base, encoding) in bases.iter().flat_map(|it| [(it, UTF_8), (it, WINDOWS_1252)]) {
            let mut base = Base::new(&base.parse().unwrap(), encoding);
            base.keeps_routes = encoding == UTF_8;
            for number in 0..pieces.len().pow(3) {
                let piece = |place| pieces[number / pieces.len().pow(place) % pieces.len()];
                let reference = [piece(0), piece(1), piece(2)].concat();
                let joined = known.join(&base, &reference);
                found += usize::from(joined.is_some() && known.urls.contains(&*known.joined));
                let expected = resolve_link(&base, &reference);
                assert_eq!(known.resolve(&base, &reference), expected, "{base:?} {reference:?}");
            }
        }
        assert!(found > 1000, "only {found} references were found without parsing");
    }
}
