//! Tells a job's webhook of its end, as Standard Webhooks describes.
//!
//! One step makes one attempt. The wait for the next is a delayed message.

use std::sync::Arc;
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use hmac::{Hmac, KeyInit, Mac};
use honeybee_core::ports::MAX_DELAY;
use honeybee_core::settings::PrivateAddresses;
use honeybee_core::status::Status;
use honeybee_core::webhook::{Call, Fate, TIMEOUT};
use honeybee_core::{Commit, Reason, Result, Secrets, Step, Timestamp};
use honeybee_net::{Request, Response, Route, Transport, Upload, headers};
use http::header::{CONTENT_TYPE, USER_AGENT};
use http::{HeaderMap, HeaderValue, Method, StatusCode};
use sha2::Sha256;

const MAX_ATTEMPTS: u32 = 30;
/// The waits after the first failures, before jitter. Later ones are as long as a message allows.
const FIRST_WAITS: [u64; 4] = [1, 4, 30, 180];

/// An attempt that did not deliver.
struct Miss {
    /// It names neither the receiver nor its host, which are secrets.
    error: String,
    /// The least wait before another attempt; `None` if none could go differently.
    wait: Option<Duration>,
}

pub async fn notify(transport: &dyn Transport, step: &Step) -> Result<Commit> {
    let (hive, job) = (&step.hive, &step.job);
    // Since this step was queued, `retry` may have started the job again, or `delete` doomed it.
    let Some(call) = job.call.as_ref().filter(|_| !job.deleting) else {
        return Ok(Commit::Notified(None));
    };
    let missed = match request(step, call).await {
        Ok(request) => {
            match step.wind_down.run_until_cancelled(attempt(transport, request, hive.now())).await
            {
                Some(outcome) => outcome.err(),
                None => return Ok(Commit::Notified(None)),
            }
        }
        Err(error) if error.is_transient() => return Err(error),
        // An error would pause the job, and that would hold up its deletion.
        Err(error) => Some(Miss { error: error.to_string(), wait: None }),
    };
    let fate = match missed {
        None => Fate::Delivered,
        Some(Miss { error, wait: Some(asked) }) if call.attempts + 1 < MAX_ATTEMPTS => {
            let wait = hive.jitter(backoff(call.attempts)).max(asked).min(MAX_DELAY);
            Fate::Pending { due: hive.now() + wait, error: Some(error) }
        }
        Some(Miss { error, .. }) => Fate::Failed { error },
    };
    Ok(Commit::Notified(Some(fate)))
}

fn backoff(earlier_attempts: u32) -> Duration {
    FIRST_WAITS.get(earlier_attempts as usize).copied().map_or(MAX_DELAY, Duration::from_secs)
}

async fn request(step: &Step, call: &Call) -> Result<Request> {
    let spec = step.spec().await?;
    let unknown = || step.damaged("its webhook is not among its secrets");
    let secrets: Secrets = spec.secrets.ok_or_else(unknown)?.read(&step.hive).await?;
    let endpoint = secrets.webhook.ok_or_else(unknown)?;

    let id = format!("msg_{}_{}", step.job.id, step.job.round);
    let sent_at = step.hive.wall().since(Timestamp::EPOCH).as_secs().to_string();
    let body = serde_json::json!({
        "type": "job.ended",
        "timestamp": (call.ended_at - step.job.clock_lead).to_string(),
        "data": Status::for_webhook(&step.job),
    })
    .to_string();

    let mut headers = HeaderMap::new();
    headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
    let agent = honeybee_core::PRODUCT;
    headers.insert(USER_AGENT, HeaderValue::from_static(agent));
    for (name, value) in [
        ("webhook-signature", signature(&endpoint.key, &id, &sent_at, &body)),
        ("webhook-id", id),
        ("webhook-timestamp", sent_at),
    ] {
        headers.insert(name, value.try_into().expect("all three are printable ASCII"));
    }
    // The user gave this address. The job's proxy is for its sites, and does not get to see it.
    let allow_private = step.hive.settings.private_addresses != PrivateAddresses::Never;
    let route =
        Arc::new(Route { authorities: spec.authorities, http1: spec.http1, ..Route::default() });
    Ok(Request {
        send: Some(Upload { method: Method::POST, body: body.into() }),
        ..Request::get(endpoint.url, headers, allow_private, route)
    })
}

fn signature(key: &[u8], id: &str, sent_at: &str, body: &str) -> String {
    let mac = Hmac::<Sha256>::new_from_slice(key).expect("HMAC takes a key of any length");
    let tag = mac.chain_update(format!("{id}.{sent_at}.{body}")).finalize();
    format!("v1,{}", STANDARD.encode(tag.into_bytes()))
}

async fn attempt(transport: &dyn Transport, request: Request, now: Timestamp) -> Result<(), Miss> {
    let reason = match tokio::time::timeout(TIMEOUT, transport.send(request)).await {
        Ok(Ok(response)) => return judge(&response, now),
        Ok(Err(failure)) if failure.is_shortage => {
            return Err(Miss { error: failure.error, wait: Some(Duration::ZERO) });
        }
        Ok(Err(failure)) => failure.reason,
        Err(_) => Reason::Timeout,
    };
    let error = match reason {
        Reason::PrivateAddress => {
            "the receiver has a private address, which only the operator can allow (AllowPrivate)"
        }
        Reason::Timeout => "the receiver did not answer in time",
        Reason::Dns => "the receiver's name was not found",
        Reason::Connect => "the receiver could not be reached",
        Reason::Certificate => {
            "the receiver's certificate is not trusted (--ca-cert adds an authority)"
        }
        Reason::Tls => "no secure connection could be made to the receiver",
        _ => "the receiver gave no valid response",
    };
    let wait = (reason != Reason::PrivateAddress).then_some(Duration::ZERO);
    Err(Miss { error: error.to_owned(), wait })
}

/// Any answer but 2xx is tried again, since a receiver that is being mended can give any. Only 410
/// says that it wants no more.
fn judge(Response { status, headers, .. }: &Response, now: Timestamp) -> Result<(), Miss> {
    if status.is_success() {
        return Ok(());
    }
    let remark = if status.is_redirection() { ", and redirects are not followed" } else { "" };
    let asked = headers::retry_after(headers, now).unwrap_or_default();
    Err(Miss {
        error: format!("the receiver answered {}{remark}", status.as_u16()),
        wait: (*status != StatusCode::GONE).then_some(asked),
    })
}

#[cfg(test)]
mod tests {
    use futures::StreamExt;
    use http::header::RETRY_AFTER;

    use super::*;

    #[test]
    fn a_receiver_may_ask_for_a_wait_in_seconds_or_by_a_date() {
        for asked in ["90", "Thu, 01 Jan 1970 00:01:30 GMT"] {
            let response = Response {
                rendered: None,
                status: StatusCode::SERVICE_UNAVAILABLE,
                headers: [(RETRY_AFTER, asked.parse().unwrap())].into_iter().collect(),
                private: false,
                body: futures::stream::empty().boxed(),
            };
            let wait = judge(&response, Timestamp::EPOCH).err().and_then(|miss| miss.wait);
            assert_eq!(wait, Some(Duration::from_secs(90)), "{asked}");
        }
    }
}
