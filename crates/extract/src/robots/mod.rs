//! robots.txt, as RFC 9309 defines it, with the `Sitemap`, `Crawl-delay`, `Content-Signal` and
//! `Content-Usage` extensions; and tdmrep.json, which borrows its patterns.
//!
//! This is our own because neither `robotxt` nor `texting_robots` reads UTF-16 or resolves a
//! relative `Sitemap`, both of which real sites serve, and `texting_robots` holds compiled regular
//! expressions, which cannot be stored with a host.

mod lines;
mod pattern;
mod usage;

use std::cmp::Reverse;
use std::time::Duration;

use encoding_rs::UTF_8;
use honeybee_core::preferences::Signals;
use indexmap::IndexSet;
use serde::{Deserialize, Serialize};
use url::Url;

use self::lines::Line;
use self::pattern::{Pattern, Target};
use self::usage::{Kind, Rule};
use crate::charset;
use crate::limits::{MAX_CRAWL_DELAY, MAX_ROBOTS_BYTES};
use crate::links::resolve_link;
use crate::resolve::Base;

/// What one robots.txt or tdmrep.json tells one agent. The default allows everything.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Robots {
    /// Longest first, as is `disallow`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    allow: Vec<Pattern>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    disallow: Vec<Pattern>,
    #[serde(skip_serializing_if = "Option::is_none")]
    crawl_delay: Option<Duration>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    sitemaps: Vec<Url>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    usage: Vec<Rule>,
}

impl Robots {
    /// Keeps the groups that name `agent`, a product token such as `Honeybee`, or else those
    /// for `*`. Lines that make no sense are skipped.
    pub fn parse(body: &[u8], robots_url: &Url, agent: &str) -> Robots {
        let text = lines::readable_part(body);
        let mut groups = Groups::default();
        let mut sitemaps = Vec::new();
        for line in lines::parse(&text) {
            match line {
                Line::UserAgent(name) => groups.name_agent(name, agent),
                Line::Allow(path) => groups.add_rule(path, |robots| &mut robots.allow),
                Line::Disallow(path) => groups.add_rule(path, |robots| &mut robots.disallow),
                Line::CrawlDelay(seconds) => groups.set_delay(seconds),
                Line::Sitemap(reference) => sitemaps.push(reference),
                Line::Usage(kind, value) => groups.add_usage(kind, value),
            }
        }
        let mut robots = groups.for_agent.unwrap_or(groups.for_anyone);
        for patterns in [&mut robots.allow, &mut robots.disallow] {
            patterns.sort_unstable_by(|a, b| (Reverse(a.len()), a).cmp(&(Reverse(b.len()), b)));
            patterns.dedup();
        }
        robots.usage.extend(groups.before_any_group);
        robots.usage.sort_by_key(|rule| Reverse(rule.path_len()));
        Robots { sitemaps: resolve_sitemaps(&sitemaps, robots_url), ..robots }
    }

    /// Reads a tdmrep.json. Anything else, such as a page that says "not found", has no rules.
    pub fn parse_tdmrep(body: &[u8]) -> Robots {
        Robots { usage: Rule::reservations(&charset::decode(body, UTF_8)), ..Robots::default() }
    }

    /// Adds what the file says that `url` may be used for.
    pub fn add_usage(&self, url: &Url, signals: &mut Signals) {
        usage::apply(&self.usage, url, signals);
    }

    /// Whether the agent may fetch `url`. The longest matching rule decides, and `Allow` wins a tie.
    pub fn allows(&self, url: &Url) -> bool {
        if self.disallow.is_empty() || url.path() == "/robots.txt" {
            return true;
        }
        let target = Target::new(url);
        let Some(disallow) = self.disallow.iter().find(|pattern| pattern.matches(&target)) else {
            return true;
        };
        let mut rivals = self.allow.iter().take_while(|allow| allow.len() >= disallow.len());
        rivals.any(|allow| allow.matches(&target))
    }

    /// The wait between requests that the agent is asked for, at most [`MAX_CRAWL_DELAY`].
    pub fn crawl_delay(&self) -> Option<Duration> {
        self.crawl_delay
    }

    /// The distinct sitemaps that the file names.
    pub fn sitemaps(&self) -> &[Url] {
        &self.sitemaps
    }

