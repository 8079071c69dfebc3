//! How one lane reaches another.

use super::Step;
use crate::ids::Token;
use crate::lane::Parcel;
use crate::{JobId, LaneId, Result, Section, Segment, Task, keys};

/// An update is billed on the whole item, so a longer inbox is moved to the store.
const MAX_INBOX: usize = 24;

impl Step {
    /// Puts `entries`, if any, into a lane's inbox, and sees to it that the lane is awake.
    ///
    /// A step posts before it commits, so a second try posts again and sends whatever message the
    /// first one owed. What arrives twice is dropped as seen.
    pub async fn post(&self, to: LaneId, entries: Option<&Section>) -> Result<()> {
        let (hive, job_id) = (&self.hive, &self.job.id);
        let parcel = entries.cloned().map(Parcel::Entries);
        let posted = hive.coordinate(|| async {
            let mut lane = hive.lane(job_id, to).await?;
            let mut writes = Vec::new();
            if !lane.task.is_work() || lane.waits_to_plan() {
                // No one would send the message that a fenced worker owed, so it may not wake.
                writes.extend(self.held_lane().await?.unchanged());
                if !lane.task.is_work() {
                    let mut job = self.current_job().await?;
                    job.active_lanes += 1;
                    writes.push(job.put(hive));
                }
                lane.advance(Task::PostProcess { crawled: None });
            }
            if lane.inbox.len() >= MAX_INBOX {
                let key = format!("{}inbox-{}", keys::work(job_id), Token(hive.entropy.next()));
                let bundle = Segment::single(hive, job_id, key, &lane.inbox).await?;
                lane.inbox = vec![Parcel::Bundle(bundle)];
            }
            lane.inbox.extend(parcel.clone());
            writes.push(lane.put(hive));
            Ok((writes, lane.value))
        });
        hive.send_unless_sent(job_id, to, &posted.await?).await
    }

    /// Tells a lane of any job that its turn at a host has come. This only saves it some waiting,
    /// since it has a delayed message of its own, so a failure here fails nothing.
    pub async fn announce_turn(&self, job: &JobId, to: LaneId) {
        let hive = &self.hive;
        let told = hive.coordinate(|| async {
            let mut lane = hive.lane(job, to).await?;
            if !lane.is_crawling() {
                return Ok((vec![], None));
            }
            if lane.inbox.contains(&Parcel::Turn) {
                return Ok((vec![], Some(lane.value)));
            }
            if lane.waits_to_plan() {
                lane.advance(Task::PostProcess { crawled: None });
            }
            lane.inbox.push(Parcel::Turn);
            Ok((vec![lane.put(hive)], Some(lane.value)))
        });
        let sent = match told.await {
            Ok(Some(lane)) => hive.send_unless_sent(job, to, &lane).await,
            told => told.map(drop),
        };
        if let Err(error) = sent {
            tracing::warn!(%error, "could not tell a lane of its turn");
        }
    }
}
