//! Register's routes under `serve --stack`. Reads are answered here, and changes are passed on to
//! the stack's API.

use std::collections::VecDeque;
use std::io::Write;
use std::sync::Arc;

use axum::Router;
use axum::body::{Body, Bytes};
use axum::extract::{DefaultBodyLimit, FromRequest, Request, State};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use futures::TryStreamExt;
use honeybee_lists::MAX_LIST_BYTES;
use honeybee_register::api::{self, Problem};
use http::header::{CONTENT_TYPE, LOCATION};
use http::{HeaderValue, Method, StatusCode};
use parking_lot::Mutex;

use super::client::{Client, IDEMPOTENCY_KEY, UploadTarget, no_room, parse};

const MAX_OPEN_UPLOADS: usize = 1000;

struct Relay {
    client: Client,
    /// The newest places that `POST /uploads` gave and that have no list yet. The page may call no
    /// other origin, so it sends its list here.
    open_uploads: Mutex<VecDeque<UploadTarget>>,
}

pub fn router(client: Client) -> Router {
    let routes = api::router(client.hive.clone());
    let relay = Arc::new(Relay { client, open_uploads: Mutex::default() });
    (routes.route_layer(middleware::from_fn_with_state(relay, answer)))
        .layer(DefaultBodyLimit::max(api::MAX_BODY_BYTES))
}

async fn answer(State(relay): State<Arc<Relay>>, request: Request, next: Next) -> Response {
    let upload = request.uri().path().strip_prefix("/uploads/").map(|id| format!("upload:{id}"));
    match upload {
        _ if request.method().is_safe() => next.run(request).await,
        Some(input) if request.method() == Method::PUT => {
            relay.upload(&input, request.into_body()).await.into_response()
        }
        _ => relay.forward(request).await.into_response(),
    }
}

impl Relay {
    async fn forward(&self, request: Request) -> Result<Response, Problem> {
        let path = request.uri().path().to_owned();
        let mut onward = Request::builder().method(request.method()).uri(&path);
        if let Some(content_type) = request.headers().get(CONTENT_TYPE) {
            onward = onward.header(CONTENT_TYPE, content_type);
        }
        let own_key = HeaderValue::try_from(self.client.idempotency_key()).expect("it is digits");
        let key = request.headers().get(IDEMPOTENCY_KEY).cloned().unwrap_or(own_key);
        let body = Bytes::from_request(request, &()).await?;
        let onward = onward.header(IDEMPOTENCY_KEY, key).body(body);
        let onward = onward.expect("its parts are those of a request");

        let (head, body) = self.client.api.call(onward).await?.into_parts();
        if path == "/uploads" && head.status.is_success() {
            let target = parse(&body)?;
            let mut open = self.open_uploads.lock();
            open.push_front(target);
            open.truncate(MAX_OPEN_UPLOADS);
        }
        let mut response = (head.status, Body::from(body)).into_response();
        for name in [CONTENT_TYPE, LOCATION] {
            let value = head.headers.get(&name).cloned();
            response.headers_mut().extend(value.map(|value| (name, value)));
        }
        Ok(response)
    }

    async fn upload(&self, input: &str, body: Body) -> Result<StatusCode, Problem> {
        let is_it = |target: &UploadTarget| target.input == input;
        let url = self.open_uploads.lock().iter().find(|it| is_it(it)).map(|it| it.url.clone());
        let url = url.ok_or_else(|| {
            Problem::new(StatusCode::NOT_FOUND, "this place is not open. Ask POST /uploads for one")
        })?;
        // S3 wants to be told the size first.
        let (mut file, mut size) = (tempfile::tempfile().map_err(no_room)?, 0);
        let broken = |_| Problem::new(StatusCode::BAD_REQUEST, "the upload broke off");
        let mut pieces = body.into_data_stream();
        while let Some(piece) = pieces.try_next().await.map_err(broken)? {
            size += piece.len() as u64;
            if size > MAX_LIST_BYTES {
                let detail = format!("the list is over {} GiB", MAX_LIST_BYTES >> 30);
                return Err(Problem::new(StatusCode::PAYLOAD_TOO_LARGE, detail));
            }
            file.write_all(&piece).map_err(no_room)?;
        }
        if size == 0 {
            return Err(Problem::new(StatusCode::BAD_REQUEST, "the list is empty"));
        }
        self.client.api.upload(&url, &file, "the list").await?;
        self.open_uploads.lock().retain(|target| !is_it(target));
        Ok(StatusCode::OK)
    }
}
