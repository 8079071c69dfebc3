//! The numbers that the model is told about each block of text.
//!
//! None depends on the words of the text, so that the model carries over to other languages. Any
//! change here needs the model trained again: see `docs/develop.md`.

use std::ops::Range;

use foldhash::HashMap;

use super::hints::{Hint, Hints};
use super::outline::{Block, Outline, Sums, Tag};
use super::page::Page;
use super::text::{self, Ending, Shingles};

/// How many ever larger parts around a block are described.
const LEVELS: usize = 4;
/// A block with this much text outside links is taken for prose.
const PROSE: u32 = 60;
/// Lengths and distances count only up to these, so that a long page is judged as a short one is.
const LONG: f32 = 8000.0;
const FAR: f32 = 40.0;
/// The elements that are features when they enclose a block, as each hint is.
const TAGS: [Tag; 6] = [Tag::Main, Tag::Article, Tag::Table, Tag::List, Tag::Quote, Tag::Form];

/// For each hint and each of [`TAGS`], the share of the page's text that is in the nearest such
/// element, or [`ABSENT`]. A `sidebar` around the whole page is thus not taken for a sidebar.
type Enclosures = [f32; Hints::COUNT + TAGS.len()];
const ABSENT: f32 = 2.0;

pub struct Features<'a> {
    pub page: &'a Page<'a>,
    /// The indices of the blocks that have text. Each gets a row.
    pub rows: Vec<usize>,
    /// For each part, the nearest part around it that has more text.
    wider: Vec<usize>,
    /// For each part, how many children of its parent have its shape, and its place among them.
    alike: Vec<(u32, u32)>,
    /// For each part, an index into `enclosures`.
    enclosed_by: Vec<usize>,
    enclosures: Vec<Enclosures>,
    linked: Sums,
    prose: Sums,
    texts: Sums,
    /// Headings that link to another page, as those of teasers do.
    teasers: Sums,
    by_path: HashMap<u64, Group>,
    /// For each text, how many blocks have it, and the first that does.
    by_text: HashMap<u64, (u32, usize)>,
    /// For each row, its likeness to the page's title and to its description.
    likeness: Vec<[f32; 4]>,
    /// The block that is most like the page's title.
    pub headline: usize,
    /// For each part, the nearest at or around it that holds the headline.
    shared: Vec<usize>,
    /// The blocks of the part with the most prose directly in it.
    densest: Range<usize>,
    of_page: Vec<f32>,
}

/// The blocks that have the same path.
#[derive(Default)]
struct Group {
    blocks: f32,
    length: f32,
    linked: f32,
    prose: f32,
    sentences: f32,
}

pub fn ratio(part: f32, whole: f32) -> f32 {
    if whole > 0.0 { part / whole } else { 0.0 }
}

fn prose(block: &Block) -> u32 {
    Some(block.text.length - block.linked).filter(|&length| length >= PROSE).unwrap_or(0)
}

impl<'a> Features<'a> {
    pub fn of(page: &'a Page<'a>) -> Self {
        let outline = &page.outline;
        let rows: Vec<usize> =
            (0..outline.blocks.len()).filter(|&i| outline.blocks[i].text.length > 0).collect();
        let (enclosed_by, enclosures) = enclosures(page);
        let mut features = Self {
            page,
            wider: wider(page),
            alike: alike(outline),
            enclosed_by,
            enclosures,
            linked: outline.sums(|block| block.linked),
            prose: outline.sums(prose),
            texts: outline.sums(|block| u32::from(block.text.length > 0)),
            teasers: outline.sums(|block| {
                let is_link = 2 * (block.linked - block.linked_to_same_page) > block.text.length;
                u32::from(is_link && outline.inherited(block).heading > 0)
            }),
            shared: Vec::new(),
            by_path: HashMap::default(),
            by_text: HashMap::default(),
            likeness: likeness(page, &rows),
            rows,
            headline: 0,
            densest: 0..0,
            of_page: Vec::new(),
        };
        features.group();
        features.headline = features.headline();
        features.shared = features.shared();
        features.densest = features.densest();
        features.of_page = features.of_page();
        features
    }

