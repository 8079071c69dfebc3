//! Where a response leads that is no success.

use honeybee_core::entry::Redirect;
use honeybee_core::{Failure, Hop, Reason, Request};
use honeybee_net::{Response, headers};
use url::Url;

/// As browsers allow.
pub const MAX_REDIRECTS: u32 = 20;

/// The next request of the chain, or how the response fails its URL.
pub fn next_hop(response: &Response, from: &Hop, max_redirects: u32) -> Result<Hop, Failure> {
    let is_redirect = matches!(response.status.as_u16(), 301 | 302 | 303 | 307 | 308);
    let location = headers::location(&response.headers, from.url()).filter(|_| is_redirect);
    let mut url = location.ok_or_else(|| Failure::from_status(response.status))??;
    // A server's redirect keeps the route, as in a browser. A script that leaves the page does not.
    url.set_fragment(from.url().fragment().filter(|_| response.rendered.is_none()));
    if from.redirects >= max_redirects {
        return Err(Failure::new(Reason::Redirect, format!("more than {max_redirects} redirects")));
    }
    let redirect = Redirect { url: from.url().clone(), status: response.status.as_u16() };
    Ok(Hop {
        request: redirected(&from.request, &redirect, url)?,
        passed: from.passed.iter().cloned().chain([redirect]).collect(),
        redirects: from.redirects + 1,
        // A public server cannot send us to a private one.
        may_be_private: from.may_be_private && response.private,
    })
}

/// Changes the method as the Fetch standard does. Unlike a browser, it asks no other origin to act.
fn redirected(from: &Request, redirect: &Redirect, url: Url) -> Result<Request, Failure> {
    if redirect.makes_a_get_of(from.method()) {
        return Ok(Request::get(url));
    }
    let is_harmless = from.method().is_safe() && from.body().is_empty();
    if !is_harmless && !is_same_server(&from.url, &url) {
        let (method, origin) = (from.method(), url.origin().ascii_serialization());
        let error = format!(
            "it redirects its {method} to another origin, {origin}. To send it there, give that \
             URL in its place"
        );
        return Err(Failure::new(Reason::Redirect, error));
    }
    Ok(Request { url, payload: from.payload.clone() })
}

/// The same origin, or its move from `http` to `https`.
fn is_same_server(from: &Url, to: &Url) -> bool {
    let is_upgrade = to.scheme() == "https" && from.port().is_none() && to.port().is_none();
    from.origin() == to.origin() || (is_upgrade && from.host() == to.host())
}

#[cfg(test)]
mod tests {
    use futures::StreamExt;
    use honeybee_core::Payload;

    use super::*;

    fn follow(status: u16, to: Option<&str>, redirects: u32, private: bool) -> Result<Hop, Reason> {
        let response = Response {
            rendered: None,
            status: status.try_into().unwrap(),
            headers: to.iter().map(|to| (http::header::LOCATION, to.parse().unwrap())).collect(),
            private,
            body: futures::stream::empty().boxed(),
        };
        let first = Hop::first(Request::get("http://a.test/x/y".parse().unwrap()), true);
        next_hop(&response, &Hop { redirects, ..first }, MAX_REDIRECTS).map_err(|why| why.reason)
    }

    #[test]
    fn a_redirect_needs_its_status_a_usable_location_and_a_hop_to_spare() {
        for (status, to, redirects, expected) in [
            (301, Some("z"), 0, Ok("http://a.test/x/z")),
            (301, Some("/a|b?c|d"), 0, Ok("http://a.test/a%7Cb?c|d")),
            (308, Some("//b.test/#f"), 19, Ok("http://b.test/")),
            (302, Some("z"), 20, Err(Reason::Redirect)),
            (302, Some("mailto:a@a.test"), 0, Err(Reason::Redirect)),
            (302, None, 0, Err(Reason::HttpStatus)),
            (300, Some("z"), 0, Err(Reason::HttpStatus)),
            (404, Some("z"), 0, Err(Reason::HttpStatus)),
        ] {
            let url = follow(status, to, redirects, false).map(|hop| hop.url().to_string());
            assert_eq!(url, expected.map(String::from), "{status} {to:?}");
        }
    }

    #[test]
    fn a_body_follows_only_where_a_browser_would_send_it_and_stays_with_its_server() {
        for (method, status, to, expected) in [
            ("POST", 301, "http://b.test/", Some("GET ")),
            ("POST", 302, "http://a.test/z", Some("GET ")),
            ("PUT", 303, "http://a.test/z", Some("GET ")),
            ("PUT", 302, "http://a.test/z", Some("PUT q=1")),
            ("POST", 307, "http://a.test/z", Some("POST q=1")),
            ("POST", 308, "https://a.test/", Some("POST q=1")),
            ("POST", 307, "http://a.test:81/", None),
            ("POST", 308, "https://www.a.test/", None),
            ("GET", 302, "http://b.test/", None),
        ] {
            let payload = Payload::new(method.parse().unwrap(), Some("q=1".into()), None);
            let from = Request::new("http://a.test/".parse().unwrap(), payload);
            let redirect = Redirect { url: from.url.clone(), status };
            let next = redirected(&from, &redirect, to.parse().unwrap());
            let next = next.ok().map(|next| format!("{} {}", next.method(), next.body()));
            assert_eq!(next.as_deref(), expected, "{method} {status} {to}");
        }
    }

    #[test]
    fn only_a_private_server_can_lead_to_a_private_address() {
        for private in [true, false] {
            assert_eq!(follow(302, Some("/"), 0, private).unwrap().may_be_private, private);
        }
    }
}
