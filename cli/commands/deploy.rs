//! `deploy`.

use std::collections::BTreeMap;
use std::io;
use std::path::PathBuf;

use anyhow::Result;
use honeybee_deploy::{Action, Change, Deployment, Package, Stack, Target};

use super::doctor;
use crate::backend::BackendArgs;
use crate::exit::{Exit, refuse};
use crate::worker::Interrupts;
use crate::{ask, print};

const DEFAULT_STACK: &str = "honeybee";

#[derive(clap::Args)]
pub struct Args {
    /// Set a parameter of the stack, such as Concurrency=8; the others keep their values
    #[arg(long, value_name = "KEY=VALUE", value_parser = parameter)]
    parameter: Vec<(String, String)>,
    /// Do not ask
    #[arg(short, long)]
    yes: bool,
    /// Deploy though the stack has a later version than this command
    #[arg(long)]
    downgrade: bool,
    /// The folder of the template and the functions' zips [default: those that were installed]
    #[arg(long, value_name = "DIR")]
    from: Option<PathBuf>,
}

fn parameter(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').ok_or("write it as KEY=VALUE")?;
    Ok((name.trim().to_owned(), value.trim().to_owned()))
}

fn stopped_early() -> Exit {
    print::note("\nStopped. Nothing was deployed.");
    Exit::Interrupted
}

pub async fn run(mut backend: BackendArgs, args: Args) -> Result<Exit> {
    if backend.hive.is_some() {
        return Err(refuse("deploy makes a stack, not a local hive. Name it with --stack"));
    }
    let package = args.from.as_deref().map_or_else(Package::installed, Package::open)?;
    for (name, value) in &args.parameter {
        package.check_parameter(name, value)?;
    }
    let name = backend.stack.get_or_insert_with(|| DEFAULT_STACK.to_owned());
    let target = Target::open(name, backend.profile.as_deref(), backend.region.as_deref()).await?;

    let mut interrupts = Interrupts::listen()?;
    let Some(found) = interrupts.or(Stack::settled(&target, &note)).await.transpose()? else {
        return Ok(stopped_waiting(&backend));
    };
    if let Some(stack) = found.as_ref().filter(|_| !args.downgrade) {
        stack.check_not_newer()?;
    }
    let chosen = BTreeMap::from_iter(args.parameter);
    let deployment = Deployment::new(&target, found.as_ref(), &package, chosen, &note);
    let Some(mut deployment) = interrupts.or(deployment).await.transpose()? else {
        return Ok(stopped_early());
    };
    let prepared = interrupts.or(prepare(&target, found.as_ref(), &mut deployment, args.yes)).await;

    let upgraded = if let Some(Ok(Prepared::Changes)) = prepared {
        let Some(stack) = interrupts.or(deployment.execute(&note)).await.transpose()? else {
            return Ok(stopped_waiting(&backend));
        };
        print::note(format!("The {target} is deployed."));
        Some(stack)
    } else {
        if let Some(Err(error)) = interrupts.or(deployment.discard()).await {
            print::note(format!("warning: {error}"));
        }
        if prepared.transpose()?.is_none() {
            return Ok(stopped_early());
        }
        print::note(format!("The {target} is up to date."));
        None
    };
    let outputs: Vec<_> =
        upgraded.iter().chain(&found).take(1).flat_map(Stack::described_outputs).collect();
    let width = outputs.iter().map(|(name, _)| name.len()).max().unwrap_or(0);
    for (name, value) in outputs {
        print::row(&mut io::stdout(), &[width], &[name, value])?;
    }
    print::note("Checking that it works.");
    doctor::run(&backend, doctor::Args::default()).await
}

enum Prepared {
    Changes,
    NoChanges,
}

/// Shows what would change and, if the user agrees, uploads the code for it.
async fn prepare(
    target: &Target,
    found: Option<&Stack>,
    deployment: &mut Deployment<'_>,
    yes: bool,
) -> Result<Prepared> {
    if let Some(failed) = found.filter(|stack| stack.never_worked()) {
        print::note(format!("The {target} is left from a deploy that failed, and holds nothing."));
        ask::consent("Remove it, and start again?", yes).await?;
        failed.remove(target, &note).await?;
    }
    let verb = if deployment.is_upgrade() { "upgrade" } else { "create" };
    print::note(format!("Planning to {verb} the {target}."));
    let Some(changes) = deployment.plan().await? else { return Ok(Prepared::NoChanges) };
    print::note(plan(&changes, &deployment.changed_settings()));
    ask::consent("Deploy this?", yes).await?;
    print::note("Uploading the functions.");
    deployment.upload().await?;
    print::note("CloudFormation is making the changes.");
    Ok(Prepared::Changes)
}

fn plan(changes: &[Change], settings: &[String]) -> String {
    let width = changes.iter().map(|change| change.resource.len()).max().unwrap_or(0);
    let resources = changes.iter().map(|Change { action, resource, kind }| {
        let verb = match action {
            Action::Add => "add",
            Action::Update => "update",
            Action::MayReplace => "may replace",
            Action::Replace => "replace",
            Action::Remove => "remove",
        };
        format!("  {verb:11}  {resource:width$}  {kind}")
    });
    let mut lines: Vec<_> = resources.collect();
    lines.extend(settings.iter().map(|setting| format!("  {setting}")));
    if changes.iter().any(|change| matches!(change.action, Action::MayReplace | Action::Replace)) {
        lines.push(
            "warning: what is replaced is made anew, and may get another name or address. A \
             queue loses its messages; `honeybee resume` sends a job's again."
                .to_owned(),
        );
    }
    lines.join("\n")
}

pub fn note(line: &str) {
    print::note(line);
}

fn stopped_waiting(backend: &BackendArgs) -> Exit {
    print::note(format!(
        "\nStopped waiting. CloudFormation goes on; to follow it: honeybee deploy{}",
        backend.flags()
    ));
    Exit::Interrupted
}
