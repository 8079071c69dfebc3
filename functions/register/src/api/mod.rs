//! The HTTP API, as `docs/openapi.json` describes it. API Gateway and `honeybee serve` both put
//! their own authentication in front of this router.

mod bees;
mod jobs;
mod problem;
mod reply_limit;
mod results;
mod schedules;
mod submissions;
mod uploads;

use axum::Router;
use axum::extract::DefaultBodyLimit;
use axum::http::StatusCode;
use axum::routing::{delete, get, post, put};
use honeybee_core::Hive;
pub use problem::Problem;
pub use submissions::{MAX_SUBMISSION_BYTES, too_large};

/// What Lambda can be handed, after the encoding that API Gateway adds.
pub const MAX_BODY_BYTES: usize = 4 << 20;

pub fn router(hive: Hive) -> Router {
    Router::new()
        .route("/jobs", get(jobs::list).post(jobs::create))
        .route("/jobs/{id}", get(jobs::status).delete(jobs::delete))
        .route("/jobs/{id}/results", get(results::page))
        .route("/jobs/{id}/record", get(results::part))
        .route("/jobs/{id}/pause", post(jobs::pause))
        .route("/jobs/{id}/resume", post(jobs::resume))
        .route("/jobs/{id}/cancel", post(jobs::cancel))
        .route("/jobs/{id}/retry", post(jobs::retry))
        .route("/submissions", post(submissions::create))
        .route("/bees", get(bees::list))
        .route("/schedules", get(schedules::list))
        .route("/schedules/{id}", delete(schedules::stop))
        .route("/uploads", post(uploads::create))
        .route("/uploads/{id}", put(uploads::receive))
        .fallback(async || Problem::new(StatusCode::NOT_FOUND, "there is no such route; try /jobs"))
        .method_not_allowed_fallback(wrong_method)
        .layer(DefaultBodyLimit::max(MAX_BODY_BYTES))
        .with_state(hive)
}

/// The [`router`] of a Lambda function, none of whose replies is too large for Lambda.
pub fn lambda_router(hive: Hive) -> Router {
    router(hive).layer(axum::middleware::from_fn(reply_limit::enforce))
}

pub async fn wrong_method() -> Problem {
    Problem::new(StatusCode::METHOD_NOT_ALLOWED, "this route does not take that method")
}
