//! Tells, by its words, a URL that would end the session.

use std::sync::LazyLock;

use regex::Regex;
use url::{Position, Url};

static WORDS: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?x)
        (?: (?i: logout | logoff | signout | signoff | abmelden | ausloggen | deconnexion )
          # In two words, it must not be the end of `catalog-out`.
          | (?: (?: ^ | [^A-Za-z] ) (?i: log | sign ) | Log | Sign ) (?: [-_+] | %20 ) (?i: out | off )
          | (?i: end [-_]? session | cerrar [-_]? sesion ) )
        (?: [^a-z] | $ )";
    Regex::new(pattern).expect("the pattern is well formed")
});

/// The icon of a logout link often has its name.
const STATIC_FILES: [&str; 8] = [".css", ".gif", ".ico", ".jpg", ".js", ".png", ".svg", ".webp"];

pub fn is_logout(url: &Url) -> bool {
    WORDS.is_match(&url[Position::BeforePath..Position::AfterQuery])
        && !STATIC_FILES.iter().any(|extension| url.path().ends_with(extension))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_logout_is_told_from_words_that_only_hold_its_letters() {
        let is = |path: &str| is_logout(&format!("http://logout.test{path}").parse().unwrap());
        for path in [
            "/admin/logout/",
            "/users/sign_out",
            "/Account/LogOff",
            "/wp-login.php?action=logout&_wpnonce=1",
            "/w/index.php?title=Special:UserLogout",
            "/log-out.aspx",
            "/doLogoutAction",
            "/oidc/end_session",
            "/abmelden",
        ] {
            assert!(is(path), "{path}");
        }
        for path in [
            "/",
            "/login",
            "/catalog-outlet",
            "/blog-out",
            "/log-output",
            "/design-office",
            "/logouts",
            "/icons/logout.svg",
        ] {
            assert!(!is(path), "{path}");
        }
    }
}
