//! `--proxy env`. The command puts the variables into the request, since a worker has its own.

use honeybee_core::spec::Proxies;
use url::Url;

use super::{JobRequest, secrets};

const VARIABLES: [&str; 4] = ["http_proxy", "https_proxy", "all_proxy", "no_proxy"];

impl JobRequest {
    /// As for curl, a name in lower case outranks the same in capitals.
    pub fn read_proxy_variables(&mut self, read: impl Fn(&str) -> Option<String>) {
        if self.proxy.as_deref().is_some_and(is_env) {
            let line = |name: &str| {
                let values = [read(name), read(&name.to_uppercase())].into_iter().flatten();
                let value =
                    values.map(|it| it.replace('\n', ",")).find(|it| !it.trim().is_empty())?;
                Some(format!("{name}={value}\n"))
            };
            let lines: String = VARIABLES.into_iter().filter_map(line).collect();
            self.proxy = Some(lines).filter(|lines| !lines.is_empty());
        }
    }
}

fn is_env(text: &str) -> bool {
    text.eq_ignore_ascii_case("env")
}

/// One proxy for all URLs, or else the rules that choose one.
pub fn parse(text: &str) -> Result<(Option<Url>, Option<Proxies>), String> {
    if is_env(text) {
        return Err("the API reads no variables. Give the proxy's URL".into());
    }
    let value = |name: &str| {
        let mut pairs = text.lines().filter_map(|line| line.split_once('='));
        pairs.find(|(own, _)| own.trim().eq_ignore_ascii_case(name)).map(|(_, value)| value.trim())
    };
    if VARIABLES.into_iter().all(|name| value(name).is_none()) {
        return Ok((Some(secrets::proxy(text)?), None));
    }
    let proxy = |own| {
        let found = [own, "all_proxy"].into_iter().find_map(|name| Some((name, value(name)?)));
        let parse =
            |(name, url): (&str, _)| secrets::proxy(url).map_err(|why| format!("{name}: {why}"));
        found.map(parse).transpose()
    };
    let except = value("no_proxy").unwrap_or_default().to_owned();
    Ok((None, Some(Proxies { http: proxy("http_proxy")?, https: proxy("https_proxy")?, except })))
}
