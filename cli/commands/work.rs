//! `work`: one of any number of processes that compete for a hive's messages.

use std::time::Duration;

use anyhow::Result;
use honeybee_core::{Hive, LogEntry};
use honeybee_register::service;
use tokio::time::{Instant, timeout};

use crate::backend::BackendArgs;
use crate::exit::{Exit, refuse};
use crate::print;
use crate::worker::{Interrupts, Worker};

const TICK: Duration = Duration::from_millis(100);

pub async fn work(args: &BackendArgs, idle_exit: f64) -> Result<Exit> {
    let idle_exit = Duration::try_from_secs_f64(idle_exit)
        .map_err(|_| refuse("--idle-exit takes a number of seconds, from zero up"))?;
    let backend = args.open().await?;
    let mut interrupts = Interrupts::listen()?;
    let mut worker = Worker::start(backend.hive.clone());

    let exit = match interrupts.or(until_idle(&backend.hive, &mut worker, idle_exit)).await {
        Some(idle) => idle.map(|()| Exit::Done)?,
        None => Exit::Interrupted,
    };
    interrupts.or(worker.stop()).await;
    while let Ok(report) = worker.reports.try_recv() {
        list_files(&backend.hive, report?).await?;
    }
    if exit == Exit::Interrupted {
        print::note(format!(
            "Stopped. The rest stays queued. To go on: honeybee work{}",
            backend.flags
        ));
        return Ok(exit);
    }
    let faults = service::all_jobs(&backend.hive)
        .await?
        .into_iter()
        .filter_map(|job| Some((job.id, job.pause?.fault?)));
    for (id, fault) in faults {
        print::note(format!(
            "Job {id} is paused: {fault}\nTo go on: honeybee resume {id}{}",
            backend.flags
        ));
    }
    Ok(exit)
}

/// A quiet queue does not show that the work is done: a retry may not be due yet, and a process
/// that has ended may have left a message hidden. Only the jobs can tell.
async fn until_idle(hive: &Hive, worker: &mut Worker, idle_exit: Duration) -> Result<()> {
    let mut idle_since = Instant::now();
    let mut last_look = idle_since;
    loop {
        match timeout(TICK, worker.reports.recv()).await {
            Ok(Some(report)) => list_files(hive, report?).await?,
            _ if worker.is_busy() => continue,
            _ if idle_since.max(last_look).elapsed() < idle_exit => continue,
            _ => {
                let mut jobs = service::all_jobs(hive).await?;
                jobs.retain(|job| job.active_lanes > 0 && job.pause.is_none());
                if jobs.is_empty() {
                    return Ok(());
                }
                tokio::time::sleep(5 * TICK).await;
                last_look = Instant::now();
                if idle_since.elapsed() < hive.settings.lease {
                    continue;
                }
                for job in &jobs {
                    service::send_overdue(hive, &job.id).await?;
                }
            }
        }
        idle_since = Instant::now();
    }
}

async fn list_files(hive: &Hive, logged: Option<LogEntry>) -> Result<()> {
    for section in logged.iter().flat_map(|entry| &entry.records) {
        match hive.read_records(section).await {
            Ok((records, _)) => print::file_lines(&records),
            // The job has been deleted since.
            Err(honeybee_core::Error::Missing(_)) => {}
            Err(error) => return Err(error.into()),
        }
    }
    Ok(())
}
