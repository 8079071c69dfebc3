//! The hive's table of portable Bees: one item, so that a claim on any of them is one write.

use serde::{Deserialize, Serialize};
use url::Url;

use crate::ids::Token;
use crate::ports::Key;
use crate::{Hive, JobId, LaneId, Result, Section, Timestamp, Versioned};

/// This keeps the item, which every claim rewrites, to a few dozen KB.
pub const MAX_BEES: usize = 100;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Roster {
    /// The one that has rested longest first.
    pub bees: Vec<PortableBee>,
    /// The lanes that found no Bee idle, in the order in which they are served.
    pub line: Vec<Waiter>,
    /// Until when a `work` process that has a browser has promised to be there.
    pub browser_until: Timestamp,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PortableBee {
    pub url: Url,
    /// Where its [`Access`] is.
    pub access: Section,
    /// Whether it had a browser when it was last asked.
    pub renders: bool,
    pub holder: Option<Holder>,
    pub down: Option<Down>,
    pub totals: Totals,
}

/// What it takes to talk to a Bee. It has no `Debug`.
#[derive(Clone, Serialize, Deserialize)]
pub struct Access {
    pub token: String,
    /// Certificate authorities to trust beside the system's, as PEM.
    pub authorities: Option<String>,
}

/// A claim lasts as long as the lease of the step that made it, so it needs no heartbeat.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Holder {
    pub job: JobId,
    pub lane: LaneId,
    pub token: Token,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Waiter {
    pub job: JobId,
    pub lane: LaneId,
    pub renders: bool,
    /// It loses its place if it has not asked again by then.
    pub until: Timestamp,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Down {
    pub since: Timestamp,
    pub retry_at: Timestamp,
    pub error: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Totals {
    pub batches: u64,
    pub requests: u64,
    pub bytes: u64,
    pub failures: u64,
}

/// A Bee as `bees list` and the API show it.
#[derive(Debug, Serialize)]
pub struct BeeStatus {
    pub url: Url,
    pub state: BeeState,
    pub renders: bool,
    pub job: Option<JobId>,
    #[serde(flatten)]
    pub totals: Totals,
    pub error: Option<String>,
    pub retry_at: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum BeeState {
    Idle,
    Active,
    Down,
}
serde_plain::derive_display_from_serialize!(BeeState);

impl Roster {
    /// Why a stack could not render a page now, if it could not.
    pub fn lacks_a_browser(&self, now: Timestamp) -> Option<&'static str> {
        match &self.bees[..] {
            [] if self.browser_until > now => None,
            [] => Some(
                "this stack's functions have no browser. Add one with `honeybee deploy --parameter \
                 Render=true`, or run `honeybee work --stack NAME` on a machine that has Chromium",
            ),
            bees if bees.iter().any(|bee| bee.renders) => None,
            _ => Some(
                "none of the hive's portable Bees has a browser. Install Chromium beside one, \
                 restart it, and add it again with `honeybee bees add`",
            ),
        }
    }
}

impl Hive {
    pub async fn roster(&self) -> Result<Versioned<Roster>> {
        self.item_or_default(Key { partition: "bees".to_owned(), sort: "roster".to_owned() }).await
    }

    /// The roster, without the claims of workers that have died.
    pub async fn live_roster(&self) -> Result<Versioned<Roster>> {
        let mut roster = self.roster().await?;
        let checks = roster.bees.iter_mut().map(|bee| async {
            if let Some(Holder { job, lane, token }) = &bee.holder {
                let lease = self.lane(job, *lane).await?.step_state.lease;
                if !lease.is_some_and(|lease| lease.token == *token && lease.until > self.now()) {
                    bee.holder = None;
                }
            }
            Result::Ok(())
        });
        futures::future::try_join_all(checks.collect::<Vec<_>>()).await?;
        Ok(roster)
    }

    /// In the order of their URLs.
    pub async fn bees(&self) -> Result<Vec<BeeStatus>> {
        let status = |bee: PortableBee| BeeStatus {
            url: bee.url,
            state: match (&bee.holder, &bee.down) {
                (Some(_), _) => BeeState::Active,
                (None, Some(_)) => BeeState::Down,
                (None, None) => BeeState::Idle,
            },
            renders: bee.renders,
            job: bee.holder.map(|holder| holder.job),
            totals: bee.totals,
            retry_at: bee.down.as_ref().map(|down| down.retry_at.to_string()),
            error: bee.down.map(|down| down.error),
        };
        let mut bees: Vec<_> =
            self.live_roster().await?.value.bees.into_iter().map(status).collect();
        bees.sort_by(|one, other| one.url.cmp(&other.url));
        Ok(bees)
    }
}
