//! `cat`.

use std::io::{self, IsTerminal, Write};

use anyhow::{Context, Result, bail};
use futures::TryStreamExt;
use honeybee_core::request::parse_method;
use honeybee_core::urls::{canonical, keep_only_route, strip_login};
use honeybee_core::{Hive, Job, Payload, Record};
use honeybee_register::service;
use http::Method;

use crate::backend::BackendArgs;
use crate::exit::{Exit, refuse};

#[derive(clap::Args)]
pub struct Args {
    url: String,
    /// An id or a name [default: the newest job]
    #[arg(long)]
    job: Option<String>,
    /// Picks among several requests to the URL, by the method that was sent
    #[arg(long, value_parser = parse_method)]
    method: Option<Method>,
    /// Picks among them by the body that was sent, as the record's request.body has it
    #[arg(long, value_name = "TEXT")]
    body: Option<String>,
    /// Print the page's PNG, which a job with --screenshot keeps
    #[arg(long)]
    screenshot: bool,
}

pub async fn run(backend: &BackendArgs, args: Args) -> Result<Exit> {
    let mut url = honeybee_lists::parse_address(&args.url).map_err(refuse)?;
    strip_login(&mut url);
    keep_only_route(&mut url);
    let backend = backend.open_existing().await?;
    let job = service::find(&backend.hive, args.job.as_deref()).await?;
    let (id, flags) = (&job.id, &backend.flags);
    let Some(record) = args.find_record(&backend.hive, &job, &url).await? else {
        bail!("job {id} has no record of that URL. See `honeybee results {id}{flags}`, or --job");
    };
    if args.screenshot && record.screenshot.is_none() {
        bail!(
            "job {id} has no screenshot of {}. Only pages get one, under --screenshot",
            record.url
        );
    }
    if args.screenshot && io::stdout().is_terminal() {
        return Err(refuse("a PNG is not for a terminal. Add > page.png"));
    }
    let record = if args.screenshot { record.of_screenshot() } else { record };
    let Some(mut body) = honeybee_bodies::read::read_body(&backend.hive, &record).await? else {
        let why = match &record.error {
            Some(error) => error,
            None if record.not_kept => "it matched no pattern of --keep",
            None => "the job ran with --store none",
        };
        bail!("job {id} has no body for {}: {why}", record.url);
    };
    let mut out = io::stdout();
    while let Some(piece) =
        body.try_next().await.with_context(|| format!("the body of {}", record.url))?
    {
        out.write_all(&piece)?;
    }
    out.flush()?;
    Ok(Exit::Done)
}

impl Args {
    /// The record of the URL's `GET`, or of the one other request to it; or else that of a URL
    /// which redirected to it, or is the same page.
    async fn find_record(&self, hive: &Hive, job: &Job, url: &url::Url) -> Result<Option<Record>> {
        let key = canonical(url);
        let is_same = |other: &String| other.parse().is_ok_and(|other| canonical(&other) == key);
        let (mut records, mut own, mut near, mut count) = (hive.all_records(job), None, None, 0);
        while let Some(record) = records.try_next().await? {
            if !self.picks(record.request.as_deref()) {
                continue;
            }
            if record.url == url.as_str() {
                if record.request.is_none() {
                    return Ok(Some(record));
                }
                (own, count) = (Some(record), count + 1);
            } else if near.is_none() && record.final_url.iter().chain([&record.url]).any(is_same) {
                near = Some(record);
            }
        }
        if count > 1 {
            return Err(refuse(format!(
                "job {} sent {count} requests to that URL. Pick one with --body or --method, as \
                 its record's `request` has them",
                job.id
            )));
        }
        Ok(own.or(near))
    }

    fn picks(&self, sent: Option<&Payload>) -> bool {
        let (method, body) = sent.map_or((&Method::GET, ""), |it| (&it.method, it.body.as_str()));
        // A shell drops the line break at the end of what a command printed.
        self.method.as_ref().is_none_or(|wanted| wanted == method)
            && self.body.as_ref().is_none_or(|wanted| wanted.trim_end() == body.trim_end())
    }
}
