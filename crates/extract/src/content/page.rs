//! A page as its markup presents it: what is shown, and which part it names as its content.

use std::ops::Range;

use scraper::{ElementRef, Html};

use super::hints::Hint;
use super::markup::{Survey, Visibility, has_class};
use super::outline::{Outline, Part, Sums, Tag};

/// Less text than this is no article, and is too little to judge by.
pub const LITTLE_TEXT: f32 = 400.0;
/// How many hidden wrappers, one inside the other, are looked into for the article.
const RESCUES: usize = 3;

/// Programs that make manuals, as they name themselves in lower case.
#[rustfmt::skip]
const MANUAL_GENERATORS: [&str; 17] = [
    "antora", "asciidoc", "docbook", "docfx", "docusaurus", "docutils", "doxygen", "javadoc",
    "makeinfo", "mkdocs", "pandoc", "pdoc", "rustdoc", "sphinx", "starlight", "texi2", "vitepress",
];
/// Sphinx does not name itself on every page.
const SPHINX_BODY: &str = "documentwrapper";

pub struct Page<'a> {
    pub survey: Survey<'a>,
    pub outline: Outline<'a>,
    pub lengths: Sums,
    /// The blocks of its `<main>`, or else of its only article, or else all of them.
    pub main: Range<usize>,
}

impl<'a> Page<'a> {
    pub fn of(html: &'a Html) -> Self {
        let roots = [html.root_element()];
        let survey = Survey::of(&roots);
        let mut forced = Vec::new();
        let mut outline = Outline::of(&roots, &survey, |_, _| false);
        while forced.len() < RESCUES
            && let Some(wrapper) = hidden_article(&outline, &survey)
        {
            forced.push(wrapper);
            outline = Outline::of(&roots, &survey, |element, _| forced.contains(&element));
        }
        let lengths = outline.sums(|block| block.text.length);
        let main = main(&outline, &lengths).unwrap_or(0..outline.blocks.len());
        Self { survey, outline, lengths, main }
    }

    /// Whether a program made it whose markup can be trusted. In a manual, an index or a bare list
    /// of signatures is content too.
    pub fn is_manual(&self) -> bool {
        let generator = self.survey.generator.to_ascii_lowercase();
        let mut wrappers = self.outline.parts.iter().filter(|part| part.hints.has(Hint::Manual));
        MANUAL_GENERATORS.iter().any(|name| generator.starts_with(name))
            || wrappers.any(|part| has_class(part.element, &[SPHINX_BODY]))
    }

    /// Whether the markup alone would have this block kept.
    pub fn is_marked_as_content(&self, index: usize) -> bool {
        self.main.contains(&index)
            && !self.outline.inherited(&self.outline.blocks[index]).is_surround
    }
}

/// The page's `<main>` with the most text, or its only article, if that has its heading.
fn main(outline: &Outline, lengths: &Sums) -> Option<Range<usize>> {
    let of = |tag| outline.parts.iter().filter(move |part| part.tag == tag);
    let length = |part: &Part| lengths.over(&part.blocks) as u64;
    let sole_article = || {
        let mut articles = of(Tag::Article);
        let article = articles.next().filter(|_| articles.next().is_none())?;
        let blocks = &outline.blocks[article.blocks.clone()];
        blocks.iter().any(|block| outline.inherited(block).heading == 1).then_some(article)
    };
    let main = of(Tag::Main).filter(|part| length(part) > 0).max_by_key(|part| length(part));
    main.or_else(sole_article).map(|part| part.blocks.clone())
}

/// An element that was passed over, though it holds far more prose than all that is shown.
///
/// Pages hide themselves until a script has run or a dialog is closed, and a `<nav>` that is never
/// closed swallows all that follows.
fn hidden_article<'a>(outline: &Outline<'a>, survey: &Survey) -> Option<ElementRef<'a>> {
    let prose = |outline: &Outline| outline.sums(|block| block.text.length - block.linked).total();
    let has_h1 =
        |outline: &Outline| outline.blocks.iter().any(|b| outline.inherited(b).heading == 1);
    let shown = prose(outline);
    if shown >= LITTLE_TEXT && has_h1(outline) {
        return None;
    }
    let skipped = outline.skipped.iter().filter(|(_, why)| *why != Visibility::NoText);
    let articles = skipped.filter_map(|&(element, _)| {
        let inside = Outline::of(&[element], survey, |_, why| why == Visibility::Hidden);
        let prose = prose(&inside);
        let is_article = has_h1(&inside) || inside.parts.iter().any(|part| part.tag == Tag::Main);
        let is_needed = if is_article { prose > shown } else { shown < LITTLE_TEXT / 8.0 };
        (prose >= LITTLE_TEXT && is_needed).then_some((prose as u64, element))
    });
    articles.max_by_key(|&(prose, _)| prose).map(|(_, element)| element)
}
