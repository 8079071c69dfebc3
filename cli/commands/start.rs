//! `get`, `crawl`, `run`, `register` and `try`.

use std::io::Write;

use anyhow::{Result, anyhow};
use honeybee_core::message::Event;
use honeybee_core::spec::{Kind, StoreMode};
use honeybee_core::{Cursor, Job, Outcome, Phase, Reason, Spec};
use honeybee_register::JobRequest;

use super::schedules;
use crate::backend::{Backend, BackendArgs};
use crate::exit::{Exit, refuse};
use crate::summary::summary;
use crate::sync_files::FileSync;
use crate::trial::try_once;
use crate::watch::{Watch, has_stopped};
use crate::worker::{Interrupts, Worker};
use crate::{inputs, print};

const SECRET_VARIABLE: &str = "HONEYBEE_WEBHOOK_SECRET";

pub async fn start(args: &BackendArgs, mut request: JobRequest, detach: bool) -> Result<Exit> {
    let lists = inputs::load(&mut request)?;
    if request.webhook.is_some() && request.webhook_secret.is_none() {
        request.webhook_secret =
            std::env::var(SECRET_VARIABLE).ok().filter(|text| !text.is_empty());
    }
    let backend = args.open().await?;
    backend.check_writable()?;
    let folder_to_fill = choose_output(&backend, &mut request, detach)?;
    let job = backend.submit(request, lists).await?;
    schedules::announce(&backend, &job);
    announce_time_limit(&backend, &job).await?;
    let exit = if detach {
        register(&backend, &job).await?
    } else {
        let interrupts = Interrupts::listen()?;
        let file_sync = match folder_to_fill {
            Some(folder) => Some(FileSync::new(&backend.hive, &job, folder).await?),
            None => None,
        };
        Watch::run(&backend, &job, Cursor::default(), file_sync, interrupts).await?
    };
    if let Some(schedule) = job.schedule.filter(|_| exit == Exit::Refused) {
        print::note(format!("Schedule {schedule} was removed, since its first run was refused."));
    }
    Ok(exit)
}

/// A stack's default limit of time can end a polite crawl long before its limit of pages would.
async fn announce_time_limit(backend: &Backend, job: &Job) -> Result<()> {
    let is_open_ended = job.kind == Kind::Crawl && job.limits.time.is_none();
    let Some(time) = job.default_limits.time.filter(|_| is_open_ended) else { return Ok(()) };
    let spec: Spec = job.spec.read(&backend.hive).await?;
    let pages = time.div_duration_f64(spec.host_limits.interval).round() as u64;
    if pages < job.limits.or(job.default_limits).pages.unwrap_or(u64::MAX) {
        print::note(format!(
            "The stack ends this job after {}, which at this rate is {} of one host. \
             --max-time gives it longer.",
            print::counted(time.as_secs() / 3600, "hour"),
            print::counted(pages, "page"),
        ));
    }
    Ok(())
}

/// Settles where the files go. Returns the local folder, if they must come down from a stack.
fn choose_output(
    backend: &Backend,
    request: &mut JobRequest,
    detach: bool,
) -> Result<Option<String>> {
    let store = *request.store.insert(request.store_mode());
    let folder = match request.output.take() {
        // With no files to put there, it is for the job's own checks to refuse.
        Some(output) if output.starts_with("s3://") || store != StoreMode::Files => {
            request.output = Some(output);
            return Ok(None);
        }
        Some(_) if detach && !backend.is_local() => {
            return Err(refuse(
                "a stack's files come down only while the command waits. Leave out -o and bring \
                 them down later with `resume -o DIR`, or give -o s3://BUCKET/PREFIX",
            ));
        }
        Some(_) if request.every.is_some() && !backend.is_local() => {
            return Err(refuse(
                "a stack's files come down only while a command waits, and none waits for a \
                 schedule's later runs. Leave out -o, or give -o s3://BUCKET/PREFIX",
            ));
        }
        Some(folder) => folder,
        None if store == StoreMode::Files && backend.is_local() => ".".to_owned(),
        None => return Ok(None),
    };
    let folder = inputs::output_folder(&folder)?;
    if backend.is_local() {
        request.output = Some(folder);
        return Ok(None);
    }
    Ok(Some(folder))
}

/// Waits only until the list has been read, so that an id always means a job that is queued.
async fn register(backend: &Backend, job: &Job) -> Result<Exit> {
    let worker =
        backend.hive_for(&job.id).map(|hive| Worker::start_for(hive, &[Event::PrepareCrawl]));
    let is_read = |job: &Job| job.phase == Phase::Running || has_stopped(job);
    let read = Watch::new(backend, &job.id, worker).until(is_read).await?;
    let job = read.ok_or_else(|| anyhow!("job {} was deleted", job.id))?;
    if job.registration.is_none() {
        print::note(summary(backend, &job, None));
        return Ok(Exit::of(&job));
    }
    writeln!(std::io::stdout(), "{}", job.id)?;
    Ok(Exit::Done)
}

pub async fn try_url(args: &BackendArgs, mut request: JobRequest) -> Result<Exit> {
    let is_crawl = request.kind == Kind::Crawl;
    request.sort_optional_values();
    let tried = try_once(args, request).await?;
    let Some((outcome, page)) = tried else { return Ok(Exit::Interrupted) };
    writeln!(std::io::stdout(), "{page:#}")?;
    let unreadable = serde_json::from_value(page["unreadable"].clone()).unwrap_or_default();
    for unread in honeybee_core::caveat::unreadable(&unreadable) {
        print::note(unread.message);
    }
    if page["shell"] == true {
        print::note(crate::summary::explain(&honeybee_core::caveat::shells(1)));
    }
    if is_crawl && page["reason"] == Reason::Robots.to_string() {
        print::note("A crawl obeys robots.txt. To see what a download would do, add --get.");
    }
    Ok(if outcome == Outcome::Fetched { Exit::Done } else { Exit::Failed })
}
