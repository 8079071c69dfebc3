//! The distinct URLs that a job's pages link to.

use std::collections::HashMap;

use honeybee_core::urls::canonical;
use honeybee_core::{Hive, Host, Job, Link, LinkKind, Manifest};
use rusqlite::Connection;
use serde::Serialize;

use crate::columns::Kind;
use crate::manifests::{self, Links, held};
use crate::{Report, Result, scratch};

const COLUMNS: &[(&str, Kind)] =
    &[("url", Kind::Text), ("count", Kind::Integer), ("first_page", Kind::Text)];

const SCHEMA: &str = "CREATE TABLE links (key TEXT UNIQUE, url TEXT, count INT, first_page TEXT)";

#[derive(Debug, Serialize)]
pub struct LinkedUrl {
    /// As the first page spells it.
    pub url: String,
    /// How many pages link to it.
    pub count: u64,
    pub first_page: String,
}

/// The links, in the order in which they were found. Those that a crawl would take for one are one
/// here, and assets are none. With `offsite`, only links that leave their page's site count.
///
/// With them comes the number of pages whose stored bodies could not be read for their links.
pub async fn links(hive: &Hive, job: &Job, offsite: bool) -> Result<(Report<LinkedUrl>, u64)> {
    let mut db = scratch::open(SCHEMA)?;
    let gone = manifests::add_each(hive, job, Links::All, &mut db, |db, manifest| {
        add(db, manifest, offsite)
    })
    .await?;
    let count = scratch::count(&db, "links")?;
    Ok((Report::new(COLUMNS, scratch::rows(db, count, read)), gone))
}

/// The pages of one manifest that link to a URL.
struct Tally<'a> {
    key: &'a str,
    url: &'a str,
    first_page: &'a str,
    count: i64,
    /// The number of the last visit that was counted, since a page may link to a URL in two ways.
    last_visit: usize,
}

/// Pages share most of their links, so they are tallied before the database hears of them.
fn add(db: &Connection, manifest: &Manifest, offsite: bool) -> Result<()> {
    let Manifest { visits, links, .. } = manifest;
    let keys: Vec<String> = links.iter().map(|link| canonical(link.url())).collect();
    let hosts: Vec<Host> = links.iter().map(|link| Host::of(link.url())).collect();
    let sites: Vec<&str> = hosts.iter().map(Host::site).collect();

    let (mut tallies, mut places) = (Vec::new(), HashMap::new());
    for (number, visit) in visits.iter().enumerate() {
        let host = Host::of(&visit.last_request().url);
        let own_site = offsite.then(|| host.site());
        for position in held(visit, links) {
            let (Link(url, kind, _), key) = (&links[position], keys[position].as_str());
            if *kind == LinkKind::Asset || own_site == Some(sites[position]) {
                continue;
            }
            let place = *places.entry(key).or_insert_with(|| {
                let (url, first_page) = (url.url.as_str(), visit.record.url.as_str());
                tallies.push(Tally { key, url, first_page, count: 1, last_visit: number });
                tallies.len() - 1
            });
            let tally = &mut tallies[place];
            tally.count += i64::from(tally.last_visit != number);
            tally.last_visit = number;
        }
    }

    let mut add = db.prepare_cached(
        "INSERT INTO links VALUES (?, ?, ?, ?)
         ON CONFLICT DO UPDATE SET count = count + excluded.count",
    )?;
    for Tally { key, url, count, first_page, .. } in tallies {
        add.execute((key, url, count, first_page))?;
    }
    Ok(())
}

fn read(db: &Connection, number: i64) -> rusqlite::Result<LinkedUrl> {
    let mut link = db.prepare_cached("SELECT url, count, first_page FROM links WHERE rowid = ?")?;
    link.query_one([number], |row| {
        let count = row.get::<_, i64>(1)?.unsigned_abs();
        Ok(LinkedUrl { url: row.get(0)?, count, first_page: row.get(2)? })
    })
}
