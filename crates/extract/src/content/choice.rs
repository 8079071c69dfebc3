//! Decides which blocks to keep, so that what is kept still has a sound structure.

use std::ops::Range;

use foldhash::HashMap;

use super::features::{Features, ratio};
use super::model::Model;
use super::outline::{Outline, Part, Sums, Tag};
use super::page::{LITTLE_TEXT, Page};
use super::text::Ending;
use crate::limits::MAX_SCORED_BLOCKS;

/// How much of a block's chance comes from the blocks that have its path.
const SHARE_OF_PEERS: f32 = 0.3;
/// How far a block is lifted towards the less likely of its two neighbours.
const LIFT: f32 = 0.25;
/// The chance that a block needs in a page of which the model is sure.
const HIGHEST_THRESHOLD: f32 = 0.6;
/// A fold with more blocks than this is a region of the page, whose blocks are judged one by one.
const FOLD_BLOCKS: usize = 12;

/// For each block of the page, whether it is content.
pub fn choose(page: &Page, model: &Model) -> Vec<bool> {
    if page.is_manual() || !can_score(page) {
        return by_markup(page);
    }
    let features = Features::of(page);
    let mut chances = vec![0.0; page.outline.blocks.len()];
    for (&index, chance) in features.rows.iter().zip(smooth(&features, model.chances(&features))) {
        chances[index] = chance;
    }
    pool(page, &mut chances);
    let least = threshold(&page.outline, &chances);
    let mut kept: Vec<bool> = chances.iter().map(|&chance| chance >= least).collect();
    keep_code(&features, &mut kept);
    keep_folds(&features, &mut kept);
    keep_titles(&features, &mut kept);
    keep_images(page, &mut kept);
    kept
}

pub fn can_score(page: &Page) -> bool {
    page.lengths.total() >= LITTLE_TEXT && page.outline.blocks.len() <= MAX_SCORED_BLOCKS
}

fn by_markup(page: &Page) -> Vec<bool> {
    let Outline { blocks, .. } = &page.outline;
    let mut kept: Vec<bool> = (0..blocks.len()).map(|i| page.is_marked_as_content(i)).collect();
    if !blocks.iter().zip(&kept).any(|(block, &is_kept)| is_kept && block.text.length > 0) {
        // What was taken for a menu was around the page, as in `<div class="wrapper sidebar">`.
        kept.fill(true);
    }
    // Such a button is text only as the title of what it unfolds.
    for (index, block) in blocks.iter().enumerate() {
        let unfolds =
            blocks.get(index + 1).is_some_and(|next| page.outline.inherited(next).is_folded);
        kept[index] &= unfolds || page.outline.container(block).tag != Tag::Toggle;
    }
    // The site's header may hold the page's only title.
    let mut titles = page.main.clone().filter(|&i| page.outline.inherited(&blocks[i]).heading == 1);
    if let (Some(title), None) = (titles.next(), titles.next()) {
        kept[title] = true;
    }
    kept
}

/// The model judges each block alone. This draws it towards its peers, such as the other paragraphs
/// of an article, and lifts one that stands between two likelier ones.
fn smooth(features: &Features, mut chances: Vec<f32>) -> Vec<f32> {
    let outline = &features.page.outline;
    let blocks = || features.rows.iter().map(|&index| &outline.blocks[index]);
    let mut by_path: HashMap<u64, (f32, f32)> = HashMap::default();
    for (block, chance) in blocks().zip(&chances) {
        let (expected, length) = by_path.entry(outline.inherited(block).path).or_default();
        *expected += chance * block.text.length as f32;
        *length += block.text.length as f32;
    }
    for (block, chance) in blocks().zip(&mut chances) {
        let (expected, length) = by_path[&outline.inherited(block).path];
        *chance += SHARE_OF_PEERS * (expected / length - *chance);
    }
    let mut lifted = chances.clone();
    for (chance, &[before, own, after]) in lifted.iter_mut().skip(1).zip(chances.array_windows()) {
        *chance = own.max(own + LIFT * (before.min(after) - own));
    }
    lifted
}

/// Gives all the blocks of a table, a list or a quotation their mean chance.
fn pool(page: &Page, chances: &mut [f32]) {
    let blocks = page.outline.blocks.iter().zip(&*chances);
    let expected: Sums = blocks.map(|(block, chance)| chance * block.text.length as f32).collect();
    let mut pooled_to = 0;
    for part in page.outline.parts.iter().filter(|part| is_indivisible(part)) {
        if part.blocks.start >= pooled_to && !part.blocks.is_empty() {
            let mean = ratio(expected.over(&part.blocks), page.lengths.over(&part.blocks));
            chances[part.blocks.clone()].fill(mean);
            pooled_to = part.blocks.end;
        }
    }
}

