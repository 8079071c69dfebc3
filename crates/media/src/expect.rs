//! `--expect`: whether a body is of the kind that the job is for.

use honeybee_core::media_type;
use serde::de::IgnoredAny;

use crate::kind::{Kind, dimensions};
use crate::whole::is_whole;

/// Other names that users and servers have for the types that [`Kind`] knows.
const ALIASES: [(&str, &str); 10] = [
    ("image/jpg", "image/jpeg"),
    ("image/x-icon", "image/vnd.microsoft.icon"),
    ("image/heic", "image/heif"),
    ("audio/wav", "audio/x-wav"),
    ("audio/flac", "audio/x-flac"),
    ("audio/mp3", "audio/mpeg"),
    ("audio/mp4", "audio/m4a"),
    ("application/x-gzip", "application/gzip"),
    ("application/x-zip-compressed", "application/zip"),
    ("application/x-pdf", "application/pdf"),
];

/// A body, or the start of one that is too large to hold.
#[derive(Clone, Copy)]
pub struct Sample<'a> {
    pub bytes: &'a [u8],
    pub is_all: bool,
    pub content_type: Option<&'a str>,
}

/// A sentence on how the body falls short of `expected`, which is a media type or `TYPE/*`.
pub fn shortfall(expected: &str, sample: Sample) -> Option<String> {
    let alias = ALIASES.iter().find(|(alias, _)| *alias == expected);
    let (wanted, kind) = (alias.map_or(expected, |(_, name)| name), Kind::of(sample.bytes));
    if !matches(wanted, kind, sample) {
        let wanted = if wanted == "image/*" { "an image" } else { expected };
        return Some(format!("it is {}, not {wanted}", kind.describe()));
    }
    let is_sound = match kind {
        _ if !sample.is_all => true,
        Kind::Known { extension, .. } => {
            let has_pixels = matches!(extension, "jpg" | "png" | "gif" | "webp" | "bmp" | "tif");
            is_whole(extension, sample.bytes) && (!has_pixels || dimensions(sample.bytes).is_some())
        }
        _ if wanted == "application/json" || wanted.ends_with("+json") => {
            let json = sample.bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(sample.bytes);
            serde_json::from_slice::<IgnoredAny>(json).is_ok()
        }
        _ => true,
    };
    (!is_sound).then(|| "it is cut short or damaged".to_owned())
}

fn matches(wanted: &str, kind: Kind, Sample { bytes, content_type, .. }: Sample) -> bool {
    let covers =
        |own: &str| wanted.strip_suffix('*').map_or(own == wanted, |it| own.starts_with(it));
    let declared = content_type.and_then(media_type::essence).unwrap_or_default();
    let first = bytes.iter().find(|byte| byte.is_ascii_graphic());
    match kind {
        Kind::Empty => false,
        Kind::Html => media_type::is_html(wanted),
        Kind::Known { media_type, .. } => {
            // Office files and books are ZIP files, and do not all begin with what tells them apart.
            let may_be_zip = wanted.ends_with("zip") && !wanted.ends_with("gzip")
                || wanted.contains("openxmlformats")
                || wanted.contains("opendocument");
            covers(media_type)
                || (may_be_zip && bytes.starts_with(b"PK"))
                || (covers(&declared) && !has_signature(wanted))
        }
        Kind::Text if wanted.ends_with("json") => matches!(first, Some(b'{' | b'[')),
        Kind::Text if wanted.ends_with("xml") && !wanted.starts_with("image/") => {
            first == Some(&b'<')
        }
        Kind::Text if media_type::is_html(wanted) => covers(&declared),
        Kind::Text if wanted.starts_with("text/") => !bytes.starts_with(b"<?xml"),
        Kind::Text | Kind::Unknown => {
            let is_vague =
                kind == Kind::Unknown && matches!(&*declared, "" | "application/octet-stream");
            !has_signature(wanted)
                && (covers(&declared) || (is_vague && !wanted.starts_with("text/")))
        }
    }
}

