//! Has a step's documents converted, within the step's time and memory.
//!
//! Many downloads can end at once and then wait for a converter. Those for which the step has no
//! time or no memory left are deferred, as a page with too many links is.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use honeybee_core::spec::DeliveryMode;
use honeybee_core::unconverted::MarkdownReason::{Timeout, TooLarge};
use honeybee_core::{Entry, Hop};
use honeybee_documents::{Converted, Kind};
use honeybee_extract::Document;

use super::{Downloader, Halt};

/// The scheduler starts no request after two thirds of this, so the rest is for those in flight.
const MAX_STEP_BYTES: usize = 48 << 20;

/// How much Markdown a step's documents have given.
#[derive(Default)]
pub struct MarkdownBudget(AtomicUsize);

impl MarkdownBudget {
    fn admits(&self, converted: &Converted) -> bool {
        let bytes = converted.markdown.as_ref().map_or(0, String::len);
        bytes == 0 || self.0.fetch_add(bytes, Relaxed) + bytes <= MAX_STEP_BYTES
    }
}

impl Downloader {
    pub(super) async fn convert(
        &self,
        entry: &Entry,
        hop: &Hop,
        kind: Kind,
        document: &Document<'_>,
    ) -> Result<Converted, Halt> {
        let converting = self.resources.converter.convert(kind, document);
        let is_alone = entry.progress.heavy;
        let (unconverted, halt) = match self.abort.run_until_cancelled(converting).await {
            Some(converted) => {
                let converted = converted?;
                if self.markdown_budget.admits(&converted) || is_alone {
                    return Ok(converted);
                }
                (TooLarge.because("its batch had no memory left for Markdown"), Halt::Deferred)
            }
            None => {
                let halt = if is_alone { Halt::Stopped } else { Halt::Deferred };
                (Timeout.because("its worker had to stop before it was converted"), halt)
            }
        };
        match self.spec.delivery_of(&hop.request) {
            DeliveryMode::AtLeastOnce => Err(halt),
            DeliveryMode::AtMostOnce => Ok(unconverted.into()),
        }
    }
}
