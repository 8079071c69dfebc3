//! Times, sizes and shares as people type them.

use std::time::Duration;

use honeybee_core::job::Tolerance;

pub fn duration(text: &str, max: Duration) -> Result<Duration, String> {
    let seconds = text.trim().parse().ok().and_then(|s| Duration::try_from_secs_f64(s).ok());
    match seconds.or_else(|| humantime::parse_duration(text).ok()) {
        None => Err(format!("{text:?} is not a time such as 500ms, 30s or 2h")),
        Some(time) if time.is_zero() || time > max => {
            Err(format!("it must be above zero and at most {}", humantime::format_duration(max)))
        }
        Some(time) => Ok(time),
    }
}

/// `None` is no limit.
pub fn size(text: &str) -> Result<Option<u64>, String> {
    if text == "none" {
        return Ok(None);
    }
    match parse_size::parse_size(text) {
        Ok(bytes) => Ok(Some(bytes).filter(|&bytes| bytes > 0)),
        Err(_) => Err(format!("{text:?} is not a size such as 500000, 10MB or 32MiB")),
    }
}

pub fn tolerance(text: &str) -> Result<Tolerance, String> {
    let parsed = match text.strip_suffix('%') {
        Some(share) => {
            let share = share.trim().parse().ok();
            share.filter(|share| (0.0..=100.0).contains(share)).map(Tolerance::Percent)
        }
        None => text.parse().ok().map(Tolerance::Count),
    };
    parsed.ok_or_else(|| format!("{text:?} is not a count such as 10 or a share such as 2.5%"))
}

pub fn within<T: PartialOrd + std::fmt::Display>(value: T, min: T, max: T) -> Result<T, String> {
    if min <= value && value <= max {
        Ok(value)
    } else {
        Err(format!("{value} is not between {min} and {max}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn units_mean_what_they_say() {
        let hour = Duration::from_secs(3600);
        assert_eq!(duration("2", hour), Ok(Duration::from_secs(2)));
        assert_eq!(duration("1.5s", hour), Ok(Duration::from_millis(1500)));
        assert_eq!(duration("1m 30s", hour), Ok(Duration::from_secs(90)));
        for bad in ["0", "-1", "NaN", "2h", "soon"] {
            assert!(duration(bad, hour).is_err(), "{bad}");
        }
        assert_eq!(size("32MiB"), Ok(Some(32 << 20)));
        assert_eq!(size("1.5 kB"), Ok(Some(1500)));
        assert_eq!(size("0"), Ok(None));
        assert_eq!(tolerance("2.5%"), Ok(Tolerance::Percent(2.5)));
        assert!(tolerance("101%").is_err());
    }
}
