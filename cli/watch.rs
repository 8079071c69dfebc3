//! Waiting for a job: doing its work if it is local, showing progress, and taking Ctrl-C.

use std::sync::OnceLock;
use std::time::Duration;

use anyhow::{Result, anyhow, bail};
use honeybee_core::spec::Kind;
use honeybee_core::{Cursor, Job, JobId, Task, webhook};
use honeybee_register::{Status, service};
use indicatif::{ProgressBar, ProgressStyle};

use crate::backend::Backend;
use crate::exit::Exit;
use crate::print;
use crate::summary::{output_flag, summary, tally};
use crate::sync_files::FileSync;
use crate::worker::{Interrupts, Worker};

const CALL_PATIENCE: Duration = webhook::TIMEOUT.saturating_add(Duration::from_secs(1));

pub struct Watch<'a> {
    backend: &'a Backend,
    id: JobId,
    worker: Option<Worker>,
    bar: ProgressBar,
    /// How far the job's files have been listed, if they are to be.
    listed: Option<Cursor>,
    file_sync: Option<FileSync>,
    /// Whether the user has been told that the job waits for a portable Bee.
    told_of_outage: bool,
}

impl<'a> Watch<'a> {
    pub fn new(backend: &'a Backend, id: &JobId, worker: Option<Worker>) -> Self {
        let style = ProgressStyle::with_template("{spinner} {elapsed:>4} [{bar:24}] {wide_msg}");
        let style = style.expect("the template is well formed").progress_chars("=> ");
        let bar = ProgressBar::new(1).with_style(style);
        if !bar.is_hidden() {
            bar.enable_steady_tick(Duration::from_millis(120));
        }
        Self {
            backend,
            id: id.clone(),
            worker,
            bar,
            listed: None,
            file_sync: None,
            told_of_outage: false,
        }
    }

    /// Runs a job to its end, lists its files from `from` on, and sums it up.
    pub async fn run(
        backend: &'a Backend,
        job: &Job,
        from: Cursor,
        file_sync: Option<FileSync>,
        mut interrupts: Interrupts,
    ) -> Result<Exit> {
        let mut watch = Self::new(backend, &job.id, backend.work_on(&job.id));
        watch.listed = (job.kind == Kind::Get || file_sync.is_some()).then_some(from);
        watch.file_sync = file_sync;
        let (id, flags) = (&job.id, &backend.flags);
        let folder = watch.file_sync.as_ref().map(|sync| sync.folder.clone());
        let output = output_flag(folder.as_deref());
        let ended = match interrupts.or(watch.until_told()).await {
            Some(Ok(Some(job))) if job.has_ended() => Ok(job),
            Some(Ok(Some(_))) => watch.settle().await,
            Some(Ok(None)) => return Err(anyhow!("job {id} was deleted")),
            Some(Err(error)) => Err(error),
            None if backend.is_local() => match interrupts.or(watch.pause()).await {
                Some(paused) => paused,
                None => {
                    watch.say(format!("Stopped. To go on: honeybee resume {id}{flags}"));
                    return Ok(Exit::Interrupted);
                }
            },
            None => {
                watch.say(format!(
                    "Job {id} goes on in the stack.\n  to wait again  honeybee resume {id}{output}\
                     {flags}\n  to stop it     honeybee cancel {id}{flags}"
                ));
                return Ok(Exit::Interrupted);
            }
        };
        let was_cancelled = job.cancelled;
        let job = ended.map_err(|error| {
            anyhow!("{error:#}\nNothing is lost. To go on: honeybee resume {id}{output}{flags}")
        })?;
        watch.say(summary(backend, &job, folder.as_deref()));
        if job.keep_runs.is_some() && backend.is_local() {
            // The job has marked its old runs, but this command's worker takes only its messages.
            for old in service::all_jobs(&backend.hive).await?.iter().filter(|old| old.deleting) {
                remove(backend, &old.id).await?;
                print::note(format!("Job {} was deleted.", old.id));
            }
        }
        // What comes next in a script must not take another's cancel for a job that is done.
        Ok(if job.cancelled && !was_cancelled { Exit::Interrupted } else { Exit::of(&job) })
    }

    fn say(&self, text: String) {
        self.bar.finish_and_clear();
        print::note(text);
    }

    /// The job once `is_done` holds for it; `None` once it is gone.
    pub async fn until(&mut self, is_done: impl Fn(&Job) -> bool) -> Result<Option<Job>> {
        loop {
            let Some(job) = self.backend.hive.job(&self.id).await? else { return Ok(None) };
            self.show(&job).await?;
            if is_done(&job) {
                if let Some(worker) = self.worker.as_ref().filter(|_| job.pause.is_none()) {
                    worker.stop().await;
                }
                return Ok(Some(job.value));
            }
            if job.uses_bees && !job.has_ended() && !job.deleting {
                self.tell_of_outage().await?;
            }
            self.wait_for_news().await?;
        }
    }

