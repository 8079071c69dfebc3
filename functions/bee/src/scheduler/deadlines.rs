//! The times at which a step stops starting requests, and stops those that it has started.

use std::time::Duration;

use honeybee_core::spec::DeliveryMode;
use honeybee_core::{Spec, Step, Timestamp};

use crate::download::Downloader;
use crate::policy::retry::Stop;

/// The time that a step keeps back for storing its pack and committing.
const COMMIT_MARGIN: Duration = Duration::from_secs(30);
/// The time that requests get to end by themselves when a step is told to wind down.
const GRACE: Duration = Duration::from_secs(1);

pub struct Deadlines {
    pub slice: Duration,
    pub stop: Option<Stop>,
    timeout: Duration,
    is_resumable: bool,
    has_deadline: bool,
    job_deadline: Option<Timestamp>,
    close_at: Timestamp,
    suspend_at: Timestamp,
    /// From here on, only a long download from within the slice keeps the step open.
    last_call: Timestamp,
    winding_down: bool,
    stops: Vec<(Timestamp, Stop)>,
}

impl Deadlines {
    pub fn new(step: &Step, spec: &Spec, hosts: usize) -> Self {
        let now = step.hive.now();
        let deadline = step.deadline.map(|end| end - COMMIT_MARGIN.min(end.since(now) / 4));
        let most = deadline.map_or(Duration::MAX, |deadline| deadline.since(now) / 3);
        Self {
            slice: step.slice().max(step.hive.settings.slice_for_hosts(hosts)).min(most),
            stop: None,
            timeout: spec.timeout,
            // Carrying on takes a second request.
            is_resumable: spec.delivery == DeliveryMode::AtLeastOnce || deadline.is_some(),
            has_deadline: deadline.is_some(),
            job_deadline: step.job.deadline(),
            close_at: now,
            suspend_at: now,
            last_call: now + most * u32::from(deadline.is_some()),
            winding_down: false,
            stops: deadline.map(|deadline| (deadline, Stop::Deadline)).into_iter().collect(),
        }
    }

    pub fn start(&mut self, now: Timestamp, may_shed: bool) {
        self.close_at = now + self.slice;
        // A suspension can cost a new connection and its slow start.
        self.suspend_at = now + (self.slice * 3 / 2).max(Duration::from_secs(2));
        // By then a request that was started within the slice has answered or timed out.
        let overtime = self.suspend_at + self.timeout;
        self.last_call = match self.stops.first() {
            // What starts later would not have most of an invocation to end in.
            Some(_) => self.last_call.max(self.close_at).min(overtime),
            None => overtime,
        };
        if may_shed {
            self.stops.push((overtime + self.timeout, Stop::Shed));
        }
    }

    /// Tells the requests what the time calls for. Returns whether any may still be started.
    pub fn update(&mut self, step: &Step, downloader: &Downloader) -> bool {
        let now = step.hive.now();
        let is_over =
            step.wind_down.is_cancelled() || self.job_deadline.is_some_and(|end| end <= now);
        if is_over && !self.winding_down {
            self.winding_down = true;
            self.stops.push((now + GRACE, Stop::WindDown));
        }
        if self.winding_down || (self.is_resumable && now >= self.suspend_at) {
            downloader.suspend.cancel();
        }
        if let Some(&(_, stop)) = self.stops.iter().find(|(at, _)| *at <= now) {
            self.stop.get_or_insert(stop);
            downloader.abort.cancel();
        }
        !self.winding_down && self.stop.is_none()
    }

    pub fn is_winding_down(&self) -> bool {
        self.winding_down
    }

    /// A step that must wait for a slow request anyway goes on with the others meanwhile.
    pub fn is_open(&self, time: Timestamp, oldest_start: Option<Timestamp>) -> bool {
        let is_held_up = oldest_start.is_some_and(|start| start + self.slice <= time);
        self.follows_redirects(time, oldest_start) && (time < self.close_at || is_held_up)
    }

    pub fn follows_redirects(&self, time: Timestamp, oldest_start: Option<Timestamp>) -> bool {
        let must_wait =
            !self.has_deadline && oldest_start.is_some_and(|start| start < self.close_at);
        let has_time = self.job_deadline.is_none_or(|end| time < end);
        has_time
            && !self.winding_down
            && self.stop.is_none()
            && (time < self.last_call || must_wait)
    }

    pub fn next_change(&self, now: Timestamp) -> Option<Timestamp> {
        let stops = self.stops.iter().map(|(at, _)| *at);
        // The middle one is when a request of the slice would start to hold the step up.
        let times = [self.close_at, self.close_at + self.slice, self.suspend_at];
        stops.chain(times).chain(self.job_deadline).filter(|&time| time > now).min()
    }
}
