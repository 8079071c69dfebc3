//! Parquet, a row group at a time.

use std::io::{self, Write};
use std::sync::Arc;

use jiff::civil::DateTime;
use jiff::tz::Offset;
use parquet::basic::{Compression, LogicalType, Repetition, TimeUnit, Type as Physical};
use parquet::data_type::{BoolType, ByteArray, ByteArrayType, DoubleType, Int32Type, Int64Type};
use parquet::errors::{ParquetError, Result};
use parquet::file::properties::WriterProperties;
use parquet::file::writer::{SerializedColumnWriter, SerializedFileWriter};
use parquet::schema::types::{Type, TypePtr};
use serde::Serialize;
use serde_json::Value;

use super::{Writer, cells, text};
use crate::columns::{Column, Kind};

/// A row group is written once its values take about this much memory.
const GROUP_BYTES: usize = 32 << 20;

/// Definition levels: how much of the way to a value is there.
const NULL: i16 = 0;
const PRESENT: i16 = 1;
const ELEMENT: i16 = 2;
/// In a list whose elements may be null.
const ELEMENT_PRESENT: i16 = 3;

const DAY_MILLISECONDS: i64 = 24 * 60 * 60 * 1000;

pub struct Parquet<W: Write> {
    columns: Vec<Column>,
    /// The row group so far: a chunk for each column.
    chunks: Vec<Chunk>,
    out: SerializedFileWriter<W>,
}

impl<W: Write + Send> Parquet<W> {
    pub fn new(columns: Vec<Column>, out: W) -> io::Result<Self> {
        let fields = columns.iter().map(field).collect::<Result<_>>()?;
        let schema = Type::group_type_builder("honeybee").with_fields(fields).build()?;
        let compression = Compression::ZSTD(Default::default());
        let properties = WriterProperties::builder().set_compression(compression).build();
        let out = SerializedFileWriter::new(out, Arc::new(schema), Arc::new(properties));
        let chunks = columns.iter().map(|_| Chunk::default()).collect();
        Ok(Self { columns, chunks, out: out.map_err(io_error)? })
    }

    /// Ends the file, and gives its writer back.
    pub fn into_inner(mut self) -> io::Result<W> {
        self.end_group()?;
        self.out.into_inner().map_err(io_error)
    }

    fn end_group(&mut self) -> io::Result<()> {
        if self.bytes() > 0 { self.write_group().map_err(io_error) } else { Ok(()) }
    }

    fn bytes(&self) -> usize {
        self.chunks.iter().map(|chunk| chunk.bytes).sum()
    }

    fn write_group(&mut self) -> Result<()> {
        let mut group = self.out.next_row_group()?;
        for (column, chunk) in self.columns.iter().zip(&mut self.chunks) {
            let writer = group.next_column()?.expect("the schema has a leaf for each column");
            std::mem::take(chunk).write(column.kind, writer)?;
        }
        group.close().map(drop)
    }
}

impl<W: Write + Send> Writer for Parquet<W> {
    fn push(&mut self, row: &impl Serialize) -> io::Result<()> {
        let chunks = self.columns.iter().zip(&mut self.chunks);
        for ((column, chunk), value) in chunks.zip(cells(row, &self.columns)) {
            chunk.push(column.kind, value);
        }
        if self.bytes() >= GROUP_BYTES {
            self.write_group().map_err(io_error)?;
        }
        Ok(())
    }

    fn finish(mut self) -> io::Result<()> {
        self.end_group()?;
        self.out.close().map(drop).map_err(io_error)
    }
}

fn field(Column { name, kind }: &Column) -> Result<TypePtr> {
    let leaf = |name, repetition, physical, logical| {
        let leaf = Type::primitive_type_builder(name, physical).with_logical_type(logical);
        leaf.with_repetition(repetition).build().map(Arc::new)
    };
    let group = |name, repetition, logical, field| {
        let group = Type::group_type_builder(name).with_logical_type(logical);
        group.with_repetition(repetition).with_fields(vec![field]).build().map(Arc::new)
    };
    let (physical, logical) = types(*kind);
    let repetition = match kind {
        Kind::Texts => Repetition::REQUIRED,
        Kind::List(_) => Repetition::OPTIONAL,
        _ => return leaf(name.as_str(), Repetition::OPTIONAL, physical, logical),
    };
    // The format prescribes these three levels for a list, and the names of the inner two.
    let element = leaf("element", repetition, physical, logical)?;
    let list = group("list", Repetition::REPEATED, None, element)?;
    group(name.as_str(), Repetition::OPTIONAL, Some(LogicalType::List), list)
}

