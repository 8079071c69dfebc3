//! Streams text of any encoding and any line end as UTF-8 with `\n`.

use std::io::{self, BufRead, Cursor, Read};

use encoding_rs_io::DecodeReaderBytesBuilder;

use super::encoding::{self, CodePage};
use crate::Error;
use crate::limits::KIB;
use crate::source::{Stream, peek};

const BLOCK_BYTES: usize = 256 * KIB;
const SNIFF_BYTES: u64 = 4096;
const UTF8_BOM: &[u8] = b"\xef\xbb\xbf";

/// Decodes a small text file, such as a job file, to UTF-8 with `\n` and no byte-order mark.
///
/// # Errors
///
/// If the bytes are not text.
pub fn decode_text(bytes: &[u8]) -> Result<String, Error> {
    let mut text = String::new();
    Decoded::new(Box::new(Cursor::new(bytes.to_vec())))?.read_to_string(&mut text)?;
    Ok(text)
}

/// A reader of the decoded text. It fails with [`Error::Binary`] on reaching what is not text.
pub(super) struct Decoded {
    stream: Stream,
    code_page: CodePage,
    /// Read from the stream, but held back because it may end within a character.
    raw: Vec<u8>,
    block: Cursor<String>,
    /// Whether the last block ended in a CR, whose LF would open this one.
    after_cr: bool,
}

impl Decoded {
    pub(super) fn new(mut stream: Stream) -> Result<Self, Error> {
        if let Some(utf16) = encoding::sniff_utf16(&peek(&mut stream, SNIFF_BYTES)?)? {
            stream = Box::new(DecodeReaderBytesBuilder::new().encoding(Some(utf16)).build(stream));
        }
        let head = peek(&mut stream, SNIFF_BYTES)?;
        let marks = head.chunks(UTF8_BOM.len()).take_while(|&chunk| chunk == UTF8_BOM).count();
        stream.read_exact(&mut vec![0; marks * UTF8_BOM.len()])?;
        Ok(Self {
            stream,
            code_page: CodePage::default(),
            raw: Vec::new(),
            block: Cursor::default(),
            after_cr: false,
        })
    }

    /// Decodes the next block, which may come to nothing. False at the end of the stream.
    fn advance(&mut self) -> io::Result<bool> {
        let count = (&mut self.stream).take(BLOCK_BYTES as u64).read_to_end(&mut self.raw)?;
        if self.raw.is_empty() {
            return Ok(false);
        }
        let end = if count < BLOCK_BYTES { self.raw.len() } else { safe_end(&self.raw) };
        let raw = &self.raw[..end];
        if encoding::is_binary(raw) {
            return Err(io::Error::other(Error::Binary));
        }
        let text = self.code_page.decode(raw);
        let fresh = text.strip_prefix('\n').filter(|_| self.after_cr).unwrap_or(&text);
        self.block = Cursor::new(fresh.replace("\r\n", "\n").replace('\r', "\n"));
        self.after_cr = text.ends_with('\r');
        self.raw.drain(..end);
        Ok(true)
    }
}

/// Where to end a block so that no character is cut in two, and if possible no line.
fn safe_end(raw: &[u8]) -> usize {
    let after_last = |wanted: fn(&u8) -> bool| raw.iter().rposition(wanted).map(|index| index + 1);
    after_last(|byte| matches!(byte, b'\n' | b'\r'))
        // No code page has a byte below `0` inside a character.
        .or_else(|| after_last(|&byte| byte < b'0'))
        .or_else(|| raw.iter().rposition(|&byte| byte >= 0xc0).filter(|&lead| lead > 0))
        .unwrap_or(raw.len())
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
            let filler = "a".repeat(BLOCK_BYTES - shift);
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
            (encoding_rs::WINDOWS_1252, "price,note\n£5,naïve\n"),
            (encoding_rs::WINDOWS_1250, "name = \"Wrocław\"\n"),
            (encoding_rs::WINDOWS_1250, "name = \"Příliš žluťoučký kůň\"\n"),
            (encoding_rs::WINDOWS_1251, "name = \"Список страниц для загрузки\"\n"),
            (encoding_rs::SHIFT_JIS, "name = \"ダウンロードするページの一覧\"\n"),
        ] {
            assert_eq!(decode_text(&encoding.encode(text).0).unwrap(), text);
        }
    }

    #[test]
    fn utf8_lines_survive_beside_lines_in_a_code_page() {
        assert_eq!(decode_text(b"caf\xc3\xa9\rcaf\xe9\r\n").unwrap(), "café\ncafé\n");
    }

    #[test]
    fn nothing_is_text_and_an_image_is_not() {
        assert_eq!(decode_text(b"").unwrap(), "");
        assert_eq!(decode_text(b"\xff\xfe").unwrap(), "");
        assert!(matches!(decode_text(b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"), Err(Error::Binary)));
    }
}
