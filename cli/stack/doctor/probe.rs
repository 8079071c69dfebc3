//! The test job: a list goes up, the API takes the job, all three functions work on it, its file
//! is read back, and it is deleted.

use std::ops::ControlFlow;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use futures::TryStreamExt;
use honeybee_aws::Connection;
use honeybee_bodies::read::read_body;
use honeybee_core::message::Event;
use honeybee_core::{Error, Hive, Job, JobId, PRODUCT, Record, probe};
use honeybee_lists::Source;
use honeybee_register::service::List;
use honeybee_register::{JobRequest, Status};
use serde_json::json;
use tokio::time::{sleep, timeout};

use super::parts::logs;
use super::report::Report;
use crate::stack::client::Client;
use crate::worker::Interrupts;
use crate::writer::Writer;

const CHECK: &str = "test job";
const TICK: Duration = Duration::from_millis(500);
/// A stack that could not run the job is unlikely to delete it, so that is not waited for long.
const SHORT_PATIENCE: Duration = Duration::from_secs(10);

/// Breaks if the user has interrupted it.
pub async fn run(
    report: &mut Report,
    stack: &Connection,
    client: &Client,
    patience: Duration,
) -> Result<ControlFlow<()>> {
    let mut interrupts = Interrupts::listen()?;
    let id = match submit(client).await {
        Ok(job) => job.id,
        Err(error) => {
            let register = stack.function(Event::PrepareCrawl);
            let cure = format!("The API is {register}. Mend what `{}` names", logs(&register));
            report.fault("API", error, cure);
            report.unchecked(CHECK, "the API did not take it");
            return Ok(ControlFlow::Continue(()));
        }
    };
    report.ok("API", format!("it took a list and the test job {id}"));

    let passed = interrupts.or(judge(report, stack, &id, patience)).await;
    let patience = if passed == Some(true) { patience } else { patience.min(SHORT_PATIENCE) };
    let removed = interrupts.or(remove(report, stack, client, &id, patience)).await;
    Ok(if passed.and(removed).is_some() {
        ControlFlow::Continue(())
    } else {
        ControlFlow::Break(())
    })
}

async fn submit(client: &Client) -> Result<Job, honeybee_register::Error> {
    // The header is a secret for register to write and the Bee to read.
    let mut request = JobRequest::from_json(json!({ "header": "X-Probe: 1", "store": "files" }))?;
    request.is_probe = true;
    let list = List { name: "the test list".to_owned(), source: Source::Memory(probe::URL.into()) };
    client.submit(request, vec![list]).await
}

/// Returns whether the job ran as it should.
async fn judge(report: &mut Report, stack: &Connection, id: &JobId, patience: Duration) -> bool {
    let hive = &stack.hive;
    let has_stopped = |job: Option<&Job>| {
        job.is_none_or(|job| job.pause.is_some() || (job.has_ended() && job.active_lanes == 0))
    };
    let checked = async {
        wait_until(hive, id, patience, has_stopped).await?;
        let job = hive.job(id).await?.context("someone deleted it")?.value;
        match obstacle(stack, &job, patience).await? {
            Some(obstacle) => Ok(Some(obstacle)),
            None => read_back(hive, &job).await.map(|()| None),
        }
    };
    let fault = checked.await.unwrap_or_else(|error: anyhow::Error| {
        Some((format!("{error:#}"), "Mend that, and run `honeybee doctor` again".to_owned()))
    });
    match &fault {
        Some((finding, cure)) => report.fault(CHECK, finding, cure),
        None => report.ok(CHECK, "register, post-process and the Bee ran it, and stored its file"),
    }
    versions(report, stack, id).await;
    fault.is_none()
}

/// Returns whether `is_done` came to hold for the job, which is `None` once it is gone.
async fn wait_until(
    hive: &Hive,
    id: &JobId,
    patience: Duration,
    is_done: impl Fn(Option<&Job>) -> bool,
) -> Result<bool, Error> {
    let polling = async {
        while !is_done(hive.job(id).await?.as_deref()) {
            sleep(TICK).await;
        }
        Ok(true)
    };
    timeout(patience, polling).await.unwrap_or(Ok(false))
}

