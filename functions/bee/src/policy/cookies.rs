//! A lane's cookies, kept as RFC 6265 says, and within Chromium's limits.
//!
//! A browser evicts the cookies that it has had longest, and its user logs in again. A crawl
//! cannot, so this jar ranks a site's cookies by how likely they are to be a login.

use std::cmp::Reverse;
use std::collections::HashSet;

use cookie_store::{Cookie, CookieDomain, CookieExpiration};
use honeybee_core::Timestamp;
use honeybee_core::spec::{self, Header};
use honeybee_net::browsing::BrowserCookie;
use honeybee_net::date;
use honeybee_net::headers::text;
use http::header::{COOKIE, SET_COOKIE};
use http::{HeaderMap, HeaderValue};
use lru::LruCache;
use parking_lot::Mutex;
use url::Url;

const MAX_COOKIE_BYTES: usize = 4096;
/// nginx and Apache refuse a header line of over 8 KiB. The user's own cookies go even so.
const MAX_HEADER_BYTES: usize = 8000;
/// Beyond the first number of each pair, cookies are evicted down to the second. The user's own
/// are neither counted nor evicted.
const SITE_COOKIES: (usize, usize) = (180, 150);
const ALL_COOKIES: (usize, usize) = (3300, 3000);
/// A session begins with a visit, so a site's first cookies are kept, up to this many and this size.
const FIRST_COOKIES: usize = 16;
const FIRST_BYTES: usize = 2048;
const LOGIN_WORDS: [&str; 8] = ["auth", "csrf", "jwt", "log", "sess", "sid", "token", "user"];

type Stored = Cookie<'static>;

pub struct Jar {
    /// Those of `--cookies`. One that a server has given a new value is still the user's.
    given: HashSet<Identity>,
    /// The names in the user's own `Cookie` headers.
    typed: HashSet<String>,
    state: Mutex<State>,
}

struct State {
    /// Each site's cookies, the oldest first.
    sites: LruCache<String, Vec<Stored>>,
    count: usize,
    changed: bool,
}

/// A cookie's domain, path and name. It replaces any other that has the same.
type Identity = [String; 3];

fn identity(cookie: &Stored) -> Identity {
    [String::from(&cookie.domain), String::from(&cookie.path), cookie.name().to_owned()]
}

/// The most worth keeping comes first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    Given,
    First,
    /// By the signs of a login that it has, and then the newest.
    Later(Reverse<([bool; 3], usize)>),
}

impl Jar {
    pub fn new(given: &[spec::Cookie], headers: &[Header], remembered: Option<&[Stored]>) -> Self {
        let given = given.iter().filter_map(|it| Cookie::parse(it.header.clone(), &it.url).ok());
        let given: Vec<Stored> = given.collect();
        let mut state = State { sites: LruCache::unbounded(), count: 0, changed: false };
        // A file may have two lines for one cookie, of which the last counts.
        let mut seen = HashSet::new();
        let cookies = remembered.unwrap_or(&given).iter().rev();
        let cookies: Vec<_> = cookies.filter(|cookie| seen.insert(identity(cookie))).collect();
        for cookie in cookies.into_iter().rev() {
            let site = site(&String::from(&cookie.domain)).to_owned();
            state.sites.get_or_insert_mut(site, Vec::new).push(cookie.clone());
            state.count += 1;
        }
        let typed = headers.iter().filter(|header| header.name == COOKIE.as_str());
        let typed = typed.flat_map(|header| pairs(&header.value)).map(|pair| name(pair).to_owned());
        Self {
            given: given.iter().map(identity).collect(),
            typed: typed.collect(),
            state: Mutex::new(state),
        }
    }

    fn is_given(&self, cookie: &Stored) -> bool {
        !self.given.is_empty() && self.given.contains(&identity(cookie))
    }

