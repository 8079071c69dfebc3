//! Checks a request and applies its defaults, once, before anything is stored.

use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use honeybee_core::job::Tolerance;
use honeybee_core::lane::MAX_LANES;
use honeybee_core::settings::Limits;
use honeybee_core::spec::{
    DeliveryMode, HostLimits, Kind, RobotsMode, ScopeMode, Secrets, Spec, StoreMode,
};
use honeybee_core::{Hive, names};
use honeybee_extract::{Reader, Selectors};
use rustls_pki_types::CertificateDer;
use rustls_pki_types::pem::PemObject;

use super::values::{duration, size, tolerance, within};
use super::{JobRequest, secrets};
use crate::Error;

const CRAWL_MAX_SIZE: u64 = 32 << 20;
const MAX_TIMEOUT: Duration = Duration::from_secs(3600);
const MAX_TIME: Duration = Duration::from_secs(366 * 24 * 3600);
const MAX_NAME_BYTES: usize = 100;
const MAX_OUTPUT_BYTES: usize = 300;
/// Every step reads these options, so they must stay small.
const MAX_OPTION_BYTES: usize = 1 << 20;

pub struct Validated {
    /// Its `lists`, `secrets` and `since` are still to be filled in.
    pub spec: Spec,
    pub secrets: Secrets,
    pub name: Option<String>,
    pub limits: Limits,
    pub max_failures: Tolerance,
}

/// Names the option that a complaint is about, as a flag and as a key.
pub(super) fn about<T>(key: &str, checked: Result<T, String>) -> Result<T, Error> {
    let flag = key.replace('_', "-");
    let also = if flag == key { String::new() } else { format!(" ({key})") };
    checked.map_err(|complaint| Error::Invalid(format!("--{flag}{also}: {complaint}")))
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
        let is_crawl = self.kind == Kind::Crawl;
        let secrets = self.secrets(hive)?;
        let for_start = secrets.headers.iter().filter(|header| header.host.is_none());
        let credential =
            for_start.map(|header| &header.name).find(|name| secrets::is_credential(name));
        let selects_links = self.follow.is_some() || self.next.is_some();
        // A template is most often aimed at a search page, which is dear to serve.
        let rate = self.rate.unwrap_or(if self.var.is_empty() { 10.0 } else { 1.0 });
        let spec = Spec {
            kind: self.kind,
            lists: Vec::new(),
            url_column: self.url_column.clone(),
            checksum_column: self.checksum_column.clone(),
            skip_invalid: self.skip_invalid,
            host_limits: HostLimits {
                connections: about("per_host", within(self.per_host.unwrap_or(4), 1, 4096))?,
                interval: about("rate", interval(rate))?,
            },
            robots: self.robots.unwrap_or(if is_crawl {
                RobotsMode::Obey
            } else {
                RobotsMode::Ignore
            }),
            lanes: optional("lanes", self.lanes, |lanes| within(lanes, 1, MAX_LANES))?,
            delivery: self.delivery.unwrap_or(DeliveryMode::AtLeastOnce),
            user_agent: about(
                "user_agent",
                user_agent(self.user_agent.as_deref().unwrap_or(honeybee_core::PRODUCT)),
            )?,
            timeout: about(
                "timeout",
                duration(self.timeout.as_deref().unwrap_or("30s"), MAX_TIMEOUT),
            )?,
            retries: about("retries", within(self.retries.unwrap_or(3), 0, 100))?,
            max_size: optional("max_size", self.max_size.as_deref(), size)?
                .unwrap_or(is_crawl.then_some(CRAWL_MAX_SIZE)),
            authorities: optional("ca_cert", self.ca_cert.as_deref(), authorities)?,
            secrets: None,
            credential_header: credential.cloned(),
            store: self.store_mode(),
            output: optional("output", self.output.as_deref(), |place| output(hive, place))?,
            filename: optional("filename", self.filename.clone(), filename)?,
            scope: self.scope.unwrap_or(if selects_links {
                ScopeMode::Host
            } else {
                ScopeMode::Path
            }),
            depth: self.depth,
            include: about("include", patterns(&self.include))?,
            exclude: about("exclude", patterns(&self.exclude))?,
            follow: self.follow.clone(),
            next: self.next.clone(),
            assets: self.assets,
            sitemaps: self.sitemaps,
            check_links: self.check_links,
            fields: self.field.clone(),
            each: self.each.clone(),
            markdown: self.markdown,
            render: self.renders(),
            wait_for: optional("wait_for", self.wait_for.clone(), wait_for)?,
            since: None,
        };
        let stored = serde_json::to_vec(&(&spec, &secrets.headers)).expect("a spec is plain data");
        if stored.len() > MAX_OPTION_BYTES {
            return Err(Error::Invalid("the job's options come to over 1 MiB; use fewer".into()));
        }
        let Spec { fields, each, follow, next, .. } = spec.clone();
        Reader::new(&Selectors { fields, each, follow, next }, spec.assets)
            .map_err(|error| Error::Invalid(error.to_string()))?;

        let limits = Limits {
            pages: optional("max_pages", self.max_pages, |pages| within(pages, 1, 1 << 40))?,
            time: optional("max_time", self.max_time.as_deref(), |time| duration(time, MAX_TIME))?,
            usd: optional("max_cost", self.max_cost, |usd| within(usd, 1e-9, 1e9))?,
        };
        let max_failures =
            about("max_failures", tolerance(self.max_failures.as_deref().unwrap_or("0")))?;
        let name = optional("name", self.name.clone(), name)?;
        Ok(Validated { spec, secrets, name, limits, max_failures })
    }

    /// An option that would do nothing is a mistake that the user wants to hear of.
    fn check_combinations(&self) -> Result<(), Error> {
        let is_crawl = self.kind == Kind::Crawl;
        let keeps_files = self.store_mode() == StoreMode::Files;
        let for_crawls = [
            ("scope", self.scope.is_some()),
            ("depth", self.depth.is_some()),
            ("include", !self.include.is_empty()),
            ("exclude", !self.exclude.is_empty()),
            ("follow", self.follow.is_some()),
            ("next", self.next.is_some()),
            ("assets", self.assets),
            ("sitemaps", self.sitemaps),
            ("check_links", self.check_links),
        ];
        let (key, complaint) = match for_crawls.iter().find(|(_, given)| *given && !is_crawl) {
            Some((key, _)) => (*key, "get follows no links; use crawl"),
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
            None => return Ok(()),
        };
        about(key, Err(complaint.to_owned()))
    }

    fn secrets(&self, hive: &Hive) -> Result<Secrets, Error> {
        let for_start = self.header.iter().map(|line| about("header", secrets::header(None, line)));
        let for_hosts = self.header_for.as_chunks().0.iter();
        let for_hosts =
            for_hosts.map(|[host, line]| about("header_for", secrets::header(Some(host), line)));
        let cookies = optional("cookies", self.cookies.as_deref(), |text| {
            secrets::cookies(text, hive.now())
        })?;
        Ok(Secrets {
            headers: for_start.chain(for_hosts).collect::<Result<_, _>>()?,
            cookies: cookies.unwrap_or_default(),
            proxy: optional("proxy", self.proxy.as_deref(), secrets::proxy)?,
            webhook: self.endpoint()?,
        })
    }
}

