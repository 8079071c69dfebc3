//! How a portable Bee turns a request down.

use axum::Json;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};

pub fn refusal(status: StatusCode, error: &str) -> Response {
    (status, Json(serde_json::json!({"success": false, "error": error}))).into_response()
}

pub fn busy() -> Response {
    let error = "this Bee has all the requests that it takes at once. Try again soon";
    refusal(StatusCode::SERVICE_UNAVAILABLE, error)
}
