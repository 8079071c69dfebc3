//! When one host may next be asked: its limits, its back-off, and whether it is up at all.

use std::time::Duration;

use honeybee_core::{Failure, HostLimits, Reason, Timestamp};
use http::StatusCode;
use serde::{Deserialize, Serialize};

use super::retry::{CHECK_PATIENCE, MAX_RETRY_AFTER, backoff};

/// A longer `Crawl-delay` is read as this.
const MAX_CRAWL_DELAY: Duration = Duration::from_secs(3600);
/// The interval that 429s and 503s impose by themselves, at first and at most.
const FIRST_PENALTY: Duration = Duration::from_millis(100);
const MAX_PENALTY: Duration = Duration::from_secs(2);
/// Timers fire up to this late, and a high rate may make up for it.
const TIMER_SLACK: Duration = Duration::from_millis(2);
/// How long the URLs of a dead host fail unasked, before it is tried again.
const DEAD_FOR: Duration = Duration::from_secs(120);
/// A host is down after this many rounds in a row without an answer.
const MAX_STRIKES: u32 = 4;
/// A host that is known to have been up may be restarting, and gets about a minute in all.
const EXTRA_STRIKES_IF_KNOWN: u32 = 4;
/// A host that has answered only 503 for this many rounds, about a minute, is down.
const MAX_UNAVAILABLE: u32 = 30;
const MAX_HOLD: Duration = Duration::from_secs(24 * 3600);

/// What a host has shown of itself, which every job of the hive respects.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(from = "Compact", into = "Compact")]
pub struct HostState {
    pub ready_at: Timestamp,
    penalty: Duration,
    /// Moving averages of its time to answer, over some sixty answers and over the last few.
    usual_latency: Duration,
    recent_latency: Duration,
}

/// Many of these share an item, and an item is billed by its size.
#[derive(Serialize, Deserialize)]
struct Compact(Timestamp, [u64; 3]);

impl From<HostState> for Compact {
    fn from(state: HostState) -> Self {
        let durations = [state.penalty, state.usual_latency, state.recent_latency];
        Self(state.ready_at, durations.map(|duration| duration.as_millis() as u64))
    }
}

impl From<Compact> for HostState {
    fn from(Compact(ready_at, millis): Compact) -> Self {
        let [penalty, usual_latency, recent_latency] = millis.map(Duration::from_millis);
        Self { ready_at, penalty, usual_latency, recent_latency }
    }
}

impl HostState {
    /// Whether a worker that came to the host `now` without knowing this would be rude to it.
    pub fn restrains(&self, now: Timestamp) -> bool {
        self.ready_at > now || !self.penalty.is_zero()
    }
}

/// Whether a host answers. This stays with the job, so that a `retry` or a new job asks afresh.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Health {
    /// Rounds of requests in a row that got no answer.
    strikes: u32,
    /// Rounds since the first of those in which a URL that had failed before timed out.
    #[serde(default)]
    repeats: u32,
    /// Rounds in a row that got 503, with no word of when to come back.
    #[serde(default)]
    unavailable: u32,
    /// Whether the host was known to have been up before those strikes.
    #[serde(default)]
    was_up: bool,
    dead: Option<(Failure, Timestamp)>,
}

pub struct Throttle {
    limits: HostLimits,
    pub state: HostState,
    pub health: Health,
    /// Whether a page of the host has been fetched, in this step or lately.
    pub is_known: bool,
    /// Whether a rate limit that lasts is taken for a refusal, and not sat out.
    pub is_impatient: bool,
    in_flight: u32,
    /// The connections that downloads have as their [`Share`]s, with as much of the rate.
    lent: u32,
    /// Requests that started before this met trouble that has been allowed for already.
    adjusted_at: Timestamp,
}

/// The part of a host's limits that one download has to itself, under `--split`.
pub type Share = HostLimits;

impl Throttle {
    pub fn new(limits: HostLimits, state: HostState, health: Health) -> Self {
        let is_known = !state.usual_latency.is_zero() || health.was_up;
        let (in_flight, adjusted_at) = (0, Timestamp::EPOCH);
        Self {
            limits,
            state,
            health,
            is_known,
            is_impatient: false,
            in_flight,
            lent: 0,
            adjusted_at,
        }
    }

