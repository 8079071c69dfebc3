//! `bees`: the hive's table of portable Bees.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::Result;
use honeybee_bee::portable::greet;
use honeybee_core::bees::{Access, MAX_BEES, PortableBee, Totals};
use honeybee_core::ids::JobId;
use honeybee_core::section::Sheaf;
use honeybee_core::{Hive, keys};
use indicatif::HumanBytes;
use url::{Host, Url};

use super::bee::token;
use crate::args::PlaceArgs;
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

pub async fn run(place: &PlaceArgs, Args { action, json }: Args) -> Result<Exit> {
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
            add(place, url, Access { token: token()?, authorities }).await
        }
        Action::List => list(place, json).await,
        Action::Remove { url } => remove(&place.open_existing().await?.hive, &address(&url)?).await,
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

/// Adding a Bee again replaces its token, and has it tried at once.
async fn add(place: &PlaceArgs, url: Url, access: Access) -> Result<()> {
    let renders = match greet(&url, &access).await {
        Ok(renders) => renders,
        // A firewall may let the stack through, and not this machine.
        Err(error) if place.stack.is_some() && error.kind() != io::ErrorKind::PermissionDenied => {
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
    let hive = &place.open().await?.hive;
    let id = JobId::new(hive.now(), hive.entropy.next());
    let access = Sheaf::single(hive, &id, keys::bee(&id), &access).await?;
    let added = hive.transact(|| async {
        let mut roster = hive.roster().await?;
        let (url, access, is_full) = (url.clone(), access.clone(), roster.bees.len() >= MAX_BEES);
        let needless = match roster.bees.iter_mut().find(|bee| bee.url == url) {
            Some(bee) => {
                (bee.renders, bee.down) = (renders, None);
                Some(std::mem::replace(&mut bee.access, access))
            }
            None if is_full => return Ok((vec![], Err(access))),
            None => {
                let totals = Totals::default();
                roster.bees.insert(
                    0,
                    PortableBee { url, access, renders, holder: None, down: None, totals },
                );
                None
            }
        };
        Ok((vec![roster.put(hive)], Ok(needless)))
    });
    match added.await? {
        // A repeat of our own write finds our own token there.
        Ok(Some(old)) if old != access => hive.store.delete(&[old.key().to_owned()]).await?,
        Ok(_) => {}
        Err(unused) => {
            hive.store.delete(&[unused.key().to_owned()]).await?;
            return Err(refuse(format!("a hive has at most {MAX_BEES} Bees. Remove one first")));
        }
    }
    print::note(format!("Added {url}. The hive's jobs now fetch through its Bees only"));
    Ok(())
}

async fn remove(hive: &Hive, url: &Url) -> Result<()> {
    let known = hive.roster().await?.value.bees.into_iter().find(|bee| bee.url == *url);
    let bee = known
        .ok_or_else(|| refuse(format!("the hive has no Bee {url}. See `honeybee bees list`")))?;
    let left = hive.transact(|| async {
        let mut roster = hive.roster().await?;
        roster.bees.retain(|bee| bee.url != *url);
        Ok((vec![roster.put(hive)], roster.bees.len()))
    });
    let is_last = left.await? == 0;
    hive.store.delete(&[bee.access.key().to_owned()]).await?;
    let more = if is_last { ". New jobs will fetch from the hive's own address" } else { "" };
    print::note(format!("Removed {url}{more}"));
    Ok(())
}

async fn list(place: &PlaceArgs, json: bool) -> Result<()> {
    let bees = if place.is_absent() { Vec::new() } else { place.open().await?.hive.bees().await? };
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
    print::row(
        &mut out,
        &widths,
        &["URL", "STATE", "BROWSER", "BATCHES", "REQUESTS", "SIZE", "FAILURES"],
    )?;
    for bee in bees {
        let Totals { batches, requests, bytes, failures } = bee.totals;
        let detail = bee.job.map(|job| format!("job {job}")).or(bee.error).unwrap_or_default();
        let (state, browser) = (bee.state.to_string(), if bee.renders { "yes" } else { "no" });
        let totals =
            [count(batches), count(requests), HumanBytes(bytes).to_string(), count(failures)];
        let [batches, requests, size, failures] = totals.each_ref().map(String::as_str);
        print::row(
            &mut out,
            &widths,
            &[bee.url.as_str(), &state, browser, batches, requests, size, failures, &detail],
        )?;
    }
    Ok(())
}
