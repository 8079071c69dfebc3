//! When one host may next be asked: its limits, its back-off, and whether it is up at all.

use std::time::Duration;

use honeybee_core::record::Reason;
use honeybee_core::spec::HostLimits;
use honeybee_core::time::Timestamp;
use serde::{Deserialize, Serialize};

use crate::Failure;
use crate::failure::{MAX_RETRY_AFTER, backoff};

/// A longer `Crawl-delay` is read as this.
const MAX_CRAWL_DELAY: Duration = Duration::from_secs(3600);
/// The interval that 429s and 503s impose by themselves, at first and at most.
const FIRST_PENALTY: Duration = Duration::from_millis(100);
const MAX_PENALTY: Duration = Duration::from_secs(2);
/// Timers fire up to this late, and a high rate may make up for it.
const TIMER_SLACK: Duration = Duration::from_millis(2);
/// How long the URLs of a dead host fail unasked, before it is tried again.
const DEAD_FOR: Duration = Duration::from_secs(120);
/// A host that is known to have been up may be restarting, and gets about a minute in all.
const EXTRA_STRIKES_IF_KNOWN: u32 = 4;
/// A host that has answered only 503 for this many rounds, about a minute, is down.
const MAX_UNAVAILABLE: u32 = 30;
const MAX_HOLD: Duration = Duration::from_secs(24 * 3600);

/// What a host has shown of itself, which every job of the hive respects.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(from = "Compact", into = "Compact")]
pub struct Note {
    pub ready_at: Timestamp,
    penalty: Duration,
    /// Moving averages of its time to answer, over some sixty answers and over the last few.
    usual_latency: Duration,
    recent_latency: Duration,
}

/// Many notes share an item, and an item is billed by its size.
#[derive(Serialize, Deserialize)]
struct Compact(Timestamp, [u64; 3]);

impl From<Note> for Compact {
    fn from(note: Note) -> Self {
        let durations = [note.penalty, note.usual_latency, note.recent_latency];
        Self(note.ready_at, durations.map(|duration| duration.as_millis() as u64))
    }
}

impl From<Compact> for Note {
    fn from(Compact(ready_at, millis): Compact) -> Self {
        let [penalty, usual_latency, recent_latency] = millis.map(Duration::from_millis);
        Self { ready_at, penalty, usual_latency, recent_latency }
    }
}

impl Note {
    /// Whether a worker that came to the host `now` without this note would be rude to it.
    pub fn restrains(&self, now: Timestamp) -> bool {
        self.ready_at > now || !self.penalty.is_zero()
    }
}

/// Whether a host answers. This stays with the job, so that a `retry` or a new job asks afresh.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Health {
    /// Rounds of requests in a row that got no answer.
    strikes: u32,
    /// Rounds in a row that got 503, with no word of when to come back.
    #[serde(default)]
    unavailable: u32,
    dead: Option<(Failure, Timestamp)>,
}

pub struct Pace {
    limits: HostLimits,
    pub note: Note,
    pub health: Health,
    /// Whether a page of the host has been fetched, in this step or lately.
    pub is_known: bool,
    in_flight: u32,
    /// Requests that started before this met trouble that has been allowed for already.
    adjusted_at: Timestamp,
}

impl Pace {
    pub fn new(limits: HostLimits, note: Note, health: Health) -> Self {
        let is_known = !note.usual_latency.is_zero();
        Self { limits, note, health, is_known, in_flight: 0, adjusted_at: Timestamp::EPOCH }
    }

    /// Obeys `Crawl-delay`, from the request that was made at `last_start`.
    pub fn slow_to(&mut self, delay: Duration, last_start: Timestamp) {
        self.limits.interval = self.limits.interval.max(delay.min(MAX_CRAWL_DELAY));
        self.hold_until(last_start + self.limits.interval);
    }

    pub fn hold_until(&mut self, time: Timestamp) {
        self.note.ready_at = self.note.ready_at.max(time);
    }

    fn interval(&self) -> Duration {
        self.limits.interval.max(self.note.penalty)
    }

