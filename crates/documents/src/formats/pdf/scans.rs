//! Tells the pages that are pictures from those that are blank, and reads a scan's hidden text.

use std::collections::{BTreeMap, HashSet};

use pdf_inspector::extractor::extract_text_with_positions_mem_pages;
use pdf_inspector::types::ItemType;

use super::pages::{Pages, letters};
use super::survey::Survey;

/// A scanner's stamp or a page number has fewer.
const MIN_LETTERS: usize = 30;
/// In square points: half of a pocket book's page, or a fifth of A4.
const MIN_PICTURE_AREA: f32 = 100_000.0;
/// In a file of so many pages, a picture on the first is its cover.
const BOOK_PAGES: u32 = 20;
const WHOLE_PAGE: [f32; 4] = [0.0, 0.0, 14_400.0, 14_400.0];

/// Fills in the scanned pages that have a hidden layer of text, and returns the others in order.
pub fn read_or_list(body: &[u8], survey: &Survey, page_count: u32, pages: &mut Pages) -> Vec<u32> {
    let has_cover = page_count >= BOOK_PAGES && (2..=5).any(|it| pages.letters(it) >= MIN_LETTERS);
    let sparse = (1 + u32::from(has_cover)..=page_count)
        .filter(|page| survey.has_images || survey.drawn_pages.contains(page))
        .filter(|&page| pages.letters(page) < MIN_LETTERS);
    let mut pictures = pictures(body, survey, &sparse.collect());
    if pictures.is_empty() {
        return pictures;
    }
    // This reader counts pages from 0, and takes hidden text where a page shows none.
    let regions: Vec<_> = pictures.iter().map(|page| (page - 1, vec![WHOLE_PAGE])).collect();
    for read in pdf_inspector::extract_text_in_regions_mem(body, &regions).unwrap_or_default() {
        let text = read.regions.iter().find(|it| !it.needs_ocr).map_or("", |it| &it.text);
        let lines = text.lines().map(without_placeholders).filter(|line| !line.is_empty());
        let text = Vec::from_iter(lines).join("\n");
        if letters(&text) >= MIN_LETTERS {
            pages.replace(read.page + 1, &text);
        }
    }
    pictures.retain(|&page| pages.letters(page) < MIN_LETTERS);
    pictures
}

fn pictures(body: &[u8], survey: &Survey, sparse: &HashSet<u32>) -> Vec<u32> {
    if sparse.is_empty() {
        return Vec::new();
    }
    let mut found: BTreeMap<_, _> = sparse.iter().map(|&page| (page, (0, 0.0))).collect();
    for item in extract_text_with_positions_mem_pages(body, Some(sparse)).unwrap_or_default() {
        match (found.get_mut(&item.page), item.item_type) {
            (Some((_, area)), ItemType::Image) => *area += (item.width * item.height).abs(),
            (Some((shown, _)), ItemType::Text) => *shown += letters(&item.text),
            _ => {}
        }
    }
    found.retain(|page, &mut (shown, area)| {
        shown < MIN_LETTERS && (area >= MIN_PICTURE_AREA || survey.drawn_pages.contains(page))
    });
    found.into_keys().collect()
}

/// The library writes `[Image: name]` where it meets one.
fn without_placeholders(line: &str) -> String {
    let mut pieces = line.split("[Image: ");
    let first = pieces.next().into_iter();
    let others = pieces.map(|piece| piece.split_once(']').map_or(piece, |(_, after)| after));
    first.chain(others).collect::<String>().trim().to_owned()
}
