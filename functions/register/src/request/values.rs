//! Checks single values, such as times, sizes and names, as people type them.

use std::sync::Arc;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use honeybee_core::job::Tolerance;
use honeybee_core::results::Destination;
use honeybee_core::{Hive, media_type, names};
use honeybee_extract::is_standard_css;
use rustls_pki_types::CertificateDer;
use rustls_pki_types::pem::PemObject;

use crate::Error;

const MAX_NAME_BYTES: usize = 100;
const MAX_OUTPUT_BYTES: usize = 300;

/// Names the option that a complaint is about, as a flag and as a key.
pub fn about<T>(key: &str, checked: Result<T, String>) -> Result<T, Error> {
    let flag = key.replace('_', "-");
    let also = if flag == key { String::new() } else { format!(" ({key})") };
    checked.map_err(|complaint| Error::Invalid(format!("--{flag}{also}: {complaint}")))
}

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

/// A media type, or `TYPE/*`.
pub fn expected(text: &str) -> Result<String, String> {
    let word = text.trim().trim_start_matches('.').to_ascii_lowercase();
    let kind = match word.as_str() {
        "image" | "audio" | "video" => format!("{word}/*"),
        "pdf" | "json" | "zip" => format!("application/{word}"),
        "jpg" | "jpeg" => "image/jpeg".to_owned(),
        "png" | "gif" | "webp" => format!("image/{word}"),
        _ => word,
    };
    let essence = media_type::essence(&kind).filter(|it| it.len() < 256 && !it.starts_with('*'));
    essence.ok_or_else(|| format!("{text:?} is not image, pdf or a media type such as text/csv"))
}

/// `None` is no limit.
pub fn byte_rate(text: &str) -> Result<Option<u64>, String> {
    match size(text.trim_end_matches("/s"))? {
        Some(..1000) => Err("it must be at least 1KB a second".into()),
        rate => Ok(rate),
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

pub fn interval(rate: f64) -> Result<Duration, String> {
    if rate == 0.0 {
        return Ok(Duration::ZERO);
    }
    Ok(Duration::from_secs_f64(1.0 / within(rate, 0.0001, 1e6)?))
}

pub fn user_agent(text: &str) -> Result<String, String> {
    match http::HeaderValue::from_str(text) {
        Ok(_) if text.len() <= 1024 => Ok(text.to_owned()),
        _ => Err("it must be one line of at most 1,024 bytes".to_owned()),
    }
}

/// Only the certificates, since the file may hold a private key too.
pub fn authorities(pem: &str) -> Result<String, String> {
    let encode = |der: CertificateDer| {
        let base64 = BASE64_STANDARD.encode(der);
        format!("-----BEGIN CERTIFICATE-----\n{base64}\n-----END CERTIFICATE-----\n")
    };
    let certificates = CertificateDer::pem_slice_iter(pem.as_bytes()).flatten();
    let pem: String = certificates.map(encode).collect();
    if pem.is_empty() {
        return Err(
            "it has no certificate. PEM starts each with -----BEGIN CERTIFICATE-----".into()
        );
    }
    Ok(pem)
}

pub fn output(hive: &Hive, place: &str) -> Result<String, String> {
    match place.strip_prefix("s3://") {
        Some(rest) if rest.is_empty() || rest.starts_with('/') => Err("it names no bucket".into()),
        Some(_) if place.len() > MAX_OUTPUT_BYTES => Err(format!(
            "an S3 prefix has at most {MAX_OUTPUT_BYTES} bytes, to leave room for names"
        )),
        Some(_) => Ok(place.trim_end_matches('/').to_owned()),
        None if !hive.settings.is_local => Err("a stack writes to s3://BUCKET/PREFIX only".into()),
        None if !std::path::Path::new(place).is_absolute() || place.len() > 4096 => {
            Err("a folder must be given by its whole path".into())
        }
        None => Ok(place.to_owned()),
    }
}

pub fn results(hive: &Hive, place: &str) -> Result<Destination, String> {
    let place = output(hive, place)?;
    let extension = place.rsplit_once('.').map(|(_, extension)| extension.to_ascii_lowercase());
    if matches!(extension.as_deref(), Some("parquet" | "csv" | "json" | "jsonl")) {
        return Err("it names a folder for many files. For one, use `honeybee results -o`".into());
    }
    let is_plain = |path: &str| path.split('/').all(|part| !matches!(part, "" | "." | ".."));
    match place.split_once("://") {
        Some(("s3", path)) if is_plain(path) => {}
        Some(("s3", _)) => return Err("a part of the prefix is empty, `.` or `..`".into()),
        Some(_) => return Err("it takes a folder or s3://BUCKET/PREFIX".into()),
        None => {}
    }
    Ok(Destination { place, part_bytes: hive.settings.results_part_bytes })
}

pub fn filename(template: String) -> Result<String, String> {
    let stays_inside = !template.starts_with('/') && template.split('/').all(|part| part != "..");
    match names::placeholders(&template) {
        None => Err("a brace has no partner. An example is '{seq}.{ext}'".into()),
        Some(_) if template.is_empty() || !stays_inside => {
            Err("it must name a file inside the folder that -o names".into())
        }
        Some(_) => Ok(template),
    }
}

pub fn wait_for(selector: String) -> Result<String, String> {
    if !is_standard_css(&selector) {
        return Err(format!(
            "{selector:?} is not a CSS selector that a browser knows, such as '.results li'"
        ));
    }
    Ok(selector)
}

pub fn patterns(patterns: &[String]) -> Result<Vec<String>, String> {
    match regex::RegexSet::new(patterns) {
        Ok(_) => Ok(patterns.to_vec()),
        Err(error) => Err(format!("it takes a regular expression, such as '\\.pdf$'. {error}")),
    }
}

pub fn name(name: String) -> Result<String, String> {
    let fits = (1..=MAX_NAME_BYTES).contains(&name.len());
    if !fits || name.contains(|c: char| c == '~' || c.is_control()) {
        return Err(format!("a name is one line of up to {MAX_NAME_BYTES} bytes, without ~"));
    }
    Ok(name)
}

pub fn script(text: String) -> Result<Arc<str>, String> {
    honeybee_extract::check_script(&text).map_err(|error| error.to_string())?;
    Ok(text.into())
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
