//! What a portable Bee answers.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, Bytes};
use axum::extract::{DefaultBodyLimit, Request, State};
use axum::http::{StatusCode, header};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use futures::{StreamExt, stream};
use honeybee_core::settings::{PrivateAddresses, Settings};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc};

use super::original;
use super::wire::{self, BEAT, Frame, Greeting, Head, MAX_FRAME_BYTES, Order};
use crate::Bearer;
use crate::web::render::{Renderer, find_browser};
use crate::web::{self, HttpWeb, Web};

/// More than a job's options can come to.
const MAX_REQUEST_BYTES: usize = 2 << 20;
/// More than one batch has in flight. Each takes two descriptors.
const MAX_REQUESTS: usize = 1000;
/// Longer than any `--timeout`. A hive that has given up closes the connection long before.
const MAX_WAIT: Duration = Duration::from_secs(3700);

#[derive(Clone)]
pub struct Server {
    pub(super) web: Arc<Renderer>,
    pub(super) allow_private: bool,
    token: Bearer,
    requests: Arc<Semaphore>,
    /// Each of these holds a whole page.
    pub(super) pages: Arc<Semaphore>,
}

impl Server {
    pub fn new(token: &str, allow_private: bool) -> Self {
        let private_addresses =
            if allow_private { PrivateAddresses::Always } else { PrivateAddresses::Never };
        let web = HttpWeb::new(&Settings { private_addresses, ..Settings::stack() });
        Self {
            web: Arc::new(Renderer::new(Arc::new(web))),
            allow_private,
            token: Bearer::new(token),
            requests: Arc::new(Semaphore::new(MAX_REQUESTS)),
            pages: Arc::new(Semaphore::new(original::MAX_PAGES)),
        }
    }

    pub fn router(&self) -> Router {
        Router::new()
            .route("/", post(original::crawl))
            .route(&format!("/{}", wire::PATH), get(greet).post(relay))
            .layer(DefaultBodyLimit::max(MAX_REQUEST_BYTES))
            .layer(middleware::from_fn_with_state(self.clone(), authenticate))
            .with_state(self.clone())
    }

    /// Ends the browser, if one was started.
    pub async fn close(&self) {
        self.web.close().await;
    }
}

pub(super) fn refusal(status: StatusCode, error: &str) -> Response {
    (status, Json(serde_json::json!({"success": false, "error": error}))).into_response()
}

pub(super) fn admit(room: &Arc<Semaphore>) -> Option<OwnedSemaphorePermit> {
    room.clone().try_acquire_owned().ok()
}

pub(super) const BUSY: &str = "this Bee has all the requests that it takes at once. Try again soon";

async fn authenticate(State(server): State<Server>, request: Request, next: Next) -> Response {
    if !server.token.is_offered_in(request.headers()) {
        let error = "send this Bee's HONEYBEE_BEE_TOKEN as `Authorization: Bearer TOKEN`";
        let challenge = [(header::WWW_AUTHENTICATE, "Bearer")];
        return (challenge, refusal(StatusCode::UNAUTHORIZED, error)).into_response();
    }
    next.run(request).await
}

async fn greet() -> Json<Greeting> {
    Json(Greeting { protocol: wire::VERSION, renders: find_browser().is_ok() })
}

async fn relay(State(server): State<Server>, body: Bytes) -> Response {
    let order = serde_json::from_slice::<Order>(&body).ok();
    let order = order.filter(|order| matches!(order.url.scheme(), "http" | "https"));
    let Some(request) = order.and_then(|order| order.into_request(server.allow_private)) else {
        return refusal(StatusCode::BAD_REQUEST, "this is not a request of a batch");
    };
    let Some(place) = admit(&server.requests) else {
        return refusal(StatusCode::SERVICE_UNAVAILABLE, BUSY);
    };
    let (sender, frames) = mpsc::channel(1);
    tokio::spawn(async move {
        // The hive stops a request by closing its connection.
        tokio::select! {
            _ = fetch(&*server.web, request, &sender) => {}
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
    web: &dyn Web,
    request: web::Request,
    frames: &mpsc::Sender<Frame>,
) -> Result<(), mpsc::error::SendError<Frame>> {
    let mut response = match web.send(request).await {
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
