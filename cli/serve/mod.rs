//! What `honeybee serve` answers: the web page, register's routes, and the routes that only it has.
//!
//! Those read a whole job, or need the Bee's code, which is more than one call to a Lambda can do.
//! `docs/openapi.json` describes them under the tag `serve`, but for those that follow Firecrawl's API.

mod assets;
mod error;
mod firecrawl;
mod guard;
mod index;
mod lookup;
mod preview;
mod reports;
mod search;

use std::sync::Arc;

use axum::extract::rejection::QueryRejection;
use axum::extract::{FromRequestParts, Query, State};
use axum::http::request::Parts;
use axum::routing::{get, post};
use axum::{Json, Router, middleware};
use honeybee_core::{Hive, Job};
use honeybee_register::{Reopened, api, service};
use serde_json::{Value, json};
use tokio::sync::Semaphore;

use self::error::{Error, Result};
pub use self::guard::{TOKEN_VARIABLE, token};
use self::index::Indexes;
use crate::backend::Backend;
use crate::bearer::Bearer;

/// What the routes share.
struct Server {
    backend: Arc<Backend>,
    stack: Option<String>,
    indexes: Arc<Indexes>,
    previews: Semaphore,
    reports: Arc<Semaphore>,
}

type Shared = State<Arc<Server>>;
/// A request's query. The route takes a bad one too, so as to refuse it in the API's form.
type QueryResult<T> = std::result::Result<Query<T>, QueryRejection>;

pub fn router(backend: Backend, stack: Option<String>, token: Option<Bearer>) -> Router {
    let (hive, routes) = (backend.hive.clone(), backend.writer.routes());
    let server = Server {
        backend: Arc::new(backend),
        stack,
        indexes: Indexes::start(hive),
        previews: Semaphore::new(preview::AT_ONCE),
        reports: Arc::new(Semaphore::new(reports::AT_ONCE)),
    };
    Router::new()
        .route("/", get(assets::page))
        .route("/page/keys.js", get(assets::keys))
        .route("/page/{name}", get(assets::file))
        .route("/hive", get(describe))
        .route("/try", post(preview::preview))
        .route("/jobs/{id}/request", get(reopen))
        .route("/jobs/{id}/progress", get(search::progress))
        .route("/jobs/{id}/records", get(search::records))
        .route("/jobs/{id}/hosts", get(search::hosts))
        .route("/jobs/{id}/lookup", get(lookup::lookup))
        .route("/jobs/{id}/body", get(lookup::body))
        .route("/jobs/{id}/reports/{report}", get(reports::download))
        .merge(firecrawl::routes())
        .method_not_allowed_fallback(api::wrong_method)
        .with_state(Arc::new(server))
        .merge(routes)
        .layer(middleware::from_fn_with_state(token, guard::guard))
}

impl Server {
    fn hive(&self) -> &Hive {
        &self.backend.hive
    }
}

async fn describe(State(server): Shared) -> Json<Value> {
    Json(json!({ "stack": server.stack, "flags": server.backend.flags }))
}

async fn reopen(State(server): Shared, Named(job): Named) -> Result<Json<Reopened>> {
    Ok(Json(honeybee_register::reopen(server.hive(), &job).await?))
}

/// The job that the path names, by id or by name.
struct Named(Job);

impl FromRequestParts<Arc<Server>> for Named {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, server: &Arc<Server>) -> Result<Self> {
        #[derive(serde::Deserialize)]
        struct Reference {
            id: String,
        }
        let path = axum::extract::Path::<Reference>::from_request_parts(parts, server).await?;
        Ok(Self(service::find(server.hive(), Some(&path.id)).await?))
    }
}
