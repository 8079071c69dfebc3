//! What a request tells of the page that led to it: `strict-origin-when-cross-origin`, which is
//! the default policy of browsers.

use honeybee_core::urls::strip_login;
use url::{Position, Url};

const MAX_BYTES: usize = 4096;

/// The `Referer` for a request that a link on `page` has led to `url`.
pub fn of(page: &str, url: &Url) -> Option<String> {
    // Most links stay on their origin, and that can be seen without parsing the page's URL.
    let path = page.strip_prefix(&url[..Position::AfterPort]).filter(|it| it.starts_with('/'));
    let has_login = !url.username().is_empty() || url.password().is_some();
    if path.is_some_and(|path| !path.contains('#')) && !has_login && page.len() <= MAX_BYTES {
        return Some(page.to_owned());
    }
    let mut page: Url = page.parse().ok()?;
    if page.scheme() == "https" && url.scheme() == "http" {
        return None;
    }
    strip_login(&mut page);
    let whole = &page[..Position::AfterQuery];
    let tells_all = page.origin() == url.origin() && whole.len() <= MAX_BYTES;
    Some(if tells_all { whole.to_owned() } else { format!("{}/", &page[..Position::AfterPort]) })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_its_own_origin_learns_the_page_and_no_one_its_password() {
        let page: Url = "https://me:secret@a.test/p?key=1#f".parse().unwrap();
        for (url, expected) in [
            ("https://a.test/x", Some("https://a.test/p?key=1")),
            ("https://a.test:8443/x", Some("https://a.test/")),
            ("https://b.test/x", Some("https://a.test/")),
            ("http://a.test/x", None),
        ] {
            assert_eq!(of(page.as_str(), &url.parse().unwrap()).as_deref(), expected, "{url}");
        }
        let long = page.join(&"x".repeat(MAX_BYTES)).unwrap();
        assert_eq!(of(long.as_str(), &page).as_deref(), Some("https://a.test/"));
        let plain = "https://a.test/x".parse().unwrap();
        for (page, expected) in [("a.test/p?k=1", "a.test/p?k=1"), ("a.test.b/p", "a.test.b/")] {
            assert_eq!(of(&format!("https://{page}"), &plain), Some(format!("https://{expected}")));
        }
    }
}
