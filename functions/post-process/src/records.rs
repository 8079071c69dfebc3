//! Writes a step's records, in sections that are each a page of results, and counts them.

use honeybee_core::counts::Counts;
use honeybee_core::log::{SECTION_BYTES, SECTION_RECORDS};
use honeybee_core::{Entry, Reason, Record, Result, Section, Segment};

pub struct Records {
    sections: Vec<Section>,
    lines: Vec<u8>,
    line_count: usize,
    counts: Counts,
}

impl Records {
    pub fn new(counts: Counts) -> Self {
        Self { sections: Vec::new(), lines: Vec::new(), line_count: 0, counts }
    }

    /// Returns the number of the section that the record is in.
    pub async fn add(
        &mut self,
        segment: &mut Segment,
        entry: &Entry,
        record: &Record,
    ) -> Result<usize> {
        if self.line_count >= SECTION_RECORDS || self.lines.len() >= SECTION_BYTES {
            self.close_section(segment).await?;
        }
        serde_json::to_writer(&mut self.lines, record).expect("records have only string keys");
        self.lines.push(b'\n');
        self.line_count += 1;
        self.counts.count(record);
        self.counts.failed_next_pages +=
            u64::from(entry.is_next_page && record.outcome.is_failure());
        Ok(self.sections.len())
    }

    /// Counts a failed URL that `stop` kept a retry from.
    pub fn count_untried(&mut self, stop: Reason) {
        *self.counts.untried.entry(stop).or_default() += 1;
    }

    async fn close_section(&mut self, segment: &mut Segment) -> Result<()> {
        self.sections.push(segment.add_bytes(&self.lines).await?);
        self.lines.clear();
        self.line_count = 0;
        Ok(())
    }

    pub async fn finish(mut self, segment: &mut Segment) -> Result<(Vec<Section>, Counts)> {
        if self.line_count > 0 {
            self.close_section(segment).await?;
        }
        Ok((self.sections, self.counts))
    }
}
