//! Why a deploy or a removal did not happen.

use honeybee_aws::{Fault, Kind};

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// What was asked for is wrong, and the stack is as it was.
    #[error("{0}")]
    Refused(String),
    #[error("{0}")]
    Failed(String),
}

pub const NEEDS_ADMINISTRATOR: &str = "Use an administrator's credentials: a stack has IAM roles, \
                                       and none of its own policies may make or remove them";

impl Error {
    /// For a call to AWS that was meant to do `action`.
    pub(crate) fn of(action: &str, fault: impl Into<Fault>) -> Self {
        let Fault { kind, cause, .. } = fault.into();
        let cure = match kind {
            Kind::Passing => "Check the region and your network, and run the command again",
            Kind::BadCredentials => {
                "Renew your AWS credentials, with `aws login`, `aws sso login` or `aws configure`"
            }
            Kind::Denied => NEEDS_ADMINISTRATOR,
            Kind::NoResource | Kind::Invalid => "Mend that, and run the command again",
        };
        Self::Failed(format!("could not {action}: {cause}. {cure}"))
    }
}

pub trait During<T> {
    fn during(self, action: &str) -> Result<T>;
}

impl<T, E: Into<Fault>> During<T> for std::result::Result<T, E> {
    fn during(self, action: &str) -> Result<T> {
        self.map_err(|fault| Error::of(action, fault))
    }
}
