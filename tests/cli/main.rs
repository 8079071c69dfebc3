//! The real binary, on a local hive, against sites on loopback.
//!
//! Where time matters, these tests assert only that Honeybee waited, which a slow machine cannot
//! make false.

#[path = "../support/mod.rs"]
mod support;

mod api;
mod bees;
mod broken;
mod caveats;
mod changes;
mod check;
mod checking;
mod corpus;
mod crashes;
mod crawling;
mod datasets;
mod depth;
mod details;
mod documents;
mod downloading;
mod examples;
mod export;
mod faults;
mod fields;
mod generated;
mod guard;
mod hostile;
mod keeping;
mod large;
mod limits;
mod links;
mod login;
mod login_django;
mod manual;
mod markdown;
mod mirror;
mod paging;
mod politeness;
mod posting;
mod public_data;
mod purpose;
mod real_site;
mod redirects;
mod render;
mod render_actions;
mod render_auto;
mod render_state;
mod requests;
mod results;
mod runs;
mod scripts;
mod secrets;
mod since;
mod split;
mod steering;
mod strain;
mod tables;
mod tls;
mod transfers;
mod unattended;
mod vars;
mod watching;
mod web;

use std::io::Write;

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

/// One URL a line, for the paths `/0` to `/{count - 1}`.
fn list(site: &support::Site, count: usize) -> String {
    (0..count).map(|number| site.url(format!("/{number}\n"))).collect()
}