    /// The `Cookie` header for `url`: what the user `typed` for it, less what the site has since
    /// replaced or deleted, and then the jar's, those with longer paths first.
    pub fn header(&self, url: &Url, typed: &str) -> String {
        let mut state = self.state.lock();
        let cookies = state.sites.get(site(url.host_str().unwrap_or_default()));
        let mut cookies: Vec<_> =
            cookies.into_iter().flatten().filter(|it| it.matches(url)).collect();
        let is_current = |pair: &&str| cookies.iter().all(|cookie| cookie.name() != name(pair));
        let typed: Vec<String> = pairs(typed).filter(is_current).map(String::from).collect();

        cookies.retain(|cookie| !cookie.is_expired());
        let mut room = MAX_HEADER_BYTES.saturating_sub(typed.iter().map(|it| it.len() + 2).sum());
        let mut sent = self.ranked(cookies.iter().copied());
        sent.retain(|(rank, position)| {
            let size = size(cookies[*position]);
            let is_sent = size <= room || *rank == Rank::Given;
            room = room.saturating_sub(if is_sent { size } else { 0 });
            is_sent
        });
        sent.sort_by_key(|&(_, position)| (Reverse(cookies[position].path.len()), position));
        let sent = sent.iter().map(|&(_, position)| cookies[position].name_value());
        let sent = sent.map(|(name, value)| format!("{name}={value}"));
        typed.into_iter().chain(sent).collect::<Vec<_>>().join("; ")
    }

    /// The positions of one site's cookies, in the order of their ranks.
    fn ranked<'a>(&self, cookies: impl Iterator<Item = &'a Stored>) -> Vec<(Rank, usize)> {
        let (mut earlier, mut earlier_bytes) = (0, 0);
        let mut rank = |position, cookie: &Stored| {
            if self.is_given(cookie) {
                return Rank::Given;
            }
            let is_first = earlier < FIRST_COOKIES && earlier_bytes < FIRST_BYTES;
            earlier += 1;
            earlier_bytes += size(cookie);
            let name = cookie.name().to_ascii_lowercase();
            let signs = [
                self.typed.contains(cookie.name()),
                LOGIN_WORDS.iter().any(|word| name.contains(word)),
                cookie.http_only() == Some(true),
            ];
            if is_first { Rank::First } else { Rank::Later(Reverse((signs, position))) }
        };
        let ranked = cookies.enumerate().map(|(position, it)| (rank(position, it), position));
        let mut ranked: Vec<_> = ranked.collect();
        ranked.sort();
        ranked
    }

    pub fn store(&self, url: &Url, headers: &HeaderMap, now: Timestamp) {
        let own_site = site(url.host_str().unwrap_or_default());
        for header in headers.get_all(SET_COOKIE).iter().filter(|h| h.len() <= MAX_COOKIE_BYTES) {
            // One for `co.uk` would go to every site under it.
            let is_own = |cookie: &Stored| site(&String::from(&cookie.domain)) == own_site;
            let Some(cookie) = parse(&text(header.as_bytes()), url, now).filter(is_own) else {
                continue;
            };
            let state = &mut *self.state.lock();
            let cookies = state.sites.get_or_insert_mut(own_site.to_owned(), Vec::new);
            state.count -= cookies.len();
            self.insert(cookies, cookie);
            state.count += cookies.len();
            state.changed = true;
            if cookies.is_empty() {
                state.sites.pop(own_site);
            }
            if state.count > ALL_COOKIES.0 + self.given.len() {
                self.evict_sites(state);
            }
        }
    }

    fn insert(&self, cookies: &mut Vec<Stored>, cookie: Stored) {
        let is_same =
            |old: &Stored| old.name() == cookie.name() && identity(old) == identity(&cookie);
        match cookies.iter().position(is_same) {
            Some(position) if position < FIRST_COOKIES => cookies[position] = cookie,
            position => {
                position.map(|position| cookies.remove(position));
                cookies.push(cookie);
            }
        }
        // A cookie that has expired stays if it stands for the end of one that the user typed.
        cookies.retain(|cookie| !cookie.is_expired() || self.typed.contains(cookie.name()));
        if cookies.len() > SITE_COOKIES.0 {
            let mut ranked = self.ranked(cookies.iter());
            ranked.retain(|(rank, _)| *rank != Rank::Given);
            if ranked.len() > SITE_COOKIES.0 {
                let mut evicted: Vec<_> = ranked[SITE_COOKIES.1..].iter().map(|it| it.1).collect();
                evicted.sort_unstable();
                evicted.into_iter().rev().for_each(|position| drop(cookies.remove(position)));
            }
        }
    }

    /// Forgets what the sites have set that were asked longest ago.
    fn evict_sites(&self, State { sites, count, .. }: &mut State) {
        let mut users_own = Vec::new();
        while *count > ALL_COOKIES.1 + self.given.len()
            && let Some((site, mut cookies)) = sites.pop_lru()
        {
            *count -= cookies.len();
            cookies.retain(|cookie| self.is_given(cookie));
            *count += cookies.len();
            users_own.extend((!cookies.is_empty()).then_some((site, cookies)));
        }
        for (site, cookies) in users_own {
            sites.put(site, cookies);
        }
    }

    /// Those of a page's site, for a browser.
    pub fn of_site(&self, url: &Url) -> Vec<BrowserCookie> {
        let mut state = self.state.lock();
        let cookies =
            state.sites.get(site(url.host_str().unwrap_or_default())).into_iter().flatten();
        let convert = |cookie: &Stored| BrowserCookie {
            name: cookie.name().to_owned(),
            value: cookie.value().to_owned(),
            domain: match &cookie.domain {
                CookieDomain::Suffix(domain) if url.domain().is_some() => format!(".{domain}"),
                domain => domain.into(),
            },
            path: String::from(&cookie.path),
            secure: cookie.secure() == Some(true),
            http_only: cookie.http_only() == Some(true),
        };
        cookies.filter(|cookie| !cookie.is_expired()).map(convert).collect()
    }

    /// Takes in what a browser's page has done to its cookies.
    pub fn store_changes(&self, changes: &[spec::Cookie], now: Timestamp) {
        for spec::Cookie { url, header } in changes {
            let header =
                HeaderValue::from_bytes(header.as_bytes()).map(|value| (SET_COOKIE, value));
            self.store(url, &header.into_iter().collect(), now);
        }
    }

    /// In an order that [`Jar::new`] restores.
    pub fn all(&self) -> Vec<Stored> {
        self.state.lock().sites.iter().rev().flat_map(|(_, cookies)| cookies).cloned().collect()
    }

    /// The name and value of each, which tell whether a response has set anything new.
    pub fn pairs(&self) -> String {
        let mut pairs: Vec<_> = self.all().iter().map(|it| it.stripped().to_string()).collect();
        pairs.sort();
        pairs.join("; ")
    }

    /// All the cookies, if a server has changed any.
    pub fn changed(&self) -> Option<Vec<Stored>> {
        let is_changed = self.state.lock().changed;
        is_changed.then(|| self.all())
    }
}

