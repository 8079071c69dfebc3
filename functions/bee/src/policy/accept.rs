//! What a request says that it wants, by `Accept`.

use honeybee_core::Role;
use honeybee_core::spec::ExtractOptions;
use url::Url;

/// These three are Firefox's, less the newer image formats: a file should be what its name says.
pub const PAGE: &str = "text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8";
const IMAGE: &str = "image/png,image/svg+xml,image/*;q=0.8,*/*;q=0.5";
const STYLE: &str = "text/css,*/*;q=0.1";
/// Many an API answers with a page about itself to whoever prefers HTML.
pub const JSON: &str = "application/json,text/html;q=0.9,*/*;q=0.8";
pub const ANYTHING: &str = "*/*";

/// A browser knows from the element what it is loading. We go by the extension first, since some
/// hosts wrap an image in a page for whoever asks for a page.
pub fn of(url: &Url, role: Role, extract: &ExtractOptions) -> &'static str {
    let extension = url.path().rsplit_once('.').map_or("", |(_, extension)| extension);
    match (extension.to_ascii_lowercase().as_str(), role) {
        ("avif" | "gif" | "ico" | "jpeg" | "jpg" | "png" | "svg" | "webp", _) => IMAGE,
        ("css", _) => STYLE,
        ("js" | "mjs" | "otf" | "ttf" | "woff" | "woff2", Role::Asset) | (_, Role::Sitemap) => {
            ANYTHING
        }
        (_, Role::Asset) => IMAGE,
        (_, Role::Page) if reads_json(extract) || scripts_an_api(extract) => JSON,
        (_, Role::Detail) if details_are_json(extract) => JSON,
        (_, Role::Page | Role::Detail | Role::Check) => PAGE,
    }
}

fn reads_json(ExtractOptions { fields, each, follow, next, cursor, .. }: &ExtractOptions) -> bool {
    let fields = fields.iter().chain(cursor).filter_map(|field| Some(field.split_once('=')?.1));
    let others = [each, follow, next].into_iter().filter_map(Option::as_deref);
    fields.chain(others).any(|selector| selector.trim_start().starts_with("json:"))
}

/// A detail page with no fields to read is taken to be of its list's kind.
fn details_are_json(extract: &ExtractOptions) -> bool {
    let fields = extract.detail_fields.clone();
    if fields.is_empty() {
        reads_json(extract)
    } else {
        reads_json(&ExtractOptions { fields, ..ExtractOptions::default() })
    }
}

fn scripts_an_api(ExtractOptions { script, .. }: &ExtractOptions) -> bool {
    script.as_ref().is_some_and(|text| !text.contains("select(") && text.contains("json()"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_request_asks_for_what_it_is_likely_to_be() {
        for (path, role, field, expected) in [
            ("/v1.2/about", Role::Page, "a=h1", PAGE),
            ("/about", Role::Check, "a=json:$.a", PAGE),
            ("/api", Role::Page, "a= json:$.a", JSON),
            ("/a.JPG", Role::Page, "a=h1", IMAGE),
            ("/avatar", Role::Asset, "a=h1", IMAGE),
            ("/a.css?v=1", Role::Asset, "a=h1", STYLE),
            ("/a.js", Role::Asset, "a=h1", ANYTHING),
            ("/about/node.js", Role::Page, "a=h1", PAGE),
        ] {
            let extract = ExtractOptions { fields: vec![field.into()], ..Default::default() };
            let url = format!("http://a.test{path}").parse().unwrap();
            assert_eq!(of(&url, role, &extract), expected, "{path}");
        }
    }
}
