//! Checks a request and applies its defaults, once, before anything is stored.

use std::time::Duration;

use honeybee_core::job::Tolerance;
use honeybee_core::lane::MAX_LANES;
use honeybee_core::spec::{DeliveryMode, ExtractOptions, Kind, StoreMode};
use honeybee_core::{Hive, HostLimits, Limits, Secrets, Spec, row};
use honeybee_extract::Reader;

use super::rendering::RenderMode;
use super::values::{self, about, duration, size, tolerance, within};
use super::{
    JobRequest, NewLimits, defaults, downloads, login, netrc, proxies, rows, secrets, unattended,
};
use crate::Error;

const MAX_SPLIT: u32 = 16;
const MAX_TIMEOUT: Duration = Duration::from_secs(3600);
/// Every step reads these options, so they must stay small.
const MAX_OPTION_BYTES: usize = 1 << 20;

pub struct Validated {
    /// Its `lists`, `secrets` and `since` are still to be filled in.
    pub spec: Spec,
    pub secrets: Secrets,
    pub name: Option<String>,
    pub limits: Limits,
    pub max_failures: Tolerance,
    /// The id or name of the job to compare with.
    pub since: Option<String>,
    pub every: Option<String>,
    pub keep_runs: Option<u32>,
}

fn optional<T, U>(
    key: &str,
    value: Option<T>,
    check: impl FnOnce(T) -> Result<U, String>,
) -> Result<Option<U>, Error> {
    about(key, value.map(check).transpose())
}

impl JobRequest {
    pub(crate) fn validate(&self, hive: &Hive) -> Result<Validated, Error> {
        self.check_combinations()?;
        // With no `..`, a new option cannot be left out, and one that goes unused is a warning.
        // `service::lists` reads the URLs and the lists, and `payload` the method and the body.
        #[rustfmt::skip]
        let Self {
            kind, urls, input: _, var, url_column, checksum_column, skip_invalid,
            output, store: _, filename, results, field, each, script, markdown, content, remove,
            scope, depth, include, exclude, follow, next, assets, sitemaps, check_links,
            fragments, check,
            detail, detail_field, key, keep, compare, webhook_on, is_trial, is_untrusted, is_probe,
            content_disposition, remote_time, expect, min_size,
            per_host, rate, limit_rate, split, robots, purpose,
            max_pages, max_time, max_cost, max_failures, max_size,
            timeout, retries, render, scroll, click, screenshot: _, wait_for, header, header_for, cookies, user_agent, proxy,
            ca_cert, insecure, http1, netrc,
            method: _, body: _, form: _, idempotent, cursor,
            login, login_field,
            name, since, every, keep_runs, webhook, webhook_secret, delivery, lanes,
        } = self.clone();
        let for_start = header.iter().map(|line| about("header", secrets::header(None, line)));
        let for_hosts = header_for.as_chunks().0.iter();
        let for_hosts =
            for_hosts.map(|[host, line]| about("header_for", secrets::header(Some(host), line)));
        let cookies = optional("cookies", cookies, |text| secrets::cookies(&text, hive.wall()))?;
        let typed = if check == Some(honeybee_core::spec::Check::Links) { &[] } else { &urls[..] };
        let logins = optional("netrc", netrc, |text| netrc::headers(&text, typed))?;
        let logins = logins.into_iter().flatten().map(Ok);
        let (proxy, proxies) =
            optional("proxy", proxy.as_deref(), proxies::parse)?.unwrap_or_default();
        let split = optional("split", split, |split| within(split, 1, MAX_SPLIT))?;
        let limit_rate =
            optional("limit_rate", limit_rate.as_deref(), values::byte_rate)?.flatten();
        let mut secrets = Secrets {
            headers: for_start.chain(for_hosts).chain(logins).collect::<Result<_, _>>()?,
            cookies: cookies.unwrap_or_default(),
            proxy,
            proxies,
            webhook: unattended::endpoint(webhook, webhook_secret)?,
            login: login::fields(login.is_some(), &login_field)?,
        };
        let payload = self.payload(&mut secrets.headers)?;
        let for_start = secrets.headers.iter().filter(|header| header.host.is_none());
        let credential =
            for_start.map(|header| &header.name).find(|name| secrets::is_credential(name));
        let selects_links =
            follow.is_some() || next.is_some() || cursor.is_some() || script.is_some();
        let rate = rate.unwrap_or(defaults::rate(!var.is_empty()));
        let mut spec = Spec {
            kind,
            lists: Vec::new(),
            url_column,
            checksum_column,
            skip_invalid,
            host_limits: HostLimits {
                connections: about(
                    "per_host",
                    within(per_host.unwrap_or(defaults::per_host(split)), 1, 4096),
                )?,
                interval: about("rate", values::interval(rate))?,
            },
            robots: robots.unwrap_or(defaults::robots(kind)),
            purpose,
            lanes: optional("lanes", lanes, |lanes| within(lanes, 1, MAX_LANES))?
                .or(limit_rate.map(|_| 1)),
            delivery: delivery.unwrap_or(DeliveryMode::AtLeastOnce),
            user_agent: about(
                "user_agent",
                values::user_agent(user_agent.as_deref().unwrap_or(honeybee_core::PRODUCT)),
            )?,
            timeout: optional("timeout", timeout.as_deref(), |text| duration(text, MAX_TIMEOUT))?
                .unwrap_or(defaults::timeout(scroll.or(click).is_some())),
            retries: about("retries", within(retries.unwrap_or(defaults::RETRIES), 0, 100))?,
            max_size: optional("max_size", max_size.as_deref(), size)?
                .unwrap_or(defaults::max_size(kind)),
            expect: optional("expect", expect.as_deref(), values::expected)?,
            min_size: optional("min_size", min_size.as_deref(), size)?.flatten(),
            split: split.filter(|&split| split > 1),
            limit_rate,
            has_proxies: secrets.proxies.is_some(),
            authorities: optional("ca_cert", ca_cert.as_deref(), values::authorities)?,
            insecure,
            http1,
            payload,
            idempotent,
            login: optional("login", login.as_deref(), login::url)?,
            secrets: None,
            credential_header: credential.cloned(),
            store: self.store_mode(),
            output: optional("output", output.as_deref(), |place| values::output(hive, place))?,
            filename: optional("filename", filename, values::filename)?,
            content_disposition,
            remote_time,
            results: optional("results", results.as_deref(), |place| values::results(hive, place))?,
            scope: scope.unwrap_or(defaults::scope(selects_links)),
            depth,
            include: about("include", values::patterns(&include))?,
            exclude: about("exclude", values::patterns(&exclude))?,
            sitemaps,
            keep: about("keep", values::patterns(&keep))?,
            is_trial,
            is_untrusted,
            is_probe,
            check,
            extract: ExtractOptions {
                follow,
                next,
                cursor,
                assets,
                check_links: check_links || fragments,
                fragments,
                fields: field,
                each,
                detail,
                detail_fields: detail_field,
                script: optional("script", script, values::script)?,
                markdown: markdown || content.is_some() || !remove.is_empty(),
                content,
                remove,
            },
            newer_selectors: false,
            render: self.renders(),
            render_auto: render == Some(RenderMode::Auto),
            actions: self.actions()?,
            wait_for: optional("wait_for", wait_for, values::wait_for)?,
            since: None,
            compare: compare.unwrap_or_default(),
            key: key.map(|name| row::name_of(&name).to_owned()),
            webhook_on: webhook_on.unwrap_or_default(),
        };
        let stored = serde_json::to_vec(&(&spec, &secrets.headers)).expect("a spec is plain data");
        if stored.len() > MAX_OPTION_BYTES {
            return Err(Error::Invalid("the job's options come to over 1 MiB; use fewer".into()));
        }
        downloads::check(&spec)?;
        rows::check_details(&spec)?;
        Reader::new(&spec.extract).map_err(|error| Error::Invalid(error.to_string()))?;
        rows::check_key(&spec)?;
        rows::check_watching(self, &spec)?;
        spec.newer_selectors = honeybee_extract::has_newer_selectors(&spec.extract);

        let limits = NewLimits { max_pages, max_time, max_cost }.validate()?;
        let max_failures =
            about("max_failures", tolerance(max_failures.as_deref().unwrap_or("0")))?;
        let name = optional("name", name, values::name)?;
        let every = optional("every", every, |text| unattended::every(hive, &text))?;
        let keep_runs = optional("keep_runs", keep_runs, |runs| within(runs, 1, 1_000_000))?;
        Ok(Validated { spec, secrets, name, limits, max_failures, since, every, keep_runs })
    }

