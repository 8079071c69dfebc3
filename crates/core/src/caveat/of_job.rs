//! Finds a job's caveats in its counts.

use http::StatusCode;
use thousands::Separable;

use super::{Caveat, Kind};
use crate::compare::Compare;
use crate::counts::Counts;
use crate::outcome::Change;
use crate::unreadable::{SCRIPT, Unreadable};
use crate::{Job, Reason};

/// So many redirects to one page are worth a word, and so are a tenth of a smaller job's URLs.
const MANY_REDIRECTS: u64 = 10;

/// A job's caveats so far, with the one that is easiest to overlook first.
pub fn of(job: &Job) -> Vec<Caveat> {
    let counts = &job.counts;
    let mut caveats = redirected(counts);
    for (&reason, &urls) in &counts.reasons {
        match reason {
            Reason::HttpStatus => caveats.extend(statuses(counts, urls)),
            Reason::Script => caveats.extend(script_errors(counts, urls)),
            Reason::Login => caveats.push(not_opened(job, urls)),
            Reason::WorkerDied => caveats.push(lost(job, urls)),
            _ => caveats.push(Caveat::of_reason(reason, urls)),
        }
    }
    caveats.push(mislabelled(counts));
    caveats.push(shells(counts.shells));
    let predicate =
        "were still loading more when scrolling or clicking reached its limit of rounds or of time";
    caveats.push(
        Caveat::counted(Kind::MoreToLoad, counts.more_to_load, "page", predicate)
            .cured_by("timeout"),
    );
    let predicate = "may lack content, since the site failed a request that scripts made";
    caveats.push(Caveat::counted(Kind::RequestsFailed, counts.requests_failed, "page", predicate));
    caveats.push(paging_broke(counts));
    caveats.extend(not_repeated(job));
    caveats.extend(counts.untried.iter().map(|(&reason, &urls)| untried(reason, urls)));
    caveats.extend(counts.left_out.iter().map(|(&why, &links)| Caveat::left_out(why, links)));
    caveats.extend(not_compared(job));
    caveats.extend(all_changed(job));
    caveats.push(not_kept(counts));
    caveats.extend(unmatched(job));
    caveats.push(without_content(counts));
    caveats.extend(unreadable(&counts.unreadable));
    caveats.push(cut_short(counts));
    caveats.extend(
        counts.unconverted.iter().map(|(&why, &documents)| Caveat::unconverted(why, documents)),
    );
    caveats.push(invalid(counts));
    let predicate = "of the list led to a private address, such as one in your own network";
    caveats.push(Caveat::counted(Kind::Private, counts.private_listed, "URL", predicate));
    caveats.push(repeated(counts));
    caveats.extend(unread(job));
    caveats.retain(|caveat| caveat.count > 0);
    caveats.extend(unscheduled(job));
    let message = "No site's certificate was checked, so anyone on the way could have read or \
                   changed what was sent.";
    caveats
        .extend(job.insecure.then(|| Caveat::new(Kind::Insecure, 0, message).cured_by("insecure")));
    caveats
}

/// Those of a job's caveats that cast doubt on any report of it.
pub fn of_report(job: &Job) -> Vec<Caveat> {
    let mut caveats = of(job);
    caveats.retain(|caveat| {
        matches!(caveat.kind, Kind::Redirected | Kind::Stopped | Kind::PagingBroke)
    });
    caveats.extend(unfinished(job));
    caveats
}

/// For a job whose reports may still grow, or that never ran.
pub fn unfinished(job: &Job) -> Option<Caveat> {
    let what = match (job.has_ended(), &job.pause) {
        (true, _) if job.has_run() => return None,
        (true, _) => "never ran",
        (false, Some(_)) => "has not ended: it is paused",
        (false, None) => "has not ended, so there may be more",
    };
    Some(Caveat::new(Kind::Unfinished, job.counts.queued(), format!("Job {} {what}.", job.id)))
}

/// The pages that many URLs ended at, or else the one that a lone URL did.
fn redirected(counts: &Counts) -> Vec<Caveat> {
    let caveat = |url: &str, count, what: &str| Caveat {
        url: Some(url.to_owned()),
        ..Caveat::new(Kind::Redirected, count, format!("{what}, as when a login has expired."))
    };
    let urls = counts.recorded();
    let is_many = |count: u64| count >= urls.div_ceil(10).clamp(2, MANY_REDIRECTS);
    let ranked = counts.redirects.ranked().into_iter().filter(|(_, tally)| is_many(tally.count));
    let mut caveats = Vec::from_iter(ranked.map(|(url, tally)| {
        let [some, all] = [tally.count, urls].map(|count| count.separate_with_commas());
        caveat(url, tally.count, &format!("{some} of {all} URLs were redirected to one page"))
    }));
    if let Some(url) = counts.first_redirect.as_ref().filter(|_| counts.given == 1)
        && caveats.iter().all(|caveat| caveat.url.as_ref() != Some(url))
    {
        caveats.push(caveat(url, 1, "The job's URL was redirected to another page"));
    }
    caveats
}

