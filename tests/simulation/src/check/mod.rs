//! The guarantees, as checks on the hive once it is at rest.

mod ending;
mod messages;
mod politeness;
mod records;
mod repeats;

use crate::breach::Verdict;
use crate::results;
use crate::world::World;

/// For when no message is queued and no process is running.
pub async fn at_rest(world: &World) -> Verdict {
    let (scenario, history) = (&world.scenario, &world.history().clone());
    ending::check(world, history)?;
    for job in history.jobs.values() {
        records::check(world, history, job).await?;
        results::check(&world.hive(), job).await?;
    }
    repeats::check(scenario, history)?;
    politeness::check(scenario, history)?;
    messages::check(history)
}
