//! The names of jobs, lanes and claims.

use std::str::FromStr;

use derive_more::Display;
use serde::{Deserialize, Serialize};

use crate::Timestamp;

/// Fifteen lower-case letters and digits that sort by the time of creation.
///
/// An id goes into paths and keys, so none is made from text without this check.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, Display)]
#[serde(try_from = "String")]
pub struct JobId(String);

/// A schedule's objects are stored as a job's are, so its id has the same form.
pub type ScheduleId = JobId;

const ALPHABET: &[u8; 32] = b"0123456789abcdefghjkmnpqrstvwxyz";
const TIME_DIGITS: usize = 10;
const RANDOM_DIGITS: usize = 5;

impl JobId {
    pub fn new(now: Timestamp, random: u64) -> Self {
        let digits = |value: u64, count: usize| {
            (0..count).rev().map(move |i| char::from(ALPHABET[(value >> (5 * i)) as usize % 32]))
        };
        let millis = now.since(Timestamp::EPOCH).as_millis() as u64;
        Self(digits(millis, TIME_DIGITS).chain(digits(random, RANDOM_DIGITS)).collect())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

#[derive(Debug, thiserror::Error)]
#[error("not a job id")]
pub struct NotAJobId;

impl TryFrom<String> for JobId {
    type Error = NotAJobId;

    fn try_from(text: String) -> Result<Self, NotAJobId> {
        let valid = text.len() == TIME_DIGITS + RANDOM_DIGITS
            && text.starts_with('0')
            && text.bytes().all(|byte| ALPHABET.contains(&byte));
        valid.then_some(Self(text)).ok_or(NotAJobId)
    }
}

impl FromStr for JobId {
    type Err = NotAJobId;

    fn from_str(text: &str) -> Result<Self, NotAJobId> {
        text.to_owned().try_into()
    }
}

/// A lane's number within its job.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, Display,
)]
#[display("{_0:04}")]
pub struct LaneId(pub u16);

impl LaneId {
    /// The lane that holds no URLs and runs the job's own work. The others count from one.
    pub const CONTROL: Self = Self(0);
}

/// A random number that names one worker's attempt at one step.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display)]
#[display("{_0:016x}")]
pub struct Token(pub u64);

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn ids_sort_by_time_and_read_back() {
        let now = Timestamp::EPOCH + Duration::from_secs(1_800_000_000);
        let earlier = JobId::new(now, u64::MAX);
        let later = JobId::new(now + Duration::from_millis(1), 0);
        assert!(earlier < later);
        assert_eq!(earlier.as_str().parse::<JobId>().unwrap(), earlier);
    }

    #[test]
    fn a_path_is_no_id() {
        assert!("0/../../../../x".parse::<JobId>().is_err());
    }
}
