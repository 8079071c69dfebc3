//! All that a seed decides before a run starts: the web, the jobs, the users and the weather.

use std::fmt;
use std::ops::Range;
use std::time::Duration;

use honeybee_core::settings::{Limits, Settings};
use serde_json::{Value, json};
use url::Url;

use crate::dice::Dice;
use crate::results;
use crate::site::Site;
use crate::weather::Weather;

#[derive(Clone, Debug)]
pub struct Scenario {
    pub seed: u64,
    pub settings: Settings,
    pub first_part_bytes: usize,
    /// How long a worker may run, as on Lambda.
    pub invocation: Option<Duration>,
    pub longest_call_ms: u64,
    pub slowest_page_ms: u64,
    pub site: Site,
    pub plans: Vec<Plan>,
    /// For each portable Bee, when it is down.
    pub bee_outages: Vec<Range<Duration>>,
    pub weather: Weather,
}

/// One user's job, and what they do to it.
#[derive(Clone, Debug)]
pub struct Plan {
    pub urls: Vec<Url>,
    pub is_crawl: bool,
    pub keeps_files: bool,
    pub has_folder: bool,
    pub has_results: bool,
    pub obeys_robots: bool,
    pub at_most_once: bool,
    pub per_host: u32,
    pub rate: u32,
    pub retries: usize,
    pub max_pages: Option<usize>,
    pub max_seconds: Option<u64>,
    pub max_usd: Option<f64>,
    pub depth: Option<u32>,
    /// Whether it waits for the first plan's job, and runs `--since` that.
    pub is_rerun: bool,
    /// How many calls its webhook turns down, if it has one.
    pub webhook_refusals: Option<usize>,
    pub submitted_after: Duration,
    /// Each follows the one before by its wait.
    pub acts: Vec<(Duration, Act)>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Act {
    Pause,
    Resume,
    /// `resume`, with each of its limits raised.
    Raise,
    Cancel,
    Retry,
    /// `retry`, under a cost limit that leaves it next to nothing.
    RetryCheaply,
    Delete,
    /// The job's messages are purged or dead-lettered.
    LoseMessages,
}

impl Scenario {
    pub fn generate(seed: u64) -> Self {
        let dice = Dice::new(!seed);
        let is_maze = dice.one_in(6);
        let site = if is_maze { Site::maze(&dice) } else { Site::generate(&dice) };
        let lanes = dice.roll(1..=4) as u16;
        Self {
            seed,
            settings: Settings {
                batch_urls: dice.pick(&[1, 2, 3, 5, 20]),
                intake: dice.pick(&[1, 3, 8, 100]),
                results_part_bytes: if lanes > 2 { 1000 } else { 1 << 20 },
                lanes,
                fewest_lanes: lanes,
                ..Settings::local()
            },
            first_part_bytes: dice.pick(&[512, 8192, 8192]),
            invocation: dice.one_in(3).then_some(Duration::from_secs(120)),
            longest_call_ms: dice.pick(&[2, 20, 80]),
            slowest_page_ms: dice.pick(&[20, 300, 1500]),
            plans: if is_maze {
                vec![Plan::through_a_maze(&site, &dice)]
            } else {
                plans(&site, &dice)
            },
            bee_outages: (0..dice.pick(&[0, 0, 0, 0, 1, 2])).map(|_| outage(&dice)).collect(),
            site,
            weather: Weather::generate(&dice),
        }
    }

