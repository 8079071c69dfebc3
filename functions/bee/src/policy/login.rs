//! When a job logs in, and so how often its password can be sent.

use std::time::Duration;

use honeybee_core::login::{Login, SentBack};
use honeybee_core::{Failure, Reason, Section, Timestamp};

use super::retry::backoff;

/// How often the password is sent while no answer says whether it is right.
const MAX_SENDS: u32 = 3;
/// A URL fails once [`send_back`] has counted this many.
pub const MAX_SEND_BACKS: u8 = 3;
/// A job that has no page after this many logins was never let in, whatever they looked like. One
/// that has pages may have got only public ones, so its further logins are [withheld](is_withheld).
const QUICK_LOGINS: u32 = 5;
const MAX_LOGINS_WITHOUT_PROOF: u32 = 10;
/// Few sites end a session sooner.
const SHORTEST_SESSION: Duration = Duration::from_mins(15);
/// A site that has let us in before may be restarting, and gets about two minutes in all.
const EXTRA_TRIES_IF_KNOWN: u32 = 4;

#[derive(Debug, PartialEq)]
pub enum Next {
    Use(Section),
    Wait(Timestamp),
    LogIn,
    Fail(Failure),
}

/// What a lane does before its batch, unless another is logging in. `refused` is the number of the
/// session under which one of its URLs was sent back.
pub fn next(login: &Login, refused: Option<u32>, has_no_page: bool, now: Timestamp) -> Next {
    let is_time = now >= login.not_before && (has_no_page || !is_withheld(login, now));
    match (&login.failure, &login.session) {
        (Some(failure), _) => Next::Fail(failure.clone()),
        (_, Some(session)) if refused != Some(login.sessions) || !is_time => {
            Next::Use(session.clone())
        }
        _ if login.sent >= MAX_SENDS => Next::Fail(down(&format!(
            "its workers stopped before an answer came, after sending the password {MAX_SENDS} times"
        ))),
        _ if has_no_page && login.unproven() + 1 >= QUICK_LOGINS => Next::Fail(failed(&format!(
            "after {QUICK_LOGINS} logins, every URL still leads back to the login \
                 page. Check the values of --login-field, and what this user may see"
        ))),
        _ if now >= login.not_before => Next::LogIn,
        _ => Next::Wait(login.not_before),
    }
}

/// Whether a URL that is sent back gets no new login, since so many have opened nothing that the
/// password may be wrong. A few are kept for a session that is old enough to have ended.
pub fn is_withheld(login: &Login, now: Timestamp) -> bool {
    match login.unproven() + 1 {
        _ if login.has_proof => false,
        ..QUICK_LOGINS => false,
        QUICK_LOGINS..MAX_LOGINS_WITHOUT_PROOF => now < login.accepted_at + SHORTEST_SESSION,
        MAX_LOGINS_WITHOUT_PROOF.. => true,
    }
}

/// Logins that open nothing come ever further apart, so that URLs which this user may not see
/// share them.
pub fn accept(login: &mut Login, session: Section, now: Timestamp) {
    (login.sessions, login.outages, login.sent) = (login.sessions + 1, 0, 0);
    let pause = if login.unproven() == 0 { Duration::ZERO } else { backoff(login.unproven()) };
    (login.session, login.accepted_at, login.not_before) = (Some(session), now, now + pause);
}

/// Counts one more send-back against a URL. The count begins anew if a later session than its first
/// has been proven, in any lane: sessions are then ending in earnest, and faster than it gets a turn.
pub fn send_back(login: &Login, before: Option<SentBack>) -> SentBack {
    match before.filter(|before| before.since >= login.proven) {
        Some(SentBack { since, times }) => SentBack { since, times: times + 1 },
        None => SentBack { since: login.sessions, times: 1 },
    }
}

/// Lets the next login come at once, since the session of this number has been proven.
pub fn prove(login: &mut Login, session: u32) {
    (login.proven, login.has_proof) = (login.proven.max(session), true);
    if login.session.is_some() && login.unproven() == 0 {
        login.not_before = Timestamp::EPOCH;
    }
}

