//! Splits HTML into tags and text, at the places where the standard's tokenizer does.
//!
//! It only finds boundaries and lends slices. It works on the bytes of any encoding that is
//! compatible with ASCII: none uses a delimiter as part of a longer sequence.
//!
//! Not `html5gum` 0.9: it takes four times as long over the JDK manual, a sixth more CPU per crawl.
//!
//! The forced inlining is measured: it lets the scan keep each token in registers.

use std::borrow::Cow;

use memchr::{memchr, memchr_iter, memchr2_iter, memmem};

pub(super) enum Token<'a> {
    Start(Tag<'a>),
    End(Tag<'a>),
    Text(&'a [u8]),
    Cdata(&'a [u8]),
    /// What stands between `<!DOCTYPE` and `>`.
    Doctype(&'a [u8]),
    /// What stands between `<!--` and `>`.
    Comment(&'a [u8]),
}

pub(super) struct Tag<'a> {
    /// In lower case.
    pub name: Cow<'a, [u8]>,
    pub self_closing: bool,
    /// Its `<` in the markup.
    pub start: &'a [u8],
    attributes: &'a [u8],
}

impl<'a> Tag<'a> {
    /// The names and values as written, repeats included.
    pub fn attributes(&self) -> Attributes<'a> {
        Attributes { rest: self.attributes }
    }

    /// The undecoded value of the first attribute with this name.
    pub fn attribute(&self, name: &str) -> Option<&'a [u8]> {
        let mut attributes = self.attributes();
        attributes.find(|(found, _)| found.eq_ignore_ascii_case(name.as_bytes())).map(|pair| pair.1)
    }

    /// Whether an attribute has one of `values`, in any case.
    pub fn attribute_is(&self, name: &str, values: &[&str]) -> bool {
        self.attribute(name).is_some_and(|value| is_any_of(value, values))
    }
}

pub(super) fn is_any_of(word: &[u8], candidates: &[&str]) -> bool {
    candidates.iter().any(|candidate| word.eq_ignore_ascii_case(candidate.as_bytes()))
}

/// Reads attributes until it stands at the `>` or `/>` that ends their tag.
pub(super) struct Attributes<'a> {
    rest: &'a [u8],
}

impl<'a> Iterator for Attributes<'a> {
    type Item = (&'a [u8], &'a [u8]);

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        loop {
            match self.rest {
                [] | [b'>', ..] | [b'/', b'>', ..] => return None,
                [first, rest @ ..] if *first == b'/' || first.is_ascii_whitespace() => {
                    self.rest = rest;
                }
                _ => break,
            }
        }
        // The first byte belongs to the name even if it is `=`.
        let length = 1 + length_until(&self.rest[1..], |byte| byte == b'=' || ends_name(byte));
        let (name, rest) = self.rest.split_at(length);
        self.rest = rest.trim_ascii_start();
        let [b'=', rest @ ..] = self.rest else { return Some((name, b"")) };
        let value;
        (value, self.rest) = match rest.trim_ascii_start() {
            [quote @ (b'"' | b'\''), rest @ ..] => split_around(rest, *quote),
            rest => rest.split_at(length_until(rest, |b| b == b'>' || b.is_ascii_whitespace())),
        };
        Some((name, value))
    }
}

pub(super) struct Tokenizer<'a> {
    rest: &'a [u8],
}

impl<'a> Tokenizer<'a> {
    pub fn new(markup: &'a [u8]) -> Self {
        Tokenizer { rest: markup }
    }

