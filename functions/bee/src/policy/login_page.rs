//! Where a password may go, whether the site took it, and how its login page is known again.

use std::collections::BTreeSet;

use honeybee_core::{Failure, Host, Reason};
use honeybee_extract::{Document, FormPage, Submission};
use honeybee_net::browsing::{Login, Storage};
use http::StatusCode;
use memchr::memmem;
use serde::{Deserialize, Serialize};
use url::Url;

use super::login::failed;

/// No more of a page is read for its forms.
pub const MAX_PAGE_BYTES: usize = 2 << 20;
const MAX_QUOTED_CHARS: usize = 300;
const LOGIN_WORDS: [&str; 12] = [
    "login",
    "log-in",
    "log_in",
    "logon",
    "signin",
    "sign-in",
    "sign_in",
    "auth",
    "session",
    "sso",
    "anmeld",
    "connexion",
];

/// The page on which the form was found.
#[derive(Clone, Serialize, Deserialize)]
pub struct LoginPage {
    url: Url,
    /// The names of the user's fields, and of all the form's.
    given: Vec<String>,
    names: BTreeSet<String>,
    /// If scripts built the form: what they stored once it was accepted.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub storage: Option<Storage>,
}

/// Where a chain of redirects ended.
pub struct Landing {
    pub url: Url,
    pub status: StatusCode,
    pub is_redirected: bool,
    /// Whether it came from a private address that it was allowed to come from.
    pub private: bool,
    pub page: FormPage,
    /// Its body, if that is plain text.
    pub text: Option<String>,
}

impl LoginPage {
    /// Fills in the form at which `login` has landed. The URL is where it may be sent.
    pub fn fill_in(
        login: &Url,
        landing: &Landing,
        values: &[(String, String)],
    ) -> Result<(Self, Url, Submission), Failure> {
        let given: Vec<&str> = values.iter().map(|(name, _)| name.as_str()).collect();
        let form = landing.page.login_form(&given).ok_or_else(|| no_form(landing, &given))?;
        let submission = form.submit(values);
        let action = destination(login, &landing.url, &submission).map_err(|why| failed(&why))?;
        let page = Self {
            url: landing.url.clone(),
            given: given.into_iter().map(String::from).collect(),
            names: form.names().into_iter().map(String::from).collect(),
            storage: None,
        };
        Ok((page, action, submission))
    }

    /// Whether a page that [`Self::fill_in`] refuses may get its form, or send it, by scripts.
    pub fn may_be_scripted(login: &Url, landing: &Landing, values: &[(String, String)]) -> bool {
        let given: Vec<&str> = values.iter().map(|(name, _)| name.as_str()).collect();
        let is_safe = Host::of(&landing.url).site() == Host::of(login).site()
            && (landing.url.scheme() == "https" || login.scheme() == "http");
        let is_post =
            landing.page.login_form(&given).is_some_and(|form| form.submit(values).is_post);
        landing.status.is_success() && is_safe && !is_post
    }

    pub fn after_browser(
        url: Url,
        login: Login,
        values: &[(String, String)],
    ) -> Result<Self, Failure> {
        let given: Vec<String> = values.iter().map(|(name, _)| name.clone()).collect();
        Err(match login {
            Login::Accepted(storage) => {
                return Ok(Self {
                    url,
                    names: given.iter().cloned().collect(),
                    given,
                    storage: Some(storage),
                });
            }
            Login::Rejected(alert) => {
                rejected("the site still shows its form", Some(&alert), values)
            }
            Login::AsksForCode => asks_for_code(),
            Login::NoForm(names) if names.is_empty() => {
                failed("its page has no form, even in a browser")
            }
            Login::NoForm(names) => failed(&format!(
                "its form lacks one of {}. It has these: {}",
                quotable(&given.join(", ")),
                quotable(&names.join(", "))
            )),
        })
    }

    /// Whether `url` is this page by its address alone. A home page that holds the form is not,
    /// since it has something else to show to those who have logged in.
    pub fn is_at(&self, url: &Url) -> bool {
        let is_named = |text: &str| {
            let text = text.to_ascii_lowercase();
            LOGIN_WORDS.iter().any(|word| text.contains(word))
        };
        let is_in_both = |pair| url.query_pairs().any(|other| other == pair);
        let mut named = self.url.query_pairs().filter(|it| is_named(&it.0) || is_named(&it.1));
        let is_named =
            is_named(self.url.fragment().unwrap_or(self.url.path())) || named.any(is_in_both);
        self.has_path_of(url) && is_named && url.fragment() == self.url.fragment()
    }

    fn has_path_of(&self, url: &Url) -> bool {
        fn path(url: &Url) -> &str {
            url.path().split(';').next().unwrap_or_default().trim_end_matches('/')
        }
        path(url).eq_ignore_ascii_case(path(&self.url)) && Host::of(url) == Host::of(&self.url)
    }

    pub fn is_on_site_of(&self, url: &Url) -> bool {
        Host::of(url).site() == Host::of(&self.url).site()
    }

