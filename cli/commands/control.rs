//! `pause`, `resume`, `retry`, `cancel` and `delete`. Each waits until it has taken effect, and on
//! a local hive does the work that this takes.

use anyhow::Result;
use honeybee_core::Cursor;
use honeybee_register::{NewLimits, service};

use super::JobArg;
use crate::backend::BackendArgs;
use crate::exit::{Exit, refuse};
use crate::summary::summary;
use crate::sync_files::FileSync;
use crate::watch::{self, Watch};
use crate::worker::Interrupts;
use crate::{inputs, print};

#[derive(clap::Args)]
pub struct ResumeArgs {
    #[command(flatten)]
    which: JobArg,
    #[command(flatten)]
    limits: NewLimits,
    /// Do not wait
    #[arg(long)]
    detach: bool,
    /// With --stack: bring the job's files down to this folder
    #[arg(short, long, value_name = "DIR", conflicts_with = "detach")]
    output: Option<String>,
}

pub enum Way {
    Resume,
    Retry,
}

pub async fn again(
    args: &BackendArgs,
    ResumeArgs { which, limits, detach, output }: ResumeArgs,
    way: Way,
) -> Result<Exit> {
    limits.clone().validate()?;
    let backend = args.open_existing().await?;
    let before = service::find(&backend.hive, which.job.as_deref()).await?;
    let file_sync = match output {
        Some(_) if backend.is_local() => {
            return Err(refuse("a local job keeps the -o that it was started with; leave it out"));
        }
        Some(folder) => {
            Some(FileSync::new(&backend.hive, &before, inputs::output_folder(&folder)?).await?)
        }
        None => None,
    };
    let interrupts = Interrupts::listen()?;
    let job = match way {
        Way::Resume => backend.writer.resume(&before.id, limits).await?,
        Way::Retry => backend.writer.retry(&before.id, limits).await?,
    };
    if detach {
        print::note(summary(&backend, &job, None));
        return Ok(Exit::Done);
    }
    let from = if file_sync.is_some() { Cursor::default() } else { Cursor::end_of(&before) };
    Watch::run(&backend, &job, from, file_sync, interrupts).await
}

pub async fn pause(args: &BackendArgs, job: Option<&str>) -> Result<Exit> {
    let backend = args.open_existing().await?;
    let id = service::find(&backend.hive, job).await?.id;
    backend.writer.pause(&id).await?;
    let job = Watch::new(&backend, &id, backend.work_on(&id)).settle().await?;
    print::note(summary(&backend, &job, None));
    Ok(Exit::Done)
}

pub async fn cancel(args: &BackendArgs, job: &str) -> Result<Exit> {
    let backend = args.open_existing().await?;
    let id = service::find(&backend.hive, Some(job)).await?.id;
    backend.writer.cancel(&id).await?;
    let Some(job) = Watch::new(&backend, &id, backend.work_on(&id)).until_told().await? else {
        return Ok(Exit::Done);
    };
    print::note(summary(&backend, &job, None));
    Ok(if job.has_ended() { Exit::Done } else { Exit::Failed })
}

pub async fn delete(args: &BackendArgs, job: &str) -> Result<Exit> {
    args.make_room();
    let backend = args.open_existing().await?;
    backend.check_writable()?;
    // Repeating a command that was cut off must not take the name's next older job.
    let mut begun = backend.partly_deleted().await?.into_iter();
    let id = match begun.find(|begun| begun.name.as_deref() == Some(job)) {
        Some(begun) => begun.id,
        None => service::find_to_delete(&backend.hive, job).await?,
    };
    let mut interrupts = Interrupts::listen()?;
    backend.writer.delete(&id).await?;
    let mut watch = Watch::new(&backend, &id, backend.work_on(&id));
    if interrupts.or(watch.until_gone()).await.transpose()?.is_none() {
        interrupts.or(watch.stop()).await;
        drop(watch);
        let who = if backend.is_local() { "The next command" } else { "The stack" };
        print::note(format!("Stopped. {who} finishes deleting job {id}."));
        return Ok(Exit::Interrupted);
    }
    drop(watch);
    print::note(format!("Job {id} was deleted."));
    // Opening the hive again also takes back the room that was made.
    finish_deletions(args).await;
    Ok(Exit::Done)
}

/// Finishes what a `delete` that was cut off has left in a local hive. No command fails for this.
pub async fn finish_deletions(args: &BackendArgs) {
    if args.stack.is_some() || args.is_absent() {
        return;
    }
    let finish = async {
        let backend = args.open().await?;
        backend.check_writable()?;
        // One that is paused has met a fault, which `delete` has told of.
        for job in backend.partly_deleted().await?.iter().filter(|job| job.pause.is_none()) {
            print::note(format!("Finishing the deletion of job {}.", job.id));
            watch::remove(&backend, &job.id).await?;
        }
        anyhow::Ok(())
    };
    if let Err(error) = finish.await {
        tracing::warn!(%error, "deletions could not be finished");
    }
}