fn interval(rate: f64) -> Result<Duration, String> {
    if rate == 0.0 {
        return Ok(Duration::ZERO);
    }
    Ok(Duration::from_secs_f64(1.0 / within(rate, 0.0001, 1e6)?))
}

fn user_agent(text: &str) -> Result<String, String> {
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

fn output(hive: &Hive, place: &str) -> Result<String, String> {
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

fn filename(template: String) -> Result<String, String> {
    let stays_inside = !template.starts_with('/') && template.split('/').all(|part| part != "..");
    match names::placeholders(&template) {
        None => Err("a brace has no partner. An example is '{seq}.{ext}'".into()),
        Some(_) if template.is_empty() || !stays_inside => {
            Err("it must name a file inside the folder that -o names".into())
        }
        Some(_) => Ok(template),
    }
}

fn wait_for(selector: String) -> Result<String, String> {
    let as_follow = Selectors { follow: Some(selector.clone()), ..Selectors::default() };
    if selector.starts_with("json:") || Reader::new(&as_follow, false).is_err() {
        return Err(format!("{selector:?} is not a CSS selector such as '.results li'"));
    }
    Ok(selector)
}

fn patterns(patterns: &[String]) -> Result<Vec<String>, String> {
    match regex::RegexSet::new(patterns) {
        Ok(_) => Ok(patterns.to_vec()),
        Err(error) => Err(format!("it takes a regular expression, such as '\\.pdf$'. {error}")),
    }
}

fn name(name: String) -> Result<String, String> {
    let fits = (1..=MAX_NAME_BYTES).contains(&name.len());
    if !fits || name.contains(|c: char| c == '~' || c.is_control()) {
        return Err(format!("a name is one line of up to {MAX_NAME_BYTES} bytes, without ~"));
    }
    Ok(name)
}
