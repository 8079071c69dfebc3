//! Gathers what is known of links' targets, and judges each link against that.

use std::collections::HashMap;
use std::ops::RangeInclusive;

use futures::TryStreamExt;
use honeybee_core::caveat::{self, Caveat};
use honeybee_core::hypertext::{Flaw, Hypertext, Mention};
use honeybee_core::verdict::Verdict;
use honeybee_core::{Hive, Job, Manifest, Reason, Record, Spec};
use regex::RegexSet;
use rusqlite::{Connection, OptionalExtension};

use super::{BrokenLink, Place, caveats};
use crate::bodies::is_html;
use crate::columns::Kind;
use crate::manifests::{self, Links, held};
use crate::{Findings, Report, Result, scratch};

const COLUMNS: &[(&str, Kind)] = &[
    ("url", Kind::Text),
    ("status", Kind::Integer),
    ("reason", Kind::Text),
    ("error", Kind::Text),
    ("pages", Kind::Texts),
    ("places", Kind::Json),
];

/// A place with no line has line 0. `pages` has the HTML pages whose fragments are to be judged.
const SCHEMA: &str = "
    CREATE TABLE failures (key TEXT, url TEXT, is_given INT, link TEXT, PRIMARY KEY (key, url));
    CREATE TABLE places (key TEXT, page TEXT, line INT, text TEXT, PRIMARY KEY (key, page, line, text)) WITHOUT ROWID;
    CREATE TABLE pages (key TEXT PRIMARY KEY, has_ids INT);
    CREATE TABLE ids (page INT, id TEXT, PRIMARY KEY (page, id)) WITHOUT ROWID;
    CREATE TABLE doubts (url TEXT PRIMARY KEY) WITHOUT ROWID";

/// A sitemap that the job only guessed at is no one's link.
const CONCLUDE: &str = "
    CREATE TABLE broken AS SELECT key, link FROM failures
    WHERE is_given OR key IN (SELECT key FROM places) ORDER BY url";

/// What the user does not want to be told of.
#[derive(Clone, Default)]
pub struct Leniency {
    pub ignored: RegexSet,
    pub accepted: Vec<RangeInclusive<u16>>,
}

pub struct Judge {
    db: Connection,
    leniency: Leniency,
    /// URLs whose records tell nothing.
    unjudged: u64,
    caveats: Vec<Caveat>,
}

/// What is known of the page that a link leads to.
#[derive(Clone)]
enum Target {
    Fails {
        key: String,
    },
    /// With its row in `pages`, if its ids are known.
    Html(Option<i64>),
    Other,
}

impl Judge {
    pub fn new(leniency: Leniency) -> Result<Self> {
        Ok(Self { db: scratch::open(SCHEMA)?, leniency, unjudged: 0, caveats: Vec::new() })
    }

    /// Learns how a job's URLs fared, and judges the links of its pages.
    pub async fn add_job(&mut self, hive: &Hive, job: &Job) -> Result<()> {
        let spec: Spec = job.spec.read(hive).await?;
        let mut records = hive.all_records(job);
        while let Some(record) = records.try_next().await? {
            self.add_record(record)?;
        }
        if spec.extract.fragments {
            manifests::add_each(hive, job, Links::Recorded, &mut self.db, add_ids).await?;
        }
        if spec.extract.check_links || scratch::count(&self.db, "failures")? > 0 {
            let leniency = &self.leniency;
            let add = |db: &Connection, it: &Manifest| Pass::new(db, leniency).add_manifest(it);
            manifests::add_each(hive, job, Links::All, &mut self.db, add).await?;
        }
        self.caveats.extend(caveats(job, &spec));
        Ok(())
    }

    fn add_record(&mut self, record: Record) -> Result<()> {
        let is_accepted = |status| self.leniency.accepted.iter().any(|it| it.contains(&status));
        let is_accepted =
            record.reason == Some(Reason::HttpStatus) && record.status.is_some_and(is_accepted);
        match Verdict::of(&record) {
            Verdict::Works => {}
            _ if is_accepted || self.leniency.ignored.is_match(&record.url) => {}
            Verdict::Unknown => self.unjudged += 1,
            Verdict::Gone | Verdict::Fails => {
                let key = scratch::key_of(&record);
                let Record { url, seq, status, reason, error, checked, .. } = record;
                let reason = reason.map(|reason| reason.to_string());
                let link = BrokenLink {
                    url,
                    status,
                    reason,
                    error,
                    pages: Vec::new(),
                    places: Vec::new(),
                };
                add_failure(&self.db, &key, seq.is_some() && !checked, &link)?;
            }
        }
        Ok(())
    }