    /// One job with the default options, and nothing that goes wrong.
    pub fn plain(site: Site) -> Self {
        Self {
            seed: 0,
            settings: Settings::local(),
            first_part_bytes: 64 << 10,
            invocation: None,
            longest_call_ms: 10,
            slowest_page_ms: 5,
            plans: vec![Plan::crawl(vec![site.linked[0].clone()])],
            bee_outages: Vec::new(),
            site,
            weather: Weather::Calm,
        }
    }
}

fn plans(site: &Site, dice: &Dice) -> Vec<Plan> {
    let any = || Plan::generate(site, dice);
    // Each of a crowd's jobs is small, and all want one host.
    let crowd = |jobs| {
        let on_host = site.linked.iter().filter(|url| url.host() == site.linked[0].host());
        let urls: Vec<Url> = on_host.take(2).cloned().collect();
        let small = |_| Plan {
            urls: urls.clone(),
            is_crawl: false,
            depth: None,
            rate: dice.pick(&[1, 4]),
            ..any()
        };
        (0..jobs).map(small).collect()
    };
    match dice.roll(1..=2000) {
        1 => crowd(dice.roll(100..=200)),
        2..=120 => crowd(dice.roll(4..=8)),
        121..=420 => {
            let (first, other) = (any(), any());
            let Plan { max_pages, submitted_after, acts, .. } = other;
            let rerun = Plan { is_rerun: true, max_pages, submitted_after, acts, ..first.clone() };
            vec![first, rerun]
        }
        421..=820 => vec![any(), any()],
        _ => vec![any()],
    }
}

/// It may be empty.
fn outage(dice: &Dice) -> Range<Duration> {
    let start = dice.millis(0..=10_000);
    start..start + dice.millis(0..=dice.pick(&[0, 500, 20_000]))
}

impl fmt::Display for Scenario {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{:?}\n{:?}\n{:?}", self.settings, self.weather, self.bee_outages)?;
        for (url, resource) in &self.site.resources {
            writeln!(f, "{url}: {resource}")?;
        }
        for (number, plan) in self.plans.iter().enumerate() {
            writeln!(f, "{} {:?}", plan.request(number), plan.acts)?;
        }
        Ok(())
    }
}

impl Plan {
    pub fn crawl(urls: Vec<Url>) -> Self {
        Self {
            urls,
            is_crawl: true,
            keeps_files: false,
            has_folder: false,
            has_results: false,
            obeys_robots: true,
            at_most_once: false,
            per_host: 4,
            rate: 10,
            retries: 3,
            max_pages: None,
            max_seconds: None,
            max_usd: None,
            depth: None,
            is_rerun: false,
            webhook_refusals: None,
            submitted_after: Duration::ZERO,
            acts: Vec::new(),
        }
    }

    fn generate(site: &Site, dice: &Dice) -> Self {
        let (is_crawl, keeps_files, at_most_once) =
            (!dice.one_in(4), dice.one_in(2), dice.one_in(5));
        let listed = dice.roll(1..=if is_crawl { 4 } else { 10 });
        let mut urls: Vec<Url> = (0..listed).map(|_| dice.pick(&site.linked)).collect();
        if keeps_files {
            urls.extend_from_slice(&site.large);
        }
        Self {
            urls,
            is_crawl,
            keeps_files,
            has_folder: keeps_files && dice.one_in(2),
            has_results: listed.is_multiple_of(2),
            obeys_robots: dice.one_in(2),
            at_most_once,
            per_host: dice.pick(&[1, 2, 4, 4, 512]),
            rate: dice.pick(&[0, 1, 4, 20]),
            // With retries, a second request would prove nothing against at-most-once.
            retries: if at_most_once { 0 } else { dice.pick(&[0, 1, 3]) },
            max_pages: dice.one_in(5).then(|| dice.roll(1..=8) as usize),
            max_seconds: dice.one_in(8).then(|| dice.roll(1..=20)),
            max_usd: dice.one_in(6).then(|| dice.pick(&[2e-6, 1e-5, 4e-5])),
            depth: (is_crawl && dice.one_in(2)).then(|| dice.roll(1..=3) as u32),
            is_rerun: false,
            webhook_refusals: dice.one_in(2).then(|| dice.pick(&[0, 1, 4])),
            submitted_after: dice.millis(0..=2000),
            acts: acts(dice),
        }
    }