    /// Obeys `Crawl-delay`, from the request that was made at `last_start`.
    pub fn slow_to(&mut self, delay: Duration, last_start: Timestamp) {
        self.limits.interval = self.limits.interval.max(delay.min(MAX_CRAWL_DELAY));
        self.hold_until(last_start + self.limits.interval);
    }

    pub fn hold_until(&mut self, time: Timestamp) {
        self.state.ready_at = self.state.ready_at.max(time);
    }

    fn interval(&self) -> Duration {
        self.limits.interval.max(self.state.penalty)
    }

    /// A host that has become much slower than it usually is gets fewer connections.
    fn connections(&self) -> u32 {
        let tolerated = 2 * self.state.usual_latency + Duration::from_millis(200);
        let share = tolerated.div_duration_f64(self.state.recent_latency).min(1.0);
        let connections = (f64::from(self.limits.connections) * share) as u32;
        if self.is_in_doubt() { 1 } else { connections.max(1) }
    }

    pub fn is_in_doubt(&self) -> bool {
        self.health.strikes > 0
    }

    /// When the next request may start; `None` while all connections are in use.
    pub fn ready_at(&self) -> Option<Timestamp> {
        (self.in_flight < self.connections()).then_some(self.state.ready_at)
    }

    /// How its URLs fail, if the host is taken for dead or has asked for too long a wait.
    pub fn dead(&self, now: Timestamp) -> Option<Failure> {
        let is_out_of_patience = self.is_impatient
            && !self.state.penalty.is_zero()
            && self.state.ready_at > now + CHECK_PATIENCE + self.limits.interval;
        if is_out_of_patience || self.state.ready_at >= now + MAX_RETRY_AFTER {
            let error =
                format!("its host has asked to be left alone until {}", self.state.ready_at);
            return Some(Failure { rate_limited: true, ..Failure::new(Reason::HttpStatus, error) });
        }
        self.health.dead.clone().filter(|(_, until)| *until > now).map(|(failure, _)| failure)
    }

    /// How a URL that has timed out fails, once its host has had its rounds without ever answering.
    /// Other URLs are still asked for, since those rounds may all have gone to one that hangs.
    pub fn past_retrying(&self) -> Option<Failure> {
        let rounds = self.health.strikes + self.health.repeats;
        (!self.is_known && rounds >= MAX_STRIKES).then(|| {
            let error = format!("no response, and none from its host in {MAX_STRIKES} rounds");
            Failure::new(Reason::Timeout, error)
        })
    }

    fn give_up(&mut self, failure: Failure, now: Timestamp) {
        let error = format!("its host is down: {}", failure.error);
        self.health.dead = Some((Failure { error, ..failure }, now + DEAD_FOR));
    }

    pub fn is_busy(&self) -> bool {
        self.in_flight > 0
    }

    pub fn start(&mut self, now: Timestamp) {
        self.in_flight += 1;
        let slack = TIMER_SLACK.saturating_sub(self.interval() / 8);
        let all = self.limits.connections;
        let interval = self.interval() * all / all.saturating_sub(self.lent).max(1);
        self.state.ready_at = self.state.ready_at.max(now - slack) + interval;
    }

    /// Widens the request that has just started to at most `most` connections. It gets only those
    /// that are left once each `waiting` request has had as many.
    pub fn lend(&mut self, most: u32, waiting: usize) -> Option<Share> {
        let free = (self.connections() + 1).saturating_sub(self.in_flight);
        let connections = most.min((free as usize / (waiting + 1)) as u32);
        (connections > 1).then(|| {
            self.in_flight += connections - 1;
            self.lent += connections;
            Share { connections, interval: self.interval() * self.limits.connections / connections }
        })
    }

    pub fn take_back(&mut self, share: Option<Share>) {
        if let Some(Share { connections, .. }) = share {
            self.in_flight -= connections - 1;
            self.lent -= connections;
        }
    }

