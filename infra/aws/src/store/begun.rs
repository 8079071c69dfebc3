//! The multipart uploads that this process has begun and not ended. S3 bills for their parts, and
//! cannot say whose they are.

use std::sync::Arc;

use honeybee_core::ports::{Draft, Label};
use honeybee_core::{Error, JobId, Result};
use tokio::sync::Mutex;

use super::S3Store;

#[derive(Clone, Default)]
pub struct Begun(Arc<Mutex<Vec<(JobId, String, Draft)>>>);

impl Begun {
    /// The request runs to its end even if the caller is interrupted, and [`Self::of`] waits for it.
    pub async fn add(
        &self,
        store: &S3Store,
        key: &str,
        owner: &JobId,
        label: &Label,
    ) -> Result<Draft> {
        let mut drafts = self.0.clone().lock_owned().await;
        let (store, key, owner, label) =
            (store.clone(), key.to_owned(), owner.clone(), label.clone());
        let request = tokio::spawn(async move {
            let draft = store.create_upload(&key, &label).await?;
            drafts.push((owner, key, draft.clone()));
            Ok(draft)
        });
        request.await.map_err(|cause| Error::unavailable("begin an upload", cause))?
    }

    pub async fn forget(&self, ended: &Draft) {
        self.0.lock().await.retain(|(_, _, draft)| draft.id != ended.id);
    }

    /// Each draft of `owner`, after its key.
    pub async fn of(&self, owner: &JobId) -> Vec<(String, Draft)> {
        let drafts = self.0.lock().await;
        let owned = drafts.iter().filter(|(job, ..)| job == owner);
        owned.map(|(_, key, draft)| (key.clone(), draft.clone())).collect()
    }
}