/// A `failure` that is transient gets further tries. Any other stops the job at once.
pub fn fail(login: &mut Login, failure: Failure, retries: u32, now: Timestamp) {
    login.outages += u32::from(failure.is_transient);
    let retries = retries + EXTRA_TRIES_IF_KNOWN * u32::from(login.sessions > 0);
    if failure.reason == Reason::Login {
        login.failure = Some(failure);
    } else if !failure.is_transient {
        login.failure = Some(failed(&failure.error));
    } else if login.outages > retries || login.sent >= MAX_SENDS {
        login.failure = Some(down(&format!("its site seems to be down: {failure}")));
    } else {
        login.not_before = now + backoff(login.outages);
    }
}

pub fn failed(why: &str) -> Failure {
    Failure::new(Reason::Login, format!("the login failed: {why}"))
}

fn down(why: &str) -> Failure {
    let why = format!("{why}. The password was not rejected, and `honeybee retry` tries again");
    Failure { is_transient: true, ..failed(&why) }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    const NOW: Timestamp = Timestamp::EPOCH;

    fn session() -> Section {
        serde_json::from_value(json!({"key": "secrets/1", "offset": 0, "length": 1})).unwrap()
    }

    #[test]
    fn only_a_lane_that_was_refused_the_newest_session_logs_in_and_ever_less_often() {
        let mut login = Login::default();
        assert_eq!(next(&login, None, true, NOW), Next::LogIn);
        let waits = [1, 2, 3, 4].map(|number| {
            accept(&mut login, session(), NOW);
            for refused in [None, Some(number - 1)] {
                assert_eq!(next(&login, refused, false, login.not_before), Next::Use(session()));
            }
            assert_eq!(next(&login, Some(number), true, login.not_before), Next::LogIn);
            login.not_before.since(NOW).as_secs()
        });
        assert_eq!(waits, [0, 1, 2, 4]);
        assert_eq!(next(&login, Some(4), false, NOW), Next::Use(session()));

        accept(&mut login, session(), NOW);
        assert!(matches!(next(&login, Some(5), true, login.not_before), Next::Fail(_)));
    }

    #[test]
    fn a_password_that_opens_nothing_is_sent_ten_times_in_a_day_unless_it_has_been_proven() {
        let minutes_of_logins = |mut login: Login| {
            let mut minutes = Vec::new();
            for minute in 0..24 * 60 {
                let now = NOW + Duration::from_mins(minute);
                if next(&login, Some(login.sessions), false, now) == Next::LogIn {
                    accept(&mut login, session(), now);
                    minutes.push(minute);
                }
            }
            minutes
        };
        assert_eq!(minutes_of_logins(Login::default()), [0, 1, 2, 3, 4, 19, 34, 49, 64, 79]);
        let mut proven = Login { sessions: 2, ..Login::default() };
        prove(&mut proven, 2);
        assert!(minutes_of_logins(proven).len() > 700);
    }

    #[test]
    fn send_backs_add_up_only_while_no_new_session_opens_another_url() {
        let (mut login, mut sent_back) = (Login::default(), None);
        let times = [false, true, true, false, false].map(|opens_another| {
            accept(&mut login, session(), NOW);
            let counted = send_back(&login, sent_back);
            sent_back = Some(counted);
            // Word of it comes from another lane, too late for this try.
            if opens_another {
                let number = login.sessions;
                prove(&mut login, number);
                assert_eq!(next(&login, Some(number), false, NOW), Next::LogIn);
            }
            counted.times
        });
        assert_eq!(times, [1, 2, 1, 2, 3]);
    }

    #[test]
    fn a_site_that_is_down_gets_its_retries_but_the_password_only_three_times() {
        for (sends_password, sessions, expected) in [(false, 0, 6), (false, 1, 10), (true, 1, 3)] {
            let (mut login, mut tries) = (Login { sessions, ..Login::default() }, 0);
            while next(&login, None, true, login.not_before) == Next::LogIn {
                tries += 1;
                login.sent += u32::from(sends_password);
                fail(&mut login, Failure::new(Reason::Timeout, "slow"), 5, NOW);
            }
            assert_eq!((tries, login.failure.unwrap().is_transient), (expected, true));
        }
    }

    #[test]
    fn workers_that_die_after_sending_the_password_are_counted_too() {
        let login = Login { sent: MAX_SENDS, ..Login::default() };
        assert!(matches!(next(&login, None, true, NOW), Next::Fail(_)));
    }
}
