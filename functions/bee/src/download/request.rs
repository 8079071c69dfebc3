//! Puts a request together.

use honeybee_core::entry::Partial;
use honeybee_core::request::Syntax;
use honeybee_core::settings::PrivateAddresses;
use honeybee_core::spec::StoreMode;
use honeybee_core::{Entry, Hop, Spec};
use honeybee_net::browsing::Browsing;
use honeybee_net::{Render, Request, Upload, coding, headers, packed};
use http::header::{
    ACCEPT, ACCEPT_ENCODING, CONTENT_TYPE, COOKIE, IF_MODIFIED_SINCE, IF_NONE_MATCH, REFERER,
    USER_AGENT,
};
use http::{HeaderMap, HeaderName, HeaderValue};
use url::Url;

use super::{Downloader, Validators, resume};
use crate::policy::credentials::secret;
use crate::policy::{accept, referrer};

impl Downloader {
    pub(super) fn robots_request(&self, entry: &Entry, hop: &Hop) -> Request {
        let mut request = self.request(entry, hop);
        set_default(&mut request.headers, ACCEPT, accept::ANYTHING);
        request
    }

    pub(super) fn page_request(
        &self,
        entry: &Entry,
        hop: &Hop,
        validators: Option<Validators>,
        partial: Option<&Partial>,
    ) -> Request {
        let mut request = self.request(entry, hop);
        let headers = &mut request.headers;
        if hop.request.payload.as_ref().is_some_and(|payload| payload.syntax() == Syntax::Json) {
            set_default(headers, ACCEPT, accept::JSON);
        }
        set_default(headers, ACCEPT, accept::of(hop.url(), entry.role, &self.spec.extract));
        let parent = entry.final_parent.as_ref().or(entry.parent.as_ref());
        if let Some(referrer) = parent.and_then(|it| referrer::of(it, hop.url())) {
            set_default(headers, REFERER, &referrer);
        }
        let is_packed = [entry.url(), hop.url()].iter().any(|url| packed::is_packed(url.path()));
        let codings = match self.spec.store {
            // Only a body that is sent as it is can be resumed.
            _ if partial.is_some() || entry.progress.long || is_packed => "identity",
            _ if self.spec.split.is_some() => "identity",
            // A pack keeps the body as it came, and every reader of archives knows gzip.
            StoreMode::Warc => "gzip",
            StoreMode::Files | StoreMode::None => coding::ALL,
        };
        set_default(headers, ACCEPT_ENCODING, codings);
        if let Some(partial) = partial.filter(|_| hop.request.is_plain_get()) {
            resume::ask_for_the_rest(headers, partial.draft.size, &partial.validator);
            return request;
        }
        if let Some(Validators { etag, last_modified }) = validators {
            let tags = etag.map(with_uncoded_tag);
            for (name, value) in [(IF_NONE_MATCH, tags), (IF_MODIFIED_SINCE, last_modified)] {
                if let Some(Ok(value)) = value.map(HeaderValue::try_from) {
                    headers.insert(name, value);
                }
            }
        }
        request
    }

    /// The name by which rules for robots know the agent that we send to `url`.
    pub(super) fn agent_name(&self, entry: &Entry, url: &Url) -> String {
        let typed = self.credentials.headers_for(entry, url).remove(USER_AGENT);
        let typed = typed.map(|agent| headers::text(agent.as_bytes()));
        honeybee_extract::agent_name(typed.as_ref().unwrap_or(&self.spec.user_agent)).to_owned()
    }

    pub(super) fn request(&self, entry: &Entry, hop: &Hop) -> Request {
        let mut headers = self.credentials.headers_for(entry, hop.url());
        let typed = headers.get_all(COOKIE).iter().map(|value| headers::text(value.as_bytes()));
        let cookies = self.cookies.header(hop.url(), &typed.collect::<Vec<_>>().join("; "));
        match secret(&cookies).filter(|value| !value.is_empty()) {
            Some(value) => headers.insert(COOKIE, value),
            None => headers.remove(COOKIE),
        };
        set_default(&mut headers, USER_AGENT, &self.spec.user_agent);
        let allow_private = match self.resources.private_addresses {
            PrivateAddresses::Never => false,
            PrivateAddresses::WhenGiven => hop.may_be_private,
            PrivateAddresses::Always => true,
        };
        let payload = hop.request.payload.as_deref();
        if let Some(content_type) = payload.and_then(|payload| payload.content_type.as_deref()) {
            set_default(&mut headers, CONTENT_TYPE, content_type);
        }
        let send =
            payload.map(|it| Upload { method: it.method.clone(), body: it.body.clone().into() });
        Request {
            send,
            ..Request::get(hop.url().clone(), headers, allow_private, self.route.clone())
        }
    }

    pub(super) fn render(&self, url: &Url) -> Render {
        let Spec { wait_for, timeout, max_size, host_limits, actions, store, extract, .. } =
            &self.spec;
        Render {
            wait_for: wait_for.clone(),
            timeout: *timeout,
            limits: host_limits.share(self.credentials.layout.split),
            max_size: *max_size,
            browsing: Browsing {
                job: Some(self.job.to_string()),
                cookies: self.cookies.of_site(url),
                storage: self.login_page.as_ref().and_then(|page| page.storage.clone()),
                actions: actions.clone(),
                keeps_requests: extract.assets && *store == StoreMode::Warc,
                login: Vec::new(),
            },
        }
    }
}

/// A header that the user gave stands.
pub(super) fn set_default(headers: &mut HeaderMap, name: HeaderName, value: &str) {
    if let Ok(value) = HeaderValue::from_str(value) {
        headers.entry(name).or_insert(value);
    }
}

/// Apache adds a coding's name to a tag, as in `"7-gzip"`, and then knows only `"7"`.
fn with_uncoded_tag(tag: String) -> String {
    let suffixes = ["-gzip\"", "-br\"", "-zstd\"", "-deflate\"", ";gzip\""];
    match suffixes.iter().find_map(|suffix| tag.strip_suffix(suffix)) {
        Some(uncoded) => format!("{uncoded}\", {tag}"),
        None => tag,
    }
}