    /// Judges the links of a document that is no page of a job, by the jobs that have been added.
    pub fn add_links<'a>(
        &self,
        page: &str,
        mentions: impl IntoIterator<Item = &'a Mention>,
    ) -> Result<()> {
        let mut pass = Pass::new(&self.db, &self.leniency);
        mentions.into_iter().try_for_each(|mention| pass.add_mention(page, mention))
    }

    /// For a link that the caller has judged.
    pub fn add_flaw(&self, page: &str, mention: &Mention, flaw: Flaw) -> Result<()> {
        Pass::new(&self.db, &self.leniency).add_flaw(page, mention, flaw)
    }

    /// For a link whose page has no such fragment. It may still work, if the page's scripts read it.
    pub fn add_missing_fragment(&self, page: &str, mention: &Mention) -> Result<()> {
        Pass::new(&self.db, &self.leniency).add_missing_fragment(page, mention)
    }

    pub fn add_caveat(&mut self, caveat: Caveat) {
        self.caveats.extend(Some(caveat).filter(|caveat| caveat.count > 0));
    }

    pub fn finish(self) -> Result<Findings<BrokenLink>> {
        let Self { db, unjudged, caveats: others, .. } = self;
        db.execute_batch(CONCLUDE)?;
        let (count, doubts) = (scratch::count(&db, "broken")?, scratch::count(&db, "doubts")?);
        let example = db.query_one("SELECT min(url) FROM doubts", [], |row| row.get(0))?;
        let kind = caveat::Kind::NotTested;
        let urls =
            "could not be judged: skipped, or on a host that limited our rate or took us for a bot";
        let fragments = "could not be judged: meant for a script, or on a page that was not read";
        let mut caveats = vec![
            Caveat::counted(kind, unjudged, "URL", urls),
            Caveat {
                url: example,
                ..Caveat::counted(kind, doubts.unsigned_abs(), "fragment", fragments)
            },
        ];
        caveats.retain(|caveat| caveat.count > 0);
        caveats.extend(others);
        let report = Report::new(COLUMNS, scratch::rows(db, count, read));
        Ok(Findings { report, found: count.unsigned_abs(), caveats })
    }
}

/// Judges some links. Most lead to the same few pages, so it remembers those.
struct Pass<'a> {
    db: &'a Connection,
    leniency: &'a Leniency,
    targets: HashMap<String, Target>,
}

impl<'a> Pass<'a> {
    fn new(db: &'a Connection, leniency: &'a Leniency) -> Self {
        Self { db, leniency, targets: HashMap::new() }
    }

    fn add_manifest(&mut self, Manifest { visits, links, .. }: &Manifest) -> Result<()> {
        let failed_keys = scratch::keys_in(self.db, "failures", links)?;
        let mut has_place =
            self.db.prepare_cached("SELECT 1 FROM places WHERE key = ? AND page = ?")?;
        for visit in visits {
            let page = &visit.record.url;
            for mention in visit.found.hypertext.iter().flat_map(|it| &it.mentions) {
                self.add_mention(page, mention)?;
            }
            for key in held(visit, links).filter_map(|at| failed_keys[at].as_ref()) {
                if !has_place.exists([key, page])? {
                    self.add_place(key, page, 0, "")?;
                }
            }
        }
        Ok(())
    }

    fn add_mention(&mut self, page: &str, mention: &Mention) -> Result<()> {
        if mention.is_invalid {
            return self.add_flaw(page, mention, Flaw::Invalid);
        }
        match (self.target(mention.page())?, mention.fragment()) {
            (Target::Fails { key }, _) if !self.leniency.ignored.is_match(&mention.url) => {
                self.add_place(&key, page, mention.line, &mention.text)
            }
            (Target::Html(None), Some(_)) => self.add_doubt(mention),
            (Target::Html(Some(row)), Some(fragment)) => {
                let [a, b, c] = fragment.ids();
                let select = "SELECT 1 FROM ids WHERE page = ? AND id IN (?, ?, ?)";
                let is_there = self.db.prepare_cached(select)?.exists((row, a, b, c))?;
                if is_there { Ok(()) } else { self.add_missing_fragment(page, mention) }
            }
            _ => Ok(()),
        }
    }

