//! Tells how text is encoded, from its bytes alone.

use std::borrow::Cow;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{
    Encoding, ISO_8859_2, ISO_8859_4, ISO_8859_13, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1250,
    WINDOWS_1252, WINDOWS_1257,
};

use crate::Error;

/// Fewer non-ASCII bytes than this do not tell one Latin code page from another.
const MIN_EVIDENCE_BYTES: usize = 8;
const OTHER_LATIN_PAGES: [&Encoding; 5] =
    [WINDOWS_1250, WINDOWS_1257, ISO_8859_2, ISO_8859_4, ISO_8859_13];

/// Which UTF-16 a file that starts with `head` is in, if either.
pub(super) fn sniff_utf16(head: &[u8]) -> Result<Option<&'static Encoding>, Error> {
    if head.starts_with(b"\xff\xfe\0\0") || head.starts_with(b"\0\0\xfe\xff") {
        return Err(Error::Unsupported { what: "UTF-32 text", cure: "save it as UTF-8" });
    }
    if let Some((encoding, _)) = Encoding::for_bom(head) {
        return Ok((encoding != UTF_8).then_some(encoding));
    }
    // URLs are mostly ASCII, which in UTF-16 has a zero in every other byte.
    let zeros = |offset| head.iter().skip(offset).step_by(2).filter(|&&byte| byte == 0).count();
    let dominates = |many: usize, few: usize| many > head.len() / 8 && many > few * 4;
    let (even, odd) = (zeros(0), zeros(1));
    Ok(dominates(odd, even).then_some(UTF_16LE).or(dominates(even, odd).then_some(UTF_16BE)))
}

/// No text has a NUL, and a stray escape or end-of-file mark does not make a file binary.
pub(super) fn is_binary(block: &[u8]) -> bool {
    let is_odd = |byte: &&u8| matches!(byte, 0x01..=0x08 | 0x0e..=0x19 | 0x1c..=0x1e);
    block.contains(&0) || block.iter().filter(is_odd).count() > 2 + block.len() / 50
}

/// Decodes blocks of UTF-8, of a legacy code page, or of both where files were joined.
///
/// The code page is guessed at the first block that is not UTF-8, however far down that is.
#[derive(Default)]
pub(super) struct CodePage(Option<&'static Encoding>);

impl CodePage {
    pub(super) fn decode<'a>(&mut self, block: &'a [u8]) -> Cow<'a, str> {
        if let Ok(text) = str::from_utf8(block) {
            return text.into();
        }
        let lines = || block.split_inclusive(|byte| matches!(byte, b'\n' | b'\r'));
        let (utf8, legacy): (Vec<_>, Vec<_>) =
            lines().filter(|line| !line.is_ascii()).partition(|line| str::from_utf8(line).is_ok());
        let encoding = *self.0.get_or_insert_with(|| guess(&legacy));

        // A short line of Chinese or Japanese is now and then valid UTF-8 by chance.
        let trusts_utf8 = encoding.is_single_byte() || utf8.len() >= legacy.len();
        let decode_line = |line| match str::from_utf8(line) {
            Ok(text) if trusts_utf8 => text.into(),
            _ => encoding.decode_without_bom_handling(line).0,
        };
        lines().map(decode_line).collect::<String>().into()
    }
}

fn guess(lines: &[&[u8]]) -> &'static Encoding {
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    for line in lines {
        detector.feed(line, false);
    }
    let guess = detector.guess(None, Utf8Detection::Deny);
    let evidence = lines.iter().copied().flatten().filter(|byte| !byte.is_ascii()).count();
    // On a few letters the detector reads `naïve` as the Czech-looking `naďve`. Western text is
    // far more common, so it wins unless it has what Polish or Czech letters turn into.
    let is_western = |line: &&[u8]| {
        let text = WINDOWS_1252.decode_without_bom_handling(line).0;
        !text.contains(|c| matches!(c, '\u{80}'..='\u{9f}' | '³' | '¹' | '¾' | '¿' | 'ø'))
    };
    let is_doubtful = evidence < MIN_EVIDENCE_BYTES && OTHER_LATIN_PAGES.contains(&guess);
    if is_doubtful && lines.iter().all(is_western) { WINDOWS_1252 } else { guess }
}
