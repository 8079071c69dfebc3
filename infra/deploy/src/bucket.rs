//! Finds and removes a bucket of the target's account, and never another's of the same name.

use aws_sdk_s3::types::{Delete, ObjectIdentifier};
use honeybee_aws::Fault;

use crate::Progress;
use crate::error::{During, Error, Result};
use crate::target::Target;

const OBJECTS_PER_REPORT: usize = 100_000;

pub async fn exists(target: &Target, name: &str) -> Result<bool> {
    let head = target.s3.head_bucket().bucket(name).expected_bucket_owner(&target.account);
    match head.send().await.map_err(Fault::from) {
        Ok(_) => Ok(true),
        Err(fault) if fault.status == Some(404) => Ok(false),
        Err(fault) if fault.status == Some(403) => Err(Error::Failed(format!(
            "you may not use the bucket {name}. Either your credentials are not an \
             administrator's, or it belongs to another account than {}",
            target.account
        ))),
        Err(fault) => Err(Error::of(&format!("look for the bucket {name}"), fault)),
    }
}

/// Removes the bucket with its unfinished uploads, and every version of every object.
pub async fn remove(target: &Target, name: &str, progress: Progress<'_>) -> Result<()> {
    let (s3, owner, action) = (&target.s3, &target.account, format!("remove the bucket {name}"));
    loop {
        let listing = s3.list_multipart_uploads().bucket(name).expected_bucket_owner(owner);
        let uploads = listing.send().await.during(&action)?.uploads.unwrap_or_default();
        if uploads.is_empty() {
            break;
        }
        for upload in uploads {
            let abort = s3.abort_multipart_upload().bucket(name).expected_bucket_owner(owner);
            let abort = abort.set_key(upload.key).set_upload_id(upload.upload_id);
            abort.send().await.during(&action)?;
        }
    }
    let mut removed = 0;
    loop {
        let listing = s3.list_object_versions().bucket(name).expected_bucket_owner(owner);
        let page = listing.send().await.during(&action)?;
        let versions = page.versions().iter().map(|found| (found.key(), found.version_id()));
        let markers = page.delete_markers().iter().map(|found| (found.key(), found.version_id()));
        let objects: Vec<_> = versions.chain(markers).collect();
        if objects.is_empty() {
            break;
        }
        delete_objects(target, name, &objects).await?;
        removed += objects.len();
        if removed % OBJECTS_PER_REPORT < objects.len() {
            progress(&format!("  removed  {removed} objects"));
        }
    }
    s3.delete_bucket().bucket(name).expected_bucket_owner(owner).send().await.during(&action)?;
    Ok(())
}

/// Takes the keys and versions of one page of a listing.
pub async fn delete_objects(
    target: &Target,
    bucket: &str,
    objects: &[(Option<&str>, Option<&str>)],
) -> Result<()> {
    let identifiers = objects.iter().filter_map(|&(key, version)| {
        ObjectIdentifier::builder().key(key?).set_version_id(version.map(Into::into)).build().ok()
    });
    let batch = Delete::builder().set_objects(Some(identifiers.collect())).quiet(true);
    let call = target.s3.delete_objects().bucket(bucket).expected_bucket_owner(&target.account);
    let call = call.delete(batch.build().expect("its objects are set"));
    let action = format!("remove objects from the bucket {bucket}");
    match call.send().await.during(&action)?.errors().first() {
        Some(error) => Err(Error::of(&action, Fault::of_member(error.code(), error.message()))),
        None => Ok(()),
    }
}