/// Those of a value, or of a list's elements.
fn types(kind: Kind) -> (Physical, Option<LogicalType>) {
    let timestamp = |is_utc| Some(LogicalType::timestamp(is_utc, TimeUnit::MILLIS));
    match kind {
        Kind::Text | Kind::Texts => (Physical::BYTE_ARRAY, Some(LogicalType::String)),
        Kind::Json => (Physical::BYTE_ARRAY, Some(LogicalType::Json)),
        Kind::Integer => (Physical::INT64, None),
        Kind::Time => (Physical::INT64, timestamp(true)),
        Kind::LocalTime => (Physical::INT64, timestamp(false)),
        Kind::Date => (Physical::INT32, Some(LogicalType::Date)),
        Kind::Number => (Physical::DOUBLE, None),
        Kind::Boolean | Kind::Flag => (Physical::BOOLEAN, None),
        Kind::List(element) => types(*element),
    }
}

/// One column of a row group. Its kind decides which of the lists of values is used.
#[derive(Default)]
struct Chunk {
    texts: Vec<ByteArray>,
    integers: Vec<i64>,
    days: Vec<i32>,
    numbers: Vec<f64>,
    booleans: Vec<bool>,
    definitions: Vec<i16>,
    /// 0 where a row starts, and 1 where its list goes on.
    repetitions: Vec<i16>,
    /// Roughly the memory that all of these take.
    bytes: usize,
}

impl Chunk {
    fn push(&mut self, kind: Kind, value: Value) {
        match (kind, value) {
            (Kind::Texts, Value::Array(values)) => self.push_list(Kind::Text, values, ELEMENT),
            (Kind::List(kind), Value::Array(values)) => {
                self.push_list(*kind, values, ELEMENT_PRESENT)
            }
            (_, value) => {
                let is_present = self.keep(kind, value);
                self.push_levels(if is_present { PRESENT } else { NULL }, false);
            }
        }
    }

    /// `present` is the level of an element that is not null.
    fn push_list(&mut self, kind: Kind, values: Vec<Value>, present: i16) {
        if values.is_empty() {
            self.push_levels(PRESENT, false);
        }
        for (position, value) in values.into_iter().enumerate() {
            let is_present = self.keep(kind, value);
            self.push_levels(if is_present { present } else { ELEMENT }, position > 0);
        }
    }

    /// Returns whether there was a value to keep.
    fn keep(&mut self, kind: Kind, value: Value) -> bool {
        match kind {
            Kind::Flag => keep(&mut self.booleans, Some(value == true)),
            _ if value.is_null() => false,
            Kind::Texts | Kind::List(_) => false,
            Kind::Text => self.keep_text(text(value)),
            Kind::Json => self.keep_text(value.to_string()),
            Kind::Integer => keep(&mut self.integers, value.as_i64()),
            Kind::Time | Kind::LocalTime => keep(&mut self.integers, milliseconds(&value)),
            Kind::Date => {
                keep(&mut self.days, milliseconds(&value).map(|it| (it / DAY_MILLISECONDS) as i32))
            }
            Kind::Number => keep(&mut self.numbers, value.as_f64()),
            Kind::Boolean => keep(&mut self.booleans, value.as_bool()),
        }
    }

    fn keep_text(&mut self, text: String) -> bool {
        self.bytes += size_of::<ByteArray>() + text.capacity();
        keep(&mut self.texts, Some(text.into_bytes().into()))
    }

    fn push_levels(&mut self, definition: i16, continues_list: bool) {
        self.definitions.push(definition);
        self.repetitions.push(continues_list.into());
        self.bytes += 2 * size_of::<i16>() + size_of::<i64>();
    }

    fn write(self, kind: Kind, mut writer: SerializedColumnWriter) -> Result<()> {
        let (definitions, repetitions) = (Some(&*self.definitions), Some(&*self.repetitions));
        match types(kind).0 {
            Physical::INT32 => {
                writer.typed::<Int32Type>().write_batch(&self.days, definitions, repetitions)
            }
            Physical::INT64 => {
                writer.typed::<Int64Type>().write_batch(&self.integers, definitions, repetitions)
            }
            Physical::DOUBLE => {
                writer.typed::<DoubleType>().write_batch(&self.numbers, definitions, repetitions)
            }
            Physical::BOOLEAN => {
                writer.typed::<BoolType>().write_batch(&self.booleans, definitions, repetitions)
            }
            _ => writer.typed::<ByteArrayType>().write_batch(&self.texts, definitions, repetitions),
        }?;
        writer.close()
    }
}

/// Returns whether there was a value to keep.
fn keep<T>(values: &mut Vec<T>, value: Option<T>) -> bool {
    let is_present = value.is_some();
    values.extend(value);
    is_present
}

/// Since 1970. A time without a zone counts as if it were in UTC.
fn milliseconds(time: &Value) -> Option<i64> {
    let text = time.as_str()?;
    let in_utc = |_| Offset::UTC.to_timestamp(text.parse::<DateTime>()?);
    Some(text.parse::<jiff::Timestamp>().or_else(in_utc).ok()?.as_millisecond())
}

/// The writer's own error, whose kind tells a closed pipe from a full disk.
fn io_error(error: ParquetError) -> io::Error {
    match error {
        ParquetError::External(cause) => cause.downcast().map_or_else(io::Error::other, |own| *own),
        other => other.into(),
    }
}
