//! When a schedule runs: at an interval, or by a cron expression in UTC.

use std::time::Duration;

use croner::Cron;
use croner::parser::{CronParser, Seconds, Year};
use honeybee_core::Timestamp;
use jiff::ZonedDateTime;
use jiff::tz::TimeZone;

const MAX_BYTES: usize = 200;
const MAX_INTERVAL: Duration = Duration::from_hours(366 * 24);

pub enum Every {
    Interval(Duration),
    Cron(Box<Cron>),
}

impl Every {
    pub fn parse(text: &str) -> Result<Self, String> {
        const FORMS: &str =
            "Give an interval such as 30m or 1d, or five fields such as '0 6 * * *'";
        if text.len() > MAX_BYTES {
            return Err(format!("it is over {MAX_BYTES} bytes. {FORMS}"));
        }
        match humantime::parse_duration(text) {
            Ok(interval) if (Duration::from_secs(1)..=MAX_INTERVAL).contains(&interval) => {
                Ok(Self::Interval(interval))
            }
            Ok(_) => Err("an interval is at least a second and at most 366 days".to_owned()),
            Err(_) if !text.starts_with('@') && text.split_whitespace().count() != 5 => {
                Err(format!("{text:?} is no schedule. {FORMS}"))
            }
            Err(_) => {
                // In Vixie cron either day field will do, unless one starts with `*`, as `*/2` does.
                let needs_both_days =
                    text.split_whitespace().skip(2).step_by(2).any(|day| day.starts_with('*'));
                let parser = CronParser::builder().seconds(Seconds::Disallowed);
                let parser = parser.year(Year::Disallowed).dom_and_dow(needs_both_days);
                let cron = parser.build().parse(text);
                let cron =
                    cron.map_err(|cause| format!("{text:?} is no cron expression: {cause}"))?;
                Ok(Self::Cron(Box::new(cron)))
            }
        }
    }

    /// The first time after `now`. Intervals count from `anchor`, so that a late tick does not
    /// make all the later ones late.
    pub fn next(&self, anchor: Timestamp, now: Timestamp) -> Option<Timestamp> {
        match self {
            Self::Interval(interval) => {
                let late_by = now.since(anchor).as_micros() % interval.as_micros();
                Some(now + *interval - Duration::from_micros(late_by as u64))
            }
            Self::Cron(cron) => {
                let seconds = now.since(Timestamp::EPOCH).as_secs().try_into().ok()?;
                let now =
                    ZonedDateTime::new(jiff::Timestamp::from_second(seconds).ok()?, TimeZone::UTC);
                let next = cron.find_next_occurrence(&now, false).ok()?;
                Some(
                    Timestamp::EPOCH
                        + Duration::from_secs(next.timestamp().as_second().try_into().ok()?),
                )
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The run after `now`, of a schedule that was made on Friday 1 January 2027 at 10:00:30.
    fn next(every: &str, now: &str) -> Option<String> {
        let time = |text| Timestamp::from(humantime::parse_rfc3339_weak(text).unwrap());
        let next = Every::parse(every).unwrap().next(time("2027-01-01 10:00:30"), time(now))?;
        Some(next.to_string()[..19].replace('T', " "))
    }

    #[test]
    fn an_interval_keeps_its_beat_however_late_the_tick() {
        assert_eq!(next("1h", "2027-01-01 10:00:30").unwrap(), "2027-01-01 11:00:30");
        assert_eq!(next("1h", "2027-01-01 11:00:30").unwrap(), "2027-01-01 12:00:30");
        assert_eq!(next("1h", "2027-01-04 15:59:00").unwrap(), "2027-01-04 16:00:30");
    }

    #[test]
    fn a_cron_expression_means_what_it_does_in_a_crontab() {
        for (every, expected) in [
            ("*/15 * * * *", "2027-01-01 10:15:00"),
            ("0 10 * * *", "2027-01-02 10:00:00"),
            ("30 6 * * 1", "2027-01-04 06:30:00"),
            ("0 0 * * sun", "2027-01-03 00:00:00"),
            ("0 0 15 * 0", "2027-01-03 00:00:00"),
            ("0 6 */2 * mon", "2027-01-11 06:00:00"),
            ("0 6 1-31/2 * mon", "2027-01-03 06:00:00"),
            ("0 6 15 * */2", "2027-04-15 06:00:00"),
            ("0 6 * * */3", "2027-01-02 06:00:00"),
            ("0 6 */10 * *", "2027-01-11 06:00:00"),
            ("0 6 *,5 * mon", "2027-01-04 06:00:00"),
            ("0 6 5,* * mon", "2027-01-02 06:00:00"),
            ("0 6 * * 7", "2027-01-03 06:00:00"),
            ("0 6 * FEB 6-7", "2027-02-06 06:00:00"),
            ("0 6 * * sat-sun", "2027-01-02 06:00:00"),
            ("@midnight", "2027-01-02 00:00:00"),
            ("0 0 29 2 *", "2028-02-29 00:00:00"),
            ("@monthly", "2027-02-01 00:00:00"),
        ] {
            assert_eq!(next(every, "2027-01-01 10:00:00").unwrap(), expected, "{every}");
        }
        assert_eq!(next("0 0 30 2 *", "2027-01-01 10:00:00"), None);
    }

    #[test]
    fn what_is_neither_is_refused() {
        for text in ["", "5", "0s", "10ms", "2y", "daily", "* * * * * *", "61 * * * *", "@reboot"] {
            assert!(Every::parse(text).is_err(), "{text}");
        }
    }
}
