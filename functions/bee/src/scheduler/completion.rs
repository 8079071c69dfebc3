//! What follows from a request that has ended: a record, another hop, or another try.

use std::sync::Arc;

use honeybee_core::record::{BodyInfo, Exchange, Scraped};
use honeybee_core::spec::RobotsMode;
use honeybee_core::visit::Found;
use honeybee_core::{Failure, Host, LinkKind, Reason, Record, Result, Role, Timestamp, Visit};
use honeybee_extract::{Link, Page, Robots};
use http::StatusCode;
use tokio::task::JoinError;

use super::shortage::Shortage;
use super::{Completion, PendingRequest, Reply, Scheduler, origin, site_files};
use crate::aliases::{Alias, Original};
use crate::download::{Downloaded, End, Fetched};
use crate::policy::cursor;
use crate::policy::retry::{self, Attempt, Stop};
use crate::policy::robots::{self, RobotsState, SiteFile};
use crate::policy::throttle::Signal;
use crate::task;

impl Scheduler<'_> {
    pub(super) async fn complete(
        &mut self,
        joined: Result<Result<Completion>, JoinError>,
    ) -> Result<()> {
        let Completion { number, queue, mut pending, share, reply } = task::outcome(joined)?;
        self.agenda.wake(queue);
        let now = self.step.hive.now();
        let started = self.in_flight.remove(&number).unwrap_or(now);
        let (signal, shortage) = match &reply {
            Reply::Page { fetched, .. } => (&fetched.signal, fetched.shortage()),
            Reply::Robots(fetched) => (&fetched.signal, fetched.shortage()),
        };
        if let Some(failure) = shortage {
            let earlier = self.shortage.take();
            self.shortage = Some(Shortage::after(earlier, failure, self.tasks.len(), now));
        }
        pending.latency = if let Signal::Answered { latency } = signal { *latency } else { None };
        let mut is_outage = false;
        if let Some(throttle) = &mut self.hosts[queue].throttle {
            throttle.take_back(share);
            throttle.end(signal.clone(), started, now);
            is_outage = throttle.is_known
                && matches!(signal, Signal::Silent { failure, .. } if failure.reason == Reason::Connect);
        }
        match reply {
            Reply::Page { fetched, advanced } => {
                let (key, visits) = (pending.key, self.manifest.visits.len());
                let redirects = matches!(fetched.end, End::Redirected(_));
                self.complete_page(pending, *fetched, advanced || is_outage).await?;
                if let Some(known) = &mut self.known_pages {
                    let followers = known.end(key, self.manifest.visits.get(visits), redirects);
                    followers.into_iter().for_each(|follower| self.queue(follower));
                }
            }
            Reply::Robots(fetched) => self.complete_robots(pending, fetched, started),
        }
        Ok(())
    }

    async fn complete_page(
        &mut self,
        pending: PendingRequest,
        mut fetched: Fetched<Downloaded>,
        is_excused: bool,
    ) -> Result<()> {
        let Some(mut pending) = self.mind_session(pending, &mut fetched).await? else {
            return Ok(());
        };
        let spec = &self.downloader.spec;
        let (delivery, may_repeat) =
            (spec.delivery_of(&pending.hop.request), spec.may_repeat(&pending.hop.request));
        let is_stale_redirect = pending.resumed && spec.may_repeat(&pending.entry.request);
        let progress = &mut pending.entry.progress;
        let mut failure = match fetched.end {
            End::Done(stored) => {
                progress.attempts += 1;
                self.learn(&pending, &stored);
                self.succeed(pending, stored, fetched.private);
                return Ok(());
            }
            End::Redirected(hop)
                if (pending.entry.seq.is_none() || pending.entry.role == Role::Check)
                    && self.rules.excludes(hop.url()) =>
            {
                pending.hop = hop;
                Failure::new(Reason::Excluded, "it redirects to a URL that matches --exclude")
            }
            End::Redirected(hop) => {
                self.queue(PendingRequest { hop, resumed: false, latency: None, ..pending });
                return Ok(());
            }
            End::Lacking(lack) => {
                progress.lack = Some(lack);
                self.queue(PendingRequest { latency: None, ..pending });
                return Ok(());
            }
            End::Failed(failure) => failure,
            End::Deferred => {
                progress.heavy = true;
                self.restart_later(pending, None);
                return Ok(());
            }
            End::Stopped => {
                let stop = self.deadlines.stop.filter(|_| progress.partial.is_none());
                let Some(failure) = stop.and_then(|stop| retry::after_stop(stop, delivery)) else {
                    progress.long |= self.deadlines.stop == Some(Stop::Shed);
                    self.restart_later(pending, None);
                    return Ok(());
                };
                failure
            }
        };

        let is_withheld = failure.is_transient && !may_repeat && retry::may_have_arrived(&failure);
        let attempt = Attempt {
            is_transient: failure.is_transient && !is_withheld,
            status: fetched.status,
            retry_after: fetched.signal.retry_after(),
            is_excused: is_excused || failure.is_shortage,
            is_stale_redirect,
        };
        progress.attempts += u32::from(attempt.counts());
        progress.timed_out = failure.reason == Reason::Timeout && fetched.status.is_none();
        progress.rate_limited |= failure.rate_limited || attempt.retry_after.is_some();
        let is_too_late = spec.check.is_some() && attempt.retry_after > Some(retry::CHECK_PATIENCE);
        if attempt.is_retried(progress.attempts, spec.retries) && !is_too_late {
            let backoff = self.step.hive.jitter(retry::backoff(progress.attempts));
            let wait = backoff.max(attempt.retry_after.unwrap_or_default());
            self.restart_later(pending, Some(self.step.hive.now() + wait));
            return Ok(());
        }
        if attempt.retry_after.is_some() {
            failure.error += ", and its host has asked to be left alone for a while";
            failure.rate_limited = true;
        }
        if is_withheld {
            retry::say_not_repeated(&mut failure, &pending.hop.request);
        }
        if let Some(partial) = progress.partial.take() {
            self.downloader.store.files.abandon(&partial).await?;
        }
        self.fail(pending, failure, fetched.status, fetched.private);
        Ok(())
    }

    /// The next try starts from the entry's own URL, since a redirect may lead elsewhere by then.
    /// But a request that has been answered, and is not to be repeated, goes on from its redirect.
    pub(super) fn restart_later(&mut self, pending: PendingRequest, due: Option<Timestamp>) {
        let may_repeat = self.downloader.spec.may_repeat(&pending.entry.request);
        let mut entry = if may_repeat { *pending.entry } else { pending.into_entry() };
        entry.progress.due = due;
        self.manifest.unfinished.push(entry);
    }

    fn exchange(&self, pending: &PendingRequest, status: Option<StatusCode>) -> Exchange {
        let PendingRequest { entry, hop, latency, .. } = pending;
        Exchange {
            final_url: (hop.request != entry.request).then(|| hop.url().clone()),
            final_method: (hop.request.payload != entry.request.payload)
                .then(|| hop.request.method().to_string()),
            redirects: hop.passed.clone(),
            status: status.map(|status| status.as_u16()),
            latency: *latency,
            ended_at: (entry.progress.attempts > 0).then(|| self.step.hive.wall()),
        }
    }

    pub(super) fn fail(
        &mut self,
        pending: PendingRequest,
        failure: Failure,
        status: Option<StatusCode>,
        private: bool,
    ) {
        let mut record = Record::failed(&pending.entry, self.exchange(&pending, status), failure);
        if record.reason == Some(Reason::OptedOut) {
            // With no response, nothing says that it is an image.
            record.usage = site_files::signals(self.memory, &pending).combined(Some("text/html"));
        }
        // A site can have sitemaps, though its start page is missing.
        let found = if status.is_some() {
            self.found(&pending, Page::default(), private)
        } else {
            Found::default()
        };
        self.visit(*pending.entry, record, found);
    }

    fn succeed(&mut self, pending: PendingRequest, downloaded: Downloaded, private: bool) {
        let Downloaded { status, body, mut page, nofollow, is_invariant, signals } = downloaded;
        if status == StatusCode::NOT_MODIFIED {
            let condition = self.recrawl.and_then(|it| it.condition(&pending.entry, &pending.hop));
            self.manifest_bytes += condition.map_or(0, |condition| condition.weight);
        }
        if let Some((name, _)) = self.downloader.spec.extract.cursor() {
            cursor::follow(&mut page, &pending.entry, name);
        }
        let scraped = std::mem::take(&mut page.scraped);
        let exchange = self.exchange(&pending, Some(status));
        let mut record = match page.script_error.take() {
            Some(error) => {
                Record::failed(&pending.entry, exchange, Failure::new(Reason::Script, error))
            }
            None => Record::fetched(&pending.entry, exchange, body, scraped),
        };
        record.not_kept =
            !record.checked && !self.downloader.keep.covers(pending.entry.url(), pending.hop.url());
        // `--since` judges a page that was not modified, once it has the earlier signals too.
        if status != StatusCode::NOT_MODIFIED && !record.checked {
            record = record.heeding(&signals, self.downloader.spec.purpose);
        }
        let nofollow = nofollow && self.downloader.spec.robots == RobotsMode::Obey;
        let found =
            Found { nofollow, is_invariant, signals, ..self.found(&pending, page, private) };
        self.visit(*pending.entry, record, found);
    }

    pub(super) fn alias(&mut self, mut pending: PendingRequest, original: Original) {
        pending.entry.progress.attempts += u32::from(pending.hop.redirects > 0);
        let exchange = self.exchange(&pending, None);
        let record =
            Record::fetched(&pending.entry, exchange, BodyInfo::default(), Scraped::default());
        let found = self.found(&pending, Page::default(), false);
        self.manifest_bytes += 2 * pending.entry.weight();
        let visit = Visit { entry: *pending.entry, record, found };
        self.aliases.push(Alias { visit, hop: pending.hop, original });
    }

    fn found(&mut self, pending: &PendingRequest, page: Page, private: bool) -> Found {
        let spec = &self.downloader.spec;
        let wants_sitemaps = spec.sitemaps && pending.entry.seq.is_some() && !page.is_sitemap;
        let url = pending.hop.url();
        let sitemaps =
            wants_sitemaps.then(|| robots::sitemaps(self.memory.robots(origin(url)), url));
        let sitemaps = sitemaps.into_iter().flatten().map(|url| Link::get(url, LinkKind::Sitemap));
        let links = page.links.into_iter().chain(sitemaps).map(Into::into);
        Found {
            links: self.links.number(links, &mut self.manifest_bytes),
            dropped: page.links_dropped,
            is_sitemap: page.is_sitemap,
            links_unread: page.links_unread,
            log: page.log,
            hypertext: page.hypertext.map(Arc::new),
            private: private && pending.hop.may_be_private,
            ..Found::default()
        }
    }

    pub(super) fn complete_robots(
        &mut self,
        pending: PendingRequest,
        fetched: Fetched<Robots>,
        started: Timestamp,
    ) {
        let (hive, spec) = (&self.step.hive, &self.downloader.spec);
        let file = SiteFile::at(pending.entry.url());
        let key = file.key(pending.entry.url()).into_owned();
        let Some((index, _, queue)) = self.hosts.get_full_mut(&Host::of(pending.entry.url()))
        else {
            return;
        };
        self.agenda.wake(index);
        let Some(throttle) = &mut queue.throttle else { return };
        let (state, keep_for) = match fetched.end {
            End::Stopped | End::Deferred | End::Lacking(_) => return,
            End::Failed(failure) if failure.is_shortage => return self.queue_robots(pending),
            End::Redirected(hop) => return self.queue_robots(PendingRequest { hop, ..pending }),
            End::Done(rules) => (RobotsState::Known(rules), robots::KEEP_RULES),
            End::Failed(failure) => {
                let attempt = Attempt {
                    is_transient: failure.is_transient,
                    status: fetched.status,
                    retry_after: fetched.signal.retry_after(),
                    ..Attempt::default()
                };
                let failures = self.memory.robots_failures(&key) + 1;
                robots::after_failure(file, failure, attempt, failures, spec.retries)
            }
        };
        if let RobotsState::Failing(failures) = state {
            throttle.hold_until(hive.now() + hive.jitter(retry::backoff(failures)));
        }
        if let Some(delay) = robots::crawl_delay(Some(&state), spec.robots) {
            throttle.slow_to(delay, started);
        }
        self.awaited_robots.remove(&key);
        self.memory.set_robots(key, state, hive.now() + keep_for);
    }
}
