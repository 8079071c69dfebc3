//! A stored job as the keys that would start it again: the reverse of `validate`.

use honeybee_core::compare::Compare;
use honeybee_core::job::{Seeds, Tolerance};
use honeybee_core::spec::{DeliveryMode, ExtractOptions};
use honeybee_core::{Entry, Hive, Job, Result, Spec};
use indexmap::{IndexMap, IndexSet};
use serde::Serialize;
use serde_json::{Map, Value, json};

use super::defaults;
use super::vars::Var;

const MAX_URLS: u64 = 10_000;

#[derive(Serialize)]
pub struct Reopened {
    /// Only the keys that differ from their defaults.
    pub request: Map<String, Value>,
    pub missing: Vec<Missing>,
}

/// What a job had, and does not give back.
#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Missing {
    /// Its headers, cookies, passwords, proxy or webhook.
    Secrets,
    /// Its URLs are too many, or have not been read. What was sent to them is left out too.
    Urls,
    /// Its URLs came with the other columns of a list, or with the values of `--var`.
    Columns,
}

pub async fn reopen(hive: &Hive, job: &Job) -> Result<Reopened> {
    let (mut spec, mut given): (Spec, _) =
        futures::try_join!(job.spec.read(hive), given(hive, job))?;
    // The stored body is then a template, which without its variables would be sent as it stands.
    let has_own_bodies = given.iter().any(|entry| entry.request.payload != spec.payload);
    let mut variables = Vec::new();
    if has_own_bodies {
        variables = variables_of(&given).unwrap_or_default();
        given.truncate(usize::from(!variables.is_empty()));
        given.iter_mut().for_each(|entry| entry.meta.clear());
    }
    if given.is_empty() {
        spec.payload = None;
    }
    let missing = [
        (
            Missing::Secrets,
            spec.secrets.is_some() || given.iter().any(|it| it.home.login.is_some()),
        ),
        (Missing::Urls, given.is_empty()),
        (Missing::Columns, given.iter().any(|it| !it.meta.is_empty() || it.checksum.is_some())),
    ];
    let mut request = options(job, spec, !variables.is_empty());
    if !variables.is_empty() {
        request.insert("var".into(), variables.into());
    }
    request.insert("urls".into(), given.iter().map(|entry| entry.url().as_str()).collect());
    let missing = missing.into_iter().filter_map(|(what, is_missing)| is_missing.then_some(what));
    Ok(Reopened { request, missing: missing.collect() })
}

/// The job's own URLs in their order, unless they are too many. Its lists are gone once read.
async fn given(hive: &Hive, job: &Job) -> Result<Vec<Entry>> {
    let Some(registration) = job.registration.as_ref().filter(|_| job.counts.listed <= MAX_URLS)
    else {
        return Ok(Vec::new());
    };
    let mut entries = Vec::new();
    for section in registration.seeds.read::<Seeds>(hive).await?.values().flatten() {
        entries.extend(section.read::<Vec<Entry>>(hive).await?);
    }
    entries.sort_by_key(|entry| entry.seq);
    Ok(entries)
}

/// The `--var` options that make these entries of one URL, if there are any.
fn variables_of(given: &[Entry]) -> Option<Vec<String>> {
    let mut values: IndexMap<&String, IndexSet<&str>> = IndexMap::new();
    for (name, value) in given.iter().flat_map(|entry| &entry.meta) {
        values.entry(name).or_default().extend(value.as_str());
    }
    let combinations = values.values().try_fold(1, |all: usize, it| all.checked_mul(it.len()))?;
    if combinations != given.len() || given.iter().any(|entry| entry.url() != given[0].url()) {
        return None;
    }
    values.into_iter().map(|(name, values)| Var::spell(name, &Vec::from_iter(values))).collect()
}

fn unless<T: PartialEq>(default: T, value: T) -> Option<T> {
    (value != default).then_some(value)
}