/// A new session's cookies, and the `earlier` ones of the sites that it has none for.
pub fn replace_sites(mut earlier: Vec<Stored>, session: Vec<Stored>) -> Vec<Stored> {
    let site_of = |cookie: &Stored| site(&String::from(&cookie.domain)).to_owned();
    let renewed: HashSet<String> = session.iter().map(site_of).collect();
    earlier.retain(|cookie| !renewed.contains(&site_of(cookie)));
    earlier.extend(session);
    earlier
}

/// The library reads only a few spellings of `Expires`, and browsers read many.
fn parse(header: &str, url: &Url, now: Timestamp) -> Option<Stored> {
    let mut cookie = Cookie::parse(header.to_owned(), url).ok()?;
    let attributes = header.split(';').skip(1).filter_map(|attribute| attribute.split_once('='));
    let dates = attributes.filter(|(name, _)| name.trim().eq_ignore_ascii_case("expires"));
    if let (None, Some(date)) = (cookie.max_age(), dates.filter_map(|it| date::parse(it.1)).last())
    {
        cookie.expires = CookieExpiration::from(date.since(now).as_secs());
    }
    Some(cookie)
}

/// The registrable domain, or all of a name that has none.
fn site(host: &str) -> &str {
    psl::domain_str(host).unwrap_or(host)
}

fn pairs(header: &str) -> impl Iterator<Item = &str> {
    header.split(';').map(str::trim).filter(|pair| !pair.is_empty())
}

fn name(pair: &str) -> &str {
    pair.split_once('=').map_or("", |(name, _)| name.trim_end())
}

/// What a cookie adds to a header.
fn size(cookie: &Stored) -> usize {
    cookie.name().len() + cookie.value().len() + "=; ".len()
}

#[cfg(test)]
mod tests {
    use std::time::SystemTime;

    use super::*;

    const PAGE: &str = "http://www.shop.co.uk/";

    fn set(jar: &Jar, url: &str, header: &str) {
        let headers = [(SET_COOKIE, header.parse().unwrap())].into_iter().collect();
        jar.store(&url.parse().unwrap(), &headers, SystemTime::now().into());
    }

    fn sent(jar: &Jar, url: &str) -> String {
        jar.header(&url.parse().unwrap(), "")
    }

    fn next_step(jar: &Jar, given: &[spec::Cookie], headers: &[Header]) -> Jar {
        let stored = serde_json::to_string(&jar.changed()).unwrap();
        Jar::new(given, headers, Some(&serde_json::from_str::<Vec<_>>(&stored).unwrap()))
    }

