//! The links that do not work, each with the places where it stands.

mod judge;

use honeybee_core::caveat::{self, Caveat};
use honeybee_core::crawl::LeftOut;
use honeybee_core::{Hive, Job, Spec, spec};
use serde::{Deserialize, Serialize};

pub use self::judge::{Judge, Leniency};
use crate::{Findings, Result};

#[derive(Debug, Serialize, Deserialize)]
pub struct BrokenLink {
    pub url: String,
    /// `None` if no server answered.
    pub status: Option<u16>,
    /// A record's reason, or a [`Flaw`](honeybee_core::hypertext::Flaw).
    pub reason: Option<String>,
    pub error: Option<String>,
    /// Every page that holds the link, sorted. A URL that the user gave may have none.
    pub pages: Vec<String>,
    pub places: Vec<Place>,
}

/// Where a link stands. Only a link check keeps lines and texts, and only of HTML and Markdown.
#[derive(Debug, Serialize, Deserialize)]
pub struct Place {
    pub page: String,
    pub line: Option<u32>,
    pub text: Option<String>,
}

/// The broken links and assets, sorted by URL. A URL that was skipped, or whose host only limited
/// our rate, is not broken but unjudged. A job that has not ended may yet find more.
pub async fn broken(hive: &Hive, job: &Job, leniency: Leniency) -> Result<Findings<BrokenLink>> {
    let mut judge = Judge::new(leniency)?;
    judge.add_job(hive, job).await?;
    judge.finish()
}

/// Whether the job is a crawl that has not seen a single link.
pub fn has_read_nothing(job: &Job) -> bool {
    job.kind == spec::Kind::Crawl && job.counts.fetched + job.counts.unchanged == 0
}

fn caveats(job: &Job, spec: &Spec) -> Vec<Caveat> {
    let kind = caveat::Kind::NotTested;
    let mut caveats = Vec::new();
    if has_read_nothing(job) && spec.check != Some(spec::Check::Links) {
        caveats.push(Caveat::new(kind, 0, "No page was read, so no link was tested."));
    }
    if spec.extract.check_links {
        let unmeant = job.counts.left_out.iter().filter(|(why, _)| **why != LeftOut::Excluded);
        caveats.extend(unmeant.map(|(&why, &links)| {
            let left_out = Caveat::left_out(why, links);
            Caveat { kind, message: format!("Not tested: {}", left_out.message), ..left_out }
        }));
    } else if spec.check.is_none() {
        let message = "Only the URLs that the job fetched were tested.";
        caveats.push(Caveat::new(kind, 0, message).cured_by("check_links"));
    }
    caveats.extend(caveat::of_report(job));
    caveats
}
