//! A job as users write it: flags, the keys of a job file, and the body of `POST /jobs` are all
//! this one struct. `validate` turns it into what is stored.

mod lenient;
mod secrets;
mod unattended;
mod validate;
mod values;
pub(crate) mod vars;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use honeybee_core::spec::{DeliveryMode, Kind, RobotsMode, ScopeMode, StoreMode};
use serde::Deserialize;
use serde::de::DeserializeOwned;
pub use validate::{Validated, authorities};

use self::vars::Var;
use crate::Error;

const INPUT: &str = "What to fetch";
const OUTPUT: &str = "What to keep";
const LINKS: &str = "Which links a crawl takes";
const POLITENESS: &str = "Politeness";
const LIMITS: &str = "Limits";
const REQUESTS: &str = "Requests";
const JOB: &str = "The job";

/// It has no `Debug`, because it holds secrets.
#[derive(Clone, Default, Deserialize, clap::Args)]
#[serde(default, deny_unknown_fields)]
pub struct JobRequest {
    #[arg(skip)]
    pub kind: Kind,

    /// The URLs
    #[arg(value_name = "URL")]
    #[serde(deserialize_with = "lenient::texts")]
    pub urls: Vec<String>,
    /// A list of URLs: a file, - for standard input, or an s3:// object or prefix
    #[arg(short, long, value_name = "LIST", help_heading = INPUT)]
    #[serde(deserialize_with = "lenient::texts")]
    pub input: Vec<String>,
    /// Fills {NAME} in the URLs with each of a,b,c or 1..20 or 0..90:10 or @FILE
    #[arg(long, value_name = "NAME=VALUES", help_heading = INPUT, hide_short_help = true)]
    #[serde(deserialize_with = "vars::deserialize")]
    pub var: Vec<Var>,
    /// The list's column of URLs, by name or number [default: found by name or content]
    #[arg(long, value_name = "NAME", help_heading = INPUT, hide_short_help = true)]
    #[serde(deserialize_with = "lenient::text")]
    url_column: Option<String>,
    /// The list's column of MD5, SHA-1 or SHA-256 digests; a mismatch fails the URL
    #[arg(long, value_name = "NAME", help_heading = INPUT, hide_short_help = true)]
    checksum_column: Option<String>,
    /// Pass over lines that are no URL, rather than refuse the job
    #[arg(long, help_heading = INPUT, hide_short_help = true)]
    skip_invalid: bool,

    /// Where files go: a folder or s3://BUCKET/PREFIX [default: here; on a stack, its bucket]
    #[arg(short, long, value_name = "DIR", help_heading = OUTPUT)]
    pub output: Option<String>,
    /// How bodies are kept [default: files for get or with -o, warc for crawl]
    #[arg(long, value_parser = word::<StoreMode>(&["files", "warc", "none"]), help_heading = OUTPUT)]
    pub store: Option<StoreMode>,
    /// Names a list's files from {seq}, {name}, {stem}, {ext}, {host} and its columns
    #[arg(long, value_name = "TEMPLATE", help_heading = OUTPUT, hide_short_help = true)]
    filename: Option<String>,
    /// Scrapes a field: SEL is CSS, CSS@attr, or json: and a JSONPath; NAME[] takes all matches
    #[arg(long, value_name = "NAME=SEL", help_heading = OUTPUT)]
    #[serde(deserialize_with = "lenient::fields")]
    field: Vec<String>,
    /// Reads the fields once for each match, into items
    #[arg(long, value_name = "SEL", help_heading = OUTPUT, hide_short_help = true)]
    each: Option<String>,
    /// Keeps each page's main content as Markdown, in its record
    #[arg(long, help_heading = OUTPUT, hide_short_help = true)]
    markdown: bool,

