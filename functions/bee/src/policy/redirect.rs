//! Where a response leads that is no success.

use honeybee_core::{Failure, Hop, Reason, Request};
use honeybee_net::{Response, headers};

/// As browsers allow.
pub const MAX_REDIRECTS: u32 = 20;

/// The next request of the chain, or how the response fails its URL.
pub fn next_hop(response: &Response, from: &Hop, max_redirects: u32) -> Result<Hop, Failure> {
    let is_redirect = matches!(response.status.as_u16(), 301 | 302 | 303 | 307 | 308);
    let location = headers::location(&response.headers, from.url()).filter(|_| is_redirect);
    let url = location.ok_or_else(|| Failure::from_status(response.status))??;
    if from.redirects >= max_redirects {
        return Err(Failure::new(Reason::Redirect, format!("more than {max_redirects} redirects")));
    }
    Ok(Hop {
        request: Request::get(url),
        redirects: from.redirects + 1,
        // A public server cannot send us to a private one.
        may_be_private: from.may_be_private && response.private,
    })
}

#[cfg(test)]
mod tests {
    use futures::StreamExt;

    use super::*;

    fn follow(status: u16, to: Option<&str>, redirects: u32, private: bool) -> Result<Hop, Reason> {
        let response = Response {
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
    fn only_a_private_server_can_lead_to_a_private_address() {
        for private in [true, false] {
            assert_eq!(follow(302, Some("/"), 0, private).unwrap().may_be_private, private);
        }
    }
}
