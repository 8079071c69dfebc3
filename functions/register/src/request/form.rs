//! How an option appears on the web page's form. The kind of control follows from its schema.

use serde::Serialize;

/// A part of the form. The page's `options.js` gives each its title.
#[derive(Serialize)]
pub enum Card {
    Scrape,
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
}

impl Card {
    pub fn at(self, position: u8, label: &'static str) -> Control {
        Control { card: self, position, label, example: None, hint: None }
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
}