fn options(job: &Job, spec: Spec, has_variables: bool) -> Map<String, Value> {
    // With no `..`, a new option cannot be left out.
    #[rustfmt::skip]
    let Spec {
        kind, url_column, checksum_column, skip_invalid, host_limits, robots, purpose, lanes,
        delivery, user_agent, timeout, retries, max_size, expect, min_size, split, limit_rate,
        authorities, insecure, http1, payload, idempotent, login, store, output, filename,
        content_disposition, remote_time, results, scope, depth, include, exclude, sitemaps, keep,
        extract, render, render_auto, actions, wait_for, compare, key,
        // A new run compares itself with another job, and has a webhook only with its secrets.
        since: _, webhook_on: _,
        lists: _, has_proxies: _, secrets: _, credential_header: _, newer_selectors: _,
        is_trial: _, is_untrusted: _, is_probe: _, check: _,
    } = spec;
    #[rustfmt::skip]
    let ExtractOptions {
        follow, next, cursor, assets, check_links, fragments, fields, each, detail, detail_fields,
        markdown, script, content, remove,
    } = extract;

    let selects_links = follow.is_some() || next.is_some() || cursor.is_some() || script.is_some();
    let default_timeout = defaults::timeout(actions.scroll.is_some() || actions.click.is_some());
    let store = unless(defaults::store(kind, output.is_some()), store);
    let seconds = host_limits.interval.as_secs_f64();
    // An interval is kept in nanoseconds, so its inverse is not quite what was typed.
    let rate =
        if seconds > 0.0 { format!("{:.4e}", 1.0 / seconds).parse().ok() } else { Some(0.0) };
    let time = |time| humantime::format_duration(time).to_string();
    let max_failures = match job.max_failures {
        Tolerance::Count(count) => unless(0, count).map(|count| count.to_string()),
        Tolerance::Percent(share) => Some(format!("{share}%")),
    };
    let header = payload.as_ref().and_then(|it| it.content_type.as_ref());

    let groups = [
        json!({
            "kind": kind, "name": job.name, "keep_runs": job.keep_runs.filter(|_| job.name.is_some()),
            "url_column": url_column, "checksum_column": checksum_column, "skip_invalid": skip_invalid,
            "output": output, "store": store, "filename": filename,
            "content_disposition": content_disposition, "remote_time": remote_time,
            "expect": expect, "min_size": min_size, "results": results.map(|it| it.place),
        }),
        json!({
            "field": fields, "each": each, "detail": detail, "detail_field": detail_fields,
            "key": key, "keep": keep, "script": script, "markdown": markdown, "content": content,
            "remove": remove, "compare": unless(Compare::Body, compare),
        }),
        json!({
            "scope": unless(defaults::scope(selects_links), scope), "depth": depth, "include": include,
            "exclude": exclude, "follow": follow, "next": next, "cursor": cursor, "assets": assets,
            "sitemaps": sitemaps, "check_links": check_links, "fragments": fragments,
        }),
        json!({
            "per_host": unless(defaults::per_host(split), host_limits.connections),
            "rate": unless(Some(defaults::rate(has_variables)), rate),
            "limit_rate": limit_rate, "split": split,
            "robots": unless(defaults::robots(kind), robots), "purpose": purpose, "lanes": lanes,
            "max_pages": job.limits.pages, "max_time": job.limits.time.map(time),
            "max_cost": job.limits.usd, "max_failures": max_failures,
            "max_size": unless(defaults::max_size(kind), max_size).map(Option::unwrap_or_default),
            "delivery": unless(DeliveryMode::AtLeastOnce, delivery),
        }),
        json!({
            "method": payload.as_ref().map(|it| it.method.as_str()),
            "body": payload.as_ref().map(|it| &it.body).filter(|_| header.is_some()),
            "header": Vec::from_iter(header.map(|it| format!("Content-Type: {it}"))),
            "idempotent": idempotent, "retries": unless(defaults::RETRIES, retries),
            "login": login,
            "timeout": unless(default_timeout, timeout).map(time),
            "user_agent": Some(user_agent).filter(|it| it != honeybee_core::PRODUCT),
            "ca_cert": authorities, "insecure": insecure, "http1": http1,
            "render": render.then_some(if render_auto { "auto" } else { "always" }),
            "scroll": actions.scroll, "click": actions.click, "screenshot": actions.screenshot,
            "wait_for": wait_for,
        }),
    ];
    let keys = groups.iter().filter_map(Value::as_object).flatten();
    let is_given = |value: &Value| !value.is_null() && *value != false && *value != json!([]);
    keys.filter(|(_, value)| is_given(value)).map(|(k, value)| (k.clone(), value.clone())).collect()
}
