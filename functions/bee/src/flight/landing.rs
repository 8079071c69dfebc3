//! What follows from a request that has ended: a record, another hop, or another try.

use std::time::Duration;

use honeybee_core::Result;
use honeybee_core::batch::{Found, LinkKind};
use honeybee_core::record::{Reason, Record};
use honeybee_core::spec::{DeliveryMode, RobotsMode};
use honeybee_core::time::Timestamp;
use honeybee_core::urls::Host;
use honeybee_extract::{Page, Robots};
use http::StatusCode;
use tokio::task::JoinError;
use url::Url;

use super::launch::origin;
use super::schedule::Stop;
use super::{Errand, Flight, Landed, Landing};
use crate::Failure;
use crate::failure::{MAX_RETRY_AFTER, backoff};
use crate::fetch::{End, Fetched, Stored};
use crate::memory::RobotsState;
use crate::pace::Sign;

/// RFC 9309 lets rules be kept for a day.
pub(super) const KEEP_ROBOTS: Duration = Duration::from_secs(24 * 3600);
const KEEP_UNREACHABLE: Duration = Duration::from_secs(600);
/// All of a host hangs on its robots.txt, so it is tried again even under `--retries 0`.
const MIN_ROBOTS_RETRIES: u32 = 2;

impl Flight<'_> {
    pub(super) async fn land(&mut self, joined: Result<Result<Landing>, JoinError>) -> Result<()> {
        let landing = match joined.map_err(JoinError::try_into_panic) {
            Ok(landing) => landing?,
            // A panic kills the step as any other death would, and is dealt with as one.
            Err(Ok(panic)) => std::panic::resume_unwind(panic),
            Err(Err(stopped)) => return Err(honeybee_core::Error::unavailable("fetch", stopped)),
        };
        let Landing { number, line, mut errand, what } = landing;
        let now = self.step.hive.now();
        let started = self.in_flight.remove(&number).unwrap_or(now);
        let sign = match &what {
            Landed::Page { fetched, .. } => &fetched.sign,
            Landed::Robots(fetched) => &fetched.sign,
        };
        errand.latency = if let Sign::Answered { latency } = sign { *latency } else { None };
        let mut is_outage = false;
        if let Some(pace) = &mut self.lines[line].pace {
            pace.end(sign.clone(), started, now);
            is_outage = pace.is_known
                && matches!(sign, Sign::Silent { failure, .. } if failure.reason == Reason::Connect);
        }
        match what {
            Landed::Page { fetched, advanced } => {
                self.land_page(errand, *fetched, advanced || is_outage).await?
            }
            Landed::Robots(fetched) => self.land_robots(errand, fetched, started),
        }
        Ok(())
    }

    async fn land_page(
        &mut self,
        mut errand: Errand,
        fetched: Fetched<Stored>,
        is_excused: bool,
    ) -> Result<()> {
        let spec = &self.kit.spec;
        let progress = &mut errand.entry.progress;
        let mut failure = match fetched.end {
            End::Done(stored) => {
                progress.attempts += 1;
                self.succeed(errand, stored, fetched.private);
                return Ok(());
            }
            End::Redirected(hop)
                if errand.entry.seq.is_none() && self.kit.rules.excludes(&hop.url) =>
            {
                errand.hop = hop;
                Failure::new(Reason::Excluded, "it redirects to a URL that matches --exclude")
            }
            End::Redirected(hop) => {
                self.queue(Errand { hop, resumed: false, latency: None, ..errand });
                return Ok(());
            }
            End::Failed(failure) => failure,
            End::Stopped => match self.schedule.stop.filter(|_| progress.partial.is_none()) {
                Some(Stop::Deadline) => {
                    let error = "it outlasted a whole invocation, and its server cannot resume it";
                    Failure::new(Reason::Timeout, error).for_good()
                }
                Some(_) if spec.delivery == DeliveryMode::AtMostOnce => {
                    Failure::new(Reason::WorkerDied, "its worker was stopped during the request")
                }
                _ => {
                    progress.long |= self.schedule.stop == Some(Stop::Shed);
                    self.restart_later(errand, None);
                    return Ok(());
                }
            },
        };

        // A download that breaks but gets further each time is not failing, and nor is a URL whose
        // host has gone away for a moment.
        progress.attempts += u32::from(!(is_excused && failure.may_pass));
        let retry_after = fetched.sign.retry_after().unwrap_or_default();
        // A redirect that waited for a later step may have expired since.
        failure.may_pass |= errand.resumed && fetched.status.is_some_and(|s| s.as_u16() == 403);
        if failure.may_pass && progress.attempts <= spec.retries && retry_after < MAX_RETRY_AFTER {
            let wait = self.step.hive.jitter(backoff(progress.attempts)).max(retry_after);
            self.restart_later(errand, Some(self.step.hive.now() + wait));
            return Ok(());
        }
        if fetched.sign.retry_after().is_some() {
            failure.error += ", and its host has asked to be left alone for a while";
        }
        if let Some(partial) = progress.partial.take() {
            self.kit.files.abandon(&partial).await?;
        }
        self.fail(errand, failure, fetched.status, fetched.private);
        Ok(())
    }

    /// The next try starts from the entry's own URL, since a redirect may lead elsewhere by then.
    fn restart_later(&mut self, errand: Errand, due: Option<Timestamp>) {
        let mut entry = *errand.entry;
        entry.progress.due = due;
        self.manifest.unfinished.push(entry);
    }

    fn record(&self, errand: &Errand) -> Record {
        let Errand { entry, hop, latency, .. } = errand;
        Record {
            response_ms: latency.map(|latency| latency.as_millis() as u32),
            final_url: (hop.url != entry.url).then(|| hop.url.to_string()),
            fetched_at: (entry.progress.attempts > 0).then(|| self.step.hive.now().to_string()),
            ..Record::of(entry)
        }
    }

    pub(super) fn fail(
        &mut self,
        errand: Errand,
        failure: Failure,
        status: Option<StatusCode>,
        private: bool,
    ) {
        let record =
            Record { status: status.map(|status| status.as_u16()), ..self.record(&errand) };
        // A site can have sitemaps, though its start page is missing.
        let found = if status.is_some() {
            self.found(&errand, Page::default(), private)
        } else {
            Found::default()
        };
        self.visit(*errand.entry, record.not_fetched(failure.reason, failure.error), found);
    }

    fn succeed(
        &mut self,
        errand: Errand,
        Stored { record: body, mut page }: Stored,
        private: bool,
    ) {
        if body.status == Some(StatusCode::NOT_MODIFIED.as_u16()) {
            self.manifest_bytes += self
                .kit
                .condition(&errand.entry, &errand.hop)
                .map_or(0, |condition| condition.weight);
        }
        let record = Record {
            title: page.title.take(),
            fields: page.fields.take(),
            items: page.items.take(),
            markdown: page.markdown.take(),
            scrape_truncated: page.scrape_truncated,
            ..self.record(&errand).with_body_of(body)
        };
        let found = self.found(&errand, page, private);
        self.visit(*errand.entry, record, found);
    }

    fn found(&mut self, errand: &Errand, page: Page, private: bool) -> Found {
        let spec = &self.kit.spec;
        let wants_sitemaps = spec.sitemaps && errand.entry.seq.is_some() && !page.is_sitemap;
        let sitemaps = if wants_sitemaps { self.sitemaps(&errand.hop.url) } else { Vec::new() };
        let links = page.links.into_iter().map(|link| (link.url, stored_kind(link.kind)));
        let links = links.chain(sitemaps.into_iter().map(|url| (url, LinkKind::Sitemap)));
        Found {
            links: self.links.number(links, &mut self.manifest_bytes),
            dropped: page.links_dropped,
            nofollow: page.nofollow && spec.robots == RobotsMode::Obey,
            is_sitemap: page.is_sitemap,
            private: private && errand.hop.may_be_private,
        }
    }

    /// Those that robots.txt names, or else the usual one.
    fn sitemaps(&self, start: &Url) -> Vec<Url> {
        match self.memory.robots(origin(start)) {
            Some(RobotsState::Known(rules)) if !rules.sitemaps().is_empty() => {
                rules.sitemaps().to_vec()
            }
            _ => start.join("/sitemap.xml").into_iter().collect(),
        }
    }

    pub(super) fn land_robots(
        &mut self,
        errand: Errand,
        fetched: Fetched<Robots>,
        started: Timestamp,
    ) {
        let (hive, spec) = (&self.step.hive, &self.kit.spec);
        let origin = origin(&errand.entry.url).to_owned();
        let Some(pace) = &mut self.lines[&Host::of(&errand.entry.url)].pace else { return };
        let (state, keep_for) = match fetched.end {
            End::Stopped => return,
            End::Redirected(hop) => return self.queue_robots(Errand { hop, ..errand }),
            End::Done(rules) => {
                if let Some(delay) = rules.crawl_delay().filter(|_| spec.robots == RobotsMode::Obey)
                {
                    pace.slow_to(delay, started);
                }
                (RobotsState::Known(rules), KEEP_ROBOTS)
            }
            End::Failed(failure) => {
                let failures = self.memory.robots_failures(&origin) + 1;
                let answered = fetched.status.is_some();
                let retries = spec.retries.max(if answered { MIN_ROBOTS_RETRIES } else { 0 });
                let will_wait = fetched.sign.retry_after().unwrap_or_default() < MAX_RETRY_AFTER;
                if failure.may_pass && failures <= retries && will_wait {
                    pace.hold_until(hive.now() + hive.jitter(backoff(failures)));
                    (RobotsState::Failing(failures), KEEP_ROBOTS)
                } else if answered {
                    let error =
                        format!("robots.txt could not be read, which forbids all: {failure}");
                    (
                        RobotsState::Unreachable(Failure::new(Reason::RobotsUnavailable, error)),
                        KEEP_UNREACHABLE,
                    )
                } else if failure.reason == Reason::PrivateAddress {
                    // The guard judges each URL by where it came from, so it must see each.
                    (RobotsState::Known(Robots::default()), Duration::ZERO)
                } else {
                    (RobotsState::Unreachable(failure), KEEP_UNREACHABLE)
                }
            }
        };
        self.awaited_robots.remove(&origin);
        self.memory.set_robots(origin, state, hive.now() + keep_for);
    }
}

fn stored_kind(kind: honeybee_extract::LinkKind) -> LinkKind {
    use honeybee_extract::LinkKind as Scanned;
    match kind {
        Scanned::Page => LinkKind::Page,
        Scanned::Unfollowed => LinkKind::Unfollowed,
        Scanned::Next => LinkKind::Next,
        Scanned::Asset => LinkKind::Asset,
        Scanned::Listed => LinkKind::Listed,
        Scanned::Sitemap => LinkKind::Sitemap,
    }
}
