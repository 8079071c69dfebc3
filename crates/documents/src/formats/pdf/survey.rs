//! What a file's objects show before any page is read.

use std::collections::HashSet;

use lopdf::{Dictionary, Document, Object};

/// A page with no text and so many bytes of drawing has its letters as outlines, or an inline image.
const MIN_DRAWING_BYTES: usize = 10_000;

pub struct Survey {
    pub has_images: bool,
    pub drawn_pages: HashSet<u32>,
    /// Some font has numbered glyphs, and no table of the letters that they stand for.
    pub has_opaque_fonts: bool,
}

impl Survey {
    pub fn unknown() -> Self {
        Self { has_images: true, drawn_pages: HashSet::new(), has_opaque_fonts: true }
    }

    pub fn of(document: &Document) -> Self {
        let objects = || document.objects.values();
        let mut streams = objects().flat_map(Object::as_stream);
        let is_opaque =
            |font| (is_a(font, "Type0") || is_a(font, "Type3")) && !font.has(b"ToUnicode");
        let is_drawn = |page| {
            let streams = document.get_page_contents(page).into_iter();
            let streams = streams.filter_map(|id| document.get_object(id).ok()?.as_stream().ok());
            streams.map(|stream| stream.content.len()).sum::<usize>() >= MIN_DRAWING_BYTES
        };
        let pages = document.get_pages().into_iter();
        Self {
            has_images: streams.any(|stream| is_a(&stream.dict, "Image")),
            drawn_pages: pages.filter(|&(_, id)| is_drawn(id)).map(|(page, _)| page).collect(),
            has_opaque_fonts: objects().flat_map(Object::as_dict).any(is_opaque),
        }
    }
}

fn is_a(object: &Dictionary, subtype: &str) -> bool {
    object.get(b"Subtype").and_then(Object::as_name).is_ok_and(|name| name == subtype.as_bytes())
}
