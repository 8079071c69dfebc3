//! Messages follow steps, and repeats of them do not breed.

use crate::breach::{Verdict, ensure};
use crate::history::{Actor, History};

pub fn check(history: &History) -> Verdict {
    for (sender, args) in &history.sends {
        let life = history.life(*sender);
        let (lane, step) = (args.lane, args.step);
        let sent = history.steps.get(&(args.job.clone(), lane, step));
        ensure!(sent.is_some(), "{sender} sent a message for a step that lane {lane} never had");
        // Workers that overlap may both send. One that starts later can know that it need not.
        let is_needless = life.actor == Actor::Worker
            && sent.copied().flatten().is_some_and(|sent| sent < life.started);
        ensure!(!is_needless, "{sender} sent the message for step {step} of lane {lane} again");
    }
    Ok(())
}