/// The commonest statuses among the `urls` that failed by one, and then the rest together.
fn statuses(counts: &Counts, mut urls: u64) -> Vec<Caveat> {
    let mut caveats = Vec::new();
    for (status, tally) in counts.statuses.ranked() {
        let phrase = status.parse().ok().and_then(|code: StatusCode| code.canonical_reason());
        let predicate = format!("got {status} {}", phrase.unwrap_or_default());
        caveats.push(Caveat {
            reason: Some(Reason::HttpStatus.to_string()),
            url: tally.example.clone(),
            ..Caveat::counted(Kind::Failed, tally.count, "URL", predicate.trim_end())
        });
        urls = urls.saturating_sub(tally.count);
    }
    caveats.push(Caveat::of_reason(Reason::HttpStatus, urls));
    caveats
}

/// The commonest errors of the script among the `urls` that it failed, and then the rest together.
fn script_errors(counts: &Counts, mut urls: u64) -> Vec<Caveat> {
    let mut caveats = Vec::new();
    for (error, tally) in counts.script_errors.ranked() {
        let caveat = Caveat::of_reason(Reason::Script, tally.count).quoting(&format!(" ({error})"));
        caveats.push(Caveat { url: tally.example.clone(), ..caveat });
        urls = urls.saturating_sub(tally.count);
    }
    caveats.push(Caveat::of_reason(Reason::Script, urls));
    caveats
}

/// A site may answer a wrong password just as it does a right one.
fn not_opened(job: &Job, urls: u64) -> Caveat {
    let (mut caveat, login) = (Caveat::of_reason(Reason::Login, urls), &job.login);
    if login.failure.is_some() || login.has_proof || login.unproven() == 0 {
        return caveat;
    }
    caveat.message += " Logging in again never helped, so the password may be wrong.";
    caveat.cured_by("login_field")
}

/// No delivery mode sends a `POST` again.
fn lost(job: &Job, urls: u64) -> Caveat {
    let caveat = Caveat::of_reason(Reason::WorkerDied, urls);
    let are_posts = job.counts.unrepeatable.get(&Reason::WorkerDied) == Some(&urls);
    Caveat { option: caveat.option.filter(|_| job.idempotent || !are_posts), ..caveat }
}

pub fn shells(pages: u64) -> Caveat {
    let predicate = "had almost no text, and probably got it from scripts, which were not run";
    Caveat::counted(Kind::Shell, pages, "page", predicate).cured_by_setting("render", "auto")
}

fn mislabelled(counts: &Counts) -> Caveat {
    let predicate =
        "gave an HTML page, perhaps of an error, under the name of another kind of file";
    let caveat = Caveat::counted(Kind::Mislabelled, counts.mislabelled, "URL", predicate);
    Caveat { url: counts.first_mislabelled.clone(), ..caveat.cured_by("expect") }
}

/// Its count is zero if every list was paged to its end.
pub fn paging_broke(counts: &Counts) -> Caveat {
    let predicate = "failed, so the rest of the list, if there is more, was not reached";
    Caveat::counted(Kind::PagingBroke, counts.failed_next_pages, "next page", predicate)
}

fn not_repeated(job: &Job) -> Option<Caveat> {
    let predicate = "may have arrived and changed something, and so had no second try. A retry \
                     sends these again";
    let requests = job.counts.unrepeatable.values().sum();
    let caveat = Caveat::counted(Kind::NotRepeated, requests, "request", predicate);
    (!job.idempotent).then(|| caveat.cured_by("idempotent"))
}

/// For failed URLs that a `retry` did not get to.
fn untried(reason: Reason, urls: u64) -> Caveat {
    let why = match reason {
        Reason::MaxPages => "the job reached its page limit",
        Reason::MaxTime => "the job reached its time limit",
        Reason::MaxCost => "the job reached its cost limit",
        _ => "the job was cancelled",
    };
    let predicate = format!("were not tried again, since {why}");
    let message = Caveat::counted(Kind::Stopped, urls, "failed URL", &predicate).message;
    Caveat { message, ..Caveat::of_reason(reason, urls) }
}

fn unscheduled(job: &Job) -> Option<Caveat> {
    let message = "The schedule was stopped, so that its login is not tried again and again.";
    (job.has_ended() && job.login_stops_schedule())
        .then(|| Caveat::new(Kind::Unscheduled, 0, message).cured_by("login_field"))
}

