//! Checks `--every`, `--webhook` and `--webhook-secret`. An error never quotes the last two.

use std::ops::RangeInclusive;
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use honeybee_core::Hive;
use honeybee_core::webhook::Endpoint;
use url::Url;

use super::values::about;
use crate::Error;
use crate::schedules::every::Every;

const MAX_URL_BYTES: usize = 2048;
const KEY_BYTES: RangeInclusive<usize> = 24..=64;
const MAKE_A_SECRET: &str = "Make one with\n  \
    export HONEYBEE_WEBHOOK_SECRET=whsec_$(openssl rand -base64 32)\n\
    and give the receiver the same";

pub fn endpoint(url: Option<String>, secret: Option<String>) -> Result<Option<Endpoint>, Error> {
    match (&url, &secret) {
        (None, None) => Ok(None),
        (None, Some(_)) => about("webhook_secret", Err("it needs --webhook".to_owned())),
        (Some(_), None) => {
            let missing = "its calls are signed, so it needs --webhook-secret (webhook_secret)";
            about("webhook", Err(format!("{missing}. {MAKE_A_SECRET}")))
        }
        (Some(url), Some(secret)) => Ok(Some(Endpoint {
            url: about("webhook", receiver(url))?,
            key: about("webhook_secret", key(secret))?,
        })),
    }
}

/// `--every`, as it is kept and shown.
pub fn every(hive: &Hive, text: &str) -> Result<String, String> {
    let text = text.split_whitespace().collect::<Vec<_>>().join(" ");
    let (every, now) = (Every::parse(&text)?, hive.wall());
    if every.next(now, now).is_none() {
        return Err(format!("{text:?} names no day that will come"));
    }
    let is_too_often = matches!(every, Every::Interval(time) if time < Duration::from_mins(1));
    match &hive.timers {
        None if !hive.settings.is_local => {
            Err("this stack has no schedule group. Deploy it with `honeybee deploy`".into())
        }
        Some(_) if is_too_often => Err("a stack repeats a job at most once a minute".into()),
        _ => Ok(text),
    }
}

fn receiver(text: &str) -> Result<Url, String> {
    let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    url.filter(|url| url.as_str().len() <= MAX_URL_BYTES).ok_or_else(|| {
        format!("it takes an http:// or https:// URL of up to {MAX_URL_BYTES} bytes")
    })
}

fn key(secret: &str) -> Result<Vec<u8>, String> {
    let base64 = secret.trim().strip_prefix("whsec_").map(|rest| rest.trim_end_matches('='));
    let key = base64.and_then(|base64| STANDARD_NO_PAD.decode(base64).ok());
    key.filter(|key| KEY_BYTES.contains(&key.len()))
        .ok_or_else(|| format!("a secret is whsec_ and 24 to 64 bytes in Base64. {MAKE_A_SECRET}"))
}