    /// How far from the start URL to go [default: path; host with --follow or --next]
    #[arg(long, value_parser = word::<ScopeMode>(&["path", "host", "domain", "any"]), help_heading = LINKS)]
    scope: Option<ScopeMode>,
    /// The most links to follow from the start URL
    #[arg(long, value_name = "N", help_heading = LINKS)]
    depth: Option<u32>,
    /// Take only links that match one of these regular expressions
    #[arg(long, value_name = "RE", help_heading = LINKS, hide_short_help = true)]
    #[serde(deserialize_with = "lenient::texts")]
    include: Vec<String>,
    /// Leave out links that match
    #[arg(long, value_name = "RE", help_heading = LINKS, hide_short_help = true)]
    #[serde(deserialize_with = "lenient::texts")]
    exclude: Vec<String>,
    /// Take only the links that this selects
    #[arg(long, value_name = "SEL", help_heading = LINKS, hide_short_help = true)]
    follow: Option<String>,
    /// Selects the link to the next page, which costs no depth
    #[arg(long, value_name = "SEL", help_heading = LINKS, hide_short_help = true)]
    next: Option<String>,
    /// Also fetch images, styles, scripts and fonts, from any host
    #[arg(long, help_heading = LINKS, hide_short_help = true)]
    assets: bool,
    /// Also take the URLs in the site's sitemaps
    #[arg(long, help_heading = LINKS, hide_short_help = true)]
    sitemaps: bool,
    /// Also test images, scripts and the links that leave the scope, without following them
    #[arg(long, help_heading = LINKS, hide_short_help = true)]
    check_links: bool,

    /// Connections to each host [default: 4]
    #[arg(long, value_name = "N", help_heading = POLITENESS)]
    per_host: Option<u32>,
    /// Requests a second to each host; 0 is no limit [default: 10; 1 with --var]
    #[arg(long, value_name = "N", help_heading = POLITENESS, allow_negative_numbers = true)]
    rate: Option<f64>,
    /// Whether robots.txt and nofollow count [default: obey for crawl, ignore for get]
    #[arg(long, value_parser = word::<RobotsMode>(&["obey", "ignore"]), help_heading = POLITENESS, hide_short_help = true)]
    robots: Option<RobotsMode>,

    /// Stop after requesting this many URLs
    #[arg(long, value_name = "N", help_heading = LIMITS)]
    pub max_pages: Option<u64>,
    /// Stop after running this long, such as 90s or 2h
    #[arg(long, value_name = "TIME", help_heading = LIMITS, hide_short_help = true)]
    #[serde(deserialize_with = "lenient::text")]
    max_time: Option<String>,
    /// Stop when the estimated AWS cost reaches this
    #[arg(long, value_name = "USD", help_heading = LIMITS, hide_short_help = true)]
    max_cost: Option<f64>,
    /// How many of the URLs given may fail with exit status 0 [default: 0]
    #[arg(long, value_name = "N|N%", help_heading = LIMITS, hide_short_help = true)]
    #[serde(deserialize_with = "lenient::text")]
    max_failures: Option<String>,
    /// The largest body, after decoding; 0 is no limit [default: 32MiB for crawl, none for get]
    #[arg(long, value_name = "SIZE", help_heading = LIMITS, hide_short_help = true)]
    #[serde(deserialize_with = "lenient::text")]
    max_size: Option<String>,

    /// The longest wait for a response, or for its next KiB [default: 30s]
    #[arg(long, value_name = "TIME", help_heading = REQUESTS, hide_short_help = true)]
    #[serde(deserialize_with = "lenient::text")]
    timeout: Option<String>,
    /// Further tries after a failure that may pass [default: 3]
    #[arg(long, value_name = "N", help_heading = REQUESTS, hide_short_help = true)]
    retries: Option<u32>,
    /// Runs each page's scripts in Chromium first
    #[arg(long, help_heading = REQUESTS, hide_short_help = true)]
    render: bool,
    /// Renders each page until this CSS selector matches
    #[arg(long, value_name = "SEL", help_heading = REQUESTS, hide_short_help = true)]
    wait_for: Option<String>,
    /// A header for the start URLs' origins only
    #[arg(long, short = 'H', value_name = "NAME: VALUE", help_heading = REQUESTS, hide_short_help = true)]
    #[serde(deserialize_with = "lenient::headers")]
    header: Vec<String>,
    /// A header for one host
    #[arg(long, num_args = 2, value_names = ["HOST", "NAME: VALUE"], help_heading = REQUESTS, hide_short_help = true)]
    #[serde(deserialize_with = "lenient::headers_by_host")]
    header_for: Vec<String>,
    /// A cookies.txt file, as browsers' extensions, curl and wget write it
    #[arg(long, value_name = "FILE", help_heading = REQUESTS, hide_short_help = true)]
    pub cookies: Option<String>,
    /// The User-Agent header, which is also the name that robots.txt is read for
    #[arg(long, value_name = "TEXT", help_heading = REQUESTS, hide_short_help = true)]
    user_agent: Option<String>,
    /// An http://, https:// or socks5h:// proxy for every request
    #[arg(long, value_name = "URL", help_heading = REQUESTS, hide_short_help = true)]
    proxy: Option<String>,
    /// A PEM file of certificate authorities to trust beside the system's
    #[arg(long, value_name = "FILE", help_heading = REQUESTS, hide_short_help = true)]
    pub ca_cert: Option<String>,

