//! Turns Firecrawl's options into a job's keys. Each is taken out as it is used, and one that is left
//! over refuses the request.

use std::collections::BTreeMap;
use std::sync::LazyLock;
use std::time::Duration;

use anyhow::Result;
use regex::Regex;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use crate::exit::refuse;
use crate::short_jobs;

const CRAWL_LIMIT: u64 = 10_000;
const MAP_LIMIT: usize = 5000;
const TIMEOUT_MS: u64 = 30_000;
/// Any value of these is met, since nothing is cached here, and the others only name the caller.
const ALWAYS_MET: [&str; 5] = ["maxAge", "storeInCache", "blockAds", "origin", "integration"];
/// What clients send by themselves. For any other option, that is null or false.
static DEFAULTS: LazyLock<Value> = LazyLock::new(|| {
    json!({
        "removeBase64Images": [true], "deduplicateSimilarURLs": [true], "waitFor": [0],
        "proxy": ["auto", "basic"], "parsers": [["pdf"], [{"type": "pdf"}]], "actions": [[]],
    })
});

pub struct Options(Map<String, Value>);

fn lacking(what: impl std::fmt::Display) -> anyhow::Error {
    refuse(format!("Honeybee does not support {what}. See docs/agents.md for what it does"))
}

impl Options {
    pub fn parse(body: &[u8]) -> Result<Self> {
        let object = serde_json::from_slice(body);
        object.map(Self).map_err(|cause| refuse(format!("the request is no JSON object: {cause}")))
    }

    /// With the time that the page may take.
    pub fn for_scrape(mut self, render: Value) -> Result<(Value, Duration)> {
        let mut keys = json!({"urls": [self.url()?], "retries": 0, "max_size": "50MiB"});
        let timeout = self.page_keys(&mut keys, render)?;
        self.finish().map(|()| (keys, timeout))
    }

    /// With the URLs that were passed over.
    pub fn for_batch(mut self, render: Value) -> Result<(Value, Vec<String>)> {
        let urls: Vec<String> = self.take("urls")?.ok_or_else(|| refuse("urls is missing"))?;
        let skips = self.take("ignoreInvalidURLs")?.unwrap_or(true);
        let is_kept = |url: &String| !skips || honeybee_lists::parse_address(url).is_ok();
        let (urls, invalid): (Vec<_>, _) = urls.into_iter().partition(is_kept);
        let mut keys = json!({"urls": urls, "max_size": "50MiB", "per_host": self.connections()?});
        self.page_keys(&mut keys, render)?;
        self.finish().map(|()| (keys, invalid))
    }

    pub fn for_crawl(mut self, render: Value) -> Result<Value> {
        let widths = [
            ("allowExternalLinks", "any"),
            ("allowSubdomains", "domain"),
            ("crawlEntireDomain", "host"),
        ];
        let mut scope = "path";
        for (option, wider) in widths.into_iter().rev() {
            scope = if self.is_on(option)? { wider } else { scope };
        }
        let is_of_urls = self.is_on("regexOnFullURL")?;
        let mut patterns = |option| {
            let given: Vec<String> = self.take(option)?.unwrap_or_default();
            let of_url = |pattern: String| if is_of_urls { pattern } else { on_path(&pattern) };
            anyhow::Ok(Vec::from_iter(given.into_iter().map(of_url)))
        };
        let (include, exclude) = (patterns("includePaths")?, patterns("excludePaths")?);
        let delay = self.take::<f64>("delay")?.filter(|&seconds| seconds > 0.0);
        let mut keys = json!({
            "kind": "crawl", "urls": [self.url()?], "scope": scope, "include": include,
            "exclude": exclude, "depth": self.take::<u32>("maxDiscoveryDepth")?,
            "max_pages": self.take("limit")?.unwrap_or(CRAWL_LIMIT), "sitemaps": self.sitemaps()?,
            "robots": self.is_on("ignoreRobotsTxt")?.then_some("ignore"),
            "rate": delay.map(f64::recip), "per_host": self.connections()?,
        });
        let mut of_pages = Self(self.take("scrapeOptions")?.unwrap_or_default());
        of_pages.page_keys(&mut keys, render)?;
        of_pages.finish().and(self.finish()).map(|()| keys)
    }

    /// With the words to look for, and the most links.
    pub fn for_map(mut self) -> Result<(Value, String, usize)> {
        let mut keys = short_jobs::map(&self.url()?);
        let has_subdomains = self.take("includeSubdomains")?.unwrap_or(true);
        keys["scope"] = json!(if has_subdomains { "domain" } else { "host" });
        keys["sitemaps"] = self.sitemaps()?.into();
        if let Some(most) = self.take::<u64>("timeout")? {
            keys["max_time"] = format!("{}ms", most.min(60_000)).into();
        }
        let search = self.take("search")?.unwrap_or_default();
        let limit = self.take("limit")?.unwrap_or(MAP_LIMIT);
        self.finish().map(|()| (keys, search, limit))
    }