/// Tables and lists that lay out a page, or its posts or products, are not.
fn is_indivisible(part: &Part) -> bool {
    let holds = &part.holdings;
    let is_simple = holds.boxes == 0 && holds.headings == 0;
    match part.tag {
        Tag::Table => holds.tables == 1 && (is_simple || holds.header_cells > 0),
        Tag::List | Tag::Quote => is_simple,
        _ => false,
    }
}

/// The least chance at which a block is kept.
///
/// It falls with the best F1 that any choice can expect: where the model is unsure, more is kept.
/// It is always below the highest chance, so no page is left empty.
fn threshold(outline: &Outline, chances: &[f32]) -> f32 {
    let lengths = outline.blocks.iter().map(|block| block.text.length as f32);
    let mut ranked: Vec<(f32, f32)> = chances.iter().copied().zip(lengths).collect();
    ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
    let wanted: f32 = ranked.iter().map(|(chance, length)| chance * length).sum();
    let (mut right, mut given, mut best) = (0.0, 0.0, 0.0_f32);
    for (chance, length) in ranked {
        right += chance * length;
        given += length;
        best = best.max(ratio(2.0 * right, given + wanted));
    }
    HIGHEST_THRESHOLD * best * best
}

/// Keeps the code and the formulas that kept text leads to.
fn keep_code(features: &Features, kept: &mut [bool]) {
    let outline = &features.page.outline;
    for &[before, index] in features.rows.array_windows() {
        let block = &outline.blocks[index];
        kept[index] |=
            kept[before] && (block.has_formula || outline.container(block).tag == Tag::Code);
    }
}

/// Keeps a short fold with its title, if that is a question or if both are amid what is kept.
fn keep_folds(features: &Features, kept: &mut [bool]) {
    let Features { page, rows, .. } = features;
    let is_folded = |&index: &usize| page.outline.inherited(&page.outline.blocks[index]).is_folded;
    let mut start: usize = 0;
    for fold in rows.chunk_by(|_, next| is_folded(next)) {
        let beside = [start.checked_sub(1), Some(start + fold.len())];
        start += fold.len();
        let is_amid = beside
            .iter()
            .all(|row| row.and_then(|row| rows.get(row)).is_some_and(|&index| kept[index]));
        let is_question = page.outline.blocks[fold[0]].text.ending == Ending::Question
            && page.is_marked_as_content(fold[0]);
        if (2..=FOLD_BLOCKS).contains(&fold.len()) && (is_amid || is_question) {
            fold.iter().for_each(|&index| kept[index] = true);
        }
    }
}

/// Keeps the page's headline, and whatever titles a part that is kept.
fn keep_titles(features: &Features, kept: &mut [bool]) {
    let outline = &features.page.outline;
    let block = |index: usize| &outline.blocks[index];
    kept[features.headline] |= outline.inherited(block(features.headline)).heading == 1;
    for &[index, after] in features.rows.array_windows().rev() {
        let (title, next) = (block(index), block(after));
        let (level, below) = (outline.inherited(title).heading, outline.inherited(next).heading);
        let is_title = match outline.container(title).tag {
            _ if level > 0 => below == 0 || below > level,
            Tag::Term => true,
            Tag::Toggle => outline.inherited(next).is_folded,
            _ => false,
        };
        kept[index] |= is_title && kept[after];
    }
}

/// A block with no text goes with the text around it.
fn keep_images(page: &Page, kept: &mut [bool]) {
    let Outline { parts, blocks, .. } = &page.outline;
    let lengths = blocks.iter().zip(&*kept).map(|(block, &is_kept)| (block.text.length, is_kept));
    let kept_lengths: Sums =
        lengths.map(|(n, is_kept)| if is_kept { n as f32 } else { 0.0 }).collect();
    let is_mostly_kept =
        |blocks: &Range<usize>| 2.0 * kept_lengths.over(blocks) > page.lengths.over(blocks);
    // For each part, the nearest at or around it that has text.
    let mut with_text = vec![0; parts.len()];
    for (index, part) in parts.iter().enumerate() {
        let has_text = page.lengths.over(&part.blocks) > 0.0;
        with_text[index] = if has_text { index } else { with_text[part.parent] };
    }
    let mut start = 0;
    for run in blocks.chunk_by(|a, b| (a.text.length == 0) == (b.text.length == 0)) {
        let range = start..start + run.len();
        start = range.end;
        if run[0].text.length > 0 {
            continue;
        }
        let beside = [range.start.checked_sub(1), Some(range.end)];
        let beside = beside.map(|index| index.and_then(|index| kept.get(index)) == Some(&true));
        for (index, block) in range.zip(run) {
            let around = &parts[with_text[block.part]].blocks;
            kept[index] = match beside {
                [true, true] => true,
                [false, false] => false,
                _ => is_mostly_kept(around) && page.is_marked_as_content(index),
            };
        }
    }
}
