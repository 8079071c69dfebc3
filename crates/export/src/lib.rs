//! Reads a job back out. It depends on `core` and `bodies`, for pages on `extract` and
//! `documents`, and for images on `media`.
//!
//! [`bodies`] writes folders and archives, and [`corpus`] the text of the pages. The rest makes tables:
//! a job's records, the items that it scraped, its links, those of them that are broken, and how it differs from another job.
//!
//! Each table is a [`Report`], which hands its rows to the caller one by one or writes them in a
//! [`Format`]. A report covers what its [`Job`](honeybee_core::job::Job) had recorded when that
//! value was read, so it can be made while the job runs.
//!
//! Memory does not grow with the job: sets are kept in a temporary SQLite file. That file and the
//! caller's writer are used without yielding, so a server gives a report a thread of its own.

pub mod bodies;
mod broken;
mod columns;
pub mod corpus;
mod diff;
mod error;
mod format;
mod items;
mod lines;
mod links;
mod manifests;
mod records;
mod report;
mod rows;
mod scratch;

pub use crate::broken::{BrokenLink, Judge, Leniency, Place, broken, has_read_nothing};
pub use crate::diff::{Difference, Versions, diff};
pub use crate::error::{Error, Result};
pub use crate::format::Format;
pub use crate::items::{Item, items};
pub use crate::links::{LinkedUrl, links};
pub use crate::records::{Filter, RecordFile, records};
pub use crate::report::{Findings, Report};
