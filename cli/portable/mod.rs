//! The server of a portable Bee.

mod original;
mod refusal;
mod relay;

use std::sync::Arc;

use axum::Router;
use axum::extract::{DefaultBodyLimit, Request, State};
use axum::http::{StatusCode, header};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use honeybee_core::Settings;
use honeybee_core::settings::PrivateAddresses;
use honeybee_net::HttpClient;
use honeybee_net::portable::wire;
use honeybee_net::render::Renderer;
use tokio::sync::Semaphore;

use self::refusal::refusal;
use crate::bearer::Bearer;

/// More than a job's options can come to.
const MAX_REQUEST_BYTES: usize = 2 << 20;

#[derive(Clone)]
pub struct Server {
    transport: Arc<Renderer>,
    allow_private: bool,
    token: Bearer,
    requests: Arc<Semaphore>,
    /// Each of these holds a whole page.
    pages: Arc<Semaphore>,
}

impl Server {
    pub fn new(token: &str, allow_private: bool) -> Self {
        let private_addresses =
            if allow_private { PrivateAddresses::Always } else { PrivateAddresses::Never };
        let transport = HttpClient::new(&Settings { private_addresses, ..Settings::stack() });
        Self {
            transport: Arc::new(Renderer::new(Arc::new(transport))),
            allow_private,
            token: Bearer::new(token),
            requests: Arc::new(Semaphore::new(relay::MAX_REQUESTS)),
            pages: Arc::new(Semaphore::new(original::MAX_PAGES)),
        }
    }

    pub fn router(&self) -> Router {
        Router::new()
            .route("/", post(original::crawl))
            .route(&format!("/{}", wire::PATH), get(relay::greet).post(relay::relay))
            .layer(DefaultBodyLimit::max(MAX_REQUEST_BYTES))
            .layer(middleware::from_fn_with_state(self.clone(), authenticate))
            .with_state(self.clone())
    }

    /// Ends the browser, if one was started.
    pub async fn close(&self) {
        self.transport.close().await;
    }
}

async fn authenticate(State(server): State<Server>, request: Request, next: Next) -> Response {
    if !server.token.is_offered_in(request.headers()) {
        let error = "send this Bee's HONEYBEE_BEE_TOKEN as `Authorization: Bearer TOKEN`";
        let challenge = [(header::WWW_AUTHENTICATE, "Bearer")];
        return (challenge, refusal(StatusCode::UNAUTHORIZED, error)).into_response();
    }
    next.run(request).await
}
