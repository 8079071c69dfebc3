//! A step's pack: a WARC 1.1 file with one gzip member for each record, so that any one body can
//! be read by range.

use honeybee_core::record::WarcPlace;
use honeybee_core::upload::Upload;
use honeybee_core::{Hive, JobId, Request, Result};
use tokio::sync::Mutex;

use crate::warc::{self, Capture, Identity};

pub struct Pack {
    hive: Hive,
    /// `None` once it is finished.
    upload: Mutex<Option<Upload>>,
}

impl Pack {
    pub fn new(hive: &Hive, job: &JobId, key: String) -> Self {
        let upload = Upload::new(hive.store.clone(), job.clone(), key);
        Self { hive: hive.clone(), upload: Mutex::new(Some(upload)) }
    }

    /// Adds the response to `last`, where the redirects of `first` ended. A request that is no plain
    /// `GET` follows it: `last`, or else `first`.
    pub async fn add(
        &self,
        capture: Capture<'_>,
        first: &Request,
        last: &Request,
    ) -> Result<WarcPlace> {
        let identity = self.identity();
        let mut members = warc::response(&identity, &capture);
        let length = members.len() as u64;
        if !first.is_plain_get() {
            let own = warc::identity(&self.hive, &identity.date);
            let (request, answer) =
                if last.is_plain_get() { (first, None) } else { (last, Some(&*identity.id)) };
            members.extend(warc::request(&own, request, answer));
        }
        Ok(WarcPlace { length, ..self.add_member(&members).await? })
    }

    /// Adds a record that is compressed already.
    pub async fn add_member(&self, member: &[u8]) -> Result<WarcPlace> {
        let mut upload = self.upload.lock().await;
        let upload = upload.as_mut().expect("a pack is finished after its last request");
        if upload.position() == 0 {
            upload.write(&warc::warcinfo(&self.identity())).await?;
        }
        let offset = upload.position();
        upload.write(member).await?;
        Ok(WarcPlace { key: upload.key().to_owned(), offset, length: member.len() as u64 })
    }

    fn identity(&self) -> Identity {
        warc::identity(&self.hive, &self.hive.wall().to_string())
    }

    pub async fn finish(&self) -> Result<()> {
        match self.upload.lock().await.take() {
            Some(upload) => upload.finish().await,
            None => Ok(()),
        }
    }
}