    fn target(&mut self, url: &str) -> Result<Target> {
        if let Some(known) = self.targets.get(url) {
            return Ok(known.clone());
        }
        let key = scratch::key(url);
        let target =
            if self.db.prepare_cached("SELECT 1 FROM failures WHERE key = ?")?.exists([&key])? {
                Target::Fails { key }
            } else {
                let mut select = self
                    .db
                    .prepare_cached("SELECT iif(has_ids, rowid, NULL) FROM pages WHERE key = ?")?;
                select
                    .query_one([key], |row| row.get(0))
                    .optional()?
                    .map_or(Target::Other, Target::Html)
            };
        self.targets.insert(url.to_owned(), target.clone());
        Ok(target)
    }

    fn add_missing_fragment(&self, page: &str, mention: &Mention) -> Result<()> {
        if mention.fragment().is_some_and(|fragment| fragment.may_be_for_a_script()) {
            return self.add_doubt(mention);
        }
        self.add_flaw(page, mention, Flaw::Fragment)
    }

    fn add_doubt(&self, mention: &Mention) -> Result<()> {
        if !self.leniency.ignored.is_match(&mention.url) {
            self.db
                .prepare_cached("INSERT OR IGNORE INTO doubts VALUES (?)")?
                .execute([&mention.url])?;
        }
        Ok(())
    }

    fn add_flaw(&self, page: &str, mention: &Mention, flaw: Flaw) -> Result<()> {
        if self.leniency.ignored.is_match(&mention.url) {
            return Ok(());
        }
        let url = if flaw == Flaw::Missing { mention.page() } else { &mention.url };
        let link = BrokenLink {
            url: url.to_owned(),
            status: None,
            reason: Some(flaw.to_string()),
            error: Some(flaw.error().to_owned()),
            pages: Vec::new(),
            places: Vec::new(),
        };
        let key = format!("{flaw} {url}");
        add_failure(self.db, &key, false, &link)?;
        self.add_place(&key, page, mention.line, &mention.text)
    }

    fn add_place(&self, key: &str, page: &str, line: u32, text: &str) -> Result<()> {
        let mut add = self.db.prepare_cached("INSERT OR IGNORE INTO places VALUES (?, ?, ?, ?)")?;
        add.execute((key, page, line, text))?;
        Ok(())
    }
}

fn add_failure(db: &Connection, key: &str, is_given: bool, link: &BrokenLink) -> Result<()> {
    let mut add = db.prepare_cached("INSERT OR IGNORE INTO failures VALUES (?, ?, ?, ?)")?;
    add.execute((key, &link.url, is_given, scratch::json(link)))?;
    Ok(())
}

/// A page is known by its own URL, and by the one that its redirects ended at.
fn add_ids(db: &Connection, manifest: &Manifest) -> Result<()> {
    let upsert = "INSERT INTO pages VALUES (?, ?) ON CONFLICT DO UPDATE SET has_ids = has_ids OR excluded.has_ids RETURNING rowid";
    let (mut add_page, mut add_id) =
        (db.prepare_cached(upsert)?, db.prepare_cached("INSERT OR IGNORE INTO ids VALUES (?, ?)")?);
    for visit in &manifest.visits {
        let record = &visit.record;
        let ids = visit.found.hypertext.as_deref().and_then(|it: &Hypertext| it.ids.as_ref());
        if ids.is_none() && !is_html(record) {
            continue;
        }
        for url in [&record.url].into_iter().chain(&record.final_url) {
            let row: i64 =
                add_page.query_one((scratch::key(url), ids.is_some()), |row| row.get(0))?;
            for id in ids.into_iter().flatten() {
                add_id.execute((row, id))?;
            }
        }
    }
    Ok(())
}

fn read(db: &Connection, number: i64) -> rusqlite::Result<BrokenLink> {
    let mut link = db.prepare_cached("SELECT key, link FROM broken WHERE rowid = ?")?;
    let (key, json): (String, String) = link.query_one([number], |row| row.try_into())?;
    let select = "SELECT page, nullif(line, 0), nullif(text, '') FROM places WHERE key = ? ORDER BY page, line";
    let place =
        |row: &rusqlite::Row| Ok(Place { page: row.get(0)?, line: row.get(1)?, text: row.get(2)? });
    let places: Vec<Place> =
        db.prepare_cached(select)?.query_map([key], place)?.collect::<Result<_, _>>()?;
    let mut pages: Vec<String> = places.iter().map(|place| place.page.clone()).collect();
    pages.dedup();
    Ok(BrokenLink { pages, places, ..scratch::from_json(&json) })
}