    /// A crawl that mostly gets to its end, and is then retried.
    fn through_a_maze(site: &Site, dice: &Dice) -> Self {
        let any = Self::generate(site, dice);
        let mut acts =
            vec![(dice.millis(5_000..=40_000), dice.pick(&[Act::Retry, Act::RetryCheaply]))];
        let soon_after = dice.pick(&[None, None, Some(Act::Cancel), Some(Act::Raise)]);
        acts.extend(soon_after.map(|act| (dice.millis(0..=200), act)));
        Self {
            urls: site.linked[..1].to_vec(),
            is_crawl: true,
            depth: Some(dice.roll(3..=4) as u32),
            rate: 0,
            retries: 0,
            max_pages: None,
            max_seconds: None,
            max_usd: dice.one_in(2).then(|| dice.roll(10..=60) as f64 * 1e-6),
            acts,
            ..any
        }
    }

    /// The job file. The job's name is the plan's number.
    pub fn request(&self, number: usize) -> Value {
        let mut request = json!({
            "name": format!("plan{number}"),
            "kind": if self.is_crawl { "crawl" } else { "get" },
            "urls": self.urls,
            "scope": self.is_crawl.then_some("any"),
            "store": if self.keeps_files { "files" } else { "warc" },
            "output": self.has_folder.then(|| format!("/out{number}")),
            "results": self.has_results.then_some(results::PLACE),
            "robots": if self.obeys_robots { "obey" } else { "ignore" },
            "delivery": if self.at_most_once { "at-most-once" } else { "at-least-once" },
            "per_host": self.per_host,
            "rate": self.rate,
            "retries": self.retries,
            "timeout": "4s",
            "webhook": self.webhook_refusals.map(|_| "http://receiver.test/"),
            "webhook_secret": self.webhook_refusals.map(|_| format!("whsec_{}", "A".repeat(32))),
            "depth": self.depth,
            "max_cost": self.max_usd,
            "max_pages": self.max_pages,
            "max_time": self.max_seconds.map(|seconds| format!("{seconds}s")),
        });
        request.as_object_mut().unwrap().retain(|_, value| !value.is_null());
        request
    }

    /// Whether its user deletes the earlier job while this one runs. A page that was not modified
    /// is then asked for again, which at-most-once could not be told from.
    pub fn deletes_its_baseline(&self) -> bool {
        self.is_rerun && self.per_host == 2 && !self.at_most_once
    }

    /// What [`Act::Raise`] asks for.
    pub fn raised_limits(&self) -> Limits {
        Limits {
            pages: self.max_pages.map(|pages| 2 * pages as u64),
            time: self.max_seconds.map(|seconds| Duration::from_secs(4 * seconds)),
            usd: self.max_usd.map(|usd| 4.0 * usd),
        }
    }

    pub fn interval(&self) -> Duration {
        Duration::from_secs(1).checked_div(self.rate).unwrap_or_default()
    }

    pub fn has(&self, act: Act) -> bool {
        self.acts.iter().any(|(_, other)| *other == act)
    }
}

/// Nothing here leaves a job paused or without its messages, so every job must end.
fn acts(dice: &Dice) -> Vec<(Duration, Act)> {
    use Act::*;
    let stories: [&[Act]; 14] = [
        &[Pause, Resume],
        &[Pause, Resume, Pause, Resume],
        &[Pause, Cancel],
        &[Pause, Delete],
        &[Resume],
        &[LoseMessages, Resume],
        &[LoseMessages, Cancel],
        &[Cancel],
        &[Raise],
        &[Raise, Retry],
        &[Retry, Raise],
        &[Retry],
        &[Retry, Retry],
        &[Delete],
    ];
    let acts = (0..dice.pick(&[0, 0, 1, 1, 2, 3])).flat_map(|_| dice.pick(&stories));
    acts.map(|&act| (dice.millis(0..=dice.pick(&[300, 3000, 3000, 30_000])), act)).collect()
}
