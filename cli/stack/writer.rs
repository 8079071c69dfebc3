//! A user's changes, as calls to a stack's API.

use async_trait::async_trait;
use axum::Router;
use honeybee_core::{Job, JobId, ScheduleId};
use honeybee_lists::Source;
use honeybee_register::api::{MAX_SUBMISSION_BYTES, too_large};
use honeybee_register::service::{self, List};
use honeybee_register::{Error, JobRequest, NewLimits, Submission};
use http::Method;
use serde::Deserialize;
use serde_json::json;

use super::client::{Client, file_of, parse};
use super::relay;
use crate::writer::Writer;

/// A larger submission is uploaded. Lambda takes 6 MB, after API Gateway has escaped the JSON.
const MAX_INLINE_BYTES: usize = 1 << 20;

#[derive(Deserialize)]
struct Created {
    id: JobId,
}

#[async_trait]
impl Writer for Client {
    async fn submit(&self, mut request: JobRequest, lists: Vec<List>) -> Result<Job, Error> {
        // Here, where the lists are at hand and no call has to wait for them.
        service::check(&self.hive, &request, &lists).await?;
        let mut uploads = Vec::new();
        for List { name, source } in lists {
            let file = match source {
                Source::File(file) => file,
                Source::Memory(bytes) => file_of(&bytes)?,
            };
            if !file.metadata().is_ok_and(|file| file.len() == 0) {
                uploads.push(format!("{}#{name}", self.upload(&file, &name).await?));
            }
        }
        request.input.splice(..0, uploads);

        let mut body = serde_json::to_vec(&Submission::of(&request)).expect("it is plain data");
        if body.len() as u64 > MAX_SUBMISSION_BYTES {
            return Err(too_large());
        }
        if body.len() > MAX_INLINE_BYTES {
            let upload = self.upload(&file_of(&body)?, "the job").await?;
            body = json!({ "upload": upload }).to_string().into();
        }
        let reply = self.call(Method::POST, "/submissions", body).await.map_err(explain)?;
        self.job(&parse::<Created>(&reply)?.id).await
    }

    async fn pause(&self, id: &JobId) -> Result<(), Error> {
        self.call(Method::POST, &format!("/jobs/{id}/pause"), Vec::new()).await.map(drop)
    }

    async fn resume(&self, id: &JobId, higher: NewLimits) -> Result<Job, Error> {
        self.run_again(id, "resume", higher).await
    }

    async fn retry(&self, id: &JobId, higher: NewLimits) -> Result<Job, Error> {
        self.run_again(id, "retry", higher).await
    }

    async fn cancel(&self, id: &JobId) -> Result<(), Error> {
        self.call(Method::POST, &format!("/jobs/{id}/cancel"), Vec::new()).await.map(drop)
    }

    async fn delete(&self, id: &JobId) -> Result<(), Error> {
        self.remove(&format!("/jobs/{id}")).await
    }

    async fn stop_schedule(&self, id: &ScheduleId) -> Result<(), Error> {
        self.remove(&format!("/schedules/{id}")).await
    }

    fn routes(&self) -> Router {
        relay::router(self.clone())
    }
}

impl Client {
    async fn job(&self, id: &JobId) -> Result<Job, Error> {
        let job = self.hive.job(id).await?;
        job.map(|job| job.value).ok_or_else(|| Error::NoSuchJob(id.to_string()))
    }

    async fn run_again(&self, id: &JobId, verb: &str, higher: NewLimits) -> Result<Job, Error> {
        let body = serde_json::to_vec(&higher).expect("limits are plain data");
        let before = self.job(id).await?;
        let called = self.call(Method::POST, &format!("/jobs/{id}/{verb}"), body).await;
        let after = self.job(id).await?;
        let has_changed = (after.round, after.limits) != (before.round, before.limits);
        match called {
            // A try whose answer was lost has done it, and so its repeat was refused.
            Err(Error::Conflict(_)) if has_changed => Ok(after),
            called => called.map(|_| after),
        }
    }

    /// What is gone already is no error.
    async fn remove(&self, path: &str) -> Result<(), Error> {
        match self.call(Method::DELETE, path, Vec::new()).await {
            Ok(_) | Err(Error::NoSuchJob(_)) => Ok(()),
            Err(error) => Err(error),
        }
    }
}

/// This command has passed the job, so a stack that finds it invalid is most likely older.
fn explain(error: Error) -> Error {
    match error {
        Error::Invalid(why) => Error::Invalid(format!(
            "the stack refused the job: {why}\nIt may be older than this command. `honeybee \
             doctor` tells, and `honeybee deploy` upgrades it"
        )),
        error => error,
    }
}
