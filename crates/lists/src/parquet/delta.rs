//! Checks the counts inside pages of delta-encoded strings, which the library allocates by.

use std::io;

use parquet::basic::Encoding;
use parquet::column::page::Page;
use parquet::schema::types::ColumnDescriptor;

use super::thrift::{skip, varint};

/// Fails if `page` claims more lengths than it has values.
pub(super) fn check(page: &Page, column: &ColumnDescriptor) -> io::Result<()> {
    let runs = match page.encoding() {
        Encoding::DELTA_LENGTH_BYTE_ARRAY => 1,
        // The lengths of the prefixes, then those of the suffixes.
        Encoding::DELTA_BYTE_ARRAY => 2,
        _ => return Ok(()),
    };
    let mut data = page.buffer().as_ref();
    skip_levels(&mut data, page, column)?;
    (0..runs).try_for_each(|_| skip_run(&mut data, page.num_values().into()))
}

fn skip_levels(data: &mut &[u8], page: &Page, column: &ColumnDescriptor) -> io::Result<()> {
    match *page {
        Page::DataPageV2 { def_levels_byte_len, rep_levels_byte_len, .. } => {
            skip(data, u64::from(def_levels_byte_len) + u64::from(rep_levels_byte_len))
        }
        Page::DataPage { .. } if column.max_def_level() == 0 => Ok(()),
        Page::DataPage { def_level_encoding: Encoding::RLE, .. } => {
            let length = data.first_chunk().copied().ok_or(io::ErrorKind::UnexpectedEof)?;
            skip(data, 4 + u64::from(u32::from_le_bytes(length)))
        }
        _ => Err(io::ErrorKind::InvalidData.into()),
    }
}

/// Passes over one run of `DELTA_BINARY_PACKED` integers.
fn skip_run(data: &mut &[u8], max_count: u64) -> io::Result<()> {
    let (block_values, miniblocks, count) = (varint(data)?, varint(data)?, varint(data)?);
    let _first_value = varint(data)?;
    let miniblock_values = (block_values.checked_div(miniblocks))
        .filter(|&values| values > 0 && count <= max_count)
        .ok_or(io::ErrorKind::InvalidData)?;

    let mut left = count.saturating_sub(1);
    while left > 0 {
        let _min_delta = varint(data)?;
        let widths = data.split_off(..miniblocks as usize).ok_or(io::ErrorKind::UnexpectedEof)?;
        for &bits in widths.iter().take(left.div_ceil(miniblock_values) as usize) {
            skip(data, miniblock_values.saturating_mul(bits.into()) / 8)?;
            left = left.saturating_sub(miniblock_values);
        }
    }
    Ok(())
}