    /// An option that would do nothing is a mistake that the user wants to hear of.
    fn check_combinations(&self) -> Result<(), Error> {
        let is_crawl = self.kind == Kind::Crawl;
        let keeps_files = self.store_mode() == StoreMode::Files;
        let has_selectors_of_rows =
            !self.field.is_empty() || self.each.is_some() || self.detail.is_some();
        let for_crawls = [
            ("scope", self.scope.is_some()),
            ("depth", self.depth.is_some()),
            ("include", !self.include.is_empty()),
            ("exclude", !self.exclude.is_empty()),
            ("follow", self.follow.is_some()),
            ("next", self.next.is_some()),
            ("detail", self.detail.is_some()),
            ("keep", !self.keep.is_empty()),
            ("cursor", self.cursor.is_some()),
            ("assets", self.assets),
            ("sitemaps", self.sitemaps),
            ("check_links", self.check_links),
            ("fragments", self.fragments),
        ];
        let (key, complaint) = match for_crawls.iter().find(|(_, given)| *given && !is_crawl) {
            Some((key, _)) => (*key, "get follows no links; use crawl"),
            None if self.script.is_some() && has_selectors_of_rows => (
                "script",
                "it makes the items, so --field, --each and --detail have no use. Call page.item()",
            ),
            None if self.filename.is_some() && is_crawl => {
                ("filename", "it names a list's files; a crawl's go to host/path")
            }
            None if self.filename.is_some() && !keeps_files => {
                ("filename", "it needs --store files")
            }
            None if self.output.is_some() && !keeps_files => {
                ("output", "it says where files go, so it needs --store files")
            }
            None if self.filename.as_ref().is_some_and(|name| name.ends_with('/')) => {
                ("filename", "it names a folder. Add {name}, or give the folder with -o")
            }
            None if self.keep_runs.is_some() && self.name.is_none() && self.every.is_none() => {
                ("keep_runs", "it needs --name or --every, to tell which jobs are the runs")
            }
            None => return Ok(()),
        };
        about(key, Err(complaint.to_owned()))
    }
}
