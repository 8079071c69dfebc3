//! Tells whether a body is a document, by its first bytes, its media type and its URL.
//!
//! The bytes count for most: servers call a PDF `application/octet-stream`, and call their error
//! page a PDF. This runs in the worker's own process, so it parses nothing.

use honeybee_core::media_type;
use honeybee_core::unconverted::{MarkdownReason, Unconverted};
use honeybee_extract::{Document, decode_text};
use memchr::memmem;
use serde::{Deserialize, Serialize};

use crate::limits::MAX_DOCUMENT_BYTES;

/// Readers of PDF look this far for its header.
const SNIFF_BYTES: usize = 1024;

/// The container of Office 97, and of any later Office file that has a password.
pub(crate) const OLE_MAGIC: &[u8] = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1";
const ZIP_MAGIC: &[u8] = b"PK\x03\x04";
/// Where the name of a ZIP archive's first member starts, and how it does in a document.
const ZIP_NAME_OFFSET: usize = 30;
const FIRST_MEMBERS: [&str; 8] = [
    "[Content_Types].xml",
    "_rels/",
    "docProps/",
    "customXml/",
    "word/",
    "ppt/",
    "xl/",
    "mimetype",
];

/// Media types that say nothing of what a body is.
const VAGUE_TYPES: [&str; 8] = [
    "application/binary",
    "application/download",
    "application/force-download",
    "application/octet-stream",
    "application/unknown",
    "application/x-download",
    "application/zip",
    "binary/octet-stream",
];
/// How the media types of office documents start.
const OFFICE_TYPES: [&str; 11] = [
    "application/epub+zip",
    "application/msword",
    "application/rtf",
    "application/vnd.ms-excel",
    "application/vnd.ms-powerpoint",
    "application/vnd.ms-word",
    "application/vnd.oasis.opendocument.presentation",
    "application/vnd.oasis.opendocument.spreadsheet",
    "application/vnd.oasis.opendocument.text",
    "application/vnd.openxmlformats-officedocument.",
    "text/rtf",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Kind {
    Pdf,
    /// Word, PowerPoint, Excel, OpenDocument, RTF or EPUB.
    Office,
    /// It starts as an office document does, but so do some other files, and nothing calls it one.
    Container,
    Markdown,
    Text,
    /// It is called a document, and its bytes are something else.
    Mislabelled,
}

/// Whether a body of this type is worth a look. Media are taken at their word.
pub fn may_be_document(content_type: Option<&str>) -> bool {
    let essence = content_type.and_then(media_type::essence).unwrap_or_default();
    !["image/", "audio/", "video/", "font/"].iter().any(|media| essence.starts_with(media))
}

impl Kind {
    /// The body need hold only its first KiB.
    pub fn of(document: &Document) -> Option<Self> {
        if !may_be_document(document.content_type) {
            return None;
        }
        let head = &document.body[..document.body.len().min(SNIFF_BYTES)];
        let (label, by_name) = (Self::labelled(document), Self::named(document));
        let is_called = |kind| label == Some(kind) || by_name == Some(kind);
        if head.trim_ascii_start().starts_with(b"%PDF-")
            || (label == Some(Self::Pdf) && memmem::find(head, b"%PDF-").is_some())
        {
            return Some(Self::Pdf);
        }
        let is_container = head.starts_with(OLE_MAGIC) || head.starts_with(ZIP_MAGIC);
        if head.starts_with(b"{\\rtf")
            || (is_container && (is_called(Self::Office) || is_called(Self::Pdf)))
        {
            return Some(Self::Office);
        }
        if head.starts_with(OLE_MAGIC) || starts_like_a_package(head) {
            return Some(Self::Container);
        }
        match label? {
            text @ (Self::Markdown | Self::Text) => {
                let is_binary = looks_binary(&Document { body: head, ..*document });
                // Some servers call whatever they do not know `text/plain`.
                if is_binary { by_name.map(|_| Self::Mislabelled) } else { Some(text) }
            }
            _ => Some(Self::Mislabelled),
        }
    }

    /// What its media type calls it, or its name if that type says little.
    pub fn labelled(document: &Document) -> Option<Self> {
        let essence = document.content_type.and_then(media_type::essence);
        match essence.as_deref() {
            Some("application/pdf" | "application/x-pdf") => Some(Self::Pdf),
            Some("text/markdown" | "text/x-markdown") => Some(Self::Markdown),
            Some("text/plain") => {
                Self::named(document).filter(|&kind| kind == Self::Markdown).or(Some(Self::Text))
            }
            // Windows gives CSV files the type of Excel's.
            Some(_) if file_name(document).ends_with(".csv") => None,
            Some(it) if OFFICE_TYPES.iter().any(|start| it.starts_with(start)) => {
                Some(Self::Office)
            }
            Some(it) if !VAGUE_TYPES.contains(&it) => None,
            _ => Self::named(document),
        }
    }

    fn named(document: &Document) -> Option<Self> {
        match file_name(document).rsplit_once('.')? {
            (_, "pdf") => Some(Self::Pdf),
            (_, "md" | "markdown") | ("llms" | "llms-full", "txt") => Some(Self::Markdown),
            (_, "txt") => Some(Self::Text),
            // The second is also the extension of gettext's templates.
            (_, "csv" | "pot") => None,
            (_, extension) => anydoc::Format::from_extension(extension).map(|_| Self::Office),
        }
    }

    /// What is said of a document that has too many `bytes` to be converted.
    pub fn refusal(self, bytes: u64) -> Option<Unconverted> {
        let error = format!("it is over {} MiB, the most for a document", MAX_DOCUMENT_BYTES >> 20);
        let is_refused = bytes > MAX_DOCUMENT_BYTES && self != Self::Container;
        is_refused.then(|| MarkdownReason::TooLarge.because(error))
    }

    /// Whether its bytes show that it is no page, whatever it is called.
    pub fn is_binary(self) -> bool {
        matches!(self, Self::Pdf | Self::Office | Self::Container)
    }
}

fn file_name(document: &Document) -> String {
    document.url.path().rsplit('/').next().unwrap_or_default().to_ascii_lowercase()
}

/// A text may have a stray zero. Compressed data has a control character in every ten bytes.
fn looks_binary(head: &Document) -> bool {
    let is_odd = |it: &char| it.is_ascii_control() && !it.is_whitespace() && *it != '\x1b';
    head.body.contains(&0)
        && decode_text(head).chars().filter(is_odd).count() > 1 + head.body.len() / 50
}

fn starts_like_a_package(head: &[u8]) -> bool {
    let name = head.get(ZIP_NAME_OFFSET..).unwrap_or_default();
    head.starts_with(ZIP_MAGIC) && FIRST_MEMBERS.iter().any(|it| name.starts_with(it.as_bytes()))
}

#[cfg(test)]
mod tests {
    use super::Kind::*;
    use super::*;

    #[test]
    fn bytes_count_for_more_than_the_type_and_the_type_for_more_than_the_name() {
        let zip = |member: &str| [ZIP_MAGIC, &[0; 26], member.as_bytes()].concat();
        let (package, archive) = (zip("[Content_Types].xml"), zip("src/main.c"));
        let (vague, page) = (Some("application/octet-stream"), b"<html>Not found".as_slice());
        for (path, content_type, body, kind) in [
            ("/get", vague, b"%PDF-1.7".as_slice(), Some(Pdf)),
            ("/get", Some("text/html"), b"\n%PDF-1.7", Some(Pdf)),
            ("/get", Some("Application/PDF; x=y"), b"Warning!\n%PDF-1.7", Some(Pdf)),
            ("/spec", Some("text/plain"), b"It starts with %PDF-1.7", Some(Text)),
            ("/a.pdf", Some("application/pdf"), page, Some(Mislabelled)),
            ("/A.PDF", None, b"", Some(Mislabelled)),
            ("/a.pdf", Some("text/html"), page, None),
            ("/get", vague, &package, Some(Container)),
            ("/get", vague, OLE_MAGIC, Some(Container)),
            ("/a.zip", Some("application/zip"), &archive, None),
            ("/a.docx", Some("application/zip"), &archive, Some(Office)),
            ("/a.doc", Some("text/plain"), b"{\\rtf1", Some(Office)),
            ("/a.csv", Some("application/vnd.ms-excel"), b"a,b", None),
            ("/README.md", Some("text/plain"), b"# A", Some(Markdown)),
            ("/llms.txt", Some("text/plain"), b"# A", Some(Markdown)),
            ("/a.txt", vague, b"\xff\xfea\0b\0", Some(Text)),
            ("/a.txt", Some("text/plain"), b"\x1f\x8b\x08\0", Some(Mislabelled)),
            ("/a.txt", Some("text/plain"), b"A stray zero\0", Some(Text)),
            ("/a.xz", Some("text/plain"), b"\xfd7zXZ\0\0\x04", None),
            ("/a.txt", Some("application/json"), b"{}", None),
            ("/a.pdf", Some("image/png"), b"%PDF-1.7", None),
        ] {
            let url = format!("http://a.test{path}").parse().unwrap();
            let found = Kind::of(&Document::new(&url, content_type, body));
            assert_eq!(found, kind, "{path} as {content_type:?}");
        }
    }
}
