//! `read`: one page or document as Markdown.

use std::io::{self, Write};

use anyhow::{Result, bail};
use honeybee_core::{Record, caveat};

use super::job_options::{JobOptions, TakesOptions};
use crate::backend::BackendArgs;
use crate::exit::Exit;
use crate::trial::try_once;
use crate::{print, short_jobs, summary};

#[derive(clap::Args)]
pub struct Args {
    /// A page, or a document such as a PDF or Word file
    url: String,
    #[command(flatten)]
    options: JobOptions<Self>,
}

impl TakesOptions for Args {
    #[rustfmt::skip]
    const KEYS: &[&str] = &[
        "content", "remove", "render", "wait_for", "scroll", "click", "purpose", "max_size",
        "timeout", "retries", "header", "cookies", "netrc", "login", "login_field", "user_agent",
        "proxy", "ca_cert", "insecure",
    ];
}

pub async fn run(place: &BackendArgs, Args { url, options }: Args) -> Result<Exit> {
    let mut request = *options.0;
    (request.urls, request.markdown) = (vec![url], true);
    let Some((_, page)) = try_once(place, request).await? else {
        return Ok(Exit::Interrupted);
    };
    let record: Record = serde_json::from_value(page)?;
    if record.shell {
        print::note(summary::explain(&caveat::shells(1)));
    }
    let markdown = short_jobs::markdown(&record)?;
    let mut out = print::guarded(io::stdout());
    writeln!(out, "{}", markdown.trim_end())?;
    out.flush()?;
    match short_jobs::shortfall(&record) {
        Some(why) => bail!("that is only a part: {why}"),
        None => Ok(Exit::Done),
    }
}
