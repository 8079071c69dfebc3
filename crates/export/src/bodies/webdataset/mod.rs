//! WebDataset shards: tar files in which the files of one sample follow each other, and share a key.

mod resize;

use std::io::Write;
use std::num::NonZero;
use std::pin::pin;

use futures::TryStreamExt;
use honeybee_bodies::files::Original;
use honeybee_core::{Record, Spec, names};
use honeybee_media::{Kind, Sample as Bytes, dimensions, shortfall};
use serde_json::{Value, json};

use super::spool::{self, Spool};
use super::{Export, Folder};
use crate::{Error, Result};

const MAX_SAMPLE_BYTES: usize = 128 << 20;
/// Each thread may hold a decoded image of the largest size.
const MAX_THREADS: usize = 8;

pub struct Options {
    pub shard_size: u64,
    /// A column of the list, or a field.
    pub caption: Option<String>,
    /// The most pixels on an image's longer side.
    pub resize: Option<u32>,
}

#[derive(Default)]
pub struct Totals {
    pub samples: u64,
    pub shards: u64,
    /// Samples whose caption is empty.
    pub uncaptioned: u64,
}

/// A body as it goes into a shard.
struct Content {
    bytes: Vec<u8>,
    extension: &'static str,
}

pub async fn write(export: &Export<'_>, folder: &mut Folder, options: &Options) -> Result<Totals> {
    let spec: Spec = export.job.spec.read(export.hive).await?;
    let takes_any =
        spec.expect.is_some_and(|it| !it.starts_with("image/")) && options.resize.is_none();
    if let Some(column) = &options.caption {
        check_column(export, column).await?;
    }
    let prepare = async |stored| {
        let bytes = export.whole_body(&stored, MAX_SAMPLE_BYTES).await?;
        let (record, resize) = (stored.record, options.resize);
        // A task of its own, so that it goes on while a shard is being written.
        let work = tokio::task::spawn_blocking(move || {
            let content =
                bytes.ok_or("over 128 MiB").and_then(|it| content(it, &record, takes_any, resize));
            (record, content)
        });
        work.await.map_err(|cause| Error::Failed(format!("could not read an image: {cause}")))
    };
    let threads = std::thread::available_parallelism().map_or(1, NonZero::get).min(MAX_THREADS);
    let mut prepared = pin!(export.bodies().err_into().map_ok(prepare).try_buffered(threads + 1));
    let (mut totals, mut shard) = (Totals::default(), None);
    while let Some((record, content)) = prepared.try_next().await? {
        let content = match content {
            Ok(content) => content,
            Err(why) => {
                export.leave_out(why);
                continue;
            }
        };
        let tar = match &mut shard {
            Some(tar) => tar,
            none => none.insert(tar::Builder::new(spool::new()?)),
        };
        let caption =
            options.caption.as_ref().map(|name| caption(&record, name).unwrap_or_default());
        // A URL that was not in the list comes after all those that were.
        let key = format!("{:09}", record.seq.unwrap_or(export.job.counts.listed + totals.samples));
        append(tar, &format!("{key}.{}", content.extension), &content.bytes)?;
        if let Some(caption) = &caption {
            append(tar, &format!("{key}.txt"), caption.as_bytes())?;
        }
        append(tar, &format!("{key}.json"), describe(&record, &content, options).as_bytes())?;
        totals.samples += 1;
        totals.uncaptioned += u64::from(caption.is_some_and(|text| text.trim().is_empty()));
        if totals.samples % options.shard_size == 0 {
            close(shard.take(), folder, &mut totals).await?;
        }
    }
    close(shard, folder, &mut totals).await?;
    Ok(totals)
}

/// The error is what follows a number of URLs that were left out.
fn content(
    bytes: Vec<u8>,
    record: &Record,
    takes_any: bool,
    resize: Option<u32>,
) -> Result<Content, &'static str> {
    let extension = match Kind::of(&bytes) {
        kind @ Kind::Known { extension, .. }
            if takes_any || (kind.is_image() && kind != Kind::SVG) =>
        {
            extension
        }
        _ if !takes_any => return Err("with no raster image"),
        _ => match names::extension_for(record.content_type.as_deref()) {
            "json" => "body.json",
            "txt" => "body.txt",
            extension => extension,
        },
    };
    if !takes_any
        && shortfall("image/*", Bytes { bytes: &bytes, is_all: true, content_type: None }).is_some()
    {
        return Err(resize::DAMAGED);
    }
    match resize {
        Some(most) => Ok(Content { bytes: resize::to_jpeg(bytes, most)?, extension: "jpg" }),
        None => Ok(Content { bytes, extension }),
    }
}

fn caption(record: &Record, name: &str) -> Option<String> {
    let cells = || record.meta.iter().chain(record.fields.iter().flatten());
    let similar = || cells().find(|(own, _)| own.trim().eq_ignore_ascii_case(name.trim()));
    Some(match cells().find(|(own, _)| *own == name).or_else(similar)?.1 {
        Value::String(text) => text.clone(),
        Value::Null => String::new(),
        other => other.to_string(),
    })
}

/// A row of a JSON Lines list may lack a key that the others have.
async fn check_column(export: &Export<'_>, name: &str) -> Result<()> {
    let (mut records, mut columns) = (export.hive.all_records(export.job), Vec::new());
    while let Some(record) = records.try_next().await? {
        if caption(&record, name).is_some() {
            return Ok(());
        }
        if columns.is_empty() {
            columns.extend(record.meta.into_iter().map(|(name, _)| name).take(20));
        }
    }
    Err(Error::Refused(format!(
        "--caption {name:?} is none of the list's other columns, {columns:?}"
    )))
}

/// The record, with the `width` and `height` of the image as it is in the shard.
fn describe(record: &Record, content: &Content, options: &Options) -> String {
    let mut json = json!(record);
    if options.resize.is_some() {
        (json["original_width"], json["original_height"]) =
            (record.width.into(), record.height.into());
    }
    if let Some(size) = dimensions(&content.bytes) {
        (json["width"], json["height"]) = (size.width.into(), size.height.into());
    }
    json.to_string()
}

/// No time is set, so the same job makes the same shards.
fn append(tar: &mut tar::Builder<impl Write>, name: &str, bytes: &[u8]) -> Result<()> {
    let mut header = tar::Header::new_ustar();
    header.set_size(bytes.len() as u64);
    header.set_mode(0o644);
    Ok(tar.append_data(&mut header, name, bytes)?)
}

async fn close(
    shard: Option<tar::Builder<Spool>>,
    folder: &mut Folder,
    totals: &mut Totals,
) -> Result<()> {
    let Some(tar) = shard else { return Ok(()) };
    let name = format!("{:05}.tar", totals.shards);
    totals.shards += 1;
    folder.add_spool(Original::named(&format!("export:{name}")), &name, tar.into_inner()?).await
}
