//! What a stack tells the processes that use it: its resources' names, and its settings.
//!
//! `template.yaml` gives each value twice. The output `MaxPages`, for one, is also the functions'
//! variable `HONEYBEE_MAX_PAGES`.

use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;

use aws_config::SdkConfig;
use honeybee_core::settings::PrivateAddresses;
use honeybee_core::{Hive, Limits, Settings};

use crate::calls::CallLimits;
use crate::queue::{QueueUrls, SqsQueue};
use crate::store::Buckets;
use crate::table::DynamoTable;
use crate::timers::{ScheduleGroup, SchedulerTimers};

#[derive(Debug, thiserror::Error)]
pub enum BadValue {
    #[error("{name} is not set")]
    Absent { name: String },
    #[error("{name} cannot be {value:?}")]
    Invalid { name: String, value: String },
}

/// Where the values come from.
pub trait Source {
    /// What this source calls the value of a stack's output.
    fn name(&self, output: &str) -> String;
    fn text(&self, name: &str) -> Option<String>;

    fn optional<T: FromStr>(&self, output: &str) -> Result<Option<T>, BadValue> {
        let name = self.name(output);
        let Some(value) = self.text(&name) else { return Ok(None) };
        value.parse().map(Some).map_err(|_| BadValue::Invalid { name, value })
    }

    fn required<T: FromStr>(&self, output: &str) -> Result<T, BadValue> {
        self.optional(output)?.ok_or_else(|| BadValue::Absent { name: self.name(output) })
    }
}

/// A stack's outputs.
impl Source for std::collections::HashMap<&str, &str> {
    fn name(&self, output: &str) -> String {
        output.to_owned()
    }

    fn text(&self, name: &str) -> Option<String> {
        self.get(name).map(|&value| value.to_owned())
    }
}

/// The variables of this process.
pub struct Environment;

impl Source for Environment {
    fn name(&self, output: &str) -> String {
        let mut name = String::from("HONEYBEE");
        for letter in output.chars() {
            name.extend(letter.is_uppercase().then_some('_'));
            name.push(letter.to_ascii_uppercase());
        }
        name
    }

    fn text(&self, name: &str) -> Option<String> {
        std::env::var(name).ok()
    }
}

/// The hive whose resources and settings `source` names.
pub fn hive(source: &impl Source, config: &SdkConfig, calls: CallLimits) -> Result<Hive, BadValue> {
    let table = DynamoTable::new(config, source.required("Table")?, calls);
    let mut buckets = Buckets::new(config, calls);
    let store = buckets.own(source.required("Bucket")?);
    let settings = settings(source)?;
    let queues = QueueUrls {
        small_bee: source.optional("SmallBeeQueue")?,
        render_bee: source.optional("RenderBeeQueue")?.filter(|_| settings.has_render_bee),
        own_bee: settings.bee.unwrap_or_default(),
        register: source.required("RegisterQueue")?,
        bee: source.required("BeeQueue")?,
        post_process: source.required("PostProcessQueue")?,
    };
    let queue = Arc::new(SqsQueue::new(config, queues));
    let mut hive = Hive::new(Arc::new(table), queue, Arc::new(store), Arc::new(buckets), settings);
    // There is none where the functions run elsewhere, as they do under `infra/watch`.
    if let Some(name) = source.optional("ScheduleGroup")? {
        let (role, target) = (source.required("SchedulerRole")?, source.required("RegisterArn")?);
        let group = ScheduleGroup { name, role, target };
        hive.timers = Some(Arc::new(SchedulerTimers::new(config, group)));
    }
    Ok(hive)
}

fn settings(source: &impl Source) -> Result<Settings, BadValue> {
    let stack = Settings::stack();
    let seconds = |output| Ok(source.optional(output)?.map(Duration::from_secs));
    let slice = seconds("SliceSeconds")?;
    let memory_mb = source.optional("MemoryMb")?.unwrap_or(stack.billed_mb);
    let hours = source.optional::<u32>("MaxHours")?;
    let allow_private = source.optional::<String>("AllowPrivate")?;
    Ok(Settings {
        lease: seconds("LeaseSeconds")?.unwrap_or(stack.lease),
        shortest_slice: slice.unwrap_or(stack.shortest_slice),
        longest_slice: slice.unwrap_or(stack.longest_slice),
        // A lane beyond the number of Bees would only wait for one, with all its hosts idle.
        lanes: source.optional("Concurrency")?.unwrap_or(stack.lanes),
        default_limits: Limits {
            pages: source.optional("MaxPages")?.or(stack.default_limits.pages),
            time: hours.map(|n| Duration::from_hours(n.into())).or(stack.default_limits.time),
            usd: source.optional("MaxCost")?.or(stack.default_limits.usd),
        },
        private_addresses: match allow_private.as_deref() {
            Some("1" | "true") => PrivateAddresses::Always,
            _ => PrivateAddresses::Never,
        },
        bee: source.optional("BeeKind")?,
        has_render_bee: source.optional("Render")?.unwrap_or(false),
        ..Settings::stack().with_memory(memory_mb)
    })
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use super::*;

    #[test]
    fn only_the_operators_yes_allows_private_addresses() {
        let allowed = |value| settings(&HashMap::from([("AllowPrivate", value)])).unwrap();
        for yes in ["1", "true"] {
            assert_eq!(allowed(yes).private_addresses, PrivateAddresses::Always);
        }
        for no in ["0", "false", ""] {
            assert_eq!(allowed(no).private_addresses, PrivateAddresses::Never);
        }
        assert_eq!(settings(&HashMap::new()).unwrap().private_addresses, PrivateAddresses::Never);
    }

    #[test]
    fn a_bad_value_is_refused_by_name() {
        let error = settings(&HashMap::from([("MaxPages", "many")])).unwrap_err();
        assert_eq!(error.to_string(), r#"MaxPages cannot be "many""#);
    }

    #[test]
    fn a_variable_is_named_after_its_output() {
        assert_eq!(Environment.name("PostProcessQueue"), "HONEYBEE_POST_PROCESS_QUEUE");
    }
}
