//! The bounds that keep time and memory in check whatever a file holds.

pub(crate) const KIB: usize = 1 << 10;
pub(crate) const MIB: u64 = 1 << 20;

/// The longest URL accepted, after percent-encoding.
pub const MAX_URL_BYTES: usize = 8 * KIB;

/// A list as it is stored or sent, which may be gzipped.
pub const MAX_LIST_BYTES: u64 = 4096 * MIB;
/// The values of a variable that is no range, all of which are held in memory.
pub(crate) const MAX_LISTED_VALUES: usize = 1_000_000;

/// A line, a row that spans lines, or one value of a JSON array.
pub(crate) const MAX_ROW_BYTES: usize = 1024 * KIB;
/// A row's other columns, written as JSON.
pub(crate) const MAX_META_BYTES: usize = 64 * KIB;
pub(crate) const MAX_COLUMNS: usize = 1024;

/// How much of the top of a list is studied to infer its shape.
pub(crate) const SAMPLE_ROWS: usize = 200;
pub(crate) const SAMPLE_BYTES: usize = 2048 * KIB;

/// Lists of near-identical URLs pack to about a hundredth, and bombs to a thousandth.
pub(crate) const MAX_GZIP_RATIO: u64 = 250;
/// Up to this size a gzip stream is harmless at any ratio.
pub(crate) const GZIP_ALLOWANCE_BYTES: u64 = 128 * MIB;

pub(crate) const MAX_WORKBOOK_BYTES: u64 = 128 * MIB;
pub(crate) const MAX_UNPACKED_WORKBOOK_BYTES: u64 = 512 * MIB;
/// Styles take many times their size once parsed.
pub(crate) const MAX_WORKBOOK_STYLES_BYTES: u64 = 16 * MIB;

/// A Parquet file that is gzipped or piped has to be copied to disk before it can be read.
pub(crate) const MAX_COPIED_PARQUET_BYTES: u64 = 2048 * MIB;
pub(crate) const MAX_PARQUET_FOOTER_BYTES: u64 = 16 * MIB;
/// The pages that are in memory together: each column's dictionary and its largest page.
pub(crate) const MAX_PARQUET_PAGES_BYTES: u64 = 512 * MIB;
