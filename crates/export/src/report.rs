//! Rows that are read as they are asked for.

use std::io::{BufWriter, Write};

use futures::future::{self, BoxFuture};
use futures::stream::BoxStream;
use futures::{FutureExt, Stream, StreamExt, TryStreamExt};
use honeybee_core::caveat::Caveat;
use serde::Serialize;

use crate::Result;
use crate::columns::{Column, Kind};
use crate::format::{Csv, Format, Parquet, Writer};

pub struct Report<Row> {
    /// Finding them may take a pass over the job, which JSON Lines can do without.
    columns: BoxFuture<'static, Result<Vec<Column>>>,
    rows: BoxStream<'static, Result<Row>>,
}

/// A report of verdicts, which says how many it has and what it had to leave open.
pub struct Findings<Row> {
    pub report: Report<Row>,
    /// How many rows the report has.
    pub found: u64,
    /// What could not be judged. If there are any, no rows does not mean that all is well.
    pub caveats: Vec<Caveat>,
}

impl<Row: Serialize + Send + 'static> Report<Row> {
    pub(crate) fn new(
        columns: &[(&str, Kind)],
        rows: impl Stream<Item = Result<Row>> + Send + 'static,
    ) -> Self {
        let columns = columns.iter().map(|&(name, kind)| Column { name: name.to_owned(), kind });
        Self::with_found_columns(future::ok(columns.collect()), rows)
    }

    pub(crate) fn with_found_columns(
        columns: impl Future<Output = Result<Vec<Column>>> + Send + 'static,
        rows: impl Stream<Item = Result<Row>> + Send + 'static,
    ) -> Self {
        Self { columns: columns.boxed(), rows: rows.fuse().boxed() }
    }

    /// The next row, or `None` after the last.
    pub async fn next_row(&mut self) -> Result<Option<Row>> {
        self.rows.try_next().await
    }

    /// Writes the rows that are left, and flushes. `out` needs no buffer of its own.
    pub async fn write(self, format: Format, out: impl Write + Send) -> Result<()> {
        let Self { columns, rows } = self;
        match format {
            Format::Jsonl => copy(rows, BufWriter::new(out)).await,
            Format::Csv => copy(rows, Csv::new(columns.await?, out)?).await,
            Format::Parquet => copy(rows, Parquet::new(columns.await?, out)?).await,
        }
    }
}

async fn copy(
    mut rows: BoxStream<'static, Result<impl Serialize>>,
    mut writer: impl Writer,
) -> Result<()> {
    while let Some(row) = rows.try_next().await? {
        writer.push(&row)?;
    }
    Ok(writer.finish()?)
}