    fn group(&mut self) {
        let outline = &self.page.outline;
        for &index in &self.rows {
            let block = &outline.blocks[index];
            self.by_text.entry(block.text.digest).or_insert((0, index)).0 += 1;
            let group = self.by_path.entry(outline.inherited(block).path).or_default();
            group.blocks += 1.0;
            group.length += block.text.length as f32;
            group.linked += block.linked as f32;
            group.prose += prose(block) as f32;
            group.sentences += f32::from(block.text.ending == Ending::Stop);
        }
    }

    fn headline(&self) -> usize {
        let outline = &self.page.outline;
        let merits = self.rows.iter().zip(&self.likeness).map(|(&index, likeness)| {
            let bonus = match outline.inherited(&outline.blocks[index]).heading {
                0 => 0.0,
                1 => 0.8,
                _ => 0.2,
            };
            (likeness[0] * likeness[1].min(1.0) + bonus, index)
        });
        merits.rev().max_by(|a, b| a.0.total_cmp(&b.0)).map_or(0, |(_, index)| index)
    }

    fn shared(&self) -> Vec<usize> {
        let parts = &self.page.outline.parts;
        let mut shared = vec![0; parts.len()];
        for (index, part) in parts.iter().enumerate() {
            let holds_it = part.blocks.contains(&self.headline);
            shared[index] = if holds_it { index } else { shared[part.parent] };
        }
        shared
    }

    fn densest(&self) -> Range<usize> {
        let Outline { parts, blocks, .. } = &self.page.outline;
        let mut merits = vec![0; parts.len()];
        for block in blocks {
            let [near, far, ..] = self.around(block);
            merits[near] += 2 * prose(block);
            merits[far] += prose(block);
        }
        let best = (0..parts.len()).max_by_key(|&part| merits[part]);
        best.map_or(0..0, |part| parts[part].blocks.clone())
    }

    fn of_page(&self) -> Vec<f32> {
        let Page { outline, lengths, main, survey } = self.page;
        let total = lengths.total();
        let priced = outline.blocks.iter().filter(|block| block.text.currencies > 0).count();
        let articles = outline.parts.iter().filter(|part| part.tag == Tag::Article).count();
        let share_of_prose = |hint: Hint| {
            let is_inside = |block: &Block| {
                self.enclosures[self.enclosed_by[block.part]][hint as usize] < ABSENT
            };
            let inside = outline.blocks.iter().filter(|block| is_inside(block)).map(prose);
            ratio(inside.sum::<u32>() as f32, self.prose.total())
        };
        vec![
            total.min(2.0 * LONG),
            self.prose.total().min(LONG),
            share_of_prose(Hint::Thread),
            share_of_prose(Hint::Comment),
            share_of_prose(Hint::Product),
            ratio(self.linked.total(), total),
            ratio(self.prose.total(), total),
            ratio(lengths.over(main), total),
            ratio(self.prose.over(&self.densest), self.prose.total()),
            ratio(priced as f32, self.rows.len() as f32),
            ratio(outline.sums(|block| block.code).total(), total),
            articles as f32,
            f32::from(survey.kind == "article"),
            f32::from(survey.kind.contains("product")),
        ]
    }

    /// Ever larger parts around a block, each with more text than the one before.
    fn around(&self, block: &Block) -> [usize; LEVELS] {
        let holds_more = |part: usize| {
            self.page.lengths.over(&self.page.outline.parts[part].blocks) > block.text.length as f32
        };
        let mut next = if holds_more(block.part) { block.part } else { self.wider[block.part] };
        std::array::from_fn(|_| {
            let part = next;
            next = self.wider[part];
            part
        })
    }

