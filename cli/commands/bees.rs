//! `bees`: the hive's table of portable Bees.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::Result;
use honeybee_core::Hive;
use honeybee_core::bees::{Access, Totals};
use honeybee_net::portable::greet;
use honeybee_register::service::bees;
use indicatif::HumanBytes;
use url::{Host, Url};

use super::bee::token;
use crate::backend::BackendArgs;
use crate::exit::{Exit, refuse};
use crate::print::{self, count};

const MAX_URL_BYTES: usize = 500;

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Option<Action>,
    /// Print the list as JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Have the hive's jobs fetch through this Bee, whose token is in HONEYBEE_BEE_TOKEN
    Add {
        url: String,
        /// A PEM file of the authority that signed the Bee's certificate
        #[arg(long, value_name = "FILE")]
        ca_cert: Option<PathBuf>,
        /// Send the token and the jobs' secrets in the clear to a Bee beyond loopback
        #[arg(long)]
        allow_http: bool,
    },
    /// Show each Bee as idle, active or down, with its totals
    List,
    /// Stop using a Bee
    Remove { url: String },
}

pub async fn run(backend: &BackendArgs, Args { action, json }: Args) -> Result<Exit> {
    match action.unwrap_or(Action::List) {
        Action::Add { url, ca_cert, allow_http } => {
            let url = address(&url)?;
            if url.scheme() == "http" && !is_loopback(&url) && !allow_http {
                return Err(refuse(format!(
                    "{url} would get the token and the jobs' secrets in the clear. Give the Bee \
                     --tls-cert and use https, or pass --allow-http if the network is your own"
                )));
            }
            let authorities = ca_cert.as_deref().map(read_authorities).transpose()?;
            add(backend, url, Access { token: token()?, authorities }).await
        }
        Action::List => list(backend, json).await,
        Action::Remove { url } => {
            remove(&backend.open_existing().await?.hive, &address(&url)?).await
        }
    }
    .map(|()| Exit::Done)
}

fn read_authorities(path: &Path) -> Result<String> {
    let pem = std::fs::read_to_string(path).map_err(|cause| format!("it cannot be read: {cause}"));
    let certificates = pem.and_then(|pem| honeybee_register::authorities(&pem));
    certificates.map_err(|why| refuse(format!("--ca-cert: {why}")))
}

fn address(text: &str) -> Result<Url> {
    let is_plain = |url: &Url| {
        matches!(url.scheme(), "http" | "https")
            && url.as_str().len() <= MAX_URL_BYTES
            && (url.username(), url.password(), url.query(), url.fragment())
                == ("", None, None, None)
    };
    let url = format!("{}/", text.trim_end_matches('/')).parse().ok().filter(is_plain);
    url.ok_or_else(|| {
        refuse("a Bee's URL is like https://bee.example.com:8723, with no password or query")
    })
}

fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        host => host == Some(Host::Domain("localhost")),
    }
}

async fn add(backend: &BackendArgs, url: Url, access: Access) -> Result<()> {
    let renders = match greet(&url, &access).await {
        Ok(renders) => renders,
        // A firewall may let the stack through, and not this machine.
        Err(error)
            if backend.stack.is_some() && error.kind() != io::ErrorKind::PermissionDenied =>
        {
            print::note(format!(
                "{url} did not answer this machine ({error}), but the stack will try it"
            ));
            true
        }
        Err(error) => {
            return Err(refuse(format!(
                "{url} was not added: {error}. `honeybee bee` must run there, with the same token"
            )));
        }
    };
    bees::add(&backend.open().await?.hive, &url, &access, renders).await?;
    print::note(format!("Added {url}. The hive's jobs now fetch through its Bees only"));
    Ok(())
}

async fn remove(hive: &Hive, url: &Url) -> Result<()> {
    let is_last = bees::remove(hive, url).await? == 0;
    let more = if is_last { ". New jobs will fetch from the hive's own address" } else { "" };
    print::note(format!("Removed {url}{more}"));
    Ok(())
}

async fn list(backend: &BackendArgs, json: bool) -> Result<()> {
    let bees =
        if backend.is_absent() { Vec::new() } else { backend.open().await?.hive.bees().await? };
    let mut out = io::stdout().lock();
    if json {
        return Ok(writeln!(out, "{}", serde_json::to_string_pretty(&bees)?)?);
    }
    if bees.is_empty() {
        print::note("There are no portable Bees, so jobs fetch from the hive's own address.");
        return Ok(());
    }
    let widths =
        [bees.iter().map(|bee| bee.url.as_str().len()).max().unwrap_or(0), 6, 7, 7, 10, 10, 8];
    let headings = ["URL", "STATE", "BROWSER", "BATCHES", "REQUESTS", "SIZE", "FAILURES"];
    print::row(&mut out, &widths, &headings)?;
    for bee in bees {
        let Totals { batches, requests, bytes, failures } = bee.totals;
        let detail = bee.job.map(|job| format!("job {job}")).or(bee.error).unwrap_or_default();
        let (state, browser) = (bee.state.to_string(), if bee.renders { "yes" } else { "no" });
        let totals =
            [count(batches), count(requests), HumanBytes(bytes).to_string(), count(failures)];
        let [batches, requests, size, failures] = totals.each_ref().map(String::as_str);
        let cells = [bee.url.as_str(), &state, browser, batches, requests, size, failures, &detail];
        print::row(&mut out, &widths, &cells)?;
    }
    Ok(())
}
