//! Measures text in ways that do not depend on its language.

use foldhash::HashSet;

/// An ideograph or a Hangul syllable says about as much as this many letters.
const WIDE: u32 = 3;
/// How much of a text is compared with the page's title and description.
const COMPARED_CHARS: usize = 160;

/// Counts of a text's characters, without white space.
#[derive(Clone, Copy, Default)]
pub struct Measures {
    /// In letters, or their equivalent.
    pub length: u32,
    pub commas: u32,
    pub stops: u32,
    pub digits: u32,
    pub currencies: u32,
    /// Such as `|` and `»`, which part the entries of a menu or a byline.
    pub separators: u32,
    pub has_copyright: bool,
    pub ending: Ending,
    /// The same for equal texts.
    pub digest: u64,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Ending {
    #[default]
    Word,
    Colon,
    Ellipsis,
    Question,
    Stop,
}

impl Measures {
    /// Returns the length that `text` added.
    pub fn add(&mut self, text: &str) -> u32 {
        let before = self.length;
        let text = text.trim_ascii();
        for character in text.chars() {
            match character {
                'a'..='z' | 'A'..='Z' => {}
                ' ' | '\n' | '\t' | '\r' | '\u{a0}' | '\u{ad}' | '\u{200b}' | '\u{3000}'
                | '\u{feff}' => continue,
                '0'..='9' => self.digits += 1,
                ',' | ';' | '，' | '、' | '；' | '،' => self.commas += 1,
                '.' | '!' | '?' | '。' | '！' | '？' | '।' | '؟' | '۔' => self.stops += 1,
                '$' | '£' | '¥' | '￥' | '円' | '\u{20a0}'..='\u{20c0}' => self.currencies += 1,
                '|' | '·' | '•' | '»' | '›' | '→' | '｜' => self.separators += 1,
                '©' => self.has_copyright = true,
                '\u{3040}'..='\u{30ff}' => self.length += 1,
                '\u{3400}'..='\u{9fff}' | '\u{ac00}'..='\u{d7af}' => self.length += WIDE - 1,
                _ => {}
            }
            self.length += 1;
            self.digest = mix(self.digest, u64::from(character));
        }
        if self.length > before {
            self.ending = ending(text).unwrap_or(self.ending);
        }
        self.length - before
    }
}

/// `None` for what only closes a quotation or a bracket.
fn ending(text: &str) -> Option<Ending> {
    let closes = |c: char| c.is_whitespace() || "\"'”’“»)]」』）".contains(c);
    let text = text.trim_end_matches(closes);
    Some(match text.chars().next_back()? {
        '…' => Ending::Ellipsis,
        '.' if text.ends_with("..") => Ending::Ellipsis,
        '.' | '!' | '。' | '！' | '।' | '۔' => Ending::Stop,
        '?' | '？' | '؟' => Ending::Question,
        ':' | '：' => Ending::Colon,
        _ => Ending::Word,
    })
}

pub fn length(text: &str) -> u32 {
    Measures::default().add(text)
}

/// One step of FNV-1a. Digests are the same on every run and machine, and so is a page's content.
pub fn mix(digest: u64, value: u64) -> u64 {
    (digest ^ value).wrapping_mul(0x0100_0000_01b3).rotate_left(5)
}

/// The runs of four letters in a title or a description, which need no spaces between words.
#[derive(Default)]
pub struct Shingles(HashSet<u32>);

impl Shingles {
    pub fn of(text: &str) -> Self {
        Self(shingles([text].into_iter()).collect())
    }

    /// How much of the start of a text is in these, and how much of these is in it.
    pub fn overlap<'a>(&self, pieces: impl Iterator<Item = &'a str>) -> [f32; 2] {
        if self.0.is_empty() {
            return [0.0; 2];
        }
        let (mut all, mut shared) = (0_u16, 0_u16);
        for shingle in shingles(pieces) {
            all += 1;
            shared += u16::from(self.0.contains(&shingle));
        }
        [f32::from(all.max(1)), self.0.len() as f32].map(|whole| f32::from(shared) / whole)
    }
}

fn shingles<'a>(pieces: impl Iterator<Item = &'a str>) -> impl Iterator<Item = u32> {
    let letters = pieces.flat_map(str::chars).take(COMPARED_CHARS);
    let letters = letters.filter(|c| c.is_ascii_alphanumeric() || !c.is_ascii());
    let runs = letters.scan(0_u32, |run, letter| {
        *run = *run << 8 | u32::from(letter.to_ascii_lowercase()) & 0xff;
        Some(*run)
    });
    runs.skip(3)
}