    /// Appends the features of a row.
    pub fn write(&self, row: usize, out: &mut Vec<f32>) {
        let index = self.rows[row];
        let block = &self.page.outline.blocks[index];
        out.extend(self.of_text(block));
        out.extend(self.of_markup(index, block));
        out.extend(self.likeness[row]);
        out.extend(self.of_place(index, block));
        out.extend(self.of_group(index, block));
        for offset in [-2, -1, 1, 2] {
            out.extend(self.of_neighbour(block, row.checked_add_signed(offset)));
        }
        for part in self.around(block) {
            out.extend(self.of_part(index, part));
        }
        let mut enclosures = self.enclosures[self.enclosed_by[block.part]];
        let share = ratio(block.text.length as f32, self.page.lengths.total());
        block.hints.indices().for_each(|hint| enclosures[hint] = share);
        out.extend(enclosures);
        out.extend(&self.of_page);
    }

    fn of_text(&self, block: &Block) -> [f32; 16] {
        let text = &block.text;
        let share = |count: u32| ratio(count as f32, text.length as f32);
        [
            text.length as f32,
            (text.length - block.linked) as f32,
            share(block.linked),
            share(block.linked_to_same_page),
            share(block.strong),
            share(block.italic),
            share(block.code),
            share(text.digits),
            text.commas as f32,
            text.stops as f32,
            text.currencies as f32,
            text.separators as f32,
            f32::from(text.has_copyright),
            f32::from(text.ending as u8),
            block.links as f32,
            block.lines as f32,
        ]
    }

    fn of_markup(&self, index: usize, block: &Block) -> [f32; 10] {
        let outline = &self.page.outline;
        let (inherited, container) = (outline.inherited(block), outline.container(block));
        [
            f32::from(self.page.is_marked_as_content(index)),
            f32::from(container.tag as u8),
            f32::from(inherited.heading),
            f32::from(inherited.is_folded),
            f32::from(inherited.is_surround),
            f32::from(inherited.in_noscript),
            container.holdings.images as f32,
            container.holdings.controls as f32,
            self.texts.over(&container.blocks),
            (self.alike[inherited.container].0 as f32).min(FAR),
        ]
    }

    fn of_place(&self, index: usize, block: &Block) -> [f32; 10] {
        let with_headline = &self.page.outline.parts[self.shared[block.part]].blocks;
        let prose_with_headline = self.prose.over(with_headline);
        let lengths = &self.page.lengths;
        let nearest = index.clamp(self.densest.start, self.densest.end);
        let since = |sums: &Sums, other: usize| sums.before(index) - sums.before(other);
        [
            ratio(lengths.before(index), lengths.total()),
            ratio(self.prose.before(index), self.prose.total()),
            ratio(block.text.length as f32, lengths.total()),
            since(&self.texts, self.headline).clamp(-FAR, FAR),
            since(&self.prose, self.headline).clamp(-LONG, LONG),
            ratio(lengths.over(with_headline), lengths.total()),
            ratio(prose_with_headline, lengths.over(with_headline)),
            f32::from(self.densest.contains(&index)),
            since(&self.texts, nearest).clamp(-FAR, FAR),
            (self.prose.total() - self.prose.before(index + 1)).min(LONG),
        ]
    }

    fn of_group(&self, index: usize, block: &Block) -> [f32; 8] {
        let group = &self.by_path[&self.page.outline.inherited(block).path];
        let (copies, first) = self.by_text[&block.text.digest];
        [
            group.blocks.min(FAR),
            ratio(group.length, group.blocks),
            ratio(group.length, self.page.lengths.total()),
            ratio(group.linked, group.length),
            ratio(group.prose, self.prose.total()),
            ratio(group.sentences, group.blocks),
            copies as f32,
            ((index - first) as f32).min(FAR),
        ]
    }

    fn of_neighbour(&self, block: &Block, row: Option<usize>) -> [f32; 4] {
        let outline = &self.page.outline;
        let Some(&index) = row.and_then(|row| self.rows.get(row)) else { return [-1.0; 4] };
        let other = &outline.blocks[index];
        let around = self.around(block).map(|part| &outline.parts[part].blocks);
        [
            other.text.length as f32,
            ratio(other.linked as f32, other.text.length as f32),
            f32::from(outline.container(other).tag as u8),
            around.iter().take_while(|blocks| !blocks.contains(&index)).count() as f32,
        ]
    }