fn not_compared(job: &Job) -> Option<Caveat> {
    let causes = match job.counts.reasons.contains_key(&Reason::OptedOut) {
        true => "the site's opt-out, a limit, a failure or a lost link",
        false => "a limit, a failure or a lost link",
    };
    let predicate =
        format!("of the earlier job could not be compared: {causes} kept this job away");
    let pages = job.has_ended().then(|| job.uncompared_pages())?;
    Some(Caveat::counted(Kind::NotCompared, pages, "page", &predicate))
}

/// Nine pages in ten do not change in earnest, but by a token or a timestamp.
fn all_changed(job: &Job) -> Option<Caveat> {
    let changed = *job.counts.changes.get(&Change::Changed)?;
    let compared = changed + job.counts.unchanged.saturating_sub(job.counts.not_kept);
    let is_nearly_all = changed > 1 && changed * 10 >= compared * 9;
    (is_nearly_all && job.compare == Compare::Body).then(|| {
        let [some, all] = [changed, compared].map(|count| count.separate_with_commas());
        let message = format!(
            "{some} of {all} pages changed, perhaps only by a token or a timestamp. Their text or \
             their fields can be compared instead."
        );
        Caveat::new(Kind::AllChanged, changed, message).cured_by("compare")
    })
}

fn not_kept(counts: &Counts) -> Caveat {
    let predicate = "were only searched for links, having matched no pattern to keep";
    let mut caveat = Caveat::counted(Kind::NotKept, counts.not_kept, "URL", predicate);
    if counts.not_kept == counts.succeeded() {
        caveat.message = "No URL matched a pattern to keep, so nothing was stored.".to_owned();
    }
    caveat.cured_by("keep")
}

fn without_content(counts: &Counts) -> Caveat {
    let predicate = "had no match for the content's selector, so Honeybee chose the content itself";
    Caveat::counted(Kind::Unmatched, counts.without_content, "page", predicate).cured_by("content")
}

/// A job that has read no page yet has given its selectors no chance.
pub fn unmatched(job: &Job) -> Option<Caveat> {
    let predicate = format!("matched nothing: {}", job.unmatched.join(", "));
    (!job.has_no_page() && !job.unmatched.is_empty()).then(|| {
        Caveat::counted(Kind::Unmatched, job.unmatched.len() as u64, "selector", &predicate)
    })
}

/// One for each field. The example is a page's text, so it is quoted and escaped.
pub fn unreadable(fields: &Unreadable) -> impl Iterator<Item = Caveat> {
    fields.0.iter().map(|(field, values)| {
        let field = if field.is_empty() { "other fields".to_owned() } else { format!("{field:?}") };
        let null = |cause| {
            let predicate = format!("of {field} became null{cause}");
            Caveat::counted(Kind::Unreadable, values.count, "value", &predicate)
        };
        let caveat = match values.filter.as_str() {
            SCRIPT => null(": the script gave NaN or an infinity"),
            filter => null("")
                .quoting(&format!(": the {filter} filter could not read {:?}", values.example)),
        };
        Caveat { url: values.url.clone(), ..caveat }
    })
}

/// Its count is zero if every page was scraped whole.
pub fn cut_short(counts: &Counts) -> Caveat {
    let predicate = "were too large to scrape whole; see scrape_truncated in the records. Smaller \
                     pages or fewer fields would fit";
    Caveat::counted(Kind::CutShort, counts.scrape_truncated, "page", predicate)
}

fn invalid(counts: &Counts) -> Caveat {
    let lines = counts.invalid.separate_with_commas();
    Caveat::new(
        Kind::Invalid,
        counts.invalid,
        format!("{lines} of the list's lines had no valid URL."),
    )
}

fn repeated(counts: &Counts) -> Caveat {
    let predicate = "repeated an earlier row's URL. A URL is fetched once, and keeps the other \
                     columns of its first row";
    Caveat::counted(Kind::Repeated, counts.taken_in.saturating_sub(counts.given), "row", predicate)
}

fn unread(job: &Job) -> Option<Caveat> {
    let parts = &job.registration.as_ref()?.unread;
    let predicate = format!(
        "of the list went unread: {}. Honeybee reads one sheet of a workbook, and no Parquet \
         column of lists or maps",
        parts.join(", ")
    );
    Some(Caveat::counted(Kind::Unread, parts.len() as u64, "part", &predicate))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn thousands_are_separated() {
        let mut counts = Counts { invalid: 1234, fetched: 20_000, ..Counts::default() };
        (0..1000).for_each(|_| counts.redirects.count("https://example.com/login", None));
        assert!(invalid(&counts).message.starts_with("1,234 of the list's lines"));
        assert!(redirected(&counts)[0].message.starts_with("1,000 of 20,000 URLs"));
        assert_eq!(
            Caveat::of_reason(Reason::Timeout, 1_000_000).message,
            "1,000,000 URLs timed out."
        );
    }
}