    /// A host that has become much slower than it usually is gets fewer connections.
    fn connections(&self) -> u32 {
        let tolerated = 2 * self.note.usual_latency + Duration::from_millis(200);
        let share = tolerated.div_duration_f64(self.note.recent_latency).min(1.0);
        let connections = (f64::from(self.limits.connections) * share) as u32;
        if self.is_in_doubt() { 1 } else { connections.max(1) }
    }

    pub fn is_in_doubt(&self) -> bool {
        self.health.strikes > 0
    }

    /// When the next request may start; `None` while all connections are in use.
    pub fn ready_at(&self) -> Option<Timestamp> {
        (self.in_flight < self.connections()).then_some(self.note.ready_at)
    }

    /// How its URLs fail, if the host is taken for dead or has asked for too long a wait.
    pub fn dead(&self, now: Timestamp) -> Option<Failure> {
        if self.note.ready_at >= now + MAX_RETRY_AFTER {
            let error = format!("its host has asked to be left alone until {}", self.note.ready_at);
            return Some(Failure::new(Reason::HttpStatus, error));
        }
        self.health.dead.clone().filter(|(_, until)| *until > now).map(|(failure, _)| failure)
    }

    fn give_up(&mut self, failure: Failure, now: Timestamp) {
        let error = format!("its host is down: {}", failure.error);
        self.health.dead = Some((Failure { error, ..failure }, now + DEAD_FOR));
    }

    pub fn start(&mut self, now: Timestamp) {
        self.in_flight += 1;
        let slack = TIMER_SLACK.saturating_sub(self.interval() / 8);
        self.note.ready_at = self.note.ready_at.max(now - slack) + self.interval();
    }

    /// Ends a request that [`Pace::start`] began at `started`.
    pub fn end(&mut self, sign: Sign, started: Timestamp, now: Timestamp) {
        self.in_flight -= 1;
        let is_news = started >= self.adjusted_at;
        match sign {
            Sign::Answered { latency } => {
                self.health = Health::default();
                if is_news {
                    // Quickly down from a long penalty, then gently towards the full rate.
                    self.note.penalty = self.note.penalty.mul_f64(0.85);
                    if self.note.penalty <= self.limits.interval.max(Duration::from_millis(2)) {
                        self.note.penalty = Duration::ZERO;
                    }
                }
                if let Some(latency) = latency {
                    self.is_known = true;
                    self.note.usual_latency = blend(self.note.usual_latency, latency, 64);
                    self.note.recent_latency = blend(self.note.recent_latency, latency, 4);
                }
            }
            Sign::Overloaded { retry_after, is_down } => {
                let unavailable =
                    if is_down { self.health.unavailable + u32::from(is_news) } else { 0 };
                self.health = Health { unavailable, ..Health::default() };
                if unavailable >= MAX_UNAVAILABLE {
                    self.give_up(Failure::from_status(http::StatusCode::SERVICE_UNAVAILABLE), now);
                }
                if is_news {
                    self.adjusted_at = now + Duration::from_micros(1);
                    self.note.penalty = (2 * self.interval()).clamp(FIRST_PENALTY, MAX_PENALTY);
                }
                self.hold_until(
                    now + retry_after.unwrap_or_default().clamp(self.note.penalty, MAX_HOLD),
                );
            }
            Sign::Silent { failure, max_strikes } if is_news => {
                self.adjusted_at = now + Duration::from_micros(1);
                self.health.strikes += 1;
                if self.health.strikes
                    >= max_strikes + EXTRA_STRIKES_IF_KNOWN * u32::from(self.is_known)
                {
                    self.give_up(failure, now);
                } else {
                    self.hold_until(now + backoff(self.health.strikes - 1));
                }
            }
            Sign::NotSent if self.note.ready_at <= started + self.interval() => {
                self.note.ready_at = started;
            }
            Sign::Silent { .. } | Sign::NotSent | Sign::Nothing => {}
        }
    }
}