    /// A name to call the job by; NAME~1 is the run before
    #[arg(long, help_heading = JOB, hide_short_help = true)]
    name: Option<String>,
    /// Compares each page with an earlier job's, and downloads only what has changed
    #[arg(long, value_name = "JOB", help_heading = JOB, hide_short_help = true)]
    pub since: Option<String>,
    /// Repeats the job, each run --since the last: an interval such as 1h, or a cron expression
    #[arg(long, value_name = "SCHEDULE", help_heading = JOB, hide_short_help = true)]
    pub every: Option<String>,
    /// Makes a signed call to this URL when the job ends
    #[arg(long, value_name = "URL", help_heading = JOB, hide_short_help = true)]
    pub webhook: Option<String>,
    /// The key that signs that call [default: HONEYBEE_WEBHOOK_SECRET]
    #[arg(long, value_name = "whsec_…", help_heading = JOB, hide_short_help = true)]
    pub webhook_secret: Option<String>,
    /// Whether a dead worker's URLs are fetched again, or recorded as lost [default: at-least-once]
    #[arg(long, value_parser = word::<DeliveryMode>(&["at-least-once", "at-most-once"]), help_heading = JOB, hide_short_help = true)]
    delivery: Option<DeliveryMode>,
    /// How many batches may run at once [default: 16; on a stack, one for each hundred sites]
    #[arg(long, value_name = "N", help_heading = JOB, hide_short_help = true)]
    lanes: Option<u16>,
}

impl JobRequest {
    /// Reads the keys of a job file or a request. An error names the key at fault.
    pub fn from_json(mut value: serde_json::Value) -> Result<Self, Error> {
        let Some(keys) = value.as_object_mut() else {
            return Err(Error::Invalid("a job is an object with keys such as \"urls\"".into()));
        };
        keys.retain(|_, value| !value.is_null());
        serde_path_to_error::deserialize(value).map_err(|error| {
            let (key, cause) = (error.path().to_string(), error.inner().to_string());
            let known =
                cause.strip_prefix("unknown field").and_then(|c| c.split_once(", expected"));
            Error::Invalid(match known {
                Some((_, known)) => match closest(&key, known.split('`').skip(1).step_by(2)) {
                    Some(meant) => format!("unknown key {key:?}. Did you mean {meant:?}?"),
                    None => {
                        format!("unknown key {key:?}. The keys are the long flags, with _ for -")
                    }
                },
                None => format!("{key}: {cause}"),
            })
        })
    }

    /// Whether pages are to be loaded in a browser.
    pub fn renders(&self) -> bool {
        self.render || self.wait_for.is_some()
    }

    /// How bodies are kept, once the defaults are applied.
    pub fn store_mode(&self) -> StoreMode {
        let wants_files = self.kind == Kind::Get || self.output.is_some();
        self.store.unwrap_or(if wants_files { StoreMode::Files } else { StoreMode::Warc })
    }
}

fn closest<'a>(typed: &str, known: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let typed: String = typed.to_lowercase().chars().take(64).collect();
    let scored = known.map(|key| (strsim::damerau_levenshtein(&typed, key), key));
    scored.min().filter(|(distance, _)| *distance <= 2).map(|(_, key)| key)
}

/// A flag whose values are the words by which `T` is stored.
fn word<T>(words: &'static [&'static str]) -> impl TypedValueParser<Value = T>
where
    T: DeserializeOwned + Clone + Send + Sync + 'static,
{
    PossibleValuesParser::new(words).try_map(|word| serde_json::from_value(word.into()))
}
