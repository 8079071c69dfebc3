//! Whether a file's structure leads to its end. What follows that end is ignored, as readers do.

use memchr::{memchr, memmem, memrchr};

/// Readers look this far back for the mark that ends a PDF or JPEG 2000 file.
const TAIL: usize = 4096;
/// The record that ends a ZIP file, less its comment.
const ZIP_END: usize = 22;

/// True also for a format whose end is not marked.
pub fn is_whole(extension: &str, bytes: &[u8]) -> bool {
    let tail = |length: usize| &bytes[bytes.len().saturating_sub(length)..];
    let reaches = |end: Option<usize>| end.is_some_and(|end| end <= bytes.len());
    match extension {
        "jpg" => jpeg(bytes).is_some(),
        "png" => png(bytes).is_some(),
        "gif" => gif(bytes).is_some(),
        "webp" => reaches(little(bytes, 4).map(|size| size + 8)),
        "bmp" => reaches(little(bytes, 2)),
        "ico" => reaches(icon_end(bytes)),
        "avif" | "heif" | "mp4" | "m4a" | "mov" => boxes(bytes).is_some(),
        "svg" => memmem::rfind(bytes, b"</svg").is_some() || is_empty_svg(bytes),
        "jp2" => memmem::find(tail(TAIL), b"\xff\xd9").is_some(),
        "pdf" => memmem::find(tail(TAIL), b"%%EOF").is_some(),
        _ if bytes.starts_with(b"PK") => {
            let tail = tail(ZIP_END + usize::from(u16::MAX));
            memmem::find(tail, b"PK\x05\x06").is_some_and(|at| at + ZIP_END <= tail.len())
        }
        _ => true,
    }
}

fn is_empty_svg(bytes: &[u8]) -> bool {
    let last_tag = &bytes[memrchr(b'<', bytes).unwrap_or_default()..];
    last_tag.starts_with(b"<svg") && last_tag.trim_ascii_end().ends_with(b"/>")
}

fn little(bytes: &[u8], at: usize) -> Option<usize> {
    Some(u32::from_le_bytes(*bytes.get(at..)?.first_chunk()?) as usize)
}

fn big(bytes: &[u8], at: usize) -> Option<usize> {
    Some(u32::from_be_bytes(*bytes.get(at..)?.first_chunk()?) as usize)
}

/// Segments are skipped by their lengths, since one may hold a thumbnail with an end of its own.
fn jpeg(mut rest: &[u8]) -> Option<()> {
    let mut has_scan = false;
    loop {
        rest = &rest[memchr(0xff, rest)? + 1..];
        match *rest.first()? {
            0xd9 => return has_scan.then_some(()),
            0x00 | 0x01 | 0xd0..=0xd8 | 0xff => {}
            marker => {
                has_scan |= marker == 0xda;
                let length = u16::from_be_bytes(*rest[1..].first_chunk()?);
                rest = rest.get(1 + usize::from(length)..)?;
            }
        }
    }
}

fn png(bytes: &[u8]) -> Option<()> {
    let mut rest = bytes.strip_prefix(b"\x89PNG\r\n\x1a\n")?;
    loop {
        let end = 8 + big(rest, 0)?;
        let chunk = rest.get(4..end)?;
        if big(rest, end)? != crc32fast::hash(chunk) as usize {
            return None;
        }
        if chunk.starts_with(b"IEND") {
            return Some(());
        }
        rest = &rest[end + 4..];
    }
}

fn gif(bytes: &[u8]) -> Option<()> {
    let palette = |flags: u8| if flags & 0x80 == 0 { 0 } else { 6 << (flags & 7) };
    let (mut at, mut has_image) = (13 + palette(*bytes.get(10)?), false);
    loop {
        let introducer = bytes.get(at).copied();
        at += match introducer {
            Some(b'!') => 2,
            Some(b',') => 11 + palette(*bytes.get(at + 9)?),
            // Some programs write no trailer.
            Some(b';') | None => return has_image.then_some(()),
            Some(_) => return None,
        };
        has_image |= introducer == Some(b',');
        while let length @ 1.. = *bytes.get(at)? {
            at += 1 + usize::from(length);
        }
        at += 1;
    }
}

fn icon_end(bytes: &[u8]) -> Option<usize> {
    let count = usize::from(u16::from_le_bytes(*bytes.get(4..)?.first_chunk()?));
    let end =
        |entry: usize| Some(little(bytes, 14 + 16 * entry)? + little(bytes, 18 + 16 * entry)?);
    (0..count).map(end).try_fold(0, |last, end| Some(last.max(end?))).filter(|&end| end > 0)
}

/// The ISO base media format is a row of boxes, each of which starts with its size.
fn boxes(mut rest: &[u8]) -> Option<()> {
    let mut has_data = false;
    while rest.len() >= 8 {
        has_data |= matches!(&rest[4..8], b"mdat" | b"idat");
        let size = match big(rest, 0)? {
            0 => rest.len(),
            1 => big(rest, 8)? << 32 | big(rest, 12)?,
            size => size,
        };
        rest = rest.get(size.max(8)..)?;
    }
    has_data.then_some(())
}
