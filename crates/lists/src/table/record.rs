//! A row of cells, before it is known which of them is the URL.

use crate::address::is_url;
use crate::columns::Column;
use crate::padding::trim;
use crate::sample::Sampled;

#[derive(Debug, Default)]
pub(crate) struct Cell {
    /// Without padding.
    pub(crate) text: String,
    /// Where a workbook's cell leads, if its text is only a label.
    pub(crate) link: Option<String>,
}

impl Cell {
    pub(crate) fn new(text: &str) -> Self {
        Self { text: trim(text).to_owned(), link: None }
    }

    pub(crate) fn address(&self) -> &str {
        self.link.as_deref().unwrap_or(&self.text)
    }
}

#[derive(Debug)]
pub(crate) struct Record {
    pub(crate) line: u64,
    pub(crate) cells: Vec<Cell>,
    /// Whether a cell opens a quote that nothing closes, so that its end is not known.
    pub(crate) has_open_quote: bool,
}

impl Record {
    pub(crate) fn new(line: u64, cells: Vec<Cell>) -> Self {
        Self { line, cells, has_open_quote: false }
    }

    /// Empty beyond the last cell.
    pub(crate) fn text(&self, column: usize) -> &str {
        self.cells.get(column).map_or("", |cell| &cell.text)
    }

    /// Empty beyond the last cell.
    pub(crate) fn address(&self, column: usize) -> &str {
        self.cells.get(column).map_or("", Cell::address)
    }

    pub(crate) fn has_url_in(&self, column: usize) -> bool {
        is_url(self.address(column))
    }

    pub(crate) fn has_url(&self) -> bool {
        self.cells.iter().any(|cell| is_url(cell.address()))
    }

    pub(crate) fn filled(&self) -> usize {
        self.cells.iter().filter(|cell| !cell.address().is_empty()).count()
    }

    /// The number of empty cells before the first filled one.
    pub(crate) fn indent(&self) -> usize {
        self.cells.iter().take_while(|cell| cell.address().is_empty()).count()
    }

    pub(crate) fn is_blank(&self) -> bool {
        self.filled() == 0
    }

    /// Such a record is a comment, unless it turns out to be a header or to have a URL in place.
    pub(crate) fn starts_with_hash(&self) -> bool {
        self.text(0).starts_with('#')
    }

    /// `# like this`, which is never data.
    pub(crate) fn is_note(&self) -> bool {
        self.text(0).starts_with("# ")
    }

    pub(crate) fn is_comment(&self) -> bool {
        self.starts_with_hash() && (self.is_note() || !self.has_url())
    }
}

impl Sampled for Record {
    fn weight_bytes(&self) -> usize {
        self.cells.iter().map(|cell| size_of::<Cell>() + cell.address().len()).sum()
    }

    fn is_telling(&self) -> bool {
        !self.is_comment()
    }
}

/// What `records` show of each column, under these `names` where there are any.
pub(crate) fn survey(names: &[String], records: &[Record]) -> Vec<Column> {
    let mut columns: Vec<_> = names.iter().map(|name| Column::named(name)).collect();
    for record in records.iter().filter(|record| !record.is_comment()) {
        columns.resize_with(columns.len().max(record.cells.len()), Column::default);
        for (column, cell) in columns.iter_mut().zip(&record.cells) {
            column.observe(cell.address());
        }
    }
    columns
}
