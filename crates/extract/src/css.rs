//! Finds what a style sheet loads: `url()`, `@import` and `image-set()`.
//!
//! Only comments, strings, names and parentheses are told apart, as CSS Syntax does. That is
//! enough to know a URL, and needs no stack however deeply blocks nest.

use encoding_rs::{Encoding, UTF_8};

use crate::links::Links;
use crate::resolve::Base;
use crate::{Document, LinkKind, charset};

/// Reads a CSS file.
pub(crate) fn read(document: &Document, charset: Option<&'static Encoding>) -> Links {
    let encoding = charset.or_else(|| charset_rule(document.body)).unwrap_or(UTF_8);
    let mut links = Links::default();
    let css = charset::decode(document.body, encoding);
    add_assets(&css, &Base::new(document.url, UTF_8), &mut links);
    links
}

fn charset_rule(body: &[u8]) -> Option<&'static Encoding> {
    let rest = body.strip_prefix(b"@charset \"")?;
    charset::from_inner_label(rest.split(|&byte| byte == b'"').next()?)
}

/// Adds the assets of a style sheet, or of the declarations in a `style` attribute.
pub(crate) fn add_assets(css: &str, base: &Base, links: &mut Links) {
    let mut add = |reference: &str| {
        // A lone fragment names a part of the page that is being styled.
        if !reference.is_empty() && !reference.starts_with('#') {
            links.add(base, reference, LinkKind::Asset);
        }
    };
    let mut lexer = Lexer { rest: css };
    let mut after_import = false;
    let mut in_namespace_rule = false;
    // How many parentheses deep we are in an `image-set()`, whose own strings are URLs.
    let mut image_set_depth = 0_usize;
    while let Some(token) = lexer.next_token() {
        let follows_import = std::mem::take(&mut after_import);
        match token {
            Token::Url(url) if !in_namespace_rule => add(&url),
            Token::String(text) if follows_import || image_set_depth == 1 => add(&text),
            Token::Import => after_import = true,
            Token::Namespace => in_namespace_rule = true,
            Token::ImageSet => image_set_depth = 1,
            Token::Open if image_set_depth > 0 => image_set_depth += 1,
            Token::Close => image_set_depth = image_set_depth.saturating_sub(1),
            Token::End => (in_namespace_rule, image_set_depth) = (false, 0),
            _ => {}
        }
    }
}

enum Token {
    Url(String),
    String(String),
    Import,
    /// `@namespace`, whose URL is a name and is never loaded.
    Namespace,
    ImageSet,
    Open,
    Close,
    /// The end of a declaration or rule.
    End,
    Other,
}

struct Lexer<'a> {
    rest: &'a str,
}

impl Lexer<'_> {
    fn next_token(&mut self) -> Option<Token> {
        self.skip_whitespace();
        while let Some(comment) = self.rest.strip_prefix("/*") {
            self.rest = comment.split_once("*/")?.1.trim_ascii_start();
        }
        if self.rest.starts_with(|first| is_in_name(first) || first == '\\') {
            return Some(self.word());
        }
        Some(match self.bump()? {
            quote @ ('"' | '\'') => self.string(quote).map_or(Token::Other, Token::String),
            '@' => match self.name().as_str() {
                "import" => Token::Import,
                "namespace" => Token::Namespace,
                _ => Token::Other,
            },
            '(' => Token::Open,
            ')' => Token::Close,
            ';' | '{' | '}' => Token::End,
            _ => Token::Other,
        })
    }

    /// A name, or the start of a function.
    fn word(&mut self) -> Token {
        let name = self.name();
        if !self.eat('(') {
            return Token::Other;
        }
        match name.as_str() {
            "url" => self.url().map_or(Token::Other, Token::Url),
            "image-set" | "-webkit-image-set" => Token::ImageSet,
            _ => Token::Open,
        }
    }

    /// A name in lower case, with its escapes read.
    fn name(&mut self) -> String {
        let mut name = String::new();
        loop {
            if self.eat('\\') {
                name.extend(self.escape());
            } else if self.rest.starts_with(is_in_name) {
                name.extend(self.bump());
            } else {
                name.make_ascii_lowercase();
                return name;
            }
        }
    }

    /// What follows an opening quote. A line break makes the string invalid.
    fn string(&mut self, quote: char) -> Option<String> {
        let mut text = String::new();
        while let Some(character) = self.bump().filter(|&character| character != quote) {
            match character {
                '\n' | '\r' | '\x0C' => return None,
                '\\' => text.extend(self.escape()),
                _ => text.push(character),
            }
        }
        Some(text)
    }

    /// What follows `url(`, through the closing parenthesis.
    fn url(&mut self) -> Option<String> {
        self.skip_whitespace();
        if let Some(quote) = ['"', '\''].into_iter().find(|&quote| self.eat(quote)) {
            let url = self.string(quote);
            self.skip_whitespace();
            self.eat(')');
            return url;
        }
        let mut url = String::new();
        let mut is_valid = true;
        while let Some(character) = self.bump().filter(|&character| character != ')') {
            match character {
                '\\' => url.extend(self.escape()),
                '"' | '\'' | '(' => is_valid = false,
                _ if character.is_ascii_whitespace() => {
                    self.skip_whitespace();
                    is_valid &= self.rest.is_empty() || self.rest.starts_with(')');
                }
                _ => url.push(character),
            }
        }
        is_valid.then_some(url)
    }

    /// What follows a backslash. An escaped line break stands for nothing.
    fn escape(&mut self) -> Option<char> {
        let digits = self.rest.bytes().take(6).take_while(u8::is_ascii_hexdigit).count();
        if digits == 0 {
            return if self.eat_line_break() { None } else { self.bump() };
        }
        let (hex, rest) = self.rest.split_at(digits);
        self.rest = rest;
        let _ = self.eat_line_break() || self.eat(' ') || self.eat('\t');
        let code = u32::from_str_radix(hex, 16).ok().filter(|&code| code != 0);
        Some(code.and_then(char::from_u32).unwrap_or(char::REPLACEMENT_CHARACTER))
    }

    fn eat_line_break(&mut self) -> bool {
        let carriage_return = self.eat('\r');
        self.eat('\n') || carriage_return || self.eat('\x0C')
    }

    fn eat(&mut self, expected: char) -> bool {
        self.rest.strip_prefix(expected).inspect(|rest| self.rest = rest).is_some()
    }

    fn bump(&mut self) -> Option<char> {
        let mut characters = self.rest.chars();
        let first = characters.next();
        self.rest = characters.as_str();
        first
    }

    fn skip_whitespace(&mut self) {
        self.rest = self.rest.trim_ascii_start();
    }
}

fn is_in_name(character: char) -> bool {
    character.is_ascii_alphanumeric() || matches!(character, '-' | '_') || !character.is_ascii()
}
