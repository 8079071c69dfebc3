//! The secret that a portable Bee, or `serve`, asks of its callers.

use http::HeaderMap;
use http::header::AUTHORIZATION;
use sha2::{Digest, Sha256};

/// A token's digest. Comparing digests takes no longer for a guess that starts right.
#[derive(Clone, Copy)]
pub struct Bearer([u8; 32]);

impl Bearer {
    pub fn new(token: &str) -> Self {
        Self(Sha256::digest(token).into())
    }

    pub fn is_offered_in(self, headers: &HeaderMap) -> bool {
        let offered =
            headers.get(AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
        offered.is_some_and(|(scheme, token)| {
            scheme.eq_ignore_ascii_case("bearer") && Self::new(token.trim()).0 == self.0
        })
    }
}
