//! Timers, on EventBridge Scheduler, which invokes register with a [`Tick`].
//!
//! Scheduler's dialect of cron cannot say all that a crontab's can, so it is told only when the next
//! run is due, and each tick tells it of the one after. A one-time schedule would then end for good
//! with the first tick that failed. So this one recurs every minute, from a start that each tick
//! moves out of reach.

use std::time::SystemTime;

use async_trait::async_trait;
use aws_config::SdkConfig;
use aws_sdk_scheduler::Client;
use aws_sdk_scheduler::primitives::{DateTime, DateTimeFormat};
use aws_sdk_scheduler::types::{FlexibleTimeWindow, FlexibleTimeWindowMode, Target};
use honeybee_core::ports::Timers;
use honeybee_core::{Error, FORMAT, Result, ScheduleId, Timestamp};
use serde_json::{Value, json};

use crate::fault::Fault;

const EVERY_MINUTE: &str = "cron(* * * * ? *)";

/// The stack's part in Scheduler.
#[derive(Debug)]
pub struct ScheduleGroup {
    pub name: String,
    /// The ARNs of the role that Scheduler takes, and of the function that it invokes.
    pub role: String,
    pub target: String,
}

pub struct SchedulerTimers {
    client: Client,
    group: ScheduleGroup,
}

impl SchedulerTimers {
    pub fn new(config: &SdkConfig, group: ScheduleGroup) -> Self {
        Self { client: Client::new(config), group }
    }

    fn target(&self, schedule: &ScheduleId) -> Target {
        let target = Target::builder().arn(&self.group.target).role_arn(&self.group.role);
        target.input(Tick::template(schedule)).build().expect("it has both ARNs")
    }
}

#[async_trait]
impl Timers for SchedulerTimers {
    async fn start(&self, schedule: &ScheduleId, at: Timestamp) -> Result<()> {
        let request = (self.client.create_schedule().group_name(&self.group.name))
            .name(schedule.as_str())
            .schedule_expression(EVERY_MINUTE)
            .start_date(date(at))
            .flexible_time_window(on_time())
            .target(self.target(schedule));
        request.send().await.map_err(|e| Fault::from(e).during("create a schedule's timer"))?;
        Ok(())
    }

    async fn reset(&self, schedule: &ScheduleId, at: Timestamp) -> Result<()> {
        let request = (self.client.update_schedule().group_name(&self.group.name))
            .name(schedule.as_str())
            .schedule_expression(EVERY_MINUTE)
            .start_date(date(at))
            .flexible_time_window(on_time())
            .target(self.target(schedule));
        unless_gone(request.send().await.map_err(Fault::from), "reset a schedule's timer")
    }

    async fn remove(&self, schedule: &ScheduleId) -> Result<()> {
        let request =
            self.client.delete_schedule().group_name(&self.group.name).name(schedule.as_str());
        unless_gone(request.send().await.map_err(Fault::from), "remove a schedule's timer")
    }
}

fn unless_gone<T>(outcome: Result<T, Fault>, action: &str) -> Result<()> {
    match outcome {
        Err(fault) if !fault.is("ResourceNotFoundException") => Err(fault.during(action)),
        _ => Ok(()),
    }
}

fn on_time() -> FlexibleTimeWindow {
    FlexibleTimeWindow::builder().mode(FlexibleTimeWindowMode::Off).build().expect("it has a mode")
}

fn date(time: Timestamp) -> DateTime {
    (SystemTime::UNIX_EPOCH + time.since(Timestamp::EPOCH)).into()
}

/// What Scheduler invokes register with.
pub struct Tick {
    pub schedule: ScheduleId,
    /// When it was meant for; the epoch if it does not say.
    pub time: Timestamp,
}

impl Tick {
    /// Scheduler fills in the time.
    fn template(schedule: &ScheduleId) -> String {
        let args = json!({ "schedule": schedule, "time": "<aws.scheduler.scheduled-time>" });
        json!({ "format": FORMAT, "event": "tick", "args": args }).to_string()
    }

    /// `None` if the payload is of something else.
    pub(crate) fn read(payload: &Value) -> Result<Option<Self>> {
        if payload["event"] != "tick" {
            return Ok(None);
        }
        Error::check_format(payload["format"].as_u64().unwrap_or(1), || "a tick".into())?;
        let text = |name| payload["args"][name].as_str().unwrap_or_default();
        let schedule = text("schedule").parse().map_err(|cause| Error::damaged("a tick", cause))?;
        let time = DateTime::from_str(text("time"), DateTimeFormat::DateTime).ok();
        let time = time.and_then(|time| SystemTime::try_from(time).ok());
        Ok(Some(Self { schedule, time: time.map_or(Timestamp::EPOCH, Timestamp::from) }))
    }
}
