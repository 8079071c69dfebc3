//! Whether a request that failed or was stopped is made again, and after what back-off.

use std::time::Duration;

use honeybee_core::spec::DeliveryMode;
use honeybee_core::{Failure, Reason, Request};
use http::StatusCode;

/// A host that asks for a longer wait than this has refused.
pub const MAX_RETRY_AFTER: Duration = Duration::from_secs(6 * 3600);
/// The same, for a job of `check`.
pub const CHECK_PATIENCE: Duration = Duration::from_secs(10);

/// A try that has failed.
#[derive(Clone, Copy, Default)]
pub struct Attempt {
    pub is_transient: bool,
    pub status: Option<StatusCode>,
    pub retry_after: Option<Duration>,
    /// The download got further than before, a host that was up refused the connection, or we had
    /// no descriptor for one.
    pub is_excused: bool,
    /// It went to where an earlier step was redirected, and a signed URL may have expired since.
    pub is_stale_redirect: bool,
}

impl Attempt {
    /// Whether it uses up one of `--retries`.
    pub fn counts(self) -> bool {
        !(self.is_excused && self.is_transient)
    }

    /// Whether to try again, once `attempts` tries have counted.
    pub fn is_retried(self, attempts: u32, retries: u32) -> bool {
        let has_expired = self.is_stale_redirect && self.status == Some(StatusCode::FORBIDDEN);
        let will_wait = self.retry_after.unwrap_or_default() < MAX_RETRY_AFTER;
        (self.is_transient || has_expired) && attempts <= retries && will_wait
    }
}

/// Whether the server can have got a request that failed so.
pub fn may_have_arrived(failure: &Failure) -> bool {
    !matches!(failure.reason, Reason::Dns | Reason::Connect)
}

pub fn say_not_repeated(failure: &mut Failure, request: &Request) {
    failure.error += &format!("; a {} is sent again only under --idempotent", request.method());
}

/// The wait before the try that follows `attempts` failed ones, before jitter.
pub fn backoff(attempts: u32) -> Duration {
    Duration::from_millis(500 << attempts.min(7))
}

/// Why a step stopped its requests.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stop {
    /// The process is shutting down, or the job was paused or halted.
    WindDown,
    /// They cannot be resumed, and were holding up other URLs of the lane.
    Shed,
    /// The invocation has no more time.
    Deadline,
}

/// How a request fails that was stopped with nothing to resume from; `None` if it starts again.
pub fn after_stop(stop: Stop, delivery: DeliveryMode) -> Option<Failure> {
    match (stop, delivery) {
        (Stop::Deadline, _) => {
            let error = "it outlasted a whole invocation, and its server cannot resume it";
            Some(Failure::new(Reason::Timeout, error).permanent())
        }
        (_, DeliveryMode::AtMostOnce) => {
            Some(Failure::new(Reason::WorkerDied, "its worker was stopped during the request"))
        }
        (Stop::WindDown | Stop::Shed, DeliveryMode::AtLeastOnce) => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn answered(status: u16) -> Attempt {
        let status = StatusCode::from_u16(status).unwrap();
        let is_transient = Failure::from_status(status).is_transient;
        Attempt { is_transient, status: Some(status), ..Attempt::default() }
    }

    #[test]
    fn only_what_may_go_differently_is_retried_and_only_so_often() {
        let told_to_wait = |wait| Attempt { retry_after: Some(wait), ..answered(429) };
        for (case, attempt, attempts, is_retried) in [
            ("500", answered(500), 1, true),
            ("the last retry", answered(503), 3, true),
            ("no retry left", answered(503), 4, false),
            ("408", answered(408), 1, true),
            ("404", answered(404), 1, false),
            ("501", answered(501), 1, false),
            ("403", answered(403), 1, false),
            ("an expired link", Attempt { is_stale_redirect: true, ..answered(403) }, 1, true),
            ("a short wait", told_to_wait(Duration::from_secs(60)), 1, true),
            ("too long a wait", told_to_wait(MAX_RETRY_AFTER), 1, false),
        ] {
            assert_eq!(attempt.is_retried(attempts, 3), is_retried, "{case}");
        }
    }

    #[test]
    fn an_excuse_covers_only_a_transient_failure() {
        let excused = |status| Attempt { is_excused: true, ..answered(status) };
        assert_eq!(
            [answered(500), excused(500), excused(404)].map(Attempt::counts),
            [true, false, true]
        );
    }

    #[test]
    fn the_back_off_doubles_up_to_a_minute() {
        assert_eq!([1, 2, 3, 7, 99].map(|attempts| backoff(attempts).as_secs()), [1, 2, 4, 64, 64]);
    }

    #[test]
    fn a_stopped_request_starts_again_unless_that_is_futile_or_forbidden() {
        for (stop, delivery, reason) in [
            (Stop::WindDown, DeliveryMode::AtLeastOnce, None),
            (Stop::Shed, DeliveryMode::AtLeastOnce, None),
            (Stop::WindDown, DeliveryMode::AtMostOnce, Some(Reason::WorkerDied)),
            (Stop::Deadline, DeliveryMode::AtLeastOnce, Some(Reason::Timeout)),
        ] {
            assert_eq!(after_stop(stop, delivery).map(|failure| failure.reason), reason);
        }
    }
}
