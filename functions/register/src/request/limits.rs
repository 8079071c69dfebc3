//! The limits that stop a job, as a user writes them: for a new job, or to raise those of one.

use std::time::Duration;

use honeybee_core::Limits;
use serde::{Deserialize, Serialize};

use super::lenient::{self, Shape};
use super::values::{about, duration, within};
use crate::Error;

const MAX_TIME: Duration = Duration::from_hours(366 * 24);

/// The flags of `resume` and `retry`, and the body of their routes.
#[derive(Clone, Default, Serialize, Deserialize, clap::Args)]
#[serde(default, deny_unknown_fields)]
pub struct NewLimits {
    /// Raise the job's page limit to this many in all
    #[arg(long, value_name = "N")]
    pub(super) max_pages: Option<u64>,
    /// Raise the job's time limit to this long in all, such as 90s or 2h
    #[arg(long, value_name = "TIME")]
    #[serde(with = "lenient::Text")]
    pub(super) max_time: Option<String>,
    /// Raise the job's cost limit to this much in all
    #[arg(long, value_name = "USD")]
    pub(super) max_cost: Option<f64>,
}

impl NewLimits {
    /// Reads a request's body, which may be empty. An error names the key at fault.
    pub(crate) fn from_body(body: &[u8]) -> Result<Self, Error> {
        let body = body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(body).trim_ascii();
        if body.is_empty() {
            return Ok(Self::default());
        }
        let mut keys: serde_json::Map<_, _> = serde_json::from_slice(body)
            .map_err(|cause| Error::Invalid(format!("the request is no JSON object: {cause}")))?;
        keys.retain(|_, value| !value.is_null());
        serde_path_to_error::deserialize(serde_json::Value::Object(keys))
            .map_err(|error| Error::Invalid(format!("{}: {}", error.path(), error.inner())))
    }

    pub fn validate(self) -> Result<Limits, Error> {
        let Self { max_pages, max_time, max_cost } = self;
        Ok(Limits {
            pages: about("max_pages", max_pages.map(|it| within(it, 1, 1 << 40)).transpose())?,
            time: about("max_time", max_time.map(|it| duration(&it, MAX_TIME)).transpose())?,
            usd: about("max_cost", max_cost.map(|it| within(it, 1e-9, 1e9)).transpose())?,
        })
    }
}
