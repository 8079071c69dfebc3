//! What passes between a job and a browser, beside a page and its DOM. A portable Bee gets and gives
//! these as JSON. None has `Debug`, since they hold cookies and passwords.

use std::collections::BTreeMap;

use honeybee_core::Payload;
use honeybee_core::rendering::Actions;
use honeybee_core::spec::Cookie;
use serde::{Deserialize, Serialize};
use serde_with::base64::Base64;
use url::Url;

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Browsing {
    /// Only the pages of one job share a cache and tabs. With `None`, a page shares nothing.
    pub job: Option<String>,
    /// Those of the page's site.
    pub cookies: Vec<BrowserCookie>,
    pub storage: Option<Storage>,
    #[serde(flatten)]
    pub actions: Actions,
    /// Whether the responses to the page's own requests are wanted.
    pub keeps_requests: bool,
    /// Fields to fill in and submit.
    pub login: Vec<(String, String)>,
}

/// A cookie, in the words of the DevTools protocol.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct BrowserCookie {
    pub name: String,
    pub value: String,
    /// It starts with a dot if the cookie goes to subdomains too.
    pub domain: String,
    pub path: String,
    pub secure: bool,
    pub http_only: bool,
}

/// What a login left in one origin's `localStorage` and `sessionStorage`.
#[derive(Clone, Serialize, Deserialize)]
pub struct Storage {
    pub origin: String,
    pub local: BTreeMap<String, String>,
    pub session: BTreeMap<String, String>,
}

#[serde_with::serde_as]
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Rendered {
    /// Those that the page set, changed or deleted.
    pub cookies: Vec<Cookie>,
    #[serde_as(as = "Option<Base64>")]
    pub screenshot: Option<Vec<u8>>,
    /// Whether scrolling or clicking ended at a limit.
    pub more_to_load: bool,
    /// Whether its site left a request for a script or for data without a usable answer.
    pub requests_failed: bool,
    pub requests: Vec<Exchange>,
    pub login: Option<Login>,
}

/// A request of the page's own, with its decoded response.
#[serde_with::serde_as]
#[derive(Serialize, Deserialize)]
pub struct Exchange {
    pub url: Url,
    pub payload: Option<Payload>,
    pub status: u16,
    pub headers: Vec<(String, String)>,
    #[serde_as(as = "Base64")]
    pub body: Vec<u8>,
}

/// How filling in a form ended.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Login {
    /// The form has gone.
    Accepted(Storage),
    /// It is still there, with the text of any alert.
    Rejected(String),
    /// The page has no fields of the given names, but has these.
    NoForm(Vec<String>),
    AsksForCode,
}

impl BrowserCookie {
    fn is_same_as(&self, other: &Self) -> bool {
        (&self.name, &self.domain, &self.path) == (&other.name, &other.domain, &other.path)
    }

    fn as_header(&self, is_deleted: bool) -> Option<Cookie> {
        let Self { name, value, domain, path, .. } = self;
        let attributes = [
            (domain.starts_with('.'), format!("; Domain={domain}")),
            (self.secure, "; Secure".to_owned()),
            (self.http_only, "; HttpOnly".to_owned()),
            (is_deleted, "; Max-Age=0".to_owned()),
        ];
        let attributes: String =
            attributes.into_iter().filter_map(|(has, text)| has.then_some(text)).collect();
        let url = format!("https://{}/", domain.trim_start_matches('.')).parse().ok()?;
        Some(Cookie { url, header: format!("{name}={value}; Path={path}{attributes}") })
    }

    /// What would make a jar that has the cookies `before` have those `after`.
    pub(crate) fn changes(before: &[Self], after: &[Self]) -> Vec<Cookie> {
        let gone = before.iter().filter(|old| !after.iter().any(|new| new.is_same_as(old)));
        let new = after.iter().filter(|new| !before.contains(new));
        gone.filter_map(|it| it.as_header(true))
            .chain(new.filter_map(|it| it.as_header(false)))
            .collect()
    }
}
