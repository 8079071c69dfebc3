//! Code, within a line and in fenced blocks.

use scraper::{ElementRef, Node};

use super::line_numbers::is_line_number;
use super::{Context, Converter, inline, math};
use crate::content::markup::{classes, is_block};
use crate::limits::MAX_TREE_DEPTH;

impl Converter<'_> {
    /// Links would cut code into pieces, so it takes only one that it starts with, for all of it.
    /// A list of links is in pieces already.
    pub(super) fn code(&mut self, code: ElementRef, context: &Context) {
        let anchor = |node| ElementRef::wrap(node).filter(|element| element.value().name() == "a");
        let Some(first) = code.first_child().and_then(anchor) else {
            return self.children(code, &context.as_code());
        };
        let second = first.next_sibling().and_then(|node| node.value().as_text());
        if second.is_none_or(|text| text.trim() != ",") {
            let context = self.linked(first, context).as_code();
            return self.children(code, &context);
        }
        for child in code.children() {
            let linked = anchor(child).map(|anchor| self.linked(anchor, context).as_code());
            self.node(child, linked.as_ref().unwrap_or(context));
        }
    }

    pub(super) fn preformatted(&mut self, pre: ElementRef, context: &Context) {
        let mut code = String::new();
        self.add_code(pre, context.depth, &mut code);
        self.fenced(&code, language(pre), context);
    }

    /// `cells` hold all of the code, or a line each.
    pub(super) fn numbered_code(
        &mut self,
        table: ElementRef,
        cells: &[ElementRef],
        context: &Context,
    ) {
        let mut code = String::new();
        for &cell in cells {
            let start = code.len();
            self.add_code(cell, context.depth, &mut code);
            code.extend((!code[start..].ends_with('\n')).then_some('\n'));
        }
        let pre = cells[0].descendent_elements().take(4).find(|it| it.value().name() == "pre");
        self.fenced(&code, pre.and_then(language).or_else(|| language(table)), context);
    }

    fn fenced(&mut self, code: &str, language: Option<&str>, context: &Context) {
        let code = code.trim_start_matches('\n').trim_end();
        if self.out.is_gathering() {
            for line in code.lines() {
                self.out.text(line, &context.as_code().style);
                self.out.end_line();
            }
        } else if !code.is_empty() {
            let fence = inline::backticks_around(code, 3);
            self.out.blocks.start(&format!("{fence}{}", language.unwrap_or_default()));
            code.lines().chain([fence.as_str()]).for_each(|line| self.out.blocks.add(line));
        }
    }

    fn add_code(&mut self, element: ElementRef, depth: usize, code: &mut String) {
        for child in element.children() {
            if let Node::Text(text) = child.value() {
                self.add_text(text, code);
            }
            let Some(child) = ElementRef::wrap(child) else { continue };
            self.out.truncated |= depth > MAX_TREE_DEPTH;
            if self.out.truncated || self.content.leaves_out(*child) || is_line_number(child) {
                continue;
            }
            if let Some(tex) = math::formula(child) {
                self.add_text(&tex, code);
            } else if !math::is_rendering(child) {
                let (open, close) = math::script_marks(child, code.chars().next_back());
                code.push_str(open);
                self.add_code(child, depth + 1, code);
                code.push_str(close);
            }
            // Some highlighters make an element of each line.
            let name = child.value().name();
            if name == "br" || (is_block(name) && !code.ends_with('\n')) {
                code.push('\n');
            }
        }
    }

    fn add_text(&mut self, text: &str, code: &mut String) {
        let kept = &text[..text.floor_char_boundary(self.out.room().saturating_sub(code.len()))];
        self.out.truncated |= kept.len() < text.len();
        let is_kept = |&c: &char| matches!(c, '\n' | '\t') || inline::is_printable(c);
        // Outside `pre`, highlighters indent with spaces that do not break.
        code.extend(kept.chars().filter(is_kept).map(|c| if c == '\u{a0}' { ' ' } else { c }));
    }
}

/// Whether an editor made a block of code out of `code` and line breaks, with no `pre`.
pub(super) fn has_lines(code: ElementRef) -> bool {
    let is_break = |it: ElementRef| it.value().name() == "br" && it.next_sibling().is_some();
    code.child_elements().any(|child| is_break(child) || is_block(child.value().name()))
}

/// The language of a `pre`, wherever the common highlighters put it.
fn language(pre: ElementRef<'_>) -> Option<&str> {
    let around = pre.ancestors().take(2).filter_map(ElementRef::wrap);
    let mut names = pre.child_elements().take(1).chain([pre]).chain(around).flat_map(|element| {
        let prefixes = ["language-", "lang-", "highlight-source-", "highlight-"];
        let named = classes(element)
            .filter_map(move |class| prefixes.iter().find_map(|prefix| class.strip_prefix(prefix)));
        element.attr("data-language").into_iter().chain(element.attr("data-lang")).chain(named)
    });
    let is_word = |name: &&str| {
        (1..=32).contains(&name.len())
            && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+#-_.".contains(&byte))
    };
    names.find(is_word).filter(|name| !matches!(*name, "default" | "none"))
}
