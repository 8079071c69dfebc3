//! Turns whatever a route fails with into the API's form of an error.

use axum::extract::rejection::{BytesRejection, PathRejection, QueryRejection};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use honeybee_register::api::Problem;

use crate::exit::Refusal;

pub type Result<T> = std::result::Result<T, Error>;

pub struct Error(Problem);

impl Error {
    pub fn new(status: StatusCode, detail: impl Into<String>) -> Self {
        Self(Problem::new(status, detail))
    }

    pub fn into_parts(self) -> (StatusCode, String) {
        (self.0.status, self.0.detail)
    }
}

impl<E: Into<anyhow::Error>> From<E> for Error {
    fn from(error: E) -> Self {
        let error: anyhow::Error = error.into();
        let status = if error.is::<Refusal>() {
            StatusCode::BAD_REQUEST
        } else {
            StatusCode::INTERNAL_SERVER_ERROR
        };
        let known = known::<honeybee_register::Error>(error)
            .or_else(known::<honeybee_core::Error>)
            .or_else(known::<BytesRejection>)
            .or_else(known::<PathRejection>)
            .or_else(known::<QueryRejection>);
        Self(known.unwrap_or_else(|other| Problem::new(status, format!("{other:#}"))))
    }
}

/// The error as register's routes would answer it, if it is an `E`.
fn known<E>(error: anyhow::Error) -> anyhow::Result<Problem>
where
    E: Into<Problem> + std::error::Error + Send + Sync + 'static,
{
    error.downcast::<E>().map(Into::into)
}

impl IntoResponse for Error {
    fn into_response(self) -> Response {
        self.0.into_response()
    }
}
