//! Streams text of any encoding and any line end as UTF-8 with `\n`.

use std::io::{self, BufRead, Cursor, Read};

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};
use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::Error;
use crate::limits::KIB;
use crate::source::Stream;

const BLOCK_BYTES: u64 = 256 * KIB as u64;

/// Decodes a small text file, such as a job file, to UTF-8 with `\n` and no byte-order mark.
///
/// # Errors
///
/// If the bytes are not text, or not all in one encoding.
pub fn decode_text(bytes: &[u8]) -> Result<String, Error> {
    let mut text = Vec::new();
    Decoded::new(Box::new(Cursor::new(bytes.to_vec()))).read_to_end(&mut text)?;
    let lines = text.split_inclusive(|&byte| byte == b'\n').zip(1..);
    lines.map(|(text, line)| str::from_utf8(text).map_err(|_| Error::NotUtf8 { line })).collect()
}

/// A reader of the decoded text. It fails with [`Error::Binary`] on reaching a NUL.
///
/// UTF-8 passes through unchecked, so that whoever finds a broken character can name its line.
pub(super) struct Decoded {
    stream: Stream,
    /// ASCII needs no decoding, so the guess waits for the first block that has anything else.
    is_guessed: bool,
    block: Cursor<Vec<u8>>,
    after_cr: bool,
}

impl Decoded {
    pub(super) fn new(stream: Stream) -> Self {
        Self { stream, is_guessed: false, block: Cursor::default(), after_cr: false }
    }

    /// Decodes the next block, which may come to nothing. False at the end of the stream.
    fn advance(&mut self) -> io::Result<bool> {
        let mut block = Vec::new();
        if (&mut self.stream).take(BLOCK_BYTES).read_to_end(&mut block)? == 0 {
            return Ok(false);
        }
        if !self.is_guessed && (!block.is_ascii() || block.contains(&0)) {
            self.is_guessed = true;
            self.stream =
                transcode(block, std::mem::replace(&mut self.stream, Box::new(io::empty())))?;
            return Ok(true);
        }
        if block.contains(&0) {
            return Err(io::Error::other(Error::Binary));
        }
        block.retain_mut(|byte| {
            let ends_crlf = self.after_cr && *byte == b'\n';
            self.after_cr = *byte == b'\r';
            if self.after_cr {
                *byte = b'\n';
            }
            !ends_crlf
        });
        self.block = Cursor::new(block);
        Ok(true)
    }
}

/// `head` and then `rest` as UTF-8, by their byte-order mark or else by one guess.
fn transcode(mut head: Vec<u8>, mut rest: Stream) -> io::Result<Stream> {
    // The first letter that is not ASCII may be the last of `head`.
    let is_all = (&mut rest).take(BLOCK_BYTES).read_to_end(&mut head)? < BLOCK_BYTES as usize;
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(&head, is_all);
    let marked = Encoding::for_bom(&head).map(|(encoding, _)| encoding);
    let guess =
        marked.or(unmarked_utf16(&head)).unwrap_or(detector.guess(None, Utf8Detection::Allow));
    let mut decoder = DecodeReaderBytesBuilder::new();
    decoder.encoding((guess != UTF_8).then_some(guess)).strip_bom(true).utf8_passthru(true);
    Ok(Box::new(decoder.build(Cursor::new(head).chain(rest))))
}

/// Ours, because `chardetng` never answers UTF-16, in which ASCII has a zero in every other byte.
fn unmarked_utf16(head: &[u8]) -> Option<&'static Encoding> {
    let zeros = |offset| head.iter().skip(offset).step_by(2).filter(|&&byte| byte == 0).count();
    let dominates = |many, few| zeros(many) > (head.len() / 8).max(zeros(few) * 4);
    dominates(1, 0).then_some(UTF_16LE).or(dominates(0, 1).then_some(UTF_16BE))
}

impl BufRead for Decoded {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        while self.block.fill_buf()?.is_empty() && self.advance()? {}
        self.block.fill_buf()
    }

    fn consume(&mut self, count: usize) {
        self.block.consume(count);
    }
}

impl Read for Decoded {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.fill_buf()?;
        self.block.read(buffer)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_block_boundary_splits_neither_a_crlf_nor_a_character() {
        for shift in 0..4 {
            let filler = "a".repeat(BLOCK_BYTES as usize - shift);
            for (tail, decoded) in [("\r\nb", "\nb"), ("🐝b", "🐝b")] {
                let text = decode_text(format!("{filler}{tail}").as_bytes()).unwrap();
                assert_eq!(text.strip_prefix(&filler), Some(decoded));
            }
        }
    }

    #[test]
    fn code_pages_are_told_apart() {
        for (encoding, text) in [
            (encoding_rs::WINDOWS_1252, "name = \"café crème – 5 €\"\n"),
            (encoding_rs::WINDOWS_1252, "café"),
            (encoding_rs::WINDOWS_1250, "name = \"Wrocław\"\n"),
            (encoding_rs::WINDOWS_1250, "name = \"Příliš žluťoučký kůň\"\n"),
            (encoding_rs::WINDOWS_1251, "name = \"Список страниц для загрузки\"\n"),
            (encoding_rs::SHIFT_JIS, "name = \"ダウンロードするページの一覧\"\n"),
        ] {
            assert_eq!(decode_text(&encoding.encode(text).0).unwrap(), text);
        }
    }

    #[test]
    fn a_line_in_a_code_page_below_utf8_is_named() {
        let refusal = decode_text(b"\xef\xbb\xbfcaf\xc3\xa9\rcaf\xe9\r\n");
        assert!(matches!(refusal, Err(Error::NotUtf8 { line: 2 })), "{refusal:?}");
    }

    #[test]
    fn nothing_is_text_and_an_image_is_not() {
        assert_eq!(decode_text(b"").unwrap(), "");
        assert_eq!(decode_text(b"\xff\xfe").unwrap(), "");
        assert!(matches!(decode_text(b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"), Err(Error::Binary)));
    }
}
