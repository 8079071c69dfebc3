//! Who carries out the changes that a user asks for. Commands read a hive by themselves.

use async_trait::async_trait;
use axum::Router;
use honeybee_core::{Hive, Job, JobId, ScheduleId};
use honeybee_register::service::{self, Attachments, List};
use honeybee_register::{Error, JobRequest, NewLimits, api};

/// Each method does what its namesake in [`service`] does, and fails as that would.
#[async_trait]
pub trait Writer: Send + Sync {
    async fn submit(&self, request: JobRequest, lists: Vec<List>) -> Result<Job, Error>;
    async fn pause(&self, id: &JobId) -> Result<(), Error>;
    async fn resume(&self, id: &JobId, higher: NewLimits) -> Result<Job, Error>;
    async fn retry(&self, id: &JobId, higher: NewLimits) -> Result<Job, Error>;
    async fn cancel(&self, id: &JobId) -> Result<(), Error>;
    async fn delete(&self, id: &JobId) -> Result<(), Error>;
    async fn stop_schedule(&self, id: &ScheduleId) -> Result<(), Error>;

    /// Register's routes, for `serve`, with their changes made the same way.
    fn routes(&self) -> Router;
}

/// This process writes to the hive: a local one, or a stack of the first release.
pub struct Direct(pub Hive);

#[async_trait]
impl Writer for Direct {
    async fn submit(&self, request: JobRequest, lists: Vec<List>) -> Result<Job, Error> {
        service::submit(&self.0, request, Attachments { lists, idempotency: None }).await
    }

    async fn pause(&self, id: &JobId) -> Result<(), Error> {
        service::pause(&self.0, id).await.map(drop)
    }

    async fn resume(&self, id: &JobId, higher: NewLimits) -> Result<Job, Error> {
        service::resume(&self.0, id, higher.validate()?).await
    }

    async fn retry(&self, id: &JobId, higher: NewLimits) -> Result<Job, Error> {
        service::retry(&self.0, id, higher.validate()?).await
    }

    async fn cancel(&self, id: &JobId) -> Result<(), Error> {
        service::cancel(&self.0, id).await.map(drop)
    }

    async fn delete(&self, id: &JobId) -> Result<(), Error> {
        service::delete(&self.0, id).await
    }

    async fn stop_schedule(&self, id: &ScheduleId) -> Result<(), Error> {
        service::schedules::stop(&self.0, id.as_str()).await.map(drop)
    }

    fn routes(&self) -> Router {
        api::router(self.0.clone())
    }
}
