//! Checks the sizes that a Parquet file states, before the library believes them.
//!
//! A failed allocation or an overflowing stack ends the process and cannot be caught, and one
//! changed byte can turn a small page into one of gigabytes. Without any one of these checks, a
//! small file can make `parquet` 60 abort, stall, or pass the limit on pages.

use std::io::{self, Read};

use flate2::read::MultiGzDecoder;
use parquet::basic::Compression;
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::reader::{ChunkReader, FileReader, RowGroupReader};
use parquet::schema::types::ColumnDescriptor;

use super::{damaged, delta, thrift};
use crate::Error;
use crate::limits::{
    MAX_COLUMNS, MAX_META_BYTES, MAX_PARQUET_FOOTER_BYTES, MAX_PARQUET_PAGES_BYTES,
};

/// The footer's length, then the magic.
const TAIL_BYTES: u64 = 8;
/// The library recurses once for each level of the schema.
const MAX_SCHEMA_DEPTH: usize = 32;
/// Only empty or identical rows pack tighter.
const MAX_ROWS_PER_BYTE: u64 = 1000;
const MAX_DECIMAL_SCALE: i32 = 100;
/// What the library keeps for each entry of a dictionary, beside its bytes.
const DICTIONARY_ENTRY_BYTES: u64 = 32;
/// What it keeps for each delta-encoded string of a page.
const DELTA_ENTRY_BYTES: u64 = 8;

// Paths of field ids, and values, from `parquet.thrift`.
const SCHEMA_CHILDREN: &[i64] = &[2, 5];
const SCHEMA_TYPE: &[i64] = &[2, 1];
const DELTA_STRING_ENCODINGS: [i64; 2] = [6, 7];

/// Checks the footer's size and the depth of its schema.
pub(super) fn footer(file: &impl ChunkReader) -> Result<(), Error> {
    let cut_short = || damaged("its footer is missing");
    let tail_start = file.len().checked_sub(TAIL_BYTES).ok_or_else(cut_short)?;
    let tail = file.get_bytes(tail_start, TAIL_BYTES as usize).map_err(damaged)?;
    let length = tail.strip_suffix(b"PAR1").and_then(<[u8]>::first_chunk).ok_or_else(cut_short)?;
    let length = u64::from(u32::from_le_bytes(*length));
    let start = tail_start.checked_sub(length).ok_or_else(cut_short)?;
    Error::check_size("the Parquet file's footer", length, MAX_PARQUET_FOOTER_BYTES)?;

    let mut nesting = Nesting::default();
    let mut footer = file.get_read(start).map_err(damaged)?.take(length);
    thrift::walk(&mut footer, |path, value| match path {
        SCHEMA_TYPE => nesting.leaf(),
        SCHEMA_CHILDREN if value > 0 => nesting.group(value),
        _ => {}
    })
    .map_err(damaged)?;
    if nesting.deepest > MAX_SCHEMA_DEPTH {
        return Err(damaged("its columns are nested too deeply"));
    }
    Ok(())
}

/// Follows the depth of a schema, whose tree is stored as a list with parents first.
#[derive(Default)]
struct Nesting {
    /// For each open group, its children that have not ended yet.
    open: Vec<i64>,
    deepest: usize,
}

impl Nesting {
    fn group(&mut self, children: i64) {
        self.open.push(children);
        self.deepest = self.deepest.max(self.open.len());
    }

    fn leaf(&mut self) {
        while self.open.pop_if(|left| *left == 1).is_some() {}
        if let Some(left) = self.open.last_mut() {
            *left -= 1;
        }
    }
}

/// Checks the columns, the number of rows, and the pages of every column that may be read.
pub(super) fn contents(file: &impl ChunkReader, reader: &impl FileReader) -> Result<(), Error> {
    let columns = reader.metadata().file_metadata().schema_descr().columns();
    if columns.len() > MAX_COLUMNS {
        return Err(Error::TooManyColumns { line: 1 });
    }
    if !columns.iter().all(|column| is_plausible(column)) {
        return Err(damaged("a column is of an impossible size"));
    }
    let mut rows = 0_u64;
    for index in 0..reader.num_row_groups() {
        let group = reader.get_row_group(index).map_err(damaged)?;
        rows = rows.saturating_add(group.metadata().num_rows().cast_unsigned());
        if rows / MAX_ROWS_PER_BYTE > file.len() {
            return Err(damaged("it claims more rows than it can hold"));
        }
        row_group(file, group.as_ref())?;
    }
    Ok(())
}

