//! `llms.txt`, which lists a site's pages for a language model, and `llms-full.txt`, which holds them.

use std::io::Write;

use honeybee_core::Record;
use honeybee_extract::markup::{block_marker, destination, escaped};
use pulldown_cmark::{CodeBlockKind, Event, Tag};

use super::{Pages, name, source, text};
use crate::Result;
use crate::bodies::{Folder, final_url, spool};
use crate::lines::LineSet;

pub async fn write(pages: &Pages, folder: &mut Folder) -> Result<()> {
    let Some((home, root)) = home_and_root(pages)? else { return Ok(()) };
    let (mut index, mut full, entries) = (spool::new()?, spool::new()?, LineSet::new()?);
    for page in pages.iter() {
        let page = page?;
        let title = one_line(name(&page).unwrap_or(source(&page)));
        let (url, text) = (destination(&final_url(&page)?), text(&page).trim_end());
        // Many a site gives every page the same description.
        let notes = page.description.as_deref().filter(|_| page.description != home.description);
        let notes = notes.map(|notes| format!(": {}", one_line(notes))).unwrap_or_default();
        entries.insert(&format!("{}\n{url}\n- [{title}]({url}){notes}", section(&page, &root)))?;
        let closing = open_fence(text).map(|fence| format!("\n{fence}")).unwrap_or_default();
        write!(full, "# {title}\n\nSource: <{}>\n\n{text}{closing}\n\n", source(&page))?;
    }

    let site = home.title.as_deref().filter(|title| !title.is_empty()).or(name(&home));
    writeln!(index, "# {}", one_line(site.unwrap_or(source(&home))))?;
    if let Some(mut summary) = home.description.as_deref().map(one_line) {
        if let Some(at) = block_marker(&summary) {
            summary.insert(at, '\\');
        }
        write!(index, "\n> {summary}\n")?;
    }
    let mut open = None;
    entries.for_each(|entry| {
        let mut parts = entry.split('\n');
        let (section, line) =
            (parts.next().unwrap_or_default(), parts.next_back().unwrap_or_default());
        if open.replace(section.to_owned()).as_deref() != Some(section) {
            let name = if section.is_empty() { "Pages".to_owned() } else { escaped(section) };
            write!(index, "\n## {name}\n\n")?;
        }
        Ok(writeln!(index, "{line}")?)
    })?;
    folder.add_spool((&home).into(), "llms.txt", index).await?;
    folder.add_spool((&home).into(), "llms-full.txt", full).await
}

/// The page that names the site, and the longest folder that all pages are in.
fn home_and_root(pages: &Pages) -> Result<Option<(Record, String)>> {
    let rank = |page: &Record| (page.depth, page.seq.unwrap_or(u64::MAX));
    let mut found: Option<(Record, String)> = None;
    for page in pages.iter() {
        let page = page?;
        let (home, root) = found.get_or_insert_with(|| (page.clone(), place(&page).to_owned()));
        let shared = root.bytes().zip(place(&page).bytes()).take_while(|(a, b)| a == b).count();
        root.truncate(root[..shared].rfind('/').map_or(0, |at| at + 1));
        if rank(&page) < rank(home) {
            *home = page;
        }
    }
    Ok(found)
}

/// A page's host and path, which are ASCII.
fn place(page: &Record) -> &str {
    let url = source(page).split('?').next().unwrap_or_default();
    url.split_once("://").map_or(url, |(_, place)| place)
}

/// The folder under `root` that a page is in; empty for a page of `root` itself.
fn section<'a>(page: &'a Record, root: &str) -> &'a str {
    place(page)[root.len()..].split_once('/').map_or("", |(folder, _)| folder)
}

/// The fence of a code block that the text leaves open. The pages after it would be read as code.
fn open_fence(text: &str) -> Option<&str> {
    let (mut events, mut depth) = (super::parse(text).into_offset_iter(), 0);
    let start = events.find_map(|(event, range)| {
        let is_fenced = matches!(event, Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(_))));
        let is_last = is_fenced && depth == 0 && range.end == text.len();
        depth += i32::from(matches!(event, Event::Start(_)));
        depth -= i32::from(matches!(event, Event::End(_)));
        is_last.then_some(range.start)
    })?;
    let block = text[start..].trim_start();
    let mark = block.chars().next()?;
    let fence = &block[..block.len() - block.trim_start_matches(mark).len()];
    let last = block.rsplit_once('\n').map_or("", |(_, line)| line.trim_start());
    (!last.starts_with(fence) || last.contains(|it| it != mark)).then_some(fence)
}

fn one_line(text: &str) -> String {
    escaped(&text.replace(char::is_control, " "))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_fence_that_would_outlast_its_page_is_open() {
        for (text, fence) in [
            ("a\n\n```c\nb", Some("```")),
            ("~~~~\n~~~", Some("~~~~")),
            ("```", Some("```")),
            ("```\na\n```", None),
            ("```\na\n```\n\nb", None),
            ("> ```\n> a", None),
        ] {
            assert_eq!(open_fence(text), fence, "{text}");
        }
    }
}