    /// Roughly the bytes of memory held, for sizing a cache.
    pub fn size(&self) -> usize {
        let rules = self.allow.iter().chain(&self.disallow).map(|p| size_of_val(p) + p.len());
        let sitemaps = self.sitemaps.iter().map(|url| size_of_val(url) + url.as_str().len());
        let usage = self.usage.iter().map(|rule| size_of_val(rule) + rule.path_len());
        size_of::<Robots>() + rules.chain(sitemaps).chain(usage).sum::<usize>()
    }
}

/// Whom a run of `User-agent` lines names.
#[derive(Clone, Copy, Default)]
struct Audience {
    agent: bool,
    anyone: bool,
    /// A line for this audience has been read, so the next `User-agent` starts another.
    is_closed: bool,
}

/// Merges the groups for the agent and those for `*`, while the file is read.
#[derive(Default)]
struct Groups {
    /// `Some` once the agent is named, even by a group without rules.
    for_agent: Option<Robots>,
    for_anyone: Robots,
    rule_audience: Audience,
    /// The RFC forbids `Crawl-delay` and `Content-Signal` to end a group, but authors mean each for
    /// the agents just above it.
    extension_audience: Audience,
    has_begun: bool,
    /// Rules of usage above the first `User-agent`, which are meant for all.
    before_any_group: Vec<Rule>,
}

impl Groups {
    fn name_agent(&mut self, name: &[u8], agent: &str) {
        let is_agent = !name.is_empty() && name.eq_ignore_ascii_case(agent.as_bytes());
        self.has_begun = true;
        if is_agent {
            self.for_agent.get_or_insert_default();
        }
        for audience in [&mut self.rule_audience, &mut self.extension_audience] {
            if audience.is_closed {
                *audience = Audience::default();
            }
            audience.agent |= is_agent;
            audience.anyone |= name == b"*";
        }
    }

    fn add_rule(&mut self, path: &[u8], list: fn(&mut Robots) -> &mut Vec<Pattern>) {
        self.rule_audience.is_closed = true;
        self.extension_audience.is_closed = true;
        if let Some(robots) = self.addressed(self.rule_audience) {
            list(robots).extend(Pattern::new(path));
        }
    }

    fn set_delay(&mut self, seconds: &[u8]) {
        self.extension_audience.is_closed = true;
        if let Some(robots) = self.addressed(self.extension_audience) {
            robots.crawl_delay = robots.crawl_delay.max(parse_delay(seconds));
        }
    }

    fn add_usage(&mut self, kind: Kind, value: &[u8]) {
        let rule = Rule::parse(kind, value);
        // The IETF's draft makes `Content-Usage` a rule, like `Allow`.
        self.rule_audience.is_closed |= kind == Kind::ContentUsage;
        self.extension_audience.is_closed = true;
        if !self.has_begun {
            self.before_any_group.push(rule);
        } else if let Some(robots) = self.addressed(self.extension_audience) {
            robots.usage.push(rule);
        }
    }

    fn addressed(&mut self, audience: Audience) -> Option<&mut Robots> {
        if audience.agent {
            return self.for_agent.as_mut();
        }
        audience.anyone.then_some(&mut self.for_anyone)
    }
}

/// Reads `10`, `0.5` or `10s`. Zero asks for nothing.
fn parse_delay(value: &[u8]) -> Option<Duration> {
    let number = str::from_utf8(value).ok()?.trim_end_matches(char::is_alphabetic).trim_end();
    let seconds = number.parse::<f64>().ok().filter(|&seconds| seconds > 0.0)?;
    Some(Duration::from_secs_f64(seconds.min(MAX_CRAWL_DELAY.as_secs_f64())))
}

/// Relative references grow when resolved, so together they are held to the size of the file.
fn resolve_sitemaps(references: &[&[u8]], robots_url: &Url) -> Vec<Url> {
    let base = Base::new(robots_url, UTF_8);
    let mut bytes = 0;
    let distinct: IndexSet<Url> = references
        .iter()
        .filter(|reference| !reference.is_empty())
        .filter_map(|reference| resolve_link(&base, &String::from_utf8_lossy(reference)).ok())
        .take_while(|url| {
            bytes += url.as_str().len();
            bytes <= MAX_ROBOTS_BYTES
        })
        .collect();
    distinct.into_iter().collect()
}
