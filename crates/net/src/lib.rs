//! Makes one request, and reads the parts of HTTP that surround it. It depends on `core`.
//!
//! A [`Transport`] takes a request and gives a response. [`HttpClient`] is the network itself.
//! [`render`] wraps another transport in Chromium, and [`portable`] reaches one on another machine.
//! Nothing here retries, follows a redirect or reads robots.txt: the Bee decides those.

pub mod browsing;
mod client;
pub mod coding;
pub mod date;
pub mod disposition;
mod dns;
pub mod guard;
pub mod header_text;
pub mod headers;
pub mod packed;
mod pools;
pub mod portable;
pub mod render;
mod tls;
mod transport;

pub use client::HttpClient;
pub use transport::{Pieces, Render, Request, Response, Route, Transport, Upload};
