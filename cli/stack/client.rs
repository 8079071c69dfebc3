//! Calls to a stack's API, whose refusals come back as the errors that register met.

use std::fs::File;
use std::io::Write;
use std::sync::Arc;

use bytes::Bytes;
use honeybee_aws::{Api, Connection};
use honeybee_core::Hive;
use honeybee_register::Error;
use http::header::CONTENT_TYPE;
use http::{Method, Request, StatusCode};
use serde::Deserialize;
use serde::de::DeserializeOwned;

pub const IDEMPOTENCY_KEY: &str = "idempotency-key";

#[derive(Clone)]
pub struct Client {
    pub hive: Hive,
    pub api: Arc<Api>,
}

/// The reply to `POST /uploads`.
#[derive(Deserialize)]
pub struct UploadTarget {
    pub url: String,
    pub input: String,
}

#[derive(Deserialize)]
struct Problem {
    detail: String,
}

impl Client {
    /// `None` if the stack's callers write by themselves.
    pub fn of(connection: &Connection) -> Option<Self> {
        Some(Self { hive: connection.hive.clone(), api: connection.api.clone()? })
    }

    /// A key that lets a request be repeated without making a second job.
    pub fn idempotency_key(&self) -> String {
        format!("{:016x}{:016x}", self.hive.entropy.next(), self.hive.entropy.next())
    }

    /// The body of the reply. A 404 is [`Error::NoSuchJob`], for the id in `path`.
    pub async fn call(&self, method: Method, path: &str, json: Vec<u8>) -> Result<Bytes, Error> {
        let request = (Request::builder().method(method).uri(path))
            .header(CONTENT_TYPE, "application/json")
            .header(IDEMPOTENCY_KEY, self.idempotency_key());
        let request = request.body(json.into()).expect("a path holds only ids");
        let (head, body) = self.api.call(request).await?.into_parts();
        if head.status.is_success() {
            return Ok(body);
        }
        let Problem { detail } = parse(&body)?;
        Err(match (head.status, path.split('/').nth(2)) {
            (StatusCode::BAD_REQUEST, _) => Error::Invalid(detail),
            (StatusCode::CONFLICT, _) => Error::Conflict(detail),
            (StatusCode::NOT_FOUND, Some(id)) => Error::NoSuchJob(id.to_owned()),
            _ => failure("have the stack do it", detail),
        })
    }

    /// Returns the `input` that names the upload. `name` is for messages.
    pub async fn upload(&self, file: &File, name: &str) -> Result<String, Error> {
        let target = self.call(Method::POST, "/uploads", Vec::new()).await?;
        let UploadTarget { url, input } = parse(&target)?;
        self.api.upload(&url, file, name).await?;
        Ok(input)
    }
}

pub fn parse<T: DeserializeOwned>(reply: &[u8]) -> Result<T, Error> {
    serde_json::from_slice(reply).map_err(|cause| failure("read the stack's reply", cause))
}

fn failure(action: &str, cause: impl ToString) -> Error {
    let cure = "`honeybee doctor` checks the stack";
    honeybee_core::Error::blocked(action, cause.to_string(), cure).into()
}

/// An upload is made from a file, which can be read again for another try.
pub fn file_of(bytes: &[u8]) -> Result<File, Error> {
    let written = tempfile::tempfile().and_then(|mut file| file.write_all(bytes).map(|()| file));
    written.map_err(no_room)
}

pub fn no_room(cause: std::io::Error) -> Error {
    honeybee_core::Error::blocked("write a temporary file", cause, "See TMPDIR").into()
}
