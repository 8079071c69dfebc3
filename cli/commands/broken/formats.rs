//! Writes broken links: as any report is written, or for a CI system.

use std::io::{BufWriter, Write};
use std::path::PathBuf;

use anyhow::Result;
use honeybee_export::{BrokenLink, Place, Report};
use quick_xml::escape::escape;
use serde_json::{Value, json};

use crate::backend::BackendArgs;
use crate::commands::output::{self, Output, OutputArgs};
use crate::print::plain;

#[derive(clap::Args)]
pub struct FindingsArgs {
    /// How to write it [default: by the extension of -o; or table on a terminal, jsonl elsewhere]
    #[arg(long)]
    format: Option<Format>,
    /// Write to a file or to s3://BUCKET/KEY, which appears only once it is whole
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    Table,
    Jsonl,
    Csv,
    Parquet,
    Github,
    Junit,
}

pub struct FindingsOutput(Output, Option<Format>);

impl FindingsArgs {
    pub async fn open(self, backend: &BackendArgs) -> Result<FindingsOutput> {
        let is_xml = self
            .output
            .as_ref()
            .and_then(|path| path.extension())
            .is_some_and(|it| it.eq_ignore_ascii_case("xml"));
        let own = self.format.or(is_xml.then_some(Format::Junit));
        let format = own.map(|format| match format {
            Format::Table | Format::Github | Format::Junit => output::Format::Table,
            Format::Jsonl => output::Format::Jsonl,
            Format::Csv => output::Format::Csv,
            Format::Parquet => output::Format::Parquet,
        });
        Ok(FindingsOutput(OutputArgs { format, output: self.output }.open(backend).await?, own))
    }
}

impl FindingsOutput {
    pub async fn write(self, mut report: Report<BrokenLink>, found: u64) -> Result<()> {
        let (start, row, end): (String, fn(&BrokenLink) -> String, _) = match self.1 {
            Some(Format::Github) => (String::new(), annotations, ""),
            Some(Format::Junit) => (junit_start(found), test_case, "</testsuite>\n</testsuites>\n"),
            _ => return self.0.write(report, lines).await,
        };
        let filled = self.0.fill(async |out| {
            let mut out = BufWriter::new(out);
            out.write_all(start.as_bytes())?;
            while let Some(link) = report.next_row().await? {
                out.write_all(row(&link).as_bytes())?;
            }
            out.write_all(end.as_bytes())?;
            Ok(out.flush()?)
        });
        filled.await
    }
}

fn is_file(place: &Place) -> bool {
    !place.page.contains("://")
}

fn location(place: &Place) -> String {
    match place.line.filter(|_| is_file(place)) {
        Some(line) => format!("{}:{line}", place.page),
        None => place.page.clone(),
    }
}

/// A line for each place, with the link on the first.
fn lines(BrokenLink { url, status, reason, places, .. }: BrokenLink) -> Vec<Value> {
    let status = status.filter(|&status| status >= 400).map_or(json!(reason), Value::from);
    let mut lines: Vec<_> =
        places.iter().map(|it| json!({ "ON PAGE": location(it), "TEXT": it.text })).collect();
    lines.dedup();
    let first = if lines.is_empty() { json!({}) } else { lines.remove(0) };
    let first =
        json!({ "STATUS": status, "URL": url, "ON PAGE": first["ON PAGE"], "TEXT": first["TEXT"] });
    [first].into_iter().chain(lines).collect()
}

fn cause(link: &BrokenLink) -> &str {
    link.error.as_deref().or(link.reason.as_deref()).unwrap_or_default()
}

fn quoted_text(place: &Place) -> String {
    place.text.as_ref().map(|text| format!(" (\"{text}\")")).unwrap_or_default()
}

/// GitHub Actions' workflow commands. A line break in one would begin a command of the page's own.
fn annotations(link: &BrokenLink) -> String {
    let data = |text: &str| {
        plain(&text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A")).into_owned()
    };
    let annotation = |place: Option<&Place>| {
        let (file, more) = match place {
            Some(place @ Place { page, line: Some(line), .. }) if is_file(place) => {
                let file = data(page).replace(':', "%3A").replace(',', "%2C");
                (format!("file={file},line={line},"), quoted_text(place))
            }
            Some(place) => (String::new(), format!("{} on {}", quoted_text(place), place.page)),
            None => Default::default(),
        };
        let message = data(&format!("{}{more}: {}", link.url, cause(link)));
        format!("::error {file}title=Broken link::{message}\n")
    };
    match link.places.as_slice() {
        [] => annotation(None),
        places => places.iter().map(Some).map(annotation).collect(),
    }
}

/// Some readers take a report with no test for a failure, so a clean one has a test that passes.
fn junit_start(found: u64) -> String {
    let counts = format!("tests=\"{}\" failures=\"{found}\" errors=\"0\"", found.max(1));
    let passed = if found == 0 {
        "<testcase classname=\"links\" name=\"No link is broken\"/>\n"
    } else {
        ""
    };
    format!(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites {counts}>\n<testsuite name=\"links\" {counts}>\n{passed}"
    )
}

fn test_case(link: &BrokenLink) -> String {
    // XML has no way to write most control characters.
    let xml = |text: &str| {
        escape(text.replace(
            |it: char| it.is_control() || matches!(it, '\u{fffe}' | '\u{ffff}'),
            "\u{fffd}",
        ))
        .into_owned()
    };
    let places: String =
        link.places.iter().map(|it| xml(&(location(it) + &quoted_text(it))) + "\n").collect();
    let [name, message, kind] =
        [&link.url, cause(link), link.reason.as_deref().unwrap_or_default()].map(xml);
    format!(
        "<testcase classname=\"links\" name=\"{name}\"><failure type=\"{kind}\" message=\"{message}\">{places}</failure></testcase>\n"
    )
}