    /// Ends a request that [`Throttle::start`] began at `started`.
    pub fn end(&mut self, signal: Signal, started: Timestamp, now: Timestamp) {
        self.in_flight -= 1;
        let is_news = started >= self.adjusted_at;
        match signal {
            Signal::Answered { latency } => {
                self.health = Health::default();
                if is_news {
                    // Quickly down from a long penalty, then gently towards the full rate.
                    self.state.penalty = self.state.penalty.mul_f64(0.85);
                    if self.state.penalty <= self.limits.interval.max(Duration::from_millis(2)) {
                        self.state.penalty = Duration::ZERO;
                    }
                }
                if let Some(latency) = latency {
                    self.is_known = true;
                    self.state.usual_latency = blend(self.state.usual_latency, latency, 64);
                    self.state.recent_latency = blend(self.state.recent_latency, latency, 4);
                }
            }
            Signal::Overloaded { retry_after, is_down } => {
                let unavailable =
                    if is_down { self.health.unavailable + u32::from(is_news) } else { 0 };
                self.health = Health { unavailable, ..Health::default() };
                if unavailable >= MAX_UNAVAILABLE {
                    self.give_up(Failure::from_status(StatusCode::SERVICE_UNAVAILABLE), now);
                }
                // It turns away even our slowest pace, so each further URL would cost its retries.
                if self.is_impatient && is_news && !is_down && self.state.penalty == MAX_PENALTY {
                    self.hold_until(now + DEAD_FOR);
                }
                if is_news {
                    self.adjusted_at = now + Duration::from_micros(1);
                    self.state.penalty = (2 * self.interval()).clamp(FIRST_PENALTY, MAX_PENALTY);
                }
                self.hold_until(
                    now + retry_after.unwrap_or_default().clamp(self.state.penalty, MAX_HOLD),
                );
            }
            // One URL that always hangs is no evidence against the host's others.
            Signal::Silent { is_repeat: true, .. } => {
                self.health.repeats += u32::from(self.is_in_doubt());
            }
            Signal::Silent { failure, max_strikes, .. } if is_news => {
                self.adjusted_at = now + Duration::from_micros(1);
                self.health.was_up = self.is_known;
                self.health.strikes += 1;
                if self.health.strikes
                    >= max_strikes + EXTRA_STRIKES_IF_KNOWN * u32::from(self.is_known)
                {
                    self.give_up(failure, now);
                } else {
                    self.hold_until(now + backoff(self.health.strikes - 1));
                }
            }
            Signal::NotSent if self.state.ready_at <= started + self.interval() => {
                self.state.ready_at = started;
            }
            Signal::Silent { .. } | Signal::NotSent | Signal::Nothing => {}
        }
    }
}

/// Tabs share a host's rate. Where it is low, more of them would only run each other out of time.
pub fn for_tabs(limits: HostLimits) -> HostLimits {
    /// A page that is being rendered should get to make a request at least this often.
    const TAB_INTERVAL: Duration = Duration::from_millis(400);
    let tabs = TAB_INTERVAL.div_duration_f64(limits.interval) as u32;
    HostLimits { connections: tabs.clamp(1, limits.connections.max(1)), ..limits }
}

/// What a request showed of its host.
#[derive(Clone, Debug)]
pub enum Signal {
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
        /// Its URL had failed before, and has now timed out.
        is_repeat: bool,
    },
    /// The request never left, so it gives its place in time back.
    NotSent,
    Nothing,
}

impl Signal {
    pub fn of_response(
        status: StatusCode,
        retry_after: Option<Duration>,
        latency: Option<Duration>,
    ) -> Self {
        match status {
            StatusCode::TOO_MANY_REQUESTS => Self::Overloaded { retry_after, is_down: false },
            StatusCode::SERVICE_UNAVAILABLE => {
                Self::Overloaded { retry_after, is_down: retry_after.is_none() }
            }
            _ => Self::Answered { latency },
        }
    }

    /// For a request that got no response, after `attempts` earlier tries at its URL.
    pub fn of_failure(failure: &Failure, attempts: u32, retries: u32) -> Self {
        let silent = |max_strikes, is_repeat| Self::Silent {
            failure: failure.clone(),
            max_strikes,
            is_repeat,
        };
        // A try that fails at once costs little, so the user gets as many as they asked for.
        let patient = MAX_STRIKES.max(retries + 1);
        match failure.reason {
            _ if failure.is_shortage => Self::NotSent,
            Reason::Connect => silent(patient, false),
            Reason::Dns if failure.is_transient => silent(patient, false),
            Reason::Dns | Reason::PrivateAddress => Self::NotSent,
            Reason::Timeout => silent(MAX_STRIKES, attempts > 0),
            _ => Self::Nothing,
        }
    }

    /// How long the host asked to be left alone.
    pub fn retry_after(&self) -> Option<Duration> {
        if let Self::Overloaded { retry_after, .. } = self { *retry_after } else { None }
    }
}

