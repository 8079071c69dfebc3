//! Keeps the words of TeX's tight lines apart.
//!
//! TeX writes no spaces, only gaps. `pdf-inspector` takes a gap for a space if it is over 0.4 of the
//! font's own space, which it assumes to be glyph 32 or else glyph 3. In the fonts that XeTeX and
//! LuaTeX embed, those are wide signs such as `=`, so a tight line comes out as one word. Stating a
//! space's width for glyph 32 cures that.

use lopdf::{Dictionary, Document, Object};
use memchr::memmem;

const ASSUMED_SPACES: [i64; 2] = [32, 3];
/// In thousandths of an em. No proportional font has a wider space.
const SPACE_WIDTH: i64 = 340;

/// The file with its fonts mended, if any needs it.
pub fn mend(mut document: Document) -> Option<Vec<u8>> {
    if !is_from_tex(&document) || document.was_encrypted() || document.is_encrypted() {
        return None;
    }
    let fonts = document
        .objects
        .iter()
        .filter_map(|(&id, object)| Some((id, mended_widths(&document, object.as_dict().ok()?)?)));
    let fonts: Vec<_> = fonts.collect();
    if fonts.is_empty() {
        return None;
    }
    for (id, widths) in fonts {
        document.get_dictionary_mut(id).ok()?.set("W", widths);
    }
    let mut mended = Vec::new();
    document.save_to(&mut mended).ok()?;
    Some(mended)
}

/// Other programs may place each glyph by itself, where a wrong width would split a word.
fn is_from_tex(document: &Document) -> bool {
    let info = document.trailer.get_deref(b"Info", document).and_then(Object::as_dict);
    let producer = info.and_then(|info| info.get_deref(b"Producer", document)?.as_str());
    let is_named = |it, name: &str| memmem::find(it, name.as_bytes()).is_some();
    producer.is_ok_and(|it| is_named(it, "dvipdfm") || is_named(it, "TeX"))
}

/// A font's `W` array, if it is proportional and what would be taken for its space is too wide.
fn mended_widths(document: &Document, font: &Dictionary) -> Option<Vec<Object>> {
    let entries = font.get_deref(b"W", document).ok()?.as_array().ok()?;
    let runs = runs(entries);
    let width_of = |glyph| runs.iter().rfind(|run| (run.first..=run.last).contains(glyph));
    let space = ASSUMED_SPACES.iter().find_map(width_of)?.width;
    // A font of one width may still have some glyphs of none, or of twice that.
    let is_proportional = runs.iter().any(|run| run.width > 0.0 && run.width < space);
    let mended = [ASSUMED_SPACES[0].into(), vec![SPACE_WIDTH.into()].into()];
    (is_proportional && space > SPACE_WIDTH as f32).then(|| [entries, &mended[..]].concat())
}

/// Consecutive glyphs of one width.
struct Run {
    first: i64,
    last: i64,
    width: f32,
}

/// Each entry is `first [width…]` or `first last width`, and a later one overrides an earlier.
fn runs(mut entries: &[Object]) -> Vec<Run> {
    let mut runs = Vec::new();
    let run =
        |first, last, width: &Object| Some(Run { first, last, width: width.as_float().ok()? });
    loop {
        entries = match entries {
            [Object::Integer(first), Object::Array(widths), rest @ ..] => {
                let glyphs = (*first..=i64::from(u16::MAX)).zip(widths);
                runs.extend(glyphs.filter_map(|(glyph, width)| run(glyph, glyph, width)));
                rest
            }
            [Object::Integer(first), Object::Integer(last), width, rest @ ..] => {
                runs.extend(run(*first, *last, width));
                rest
            }
            _ => return runs,
        }
    }
}
