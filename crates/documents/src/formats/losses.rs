//! Learns what the libraries leave out. Both pass over a chapter, sheet or page that they cannot
//! read, and say so only in their log.

use honeybee_core::unconverted::MarkdownReason::Damaged;
use honeybee_core::unconverted::Unconverted;
use log::{LevelFilter, Log, Metadata, Record};
use parking_lot::Mutex;

/// Their other warnings are about what they have mended.
const WORDS_OF_LOSS: [&str; 3] = ["skipping", "may be partial", "may be incomplete"];

static FIRST: FirstLoss = FirstLoss(Mutex::new(None));

struct FirstLoss(Mutex<Option<String>>);

pub fn listen() {
    if log::set_logger(&FIRST).is_ok() {
        log::set_max_level(LevelFilter::Warn);
    }
}

pub fn first() -> Option<Unconverted> {
    let warning = FIRST.0.lock().take()?;
    Some(Damaged.because(format!("a part of it could not be read: {warning}")))
}

impl Log for FirstLoss {
    fn enabled(&self, metadata: &Metadata) -> bool {
        ["anydoc", "pdf_inspector"].iter().any(|library| metadata.target().starts_with(library))
    }

    fn log(&self, record: &Record) {
        let warning = record.args().to_string();
        if self.enabled(record.metadata())
            && WORDS_OF_LOSS.iter().any(|words| warning.contains(words))
            && !warning.contains("image reference")
        {
            self.0.lock().get_or_insert(warning);
        }
    }

    fn flush(&self) {}
}