    #[test]
    fn cookies_reach_their_own_site_only_and_outlive_the_step() {
        let jar = Jar::new(&[], &[], None);
        for header in
            ["own=1", "site=2; Domain=shop.co.uk", "all=3; Domain=co.uk", "deep=4; Path=/a"]
        {
            set(&jar, PAGE, header);
        }
        let jar = next_step(&jar, &[], &[]);
        assert_eq!(sent(&jar, "http://www.shop.co.uk/a/b"), "deep=4; own=1; site=2");
        assert_eq!(sent(&jar, "http://img.shop.co.uk/"), "site=2");
        assert_eq!(sent(&jar, "http://other.co.uk/"), "");
    }

    #[test]
    fn a_jar_of_format_1_loads() {
        let stored = r#"[{"raw_cookie": "id=1; HttpOnly", "path": ["/", false],
            "domain": {"HostOnly": "www.shop.co.uk"}, "expires": "SessionEnd"}]"#;
        let jar = Jar::new(&[], &[], Some(&serde_json::from_str::<Vec<_>>(stored).unwrap()));
        assert_eq!(sent(&jar, PAGE), "id=1");
    }

    #[test]
    fn a_flood_costs_neither_the_users_cookie_nor_a_login_nor_the_newest() {
        let given = [spec::Cookie { url: PAGE.parse().unwrap(), header: "mine=1".into() }];
        for value in ["1".to_owned(), "x".repeat(900)] {
            let mut jar = Jar::new(&given, &[], None);
            set(&jar, PAGE, "first=1");
            for number in 0..400 {
                set(&jar, PAGE, &format!("c{number}={value}"));
                if number == 100 {
                    for header in ["mine=2", "PHPSESSID=1", "k=1; HttpOnly"] {
                        set(&jar, PAGE, header);
                    }
                    jar = next_step(&jar, &given, &[]);
                }
            }
            let header = sent(&jar, PAGE);
            assert!(
                header.len() <= MAX_HEADER_BYTES && jar.state.lock().count <= SITE_COOKIES.0 + 1
            );
            for pair in ["mine=2", "first=1", "PHPSESSID=1", "k=1", &format!("c399={value}")] {
                assert!(pairs(&header).any(|sent| sent == pair), "{pair}");
            }
        }
    }

    #[test]
    fn a_full_jar_forgets_the_sites_that_are_not_in_use() {
        let given =
            [spec::Cookie { url: "http://own.test/".parse().unwrap(), header: "a=1".into() }];
        let jar = Jar::new(&given, &[], None);
        set(&jar, PAGE, "a=1");
        for number in 0..4000 {
            set(&jar, &format!("http://s{number}.test/"), "a=1");
            assert_eq!(sent(&jar, PAGE), "a=1");
        }
        let urls = ["http://own.test/", "http://s0.test/", "http://s3999.test/"];
        assert_eq!(urls.map(|url| sent(&jar, url)), ["a=1", "", "a=1"]);
        assert!(jar.changed().unwrap().len() <= ALL_COOKIES.0 + 1);
    }

    #[test]
    fn a_site_replaces_and_deletes_a_typed_cookie() {
        let value = "s=old; t=old; u=old";
        let typed = [Header {
            host: None,
            scheme: None,
            name: "cookie".into(),
            value: value.into(),
            is_fallback: false,
        }];
        let jar = Jar::new(&[], &typed, None);
        set(&jar, PAGE, "s=new");
        set(&jar, PAGE, "t=; Max-Age=0");
        let jar = next_step(&jar, &[], &typed);
        assert_eq!(jar.header(&PAGE.parse().unwrap(), value), "u=old; s=new");
    }

    #[test]
    fn a_cookie_ends_by_its_age_or_else_by_any_spelling_of_its_date() {
        for (attributes, expected) in [
            ("Expires=Thu, 01 Jan 1970 00:00:00 UTC", ""),
            ("expires = Jan 5 2001 1:02:03", ""),
            ("Expires=Fri, 31 Dec 9999 23:59:59 UTC", "a=2"),
            ("Expires=never", "a=2"),
            ("Max-Age=1000; Expires=Thu, 01 Jan 1970 00:00:00 UTC", "a=2"),
        ] {
            let jar = Jar::new(&[], &[], None);
            set(&jar, PAGE, "a=1");
            set(&jar, PAGE, &format!("a=2; {attributes}"));
            assert_eq!(sent(&next_step(&jar, &[], &[]), PAGE), expected, "{attributes}");
        }
    }
}
