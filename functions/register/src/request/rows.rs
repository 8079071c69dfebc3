//! Checks that `--detail`, `--key`, `--compare` and `--webhook-on` have what they need.

use honeybee_core::Spec;
use honeybee_core::compare::Compare;
use honeybee_core::row::{DETAIL_ERROR, DETAIL_URL, name_of};
use honeybee_core::webhook::WebhookOn;

use super::JobRequest;
use super::values::about;
use crate::Error;

pub fn check_details(spec: &Spec) -> Result<(), Error> {
    let options = &spec.extract;
    let refuse = |key, complaint: &str| about(key, Err(complaint.to_owned()));
    if options.detail.is_none() {
        return match options.detail_fields[..] {
            [] => Ok(()),
            _ => refuse("detail_field", "it needs --detail, to select the link to its page"),
        };
    }
    if options.each.is_none() {
        return refuse("detail", "it selects a link in each item, so it needs --each");
    }
    if options.check_links {
        let why = "--check-links could test a detail page and leave it unread. Use two jobs";
        return refuse("detail", why);
    }
    let is_taken = |name: &&str| [DETAIL_URL, DETAIL_ERROR].contains(name);
    if let Some(name) = options.field_names().find(is_taken) {
        return refuse("detail", &format!("it adds the column {name}. Rename that field"));
    }
    let mut names = options.detail_fields.iter().map(|field| name_of(field));
    match names.find(|&name| options.fields.iter().any(|field| name_of(field) == name)) {
        Some(name) => refuse("detail_field", &format!("a --field is named {name} too. Rename one")),
        None => Ok(()),
    }
}

pub fn check_key(spec: &Spec) -> Result<(), Error> {
    // A script's fields are not known in advance.
    let Some(key) = spec.key.as_ref().filter(|_| spec.extract.script.is_none()) else {
        return Ok(());
    };
    let link = spec.extract.detail.as_ref().map(|_| DETAIL_URL);
    let names: Vec<&str> = spec.extract.field_names().chain(link).collect();
    let complaint = match names[..] {
        _ if names.contains(&key.as_str()) => return Ok(()),
        [] => format!("it names a field, and the job has none. Add --field '{key}=SELECTOR'"),
        _ => format!("the job has no field {key:?}. Name one of: {}", names.join(", ")),
    };
    about("key", Err(complaint))
}

pub fn check_watching(request: &JobRequest, spec: &Spec) -> Result<(), Error> {
    let has_earlier_run = request.since.is_some() || request.every.is_some();
    let (key, complaint) = if spec.compare == Compare::Fields && !spec.extract.makes_rows() {
        ("compare", "the job has no fields to compare. Add --field, or compare text")
    } else if request.webhook_on.is_some() && request.webhook.is_none() {
        ("webhook_on", "it needs --webhook")
    } else if spec.webhook_on == WebhookOn::Change && !has_earlier_run {
        ("webhook_on", "change needs an earlier run to compare with. Add --since or --every")
    } else {
        return Ok(());
    };
    about(key, Err(complaint.to_owned()))
}