    /// Whether a page of any address holds the login form. Few pages are parsed for it.
    pub fn is_shown_by(&self, document: &Document) -> bool {
        document.body.len() <= MAX_PAGE_BYTES
            && self.given.iter().all(|name| memmem::find(document.body, name.as_bytes()).is_some())
            && self.is_among(&FormPage::read(document))
    }

    fn given(&self) -> Vec<&str> {
        self.given.iter().map(String::as_str).collect()
    }

    /// A form to add a user may have the given fields too, but differs in its others.
    fn is_among(&self, page: &FormPage) -> bool {
        let given = self.given();
        page.forms.iter().filter(|form| form.lacks(&given).is_empty()).any(|form| {
            form.names().into_iter().eq(self.names.iter().map(String::as_str))
                || form.action().is_some_and(|action| self.is_at(&action))
        })
    }

    /// Whether the site has taken the password, which led from the page `before` to `after`.
    /// `cookies` are the jar's at each of the two.
    pub fn judge(
        &self,
        [before, after]: [&Landing; 2],
        cookies: [&str; 2],
        values: &[(String, String)],
    ) -> Result<(), Failure> {
        let Landing { url, status, is_redirected, page, text, .. } = after;
        let new_alerts = || page.alerts.iter().filter(|alert| !before.page.alerts.contains(alert));
        let error = new_alerts().find(|alert| alert.is_error);
        let has_stayed = !is_redirected || self.has_path_of(url);
        // Many a site leads those who have logged in to a page that is missing.
        let is_refusal =
            *status == StatusCode::UNAUTHORIZED || (has_stayed && !status.is_success());
        let why = if is_refusal {
            format!("the site answered {}", Failure::from_status(*status))
        } else if self.is_among(page) || (has_stayed && page.login_form(&self.given()).is_some()) {
            "the site showed its form again".to_owned()
        } else if page.forms.iter().any(|form| form.asks_for_one_time_code()) {
            return Err(asks_for_code());
        } else if cookies[1].is_empty() || (cookies[0] == cookies[1] && error.is_some()) {
            "the site set no cookie".to_owned()
        } else {
            return Ok(());
        };
        let alert = error.or(new_alerts().next()).map(|alert| &alert.text);
        let message = alert.or(text.as_ref()).or(page.title.as_ref().filter(|_| is_refusal));
        Err(rejected(&why, message, values))
    }
}

fn rejected(why: &str, message: Option<&String>, values: &[(String, String)]) -> Failure {
    let message = message.map(|text| quotable(&redacted(text, values)));
    let message = message.filter(|text| !text.is_empty());
    let message = message.map(|text| format!(", and says \"{text}\"")).unwrap_or_default();
    let error = format!(
        "the login was rejected: {why}{message}. Check the values of --login-field, which were not sent again"
    );
    Failure::new(Reason::Login, error)
}

fn asks_for_code() -> Failure {
    failed(
        "the site asks for a one-time code. Log in with a browser, and give its cookies with --cookies",
    )
}

fn no_form(landing: &Landing, given: &[&str]) -> Failure {
    let list = |names: Vec<&str>| quotable(&names.join(", "));
    failed(&match landing.page.closest_form(given).filter(|form| !form.names().is_empty()) {
        Some(form) => format!(
            "its form has no field named {}. It has these: {}",
            list(form.lacks(given)),
            list(Vec::from_iter(form.names()))
        ),
        None if !landing.status.is_success() => format!(
            "its page answered {}. Check the URL of --login",
            Failure::from_status(landing.status)
        ),
        None => "its page has no form. If a script makes the form, add --render=auto".to_owned(),
    })
}

/// Where the form on `page` goes, if a password that was given for `login` may go there.
fn destination(login: &Url, page: &Url, submission: &Submission) -> Result<Url, String> {
    let refuse = |what: &str| Err(format!("{what}, so the password was not sent"));
    let Some(action) = submission.url.as_ref().filter(|_| submission.is_post) else {
        return refuse("its form is no POST: it would put the values in a URL, or needs a script");
    };
    if action.scheme() == "http" && [login, page].iter().any(|url| url.scheme() == "https") {
        return refuse("its form leads from https to http");
    }
    let host = Host::of(action);
    if host.site() != Host::of(login).site() {
        let cure = "If that site is to have it, give its own login page as --login";
        let what = format!("its form goes to another site, {host}");
        return refuse(&what).map_err(|why| format!("{why}. {cure}"));
    }
    Ok(action.clone())
}

/// A site may repeat what was typed. A short value is taken out only where it is a whole word.
fn redacted(text: &str, values: &[(String, String)]) -> String {
    let spaced = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
    let mut values: Vec<String> = values.iter().map(|(_, value)| spaced(value)).collect();
    values.sort_by_key(|value| std::cmp::Reverse(value.len()));
    let mut text = spaced(text);
    for value in values.iter().filter(|value| !value.is_empty()).map(|it| it.to_ascii_lowercase()) {
        let lower = text.to_ascii_lowercase();
        for (start, _) in lower.rmatch_indices(&value) {
            let end = start + value.len();
            let is_in_word = lower[..start].ends_with(char::is_alphanumeric)
                || lower[end..].starts_with(char::is_alphanumeric);
            if value.len() > 3 || !is_in_word {
                text.replace_range(start..end, "…");
            }
        }
    }
    text
}

