//! The scheduler's turns at its hosts: asking for them, and giving them back at the end.

use std::time::Duration;

use honeybee_core::batch::Wait;
use honeybee_core::{Host, Result, Timestamp};

use super::{HostQueue, PendingRequest, Scheduler};
use crate::host_leases::{Answer, Return};
use crate::policy::robots::{self, RobotsState, SiteFile};
use crate::policy::throttle::{self, Throttle};

/// A small job before us frees its host within this, so we look again sooner at first.
const FIRST_PAUSE: Duration = Duration::from_millis(10);
/// A lane with a ticket is called. In case its caller dies, it looks again after longer than it
/// has waited already, and than this many leases.
const LEASES_TO_SLEEP: u32 = 3;

impl Scheduler<'_> {
    pub(super) async fn lease_hosts(&mut self) -> Result<()> {
        let now = self.step.hive.now();
        let due = self.unleased().filter(|(_, queue)| queue.ask_at <= now);
        let wanted: Vec<Host> = due.map(|(host, _)| host.clone()).collect();
        if wanted.is_empty() {
            return Ok(());
        }
        let longest = self.deadlines.slice / 10;
        for (host, answer) in self.leases.ask(wanted).await? {
            let (index, _, queue) = self.hosts.get_full_mut(&host).expect("it was asked for");
            self.agenda.wake(index);
            queue.has_ticket = matches!(answer, Answer::Ticketed);
            match answer {
                Answer::Granted { limits, state } => {
                    let renders = self.downloader.spec.render;
                    let limits = if renders { throttle::for_tabs(limits) } else { limits };
                    let mut throttle = Throttle::new(limits, state, self.memory.health(&host));
                    throttle.is_impatient = self.downloader.spec.check.is_some();
                    queue.throttle = Some(throttle);
                    self.unleased.remove(&index);
                }
                Answer::InLine => {
                    queue.pause = (queue.pause * 4 / 3).max(FIRST_PAUSE).min(longest);
                    queue.ask_at = now + queue.pause;
                }
                Answer::Ticketed => queue.ask_at = now + 5 * longest,
            }
        }
        Ok(())
    }

    fn unleased(&self) -> impl Iterator<Item = (&Host, &HostQueue)> {
        self.unleased.iter().filter_map(|&index| self.hosts.get_index(index))
    }

    /// When to ask again for a host that has given us a ticket. No step stays open just for that.
    pub(super) fn next_look_at_tickets(&self, now: Timestamp) -> Option<Timestamp> {
        let ticketed = self.unleased().filter(|(_, queue)| queue.has_ticket);
        ticketed.map(|(_, queue)| queue.ask_at).filter(|&at| at > now).min()
    }

    /// Ends every turn, and puts what was not reached into the manifest.
    pub(super) async fn return_hosts(&mut self) -> Result<()> {
        let (now, patience) = (self.step.hive.now(), self.step.hive.settings.patience);
        self.manifest.wait = self.wait(now);
        let mut returns = Vec::new();
        for (host, queue) in std::mem::take(&mut self.hosts) {
            let ready_at = match &queue.throttle {
                // Its URLs are to fail, and need not wait for that.
                Some(throttle) if throttle.dead(now).is_some() => None,
                Some(throttle) => {
                    Some(throttle.state.ready_at).filter(|&at| at > now + patience / 2)
                }
                None => Some(now + self.deadlines.slice / 4),
            };
            for PendingRequest { entry, hop, .. } in
                queue.robots.into_iter().filter(|pending| pending.hop.redirects > 0)
            {
                let key = SiteFile::at(entry.url()).key(entry.url());
                let state = RobotsState::Redirected(self.memory.robots_failures(&key), hop);
                self.memory.set_robots(key.into_owned(), state, now + robots::KEEP_RULES);
                self.manifest.holds.extend(ready_at.map(|until| (Host::of(entry.url()), until)));
            }
            if let Some(throttle) = queue.throttle {
                self.manifest.holds.extend(ready_at.map(|until| (host.clone(), until)));
                self.memory.set_health(&host, throttle.health);
                let wants_more = !queue.pages.is_empty() && !self.deadlines.is_winding_down();
                returns.push(Return { host, state: throttle.state, wants_more });
            }
            let unfinished = queue.pages.into_iter().map(PendingRequest::into_entry);
            self.manifest.unfinished.extend(unfinished);
        }
        let awaited = self.leases.give_back(returns).await?;
        // A suspended download is still a connection, which the host's next user has not allowed for.
        let suspended = &self.downloader.resources.suspended;
        for partial in
            self.manifest.unfinished.iter().filter_map(|entry| entry.progress.partial.as_deref())
        {
            if suspended.hop(partial).is_some_and(|hop| awaited.contains(&Host::of(hop.url()))) {
                suspended.take(partial);
            }
        }
        Ok(())
    }

    fn wait(&self, now: Timestamp) -> Option<Wait> {
        let is_awaited = |queue: &HostQueue| queue.throttle.is_none() && !queue.pages.is_empty();
        let awaited = || self.hosts.iter().filter(|(_, queue)| is_awaited(queue));
        let (hive, since) = (&self.step.hive, self.leases.since);
        let longest = now.since(since).max(LEASES_TO_SLEEP * hive.settings.lease);
        let pause = match awaited().map(|(_, queue)| queue.has_ticket).min()? {
            true => longest + hive.jitter(longest),
            false => self.deadlines.slice / 4,
        };
        Some(Wait {
            hosts: awaited().map(|(host, _)| host.clone()).collect(),
            until: now + pause,
            since: awaited().any(|(_, queue)| queue.has_ticket).then_some(since),
        })
    }
}
