//! The first step of a scheduled run that has secrets, which only the Bee can read.
//!
//! The run takes a copy of its schedule's. So it can finish, call its webhook and be retried after
//! the schedule has been stopped and its own copy removed.

use honeybee_core::{Commit, Result, Secrets, Segment, Step, keys};

pub async fn copy_secrets(step: &Step) -> Result<Commit> {
    let (hive, id) = (&step.hive, &step.job.id);
    let mut spec = step.spec().await?;
    if let Some(section) = &mut spec.secrets {
        let secrets: Secrets = section.read(hive).await?;
        *section = Segment::single(hive, id, keys::secrets(id) + &step.name(), &secrets).await?;
    }
    let spec = spec.save(hive, id, keys::work(id) + &step.name()).await?;
    Ok(Commit::Inherited { spec })
}
