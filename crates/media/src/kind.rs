//! What a body is, by its first bytes.

use honeybee_core::media_type;
use honeybee_core::record::Dimensions;
use memchr::memmem;

/// Text shows that it is text within this much.
const HEAD_BYTES: usize = 1024;
/// A page may be served under any other name, as with `.php`, `.do` or none at all.
#[rustfmt::skip]
const NEVER_HTML: [&str; 44] = [
    "7z", "avi", "avif", "bmp", "bz2", "css", "csv", "deb", "dmg", "doc", "docx", "epub", "exe",
    "flac", "gif", "gz", "heic", "ico", "iso", "jpeg", "jpg", "js", "json", "mkv", "mov", "mp3",
    "mp4", "ogg", "parquet", "pdf", "png", "pptx", "svg", "tar", "tgz", "tif", "tiff", "wav",
    "webm", "webp", "xls", "xlsx", "xz", "zip",
];
#[rustfmt::skip]
const HTML_STARTS: [&str; 18] = [
    "!doctype html", "html", "head", "body", "title", "meta", "script", "style", "iframe", "center",
    "h1", "h2", "div", "table", "p", "b", "br", "a href",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Empty,
    Html,
    /// A format that has a signature, or SVG.
    Known {
        media_type: &'static str,
        extension: &'static str,
    },
    Text,
    Unknown,
}

impl Kind {
    pub const SVG: Self = Self::Known { media_type: "image/svg+xml", extension: "svg" };
    pub const PDF: Self = Self::Known { media_type: "application/pdf", extension: "pdf" };

    pub fn of(start: &[u8]) -> Self {
        let head = &start[..start.len().min(HEAD_BYTES)];
        let text = start.strip_prefix(b"\xef\xbb\xbf").unwrap_or(start).trim_ascii_start();
        let is_text = !head.iter().any(|byte| matches!(byte, 0..=8 | 14..=26 | 28..=31));
        let tag = first_tag(text);
        let is_tag = |name: &str| {
            let split = tag.split_at_checked(name.len());
            split.is_some_and(|(own, rest)| {
                own.eq_ignore_ascii_case(name.as_bytes())
                    && rest.first().is_none_or(|next| !next.is_ascii_alphanumeric())
            })
        };
        if start.trim_ascii().is_empty() {
            Self::Empty
        } else if is_tag("svg") || is_tag("!doctype svg") {
            Self::SVG
        } else if HTML_STARTS.into_iter().any(is_tag) {
            Self::Html
        } else if text.starts_with(b"%PDF-") {
            Self::PDF
        } else if is_text {
            // Signatures as short as `BM` also begin lines of text.
            Self::Text
        } else {
            infer::get(start).map_or(Self::Unknown, |found| Self::Known {
                media_type: found.mime_type(),
                extension: found.extension(),
            })
        }
    }

    pub fn is_image(self) -> bool {
        matches!(self, Self::Known { media_type, .. } if media_type.starts_with("image/"))
    }

    /// What follows "it is".
    pub(crate) fn describe(self) -> &'static str {
        match self {
            Self::Empty => "empty",
            Self::Html => "an HTML page",
            Self::Known { media_type, .. } => media_type,
            Self::Text => "text",
            Self::Unknown => "of no known format",
        }
    }
}

/// What follows the `<` of the first tag, once comments and XML's declaration are passed.
fn first_tag(mut text: &[u8]) -> &[u8] {
    loop {
        let end: &[u8] = match text {
            [b'<', b'!', b'-', b'-', ..] => b"-->",
            [b'<', b'?', ..] => b"?>",
            [b'<', tag @ ..] => return tag,
            _ => return &[],
        };
        let Some(at) = memmem::find(text, end) else { return &[] };
        text = text[at + end.len()..].trim_ascii_start();
    }
}

/// `None` unless the bytes start with the header of an image that has pixels.
pub fn dimensions(start: &[u8]) -> Option<Dimensions> {
    let size = imagesize::blob_size(start).ok().filter(|_| Kind::of(start).is_image())?;
    let (width, height) = (size.width.try_into().ok()?, size.height.try_into().ok()?);
    (width > 0 && height > 0).then_some(Dimensions { width, height })
}

/// Whether an HTML page has come under a file name or a content type that promises something else.
pub fn is_mislabelled_html(name: &str, content_type: Option<&str>, start: &[u8]) -> bool {
    let extension = name.rsplit_once('.').map_or("", |(_, extension)| extension);
    let is_other_type = |essence: String| {
        ["image/", "audio/", "video/", "application/pdf", "application/zip"]
            .iter()
            .any(|other| essence.starts_with(other))
    };
    let is_promised = NEVER_HTML.iter().any(|other| extension.eq_ignore_ascii_case(other))
        || content_type.and_then(media_type::essence).is_some_and(is_other_type);
    is_promised && Kind::of(start) == Kind::Html
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn markup_is_known_by_its_first_tag() {
        for (body, kind) in [
            ("\u{feff}\n<!DOCTYPE HTML>", Kind::Html),
            ("<!-- 404 --><H1>Gone</H1>", Kind::Html),
            ("<?xml version='1.0'?>\n<!-- logo --><svg>", Kind::SVG),
            ("<?xml version='1.0'?><Error>", Kind::Text),
            ("<products>", Kind::Text),
            ("<a href=/login>Found</a>.", Kind::Html),
            (&format!("<!--{}--><svg>", " licence".repeat(200)), Kind::SVG),
            ("BMW,1916", Kind::Text),
            ("\r\n%PDF-1.7", Kind::PDF),
            (" \n", Kind::Empty),
        ] {
            assert_eq!(Kind::of(body.as_bytes()), kind, "{body}");
        }
    }

    #[test]
    fn only_a_name_or_type_that_no_page_has_mislabels_one() {
        for (name, content_type, is_mislabelled) in [
            ("a.JPG", "text/html", true),
            ("a", "image/png", true),
            ("a.php", "text/html", false),
            ("a", "application/octet-stream", false),
        ] {
            let found = is_mislabelled_html(name, Some(content_type), b"<html>");
            assert_eq!(found, is_mislabelled, "{name}");
        }
    }
}