/// A site's text, short and without what a terminal would act on.
fn quotable(text: &str) -> String {
    let is_override = |it: char| matches!(it, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    text.chars().filter(|&it| !it.is_control() && !is_override(it)).take(MAX_QUOTED_CHARS).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    const FIELDS: &str = "<input name=user><input type=password name=pass>";

    fn values() -> Vec<(String, String)> {
        vec![("user".into(), "al".into()), ("pass".into(), "Hunter  2".into())]
    }

    fn landing(url: &str, status: u16, html: &str) -> Landing {
        let url = url.parse().unwrap();
        let page = FormPage::read(&Document::new(&url, Some("text/html"), html.as_bytes()));
        let (status, is_redirected) = (status.try_into().unwrap(), url.path() != "/login");
        Landing { url, status, is_redirected, private: false, page, text: None }
    }

    fn fill_in(login: &str, page: &str, form: &str) -> Result<(LoginPage, Url), String> {
        let page = landing(page, 200, &format!("<form {form}>{FIELDS}</form>"));
        let filled = LoginPage::fill_in(&login.parse().unwrap(), &page, &values());
        filled.map(|(page, action, _)| (page, action)).map_err(|failure| failure.error)
    }

    #[test]
    fn a_password_goes_only_by_post_to_the_site_that_was_named_and_never_into_the_clear() {
        let (secure, plain) = ("https://a.com/", "http://a.com/");
        for (login, page, form, expected) in [
            (secure, secure, "method=post action=//id.a.com", Ok("https://id.a.com/")),
            (plain, plain, "method=post", Ok(plain)),
            (plain, plain, "method=post action=https://a.com", Ok(secure)),
            (secure, secure, "", Err("no POST")),
            (secure, secure, "method=post action=javascript:", Err("no POST")),
            (secure, secure, "method=post action=http://a.com", Err("from https to http")),
            (secure, plain, "method=post", Err("from https to http")),
            (plain, secure, "method=post action=http://a.com", Err("from https to http")),
            (secure, secure, "method=post action=//b.com", Err("another site, b.com")),
            (secure, "https://b.com/", "method=post", Err("another site, b.com")),
        ] {
            match (fill_in(login, page, form), expected) {
                (Ok((_, action)), Ok(url)) => assert_eq!(action.as_str(), url),
                (Err(error), Err(words)) => assert!(error.contains(words), "{error}"),
                _ => panic!("{login} {page} {form}"),
            }
        }
    }

    #[test]
    fn the_login_page_is_known_by_its_address_only_if_that_says_so() {
        for (page, url, expected) in [
            ("/login/?next=/a", "/Login;jsessionid=1?next=/b", true),
            ("/login", "/login/help", false),
            ("/login", "//b.com/login", false),
            ("/index.php?do=login&back=1", "/index.php?back=2&do=login", true),
            ("/index.php?do=login&back=1", "/index.php?back=1", false),
            ("/", "/", false),
        ] {
            let page = format!("https://a.com{page}");
            let (page, _) = fill_in(&page, &page, "method=post").unwrap();
            assert_eq!(page.is_at(&page.url.join(url).unwrap()), expected, "{url}");
        }
    }

    #[test]
    fn a_rejection_is_told_from_a_welcome_and_quotes_the_site_without_the_values() {
        let url = "https://a.com/login";
        let form = format!("<p class=error>Old</p><form method=post>{FIELDS}</form>");
        let before = landing(url, 200, &form);
        let (page, _) = fill_in(url, url, "method=post").unwrap();
        let echo = format!("{form}<p role=alert>Al, also \x1b[1mxhunter 2 is wrong");
        let add_user = format!("<form action=/add>{FIELDS}<input name=mail></form>");
        let code = "<form><input autocomplete=one-time-code>";
        for (path, status, html, cookies, expected) in [
            ("/home", 200, "<p role=alert>Welcome", "s=1", None),
            ("/home", 200, &add_user, "s=2", None),
            ("/profile", 404, "", "s=2", None),
            ("/login", 200, "Welcome", "s=2", None),
            ("/login", 200, &form, "s=2", Some("its form again. Check")),
            ("/login", 200, &add_user, "s=2", Some("its form again")),
            ("/again", 200, &echo, "s=2", Some("says \"…, also [1mx… is wrong\"")),
            ("/login", 403, "<title>No</title>", "s=2", Some("403 Forbidden, and says \"No\"")),
            ("/oops", 200, "<p id=error>Locked", "s=1", Some("no cookie, and says \"Locked\"")),
            ("/home", 200, "", "", Some("no cookie")),
            ("/second", 200, code, "s=2", Some("one-time code")),
        ] {
            let after = landing(&format!("https://a.com{path}"), status, html);
            match (page.judge([&before, &after], ["s=1", cookies], &values()), expected) {
                (Ok(()), None) => {}
                (Err(failure), Some(words)) => assert!(failure.error.contains(words), "{failure}"),
                (judged, _) => panic!("{path} {html}: {judged:?}"),
            }
        }
    }
}