/// Whether every body of this type would be a [`Kind::Known`].
fn has_signature(wanted: &str) -> bool {
    matches!(wanted, "image/*" | "image/svg+xml" | "audio/*" | "video/*")
        || (infer::is_mime_supported(wanted) && wanted != "application/rtf")
}

#[cfg(test)]
mod tests {
    use std::io::Cursor;

    use image::{ImageFormat, RgbaImage};
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn judge(expected: &str, content_type: &str, bytes: &[u8]) -> Option<String> {
        shortfall(expected, Sample { bytes, is_all: true, content_type: Some(content_type) })
    }

    fn images() -> Vec<(ImageFormat, Vec<u8>)> {
        use ImageFormat::*;
        let pixels =
            RgbaImage::from_fn(40, 30, |x, y| [(x * y) as u8, x as u8, y as u8, 255].into());
        let encode = |format| {
            let mut bytes = Cursor::new(Vec::new());
            image::DynamicImage::from(pixels.clone()).write_to(&mut bytes, format).unwrap();
            (format, bytes.into_inner())
        };
        [Jpeg, Png, Gif, WebP, Bmp, Ico].map(encode).into()
    }

    #[test]
    fn an_image_passes_under_any_label_and_no_part_of_it_does() {
        for (format, bytes) in images() {
            assert_eq!(judge("image/*", "text/html", &bytes), None, "{format:?}");
            assert_eq!(dimensions(&bytes).map(|it| (it.width, it.height)), Some((40, 30)));
            assert_eq!(judge("image/*", "", &[&bytes[..], b"\0\0padding"].concat()), None);
            for end in 0..bytes.len() - 1 {
                let part = &bytes[..end];
                assert!(judge("image/*", "image/png", part).is_some(), "{format:?} at {end}");
            }
        }
    }

    #[test]
    fn a_type_goes_by_its_signature_and_without_one_by_its_label() {
        let zip = b"PK\x03\x04\0\0PK\x05\x06\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0";
        let cases: [(&str, &str, &[u8], bool); 17] = [
            ("application/pdf", "text/html", b"%PDF-1.4\n%%EOF\n", true),
            ("application/pdf", "application/pdf", b"%PDF-1.4\n1 0 obj", false),
            ("application/pdf", "application/pdf", b"<html>%PDF-1.4\n%%EOF", false),
            ("application/zip", "", zip, true),
            ("application/zip", "application/zip", &zip[..12], false),
            ("application/json", "text/plain", b"{\"a\": 1}", true),
            ("application/json", "application/json", b"{\"a\": 1", false),
            ("text/csv", "application/octet-stream", b"a,b\n", true),
            ("text/csv", "text/csv", b"<!doctype html>", false),
            ("text/csv", "text/csv", b"<?xml version='1.0'?><Error>", false),
            ("image/*", "", b"<svg/>", true),
            ("image/*", "", b"<svg><path/>", false),
            ("image/*", "image/jpeg", b"Not found", false),
            ("image/*", "", b"<svg></svg>\n", true),
            ("image/*", "image/svg+xml", b"<svg><path d=", false),
            ("application/x-own", "application/x-own", b"\0\x01\x02", true),
            ("application/x-own", "text/plain", b"Not found", false),
        ];
        for (expected, content_type, body, passes) in cases {
            let found = judge(expected, content_type, body);
            assert_eq!(found.is_none(), passes, "{expected}, {}: {found:?}", body.escape_ascii());
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]
        #[test]
        fn a_png_with_any_byte_changed_is_damaged(at: prop::sample::Index, flip in 1..=255u8) {
            let (_, mut bytes) = images().swap_remove(1);
            *at.get_mut(&mut bytes) ^= flip;
            prop_assert!(judge("image/*", "image/png", &bytes).is_some());
        }
    }
}
