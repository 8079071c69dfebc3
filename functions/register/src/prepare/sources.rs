//! Gets a job's lists from where they are kept.

use std::io::Write;
use std::sync::Arc;

use futures::TryStreamExt;
use honeybee_core::ports::{MAX_OBJECTS, Store};
use honeybee_core::spec::ListSource;
use honeybee_core::upload::download;
use honeybee_core::{Hive, Spec};
use honeybee_lists::Source;

use super::rows::Rows;
use crate::Error;
use crate::list_checks::{check_size, missing};

const MAX_LISTS: usize = 10_000;
/// A larger list is copied to a temporary file.
const MAX_BYTES_IN_MEMORY: u64 = 8 << 20;

/// A bucket that cannot be read is the user's to mend, so it refuses the job.
fn refuse_if_lasting(error: honeybee_core::Error) -> Error {
    if error.is_transient() { error.into() } else { Error::Invalid(error.to_string()) }
}

/// The bucket of an `s3://` address, and the key in it.
async fn bucket<'a>(hive: &Hive, address: &'a str) -> Result<(Arc<dyn Store>, &'a str), Error> {
    let path = address.trim_start_matches("s3://");
    let (bucket, key) = path.split_once('/').unwrap_or((path, ""));
    let store = hive.outside.open(&format!("s3://{bucket}")).await.map_err(refuse_if_lasting)?;
    Ok((store, key))
}

/// Replaces each prefix by the objects under it, in the order of their keys.
pub async fn expand(hive: &Hive, lists: &[ListSource]) -> Result<Vec<ListSource>, Error> {
    let mut expanded = Vec::new();
    for list in lists {
        match list {
            ListSource::Outside(address) => {
                expanded.extend(objects(hive, address).await?.into_iter().map(ListSource::Outside));
            }
            other => expanded.push(other.clone()),
        }
    }
    Ok(expanded)
}

async fn objects(hive: &Hive, address: &str) -> Result<Vec<String>, Error> {
    let (store, key) = bucket(hive, address).await?;
    let is_folder = key.is_empty() || key.ends_with('/');
    if !is_folder && store.stat(key).await.map_err(refuse_if_lasting)?.is_some() {
        return Ok(vec![address.to_owned()]);
    }
    let prefix = if is_folder { key.to_owned() } else { format!("{key}/") };
    let mut keys: Vec<String> = Vec::new();
    loop {
        let listed = store.list(&prefix, keys.last().map(String::as_str));
        let more = listed.await.map_err(refuse_if_lasting)?;
        let is_all = more.len() < MAX_OBJECTS;
        keys.extend(more);
        if keys.len() > MAX_LISTS {
            return Err(Error::Invalid(format!(
                "{address} has over {MAX_LISTS} objects. Name fewer"
            )));
        }
        if is_all {
            break;
        }
    }
    // Spark and Athena leave markers such as `_SUCCESS` beside their output.
    let is_marker = |key: &String| {
        key.rsplit('/').next().is_none_or(|name| name.is_empty() || name.starts_with(['_', '.']))
    };
    keys.retain(|key| !is_marker(key));
    if keys.is_empty() {
        return Err(Error::Invalid(format!("there is no object at or under {address}")));
    }
    Ok(keys.iter().map(|key| store.address(key)).collect())
}

pub async fn open(hive: &Hive, spec: &Spec, list: &ListSource) -> Result<Rows, Error> {
    let (name, source) = match list {
        ListSource::Urls(section) => return Ok(Rows::of_urls(section.read(hive).await?)),
        ListSource::Templates(section) => return Ok(Rows::of_templates(section.read(hive).await?)),
        ListSource::Stored { key, name } => (name, fetch(hive.store.clone(), key, name).await?),
        ListSource::Outside(address) => {
            let (store, key) = bucket(hive, address).await?;
            (address, fetch(store, key, address).await?)
        }
    };
    Rows::of_list(spec, name, source).await
}

async fn fetch(store: Arc<dyn Store>, key: &str, name: &str) -> Result<Source, Error> {
    let stat = store.stat(key).await.map_err(refuse_if_lasting)?;
    let size = check_size(name, stat.ok_or_else(|| missing(name))?.size)?;
    if size <= MAX_BYTES_IN_MEMORY {
        return Ok(Source::Memory(store.read(key, 0..size.max(1)).await?));
    }
    let no_room = |cause| {
        let cure = "Make room in the temporary folder, or gzip the list";
        honeybee_core::Error::blocked(format!("copy {name} to a temporary file"), cause, cure)
    };
    let mut file = tempfile::tempfile().map_err(no_room)?;
    let mut pieces = download(store, key.to_owned(), 0..size);
    while let Some(piece) = pieces.try_next().await? {
        file.write_all(&piece).map_err(no_room)?;
    }
    Ok(Source::File(file))
}
