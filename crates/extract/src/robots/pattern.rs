//! Matches the path of a rule against a URL, however either spells its characters
//! (RFC 9309, sections 2.2.2 and 2.2.3).

use honeybee_core::urls::normalise_escapes;
use serde::{Deserialize, Serialize};
use url::{Position, Url};

const DELIMITERS: &[u8] = b":/?[]@!&()+,;=";

/// The path of a rule in normal form, where `*` is always a wildcard and `$` always the end.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(transparent)]
pub(super) struct Pattern(String);

impl Pattern {
    /// `None` if no URL could match: an empty rule, or one that does not start at the root.
    pub fn new(path: &[u8]) -> Option<Pattern> {
        if !matches!(path, [b'/' | b'*', ..]) {
            return None;
        }
        let (path, end) = path.strip_suffix(b"$").map_or((path, ""), |path| (path, "$"));
        let mut pattern = String::with_capacity(path.len());
        for (index, literal) in path.split(|&byte| byte == b'*').enumerate() {
            if index > 0 {
                pattern.push('*');
            }
            normalise_escapes(&mut pattern, literal, DELIMITERS);
        }
        Some(Pattern(with_plain_query(&pattern) + end))
    }

    /// The longer of two matching patterns decides.
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Takes the first place where each literal fits. That never rules out a match, so there is
    /// no going back, and the time is linear.
    pub fn matches(&self, target: &Target) -> bool {
        // Most rules differ from a path within their first few bytes.
        let start = self.0.bytes().take_while(|byte| !b"*$?".contains(byte));
        if start.zip(target.normal.bytes()).any(|(own, other)| own != other) {
            return false;
        }
        let text = if self.0.contains('?') { &target.plain_query } else { &target.normal };
        let (pattern, is_anchored) =
            self.0.strip_suffix('$').map_or((&*self.0, false), |p| (p, true));
        let mut literals = pattern.split('*');
        let Some(mut rest) = literals.next().and_then(|first| text.strip_prefix(first)) else {
            return false;
        };
        if is_anchored {
            let Some(last) = literals.next_back() else { return rest.is_empty() };
            let Some(middle) = rest.strip_suffix(last) else { return false };
            rest = middle;
        }
        literals.all(|literal| {
            let at = memchr::memmem::find(rest.as_bytes(), literal.as_bytes());
            at.map(|at| rest = &rest[at + literal.len()..]).is_some()
        })
    }
}

/// The path and query of a URL, ready to be matched.
pub(super) struct Target {
    normal: String,
    /// For the patterns that say where the query starts.
    plain_query: String,
}

impl Target {
    pub fn new(url: &Url) -> Target {
        let mut normal = String::new();
        let path = &url[Position::BeforePath..Position::AfterQuery];
        normalise_escapes(&mut normal, path.as_bytes(), DELIMITERS);
        Target { plain_query: with_plain_query(&normal), normal }
    }
}

/// In a query `:` and `/` delimit nothing, and the RFC's examples equate them with their escapes.
fn with_plain_query(normal: &str) -> String {
    match normal.split_once('?') {
        Some((path, query)) => format!("{path}?{}", query.replace("%3A", ":").replace("%2F", "/")),
        None => normal.to_owned(),
    }
}