    fn of_part(&self, block: usize, index: usize) -> [f32; 12] {
        let part = &self.page.outline.parts[index];
        let (length, texts) = (self.page.lengths.over(&part.blocks), self.texts.over(&part.blocks));
        let (alike, place) = self.alike[index];
        [
            length.min(LONG),
            ratio(length, texts),
            ratio(self.linked.over(&part.blocks), length),
            ratio(self.prose.over(&part.blocks), self.prose.total()),
            ratio(part.holdings.images as f32, texts),
            ratio(part.holdings.controls as f32, texts),
            ratio(part.holdings.headings as f32, texts),
            ratio(self.texts.over(&(part.blocks.start..block)), texts - 1.0),
            f32::from(part.blocks.contains(&self.headline)),
            ratio(self.teasers.over(&part.blocks), texts),
            (alike as f32).min(FAR),
            (place as f32).min(FAR),
        ]
    }
}

fn wider(page: &Page) -> Vec<usize> {
    let parts = &page.outline.parts;
    let mut wider = vec![0; parts.len()];
    for (index, part) in parts.iter().enumerate().skip(1) {
        let is_wider =
            page.lengths.over(&parts[part.parent].blocks) > page.lengths.over(&part.blocks);
        wider[index] = if is_wider { part.parent } else { wider[part.parent] };
    }
    wider
}

/// A part that is all of its parent counts as its parent does, so wrappers make no difference.
fn alike(outline: &Outline) -> Vec<(u32, u32)> {
    let parts = &outline.parts;
    let mut counts: HashMap<(usize, u64), u32> = HashMap::default();
    let mut alike = vec![(1, 1); parts.len()];
    let with_text = || parts.iter().enumerate().skip(1).filter(|(_, part)| !part.blocks.is_empty());
    let is_whole = |blocks: &Range<usize>, parent: usize| parts[parent].blocks == *blocks;
    for (index, part) in with_text().filter(|(_, part)| !is_whole(&part.blocks, part.parent)) {
        let count = counts.entry((part.parent, part.shape)).or_default();
        *count += 1;
        alike[index].1 = *count;
    }
    for (index, part) in with_text() {
        alike[index] = match is_whole(&part.blocks, part.parent) {
            true => alike[part.parent],
            false => (counts[&(part.parent, part.shape)], alike[index].1),
        };
    }
    alike
}

/// A part that adds nothing shares its parent's.
fn enclosures(page: &Page) -> (Vec<usize>, Vec<Enclosures>) {
    let Outline { parts, blocks, .. } = &page.outline;
    let mut all = vec![[ABSENT; _]];
    let mut enclosed_by = vec![0; parts.len()];
    for (index, part) in parts.iter().enumerate() {
        enclosed_by[index] = enclosed_by[part.parent];
        let tag = TAGS.iter().position(|&tag| tag == part.tag).map(|tag| Hints::COUNT + tag);
        // Parts are in document order, so one that is within a block comes after the block's own.
        let is_needed = part.blocks.len() > 1
            || (!part.blocks.is_empty() && index <= blocks[part.blocks.start].part);
        if is_needed && (tag.is_some() || part.hints != Hints::default()) {
            let mut own: Enclosures = all[enclosed_by[index]];
            let share = ratio(page.lengths.over(&part.blocks), page.lengths.total());
            part.hints.indices().chain(tag).for_each(|place| own[place] = share);
            enclosed_by[index] = all.len();
            all.push(own);
        }
    }
    (enclosed_by, all)
}

fn likeness(page: &Page, rows: &[usize]) -> Vec<[f32; 4]> {
    let Page { survey, outline, .. } = page;
    let [title, description] = [survey.title, survey.description].map(Shingles::of);
    let longest_title = 2 * text::length(survey.title);
    let of_block = |block: &Block| {
        let overlap = |shingles: &Shingles, is_possible: bool| match is_possible {
            true => shingles.overlap(outline.pieces(block)),
            false => [0.0; 2],
        };
        let [a, b] = overlap(&title, block.text.length <= longest_title);
        let [c, d] = overlap(&description, prose(block) > 0);
        [a, b, c, d]
    };
    rows.iter().map(|&index| of_block(&outline.blocks[index])).collect()
}
