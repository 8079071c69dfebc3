//! `pause`, `resume`, `retry`, `cancel` and `delete`. Each waits until it has taken effect, and on
//! a local hive does the work that this takes.

use anyhow::Result;
use honeybee_core::log::Cursor;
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
    let higher = limits.validate()?;
    let backend = args.open_existing().await?;
    let before = service::find(&backend.hive, which.job.as_deref()).await?;
    let file_sync = match output {
        Some(_) if backend.is_local() => {
            return Err(refuse("a local job keeps the -o that it was started with; leave it out"));
        }
        Some(folder) => {
            Some(FileSync::new(&backend.hive, &before.id, inputs::output_folder(&folder)?).await?)
        }
        None => None,
    };
    let interrupts = Interrupts::listen()?;
    let job = match way {
        Way::Resume => service::resume(&backend.hive, &before.id, higher).await?,
        Way::Retry => service::retry(&backend.hive, &before.id, higher).await?,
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
    service::pause(&backend.hive, &id).await?;
    let job = Watch::new(&backend, &id, backend.work_on(&id)).settle().await?;
    print::note(summary(&backend, &job, None));
    Ok(Exit::Done)
}

pub async fn cancel(args: &BackendArgs, job: &str) -> Result<Exit> {
    let backend = args.open_existing().await?;
    let id = service::find(&backend.hive, Some(job)).await?.id;
    service::cancel(&backend.hive, &id).await?;
    let Some(job) = Watch::new(&backend, &id, backend.work_on(&id)).until_told().await? else {
        return Ok(Exit::Done);
    };
    print::note(summary(&backend, &job, None));
    Ok(if job.has_ended() { Exit::Done } else { Exit::Failed })
}

pub async fn delete(args: &BackendArgs, job: &str) -> Result<Exit> {
    let backend = args.open_existing().await?;
    let id = service::find_to_delete(&backend.hive, job).await?;
    watch::remove(&backend, &id).await?;
    print::note(format!("Job {id} was deleted."));
    Ok(Exit::Done)
}
