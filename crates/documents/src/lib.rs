//! Turns PDF, Office, EPUB and text files into Markdown.
//!
//! [`Kind::of`] says from its first bytes whether a body is a document, and a [`Converter`] converts
//! it. A small file can make the parsers overflow their stack, fill the memory or run for hours, so
//! they never run in the caller's process. The converter starts the running binary again for each
//! document, and that binary's `main` must begin with [`convert_if_asked`].
//!
//! Of Honeybee's crates it may depend on `honeybee-core` and `honeybee-extract`.

mod child;
mod converted;
mod converter;
mod formats;
mod kind;
mod limits;
mod protocol;

pub use child::convert_if_asked;
pub use converted::Converted;
pub use converter::Converter;
pub use kind::{Kind, may_be_document};
pub use limits::{Limits, MAX_DOCUMENT_BYTES};
