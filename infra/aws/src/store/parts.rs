//! Drafts, as multipart uploads.

use std::time::Duration;

use aws_sdk_s3::types::{CompletedMultipartUpload, CompletedPart, Part};
use bytes::Bytes;
use honeybee_core::ports::{Draft, Label, Placed, Store};
use honeybee_core::{Error, Result};

use super::{S3Store, content_type, metadata, time_to_send, within};
use crate::fault::Fault;

const MAX_PARTS: u32 = 10_000;
const TOO_LARGE: &str = "it is over 429 GiB, the most that 10,000 parts hold";
const MIN_PART_BYTES: i64 = 5 << 20;
/// S3 may take minutes to join the parts.
const TIME_TO_COMPLETE: Duration = Duration::from_secs(300);

/// A part is held in memory, so parts start small. They grow so that the last allowed one still
/// ends beyond 400 GiB.
pub fn size(parts_before: u32) -> usize {
    (1 + parts_before as usize / 1000) * (8 << 20)
}

impl S3Store {
    pub(super) async fn create_upload(&self, key: &str, label: &Label) -> Result<Draft> {
        let client = self.bucket.client().await?;
        let request = (client.create_multipart_upload().bucket(&self.bucket.name))
            .key(self.locate(key)?)
            .set_content_type(content_type(label))
            .set_metadata(metadata(label));
        let upload = request.send().await.map_err(|e| self.failed("write", key, e))?;
        Ok(Draft { id: upload.upload_id.unwrap_or_default(), parts: 0, size: 0 })
    }

    pub(super) async fn upload_part(&self, key: &str, draft: &Draft, part: Bytes) -> Result<()> {
        if draft.parts >= MAX_PARTS {
            let cure = "Set --max-size below that, or download it to a folder";
            return Err(Error::blocked(format!("write {}", self.address(key)), TOO_LARGE, cure));
        }
        let timeouts = time_to_send(&part);
        let client = self.bucket.client().await?;
        let request = (client.upload_part().bucket(&self.bucket.name))
            .key(self.locate(key)?)
            .upload_id(&draft.id)
            .part_number(draft.parts as i32 + 1)
            .body(part.into());
        let sent = request.customize().config_override(timeouts).send().await;
        sent.map(drop).map_err(|e| self.failed("write", key, e))
    }

    pub(super) async fn complete_upload(
        &self,
        key: &str,
        draft: &Draft,
        label: &Label,
    ) -> Result<Placed> {
        let parts = self.counted_parts(key, draft).await?;
        // S3 makes no object of no parts.
        if parts.is_empty() {
            let placed = self.put(key, Bytes::new(), label).await?;
            if placed == Placed::Created {
                self.abort_upload(key, draft).await?;
            }
            return Ok(placed);
        }
        let client = self.bucket.client().await?;
        let request = (client.complete_multipart_upload().bucket(&self.bucket.name))
            .key(self.locate(key)?)
            .upload_id(&draft.id)
            .set_if_none_match(self.condition())
            .multipart_upload(CompletedMultipartUpload::builder().set_parts(Some(parts)).build());
        let sent = request.customize().config_override(within(TIME_TO_COMPLETE)).send().await;
        drop(client);
        match sent.map_err(Fault::from) {
            Ok(_) => Ok(Placed::Created),
            Err(fault) if fault.status == Some(412) || fault.is("PreconditionFailed") => {
                Ok(Placed::Taken)
            }
            // A rival finished first, or the SDK repeated a call of ours that had landed.
            Err(fault)
                if !self.replaces
                    && matches!(fault.status, Some(404 | 409))
                    && self.stat(key).await?.is_some() =>
            {
                Ok(Placed::Taken)
            }
            Err(fault) => Err(self.failed("write", key, fault)),
        }
    }

    /// The parts that `draft` counts. A worker that died may have written more.
    async fn counted_parts(&self, key: &str, draft: &Draft) -> Result<Vec<CompletedPart>> {
        let client = self.bucket.client().await?;
        let request = client.list_parts().bucket(&self.bucket.name).key(self.locate(key)?);
        let listed = request.upload_id(&draft.id).into_paginator().items().send().try_collect();
        let mut parts: Vec<Part> = listed.await.map_err(|e| self.failed("write", key, e))?;
        parts.retain(|part| part.part_number.is_some_and(|number| number <= draft.parts as i32));

        let size: i64 = parts.iter().filter_map(Part::size).sum();
        if parts.len() != draft.parts as usize || size.unsigned_abs() != draft.size {
            return Err(Error::Missing(format!("a part of {}", self.address(key))));
        }
        // S3 refuses this too, but not every server that speaks its protocol does.
        if parts.iter().rev().skip(1).filter_map(Part::size).any(|size| size < MIN_PART_BYTES) {
            return Err(Error::damaged(self.address(key), "a part before its last is under 5 MiB"));
        }
        let completed = |part: Part| {
            CompletedPart::builder().set_part_number(part.part_number).set_e_tag(part.e_tag).build()
        };
        Ok(parts.into_iter().map(completed).collect())
    }

    pub(super) async fn abort_upload(&self, key: &str, draft: &Draft) -> Result<()> {
        let client = self.bucket.client().await?;
        let request = client.abort_multipart_upload().bucket(&self.bucket.name);
        let sent = request.key(self.locate(key)?).upload_id(&draft.id).send().await;
        match sent.map_err(Fault::from) {
            Err(fault) if !fault.is("NoSuchUpload") => Err(self.failed("abandon", key, fault)),
            _ => Ok(()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_parts_hold_as_much_as_the_refusal_of_one_more_says() {
        let gib = (0..MAX_PARTS).map(|before| size(before) as u64).sum::<u64>() >> 30;
        assert!(TOO_LARGE.contains(&format!(" {gib} GiB")), "{gib}");
    }
}
