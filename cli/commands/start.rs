//! `get`, `crawl`, `run` and `register`.

use std::io::Write;

use anyhow::{Result, anyhow};
use honeybee_core::job::{Job, Phase};
use honeybee_core::log::Cursor;
use honeybee_core::message::Event;
use honeybee_core::spec::StoreMode;
use honeybee_register::{Attachments, JobRequest, submit};

use super::schedules;
use crate::args::PlaceArgs;
use crate::bring_down::BringDown;
use crate::exit::{Exit, refuse};
use crate::place::Place;
use crate::summary::summary;
use crate::watch::{Watch, has_stopped};
use crate::worker::{Interrupts, Worker};
use crate::{inputs, print};

const SECRET_VARIABLE: &str = "HONEYBEE_WEBHOOK_SECRET";

pub async fn start(args: &PlaceArgs, mut request: JobRequest, detach: bool) -> Result<Exit> {
    let lists = inputs::load(&mut request)?;
    if request.webhook.is_some() && request.webhook_secret.is_none() {
        request.webhook_secret =
            std::env::var(SECRET_VARIABLE).ok().filter(|text| !text.is_empty());
    }
    let place = args.open().await?;
    place.check_browser(&request).await?;
    let folder_to_fill = place_files(&place, &mut request, detach)?;
    let job = submit(&place.hive, request, Attachments { lists, idempotency: None }).await?;
    schedules::announce(&place, &job);
    if detach {
        return register(&place, &job).await;
    }
    let interrupts = Interrupts::listen()?;
    let bring_down = match folder_to_fill {
        Some(folder) => Some(BringDown::new(&place.hive, &job.id, folder).await?),
        None => None,
    };
    Watch::run(&place, &job, Cursor::default(), bring_down, interrupts).await
}

/// Settles where the files go. Returns the local folder, if they must come down from a stack.
fn place_files(place: &Place, request: &mut JobRequest, detach: bool) -> Result<Option<String>> {
    let store = *request.store.insert(request.store_mode());
    let folder = match request.output.take() {
        // With no files to put there, it is for the job's own checks to refuse.
        Some(place) if place.starts_with("s3://") || store != StoreMode::Files => {
            request.output = Some(place);
            return Ok(None);
        }
        Some(_) if detach && !place.is_local() => {
            return Err(refuse(
                "a stack's files come down only while the command waits. Leave out -o and bring \
                 them down later with `resume -o DIR`, or give -o s3://BUCKET/PREFIX",
            ));
        }
        Some(_) if request.every.is_some() && !place.is_local() => {
            return Err(refuse(
                "a stack's files come down only while a command waits, and none waits for a \
                 schedule's later runs. Leave out -o, or give -o s3://BUCKET/PREFIX",
            ));
        }
        Some(folder) => folder,
        None if store == StoreMode::Files && place.is_local() => ".".to_owned(),
        None => return Ok(None),
    };
    let folder = inputs::output_folder(&folder)?;
    if place.is_local() {
        request.output = Some(folder);
        return Ok(None);
    }
    Ok(Some(folder))
}

/// Waits only until the list has been read, so that an id always means a job that is queued.
async fn register(place: &Place, job: &Job) -> Result<Exit> {
    let worker =
        place.hive_for(&job.id).map(|hive| Worker::start_for(hive, &[Event::PrepareCrawl]));
    let is_read = |job: &Job| job.phase == Phase::Running || has_stopped(job);
    let read = Watch::new(place, &job.id, worker).until(is_read).await?;
    let job = read.ok_or_else(|| anyhow!("job {} was deleted", job.id))?;
    if job.registration.is_none() {
        print::note(summary(place, &job, None));
        return Ok(Exit::of(&job));
    }
    writeln!(std::io::stdout(), "{}", job.id)?;
    Ok(Exit::Done)
}
