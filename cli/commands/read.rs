//! `read`: one page or document as Markdown.

use std::io::{self, IsTerminal, Write};

use anyhow::{Result, bail};
use honeybee_core::{Record, caveat};

use super::job_options::{JobOptions, TakesOptions};
use crate::backend::BackendArgs;
use crate::exit::Exit;
use crate::print::{self, Terminal};
use crate::trial::{one_page, trial};
use crate::worker::Interrupts;
use crate::{inputs, short_jobs, summary};

#[derive(clap::Args)]
#[command(mut_args(|flag| flag.hide_short_help(false)))]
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
    let mut request = one_page(request)?;
    inputs::load(&mut request)?;
    let mut interrupts = Interrupts::listen()?;
    let backend = if place.is_absent() { None } else { Some(place.open().await?) };
    let Some((_, page)) = trial(backend.as_ref(), request, interrupts.next()).await? else {
        return Ok(Exit::Interrupted);
    };
    let record: Record = serde_json::from_value(page)?;
    if record.shell {
        print::note(summary::explain(&caveat::shells(1)));
    }
    let markdown = short_jobs::markdown(&record)?;
    let mut out: Box<dyn Write> = match io::stdout() {
        out if out.is_terminal() => Box::new(Terminal::new(out)),
        out => Box::new(out),
    };
    writeln!(out, "{}", markdown.trim_end())?;
    out.flush()?;
    match short_jobs::shortfall(&record) {
        Some(why) => bail!("that is only a part: {why}"),
        None => Ok(Exit::Done),
    }
}
