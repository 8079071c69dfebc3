//! Checks that the options for files have something to act on.

use honeybee_core::Spec;
use honeybee_core::spec::{Kind, StoreMode};

use super::values::about;
use crate::Error;

pub fn check(spec: &Spec) -> Result<(), Error> {
    let (is_crawl, keeps_files) = (spec.kind == Kind::Crawl, spec.store == StoreMode::Files);
    let is_in_bucket = spec.output.as_ref().is_some_and(|place| place.starts_with("s3://"));
    let judges_pages = is_crawl && spec.keep.is_empty();
    let unkept = "a crawl passes through pages, so name the URLs to judge with --keep";
    let is_paced = spec.limit_rate.is_some();
    let faults = [
        ("expect", spec.expect.is_some() && judges_pages, unkept),
        ("min_size", spec.min_size.is_some() && judges_pages, unkept),
        (
            "min_size",
            spec.min_size.zip(spec.max_size).is_some_and(|(least, most)| least > most),
            "it is above --max-size, so no body could pass",
        ),
        (
            "content_disposition",
            spec.content_disposition && is_crawl,
            "a crawl's files go to host/path; use get",
        ),
        ("content_disposition", spec.content_disposition && !keeps_files, "it needs --store files"),
        ("remote_time", spec.remote_time && !keeps_files, "it needs --store files"),
        (
            "remote_time",
            spec.remote_time && is_in_bucket,
            "S3 gives each object its own time. The records have last_modified",
        ),
        (
            "split",
            spec.split.is_some() && is_crawl,
            "a crawl needs its connections for pages; use get",
        ),
        ("split", spec.split.is_some() && spec.render, "a page that is rendered cannot be split"),
        ("limit_rate", is_paced && spec.render, "it cannot slow a browser down. Use --rate"),
        (
            "limit_rate",
            is_paced && spec.lanes != Some(1),
            "it holds for one lane, so leave --lanes out",
        ),
    ];
    match faults.into_iter().find(|(_, is_found, _)| *is_found) {
        Some((key, _, complaint)) => about(key, Err(complaint.to_owned())),
        None => Ok(()),
    }
}
