//! Which requests may start now.

use std::time::Duration;

use honeybee_core::entry::Hop;
use honeybee_core::record::Reason;
use honeybee_core::spec::RobotsMode;
use honeybee_core::time::Timestamp;
use tokio::sync::OwnedSemaphorePermit;
use url::{Position, Url};

use super::{Errand, Flight, Landed, Landing};
use crate::fetch::{End, Fetched};
use crate::memory::RobotsState;
use crate::pace::{Pace, Sign};
use crate::{Failure, fetch};

/// How soon to look again when other steps of this process have all the sockets.
const SOCKET_WAIT: Duration = Duration::from_millis(20);

enum Next {
    /// The line has moved, and may move again.
    Moved,
    NotBefore(Timestamp),
    /// The line is empty, or waits for a request to end.
    Nothing,
}

pub fn origin(url: &Url) -> &str {
    &url[..Position::AfterPort]
}

impl Flight<'_> {
    /// Starts all that can start. Returns the earliest time at which more could.
    pub(super) fn launch(&mut self, now: Timestamp) -> Option<Timestamp> {
        // Past its lease, a worker's turns at its hosts may have gone to another.
        if now >= self.step.lease_until() {
            return Some(now + SOCKET_WAIT);
        }
        let mut earliest = None;
        let mut line = 0;
        while line < self.lines.len() {
            match self.advance(line, now) {
                Next::Moved => continue,
                Next::NotBefore(time) => earliest = Some(time.min(earliest.unwrap_or(time))),
                Next::Nothing => {}
            }
            line += 1;
        }
        earliest
    }

    fn advance(&mut self, index: usize, now: Timestamp) -> Next {
        let line = &self.lines[index];
        let Some(first) = line.robots.front().or(line.pages.front()) else { return Next::Nothing };
        let is_under_way =
            first.hop.redirects > 0 && self.schedule.follows_redirects(now, self.oldest_start());
        if !is_under_way && !self.is_open(now) {
            return Next::Nothing;
        }
        if line.pace.is_none() {
            return Next::NotBefore(line.ask_at);
        }
        let is_robots = !line.robots.is_empty();
        let cleared = if is_robots {
            self.clear_first_robots(index, now)
        } else {
            self.clear_first_page(index, now)
        };
        if let Some(next) = cleared {
            return next;
        }
        match self.lines[index].pace.as_ref().and_then(Pace::ready_at) {
            None => return Next::Nothing,
            Some(ready_at) if ready_at > now => return Next::NotBefore(ready_at),
            Some(_) => {}
        }
        let Ok(socket) = self.kit.requests.clone().try_acquire_owned() else {
            return Next::NotBefore(now + SOCKET_WAIT);
        };
        self.start(index, is_robots, socket, now);
        Next::Moved
    }

    /// A redirect may have led the request for robots.txt to a host that is not to be asked.
    fn clear_first_robots(&mut self, index: usize, now: Timestamp) -> Option<Next> {
        let line = &mut self.lines[index];
        let end = End::Failed(line.pace.as_ref()?.dead(now)?.for_good());
        let errand = line.robots.pop_front()?;
        self.land_robots(
            errand,
            Fetched { end, sign: Sign::Nothing, status: None, private: false },
            now,
        );
        Some(Next::Moved)
    }

    /// Deals with the first page of a line if it is not to be requested now. `None` if it is.
    fn clear_first_page(&mut self, index: usize, now: Timestamp) -> Option<Next> {
        let spec = &self.kit.spec;
        let line = &mut self.lines[index];
        let (errand, pace) = (line.pages.front()?, line.pace.as_mut()?);
        if !errand.entry.progress.charged && self.allowance == 0 {
            self.manifest.unfinished.extend(line.pages.pop_front().map(Errand::shelve));
            return Some(Next::Moved);
        }

        let obeys = spec.robots == RobotsMode::Obey;
        let wants_sitemaps = spec.sitemaps && errand.entry.seq.is_some();
        let refusal = match self.memory.robots(origin(&errand.hop.url)) {
            _ if pace.dead(now).is_some() => pace.dead(now),
            Some(RobotsState::Known(rules)) if obeys => {
                if let Some(delay) = rules.crawl_delay() {
                    pace.slow_to(delay * u32::from(self.kit.layout.split), Timestamp::EPOCH);
                }
                let disallowed = || Failure::new(Reason::Robots, "robots.txt disallows it");
                (!rules.allows(&errand.hop.url)).then(disallowed)
            }
            Some(RobotsState::Unreachable(failure)) if obeys => Some(failure.clone()),
            state @ (None | Some(RobotsState::Failing(_) | RobotsState::Redirected(..)))
                if obeys || wants_sitemaps =>
            {
                if !self.awaited_robots.insert(origin(&errand.hop.url).to_owned()) {
                    return Some(Next::Nothing);
                }
                let url = errand.hop.url.join("/robots.txt").expect("an http URL is a base");
                let mut entry = errand.entry.clone();
                entry.url = url.clone();
                let hop = match state {
                    Some(RobotsState::Redirected(_, hop)) => hop.clone(),
                    _ => Hop { url, redirects: 0, ..errand.hop.clone() },
                };
                self.queue_robots(Errand { entry, hop, resumed: false, latency: None });
                return Some(Next::Moved);
            }
            _ => None,
        };
        let failure = refusal?;
        let errand = line.pages.pop_front()?;
        self.fail(errand, failure, None, false);
        Some(Next::Moved)
    }

    fn start(
        &mut self,
        index: usize,
        is_robots: bool,
        socket: OwnedSemaphorePermit,
        now: Timestamp,
    ) {
        let line = &mut self.lines[index];
        let queue = if is_robots { &mut line.robots } else { &mut line.pages };
        let (Some(mut errand), Some(pace)) = (queue.pop_front(), &mut line.pace) else { return };
        pace.start(now);
        let parent = errand.entry.parent.as_deref().unwrap_or_default();
        pace.is_known |=
            parent.strip_prefix(origin(&errand.hop.url)).is_some_and(|rest| rest.starts_with('/'));
        // While a host is in doubt, it is tried on URLs from both ends of its line, so that one
        // run of URLs that hang does not condemn it.
        if pace.is_in_doubt() && !is_robots {
            queue.make_contiguous().reverse();
        }
        if !is_robots && !std::mem::replace(&mut errand.entry.progress.charged, true) {
            self.allowance -= 1;
            self.manifest.charged += 1;
        }

        self.launched += 1;
        let (number, kit) = (self.launched, self.kit.clone());
        self.in_flight.insert(number, now);
        self.tasks.spawn(async move {
            let _socket = socket;
            let what = if is_robots {
                Landed::Robots(fetch::robots(&kit, &errand.entry, &errand.hop).await?)
            } else {
                let mut partial = errand.entry.progress.partial.take();
                let before = partial.as_ref().map(|partial| partial.draft.clone());
                let fetched = fetch::page(&kit, &errand.entry, &errand.hop, &mut partial).await?;
                let advanced = before.zip(partial.as_ref()).is_some_and(|(before, after)| {
                    before.id == after.draft.id && before.size < after.draft.size
                });
                errand.entry.progress.partial = partial;
                Landed::Page { fetched: Box::new(fetched), advanced }
            };
            Ok(Landing { number, line: index, errand, what })
        });
    }
}
