//! What becomes of a URL that is sent back to the login page.
//!
//! Either the session has ended, or this user may not see the URL. Only a new session can tell,
//! so the URL is left for a later step, which [logs in](crate::login) first.

use honeybee_core::spec::DeliveryMode;
use honeybee_core::{Failure, Reason, Result};

use super::{PendingRequest, Scheduler};
use crate::download::{Downloaded, End, Fetched};
use crate::login;
use crate::policy::login::{self as policy, MAX_SEND_BACKS};
use crate::policy::retry;

/// A step that may not log in yet goes on with its other URLs. After this many in a row have been
/// sent back it ends all the same, since another lane may have a newer session.
const MAX_IN_A_ROW: u32 = 16;

#[derive(Default)]
pub struct SendBacks {
    in_a_row: u32,
    pub ends_step: bool,
}

impl Scheduler<'_> {
    /// Notes what a response shows of the session. `None` if its URL is left for the next one.
    pub(super) async fn mind_session(
        &mut self,
        pending: PendingRequest,
        fetched: &mut Fetched<Downloaded>,
    ) -> Result<Option<PendingRequest>> {
        let is_opened = match &mut fetched.end {
            End::Failed(failure) if failure.reason == Reason::Login => {
                return Ok(self.await_login(pending, failure));
            }
            End::Failed(failure) => fetched.status.is_some() && !failure.is_transient,
            end => matches!(end, End::Done(_)),
        };
        if is_opened {
            self.send_backs.in_a_row = 0;
            if pending.entry.progress.sent_back.is_some() {
                login::note_proof(self.step, &mut self.memory.login).await?;
            }
        }
        Ok(Some(pending))
    }

    /// If the URL is to fail instead, returns it, and adds why to `failure`.
    fn await_login(
        &mut self,
        mut pending: PendingRequest,
        failure: &mut Failure,
    ) -> Option<PendingRequest> {
        let sent_back = policy::send_back(&self.memory.login, pending.entry.progress.sent_back);
        pending.entry.progress.sent_back = Some(sent_back);
        if sent_back.times >= MAX_SEND_BACKS {
            failure.error += " even after a new login, so this user may not see it";
            return Some(pending);
        }
        let now = self.step.hive.now();
        if !self.step.job.has_no_page() && policy::is_withheld(&self.memory.login, now) {
            failure.error += "; no login has opened such a URL, so the password was not sent again";
            return Some(pending);
        }
        self.memory.refuse_session();
        let due = Some(self.memory.login.not_before).filter(|&due| due > now);
        self.send_backs.in_a_row += 1;
        self.send_backs.ends_step |= due.is_none() || self.send_backs.in_a_row >= MAX_IN_A_ROW;

        let (spec, request) = (&self.downloader.spec, &pending.hop.request);
        if !spec.may_repeat(request) {
            retry::say_not_repeated(failure, request);
            return Some(pending);
        }
        if spec.delivery == DeliveryMode::AtMostOnce && spec.retries == 0 {
            failure.error += "; this job requests no URL twice";
            return Some(pending);
        }
        self.restart_later(pending, due);
        None
    }
}
