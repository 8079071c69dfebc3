//! `--format` and `-o`: where a report goes, and in what form.

use std::fs::{self, File};
use std::io::{self, BufWriter, IsTerminal, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::ValueEnum;
use honeybee_export::{self as report, Report};
use serde::Serialize;
use serde_json::Value;

use crate::backend::BackendArgs;
use crate::draft::Draft;
use crate::exit::refuse;
use crate::object::{Existing, Object};
use crate::places::in_s3;
use crate::print::{self, Table};

#[derive(clap::Args)]
pub struct OutputArgs {
    /// How to write it [default: by the extension of -o; or table on a terminal, jsonl elsewhere]
    #[arg(long)]
    pub format: Option<Format>,
    /// Write to a file or to s3://BUCKET/KEY, which appears only once it is whole
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Format {
    Table,
    Jsonl,
    Csv,
    Parquet,
}

/// A place that is open for a report. A file is left as it was unless all of the report arrives.
pub struct Output {
    /// What the user asked for, by flag or by extension.
    format: Option<Format>,
    is_terminal: bool,
    sink: Sink,
}

enum Sink {
    Local {
        /// What to call it in an error.
        name: String,
        out: Box<dyn Write + Send>,
        /// The file that `out` writes.
        draft: Option<Draft>,
    },
    Object(Object),
}

impl OutputArgs {
    pub fn json_lines(output: PathBuf) -> Self {
        Self { format: Some(Format::Jsonl), output: Some(output) }
    }

    pub async fn open(self, backend: &BackendArgs) -> Result<Output> {
        let output = match self.output.filter(|path| path != Path::new("-")) {
            Some(path) => {
                let format = self.format.map_or_else(|| Format::of(&path), |own| Ok(Some(own)))?;
                if let Some(address) = in_s3(&path) {
                    let object = Object::open(backend, address, Existing::Replace).await?;
                    return Ok(Output { format, is_terminal: false, sink: Sink::Object(object) });
                }
                Output::file(&path, format).map_err(|cause| {
                    let path = path.display();
                    refuse(format!("could not write {path}: {cause}. Name another file with -o"))
                })?
            }
            None => Output::stream("standard output".to_owned(), io::stdout(), None, self.format),
        };
        if output.is_terminal && output.format == Some(Format::Parquet) {
            return Err(refuse("Parquet is not for a terminal. Name a file with -o FILE.parquet"));
        }
        Ok(output)
    }
}

impl Format {
    fn of(path: &Path) -> Result<Option<Self>> {
        let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
        Ok(match extension.to_str() {
            Some("jsonl" | "ndjson" | "json") => Some(Self::Jsonl),
            Some("csv") => Some(Self::Csv),
            Some("parquet") => Some(Self::Parquet),
            Some(other @ ("xlsx" | "xls" | "ods" | "tsv")) => {
                let csv = print::shell_word(&path.with_extension("csv").to_string_lossy());
                return Err(refuse(format!(
                    "Honeybee writes no .{other} files. Use -o {csv}, which a spreadsheet opens"
                )));
            }
            Some("gz" | "zst" | "zip" | "bz2" | "xz") => {
                return Err(refuse(
                    "-o compresses nothing. Use a pipe, as in `--format csv | gzip`, or \
                     -o FILE.parquet",
                ));
            }
            _ => None,
        })
    }
}

impl Output {
    fn stream(
        name: String,
        out: impl Write + IsTerminal + Send + 'static,
        draft: Option<Draft>,
        format: Option<Format>,
    ) -> Self {
        let (is_terminal, out) = (out.is_terminal(), print::guarded(out));
        Self { format, is_terminal, sink: Sink::Local { name, out, draft } }
    }

    fn file(path: &Path, format: Option<Format>) -> io::Result<Self> {
        let name = path.display().to_string();
        let target = match fs::canonicalize(path) {
            Ok(real) if real.is_file() => real,
            Err(_) if !path.is_symlink() => path.to_owned(),
            // A pipe or a device must be written to, not replaced.
            _ => return Ok(Self::stream(name, File::create(path)?, None, format)),
        };
        // The full error would name the draft, which means nothing to the user.
        let explain = |cause: io::Error| match cause.kind() {
            io::ErrorKind::NotFound => io::Error::other("its folder does not exist"),
            kind => kind.into(),
        };
        let draft = Draft::new(&target).map_err(explain)?;
        let file = draft.file.try_clone()?;
        Ok(Self::stream(name, file, Some(draft), format))
    }

    pub fn has_format(&self) -> bool {
        self.format.is_some()
    }

    /// `lines` gives a row's lines in a table, each an object whose keys are the headings.
    pub async fn write<Row: Serialize + Send + 'static>(
        self,
        report: Report<Row>,
        lines: impl Fn(Row) -> Vec<Value>,
    ) -> Result<()> {
        let default = if self.is_terminal { Format::Table } else { Format::Jsonl };
        let format = self.format.unwrap_or(default);
        self.fill(async |out| match format {
            Format::Table => write_table(report, lines, out).await,
            Format::Jsonl => report.write(report::Format::Jsonl, out).await,
            Format::Csv => report.write(report::Format::Csv, out).await,
            Format::Parquet => report.write(report::Format::Parquet, out).await,
        })
        .await
    }

    /// Writes one bare line for each row.
    pub async fn write_lines<Row: Serialize + Send + 'static>(
        self,
        mut report: Report<Row>,
        line: impl Fn(Row) -> String,
    ) -> Result<()> {
        self.fill(async |out| {
            let mut out = BufWriter::new(out);
            while let Some(row) = report.next_row().await? {
                writeln!(out, "{}", line(row))?;
            }
            Ok(out.flush()?)
        })
        .await
    }

    pub async fn fill(
        self,
        produce: impl AsyncFnOnce(&mut (dyn Write + Send)) -> report::Result<()>,
    ) -> Result<()> {
        let (name, mut out, draft) = match self.sink {
            Sink::Local { name, out, draft } => (name, out, draft),
            Sink::Object(object) => {
                let filled =
                    object.fill(async |out| produce(out).await.map(|()| true).map_err(explain));
                return filled.await;
            }
        };
        let written = produce(&mut *out).await;
        let kept = written.and_then(|()| Ok(draft.map_or(Ok(()), Draft::replace)?));
        match kept {
            Err(report::Error::Write(cause)) => {
                Err(cause).context(format!("could not write {name}"))
            }
            other => other.map_err(explain),
        }
    }
}

async fn write_table<Row: Serialize + Send + 'static>(
    mut report: Report<Row>,
    lines: impl Fn(Row) -> Vec<Value>,
    out: impl Write,
) -> report::Result<()> {
    let mut table = Table::new(BufWriter::new(out));
    while let Some(row) = report.next_row().await? {
        lines(row).into_iter().try_for_each(|line| table.push(line))?;
    }
    Ok(table.finish()?)
}

/// The error, with the exit status that it calls for.
pub fn explain(error: report::Error) -> anyhow::Error {
    match error {
        report::Error::Refused(message) => refuse(message),
        other => other.into(),
    }
}
