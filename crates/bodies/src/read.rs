//! Reads bodies back: that of one record, or all of a job's in few requests.

use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use futures::stream::{self, BoxStream};
use futures::{StreamExt, TryStreamExt};
use honeybee_core::ports::Store;
use honeybee_core::record::WarcPlace;
use honeybee_core::upload::download;
use honeybee_core::{Error, Hive, Job, Record, Result, keys};
use honeybee_net::coding;
use sha2::{Digest, Sha256};

use crate::unpack;

/// The most that one request reads ahead. A larger body is read when it is asked for.
const SPAN_BYTES: u64 = 4 << 20;
/// Reading past this much that no one wants is quicker than another request.
const GAP_BYTES: u64 = 256 << 10;
const PARALLEL_READS: usize = 8;

pub type Body = BoxStream<'static, Result<Bytes>>;

/// A record, with the means to read its body.
pub struct StoredBody {
    pub record: Record,
    /// Its member of a pack, or its file, if that has been read ahead.
    ahead: Option<Bytes>,
}

/// A response as a pack holds it, and what its WARC header says.
pub struct Member {
    pub gzipped: Bytes,
    pub id: String,
    pub url: String,
    pub date: String,
    pub payload_digest: String,
}

/// The decoded body, or `None` if none was stored. The stream ends with an error if the body is
/// not the one that the record describes.
pub async fn read_body(hive: &Hive, record: &Record) -> Result<Option<Body>> {
    body_of(hive, record, None).await
}

/// Every record of a job, not quite in order. The bodies that are `wanted` are read ahead,
/// neighbours in a pack together.
pub fn read_all<'a>(
    hive: &'a Hive,
    job: &'a Job,
    wanted: fn(&Record) -> bool,
) -> BoxStream<'a, Result<StoredBody>> {
    let spans = move |page| stream::iter(Span::all(page, wanted)).map(Result::Ok);
    // Tasks of their own, or a slow reader would make the requests that are under way time out.
    let reads = hive.record_pages(job).map_ok(spans).try_flatten().map_ok(|span| {
        let read = tokio::spawn(span.read(hive.clone()));
        async { read.await.map_err(|cause| Error::unavailable("read a body", cause))? }
    });
    let spans = reads.try_buffered(PARALLEL_READS);
    spans.map_ok(|records| stream::iter(records).map(Ok)).try_flatten().boxed()
}

impl From<Record> for StoredBody {
    fn from(record: Record) -> Self {
        Self { record, ahead: None }
    }
}

impl StoredBody {
    /// As [`read_body`].
    pub async fn body(&self, hive: &Hive) -> Result<Option<Body>> {
        body_of(hive, &self.record, self.ahead.clone()).await
    }

    /// `None` if the body is in no pack. A member that fails its gzip checksum is an error.
    pub async fn member(&self, hive: &Hive) -> Result<Option<Member>> {
        let Some(place) = &self.record.warc else { return Ok(None) };
        let gzipped = read_member(hive, place, self.ahead.clone()).await?;
        let damaged = |cause| Error::damaged(hive.store.address(&place.key), cause);
        let names = ["warc-record-id", "warc-target-uri", "warc-date", "warc-payload-digest"];
        let [id, url, date, payload_digest] =
            unpack::read_fields(&gzipped, names).map_err(damaged)?;
        Ok(Some(Member { gzipped, id, url, date, payload_digest }))
    }
}

/// Records whose bodies one request reads.
struct Span {
    records: Vec<Record>,
    /// In their pack or file. `None` if nothing is to be read ahead.
    range: Option<Range<u64>>,
}

impl Span {
    fn all(mut records: Vec<Record>, wanted: fn(&Record) -> bool) -> Vec<Span> {
        records.sort_by(|a, b| position(a).cmp(&position(b)));
        let (mut spans, mut others): (Vec<Span>, _) = (Vec::new(), Vec::new());
        for record in records {
            let range = match (&record.warc, &record.path, record.bytes) {
                (Some(place), ..) => Some(range_of(place)),
                // One byte more shows whether the file has grown.
                (None, Some(_), Some(size)) => Some(0..size + 1),
                _ => None,
            };
            match range.filter(|range| range.end - range.start <= SPAN_BYTES && wanted(&record)) {
                None => others.push(record),
                Some(range) => match spans.last_mut().and_then(|span| span.joined(&record)) {
                    Some(records) => records.push(record),
                    None => spans.push(Span { records: vec![record], range: Some(range) }),
                },
            }
        }
        spans.push(Span { records: others, range: None });
        spans
    }

