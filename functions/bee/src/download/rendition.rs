//! Stores what a browser gives beside a page's DOM: its screenshot, and the responses that it got.

use std::collections::HashMap;

use honeybee_bodies::files::About;
use honeybee_bodies::warc::Capture;
use honeybee_core::record::WarcPlace;
use honeybee_core::rendering::{Rendition, Requested};
use honeybee_core::{Entry, Request, Result};
use honeybee_net::browsing::{Exchange, Rendered};
use honeybee_net::header_text::from_text;
use honeybee_net::headers;
use http::StatusCode;
use parking_lot::Mutex;
use sha2::{Digest, Sha256};

use super::{Downloader, Halt};

/// Pages share their scripts, so a step packs each distinct response once.
#[derive(Default)]
pub struct PackedRequests(Mutex<HashMap<(Request, [u8; 32]), WarcPlace>>);

impl Downloader {
    /// `name` is that of the page's own file.
    pub(super) async fn keep_rendition(
        &self,
        entry: &Entry,
        name: &str,
        rendered: Rendered,
    ) -> Result<Rendition, Halt> {
        let Rendered { screenshot, more_to_load, requests_failed, requests, .. } = rendered;
        let mut rendition =
            Rendition { rendered: true, more_to_load, requests_failed, ..Rendition::default() };
        if let Some(picture) = screenshot {
            let (name, sha256) = (format!("{name}.png"), Sha256::digest(&picture).into());
            let about = About { content_type: Some("image/png"), last_modified: None };
            let kept = self.store.files.put(entry, &name, picture.into(), sha256, about).await??;
            rendition.screenshot = Some(kept.address);
        }
        for exchange in requests {
            rendition.requested.extend(self.pack(exchange).await?);
        }
        Ok(rendition)
    }

    async fn pack(
        &self,
        Exchange { url, payload, status, headers, body }: Exchange,
    ) -> Result<Option<Requested>> {
        let Some((status, headers)) = StatusCode::from_u16(status).ok().zip(from_text(headers))
        else {
            return Ok(None);
        };
        let key = (Request { url, payload: payload.map(Into::into) }, Sha256::digest(&body).into());
        let known = self.packed.0.lock().get(&key).cloned();
        let (request, sha256) = key.clone();
        let warc = match known {
            Some(place) => place,
            None => {
                let capture = Capture {
                    url: &request.url,
                    status,
                    headers: &headers,
                    body: &body,
                    sha256,
                    as_sent: None,
                };
                self.store.pack.add(capture, &request, &request).await?
            }
        };
        self.packed.0.lock().insert(key, warc.clone());
        let (Request { url, payload }, content_type) = (request, headers::content_type(&headers));
        Ok(Some(Requested { url, request: payload, status: status.as_u16(), content_type, warc }))
    }
}
