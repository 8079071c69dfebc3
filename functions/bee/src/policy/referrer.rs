//! What a request tells of the page that led to it: `strict-origin-when-cross-origin`, which is
//! the default policy of browsers.

use honeybee_core::urls::strip_login;
use url::{Position, Url};

const MAX_BYTES: usize = 4096;

/// The `Referer` for a request that a link on `page` has led to `url`.
pub fn of(mut page: Url, url: &Url) -> Option<String> {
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
            assert_eq!(of(page.clone(), &url.parse().unwrap()).as_deref(), expected, "{url}");
        }
        let long = page.join(&"x".repeat(MAX_BYTES)).unwrap();
        assert_eq!(of(long, &page).as_deref(), Some("https://a.test/"));
    }
}
