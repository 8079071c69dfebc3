//! What robots.txt allows, and what follows when it cannot be read (RFC 9309). tdmrep.json is
//! fetched and kept in the same way.

use std::borrow::Cow;
use std::time::Duration;

use honeybee_core::spec::RobotsMode;
use honeybee_core::{Failure, Hop, Reason};
use honeybee_extract::Robots;
use http::StatusCode;
use serde::{Deserialize, Serialize};
use url::{Position, Url};

use super::retry::Attempt;

pub const MAX_REDIRECTS: u32 = 5;
pub const MAX_BYTES: usize = 512 << 10;
pub const KEEP_RULES: Duration = Duration::from_secs(24 * 3600);
const KEEP_UNREACHABLE: Duration = Duration::from_secs(600);
/// All of a host hangs on its robots.txt, so it is tried again even under `--retries 0`.
const MIN_RETRIES: u32 = 2;

/// A file that speaks for a whole origin.
#[derive(Clone, Copy, Debug, PartialEq, derive_more::Display)]
pub enum SiteFile {
    #[display("robots.txt")]
    Robots,
    #[display("tdmrep.json")]
    TdmRep,
}

impl SiteFile {
    pub const ALL: [Self; 2] = [Self::Robots, Self::TdmRep];

    /// Which of them is at `url`.
    pub fn at(url: &Url) -> Self {
        if url.path() == Self::TdmRep.path() { Self::TdmRep } else { Self::Robots }
    }

    pub fn path(self) -> &'static str {
        match self {
            Self::Robots => "/robots.txt",
            Self::TdmRep => "/.well-known/tdmrep.json",
        }
    }

    /// The name under which a lane remembers the one that governs `url`.
    pub fn key(self, url: &Url) -> Cow<'_, str> {
        let origin = &url[..Position::AfterPort];
        match self {
            Self::Robots => origin.into(),
            Self::TdmRep => format!("{origin}{}", self.path()).into(),
        }
    }
}

/// What a lane knows of one [`SiteFile`].
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RobotsState {
    Known(Robots),
    /// It has failed this many times, and is to be tried again.
    Failing(u32),
    /// As `Failing`, and a step ended before it could follow this redirect.
    Redirected(u32, Hop),
    /// Nothing may be fetched, and this is why.
    Unreachable(Failure),
}

#[derive(Debug, PartialEq)]
pub enum Access {
    Allowed,
    Refused(Failure),
    /// The file must be fetched first.
    Unknown,
}

/// A job that ignores the rules still reads the file where it `wants_sitemaps`.
pub fn access(
    state: Option<&RobotsState>,
    mode: RobotsMode,
    wants_sitemaps: bool,
    url: &Url,
) -> Access {
    let obeys = mode == RobotsMode::Obey;
    match state {
        Some(RobotsState::Known(rules)) if obeys && !rules.allows(url) => {
            Access::Refused(Failure::new(Reason::Robots, "robots.txt disallows it"))
        }
        Some(RobotsState::Unreachable(failure)) if obeys => Access::Refused(failure.clone()),
        None | Some(RobotsState::Failing(_) | RobotsState::Redirected(..))
            if obeys || wants_sitemaps =>
        {
            Access::Unknown
        }
        _ => Access::Allowed,
    }
}

/// For a job that must know what a file says about reuse, whether or not it obeys the rest.
pub fn knowledge(state: Option<&RobotsState>) -> Access {
    match state {
        Some(RobotsState::Known(_)) => Access::Allowed,
        Some(RobotsState::Unreachable(failure)) => Access::Refused(failure.clone()),
        None | Some(RobotsState::Failing(_) | RobotsState::Redirected(..)) => Access::Unknown,
    }
}

pub fn crawl_delay(state: Option<&RobotsState>, mode: RobotsMode) -> Option<Duration> {
    match state? {
        RobotsState::Known(rules) if mode == RobotsMode::Obey => rules.crawl_delay(),
        _ => None,
    }
}

