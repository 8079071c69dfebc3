//! Reads a record's body back.

use bytes::Bytes;
use futures::stream::{self, BoxStream};
use futures::{StreamExt, TryStreamExt};
use honeybee_hive::record::Record;
use honeybee_hive::upload::download;
use honeybee_hive::{Error, Hive, Result, keys};
use sha2::{Digest, Sha256};

use crate::fetch::{coding, unpack};

/// The decoded body, or `None` if none was stored. The stream ends with an error if the body is
/// not the one that the record describes.
pub async fn read_body(
    hive: &Hive,
    record: &Record,
) -> Result<Option<BoxStream<'static, Result<Bytes>>>> {
    let (address, body) = if let Some(place) = &record.warc {
        let address = hive.store.address(&place.key);
        let range = place.offset..place.offset + place.length;
        let member = hive.store.read(&place.key, range).await?;
        let (headers, payload) =
            unpack::read_member(&member).map_err(|cause| Error::damaged(&address, cause))?;
        let decoded = coding::decode(&headers, stream::iter([Ok(payload)]).boxed());
        (address.clone(), decoded.map_err(move |cause| Error::damaged(&address, cause)).boxed())
    } else if let Some(path) = &record.path {
        let (store, key) = match path.strip_prefix(&hive.store.address(keys::FILES)) {
            Some(name) => (hive.store.clone(), format!("{}{name}", keys::FILES)),
            None => {
                let (place, key) = path.rsplit_once('/').unwrap_or(("", path));
                (hive.outside.open(place).await?, key.to_owned())
            }
        };
        let stat = store.stat(&key).await?.ok_or_else(|| Error::Missing(path.clone()))?;
        (path.clone(), download(store, key, 0..stat.size))
    } else {
        return Ok(None);
    };

    let state = (body, Sha256::new(), record.sha256.clone(), address);
    let checked = stream::try_unfold(state, |(mut body, mut digest, expected, address)| async {
        match body.try_next().await? {
            Some(piece) => {
                digest.update(&piece);
                Ok(Some((piece, (body, digest, expected, address))))
            }
            None if expected.is_none_or(|hex| hex == hex::encode(digest.finalize())) => Ok(None),
            None => Err(Error::damaged(address, "it is no longer the body that was fetched")),
        }
    });
    Ok(Some(checked.boxed()))
}
