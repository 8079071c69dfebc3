//! `destroy`.

use anyhow::Result;
use honeybee_core::Job;
use honeybee_deploy::{CodeBucket, Data, Stack, Target};
use honeybee_register::service::{self, schedules};

use super::deploy::note;
use crate::backend::BackendArgs;
use crate::exit::{Exit, refuse};
use crate::worker::Interrupts;
use crate::{ask, print};

/// The most jobs, and the most schedules, that are named.
const MAX_NAMED: usize = 10;

#[derive(clap::Args)]
pub struct Args {
    /// Also remove every job, record and body; asks for the stack's name, even with --yes
    #[arg(long)]
    data: bool,
    /// Do not ask
    #[arg(short, long)]
    yes: bool,
}

pub async fn run(backend: &BackendArgs, args: Args) -> Result<Exit> {
    let Some(name) = &backend.stack else {
        return Err(refuse("destroy removes a stack. Name it with --stack"));
    };
    let target = Target::open(name, backend.profile.as_deref(), backend.region.as_deref()).await?;
    if Interrupts::listen()?.or(destroy(backend, &target, args)).await.transpose()?.is_none() {
        print::note(
            "\nStopped. CloudFormation finishes what it has begun; run this again for the rest.",
        );
        return Ok(Exit::Interrupted);
    }
    Ok(Exit::Done)
}

async fn destroy(backend: &BackendArgs, target: &Target, args: Args) -> Result<()> {
    let stack = Stack::settled(target, &note).await?;
    let data = match &stack {
        Some(stack) => Data::of(target, stack).await?,
        None => Data::left_behind(target).await?,
    };
    let code = CodeBucket::of(target);
    let has_code = code.exists().await?;
    match &stack {
        Some(_) => {
            warn_of_work(backend).await;
            print::note(format!("This removes the {target}, with its code and its logs."));
        }
        None if has_code => print::note(format!("The {target} is gone. This removes its code.")),
        None if !data.is_empty() => print::note(format!("The {target} is gone.")),
        None => {
            return Err(refuse(format!(
                "there is no {target}, and no data of one that was removed in the last 90 days. If \
                 it is elsewhere, give --region or --profile"
            )));
        }
    }

    if args.data {
        data.iter().for_each(|data| print::note(format!("All in the {data} is removed for good.")));
        if ask::line("Type the stack's name to go on: ").await? != target.name {
            return Err(refuse(format!("the answer was not {}. Nothing was changed", target.name)));
        }
    } else if stack.is_some() || has_code {
        ask::consent("Go on?", args.yes).await?;
    }

    if let Some(stack) = &stack {
        stack.remove(target, &note).await?;
        print::note("The stack was removed.");
    }
    if has_code {
        code.remove().await?;
    }
    if args.data {
        for data in &data {
            data.remove(target, &note).await?;
            print::note(format!("The {data} was removed."));
        }
    } else if !data.is_empty() {
        print::note(where_the_data_is(backend, target, &data));
    }
    Ok(())
}

/// A broken stack must still be removable, so a failure to look is only told.
async fn warn_of_work(backend: &BackendArgs) {
    let look = async {
        let hive = backend.open().await?.hive;
        let jobs = service::all_jobs(&hive).await?;
        let unfinished = jobs.into_iter().filter(|job| !job.has_ended() && !job.deleting);
        let jobs = unfinished.map(|Job { id, name, .. }| name.unwrap_or_else(|| id.to_string()));
        warn("These jobs have not ended, and never will", jobs.collect());
        let schedules = schedules::list(&hive).await?.into_iter();
        let schedules = schedules.map(|found| found.name.unwrap_or_else(|| found.id.to_string()));
        warn("These schedules will start no more runs", schedules.collect());
        anyhow::Ok(())
    };
    if let Err(error) = look.await {
        print::note(format!("Its jobs and schedules could not be listed: {error:#}."));
    }
}

fn warn(what: &str, mut names: Vec<String>) {
    if names.len() > MAX_NAMED {
        let others = names.split_off(MAX_NAMED).len();
        names.push(format!("and {} more", print::count(others as u64)));
    }
    if !names.is_empty() {
        print::note(format!("{what}: {}.", names.join(", ")));
    }
}

fn where_the_data_is(backend: &BackendArgs, target: &Target, data: &[Data]) -> String {
    let places: Vec<_> = data.iter().map(|data| format!("the {data}")).collect();
    let profile = backend.profile.as_deref().map(print::shell_word);
    let profile = profile.map(|name| format!(" --profile {name}")).unwrap_or_default();
    let by_hand = data.iter().map(|data| {
        let command = match data {
            Data::Bucket(name) => format!("s3 rb --force s3://{name}"),
            Data::Table(name) => format!("dynamodb delete-table --table-name {name}"),
        };
        format!("\n  aws {command} --region {}{profile}", target.region)
    });
    format!(
        "Its jobs, records and bodies stay in {}, and AWS bills for them. To remove them within 90 \
         days:\n  honeybee destroy --data{}\nor at any time:{}",
        places.join(" and "),
        backend.flags(),
        by_hand.collect::<String>()
    )
}
