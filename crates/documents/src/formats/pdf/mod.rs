//! PDF, by `pdf-inspector`.
//!
//! Left to itself, that library classes a whole file from a sample of its pages, and gives nothing
//! for one that it takes for a scan. Here it converts every page, and we judge those that gave no
//! text.

mod pages;
mod scans;
mod spacing;
mod survey;

use honeybee_core::unconverted::MarkdownReason::{Damaged, Encrypted, Scanned};
use honeybee_core::unconverted::Unconverted;
use lopdf::{Document, LoadOptions};
use pdf_inspector::{
    DetectionConfig, MarkdownOptions, MarkdownProfile, OCR_REASON_SUSPECTED_GARBLED_TEXT, PdfError,
    PdfOptions, PdfProcessResult, ScanStrategy,
};

use self::pages::Pages;
use self::survey::Survey;
use crate::protocol::Reply;

/// `pdf-inspector`'s own limit on a stream of objects.
const MAX_STREAM_BYTES: usize = 8 << 20;

pub fn convert(body: &[u8]) -> Result<Reply, Unconverted> {
    let options = LoadOptions { max_decompressed_size: Some(MAX_STREAM_BYTES), ..<_>::default() };
    // `pdf-inspector` repairs some files that this cannot load.
    let document = Document::load_mem_with_options(body, options).ok();
    let survey = document.as_ref().map_or_else(Survey::unknown, Survey::of);
    let mended = document.and_then(spacing::mend);
    let body = mended.as_deref().unwrap_or(body);

    let PdfProcessResult {
        markdown,
        title,
        author,
        creation_date,
        page_count,
        ocr_reasons_by_page,
        ..
    } = read(body)?;
    // As in `D:20240315093000Z`.
    let date = creation_date.map(|date| date.trim_start_matches("D:").chars().take(8).collect());
    let mut pages = Pages::split(markdown.as_deref().unwrap_or_default());
    pages.demote_running_heads();
    let scanned = scans::read_or_list(body, &survey, page_count, &mut pages);
    // The library also suspects pages that are sound, such as tables of contents.
    let garbled = ocr_reasons_by_page.iter().filter(|page| {
        survey.has_opaque_fonts
            && page.reasons.iter().any(|reason| reason == OCR_REASON_SUSPECTED_GARBLED_TEXT)
            && pages.letters(page.page) == 0
    });
    let garbled: Vec<_> = garbled.map(|page| page.page).collect();

    let markdown = pages.join();
    let unconverted = if !scanned.is_empty() {
        let pages = listed(&scanned, page_count);
        Some(Scanned.because(format!("a picture with little or no text is on {pages}")))
    } else if !garbled.is_empty() {
        let pages = listed(&garbled, page_count);
        Some(Damaged.because(format!("its fonts do not say which letters they draw on {pages}")))
    } else {
        markdown.is_empty().then(|| Damaged.because("no page of it has text that can be read"))
    };
    Ok(Reply { title, author, date, markdown, unconverted, ..Reply::default() })
}

fn read(body: &[u8]) -> Result<PdfProcessResult, Unconverted> {
    // No page is sampled and none is needed, so every file counts as text.
    let as_text = DetectionConfig {
        strategy: ScanStrategy::Pages(Vec::new()),
        text_page_ratio_threshold: 0.0,
        ..DetectionConfig::default()
    };
    let markdown = MarkdownOptions {
        profile: MarkdownProfile::Compact,
        include_page_numbers: true,
        detect_underline: false,
        format_urls: false,
        ..MarkdownOptions::default()
    };
    let options = PdfOptions::new().detection(as_text).markdown(markdown);
    pdf_inspector::process_pdf_mem_with_options(body, options).map_err(|error| match error {
        PdfError::Encrypted => Encrypted.because("it needs a password"),
        error => Damaged.because(format!("it could not be read: {error}")),
    })
}

/// `3 of its 9 pages: 2, 5-6`
fn listed(pages: &[u32], page_count: u32) -> String {
    if pages.len() == page_count as usize {
        return "every page".to_owned();
    }
    let runs = pages.chunk_by(|page, next| page + 1 == *next).map(|run| match run {
        [first, .., last] => format!("{first}-{last}"),
        _ => run[0].to_string(),
    });
    format!("{} of its {page_count} pages: {}", pages.len(), Vec::from_iter(runs).join(", "))
}
