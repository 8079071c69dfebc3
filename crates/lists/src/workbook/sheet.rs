//! Gathers a sheet's cells, which come one at a time, into rows.

use std::collections::BTreeMap;
use std::io::{Read, Seek};

use calamine::{Hyperlink, Xlsx, XlsxCellReader};

use super::{cell, damaged};
use crate::Error;
use crate::limits::{MAX_COLUMNS, MAX_ROW_BYTES};
use crate::table::{Cell, Record};

/// The rows of a sheet that are not blank.
pub(super) struct Sheet<'a, R: Read + Seek> {
    reader: XlsxCellReader<'a, R>,
    links: Links,
    /// The first cell of the next row, which showed that the last one had ended.
    ahead: Option<Placed>,
    is_finished: bool,
}

struct Placed {
    line: u64,
    column: usize,
    cell: Cell,
}

impl<'a, R: Read + Seek> Sheet<'a, R> {
    pub(super) fn open(workbook: &'a mut Xlsx<R>, name: &str) -> Result<Self, Error> {
        let links = Links::new(workbook.hyperlinks_by_sheet_name(name).map_err(damaged)?);
        let reader = workbook.worksheet_cells_reader(name).map_err(damaged)?;
        Ok(Self { reader, links, ahead: None, is_finished: false })
    }

    fn next_filled_cell(&mut self) -> Result<Option<Placed>, Error> {
        while !self.is_finished {
            let Some(raw) = self.reader.next_cell_with_formula().map_err(damaged)? else { break };
            let (row, column) = raw.pos;
            let cell =
                cell::convert(&raw.value, raw.formula.as_deref(), self.links.at(row, column));
            if !cell.address().is_empty() {
                return Ok(Some(Placed {
                    line: u64::from(row) + 1,
                    column: column as usize,
                    cell,
                }));
            }
        }
        self.is_finished = true;
        Ok(None)
    }

    fn next_record(&mut self) -> Result<Option<Record>, Error> {
        if self.ahead.is_none() {
            self.ahead = self.next_filled_cell()?;
        }
        let Some(line) = self.ahead.as_ref().map(|placed| placed.line) else { return Ok(None) };
        let mut cells = Vec::new();
        let mut bytes = 0;
        while let Some(Placed { column, cell, .. }) = self.ahead.take_if(|it| it.line == line) {
            bytes += cell.text.len() + cell.link.as_ref().map_or(0, String::len);
            if column >= MAX_COLUMNS {
                return Err(Error::TooManyColumns { line });
            }
            if bytes > MAX_ROW_BYTES {
                return Err(Error::RowTooLong { line });
            }
            cells.resize_with(cells.len().max(column + 1), Cell::default);
            cells[column] = cell;
            self.ahead = self.next_filled_cell()?;
        }
        Ok(Some(Record::new(line, cells)))
    }
}

impl<R: Read + Seek> Iterator for Sheet<'_, R> {
    type Item = Result<Record, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        self.next_record().transpose()
    }
}

/// A sheet's hyperlinks, by their column and first row. One may cover several rows.
struct Links(BTreeMap<(u32, u32), Hyperlink>);

impl Links {
    fn new(links: Vec<Hyperlink>) -> Self {
        Self(
            links
                .into_iter()
                .map(|link| ((link.range.start.1, link.range.start.0), link))
                .collect(),
        )
    }

    fn at(&self, row: u32, column: u32) -> Option<&str> {
        let (_, link) = self.0.range(..=(column, row)).next_back()?;
        link.target.as_deref().filter(|_| link.contains(row, column))
    }
}
