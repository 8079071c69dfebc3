//! The batch route: makes one request for a hive, and frames the response as it arrives.

use std::convert::Infallible;
use std::time::Duration;

use axum::Json;
use axum::body::{Body, Bytes};
use axum::extract::State;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use futures::{StreamExt, stream};
use honeybee_net::portable::wire::{self, BEAT, Frame, Greeting, Head, MAX_FRAME_BYTES, Order};
use honeybee_net::render::find_browser;
use honeybee_net::{Request, Transport};
use tokio::sync::mpsc;

use super::Server;
use super::refusal::{busy, refusal};

/// More than one batch has in flight. Each takes two descriptors.
pub const MAX_REQUESTS: usize = 1000;
/// Longer than any `--timeout`. A hive that has given up closes the connection long before.
const MAX_WAIT: Duration = Duration::from_secs(3700);

pub async fn greet() -> Json<Greeting> {
    Json(Greeting { protocol: wire::VERSION, renders: find_browser().is_ok() })
}

pub async fn relay(State(server): State<Server>, body: Bytes) -> Response {
    let order = serde_json::from_slice::<Order>(&body).ok();
    let order = order.filter(|order| matches!(order.url.scheme(), "http" | "https"));
    let Some(request) = order.and_then(|order| order.into_request(server.allow_private)) else {
        return refusal(StatusCode::BAD_REQUEST, "this is not a request of a batch");
    };
    let Ok(place) = server.requests.clone().try_acquire_owned() else { return busy() };
    let (sender, frames) = mpsc::channel(1);
    tokio::spawn(async move {
        // The hive stops a request by closing its connection.
        tokio::select! {
            _ = fetch(&*server.transport, request, &sender) => {}
            () = sender.closed() => {}
        }
        drop(place);
    });
    let body = stream::unfold((frames, 0), |(mut frames, beats)| async move {
        let (frame, beats) = match tokio::time::timeout(BEAT, frames.recv()).await {
            Ok(frame) => (frame?, 0),
            Err(_) if BEAT * beats > MAX_WAIT => return None,
            Err(_) => (Frame::Beat, beats + 1),
        };
        Some((Ok::<_, Infallible>(frame.encode()), (frames, beats)))
    });
    // The second header keeps an nginx in front from holding the beats back.
    let headers = [("content-type", "application/octet-stream"), ("x-accel-buffering", "no")];
    (headers, Body::from_stream(body)).into_response()
}

async fn fetch(
    transport: &dyn Transport,
    request: Request,
    frames: &mpsc::Sender<Frame>,
) -> Result<(), mpsc::error::SendError<Frame>> {
    let mut response = match transport.send(request).await {
        Ok(response) => response,
        Err(failure) => return frames.send(Frame::Failure(failure)).await,
    };
    let head = Head::of(&response);
    frames.send(Frame::Head(head)).await?;
    while let Some(piece) = response.body.next().await {
        let mut piece = match piece {
            Ok(piece) => piece,
            Err(failure) => return frames.send(Frame::Failure(failure)).await,
        };
        while !piece.is_empty() {
            frames.send(Frame::Data(piece.split_to(piece.len().min(MAX_FRAME_BYTES)))).await?;
        }
    }
    frames.send(Frame::End).await
}
