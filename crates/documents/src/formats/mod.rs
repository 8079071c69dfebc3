//! Converts each kind of document. All of this runs in the confined process.

mod escape;
mod losses;
mod office;
mod pdf;
mod text;

use honeybee_core::unconverted::MarkdownReason::Damaged;
use honeybee_core::unconverted::Unconverted;
use honeybee_extract::limits::{MAX_MARKDOWN_BYTES, MAX_TITLE_CHARS};
use honeybee_extract::{Document, decode_text, stated_metadata};
use pulldown_cmark::{Event, HeadingLevel, Parser, Tag, TagEnd};

use crate::kind::Kind;
use crate::protocol::Reply;

const MAX_ERROR_CHARS: usize = 300;
/// What programs put there when the author has given no title.
const STOCK_TITLES: [&str; 4] =
    ["untitled", "(anonymous)", "powerpoint presentation", "word document"];

pub fn convert(kind: Kind, document: &Document) -> Reply {
    losses::listen();
    let converted = match kind {
        Kind::Pdf => pdf::convert(document.body).map(escaped),
        Kind::Office | Kind::Container => office::convert(kind, document.body).map(escaped),
        Kind::Markdown => Ok(text::markdown(&decode_text(document))),
        Kind::Text => Ok(text::plain(&decode_text(document))),
        Kind::Mislabelled => Err(mislabelled(document.body)),
    };
    let mut reply = converted.unwrap_or_else(Reply::from);
    reply.truncated |= text::cut(&mut reply.markdown, MAX_MARKDOWN_BYTES);

    let is_real = |it: &String| !it.is_empty() && !STOCK_TITLES.contains(&&*it.to_lowercase());
    let tidy = |title: String| Some(one_line(&title, MAX_TITLE_CHARS)).filter(is_real);
    let title = reply.title.and_then(tidy).or_else(|| tidy(opening_heading(&reply.markdown)?));
    let unconverted = reply.unconverted.or_else(losses::first);
    let unconverted = unconverted.map(|it| it.reason.because(one_line(&it.error, MAX_ERROR_CHARS)));
    let stated = stated_metadata(reply.author.as_deref(), reply.date.as_deref());
    Reply { title, author: stated.author, date: stated.date, unconverted, ..reply }
}

fn escaped(reply: Reply) -> Reply {
    Reply { markdown: escape::markup(text::normalised(&reply.markdown)), ..reply }
}

fn mislabelled(body: &[u8]) -> Unconverted {
    let what = match body.trim_ascii_start().first() {
        None => "is empty",
        Some(b'<') => "is HTML or XML, perhaps an error page",
        Some(_) => "does not start as one",
    };
    Damaged.because(format!("it is called a document, but {what}"))
}

/// The text of the first block, if that is a heading of the first level.
fn opening_heading(markdown: &str) -> Option<String> {
    let mut events = Parser::new(markdown);
    let Event::Start(Tag::Heading { level: HeadingLevel::H1, .. }) = events.next()? else {
        return None;
    };
    let inside = events.take_while(|event| !matches!(event, Event::End(TagEnd::Heading(_))));
    let texts = inside.filter_map(|event| match event {
        Event::Text(text) | Event::Code(text) => Some(text.into_string()),
        Event::SoftBreak => Some(" ".to_owned()),
        _ => None,
    });
    Some(texts.collect())
}

fn one_line(text: &str, most_chars: usize) -> String {
    let words = text.split(|it: char| it.is_ascii_whitespace() || it.is_control());
    let words: Vec<_> = words.filter(|word| !word.is_empty()).collect();
    words.join(" ").chars().take(most_chars).collect()
}
