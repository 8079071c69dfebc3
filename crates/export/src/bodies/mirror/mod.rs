//! A copy of a site that opens from disk: each link to what was fetched leads to its file.

mod names;

use futures::TryStreamExt;
use honeybee_bodies::files::Original;
use honeybee_core::media_type;
use honeybee_extract::{Document, relink};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use self::names::{Names, is_linkable};
use super::{Export, Folder, REPEATED, final_url, is_html, sha256_of};
use crate::Result;

/// The links of a larger page were never read.
const MAX_PAGE_BYTES: usize = 50 << 20;
const START_PAGE: &str = "index.html";

#[derive(Default)]
pub struct Totals {
    pub files: u64,
    /// References to images, styles and the like that the job does not have.
    pub missing_assets: u64,
    /// Pages with `<script type=module>`, which browsers refuse to load from disk.
    pub with_modules: u64,
    /// Pages that were too large to rewrite.
    pub unchanged: u64,
}

pub async fn write(export: &Export<'_>, folder: &mut Folder) -> Result<Totals> {
    let names = Names::assign(export).await?;
    let (mut records, mut totals, mut start) = (export.bodies(), Totals::default(), None);
    while let Some(stored) = records.try_next().await? {
        let (record, url) = (&stored.record, final_url(&stored.record)?);
        if !is_linkable(record) {
            export.leave_out("fetched by another method than GET");
            continue;
        }
        let Some(name) = names.claim(url.as_str())? else {
            export.leave_out(REPEATED);
            continue;
        };
        let content_type = record.content_type.as_deref();
        let is_css = content_type.and_then(media_type::essence).is_some_and(|it| it == "text/css");
        let has_links = is_html(record) || is_css;
        let body = if has_links { export.whole_body(&stored, MAX_PAGE_BYTES).await? } else { None };
        let original = Original { url: url.as_str(), payload: None, ..record.into() };
        if let Some(body) = body {
            let mut fault = Ok(());
            let relinked = relink(&Document::new(&url, content_type, &body), &mut |link| {
                let found = names.of(link.as_str()).map_err(|error| fault = Err(error));
                Some(relative(&name, &found.ok()??))
            });
            fault?;
            totals.missing_assets += relinked.missing_assets;
            totals.with_modules += u64::from(relinked.has_modules);
            folder.add_bytes(original, &name, relinked.body).await?;
        } else {
            let sha256 = match &record.sha256 {
                Some(sha256) => sha256.clone(),
                None => sha256_of(export.body(&stored).await?).await?,
            };
            totals.unchanged += u64::from(has_links);
            let original = Original { sha256: Some(&sha256), ..original };
            folder.add(original, &name, export.body(&stored).await?).await?;
        }
        totals.files += 1;
        if is_html(record) {
            let rank = (record.depth, record.seq.unwrap_or(u64::MAX), name);
            start = start.into_iter().chain([rank]).min();
        }
    }
    if let Some((.., name)) = start {
        let link = relative(START_PAGE, &name);
        let page = format!(
            "<!doctype html>\n<meta http-equiv=\"refresh\" content=\"0; url={link}\">\n<a href=\"{link}\">{link}</a>\n"
        );
        folder.add_bytes(Original::named("export:start"), START_PAGE, page.into()).await?;
    }
    Ok(totals)
}

/// The URL of the file `to`, as the file `from` would write it. It needs no quoting anywhere.
fn relative(from: &str, to: &str) -> String {
    const ESCAPED: &AsciiSet =
        &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'/');
    let slashes = from.match_indices('/').map(|(at, _)| at + 1);
    let shared = slashes.take_while(|&end| to.starts_with(&from[..end])).last().unwrap_or(0);
    let up = "../".repeat(from[shared..].matches('/').count());
    format!("{up}{}", utf8_percent_encode(&to[shared..], ESCAPED))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_link_climbs_only_to_the_folder_that_both_files_share() {
        for (from, to, link) in [
            ("h/a/b.html", "h/a/c.html", "c.html"),
            ("h/a/b.html", "h/ab/c d#.png", "../ab/c%20d%23.png"),
            ("h/a.html", "cdn/x.css", "../cdn/x.css"),
            ("index.html", "h/index.html", "h/index.html"),
        ] {
            assert_eq!(relative(from, to), link);
        }
    }
}