    /// Waits for a job that is being deleted.
    pub async fn until_gone(&mut self) -> Result<()> {
        let Some(job) = self.until(|job| job.pause.is_some()).await? else { return Ok(()) };
        let (error, id, flags) =
            (Status::error(&job).unwrap_or_default(), &job.id, &self.backend.flags);
        bail!("{error}\nThe job is partly deleted. To finish: honeybee delete {id}{flags}")
    }

    /// Lets the steps in hand end, so that the next worker need not wait for their leases.
    pub async fn stop(&self) {
        if let Some(worker) = &self.worker {
            worker.stop().await;
        }
    }

    async fn tell_of_outage(&mut self) -> Result<()> {
        let roster = self.backend.hive.roster().await?;
        let downs: Option<Vec<_>> = roster.bees.iter().map(|bee| bee.down.as_ref()).collect();
        let error = downs.and_then(|downs| Some(&downs.first()?.error));
        if let Some(error) = error.filter(|_| !self.told_of_outage) {
            let flags = &self.backend.flags;
            let text = format!(
                "Waiting: every portable Bee is down ({error}). See honeybee bees list{flags}"
            );
            self.bar.suspend(|| print::note(text));
        }
        self.told_of_outage = error.is_some();
        Ok(())
    }

    /// Waits for the job to stop, and then for the first attempts at its webhook. The later ones
    /// stay queued, so that a dead receiver holds no command up for longer than one attempt could.
    pub async fn until_told(&mut self) -> Result<Option<Job>> {
        let (hive, leave_at) = (&self.backend.hive, OnceLock::new());
        let is_call_near = |job: &Job| {
            let leave_at = *leave_at.get_or_init(|| hive.now() + CALL_PATIENCE);
            job.pause.is_none() && job.call_due().is_some_and(|due| due.max(hive.now()) < leave_at)
        };
        self.until(|job| has_stopped(job) && !is_call_near(job)).await
    }

    async fn show(&mut self, job: &Job) -> Result<()> {
        self.bar.set_length((job.counts.recorded() + job.counts.queued()).max(1));
        self.bar.set_position(job.counts.recorded());
        self.bar.set_message(tally(job));
        let Some(cursor) = self.listed.as_mut().filter(|_| !job.deleting) else { return Ok(()) };
        while !cursor.is_at_end_of(job) {
            // Ctrl-C can drop this at any wait, so the cursor moves only once the lines are out.
            let mut next = *cursor;
            let mut records = self.backend.hive.records(job, &mut next).await?;
            if let Some(file_sync) = &self.file_sync {
                file_sync.copy(&mut records).await?;
            }
            self.bar.suspend(|| print::file_lines(&records));
            *cursor = next;
        }
        Ok(())
    }

    async fn wait_for_news(&mut self) -> Result<()> {
        let tick = self.backend.tick();
        let Some(worker) = &mut self.worker else {
            tokio::time::sleep(tick).await;
            return Ok(());
        };
        let mut reports = Vec::new();
        let _ = tokio::time::timeout(tick, worker.reports.recv_many(&mut reports, 1000)).await;
        Ok(reports.into_iter().try_for_each(|report| report.map(drop))?)
    }

    /// Pauses the job, unless it has just ended, and waits for it to settle.
    async fn pause(&mut self) -> Result<Job> {
        match self.backend.writer.pause(&self.id).await {
            Ok(()) | Err(honeybee_register::Error::Conflict(_)) => self.settle().await,
            Err(error) => Err(error.into()),
        }
    }

    /// Waits until a paused job has no request in flight and has recorded what it fetched.
    pub async fn settle(&mut self) -> Result<Job> {
        let hive = &self.backend.hive;
        self.worker.iter().for_each(Worker::stop_fetching);
        let give_up_at = hive.now() + 2 * hive.settings.lease;
        loop {
            let lanes = hive.lanes(&self.id).await?;
            let job = hive.job(&self.id).await?.ok_or_else(|| anyhow!("the job was deleted"))?;
            let has_fault = job.pause.as_ref().is_some_and(|pause| pause.fault.is_some());
            let is_moving = lanes.iter().any(|(_, lane)| {
                lane.step_state.lease.is_some_and(|lease| lease.until > hive.now())
                    || (matches!(lane.task, Task::PostProcess { crawled: Some(_) }) && !has_fault)
            });
            if !is_moving || hive.now() >= give_up_at {
                if let Some(worker) = self.worker.as_ref().filter(|_| !is_moving) {
                    worker.stop().await;
                }
                self.show(&job).await?;
                return Ok(job.value);
            }
            self.wait_for_news().await?;
        }
    }
}

impl Drop for Watch<'_> {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}

/// Whether waiting any longer could be for ever.
pub fn has_stopped(job: &Job) -> bool {
    (job.has_ended() && job.active_lanes == 0) || job.pause.is_some()
}

/// Deletes a job, and waits until it is gone.
pub async fn remove(backend: &Backend, id: &JobId) -> Result<()> {
    backend.writer.delete(id).await?;
    Watch::new(backend, id, backend.work_on(id)).until_gone().await
}
