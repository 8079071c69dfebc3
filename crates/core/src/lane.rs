//! A lane's item: a state machine with one writer at a time.

use serde::{Deserialize, Serialize};

use crate::ids::Token;
use crate::message::{Args, BeeKind, Event, Message};
use crate::ports::{Key, Order};
use crate::usage::Usage;
use crate::{Hive, JobId, LaneId, Result, Section, Timestamp, Versioned, is_default};

/// The most lanes that a job can have, beside its control lane.
pub const MAX_LANES: u16 = 1024;

/// A lane that has no item yet is idle at step zero.
#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Lane {
    pub step: u64,
    pub task: Task,
    #[serde(rename = "turn", skip_serializing_if = "is_default")]
    pub step_state: StepState,
    /// Links that other lanes have posted and this one has not taken in yet.
    #[serde(skip_serializing_if = "is_default")]
    pub inbox: Vec<Parcel>,
    /// Post-process's state: the queue and the seen set.
    pub state: Option<Section>,
    /// The Bee's state: robots.txt rules and cookies.
    pub memory: Option<Section>,
    /// What the Bee's step used, until post-process adds it to the job.
    #[serde(skip_serializing_if = "is_default")]
    pub usage: Usage,
    /// The function that gets its batches.
    #[serde(skip_serializing_if = "is_default")]
    pub bee: BeeKind,
}

/// What is true of the current step only.
#[serde_with::apply(u32 => #[serde(skip_serializing_if = "is_default")])]
#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct StepState {
    /// Whether its message is known to have been sent.
    pub sent: bool,
    /// The time until which its message is delayed.
    pub due: Option<Timestamp>,
    pub lease: Option<Lease>,
    /// How often it has been claimed, and how many of those workers died or met an error.
    pub claims: u32,
    pub deaths: u32,
    pub errors: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Lease {
    pub token: Token,
    pub until: Timestamp,
}

/// What the current step is to do.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Task {
    #[default]
    Idle,
    /// Copy the secrets of the schedule that the job is a run of.
    Inherit,
    /// Read the list, from the start or from a checkpoint.
    Prepare {
        checkpoint: Option<Section>,
    },
    /// Wake the lanes that have work in this round.
    Start,
    /// Fetch a batch, of which `allowance` URLs may be new to `--max-pages`.
    Crawl {
        batch: Section,
        allowance: u64,
    },
    /// Take in what has arrived, and plan.
    PostProcess {
        crawled: Option<Crawled>,
    },
    /// Write `--results`, tidy up and end the job. It falls to the last lane that has work.
    Finish,
    /// Call the webhook of a job that has ended. It falls to the lane that ended it.
    Notify,
    Delete,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Crawled {
    pub manifest: Section,
    pub allowance: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Parcel {
    /// A section of entries.
    Entries(Section),
    /// A section of parcels, which keeps a busy inbox small.
    Bundle(Section),
    /// Word that the lane is next, or nearly so, at a host that it waits for.
    Turn,
}

impl Task {
    /// Whether the job counts a lane with this task as awake. A call can be owed for hours, so
    /// nothing waits for it: whoever has work for its lane takes the lane as if it were idle.
    pub fn is_work(&self) -> bool {
        !matches!(self, Self::Idle | Self::Notify)
    }

    pub fn event(&self) -> Option<Event> {
        match self {
            Self::Idle => None,
            Self::Prepare { .. } | Self::Start | Self::Finish | Self::Delete => {
                Some(Event::PrepareCrawl)
            }
            Self::Crawl { .. } | Self::Inherit | Self::Notify => Some(Event::Crawl),
            Self::PostProcess { .. } => Some(Event::PostProcess),
        }
    }
}

impl Lane {
    pub fn partition(job: &JobId) -> String {
        format!("lanes/{job}")
    }

    pub fn key(job: &JobId, lane: LaneId) -> Key {
        Key { partition: Self::partition(job), sort: lane.to_string() }
    }

    /// Moves on to the next step, which fences any worker that is still at this one.
    pub fn advance(&mut self, task: Task) {
        self.step += 1;
        self.task = task;
        self.step_state = StepState::default();
    }

    /// Whether it has nothing to do until a delayed message comes, or a parcel.
    pub fn waits_to_plan(&self) -> bool {
        self.step_state.due.is_some() && matches!(self.task, Task::PostProcess { .. })
    }

    /// Whether it is at work on URLs, as opposed to idle or at work on its job as a whole.
    pub fn is_crawling(&self) -> bool {
        matches!(self.task, Task::Crawl { .. } | Task::PostProcess { .. })
    }

    pub fn is_held_by(&self, token: Token) -> bool {
        self.step_state.lease.is_some_and(|lease| lease.token == token)
    }

    /// The message for the current step; `None` if the lane is idle.
    pub fn message(&self, job: &JobId, lane: LaneId) -> Option<Message> {
        let args = Args { job: job.clone(), lane, step: self.step };
        let bee =
            if matches!(self.task, Task::Crawl { .. }) { self.bee } else { BeeKind::Standard };
        Some(Message { event: self.task.event()?, args, bee })
    }
}

impl Hive {
    pub async fn lane(&self, job: &JobId, lane: LaneId) -> Result<Versioned<Lane>> {
        self.item_or_default(Lane::key(job, lane)).await
    }

    /// Every lane of a job that has an item.
    pub async fn lanes(&self, job: &JobId) -> Result<Vec<(LaneId, Lane)>> {
        let partition = Lane::partition(job);
        let lanes = self.items(&partition, Order::Ascending, None, usize::from(MAX_LANES) + 1);
        let numbered = |lane: Versioned<Lane>| match lane.key().sort.parse() {
            Ok(number) => Ok((LaneId(number), lane.value)),
            Err(cause) => Err(crate::Error::damaged(partition.as_str(), cause)),
        };
        lanes.await?.into_iter().map(numbered).collect()
    }
}
