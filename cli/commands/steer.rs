//! `pause`, `resume`, `retry`, `cancel` and `delete`. Each waits until it has taken effect, and on
//! a local hive does the work that this takes.

use anyhow::{Result, bail};
use honeybee_core::ids::JobId;
use honeybee_core::log::Cursor;
use honeybee_register::{Status, control};

use crate::args::{Again, PlaceArgs};
use crate::bring_down::BringDown;
use crate::exit::{Exit, refuse};
use crate::place::Place;
use crate::summary::summary;
use crate::watch::Watch;
use crate::worker::Interrupts;
use crate::{inputs, print};

pub enum Way {
    Resume,
    Retry,
}

pub async fn again(
    args: &PlaceArgs,
    Again { which, detach, output }: Again,
    way: Way,
) -> Result<Exit> {
    let place = args.open_existing().await?;
    let before = control::find(&place.hive, which.job.as_deref()).await?;
    let bring_down = match output {
        Some(_) if place.is_local() => {
            return Err(refuse("a local job keeps the -o that it was started with; leave it out"));
        }
        Some(folder) => {
            Some(BringDown::new(&place.hive, &before.id, inputs::output_folder(&folder)?).await?)
        }
        None => None,
    };
    let interrupts = Interrupts::listen()?;
    let job = match way {
        Way::Resume => control::resume(&place.hive, &before.id).await?,
        Way::Retry => control::retry(&place.hive, &before.id).await?,
    };
    if detach {
        print::note(summary(&place, &job, None));
        return Ok(Exit::Done);
    }
    let from = if bring_down.is_some() { Cursor::default() } else { Cursor::end_of(&before) };
    Watch::run(&place, &job, from, bring_down, interrupts).await
}

pub async fn pause(args: &PlaceArgs, job: Option<&str>) -> Result<Exit> {
    let place = args.open_existing().await?;
    let id = control::find(&place.hive, job).await?.id;
    control::pause(&place.hive, &id).await?;
    let job = Watch::new(&place, &id, place.work_on(&id)).settle().await?;
    print::note(summary(&place, &job, None));
    Ok(Exit::Done)
}

pub async fn cancel(args: &PlaceArgs, job: &str) -> Result<Exit> {
    let place = args.open_existing().await?;
    let id = control::find(&place.hive, Some(job)).await?.id;
    control::cancel(&place.hive, &id).await?;
    let Some(job) = Watch::new(&place, &id, place.work_on(&id)).until_told().await? else {
        return Ok(Exit::Done);
    };
    print::note(summary(&place, &job, None));
    Ok(if job.has_ended() { Exit::Done } else { Exit::Failed })
}

pub async fn delete(args: &PlaceArgs, job: &str) -> Result<Exit> {
    let place = args.open_existing().await?;
    let id = control::find_to_delete(&place.hive, job).await?;
    remove(&place, &id).await?;
    print::note(format!("Job {id} was deleted."));
    Ok(Exit::Done)
}

pub async fn remove(place: &Place, id: &JobId) -> Result<()> {
    control::delete(&place.hive, id).await?;
    let mut watch = Watch::new(place, id, place.work_on(id));
    if let Some(job) = watch.until(|job| job.pause.is_some()).await? {
        let (error, flags) = (Status::error(&job).unwrap_or_default(), &place.flags);
        bail!("{error}\nThe job is partly deleted. To finish: honeybee delete {id}{flags}");
    }
    Ok(())
}