fn blend(average: Duration, sample: Duration, weight: u32) -> Duration {
    let sample = sample.max(Duration::from_millis(1));
    if average.is_zero() { sample } else { (average * (weight - 1) + sample) / weight }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MS: Duration = Duration::from_millis(1);

    fn throttle() -> Throttle {
        let limits = HostLimits { connections: 4, interval: 100 * MS };
        let state = HostState { ready_at: Timestamp::EPOCH + 1000 * MS, ..HostState::default() };
        Throttle::new(limits, state, Health::default())
    }

    /// Makes one request as soon as is allowed, and returns the wait that follows it.
    fn request(throttle: &mut Throttle, signal: Signal) -> Duration {
        let now = throttle.ready_at().unwrap();
        throttle.start(now);
        throttle.end(signal, now, now);
        throttle.ready_at().unwrap().since(now)
    }

    fn answered(latency: Duration) -> Signal {
        Signal::Answered { latency: Some(latency) }
    }

    #[test]
    fn an_overloaded_host_gets_less_and_then_more_again() {
        let mut throttle = throttle();
        let waits = [(); 3].map(|()| {
            request(&mut throttle, Signal::Overloaded { retry_after: None, is_down: false })
        });
        assert_eq!(waits, [200 * MS, 400 * MS, 800 * MS]);
        let waits = [(); 15].map(|()| request(&mut throttle, answered(MS)));
        assert!(waits.is_sorted_by(|earlier, later| earlier >= later));
        assert_eq!((waits[0], waits[14]), (800 * MS, 100 * MS));
    }

    #[test]
    fn a_host_that_slows_down_gets_fewer_connections_until_it_recovers() {
        let mut throttle = throttle();
        for (latency, connections) in [(20, 4), (2000, 1), (20, 4)] {
            for _ in 0..8 {
                request(&mut throttle, answered(latency * MS));
            }
            assert_eq!(throttle.connections(), connections, "at {latency} ms");
        }
    }

    #[test]
    fn a_host_that_only_ever_answers_503_is_down() {
        let mut throttle = throttle();
        for _ in 0..MAX_UNAVAILABLE {
            assert_eq!(throttle.dead(Timestamp::EPOCH), None);
            request(&mut throttle, Signal::Overloaded { retry_after: None, is_down: true });
        }
        assert_eq!(throttle.dead(Timestamp::EPOCH).unwrap().reason, Reason::HttpStatus);
    }

    #[test]
    fn a_host_that_was_up_gets_a_minute_to_come_back() {
        let mut throttle = throttle();
        request(&mut throttle, answered(MS));
        let silent = Signal::of_failure(&Failure::new(Reason::Connect, ""), 0, 3);
        let mut waited = Duration::ZERO;
        while throttle.dead(Timestamp::EPOCH).is_none() {
            waited += request(&mut throttle, silent.clone());
        }
        assert_eq!(waited.as_secs(), 63);
    }

    #[test]
    fn a_url_that_hangs_again_uses_up_a_silent_hosts_rounds_and_never_condemns_it() {
        for has_answered in [false, true] {
            let mut host = throttle();
            if has_answered {
                request(&mut host, answered(MS));
            }
            for attempts in 0..10 {
                let is_over = host.past_retrying().is_some();
                assert_eq!(is_over, attempts >= 4 && !has_answered, "after {attempts}");
                assert_eq!(host.dead(Timestamp::EPOCH), None);
                request(
                    &mut host,
                    Signal::of_failure(&Failure::new(Reason::Timeout, ""), attempts, 9),
                );
                // Only its health is sure to reach the next step.
                host = Throttle::new(host.limits, throttle().state, host.health);
            }
        }
    }

    #[test]
    fn requests_that_fail_together_are_one_strike() {
        let mut throttle = throttle();
        let silent = Signal::Silent {
            failure: Failure::new(Reason::Timeout, ""),
            max_strikes: 2,
            is_repeat: false,
        };
        let start = throttle.ready_at().unwrap();
        (0..4).for_each(|_| throttle.start(start));
        (0..4).for_each(|_| throttle.end(silent.clone(), start, start + 1000 * MS));
        assert!(throttle.dead(start).is_none());
        request(&mut throttle, silent);
        assert_eq!(throttle.dead(start).unwrap().reason, Reason::Timeout);
    }
}
