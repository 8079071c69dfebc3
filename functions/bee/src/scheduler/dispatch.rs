//! Which requests may start now.

use std::sync::Arc;
use std::time::Duration;

use honeybee_core::{Hop, Request, Timestamp};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::known_pages::Knowledge;
use super::{Completion, PendingRequest, Reply, Scheduler, origin, site_files};
use crate::download::{End, Fetched, Resources, Terms};
use crate::policy::rendering::Plan;
use crate::policy::robots::{self, Access, RobotsState, SiteFile};
use crate::policy::throttle::{Signal, Throttle};

/// How soon to look again when other steps of this process have all the sockets.
const SOCKET_WAIT: Duration = Duration::from_millis(20);
/// How soon to see whether a host may have a second connection after all.
const CROWD_WAIT: Duration = Duration::from_millis(500);

enum Next {
    /// The queue has moved, and may move again.
    Moved,
    NotBefore(Timestamp),
    /// The queue is empty, or waits for something that will wake it.
    Nothing,
    /// It waits for the step as a whole to change, so it is looked at on every wake.
    Stalled(Option<Timestamp>),
    /// As `Stalled`, and no other host could start a request either.
    Full(Option<Timestamp>),
}

impl Scheduler<'_> {
    /// Starts all that can start. Returns the earliest time at which more could.
    pub(super) fn dispatch(&mut self, now: Timestamp) -> Option<Timestamp> {
        // Past its lease, a worker's turns at its hosts may have gone to another.
        if now >= self.step.lease_until() {
            return Some(now + SOCKET_WAIT);
        }
        self.agenda.wake_due(now);
        let (mut stalled, mut times) = (Vec::new(), Vec::new());
        while let Some(index) = self.agenda.take_ready() {
            let next = self.advance(index, now);
            match next {
                Next::Moved => self.agenda.wake(index),
                Next::NotBefore(time) => self.agenda.sleep_until(time, index),
                Next::Nothing => {}
                Next::Stalled(time) | Next::Full(time) => {
                    stalled.push(index);
                    times.extend(time);
                }
            }
            if matches!(next, Next::Full(_)) {
                break;
            }
        }
        stalled.into_iter().for_each(|index| self.agenda.wake(index));
        times.into_iter().chain(self.agenda.next_alarm()).min()
    }

    fn advance(&mut self, index: usize, now: Timestamp) -> Next {
        let queue = &self.hosts[index];
        let Some(first) = queue.robots.front().or(queue.pages.front()) else {
            return Next::Nothing;
        };
        let is_under_way =
            first.hop.redirects > 0 && self.deadlines.follows_redirects(now, self.oldest_start());
        if !is_under_way && !self.is_open(now) {
            return Next::Stalled(None);
        }
        if queue.throttle.is_none() {
            return if queue.has_ticket { Next::Nothing } else { Next::NotBefore(queue.ask_at) };
        }
        let is_robots = !queue.robots.is_empty();
        let cleared = if is_robots {
            self.clear_first_robots(index, now)
        } else {
            self.clear_first_page(index, now)
        };
        if let Some(next) = cleared {
            return next;
        }
        match self.hosts[index].throttle.as_ref().and_then(Throttle::ready_at) {
            None => return Next::Nothing,
            Some(ready_at) if ready_at > now => return Next::NotBefore(ready_at),
            Some(_) => {}
        }
        match &self.shortage {
            Some(it) if it.paused_until > now => return Next::Full(Some(it.paused_until)),
            Some(it) if it.most_in_flight <= self.tasks.len() => return Next::Full(None),
            _ => {}
        }
        if self.downloader.pace.as_ref().is_some_and(|it| it.most_in_flight() <= self.tasks.len()) {
            return Next::Full(None);
        }
        // While hosts wait for sockets, a second one for any would only cost a handshake.
        let is_crowded =
            self.agenda.ready() > self.downloader.resources.sockets.available_permits();
        if is_crowded && self.hosts[index].throttle.as_ref().is_some_and(Throttle::is_busy) {
            return Next::NotBefore(now + CROWD_WAIT);
        }
        let first = self.hosts[index].pages.front().filter(|_| !is_robots);
        let plan = first.map(|pending| self.plan(pending)).unwrap_or_default();
        let Some(socket) = self.socket(plan) else {
            let soon = Some(now + SOCKET_WAIT);
            return if plan.renders { Next::Stalled(soon) } else { Next::Full(soon) };
        };
        self.start(index, is_robots, plan, socket, now);
        Next::Moved
    }

    fn socket(&self, plan: Plan) -> Option<OwnedSemaphorePermit> {
        let Resources { tabs, sockets, .. } = &self.downloader.resources;
        let take = |budget: &Arc<Semaphore>| budget.clone().try_acquire_owned().ok();
        if plan.renders { take(tabs) } else { take(&self.own_socket).or_else(|| take(sockets)) }
    }

    /// A redirect may have led the request for robots.txt to a host that is not to be asked.
    fn clear_first_robots(&mut self, index: usize, now: Timestamp) -> Option<Next> {
        let queue = &mut self.hosts[index];
        let end = End::Failed(queue.throttle.as_ref()?.dead(now)?.permanent());
        let pending = queue.robots.pop_front()?;
        self.complete_robots(
            pending,
            Fetched { end, signal: Signal::Nothing, status: None, private: false },
            now,
        );
        Some(Next::Moved)
    }

    /// Deals with the first page of a queue if it is not to be requested now. `None` if it is.
    fn clear_first_page(&mut self, index: usize, now: Timestamp) -> Option<Next> {
        let spec = &self.downloader.spec;
        let queue = &mut self.hosts[index];
        let (pending, throttle) = (queue.pages.front_mut()?, queue.throttle.as_mut()?);
        if !pending.entry.progress.charged && self.allowance == 0 {
            self.manifest
                .unfinished
                .extend(queue.pages.pop_front().map(PendingRequest::into_entry));
            return Some(Next::Moved);
        }

        let is_retry = pending.entry.progress.timed_out;
        let failure = match throttle.dead(now).or(throttle.past_retrying().filter(|_| is_retry)) {
            Some(failure) => failure,
            None if pending.is_allowed => return self.clear_allowed_page(index),
            None => {
                let (url, state) =
                    (pending.hop.url(), self.memory.robots(origin(pending.hop.url())));
                if let Some(delay) = robots::crawl_delay(state, spec.robots) {
                    throttle.slow_to(delay * u32::from(self.layout.split), Timestamp::EPOCH);
                }
                let (file, access) = site_files::access(self.memory, spec, pending);
                match access {
                    Access::Allowed => {
                        pending.is_allowed = true;
                        return self.clear_allowed_page(index);
                    }
                    Access::Refused(failure) => failure,
                    Access::Unknown if self.awaited_robots.insert(file.key(url).into_owned()) => {
                        let request =
                            pending.for_site_file(file, self.memory.robots(&file.key(url)));
                        self.queue_robots(request);
                        return Some(Next::Moved);
                    }
                    Access::Unknown => return Some(Next::Nothing),
                }
            }
        };
        let pending = queue.pages.pop_front()?;
        self.fail(pending, failure, None, false);
        Some(Next::Moved)
    }

    /// As [`Self::clear_first_page`], for a page that may be asked for.
    fn clear_allowed_page(&mut self, index: usize) -> Option<Next> {
        let pages = &mut self.hosts[index].pages;
        let pending = pages.front()?;
        // What another URL fetched from there may have been neither stored nor scraped.
        let keep = &self.downloader.keep;
        let may_share = !keep.matches(pending.entry.url()) || keep.matches(pending.hop.url());
        match self
            .known_pages
            .as_ref()
            .filter(|_| may_share)
            .map_or(Knowledge::None, |known| known.of(pending))
        {
            Knowledge::None => {
                return (pending.entry.progress.heavy && !self.tasks.is_empty())
                    .then_some(Next::Stalled(None));
            }
            Knowledge::InFlight => self.known_pages.as_mut()?.follow(pages.pop_front()?),
            Knowledge::Unrecorded => self.manifest.unfinished.push(pages.pop_front()?.into_entry()),
            Knowledge::Fetched(original) => {
                let pending = pages.pop_front()?;
                self.alias(pending, original);
            }
        }
        Some(Next::Moved)
    }

    fn start(
        &mut self,
        index: usize,
        is_robots: bool,
        plan: Plan,
        socket: OwnedSemaphorePermit,
        now: Timestamp,
    ) {
        let queue = &mut self.hosts[index];
        let requests = if is_robots { &mut queue.robots } else { &mut queue.pages };
        let (Some(mut pending), Some(throttle)) = (requests.pop_front(), &mut queue.throttle)
        else {
            return;
        };
        throttle.start(now);
        let split = self.downloader.spec.split.filter(|_| !is_robots);
        let share = split.and_then(|most| throttle.lend(most, requests.len()));
        self.downloader.credentials.pass(&mut pending.entry, pending.hop.url());
        let parent = pending.entry.parent.as_deref().unwrap_or_default();
        throttle.is_known |= parent
            .strip_prefix(origin(pending.hop.url()))
            .is_some_and(|rest| rest.starts_with('/'));
        // While a host is in doubt, it is tried on URLs from both ends of its queue, so that one
        // run of URLs that hang does not condemn it.
        if throttle.is_in_doubt() && !is_robots {
            requests.make_contiguous().reverse();
        }
        if !is_robots && !std::mem::replace(&mut pending.entry.progress.charged, true) {
            self.allowance -= 1;
            self.manifest.charged += 1;
            if self.allowance == 0 {
                (0..self.hosts.len()).for_each(|index| self.agenda.wake(index));
            }
        }

        if let Some(known) = self.known_pages.as_mut().filter(|_| !is_robots) {
            known.start(&pending);
        }
        let condition = self.recrawl.and_then(|it| it.condition(&pending.entry, &pending.hop));
        let validators = condition.map(|condition| condition.validators.clone());
        let signals = site_files::signals(self.memory, &pending);
        self.dispatched += 1;
        let terms = Terms { validators, signals, share, plan };
        let (number, downloader) = (self.dispatched, self.downloader.clone());
        self.in_flight.insert(number, now);
        self.tasks.spawn(async move {
            let _socket = socket;
            let reply = if is_robots {
                Reply::Robots(downloader.robots(&pending.entry, &pending.hop).await?)
            } else {
                let mut partial = pending.entry.progress.partial.take();
                let before = partial.as_ref().map(|partial| partial.draft.clone());
                let fetched =
                    downloader.page(&pending.entry, &pending.hop, terms, &mut partial).await?;
                let advanced = before.zip(partial.as_ref()).is_some_and(|(before, after)| {
                    before.id == after.draft.id && before.size < after.draft.size
                });
                pending.entry.progress.partial = partial;
                Reply::Page { fetched: Box::new(fetched), advanced }
            };
            Ok(Completion { number, queue: index, pending, share, reply })
        });
    }
}

impl PendingRequest {
    /// The request for the robots.txt or tdmrep.json that governs this one.
    fn for_site_file(&self, file: SiteFile, state: Option<&RobotsState>) -> Self {
        let mut entry = self.entry.clone();
        entry.request =
            Request::get(self.hop.url().join(file.path()).expect("an http URL is a base"));
        let hop = match state {
            Some(RobotsState::Redirected(_, hop)) => hop.clone(),
            _ => Hop::first(entry.request.clone(), self.hop.may_be_private),
        };
        Self { entry, hop, resumed: false, latency: None, key: 0, is_allowed: false }
    }
}
