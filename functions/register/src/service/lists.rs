//! A new job's lists: checked while they are at hand, and then stored for its first step.

use std::io::{Read, Seek};

use honeybee_core::spec::ListSource;
use honeybee_core::upload::Upload;
use honeybee_core::{Hive, JobId, Segment, Spec, keys};
use honeybee_lists::{Source, Templates};
use sha2::{Digest, Sha256};

use crate::list_checks::check_size;
use crate::prepare::rows::{MAX_URLS, RowChecker, Rows};
use crate::{Error, JobRequest};

/// How `POST /uploads` names a list.
pub(crate) const UPLOAD_SCHEME: &str = "upload:";
/// The longest name of an upload, which is the longest path of a file.
const MAX_NAME_BYTES: usize = 4096;
/// A request cannot wait for millions. A fault in a later one still refuses the job, in its first
/// steps and before anything is queued.
const ROWS_CHECKED: usize = 10_000;
/// No plain list has shorter rows. So one in a request is checked whole, and one that is compressed
/// takes no longer than that.
const BYTES_PER_ROW_CHECKED: usize = 4;

/// A list that is at hand, and so is checked before the job exists.
pub struct List {
    /// What to call it in a message.
    pub name: String,
    pub source: Source,
}

fn remote_lists(request: &JobRequest) -> Result<Vec<ListSource>, Error> {
    request.input.iter().map(|input| remote_list(input)).collect()
}

fn remote_list(input: &str) -> Result<ListSource, Error> {
    let upload = input.strip_prefix(UPLOAD_SCHEME).and_then(|rest| {
        let (id, name) = rest.split_once('#').map_or((rest, None), |(id, name)| (id, Some(name)));
        let key = upload_key(id)?;
        // Callers can read a job's options, so these never hold the whole id. Only the key leads to
        // the upload.
        let name = name.map_or_else(|| format!("{UPLOAD_SCHEME}{}", &id[..8]), str::to_owned);
        (name.len() <= MAX_NAME_BYTES).then_some(ListSource::Stored { key, name })
    });
    match upload {
        Some(stored) => Ok(stored),
        None if input.len() > "s3://".len() && input.starts_with("s3://") => {
            Ok(ListSource::Outside(input.to_owned()))
        }
        _ => Err(Error::Invalid(format!(
            "input: {input:?} is neither an s3:// object or prefix nor what POST /uploads returned"
        ))),
    }
}

/// `None` if `id` is not the id of an upload. Whoever knows the id can use the list, and callers
/// can list the bucket, so the key is only its digest.
pub(crate) fn upload_key(id: &str) -> Option<String> {
    let is_id = id.len() == 32 && id.bytes().all(|byte| byte.is_ascii_hexdigit());
    is_id.then(|| keys::upload(&hex::encode(Sha256::digest(id))))
}

/// The keys of the uploads that were given a name, and so are for this job alone.
pub(crate) fn named_uploads(lists: Vec<ListSource>) -> impl Iterator<Item = String> {
    lists.into_iter().filter_map(|list| match list {
        ListSource::Stored { key, name } if !name.starts_with(UPLOAD_SCHEME) => {
            keys::is_upload(&key).then_some(key)
        }
        _ => None,
    })
}

fn check_count(templates: &Templates) -> Result<(), Error> {
    let count = match templates.count() {
        count if count <= MAX_URLS.into() => return Ok(()),
        u128::MAX => "over 10^38".to_owned(),
        count => count.to_string(),
    };
    Err(Error::Invalid(format!(
        "--var: the combinations come to {count} URLs, and a job takes at most {MAX_URLS}. Give \
         fewer values, or split the job"
    )))
}

/// Reads the lists as the job would, so that a bad line refuses it before it exists.
pub async fn check(spec: &Spec, request: &JobRequest, lists: &[List]) -> Result<(), Error> {
    let mut more = !remote_lists(request)?.is_empty();
    if spec.checksum_column.is_some() && lists.is_empty() && !more {
        return Err(Error::Invalid(
            "--checksum-column needs a list that has it. Give one with -i".into(),
        ));
    }
    let mut checker = RowChecker::new(spec);
    // Without --var too, where it finds a `{NAME}` whose values were forgotten.
    let templates = request.templates()?;
    if templates.fills_a_body() && (more || !lists.is_empty()) {
        return Err(Error::Invalid(
            "--var: the body has variables, which the URLs of a list do not get. Give the URLs \
             themselves, and no list"
                .into(),
        ));
    }
    if request.var.is_empty() {
        checker.check(Rows::of_urls(request.urls.clone())).await?;
    } else {
        check_count(&templates)?;
        more |= templates.count() > ROWS_CHECKED as u128;
        checker.check(Rows::of_templates(templates).take(ROWS_CHECKED)).await?;
    }
    for List { name, source } in lists {
        let unreadable = |cause| Error::Invalid(format!("{name} cannot be read: {cause}"));
        let (copy, most) = match source {
            Source::Memory(bytes) => (
                Source::Memory(bytes.clone()),
                ROWS_CHECKED.max(bytes.len() / BYTES_PER_ROW_CHECKED),
            ),
            Source::File(file) => {
                check_size(name, file.metadata().map_err(unreadable)?.len())?;
                (Source::File(file.try_clone().map_err(unreadable)?), usize::MAX)
            }
        };
        let before = checker.rows();
        checker.check(Rows::of_list(spec, name, copy).await?.take(most)).await?;
        more |= checker.rows() - before == most as u64;
    }
    if more { Ok(()) } else { checker.finish().map(drop) }
}

pub async fn store(
    hive: &Hive,
    id: &JobId,
    request: &JobRequest,
    lists: Vec<List>,
) -> Result<Vec<ListSource>, Error> {
    let (mut stored, key) = (Vec::new(), keys::lists(id) + "urls");
    if !request.var.is_empty() {
        let templates = request.templates()?;
        stored.push(ListSource::Templates(Segment::single(hive, id, key, &templates).await?));
    } else if !request.urls.is_empty() {
        stored.push(ListSource::Urls(Segment::single(hive, id, key, &request.urls).await?));
    }
    for (number, List { name, source }) in lists.into_iter().enumerate() {
        let key = format!("{}{number}", keys::lists(id));
        let mut upload = Upload::new(hive.store.clone(), id.clone(), key.clone());
        match source {
            Source::Memory(bytes) => upload.write(&bytes).await?,
            Source::File(mut file) => {
                let unreadable = |cause| Error::Invalid(format!("{name} cannot be read: {cause}"));
                file.rewind().map_err(unreadable)?;
                let mut piece = vec![0; 1 << 20];
                while let length @ 1.. = file.read(&mut piece).map_err(unreadable)? {
                    upload.write(&piece[..length]).await?;
                }
            }
        }
        upload.finish().await?;
        stored.push(ListSource::Stored { key, name });
    }
    stored.extend(remote_lists(request)?);
    Ok(stored)
}
