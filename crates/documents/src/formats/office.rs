//! Word, PowerPoint, Excel, OpenDocument, RTF and EPUB, by `anydoc`.

use std::io::{self, Cursor, Read};

use anydoc::{ConvertError, Format};
use honeybee_core::unconverted::MarkdownReason::{Damaged, Encrypted, TooLarge};
use honeybee_core::unconverted::Unconverted;
use quick_xml::events::Event;
use zip::ZipArchive;

use crate::kind::{Kind, OLE_MAGIC};
use crate::protocol::Reply;

/// Where Office and OpenDocument keep their properties. An EPUB names its own file, `*.opf`.
const PROPERTIES: [&str; 2] = ["docProps/core.xml", "meta.xml"];
const MAX_PROPERTIES_BYTES: u64 = 1 << 20;

pub fn convert(kind: Kind, body: &[u8]) -> Result<Reply, Unconverted> {
    let locked = || Encrypted.because("it needs a password");
    let Some(format) = Format::from_bytes(body) else {
        return match kind {
            _ if is_encrypted_package(body) => Err(locked()),
            Kind::Container if body.starts_with(OLE_MAGIC) || open(body).is_some() => {
                Ok(Reply::default())
            }
            _ => Err(Damaged.because("it is cut short or broken, or is no office document")),
        };
    };
    if format == Format::Epub && has_drm(body) {
        return Err(Encrypted.because("it is protected by DRM"));
    }
    let markdown = anydoc::to_markdown_bytes(body, format).map_err(|error| match error {
        ConvertError::Encrypted => locked(),
        ConvertError::ResourceLimit { detail, .. } => {
            TooLarge.because(format!("it holds too much: {detail}"))
        }
        error => Damaged.because(format!("it could not be read: {error}")),
    })?;
    let xml = properties(body).unwrap_or_default();
    let first = |names: &[&str]| names.iter().find_map(|name| property(&xml, name));
    let (title, author) = (first(&["title"]), first(&["initial-creator", "creator"]));
    let date = first(&["created", "creation-date", "date"]);
    Ok(Reply { title, author, date, markdown, ..Reply::default() })
}

/// A password hides which of Office's formats it is, and any of their parsers can tell that.
fn is_encrypted_package(body: &[u8]) -> bool {
    body.starts_with(OLE_MAGIC)
        && matches!(anydoc::to_document(body, Format::Docx), Err(ConvertError::Encrypted))
}

/// These hold the keys of Adobe's, Apple's and Readium's schemes.
fn has_drm(body: &[u8]) -> bool {
    let keys = ["META-INF/rights.xml", "META-INF/sinf.xml", "META-INF/license.lcpl"];
    open(body).is_some_and(|archive| {
        let has = |name: &str| archive.index_for_name(name).is_some();
        has("META-INF/encryption.xml") && keys.into_iter().any(has)
    })
}

fn open(body: &[u8]) -> Option<ZipArchive<Cursor<&[u8]>>> {
    ZipArchive::new(Cursor::new(body)).ok()
}

fn properties(body: &[u8]) -> Option<String> {
    let mut archive = open(body)?;
    let index = PROPERTIES.iter().find_map(|name| archive.index_for_name(name));
    let index =
        index.or_else(|| archive.file_names_raw().position(|name| name.ends_with(b".opf")))?;
    io::read_to_string(archive.by_index(index).ok()?.take(MAX_PROPERTIES_BYTES)).ok()
}

/// The text of the first element that has this name, with any prefix.
fn property(xml: &str, name: &str) -> Option<String> {
    let mut reader = quick_xml::Reader::from_str(xml);
    loop {
        match reader.read_event().ok()? {
            Event::Start(element) if element.local_name().into_inner() == name => {
                let text = reader.read_text(element.name()).ok()?.into_inner();
                return Some(quick_xml::escape::unescape(&text).ok()?.into_owned());
            }
            Event::Eof => return None,
            _ => {}
        }
    }
}
