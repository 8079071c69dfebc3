//! The batch route: makes one request for a hive, and frames the response as it arrives.

use std::convert::Infallible;

use axum::Json;
use axum::body::{Body, Bytes};
use axum::extract::State;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use futures::StreamExt;
use honeybee_net::portable::frames;
use honeybee_net::portable::wire::{Greeting, Order};
use honeybee_net::render::find_browser;

use super::Server;
use super::refusal::{busy, refusal};

/// More than one batch has in flight. Each takes two descriptors.
pub const MAX_REQUESTS: usize = 1000;

pub async fn greet() -> Json<Greeting> {
    Json(Greeting::new(find_browser().is_ok()))
}

pub async fn relay(State(server): State<Server>, body: Bytes) -> Response {
    let order = serde_json::from_slice::<Order>(&body).ok();
    let Some(request) = order.and_then(|order| order.into_request(server.allow_private)) else {
        return refusal(StatusCode::BAD_REQUEST, "this is not a request of a batch");
    };
    let Ok(place) = server.requests.clone().try_acquire_owned() else { return busy() };
    let body = frames(server.transport.clone(), request, place).map(Ok::<_, Infallible>);
    // The second header keeps an nginx in front from holding the beats back.
    let headers = [("content-type", "application/octet-stream"), ("x-accel-buffering", "no")];
    (headers, Body::from_stream(body)).into_response()
}