    /// Widens the span to a record that is near enough, and returns the list to add it to.
    fn joined(&mut self, next: &Record) -> Option<&mut Vec<Record>> {
        let (own, place) = self.records[0].warc.as_ref().zip(next.warc.as_ref())?;
        let (range, more) = (self.range.as_mut()?, range_of(place));
        let is_near = more.start <= range.end + GAP_BYTES && more.end <= range.start + SPAN_BYTES;
        (own.key == place.key && is_near).then(|| {
            range.end = range.end.max(more.end);
            &mut self.records
        })
    }

    async fn read(self, hive: Hive) -> Result<Vec<StoredBody>> {
        let Span { records, range } = self;
        let Some(range) = range else {
            return Ok(records
                .into_iter()
                .map(|record| StoredBody { record, ahead: None })
                .collect());
        };
        let (store, key) = match &records[0].warc {
            Some(place) => (hive.store.clone(), place.key.clone()),
            None => locate(&hive, records[0].path.as_deref().unwrap_or_default()).await?,
        };
        let bytes = store.read(&key, range.clone()).await?;
        // A pack that is cut short gives members that are, and each is refused when it is read.
        let within = |offset: u64| ((offset - range.start) as usize).min(bytes.len());
        let stored = records.into_iter().map(|record| {
            let own = record.warc.as_ref().map_or(range.clone(), range_of);
            StoredBody { ahead: Some(bytes.slice(within(own.start)..within(own.end))), record }
        });
        Ok(stored.collect())
    }
}

fn position(record: &Record) -> Option<(&str, u64)> {
    record.warc.as_ref().map(|place| (place.key.as_str(), place.offset))
}

fn range_of(place: &WarcPlace) -> Range<u64> {
    place.offset..place.offset + place.length
}

async fn read_member(hive: &Hive, place: &WarcPlace, ahead: Option<Bytes>) -> Result<Bytes> {
    match ahead {
        Some(member) => Ok(member),
        None => hive.store.read(&place.key, range_of(place)).await,
    }
}

/// The store that has a file, and its key there.
async fn locate(hive: &Hive, path: &str) -> Result<(Arc<dyn Store>, String)> {
    if let Some(name) = path.strip_prefix(&hive.store.address(keys::FILES)) {
        return Ok((hive.store.clone(), format!("{}{name}", keys::FILES)));
    }
    // Each place in S3 gets connections of its own, so all of a bucket is one place.
    let (place, key) = match path.strip_prefix("s3://").and_then(|rest| rest.split_once('/')) {
        Some((bucket, key)) => (format!("s3://{bucket}"), key),
        None => path.rsplit_once('/').map(|(folder, key)| (folder.into(), key)).unwrap_or_default(),
    };
    Ok((hive.outside.open(&place).await?, key.to_owned()))
}

async fn body_of(hive: &Hive, record: &Record, ahead: Option<Bytes>) -> Result<Option<Body>> {
    let (address, body) = match (&record.warc, &record.path, ahead) {
        (Some(place), _, ahead) => {
            let address = hive.store.address(&place.key);
            let member = read_member(hive, place, ahead).await?;
            let (headers, payload) =
                unpack::read_member(&member).map_err(|cause| Error::damaged(&address, cause))?;
            let decoded = coding::decode(&headers, stream::iter([Ok(payload)]).boxed());
            (address.clone(), decoded.map_err(move |cause| Error::damaged(&address, cause)).boxed())
        }
        (None, Some(path), Some(file)) => (path.clone(), stream::iter([Ok(file)]).boxed()),
        (None, Some(path), None) => {
            let (store, key) = locate(hive, path).await?;
            let stat = store.stat(&key).await?.ok_or_else(|| Error::Missing(path.clone()))?;
            (path.clone(), download(store, key, 0..stat.size))
        }
        (None, None, _) => return Ok(None),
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn neighbours_in_a_pack_are_read_together_up_to_a_limit() {
        let packed = |(key, offset, length): (&str, u64, u64)| {
            let mut record = Record::default();
            record.warc = Some(WarcPlace { key: key.to_owned(), offset, length });
            record
        };
        let far = 30 + GAP_BYTES + 1;
        let places = [
            ("a", 20, 10),
            ("b", 0, 10),
            ("a", 0, 10),
            ("a", far, 10),
            ("b", 10, SPAN_BYTES),
            ("c", 0, SPAN_BYTES + 1),
        ];
        let spans = Span::all(places.map(packed).into(), |_| true);
        let spans: Vec<_> = spans.into_iter().map(|s| (s.range, s.records.len())).collect();
        let read = [(0..30, 2), (far..far + 10, 1), (0..10, 1), (10..10 + SPAN_BYTES, 1)];
        assert_eq!(spans[..4], read.map(|(range, records)| (Some(range), records)));
        assert_eq!(spans[4..], [(None, 1)]);
    }
}