/// Those that robots.txt names, or else the usual one.
pub fn sitemaps(state: Option<&RobotsState>, start: &Url) -> Vec<Url> {
    match state {
        Some(RobotsState::Known(rules)) if !rules.sitemaps().is_empty() => {
            rules.sitemaps().to_vec()
        }
        _ => start.join("/sitemap.xml").into_iter().collect(),
    }
}

/// Whether an answer that is no success means that there is no file, and so no rules.
pub fn is_absent(status: StatusCode) -> bool {
    !status.is_server_error() && status != StatusCode::TOO_MANY_REQUESTS
}

/// What is known after the `failures`th try, and how long it holds.
pub fn after_failure(
    file: SiteFile,
    failure: Failure,
    attempt: Attempt,
    failures: u32,
    retries: u32,
) -> (RobotsState, Duration) {
    let answered = attempt.status.is_some();
    if attempt.is_retried(failures, if answered { retries.max(MIN_RETRIES) } else { retries }) {
        (RobotsState::Failing(failures), KEEP_RULES)
    } else if answered {
        let error = format!("{file} could not be read, which forbids all: {failure}");
        (RobotsState::Unreachable(Failure::new(Reason::RobotsUnavailable, error)), KEEP_UNREACHABLE)
    } else if failure.reason == Reason::PrivateAddress {
        // The guard judges each URL by where it came from, so it must see each.
        (RobotsState::Known(Robots::default()), Duration::ZERO)
    } else {
        (RobotsState::Unreachable(failure), KEEP_UNREACHABLE)
    }
}

#[cfg(test)]
mod tests {
    use RobotsMode::{Ignore, Obey};

    use super::*;

    /// `Err(None)` if the file is still to be read.
    fn judge(
        state: Option<&RobotsState>,
        mode: RobotsMode,
        path: &str,
    ) -> Result<(), Option<Reason>> {
        match access(state, mode, false, &format!("http://a.test{path}").parse().unwrap()) {
            Access::Allowed => Ok(()),
            Access::Refused(failure) => Err(Some(failure.reason)),
            Access::Unknown => Err(None),
        }
    }

    #[test]
    fn the_rules_bind_only_a_job_that_obeys_them() {
        let url = "http://a.test/robots.txt".parse().unwrap();
        let known = RobotsState::Known(Robots::parse(b"User-agent: *\nDisallow: /no", &url, "a"));
        for (state, mode, path, expected) in [
            (Some(&known), Obey, "/yes", Ok(())),
            (Some(&known), Obey, "/no", Err(Some(Reason::Robots))),
            (Some(&known), Ignore, "/no", Ok(())),
            (None, Obey, "/yes", Err(None)),
            (None, Ignore, "/yes", Ok(())),
        ] {
            assert_eq!(judge(state, mode, path), expected, "{mode:?} {path}");
        }
        assert_eq!(access(None, Ignore, true, &url), Access::Unknown);
    }

    #[test]
    fn a_file_that_cannot_be_read_is_tried_again_and_then_forbids_all() {
        let busy = Some(StatusCode::SERVICE_UNAVAILABLE);
        for (reason, status, failures, expected) in [
            (Reason::Truncated, busy, 2, Err(None)),
            (Reason::Truncated, busy, 3, Err(Some(Reason::RobotsUnavailable))),
            (Reason::Connect, None, 1, Err(Some(Reason::Connect))),
            (Reason::PrivateAddress, None, 1, Ok(())),
        ] {
            let failure = Failure::new(reason, "");
            let attempt =
                Attempt { is_transient: failure.is_transient, status, ..Attempt::default() };
            let (state, _) = after_failure(SiteFile::Robots, failure, attempt, failures, 0);
            assert_eq!(judge(Some(&state), Obey, "/"), expected, "{reason} {failures}");
        }
    }
}
