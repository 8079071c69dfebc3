//! `check`: the broken links of sites and of local files, with nothing left behind.
//!
//! A site is crawled, and the files' links to the web are fetched, by jobs in a temporary hive.

mod files;
mod markdown;
mod walk;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use honeybee_core::caveat::{self, Caveat};
use honeybee_core::spec::{Check, Kind, StoreMode};
use honeybee_core::{Job, Phase};
use honeybee_export::{Judge, Leniency, has_read_nothing};
use honeybee_register::{JobRequest, Status};

use self::files::Files;
use super::broken::{self, FindingsArgs, LeniencyArgs};
use super::job_options::{JobOptions, TakesOptions};
use crate::backend::{Backend, BackendArgs};
use crate::exit::{Exit, refuse};
use crate::watch::{Watch, has_stopped};
use crate::worker::interruptible;
use crate::{inputs, print};

#[derive(clap::Args)]
pub struct Args {
    /// A site's URL, or a folder or file of HTML or Markdown
    #[arg(required = true, value_name = "TARGET")]
    targets: Vec<String>,
    /// Test only the links to local files, and make no request
    #[arg(long)]
    offline: bool,
    /// Do not test that each #fragment names a part of its page
    #[arg(long)]
    no_fragments: bool,
    #[command(flatten)]
    leniency: LeniencyArgs,
    #[command(flatten)]
    output: FindingsArgs,
    #[command(flatten)]
    options: JobOptions<Self>,
}

impl TakesOptions for Args {
    #[rustfmt::skip]
    const KEYS: &[&str] = &[
        "scope", "depth", "include", "exclude", "sitemaps", "per_host", "rate", "robots",
        "max_pages", "timeout", "retries", "render", "header", "header_for", "cookies", "netrc",
        "login", "login_field", "user_agent", "proxy", "ca_cert", "insecure", "http1",
    ];
}

pub async fn run(place: &BackendArgs, args: Args) -> Result<Exit> {
    if place.stack.is_some() {
        return Err(refuse(
            "check runs on this machine. On a stack, use `crawl --check-links --fragments` and then `broken`",
        ));
    }
    let Args {
        targets,
        offline,
        no_fragments,
        leniency,
        output,
        options: JobOptions(mut request, _),
    } = args;
    let (sites, paths) = sort(targets, offline)?;
    let leniency = leniency.read(&request.exclude)?;
    let output = output.open(place).await?;
    inputs::load(&mut request)?;
    request.exclude = leniency.ignored.patterns().to_vec();
    (request.fragments, request.check_links) = (!no_fragments, true);
    request.store = Some(StoreMode::None);
    let scratch = tempfile::tempdir().context("could not make a temporary folder. See TMPDIR")?;
    let judge = Judge::new(leniency.clone())?;
    let mut checker =
        Checker { place, scratch: scratch.path(), request: *request, judge, leniency };
    interruptible(async {
        let files =
            tokio::task::spawn_blocking(move || Files::read(&paths, !no_fragments)).await??;
        let crawl = checker.run(Check::Sites, sites).await?;
        checker.add_files(&files, offline).await?;
        let exit = crawl.as_ref().map_or(Exit::Done, broken::exit_if_none);
        let pages = crawl.as_ref().map_or(0, |job| job.counts.recorded());
        let read =
            [(files.count(), "file"), (pages, "URL")].into_iter().filter(|(count, _)| *count > 0);
        let read: Vec<_> = read.map(|(count, noun)| print::counted(count, noun)).collect();
        print::note(format!("Checked {}.", read.join(" and ")));
        let is_empty = crawl.as_ref().is_some_and(has_read_nothing);
        Ok(broken::report(checker.judge.finish()?, output, exit, is_empty).await)
    })
    .await
}

/// The sites, and the files and folders.
fn sort(targets: Vec<String>, offline: bool) -> Result<(Vec<String>, Vec<PathBuf>)> {
    let (paths, sites): (Vec<_>, Vec<_>) =
        targets.into_iter().partition(|it| Path::new(it).exists());
    let is_url =
        |text: &str| ["http://", "https://"].iter().any(|it| text.to_lowercase().starts_with(it));
    match sites.iter().find(|site| offline || !is_url(site)) {
        Some(site) if is_url(site) => {
            Err(refuse(format!("--offline cannot check the site {site}")))
        }
        Some(path) => Err(refuse(format!(
            "there is no file or folder {path}. Begin a site's URL with https://"
        ))),
        None => Ok((sites, paths.into_iter().map(PathBuf::from).collect())),
    }
}

struct Checker<'a> {
    place: &'a BackendArgs,
    scratch: &'a Path,
    request: JobRequest,
    judge: Judge,
    leniency: Leniency,
}

impl Checker<'_> {
    async fn add_files(&mut self, files: &Files, offline: bool) -> Result<()> {
        let mut urls = files.web_links();
        urls.retain(|url| !self.leniency.ignored.is_match(url));
        let ignored = files.matches(&self.leniency.ignored);
        let predicate = "matched what is to be passed over";
        self.judge.add_caveat(Caveat::counted(caveat::Kind::NotTested, ignored, "link", predicate));
        if offline {
            let predicate = "to the web went untested";
            let caveat =
                Caveat::counted(caveat::Kind::NotTested, urls.len() as u64, "link", predicate);
            self.judge.add_caveat(caveat);
        } else {
            self.run(Check::Links, urls).await?;
        }
        files.judge(&mut self.judge)
    }

    /// Runs a job to its end, and tells the judge of it. `None` if there are no URLs.
    async fn run(&mut self, check: Check, urls: Vec<String>) -> Result<Option<Job>> {
        if urls.is_empty() {
            return Ok(None);
        }
        let mut request = self.request.clone();
        (request.urls, request.kind, request.check) = (urls, Kind::Crawl, Some(check));
        if check == Check::Links {
            request.prepare_for_links();
        }
        let backend = Backend::local(self.scratch, self.place.places())?;
        let id = backend.submit(request, Vec::new()).await?.id;
        let job = Watch::new(&backend, &id, backend.work_on(&id)).until(has_stopped).await?;
        let job = job.context("the temporary hive was removed")?;
        match (&job.phase, Status::error(&job)) {
            (Phase::Refused { error }, _) => return Err(refuse(error)),
            (_, Some(error)) => bail!("{error}"),
            _ => self.judge.add_job(&backend.hive, &job).await?,
        }
        Ok(Some(job))
    }
}
