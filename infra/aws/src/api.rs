//! The way to a stack's HTTP API, and to the upload URLs that it hands out.

use std::fs::File;
use std::io::Seek;
use std::time::Duration;

use bytes::Bytes;
use honeybee_core::{Error, Result};
use http::header::{CONTENT_LENGTH, CONTENT_TYPE};
use http::{Request, Response, StatusCode};

use crate::fault::{Fault, Kind};
use crate::sdk;
use crate::signed::Signed;

const TRIES: u32 = 6;
const FIRST_BACKOFF: Duration = Duration::from_millis(250);
/// An upload that is slower than this, on average, counts as stalled.
const MIN_BYTES_A_SECOND: u64 = 16 << 10;

pub struct Api(pub(crate) Signed);

impl Api {
    /// Register's answer, whatever its status. A request is repeated while a fault may pass, so it
    /// must do no harm if it arrives twice.
    pub async fn call(&self, request: Request<Bytes>) -> Result<Response<Bytes>> {
        let once = || async {
            let answer = self.0.send(request.clone()).await?;
            let status = answer.status();
            // API Gateway's own refusals are plain JSON.
            let content_type = answer.headers().get(CONTENT_TYPE);
            let is_registers = content_type.is_some_and(|it| it == "application/problem+json");
            if status.is_success() || (is_registers && status != StatusCode::SERVICE_UNAVAILABLE) {
                return Ok(answer);
            }
            Err(Fault::of_answer(&answer))
        };
        persist(once).await.map_err(|fault| fault.during("call the stack's API"))
    }

    /// Puts all of `file` at a URL that `POST /uploads` gave. `name` is for messages.
    pub async fn upload(&self, url: &str, file: &File, name: &str) -> Result<()> {
        let unreadable = |error: std::io::Error| Fault::of(Kind::Invalid, &error);
        let once = || async {
            let mut file = file.try_clone().map_err(unreadable)?;
            file.rewind().map_err(unreadable)?;
            let size = file.metadata().map_err(unreadable)?.len();
            let request = (self.0.client.put(url).header(CONTENT_LENGTH, size))
                .timeout(6 * sdk::PATIENCE + Duration::from_secs(size / MIN_BYTES_A_SECOND))
                .body(tokio::fs::File::from_std(file));
            let answer = request.send().await;
            // The URL holds a signature.
            let answer = answer.map_err(|error| Fault::of(Kind::Passing, &error.without_url()))?;
            match answer.status() {
                status if status.is_success() => Ok(()),
                status => Err(Fault::of_status(status)),
            }
        };
        persist(once).await.map_err(|fault| match fault.kind {
            Kind::Denied => Error::blocked(
                format!("upload {name}"),
                fault.cause,
                "The URL was signed by register, whose role must be allowed to write uploads/",
            ),
            _ => fault.during(format!("upload {name}")),
        })
    }
}

/// Tries again after each fault that may pass, for about eight seconds.
pub(crate) async fn persist<T, F>(once: impl Fn() -> F) -> Result<T, Fault>
where
    F: Future<Output = Result<T, Fault>>,
{
    for failed in 0..TRIES - 1 {
        match once().await {
            Err(Fault { kind: Kind::Passing, .. }) => {}
            outcome => return outcome,
        }
        tokio::time::sleep(FIRST_BACKOFF * (1 << failed)).await;
    }
    once().await
}