/// The function that the job still waits for, if any, as a finding and its cure.
async fn obstacle(
    stack: &Connection,
    job: &Job,
    waited: Duration,
) -> Result<Option<(String, String)>, Error> {
    let lanes = stack.hive.lanes(&job.id).await?.into_iter();
    // Lane 0 comes first, and may only be waiting to see another lane start.
    let mut steps = lanes.filter_map(|(_, lane)| Some((lane.task.event()?, lane.step_state)));
    let Some((event, step)) = steps.next_back() else { return Ok(None) };
    let (function, seconds) = (stack.function(event), waited.as_secs());
    let logs = logs(&function);
    Ok(Some(match job.pause.as_ref().and_then(|pause| pause.fault.as_ref()) {
        Some(fault) => (format!("{function} {fault}"), format!("Mend that. `{logs}` has more")),
        None if step.claims == 0 => (
            format!("{function} never ran its step in {seconds} s"),
            format!(
                "See that its queue mapping is enabled, that it is not throttled, and that \
                 `{logs}` shows no error. A stack that is busy with other jobs needs a longer --wait"
            ),
        ),
        None => (
            format!("{function} began its step, and did not finish it in {seconds} s"),
            format!("Mend what `{logs}` names"),
        ),
    }))
}

/// Reading a body checks it against its record's digest.
async fn read_back(hive: &Hive, job: &Job) -> Result<()> {
    if let Some(error) = Status::error(job) {
        bail!("{error}");
    }
    let records: Vec<Record> = hive.all_records(job).try_collect().await?;
    let [record] = &records[..] else { bail!("it has {} records, not one", records.len()) };
    let why = record.error.as_deref().unwrap_or("a limit stopped it");
    ensure!(record.reason.is_none(), "its page was not fetched: {why}");
    let body = read_body(hive, record).await?.context("it stored no file")?;
    Ok(body.try_for_each(async |_| Ok(())).await?)
}

async fn versions(report: &mut Report, stack: &Connection, id: &JobId) {
    let mut are_same = true;
    for event in Event::ALL {
        let function = stack.function(event);
        match stack.hive.store.read(&probe::version_key(id, event), 0..100).await {
            Ok(version) if version == PRODUCT => continue,
            Ok(version) => {
                let version = String::from_utf8_lossy(&version);
                let finding = format!("{function} is {version}, and this command is {PRODUCT}");
                let cure = format!(
                    "Install the newer of the two, and run `honeybee deploy --stack {}`",
                    stack.name
                );
                report.fault("versions", finding, cure);
            }
            // A machine that runs `work` may have taken its step.
            Err(Error::Missing(_)) => {
                report.unchecked("versions", format!("{function} did no step of the test job"));
            }
            Err(error) => report.unchecked("versions", error),
        }
        are_same = false;
    }
    if are_same {
        report.ok("versions", format!("this command and all three functions are {PRODUCT}"));
    }
}

async fn remove(
    report: &mut Report,
    stack: &Connection,
    client: &Client,
    id: &JobId,
    patience: Duration,
) {
    let removal = async {
        client.delete(id).await?;
        wait_until(&stack.hive, id, patience, |job| job.is_none_or(|job| job.pause.is_some()))
            .await?;
        let Some(job) = stack.hive.job(id).await? else { return Ok(None) };
        let obstacle = obstacle(stack, &job, patience).await?;
        anyhow::Ok(Some(obstacle.map_or("it is slow".to_owned(), |(finding, _)| finding)))
    };
    match removal.await.unwrap_or_else(|error| Some(format!("{error:#}"))) {
        None => report.ok("clean-up", "the test job was deleted"),
        Some(why) => report.fault(
            "clean-up",
            format!("the test job is still there: {why}"),
            format!(
                "If it does not go once the stack works: honeybee delete {id} --stack {}",
                stack.name
            ),
        ),
    }
}
