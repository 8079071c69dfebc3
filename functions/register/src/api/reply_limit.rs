//! Keeps replies within what a Lambda function may return.
//!
//! Lambda carries a body as a string inside JSON, so each quote and backslash of ours costs double.

use axum::body::{Body, to_bytes};
use axum::extract::Request;
use axum::http::StatusCode;
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};

use super::Problem;

/// Lambda's 6 MiB, less room for the status and the headers.
pub const MAX_REPLY_BYTES: usize = (6 << 20) - 1024;

/// Marks a request that came through Lambda.
#[derive(Clone, Copy)]
pub struct Limited;

/// The size of compact JSON once it is inside a string.
pub fn escaped_size(json: &[u8]) -> usize {
    json.len() + json.iter().filter(|byte| matches!(byte, b'"' | b'\\')).count()
}

/// Lambda would answer in our place, with an error that names neither the cause nor the cure.
pub async fn enforce(mut request: Request, next: Next) -> Response {
    request.extensions_mut().insert(Limited);
    let (head, body) = next.run(request).await.into_parts();
    match to_bytes(body, MAX_REPLY_BYTES).await {
        Ok(body) if escaped_size(&body) <= MAX_REPLY_BYTES => {
            Response::from_parts(head, Body::from(body))
        }
        _ => {
            let detail = "the reply would be over the 6 MiB that Lambda allows. Ask for less at \
                          once, as with a lower limit";
            Problem::new(StatusCode::BAD_REQUEST, detail).into_response()
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_size_is_that_of_the_json_as_a_string() {
        let json = serde_json::json!({"a": ["\"\\\n\u{1}\u{7f}é\u{2028}", null]}).to_string();
        assert_eq!(escaped_size(json.as_bytes()), serde_json::to_vec(&json).unwrap().len() - 2);
    }
}
