//! What the tests of the whole system share: sites on loopback, and a folder to run commands in.

mod sandbox;
mod site;

pub use sandbox::{Process, Sandbox};
use sha2::{Digest, Sha256};
pub use site::{Hit, Reply, Site};

pub fn sha256(bytes: impl AsRef<[u8]>) -> String {
    hex::encode(Sha256::digest(bytes))
}

/// Waits for something that is sure to happen. The limit only turns a hang into a failure.
#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let started = std::time::Instant::now();
    while !holds() {
        assert!(started.elapsed().as_secs() < 600, "it never happened: {what}");
        std::thread::sleep(std::time::Duration::from_millis(25));
    }
}

pub fn json_lines(text: &str) -> Vec<serde_json::Value> {
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}