    /// What has not been read.
    pub fn rest(&self) -> &'a [u8] {
        self.rest
    }

    /// The next token. Outside SVG, MathML and XHTML, what looks like CDATA is a comment.
    #[inline(always)]
    pub fn next_token(&mut self, allow_cdata: bool) -> Option<Token<'a>> {
        match self.rest {
            [] => None,
            [b'<', first, ..] if first.is_ascii_alphabetic() => self.tag(1).map(Token::Start),
            [b'<', b'/', first, ..] if first.is_ascii_alphabetic() => self.tag(2).map(Token::End),
            [b'<', b'!' | b'?', ..] | [b'<', b'/', _, ..] => Some(self.declaration(allow_cdata)),
            [_, rest @ ..] => {
                let length = 1 + find_nearby(b'<', rest).unwrap_or(rest.len());
                Some(Token::Text(self.take(length)))
            }
        }
    }

    /// The content of an element such as `style` or `title`, which only its own end tag ends.
    pub fn raw_text(&mut self, element: &[u8]) -> &'a [u8] {
        let rest = self.rest;
        let end = memchr_iter(b'<', rest).find(|&at| starts_tag(&rest[at..], b"</", element));
        self.take(end.unwrap_or(rest.len()))
    }

    /// The content of a `script`, where `<!-- <script>` hides the next `</script>`.
    pub fn script_text(&mut self) -> &'a [u8] {
        #[derive(Clone, Copy)]
        enum State {
            Plain,
            Escaped,
            DoubleEscaped,
        }
        let mut state = State::Plain;
        for at in memchr2_iter(b'<', b'>', self.rest) {
            let (before, here) = self.rest.split_at(at);
            let closes = starts_tag(here, b"</", b"script");
            state = match state {
                State::Plain | State::Escaped if closes => return self.take(at),
                State::DoubleEscaped if closes => State::Escaped,
                State::Plain if here.starts_with(b"<!--") => State::Escaped,
                State::Escaped if starts_tag(here, b"<", b"script") => State::DoubleEscaped,
                _ if here.starts_with(b">") && before.ends_with(b"--") => State::Plain,
                unchanged => unchanged,
            };
        }
        self.remaining_text()
    }

    /// Everything that is left, as the content of `plaintext` is.
    pub fn remaining_text(&mut self) -> &'a [u8] {
        std::mem::take(&mut self.rest)
    }

    /// A tag whose name starts at `name_start`. One that the input ends in is dropped.
    #[inline(always)]
    fn tag(&mut self, name_start: usize) -> Option<Tag<'a>> {
        let (start, rest) = self.remaining_text().split_at(name_start);
        let plain = length_until(rest, |byte| !byte.is_ascii_lowercase() && !byte.is_ascii_digit());
        // Most tags are a name in lower case and nothing else.
        if let (name, [b'>', rest @ ..]) = rest.split_at(plain) {
            self.rest = rest;
            return Some(Tag {
                name: Cow::Borrowed(name),
                self_closing: false,
                start,
                attributes: &[],
            });
        }
        let (name, rest) = rest.split_at(plain + length_until(&rest[plain..], ends_name));
        let name = if name[plain..].iter().any(u8::is_ascii_uppercase) {
            Cow::Owned(name.to_ascii_lowercase())
        } else {
            Cow::Borrowed(name)
        };
        let mut attributes = Attributes { rest };
        while attributes.next().is_some() {}
        let self_closing = attributes.rest.starts_with(b"/");
        self.rest = attributes.rest.get(1 + usize::from(self_closing)..)?;
        Some(Tag {
            name,
            self_closing,
            start,
            attributes: &rest[..rest.len() - attributes.rest.len()],
        })
    }

    /// Markup that starts with `<!`, `<?` or `</` and is not a tag.
    fn declaration(&mut self, allow_cdata: bool) -> Token<'a> {
        if let Some(comment) = self.rest.strip_prefix(b"<!--") {
            let end = memchr_iter(b'>', comment).find(|&at| {
                matches!(&comment[..at], [] | [b'-'] | [.., b'-', b'-'] | [.., b'-', b'-', b'!'])
            });
            self.rest = end.map_or(&[], |at| &comment[at + 1..]);
            return Token::Comment(&comment[..end.unwrap_or(comment.len())]);
        }
        if allow_cdata && let Some(section) = self.rest.strip_prefix(b"<![CDATA[") {
            let end = memmem::find(section, b"]]>");
            self.rest = end.map_or(&[], |at| &section[at + 3..]);
            return Token::Cdata(&section[..end.unwrap_or(section.len())]);
        }
        let declaration;
        (declaration, self.rest) = split_around(self.rest, b'>');
        strip_prefix_in_any_case(declaration, b"<!doctype")
            .map_or(Token::Comment(&[]), Token::Doctype)
    }

    fn take(&mut self, length: usize) -> &'a [u8] {
        let taken;
        (taken, self.rest) = self.rest.split_at(length);
        taken
    }
}

fn ends_name(byte: u8) -> bool {
    matches!(byte, b'>' | b'/') || byte.is_ascii_whitespace()
}

fn length_until(bytes: &[u8], ends: impl Fn(u8) -> bool) -> usize {
    bytes.iter().position(|&byte| ends(byte)).unwrap_or(bytes.len())
}

/// `memchr` for a byte that is usually a few places away, too few to be worth a call.
#[inline(always)]
fn find_nearby(needle: u8, bytes: &[u8]) -> Option<usize> {
    const ONES: u128 = u128::from_le_bytes([1; 16]);
    let Some((near, far)) = bytes.split_first_chunk() else { return memchr(needle, bytes) };
    // Matches become zero bytes, and the lowest byte that a subtraction borrows from is the first.
    let differences = u128::from_le_bytes(*near) ^ u128::from_le_bytes([needle; 16]);
    match differences.wrapping_sub(ONES) & !differences & (ONES << 7) {
        0 => memchr(needle, far).map(|at| near.len() + at),
        zeros => Some(zeros.trailing_zeros() as usize / 8),
    }
}

/// What comes before and after the first `delimiter`; without one, everything is before.
#[inline(always)]
fn split_around(bytes: &[u8], delimiter: u8) -> (&[u8], &[u8]) {
    find_nearby(delimiter, bytes).map_or((bytes, &[]), |at| (&bytes[..at], &bytes[at + 1..]))
}

fn starts_tag(bytes: &[u8], opener: &[u8], name: &[u8]) -> bool {
    let after_name =
        bytes.strip_prefix(opener).and_then(|rest| strip_prefix_in_any_case(rest, name));
    after_name.and_then(<[u8]>::first).is_some_and(|&next| ends_name(next))
}

fn strip_prefix_in_any_case<'a>(bytes: &'a [u8], prefix: &[u8]) -> Option<&'a [u8]> {
    let (start, rest) = bytes.split_at_checked(prefix.len())?;
    start.eq_ignore_ascii_case(prefix).then_some(rest)
}
