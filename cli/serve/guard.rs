//! Who is answered. These checks take the place of API Gateway's signatures.

use std::net::IpAddr;

use axum::extract::{Request, State};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use honeybee_register::api::Problem;

use crate::bearer::Bearer;

pub const TOKEN_VARIABLE: &str = "HONEYBEE_API_TOKEN";

/// For every reply but the page itself: if a browser opens it, it runs and loads nothing.
const INERT: &str = "default-src 'none'; frame-ancestors 'none'; sandbox";

pub fn token() -> Option<Bearer> {
    let token = std::env::var(TOKEN_VARIABLE).ok()?;
    (!token.is_empty()).then(|| Bearer::new(&token))
}

pub async fn guard(State(token): State<Option<Bearer>>, request: Request, next: Next) -> Response {
    let mut response = match refusal(token, &request) {
        Some(refusal) => refusal,
        None => next.run(request).await,
    };
    for (name, value) in [
        (header::CONTENT_SECURITY_POLICY, INERT),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::REFERRER_POLICY, "same-origin"),
        (header::CACHE_CONTROL, "no-store"),
    ] {
        response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
    }
    response
}

fn refusal(token: Option<Bearer>, request: &Request) -> Option<Response> {
    let (headers, path) = (request.headers(), request.uri().path());
    // The page holds no data and does nothing unasked, so anyone may link to it.
    let opens_the_page = path == "/" && text(headers, "sec-fetch-dest") == Some("document");
    if (is_from_another_site(headers) && !opens_the_page)
        || (token.is_none() && !names_loopback(headers))
    {
        let detail = "this server does not answer other sites' pages, or to other sites' names";
        return Some(Problem::new(StatusCode::FORBIDDEN, detail).into_response());
    }
    // It is the page that asks for the token.
    let is_the_page = path == "/" || path.starts_with("/page/");
    if !is_the_page && token.is_some_and(|token| !token.is_offered_in(headers)) {
        let detail = format!("send the server's {TOKEN_VARIABLE} as `Authorization: Bearer TOKEN`");
        let challenge = [(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"))];
        return Some((challenge, Problem::new(StatusCode::UNAUTHORIZED, detail)).into_response());
    }
    None
}

fn text<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name).map(|value| value.to_str().unwrap_or_default())
}

/// Browsers say so themselves, and a page cannot stop them.
fn is_from_another_site(headers: &HeaderMap) -> bool {
    let is_ours = |origin: &str| {
        origin.split_once("://").is_some_and(|(_, host)| Some(host) == text(headers, "host"))
    };
    text(headers, "origin").is_some_and(|origin| !is_ours(origin))
        || text(headers, "sec-fetch-site")
            .is_some_and(|site| !["same-origin", "none"].contains(&site))
}

/// A site can point its own name at loopback, and its pages would then be of "our" origin.
fn names_loopback(headers: &HeaderMap) -> bool {
    let authority = text(headers, "host").and_then(|host| host.parse::<Authority>().ok());
    authority.is_some_and(|authority| {
        let address = authority.host().trim_matches(['[', ']']).parse::<IpAddr>();
        authority.host() == "localhost" || address.is_ok_and(|address| address.is_loopback())
    })
}
