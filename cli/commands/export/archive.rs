//! A WARC or WACZ file. It has no name until it is whole, and an empty one is not kept.

use std::io::{self, BufWriter, Write};
use std::path::Path;

use anyhow::Result;
use flate2::write::MultiGzDecoder;
use honeybee_core::Record;
use honeybee_export::bodies::warc::{Metered, Response};
use honeybee_export::bodies::{Export, wacz, warc};

use super::args::{Format, Plan};
use super::error::{explain, unwritable};
use crate::backend::BackendArgs;
use crate::draft::Draft;
use crate::exit::refuse;
use crate::object::{Existing, Object};
use crate::places::in_s3;

const BUFFER_BYTES: usize = 1 << 20;

/// Returns how many bodies it holds.
pub async fn write(place: &BackendArgs, export: &Export<'_>, plan: &Plan) -> Result<u64> {
    match in_s3(&plan.output) {
        Some(address) => {
            to_object(Object::open(place, address, Existing::Refuse).await?, export, plan).await
        }
        None => to_file(export, plan).await,
    }
}

async fn to_object(object: Object, export: &Export<'_>, plan: &Plan) -> Result<u64> {
    let mut bodies = 0;
    let filled = object.fill(async |out| {
        let mut out = BufWriter::with_capacity(BUFFER_BYTES, out);
        bodies = match plan.format {
            Format::Wacz => wacz::stream(export, &mut out).await?,
            _ => write_warc(export, &plan.output, &mut out).await?,
        };
        out.flush()?;
        Ok(bodies > 0)
    });
    filled.await?;
    Ok(bodies)
}

async fn to_file(export: &Export<'_>, Plan { format, output: path, .. }: &Plan) -> Result<u64> {
    let folder = path.parent().unwrap_or(Path::new(""));
    let draft = std::fs::create_dir_all(folder).and_then(|()| Draft::new(path));
    let draft = draft.map_err(|cause: io::Error| refuse(unwritable(path, &cause)))?;
    let writing = async {
        let mut out = BufWriter::with_capacity(BUFFER_BYTES, &draft.file);
        let bodies = match format {
            Format::Wacz => wacz::write(export, &mut out).await?,
            _ => write_warc(export, path, &mut out).await?,
        };
        out.flush()?;
        Ok(bodies)
    };
    let bodies = writing.await.map_err(|error| explain(path, error))?;
    if bodies > 0 {
        draft.create().map_err(|cause| explain(path, cause.into()))?;
    }
    Ok(bodies)
}

async fn write_warc(
    export: &Export<'_>,
    path: &Path,
    out: impl Write,
) -> honeybee_export::Result<u64> {
    let unindexed = |_: &Record, _: &Response| Ok(());
    if !path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("warc")) {
        return warc::write(export, &mut Metered::new(out), unindexed).await;
    }
    let mut plain = MultiGzDecoder::new(out);
    let bodies = warc::write(export, &mut Metered::new(&mut plain), unindexed).await?;
    plain.finish()?;
    Ok(bodies)
}
