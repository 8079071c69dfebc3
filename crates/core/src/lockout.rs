//! Stops a schedule whose login keeps failing, before the site locks the account.

use crate::login::Login;
use crate::{Job, Reason};

/// A schedule stops when its password has been of no use in this many runs in a row.
const MAX_WASTED_RUNS: u32 = 3;

impl Login {
    /// For the run of a schedule that follows `last`.
    pub fn after(last: Option<&Job>) -> Self {
        let wasted_runs = last.map_or(0, |last| match last.login.wasted_runs.unwrap_or(0) {
            runs if last.has_wasted_password() => runs + 1,
            runs if last.login.sessions == 0 => runs,
            _ => 0,
        });
        Self { wasted_runs: Some(wasted_runs), ..Self::default() }
    }
}

impl Job {
    pub fn has_no_page(&self) -> bool {
        self.counts.fetched + self.counts.unchanged == 0
    }

    fn is_shut_out(&self) -> bool {
        self.has_no_page() && self.counts.reasons.contains_key(&Reason::Login)
    }

    /// Whether it sent its password, and was refused or got nothing for it.
    fn has_wasted_password(&self) -> bool {
        let Login { failure, sent, sessions, .. } = &self.login;
        (failure.is_some() && *sent > 0) || (*sessions > 0 && self.is_shut_out())
    }

    /// Whether this run's login is the end of its schedule. A site that is down before it gets the
    /// password never is.
    pub fn login_stops_schedule(&self) -> bool {
        let was_down = self.login.failure.as_ref().is_some_and(|failure| failure.is_transient);
        self.schedule.is_some()
            && match self.login.wasted_runs {
                None => self.is_shut_out() && !was_down,
                Some(runs) => self.has_wasted_password() && runs + 1 >= MAX_WASTED_RUNS,
            }
    }
}
