//! The web page's files, which are built into the binary.

use axum::extract::Path;
use axum::http::{StatusCode, header};
use axum::response::{Html, IntoResponse};
use honeybee_register::JobRequest;

use super::{Error, Result};

/// The page may use its own files and call its own server. Trusted types rule out any text
/// becoming markup.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; \
    img-src 'self' blob:; connect-src 'self'; base-uri 'none'; form-action 'none'; \
    frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'";
const JAVASCRIPT: &str = "text/javascript; charset=utf-8";

macro_rules! files {
    ($($name:literal,)*) => { &[$(($name, include_str!(concat!("page/", $name)))),*] };
}

const FILES: &[(&str, &str)] = files![
    "actions.js",
    "api.js",
    "base.css",
    "bees.js",
    "body.js",
    "caveats.js",
    "command.js",
    "controls.js",
    "dialog.js",
    "dom.js",
    "draft.js",
    "explain.js",
    "files.js",
    "form.js",
    "format.js",
    "hosts.js",
    "icon.svg",
    "job.js",
    "jobs.js",
    "live.js",
    "main.js",
    "options.js",
    "overview.js",
    "parts.css",
    "parts.js",
    "picker.css",
    "picker.js",
    "plot.js",
    "preview.js",
    "record.js",
    "records.js",
    "reopen.js",
    "reports.js",
    "route.js",
    "schedules.js",
    "scraped.js",
    "selectors.js",
    "start.js",
    "states.js",
    "token.js",
    "views.css",
    "words.js",
];

pub async fn page() -> impl IntoResponse {
    ([(header::CONTENT_SECURITY_POLICY, POLICY)], Html(include_str!("page/index.html")))
}

/// The schema of a job's keys, from which the page builds its form.
pub async fn keys() -> impl IntoResponse {
    let module = format!("export const KEYS = {};\n", serde_json::json!(JobRequest::keys()));
    ([(header::CONTENT_TYPE, JAVASCRIPT)], module)
}

pub async fn file(Path(name): Path<String>) -> Result<impl IntoResponse> {
    let Some((_, content)) = FILES.iter().find(|(known, _)| *known == name) else {
        return Err(Error::new(StatusCode::NOT_FOUND, "the page has no such file"));
    };
    let content_type = match name.rsplit('.').next() {
        Some("css") => "text/css; charset=utf-8",
        Some("svg") => "image/svg+xml",
        _ => JAVASCRIPT,
    };
    Ok(([(header::CONTENT_TYPE, content_type)], *content))
}
