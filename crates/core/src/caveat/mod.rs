//! What a job did not do, or may not have done as its user meant.
//!
//! The summary, `status --json`, the API, the webhook and the web page all show this one list.

mod of_job;

use serde::Serialize;
use thousands::Separable;

pub use self::of_job::{
    cut_short, of, of_report, paging_broke, shells, unfinished, unmatched, unreadable,
};
use crate::crawl::LeftOut;
use crate::unconverted::MarkdownReason;
use crate::{Outcome, Reason};

/// The words are part of the interface.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Redirected,
    Failed,
    Skipped,
    Lost,
    Stopped,
    LeftOut,
    NotCompared,
    Unmatched,
    Unreadable,
    CutShort,
    Unconverted,
    Invalid,
    Private,
    Insecure,
    Repeated,
    Unread,
    Unscheduled,
    NotKept,
    AllChanged,
    PagingBroke,
    NotRepeated,
    Mislabelled,
    Shell,
    MoreToLoad,
    RequestsFailed,
    // Only a report has these.
    NotTested,
    Unfinished,
    NoDetail,
    OnDetailPage,
    SameKey,
    NoKey,
}
serde_plain::derive_display_from_serialize!(Kind);

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Caveat {
    pub kind: Kind,
    /// The word that the records or `links_left_out` have for its cause.
    pub reason: Option<String>,
    /// How many things it is about; zero if that is not known.
    pub count: u64,
    /// Whole sentences, which name no flag and no control.
    pub message: String,
    /// An example or, for [`Kind::Redirected`], the destination.
    pub url: Option<String>,
    /// The job file's key of the option that would cure it, and its value if only one would.
    pub option: Option<&'static str>,
    pub value: Option<&'static str>,
    /// Where `message` begins to quote text that may come from a page.
    #[serde(skip)]
    pub quote_start: Option<usize>,
}

impl Caveat {
    pub fn new(kind: Kind, count: u64, message: impl Into<String>) -> Self {
        let message = message.into();
        Self {
            kind,
            reason: None,
            count,
            message,
            url: None,
            option: None,
            value: None,
            quote_start: None,
        }
    }

    /// `3 URLs timed out.` The predicate is in the past tense, and a first `were` is made to agree.
    pub fn counted(kind: Kind, count: u64, noun: &str, predicate: &str) -> Self {
        let message = match predicate.strip_prefix("were ") {
            _ if count != 1 => format!("{} {noun}s {predicate}.", count.separate_with_commas()),
            Some(rest) => format!("1 {noun} was {rest}."),
            None => format!("1 {noun} {predicate}."),
        };
        Self::new(kind, count, message)
    }

    #[must_use]
    pub fn cured_by(self, option: &'static str) -> Self {
        Self { option: Some(option), ..self }
    }

    fn cured_by_setting(self, option: &'static str, value: &'static str) -> Self {
        Self { value: Some(value), ..self.cured_by(option) }
    }

    /// Adds to the last sentence.
    fn quoting(self, quote: &str) -> Self {
        let start = self.message.trim_end_matches('.');
        Self { quote_start: Some(start.len()), message: format!("{start}{quote}."), ..self }
    }

    /// A URL may hold a key, and a page may be private.
    #[must_use]
    pub fn without_examples(mut self) -> Self {
        if let Some(start) = self.quote_start.take() {
            self.message.replace_range(start.., ".");
        }
        Self { url: None, ..self }
    }

