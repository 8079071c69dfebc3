//! Lists in Parquet files.

mod audit;
mod delta;
mod thrift;

use std::collections::BTreeSet;
use std::sync::Arc;

use parquet::file::reader::{ChunkReader, FileReader, SerializedFileReader};
use parquet::record::Field;
use parquet::record::reader::RowIter;
use parquet::schema::types::{SchemaDescriptor, Type};
use serde_json::{Map, Value};

use crate::columns::Wanted;
use crate::excerpt::quoted;
use crate::keyed::{self, Entry};
use crate::limits::MAX_ROW_BYTES;
use crate::panics::contain;
use crate::row::RowStream;
use crate::{Error, Source};

const FORMAT: &str = "Parquet file";
/// The values decoded at once for each column, any of which may be large.
const BATCH_ROWS: usize = 64;
/// The index that pandas writes for a frame that was filtered or sorted.
const PANDAS_INDEX: &str = "__index_level_0__";

/// The rows, and the columns that they leave out.
pub(crate) fn rows(
    source: Source,
    wanted: Option<&Wanted>,
) -> Result<(RowStream, Vec<String>), Error> {
    let (mut reader, unread) = contain(FORMAT, || match source {
        Source::Memory(bytes) => open(&bytes, bytes.clone()),
        Source::File(file) => open(&file, file.try_clone()?),
    })?;
    let records = std::iter::from_fn(move || {
        let next = || reader.next().transpose().map_err(damaged)?.map(to_object).transpose();
        contain(FORMAT, next).transpose()
    });
    let entries = (1..).zip(records).filter_map(|(line, record)| match record {
        Ok((object, _)) if object.values().all(is_blank) => None,
        Ok((_, bytes)) if bytes > MAX_ROW_BYTES => Some(Err(Error::RowTooLong { line })),
        Ok((object, bytes)) => {
            Some(Ok(Entry { line, source_bytes: bytes, value: Ok(object.into()) }))
        }
        Err(error) => Some(Err(error)),
    });
    Ok((keyed::rows(entries, wanted)?, unread))
}

/// Takes two handles on the file, as the library keeps the one that it is given.
fn open<R: ChunkReader + 'static>(
    file: &R,
    handle: R,
) -> Result<(RowIter<'static>, Vec<String>), Error> {
    audit::footer(file)?;
    let reader = SerializedFileReader::new(handle).map_err(damaged)?;
    audit::contents(file, &reader)?;
    let (projection, unread) = projection(reader.metadata().file_metadata().schema_descr())?;
    let rows = RowIter::from_file_into(Box::new(reader)).with_batch_size(BATCH_ROWS);
    Ok((rows.project(Some(projection)).map_err(damaged)?, unread))
}

/// Leaves out lists and maps: a few bytes can describe one of billions of items, and the library
/// builds it whole before its size can be seen.
fn projection(schema: &SchemaDescriptor) -> Result<(Type, Vec<String>), Error> {
    let repeated: BTreeSet<_> = (0..schema.num_columns())
        .filter(|&leaf| schema.column(leaf).max_rep_level() > 0)
        .map(|leaf| schema.get_column_root_idx(leaf))
        .collect();
    let all = schema.root_schema().get_fields();
    let fields = (all.iter().enumerate())
        .filter(|(index, field)| !repeated.contains(index) && field.name() != PANDAS_INDEX)
        .map(|(_, field)| Arc::clone(field));
    let projection = Type::group_type_builder(schema.name()).with_fields(fields.collect());
    let unread = repeated.iter().map(|&index| format!("column {}", quoted(all[index].name())));
    Ok((projection.build().map_err(damaged)?, unread.collect()))
}

/// A record as JSON, and roughly its size in bytes.
fn to_object(record: parquet::record::Row) -> Result<(Map<String, Value>, usize), Error> {
    let to_value = |field: Field| match field {
        Field::Str(text) => Value::String(text),
        // Older writers do not mark their strings as such.
        Field::Bytes(ref bytes) => {
            bytes.as_utf8().map_or_else(|_| field.to_json_value(), Value::from)
        }
        other => other.to_json_value(),
    };
    let columns = record.into_columns().into_iter();
    let object: Map<_, _> = columns.map(|(name, field)| (name, to_value(field))).collect();
    let bytes = serde_json::to_vec(&object).map_err(damaged)?.len();
    Ok((object, bytes))
}

fn is_blank(value: &Value) -> bool {
    value.is_null() || value.as_str().is_some_and(|text| crate::padding::trim(text).is_empty())
}

fn damaged(cause: impl std::fmt::Display) -> Error {
    Error::damaged(FORMAT, cause)
}
