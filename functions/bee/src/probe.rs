//! The Bee's part in the job of `doctor`: a write to each place that a real job writes to, and no
//! request.

use async_trait::async_trait;
use bytes::Bytes;
use futures::{StreamExt, stream};
use honeybee_core::ports::{Label, Placed};
use honeybee_core::{Failure, Result, Step, keys};
use honeybee_net::{Request, Response, Transport};
use http::header::{CONTENT_TYPE, SET_COOKIE};
use http::{HeaderMap, HeaderValue, StatusCode};

const BODY: Bytes = Bytes::from_static(b"The Bee made this page up, for honeybee doctor.\n");

/// Answers every request by itself.
pub struct MadeUpSite;

#[async_trait]
impl Transport for MadeUpSite {
    async fn send(&self, _: Request) -> Result<Response, Failure> {
        let headers = HeaderMap::from_iter([
            (CONTENT_TYPE, HeaderValue::from_static("text/plain")),
            // Keeping a cookie is a write under `secrets/`.
            (SET_COOKIE, HeaderValue::from_static("probe=1")),
        ]);
        let body = stream::iter([Ok(BODY)]).boxed();
        Ok(Response { rendered: None, status: StatusCode::OK, headers, private: false, body })
    }
}

/// The job keeps its page as a file, which says nothing of whether packs may be written.
pub async fn write_pack(step: &Step) -> Result<()> {
    let key = keys::packs(&step.job.id) + &step.name();
    let (Placed::Created | Placed::Taken) =
        step.hive.store.put(&key, BODY, &Label::default()).await?;
    Ok(())
}
