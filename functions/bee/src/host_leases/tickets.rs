//! The back of the line for a crowded host.
//!
//! If a thousand jobs all kept asking for one host, they would leave no time for its requests. So
//! only the first few wait in the host's shard. Each of the others leaves a ticket, which is an
//! item of its own, and sleeps until a place comes free and it is called.

use honeybee_core::ports::{Key, Order};
use honeybee_core::{Hive, Result, Timestamp, Versioned};
use serde::{Deserialize, Serialize};

use super::shard::{Party, Seat};

const TICKETS_PER_READ: usize = 4;

#[derive(Serialize, Deserialize)]
pub struct Ticket {
    pub party: Party,
    pub seat: Seat,
}

fn partition(Seat(host, _): Seat) -> String {
    format!("tickets/{host:08x}")
}

impl Ticket {
    /// Tickets sort by the time at which their lanes began to wait.
    pub fn key(&self, since: Timestamp) -> Key {
        let sort = format!("{since}/{}/{}", self.party.job, self.party.lane);
        Key { partition: partition(self.seat), sort }
    }

    async fn would_come(&self, hive: &Hive) -> Result<bool> {
        let Party { job, lane, .. } = &self.party;
        let (job, lane) = futures::try_join!(hive.job(job), hive.lane(job, *lane))?;
        let is_running = job.is_some_and(|job| job.pause.is_none() && !job.cancelled);
        Ok(is_running && lane.is_crawling())
    }
}

/// The first `count` tickets for a host. Those before them whose lanes would not come are removed.
pub async fn first(hive: &Hive, seat: Seat, count: usize) -> Result<Vec<Versioned<Ticket>>> {
    let (partition, mut after, mut first) = (partition(seat), None::<String>, Vec::new());
    loop {
        let tickets: Vec<Versioned<Ticket>> =
            hive.items(&partition, Order::Ascending, after.as_deref(), TICKETS_PER_READ).await?;
        after = tickets.get(TICKETS_PER_READ - 1).map(|ticket| ticket.key().sort.clone());
        for ticket in tickets {
            if ticket.would_come(hive).await? {
                first.push(ticket);
            } else {
                hive.coordinate(|| async { Ok((vec![ticket.delete()], ())) }).await?;
            }
            if first.len() == count {
                return Ok(first);
            }
        }
        if after.is_none() {
            return Ok(first);
        }
    }
}
