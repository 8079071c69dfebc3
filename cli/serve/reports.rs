//! `GET /jobs/{id}/reports/{report}`: what `results`, `broken` and `diff` write, or the files.
//!
//! A report is made whole in a temporary file before any of it is sent, so that a failure is an
//! error and never a short file. Its caveats go in a header, as JSON, since they are no rows of it.

use std::fs::File;
use std::io::Seek;

use axum::body::Body;
use axum::extract::rejection::PathRejection;
use axum::extract::{Path, Query, State};
use axum::http::{HeaderName, header};
use axum::response::IntoResponse;
use honeybee_core::caveat::{self, Caveat};
use honeybee_core::{Hive, Job};
use honeybee_export::bodies::{Export, zip};
use honeybee_export::{self as report, Filter, Findings, Format};
use honeybee_register::service;
use serde::Deserialize;
use tokio::runtime::Handle;
use tokio_util::io::ReaderStream;
use tokio_util::sync::CancellationToken;

use super::{Named, QueryResult, Result, Shared};
use crate::exit::refuse;

/// Each takes a thread and room on disk. Others wait their turn.
pub const AT_ONCE: usize = 2;
const CAVEATS: HeaderName = HeaderName::from_static("honeybee-caveats");
const PIECE_BYTES: usize = 256 << 10;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Options {
    format: Option<String>,
    since: Option<String>,
}

enum Subject {
    Results,
    Items,
    Broken,
    Files,
    ChangesSince(Box<Job>),
}

pub async fn download(
    State(server): Shared,
    Named(job): Named,
    path: std::result::Result<Path<(String, String)>, PathRejection>,
    query: QueryResult<Options>,
) -> Result<impl IntoResponse> {
    let (Path((_, name)), Query(options), hive) = (path?, query?, server.hive().clone());
    let subject = match (name.as_str(), options.since) {
        ("results", None) => Subject::Results,
        ("items", None) => Subject::Items,
        ("broken", None) => Subject::Broken,
        ("files", None) => Subject::Files,
        ("changes", Some(old)) => {
            Subject::ChangesSince(Box::new(service::find(&hive, Some(&old)).await?))
        }
        _ => {
            return Err(refuse(
                "the reports are results, items, broken, files and changes?since=JOB",
            )
            .into());
        }
    };
    let is_files = matches!(subject, Subject::Files);
    let extension = options.format.as_deref().unwrap_or(if is_files { "zip" } else { "jsonl" });
    let (format, content_type) = match extension {
        "zip" if is_files => (Format::Jsonl, "application/zip"),
        _ if is_files => return Err(refuse("format: the files come only as zip").into()),
        "jsonl" => (Format::Jsonl, "application/jsonl"),
        "csv" => (Format::Csv, "text/csv"),
        "parquet" => (Format::Parquet, "application/vnd.apache.parquet"),
        _ => return Err(refuse("format: choose jsonl, csv or parquet").into()),
    };
    let disposition = format!("attachment; filename=\"{}-{name}.{extension}\"", job.id);

    let turn = server.reports.clone().acquire_owned().await?;
    let hung_up = CancellationToken::new();
    let _hang_up_on_drop = hung_up.clone().drop_guard();
    let made = tokio::task::spawn_blocking(move || {
        let _turn = turn;
        Handle::current().block_on(hung_up.run_until_cancelled(make(&hive, &job, subject, format)))
    });
    let (file, caveats) = match made.await?.expect("only dropping this request cancels its report")
    {
        Err(report::Error::Refused(why)) => return Err(refuse(why).into()),
        Err(report::Error::Hive(error)) => return Err(error.into()),
        other => other?,
    };
    let headers = [
        (header::CONTENT_TYPE, content_type.to_owned()),
        (header::CONTENT_DISPOSITION, disposition),
        (header::CONTENT_LENGTH, file.metadata()?.len().to_string()),
        (CAVEATS, serde_json::json!(caveats).to_string()),
    ];
    let pieces = ReaderStream::with_capacity(tokio::fs::File::from_std(file), PIECE_BYTES);
    Ok((headers, Body::from_stream(pieces)))
}

async fn make(
    hive: &Hive,
    job: &Job,
    subject: Subject,
    format: Format,
) -> report::Result<(File, Vec<Caveat>)> {
    let (mut file, all) = (tempfile::tempfile()?, Filter::default());
    let out = &mut file;
    let caveats = match subject {
        Subject::Results => {
            report::records(hive, job, all)?.write(format, out).await?;
            caveat::of_report(job)
        }
        Subject::Items => {
            let (items, caveats) = report::items(hive, job, all).await?;
            items.write(format, out).await?;
            [caveats, caveat::of_report(job)].concat()
        }
        Subject::Broken => {
            let Findings { report, caveats, .. } =
                report::broken(hive, job, Default::default()).await?;
            report.write(format, out).await?;
            caveats
        }
        Subject::Files => {
            let export = Export { hive, job, on_record: &|| {}, left_out: Default::default() };
            zip::write(&export, out).await?;
            caveat::of_report(job)
        }
        Subject::ChangesSince(old) => {
            let Findings { report, caveats, .. } = report::diff(hive, &old, job).await?;
            report.write(format, out).await?;
            caveats
        }
    };
    file.rewind()?;
    Ok((file, caveats))
}
