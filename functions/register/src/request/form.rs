//! How an option appears on the web page's form. The kind of control follows from its schema.

use serde::Serialize;

/// A part of the form. The page's `options.js` gives each its title.
#[derive(Serialize)]
pub enum Card {
    Scrape,
    Extras,
    Requests,
    Browser,
    Links,
    Pace,
    Files,
    Runs,
}

#[derive(Serialize)]
pub struct Control {
    card: Card,
    position: u8,
    label: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    example: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    hint: Option<&'static str>,
    long: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    file: Option<&'static str>,
    secret: bool,
}

impl Card {
    pub fn at(self, position: u8, label: &'static str) -> Control {
        let (example, hint, file, long, secret) = Default::default();
        Control { card: self, position, label, example, hint, long, file, secret }
    }
}

impl Control {
    /// Shown while the control is empty.
    pub fn example(self, example: &'static str) -> Self {
        Self { example: Some(example), ..self }
    }

    pub fn hint(self, hint: &'static str) -> Self {
        Self { hint: Some(hint), ..self }
    }

    /// Its value is one text, which may have many lines.
    pub fn long(self) -> Self {
        Self { long: true, ..self }
    }

    /// As [`Self::long`], where the flag takes a file. The command that the page shows uses `name`.
    pub fn file(self, name: &'static str) -> Self {
        Self { file: Some(name), ..self.long() }
    }

    /// The browser is not to store it.
    pub fn secret(self) -> Self {
        Self { secret: true, ..self }
    }
}
