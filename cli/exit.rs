//! Exit statuses. Scripts rely on the numbers.

use std::io;
use std::process::ExitCode;

use honeybee_core::Job;

use crate::print;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Done = 0,
    /// A URL that the user gave failed, the job could not go on, or a retry was stopped.
    Failed = 1,
    /// Bad usage or input. Nothing was queued.
    Refused = 2,
    /// A limit that the user did not set stopped the job.
    DefaultLimit = 3,
    Interrupted = 130,
}

/// An error that ends the command with [`Exit::Refused`].
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Refusal(String);

/// An error that ends the command with [`Exit::Interrupted`], and needs no message.
#[derive(Debug, thiserror::Error)]
#[error("interrupted")]
pub struct Interrupted;

pub fn refuse(message: impl ToString) -> anyhow::Error {
    Refusal(message.to_string()).into()
}

pub fn is_broken_pipe(error: &anyhow::Error) -> bool {
    error.downcast_ref::<io::Error>().is_some_and(|cause| cause.kind() == io::ErrorKind::BrokenPipe)
}

impl Exit {
    /// For a job that has ended or is paused.
    pub fn of(job: &Job) -> Self {
        match &job.pause {
            Some(pause) if pause.fault.is_some() => Self::Failed,
            Some(_) => Self::Interrupted,
            None if job.registration.is_none() && !job.cancelled => Self::Refused,
            None if job.login.failure.is_some() => Self::Failed,
            None if job.stopped_by_default() => Self::DefaultLimit,
            None if job.failed_too_often() || !job.counts.untried.is_empty() => Self::Failed,
            None => Self::Done,
        }
    }

    pub fn report(error: anyhow::Error) -> Self {
        use honeybee_register::Error;
        // A reader that has seen enough, such as `head`, is no failure.
        if is_broken_pipe(&error) {
            return Self::Done;
        }
        if error.is::<Interrupted>() {
            return Self::Interrupted;
        }
        print::note(format!("error: {error:#}"));
        match error.downcast_ref() {
            Some(Error::NoSuchJob(_)) => {
                print::note("`honeybee jobs` lists them. Is --hive or --stack missing?");
                Self::Refused
            }
            Some(Error::Invalid(_) | Error::Conflict(_)) => Self::Refused,
            _ if error.is::<Refusal>() => Self::Refused,
            #[cfg(feature = "aws")]
            _ if matches!(error.downcast_ref(), Some(honeybee_deploy::Error::Refused(_))) => {
                Self::Refused
            }
            _ => Self::Failed,
        }
    }
}

impl From<Exit> for ExitCode {
    fn from(exit: Exit) -> Self {
        Self::from(exit as u8)
    }
}
