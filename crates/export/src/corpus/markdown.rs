//! A file for each page's Markdown, under front matter.

use bytes::Bytes;
use futures::{StreamExt, stream};
use honeybee_bodies::files::Original;
use honeybee_core::{Record, Request, names};
use sha2::{Digest, Sha256};

use super::{Pages, source, text};
use crate::Result;
use crate::bodies::{Folder, final_url};

const START: &str = "---\nurl: ";

pub async fn write(pages: &Pages, folder: &mut Folder) -> Result<()> {
    folder.adopt(".md", START.as_bytes()).await?;
    for page in pages.iter() {
        let page = page?;
        let request = Request { url: final_url(&page)?, payload: page.request.clone() };
        let (text, name) = (document(&page), names::mirrored(&request, Some("text/html")));
        let stem = [".html", ".htm", ".md"].iter().find_map(|end| name.strip_suffix(end));
        let (bytes, sha256) = (Some(text.len() as u64), hex::encode(Sha256::digest(&text)));
        let file = Original { bytes, sha256: Some(&sha256), ..(&page).into() };
        let name = format!("{}.md", stem.unwrap_or(&name));
        folder.add(file, &name, stream::iter([Ok(text)]).boxed()).await?;
    }
    Ok(())
}

/// The Markdown under its front matter.
fn document(page: &Record) -> Bytes {
    let mut front = format!("{START}{}\n", quoted(source(page)));
    front.extend(page.title.as_ref().map(|title| format!("title: {}\n", quoted(title))));
    front.extend(page.metadata().map(|(name, value)| format!("{name}: {}\n", quoted(value))));
    front.extend(page.scrape_truncated.then_some("truncated: true\n"));
    format!("{front}---\n\n{}", text(page)).into()
}

/// A YAML string. A reader that takes front matter for Markdown finds no tag or link in it.
fn quoted(text: &str) -> String {
    let escape = |character: char| match character {
        '"' | '\\' => format!("\\{character}"),
        '<'
        | '['
        | '\0'..' '
        | '\x7f'..='\u{9f}'
        | '\u{2028}'
        | '\u{2029}'
        | '\u{fffe}'
        | '\u{ffff}' => {
            format!("\\u{:04x}", u32::from(character))
        }
        _ => character.to_string(),
    };
    format!("\"{}\"", text.chars().map(escape).collect::<String>())
}
