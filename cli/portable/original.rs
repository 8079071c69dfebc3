//! `POST /`, the original Honeybee's protocol: one URL in, and its links out.

use std::sync::Arc;
use std::time::Duration;

use axum::Json;
use axum::body::Bytes;
use axum::extract::State;
use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use futures::TryStreamExt;
use honeybee_bee::policy::{accept, redirect};
use honeybee_core::urls::strip_login;
use honeybee_core::{Failure, Hop, Host, Reason};
use honeybee_extract::{Document, Reader};
use honeybee_net::{Request, Transport, coding, headers};
use serde_json::{Map, Value, json};
use url::Url;

use super::Server;
use super::refusal::busy;

pub const MAX_PAGES: usize = 64;
const MAX_PAGE_BYTES: usize = 8 << 20;
const MAX_TIME: Duration = Duration::from_secs(30);

pub async fn crawl(State(server): State<Server>, body: Bytes) -> Response {
    let fields = fields(&body);
    let seq = fields.get("seq");
    let text = |name| fields.get(name).and_then(Value::as_str).filter(|text| !text.is_empty());
    let failed = |status, error: &str| {
        (status, Json(json!({"seq": seq, "success": false, "error": error}))).into_response()
    };
    let Some(url) = text("url").and_then(address) else {
        return failed(
            StatusCode::BAD_REQUEST,
            "send `url`, an http or https URL, as a URL-encoded form or as valid JSON",
        );
    };
    let site = match text("domain").map(address) {
        Some(None) => {
            return failed(StatusCode::BAD_REQUEST, "`domain` is a name such as example.com");
        }
        site => site.flatten(),
    };
    let Ok(_place) = server.pages.clone().try_acquire_owned() else { return busy() };
    let late = || Failure::new(Reason::Timeout, format!("the page took over {MAX_TIME:?}"));
    let links = tokio::time::timeout(MAX_TIME, links(&server, url)).await;
    match links.unwrap_or_else(|_| Err(late())) {
        Ok(mut urls) => {
            urls.retain(|url| site.as_ref().is_none_or(|site| !is_on(site, url)));
            Json(json!({"seq": seq, "success": true, "urls": urls})).into_response()
        }
        Err(failure) => failed(StatusCode::OK, &failure.error),
    }
}

/// An address has no registered domain, and its port is part of its site if `domain` gives one.
fn is_on(domain: &Url, url: &Url) -> bool {
    Host::of(domain).site() == Host::of(url).site()
        || (domain.port().is_none() && domain.host() == url.host())
}

/// The content decides, because `curl -d` calls everything a form.
fn fields(body: &[u8]) -> Map<String, Value> {
    serde_json::from_slice(body).unwrap_or_else(|_| {
        let field = |(name, text): (String, String)| match text.parse::<i64>() {
            Ok(number) if name == "seq" && number.to_string() == text => (name, number.into()),
            _ => (name, text.into()),
        };
        url::form_urlencoded::parse(body).into_owned().map(field).collect()
    })
}

fn address(text: &str) -> Option<Url> {
    let text = text.trim();
    let url = if text.contains("://") { text.parse() } else { format!("http://{text}").parse() };
    let mut url = url.ok().filter(|url: &Url| matches!(url.scheme(), "http" | "https"))?;
    strip_login(&mut url);
    Some(url)
}

async fn links(server: &Server, url: Url) -> Result<Vec<Url>, Failure> {
    let mut sent = HeaderMap::new();
    sent.insert(header::USER_AGENT, HeaderValue::from_static(honeybee_core::PRODUCT));
    sent.insert(header::ACCEPT, HeaderValue::from_static(accept::PAGE));
    sent.insert(header::ACCEPT_ENCODING, HeaderValue::from_static(coding::ALL));
    let mut hop = Hop::first(honeybee_core::request::Request::get(url), server.allow_private);
    let response = loop {
        let request =
            Request::get(hop.url().clone(), sent.clone(), hop.may_be_private, Arc::default());
        let response = server.transport.send(request).await?;
        if response.status.is_success() {
            break response;
        }
        hop = redirect::next_hop(&response, &hop, redirect::MAX_REDIRECTS)?;
    };

    let (mut body, mut pieces) = (Vec::new(), coding::decode(&response.headers, response.body));
    while let Some(piece) = pieces.try_next().await? {
        body.extend_from_slice(&piece);
        if body.len() > MAX_PAGE_BYTES {
            return Err(Failure::new(Reason::TooLarge, "the page is over 8 MiB"));
        }
    }
    let content_type = headers::content_type(&response.headers);
    let document = Document::new(hop.url(), content_type.as_deref(), &body);
    Ok(Reader::default().read(&document, true).links.into_iter().map(|link| link.url).collect())
}