/// What a request showed of its host.
#[derive(Clone, Debug)]
pub enum Sign {
    Answered {
        latency: Option<Duration>,
    },
    /// It answered 429 or 503. `is_down` is a 503 that names no time.
    Overloaded {
        retry_after: Option<Duration>,
        is_down: bool,
    },
    /// It did not answer, and is dead if that happens `max_strikes` rounds in a row.
    Silent {
        failure: Failure,
        max_strikes: u32,
    },
    /// The request never left, so it gives its place in time back.
    NotSent,
    Nothing,
}

fn blend(average: Duration, sample: Duration, weight: u32) -> Duration {
    let sample = sample.max(Duration::from_millis(1));
    if average.is_zero() { sample } else { (average * (weight - 1) + sample) / weight }
}

#[cfg(test)]
mod tests {

    use super::*;

    const MS: Duration = Duration::from_millis(1);

    fn pace() -> Pace {
        let limits = HostLimits { connections: 4, interval: 100 * MS };
        let note = Note { ready_at: Timestamp::EPOCH + 1000 * MS, ..Note::default() };
        Pace::new(limits, note, Health::default())
    }

    /// Makes one request as soon as is allowed, and returns the wait that follows it.
    fn request(pace: &mut Pace, sign: Sign) -> Duration {
        let now = pace.ready_at().unwrap();
        pace.start(now);
        pace.end(sign, now, now);
        pace.ready_at().unwrap().since(now)
    }

    fn answered(latency: Duration) -> Sign {
        Sign::Answered { latency: Some(latency) }
    }

    #[test]
    fn an_overloaded_host_gets_less_and_then_more_again() {
        let mut pace = pace();
        let waits = [(); 3]
            .map(|()| request(&mut pace, Sign::Overloaded { retry_after: None, is_down: false }));
        assert_eq!(waits, [200 * MS, 400 * MS, 800 * MS]);
        let waits = [(); 15].map(|()| request(&mut pace, answered(MS)));
        assert!(waits.is_sorted_by(|earlier, later| earlier >= later));
        assert_eq!((waits[0], waits[14]), (800 * MS, 100 * MS));
    }

    #[test]
    fn a_host_that_slows_down_gets_fewer_connections_until_it_recovers() {
        let mut pace = pace();
        for (latency, connections) in [(20, 4), (2000, 1), (20, 4)] {
            for _ in 0..8 {
                request(&mut pace, answered(latency * MS));
            }
            assert_eq!(pace.connections(), connections, "at {latency} ms");
        }
    }

    #[test]
    fn a_host_that_only_ever_answers_503_is_down() {
        let mut pace = pace();
        for _ in 0..MAX_UNAVAILABLE {
            assert_eq!(pace.dead(Timestamp::EPOCH), None);
            request(&mut pace, Sign::Overloaded { retry_after: None, is_down: true });
        }
        assert_eq!(pace.dead(Timestamp::EPOCH).unwrap().reason, Reason::HttpStatus);
    }

    #[test]
    fn a_host_that_was_up_gets_a_minute_to_come_back() {
        let mut pace = pace();
        request(&mut pace, answered(MS));
        let silent = Sign::Silent { failure: Failure::new(Reason::Connect, ""), max_strikes: 4 };
        let mut waited = Duration::ZERO;
        while pace.dead(Timestamp::EPOCH).is_none() {
            waited += request(&mut pace, silent.clone());
        }
        assert_eq!(waited.as_secs(), 63);
    }

    #[test]
    fn requests_that_fail_together_are_one_strike() {
        let mut pace = pace();
        let silent = Sign::Silent { failure: Failure::new(Reason::Timeout, ""), max_strikes: 2 };
        let start = pace.ready_at().unwrap();
        (0..4).for_each(|_| pace.start(start));
        (0..4).for_each(|_| pace.end(silent.clone(), start, start + 1000 * MS));
        assert!(pace.dead(start).is_none());
        request(&mut pace, silent);
        assert_eq!(pace.dead(start).unwrap().reason, Reason::Timeout);
    }
}