    /// Adds what is to be made of each page. Returns the time that one may take.
    fn page_keys(&mut self, keys: &mut Value, render: Value) -> Result<Duration> {
        let (mut fields, mut store) = (Vec::new(), "none");
        let formats: Vec<Value> = self.take("formats")?.unwrap_or_default();
        for format in if formats.is_empty() { vec![json!("markdown")] } else { formats } {
            let mut format = Self(match format {
                Value::Object(settings) => settings,
                name => Map::from_iter([("type".to_owned(), name)]),
            });
            match format.take::<String>("type")?.unwrap_or_default().as_str() {
                "markdown" => keys["markdown"] = true.into(),
                "html" => fields.push("html=body | html"),
                "links" => fields.push("links[]=a@href | url"),
                "rawHtml" => store = "warc",
                "screenshot" if format.take("fullPage")? != Some(false) => {
                    keys["screenshot"] = true.into()
                }
                "screenshot" => return Err(lacking("a screenshot with fullPage false")),
                other => return Err(lacking(format_args!("the format {other:?}"))),
            }
            format.finish()?;
        }
        let content: Vec<String> = self.take("includeTags")?.unwrap_or_default();
        let remove: Vec<String> = self.take("excludeTags")?.unwrap_or_default();
        let whole = (self.take("onlyMainContent")? == Some(false)).then(|| "body".to_owned());
        if keys["markdown"] == true {
            keys["content"] = json!(Some(content.join(", ")).filter(|it| !it.is_empty()).or(whole));
            keys["remove"] = json!(remove);
        } else if !(content.is_empty() && remove.is_empty()) {
            return Err(lacking("includeTags or excludeTags without the format markdown"));
        }
        let headers: BTreeMap<String, String> = self.take("headers")?.unwrap_or_default();
        keys["header"] = headers.iter().map(|(name, value)| format!("{name}: {value}")).collect();
        let timeout = self.take("timeout")?.unwrap_or(TIMEOUT_MS);
        keys["timeout"] = format!("{timeout}ms").into();
        keys["insecure"] = self.is_on("skipTlsVerification")?.into();
        keys["render"] = if keys["screenshot"] == true { Value::Null } else { render };
        (keys["field"], keys["store"]) = (json!(fields), json!(store));
        Ok(Duration::from_millis(timeout))
    }

    fn url(&mut self) -> Result<String> {
        self.take("url")?.ok_or_else(|| refuse("url is missing"))
    }

    fn sitemaps(&mut self) -> Result<bool> {
        match self.take::<String>("sitemap")?.as_deref() {
            None | Some("include") => Ok(true),
            Some("skip") => Ok(false),
            Some(other) => Err(lacking(format_args!("sitemap {other:?}"))),
        }
    }

    /// It is an upper bound, and never makes a job less polite than its default.
    fn connections(&mut self) -> Result<Option<u32>> {
        Ok(self.take("maxConcurrency")?.filter(|&most| most < 4))
    }

    fn is_on(&mut self, option: &str) -> Result<bool> {
        Ok(self.take(option)? == Some(true))
    }

    fn take<T: DeserializeOwned>(&mut self, option: &str) -> Result<Option<T>> {
        let value = self.0.remove(option).unwrap_or_default();
        serde_json::from_value(value).map_err(|cause| refuse(format!("{option}: {cause}")))
    }

    fn finish(self) -> Result<()> {
        let is_met = |(option, value): &(String, Value)| match DEFAULTS[option].as_array() {
            _ if value.is_null() || ALWAYS_MET.contains(&option.as_str()) => true,
            Some(defaults) => defaults.contains(value),
            None => *value == false,
        };
        let left = Vec::from_iter(self.0.into_iter().filter(|it| !is_met(it)).map(|it| it.0));
        if left.is_empty() { Ok(()) } else { Err(lacking(left.join(", "))) }
    }
}

/// A pattern for a URL's path, as one for the whole URL.
fn on_path(pattern: &str) -> String {
    const ORIGIN: &str = "^https?://[^/]*";
    static ANCHOR: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(^|[|(:])\^").expect("the expression is well formed"));
    if ANCHOR.is_match(pattern) {
        return ANCHOR.replace_all(pattern, format!("${{1}}{ORIGIN}")).into_owned();
    }
    // A match that starts with a slash cannot start in the host.
    let gap = if pattern.starts_with('/') { "(?:/.*)?" } else { "/.*" };
    format!("{ORIGIN}{gap}(?:{pattern})")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_paths_pattern_never_matches_the_host() {
        for (pattern, url, matches) in [
            ("blog/.*", "https://a.test/blog/1", true),
            ("blog", "https://blog.test/1", false),
            ("/blog", "https://blog.test/en/blog", true),
            ("/blog", "https://blog.test/", false),
            ("^/a$|^/b/[^/]+$", "https://a.test/b/1", true),
            ("^/a$|^/b", "https://a.test/x/b", false),
        ] {
            assert_eq!(Regex::new(&on_path(pattern)).unwrap().is_match(url), matches, "{pattern}");
        }
    }
}