fn is_plausible(column: &ColumnDescriptor) -> bool {
    column.type_length() <= MAX_META_BYTES as i32 && column.type_scale() <= MAX_DECIMAL_SCALE
}

fn row_group(file: &impl ChunkReader, group: &dyn RowGroupReader) -> Result<(), Error> {
    let mut spent_bytes = 0;
    for (index, chunk) in group.metadata().columns().iter().enumerate() {
        if chunk.column_descr().max_rep_level() > 0 {
            continue;
        }
        if matches!(chunk.compression(), Compression::BROTLI(_) | Compression::LZO) {
            return Err(Error::Unsupported {
                what: "a Parquet file compressed with Brotli or LZO",
                cure: "write it with Snappy, gzip, Zstandard or LZ4",
            });
        }
        let needs = Needs::of(file, chunk, spent_bytes)?;
        spent_bytes += needs.bytes();
        if needs.has_delta_strings {
            for page in group.get_column_page_reader(index).map_err(damaged)? {
                delta::check(&page.map_err(damaged)?, chunk.column_descr()).map_err(damaged)?;
            }
        }
    }
    Ok(())
}

/// The memory that reading one column of a row group takes.
#[derive(Default)]
struct Needs {
    dictionary_bytes: u64,
    largest_page_bytes: u64,
    has_delta_strings: bool,
}

impl Needs {
    /// Fails as soon as they and the other columns' `spent_bytes` are over the limit.
    fn of(
        file: &impl ChunkReader,
        chunk: &ColumnChunkMetaData,
        spent_bytes: u64,
    ) -> Result<Self, Error> {
        let (start, length) = chunk.byte_range();
        let mut pages = file.get_read(start).map_err(damaged)?.take(length);
        let mut needs = Self::default();
        while pages.limit() > 0 {
            let header = PageHeader::read(&mut pages).map_err(damaged)?;
            needs.add(&header);
            let bytes = spent_bytes + needs.bytes();
            Error::check_size("a row group of the Parquet file", bytes, MAX_PARQUET_PAGES_BYTES)?;
            header.skip_body(&mut pages, chunk.compression()).map_err(damaged)?;
        }
        Ok(needs)
    }

    fn add(&mut self, page: &PageHeader) {
        let bytes = page.unpacked_bytes.max(page.packed_bytes);
        if page.dictionary_entries > 0 {
            self.dictionary_bytes += bytes + page.dictionary_entries * DICTIONARY_ENTRY_BYTES;
        } else {
            let lengths = if page.has_delta_strings { page.values * DELTA_ENTRY_BYTES } else { 0 };
            self.largest_page_bytes = self.largest_page_bytes.max(bytes + lengths);
        }
        self.has_delta_strings |= page.has_delta_strings;
    }

    fn bytes(&self) -> u64 {
        self.dictionary_bytes + self.largest_page_bytes
    }
}

#[derive(Default)]
struct PageHeader {
    unpacked_bytes: u64,
    packed_bytes: u64,
    values: u64,
    dictionary_entries: u64,
    /// The levels at the start of a version 2 page, which are never compressed.
    level_bytes: u64,
    has_delta_strings: bool,
}

impl PageHeader {
    fn read(input: &mut impl Read) -> io::Result<Self> {
        let mut header = Self::default();
        thrift::walk(input, |path, value| {
            // The library keeps the low 32 bits, so a negative size counts as a huge one.
            let size = u64::from(value as u32);
            match path {
                [2] => header.unpacked_bytes = size,
                [3] => header.packed_bytes = size,
                [5 | 8, 1] => header.values = header.values.max(size),
                [7, 1] => header.dictionary_entries = size,
                [8, 5 | 6] => header.level_bytes += size,
                [5, 2] | [8, 4] => {
                    header.has_delta_strings |= DELTA_STRING_ENCODINGS.contains(&value)
                }
                _ => {}
            }
        })?;
        Ok(header)
    }

    fn skip_body(&self, input: &mut impl Read, compression: Compression) -> io::Result<()> {
        let mut body = input.take(self.packed_bytes);
        // The library unpacks gzip to its end, whatever size the header states. A page that is
        // not gzip at all is left for it to judge: version 2 pages may be stored as they are.
        if matches!(compression, Compression::GZIP(_)) {
            thrift::skip(&mut body, self.level_bytes)?;
            if thrift::skip(&mut MultiGzDecoder::new(&mut body), self.unpacked_bytes + 1).is_ok() {
                return Err(io::Error::other("a page is larger than it states"));
            }
        }
        let left = body.limit();
        thrift::skip(&mut body, left)
    }
}