    /// For links that a crawl did not take. No cure is offered that would crawl the whole web.
    pub fn left_out(why: LeftOut, links: u64) -> Self {
        let that = |predicate| Self {
            reason: Some(why.to_string()),
            ..Self::counted(Kind::LeftOut, links, "link", predicate)
        };
        match why {
            LeftOut::OutsidePath => {
                that("led out of the start URL's folder").cured_by_setting("scope", "host")
            }
            LeftOut::OutsideHost => {
                that("led to the site's other hosts").cured_by_setting("scope", "domain")
            }
            LeftOut::OutsideDomain => that("led to other sites"),
            LeftOut::Depth => that("led beyond the depth limit").cured_by("depth"),
            LeftOut::Excluded => that("matched a pattern to exclude").cured_by("exclude"),
            LeftOut::NotIncluded => that("matched no pattern to include").cured_by("include"),
            LeftOut::NotSelected => that("were not selected to be followed").cured_by("follow"),
            LeftOut::Nofollow => {
                that("were on pages marked nofollow").cured_by_setting("robots", "ignore")
            }
            LeftOut::Logout => that("would have logged out"),
            LeftOut::Trap => that("led into traps: growing addresses, or new session ids"),
            LeftOut::TooManyLinks => that("were beyond the limit for one page"),
            LeftOut::NotACrawl => that("were chosen by the script, but only a crawl follows links"),
        }
    }

    /// For documents whose records have this `markdown_reason`.
    pub fn unconverted(why: MarkdownReason, documents: u64) -> Self {
        let predicate = format!("{}; see markdown_error in the records", why.predicate());
        Self {
            reason: Some(why.to_string()),
            ..Self::counted(Kind::Unconverted, documents, "document", &predicate)
        }
    }

    /// For URLs whose records have this reason.
    fn of_reason(reason: Reason, urls: u64) -> Self {
        let kind = match reason.outcome() {
            _ if reason.is_stop() => Kind::Stopped,
            Outcome::Skipped => Kind::Skipped,
            Outcome::Lost => Kind::Lost,
            Outcome::Failed | Outcome::Fetched | Outcome::Unchanged => Kind::Failed,
        };
        let that = |predicate| Self {
            reason: Some(reason.to_string()),
            ..Self::counted(kind, urls, "URL", predicate)
        };
        match reason {
            Reason::HttpStatus => that("were refused by the server"),
            Reason::Timeout => that("timed out").cured_by("timeout"),
            Reason::TooLarge => that("were over the size limit").cured_by("max_size"),
            Reason::Dns => that("had a host whose name was not found"),
            Reason::Connect => that("had a host that could not be reached"),
            Reason::Certificate => {
                that("had a certificate that is not trusted").cured_by("ca_cert")
            }
            Reason::Tls => that("got no secure connection"),
            Reason::Network => that("got no valid response"),
            Reason::Truncated => that("had a body that broke off"),
            Reason::Decoding => that("had a body whose compression is damaged"),
            Reason::Redirect => that("had redirects that lead nowhere"),
            Reason::Checksum => that("had another body than the list describes"),
            Reason::FileName => that("found no free name for the file"),
            Reason::Login => that("were not opened by the login"),
            Reason::Logout => that("were redirected to a URL that would log out"),
            Reason::Poison => that("killed every worker that tried"),
            Reason::RobotsUnavailable => {
                that("had a host whose rules for robots could not be read")
            }
            Reason::Render => that("could not be loaded in the browser"),
            Reason::Script => that("made the script fail"),
            Reason::Unexpected => that("were not of the expected kind or size"),
            Reason::Excluded => that("were redirected to an excluded URL").cured_by("exclude"),
            Reason::Robots => {
                that("were forbidden by robots.txt").cured_by_setting("robots", "ignore")
            }
            Reason::PrivateAddress => that("were not on the public internet"),
            Reason::Exists => that("were downloaded by an earlier job"),
            Reason::MaxPages => that("were skipped at the page limit").cured_by("max_pages"),
            Reason::MaxTime => that("were skipped at the time limit").cured_by("max_time"),
            Reason::MaxCost => that("were skipped at the cost limit").cured_by("max_cost"),
            Reason::Cancelled => that("were still queued at the cancel"),
            Reason::OptedOut => {
                that("were opted out of the job's purpose by the site").cured_by("purpose")
            }
            Reason::WorkerDied => that("were held by a worker that died").cured_by("delivery"),
        }
    }
}
