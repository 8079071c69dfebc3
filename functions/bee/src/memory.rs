//! What a lane's Bee carries from step to step: robots.txt rules, cookies, and which hosts are
//! down. Cookies are secrets, so it is kept with those, and only written when it has changed.

use std::collections::BTreeMap;

use honeybee_core::login::Login;
use honeybee_core::{Host, Result, Section, Segment, Step, Timestamp, keys};
use serde::{Deserialize, Serialize};
use url::Url;

use crate::policy::cookies;
use crate::policy::login_page::LoginPage;
use crate::policy::rendering::{self, Tally};
use crate::policy::robots::RobotsState;
use crate::policy::throttle::Health;

/// Beyond these, the rules that would expire first are forgotten, and fetched again if needed.
const MAX_ORIGINS: usize = 4096;
const MAX_ROBOTS_BYTES: usize = 8 << 20;

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Memory {
    round: u32,
    robots: BTreeMap<String, (RobotsState, Timestamp)>,
    health: BTreeMap<Host, Health>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    rendering: BTreeMap<String, Tally>,
    /// `None` until a server has changed the cookies that the job started with.
    cookies: Option<Vec<cookie_store::Cookie<'static>>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    session: Option<Session>,
    /// The job's login, as this step found it.
    #[serde(skip)]
    pub login: Login,
    #[serde(skip)]
    changed: bool,
}

/// The login that the lane's cookies are from.
#[derive(Clone, Serialize, Deserialize)]
struct Session {
    number: u32,
    page: LoginPage,
    /// Whether a URL has been sent back to that page since.
    is_refused: bool,
}

impl Memory {
    pub async fn load(step: &Step) -> Result<Self> {
        let memory = match &step.lane.memory {
            Some(section) => section.read(&step.hive).await?,
            None => Self::default(),
        };
        Ok(memory.without_stale(step))
    }

    /// What the lane's next step would load, once this has been saved.
    pub fn carried_on(&self, step: &Step) -> Self {
        Self { changed: false, ..self.clone() }.without_stale(step)
    }

    fn without_stale(mut self, step: &Step) -> Self {
        // What was down in the last round is the very thing that `retry` is to try again.
        let (now, same_round) = (step.hive.now(), self.round == step.job.round);
        self.robots.retain(|_, (state, until)| {
            *until > now && (same_round || matches!(state, RobotsState::Known(_)))
        });
        self.health.retain(|_, _| same_round);
        self.round = step.job.round;
        self
    }

    /// Where it has been written, if it has changed.
    pub async fn save(mut self, step: &Step) -> Result<Option<Section>> {
        if !self.changed {
            return Ok(None);
        }
        let mut robots: Vec<_> = std::mem::take(&mut self.robots).into_iter().collect();
        // What is failing holds its host up, and would do so for ever if it were forgotten.
        robots.sort_by_key(|(_, (state, until))| {
            (matches!(state, RobotsState::Known(_)), std::cmp::Reverse(*until))
        });
        let mut bytes = 0;
        let fits = |(_, (state, _)): &(String, (RobotsState, Timestamp))| {
            bytes += if let RobotsState::Known(rules) = state { rules.size() } else { 0 };
            bytes <= MAX_ROBOTS_BYTES
        };
        self.robots.extend(robots.into_iter().take(MAX_ORIGINS).take_while(fits));
        while self.health.len() > MAX_ORIGINS {
            self.health.pop_first();
        }
        let key = keys::secrets(&step.job.id) + &step.name();
        Segment::single(&step.hive, &step.job.id, key, &self).await.map(Some)
    }

    pub fn robots(&self, origin: &str) -> Option<&RobotsState> {
        self.robots.get(origin).map(|(state, _)| state)
    }

    pub fn robots_failures(&self, origin: &str) -> u32 {
        match self.robots(origin) {
            Some(RobotsState::Failing(failures) | RobotsState::Redirected(failures, _)) => {
                *failures
            }
            _ => 0,
        }
    }

    pub fn set_robots(&mut self, origin: String, state: RobotsState, until: Timestamp) {
        self.robots.insert(origin, (state, until));
        self.changed = true;
    }

    pub fn health(&self, host: &Host) -> Health {
        self.health.get(host).cloned().unwrap_or_default()
    }

    pub fn set_health(&mut self, host: &Host, health: Health) {
        if self.health(host) == health {
            return;
        }
        self.changed = true;
        if health == Health::default() {
            self.health.remove(host);
        } else {
            self.health.insert(host.clone(), health);
        }
    }

    pub fn tallies(&self, url: &Url) -> [Tally; 2] {
        rendering::keys(url).map(|key| self.rendering.get(&key).copied().unwrap_or_default())
    }

    pub fn update_tallies(&mut self, url: &Url, note: impl Fn(&mut Tally)) {
        for (key, before) in rendering::keys(url).into_iter().zip(self.tallies(url)) {
            let mut tally = before;
            note(&mut tally);
            if tally != before {
                self.rendering.insert(key, tally);
                self.changed = true;
            }
        }
        while self.rendering.len() > MAX_ORIGINS {
            self.rendering.pop_first();
        }
    }

    pub fn session_number(&self) -> Option<u32> {
        self.session.as_ref().map(|session| session.number)
    }

    pub fn refused_session(&self) -> Option<u32> {
        self.session.as_ref().filter(|session| session.is_refused).map(|session| session.number)
    }

    pub fn login_page(&self) -> Option<&LoginPage> {
        self.session.as_ref().map(|session| &session.page)
    }

    pub fn begin_session(
        &mut self,
        number: u32,
        page: LoginPage,
        cookies: Vec<cookie_store::Cookie<'static>>,
    ) {
        self.session = Some(Session { number, page, is_refused: false });
        let earlier = self.cookies.take().unwrap_or_default();
        self.set_cookies(cookies::replace_sites(earlier, cookies));
    }

    pub fn refuse_session(&mut self) {
        if let Some(session) = &mut self.session {
            session.is_refused = true;
            self.changed = true;
        }
    }

    pub fn cookies(&self) -> Option<&[cookie_store::Cookie<'static>]> {
        self.cookies.as_deref()
    }

    pub fn set_cookies(&mut self, cookies: Vec<cookie_store::Cookie<'static>>) {
        self.cookies = Some(cookies);
        self.changed = true;
    }
}
