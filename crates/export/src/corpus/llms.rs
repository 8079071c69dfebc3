//! `llms.txt`, which lists a site's pages for a language model, and `llms-full.txt`, which holds them.

use std::fs::File;
use std::io::{self, BufWriter, Read, Seek, Write};

use futures::{StreamExt, stream};
use honeybee_bodies::files::Original;
use honeybee_core::Record;
use honeybee_extract::markup::{destination, escaped};
use sha2::Digest;

use super::{Pages, source, text};
use crate::Result;
use crate::bodies::warc::Metered;
use crate::bodies::{Folder, final_url};
use crate::lines::LineSet;

const PIECE_BYTES: u64 = 1 << 20;

type Spool = Metered<BufWriter<File>>;

pub async fn write(pages: &Pages, folder: &mut Folder) -> Result<()> {
    let Some((home, root)) = home_and_root(pages)? else { return Ok(()) };
    let spool = || tempfile::tempfile().map(|file| Metered::new(BufWriter::new(file)));
    let (mut index, mut full, entries) = (spool()?, spool()?, LineSet::new()?);
    for page in pages.iter() {
        let page = page?;
        let (title, url) = (title(&page), destination(&final_url(&page)?));
        entries.insert(&format!("{}\n{url}\n- [{title}]({url})", section(&page, &root)))?;
        write!(full, "# {title}\n\nSource: <{}>\n\n{}\n\n", source(&page), text(&page).trim_end())?;
    }

    writeln!(index, "# {}", title(&home))?;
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
    add(folder, &home, "llms.txt", index).await?;
    add(folder, &home, "llms-full.txt", full).await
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

fn title(page: &Record) -> String {
    one_line(page.title.as_deref().filter(|title| !title.is_empty()).unwrap_or(source(page)))
}

fn one_line(text: &str) -> String {
    escaped(&text.replace(char::is_control, " "))
}

async fn add(folder: &mut Folder, home: &Record, name: &str, spool: Spool) -> Result<()> {
    let (bytes, sha256) = (spool.bytes, hex::encode(spool.sha256.clone().finalize()));
    let mut file = spool.into_inner().into_inner().map_err(io::Error::from)?;
    file.rewind()?;
    let pieces = stream::iter(0..bytes.div_ceil(PIECE_BYTES)).map(move |_| {
        let mut piece = Vec::new();
        let read = (&file).take(PIECE_BYTES).read_to_end(&mut piece);
        read.map_err(|cause| honeybee_core::Error::unavailable("read a temporary file", cause))?;
        Ok(piece.into())
    });
    let original = Original { bytes: Some(bytes), sha256: Some(&sha256), ..home.into() };
    folder.add(original, name, pieces.boxed()).await
}
