//! Formulas, which must keep their value: one over two is not twelve.

use std::borrow::Cow;

use ego_tree::NodeRef;
use scraper::{ElementRef, Node};

use super::{Context, Converter};
use crate::content::markup::{classes, has_class, sole_text};
use crate::limits::MAX_TREE_DEPTH;

/// A formula's wrapper holds this many nodes at most before its MathML or its TeX.
const NODES_BEFORE_SOURCE: usize = 12;
/// A superscript or a fraction in HTML that has more nodes than this is read as plain text.
const MAX_SCRIPT_NODES: usize = 32;

/// The TeX of an element that is a formula, or that only wraps one.
///
/// A wrapper shows a picture or positioned glyphs and hides the source, so it is read as a whole.
pub(super) fn formula(element: ElementRef<'_>) -> Option<Cow<'_, str>> {
    let is_wrapper = |class| matches!(class, "katex" | "mwe-math-element" | "math");
    match element.value().name() {
        "math" => Some(of_mathml(element)),
        "script" => element
            .attr("type")?
            .starts_with("math/tex")
            .then(|| sole_text(element))?
            .map(Cow::from),
        "mjx-container" => element.child_elements().find_map(wrapped),
        "span" | "div" if classes(element).any(is_wrapper) => {
            wrapped(element).or_else(|| delimited(sole_text(element)?).map(Cow::from))
        }
        // Wikipedia's fractions, whose `+` and `/` are there for screen readers alone.
        "span" if has_class(element, &["frac", "sfrac"]) => short_text(element).map(Cow::from),
        _ => None,
    }
}

/// MathJax 2 shows a formula beside the script that has its source.
pub(super) fn is_rendering(element: ElementRef) -> bool {
    let is_source = |next: ElementRef| next.value().name() == "script" && formula(next).is_some();
    classes(element)
        .next()
        .is_some_and(|class| class.starts_with("MathJax") || class == "mjx-chtml")
        && element.next_siblings().take(3).filter_map(ElementRef::wrap).any(is_source)
}

fn wrapped(wrapper: ElementRef<'_>) -> Option<Cow<'_, str>> {
    let has_text =
        |node: &NodeRef<Node>| node.value().as_text().is_some_and(|it| !it.trim().is_empty());
    let leading =
        wrapper.descendants().take(NODES_BEFORE_SOURCE).take_while(|node| !has_text(node));
    let math = leading.filter_map(ElementRef::wrap).find(|it| it.value().name() == "math")?;
    // `math` is also a name for a section on the subject.
    let is_sole = !has_class(wrapper, &["math"]) || wrapper.child_elements().nth(1).is_none();
    is_sole.then(|| of_mathml(math))
}

/// TeX as Sphinx and Pandoc leave it for MathJax.
fn delimited(text: &str) -> Option<&str> {
    let between =
        |(open, close)| text.trim().strip_prefix::<&str>(open)?.strip_suffix::<&str>(close);
    [(r"\(", r"\)"), (r"\[", r"\]"), ("$$", "$$")].into_iter().find_map(between)
}

/// KaTeX, MathJax and MediaWiki keep the source beside the MathML.
fn of_mathml(math: ElementRef<'_>) -> Cow<'_, str> {
    let parts = math.child_elements().flat_map(|semantics| semantics.child_elements());
    let mut sources = parts.filter(|e| e.attr("encoding") == Some("application/x-tex"));
    let source = sources.next().and_then(sole_text).or(math.attr("alttext"));
    source.filter(|tex| !tex.trim().is_empty()).map_or_else(
        || {
            let mut tex = String::new();
            write_tex(math, 0, &mut tex);
            tex.into()
        },
        Cow::from,
    )
}

fn write_tex(element: ElementRef, depth: usize, tex: &mut String) {
    if depth > MAX_TREE_DEPTH {
        return tex.extend(element.text());
    }
    // Writes each child after its own piece of `pieces`, of which the last ends the whole.
    let mut around = |pieces: &[&str], order: &[usize]| {
        for (piece, &position) in pieces.iter().zip(order) {
            *tex += piece;
            if let Some(child) = element.child_elements().nth(position) {
                write_tex(child, depth + 1, tex);
            }
        }
        *tex += pieces[order.len()];
    };
    let is_ruled = || {
        let thickness = element.attr("linethickness").unwrap_or_default();
        thickness.trim_end_matches(char::is_alphabetic).parse() != Ok(0.0_f32)
    };
    let fence = |name, default| symbols(element.attr(name).unwrap_or(default));
    let (open, between, close) = match element.value().name() {
        "mfrac" if is_ruled() => return around(&[r"\frac{", "}{", "}"], &[0, 1]),
        "mfrac" => return around(&["{", r" \atop ", "}"], &[0, 1]),
        "mroot" => return around(&[r"\sqrt[", "]{", "}"], &[1, 0]),
        "msup" => return around(&["{", "}^{", "}"], &[0, 1]),
        "msub" => return around(&["{", "}_{", "}"], &[0, 1]),
        "msubsup" | "munderover" => return around(&["{", "}_{", "}^{", "}"], &[0, 1, 2]),
        "mover" => return around(&[r"\overset{", "}{", "}"], &[1, 0]),
        "munder" => return around(&[r"\underset{", "}{", "}"], &[1, 0]),
        "semantics" | "maction" => return around(&["", ""], &[0]),
        "mmultiscripts" => return write_scripts(element, depth, tex),
        "mphantom" => return,
        "mspace" => return *tex += r"\ ",
        "mtext" | "ms" => (r"\text{".into(), "", "}".into()),
        "msqrt" => (r"\sqrt{".into(), "", "}".into()),
        "menclose" => (r"\boxed{".into(), "", "}".into()),
        "mtable" => (r"\begin{matrix}".into(), r" \\ ", r"\end{matrix}".into()),
        "mtr" | "mlabeledtr" => (String::new(), " & ", String::new()),
        "mfenced" => (fence("open", "("), ",", fence("close", ")")),
        // Two numbers in a row are not one.
        "mn" if tex.ends_with(|c: char| c.is_ascii_digit()) => (r"\ ".into(), "", String::new()),
        _ => (String::new(), "", String::new()),
    };
    *tex += &open;
    let mut gap = "";
    for child in element.children() {
        if let Some(text) = child.value().as_text() {
            *tex += &symbols(text.trim());
        } else if let Some(child) = ElementRef::wrap(child) {
            *tex += std::mem::replace(&mut gap, between);
            write_tex(child, depth + 1, tex);
        }
    }
    *tex += &close;
}

/// A base, pairs of a subscript and a superscript, and after `mprescripts` the pairs that go before it.
fn write_scripts(element: ElementRef, depth: usize, tex: &mut String) {
    let parts: Vec<ElementRef> = element.child_elements().collect();
    let Some((&base, scripts)) = parts.split_first() else { return };
    let mut sides = scripts.splitn(2, |part| part.value().name() == "mprescripts");
    let (after, before) = (sides.next().unwrap_or_default(), sides.next().unwrap_or_default());
    let write_pairs = |scripts: &[ElementRef], tex: &mut String| {
        for (&script, sign) in scripts.iter().zip(["{}_{", "^{"].into_iter().cycle()) {
            *tex += sign;
            write_tex(script, depth + 1, tex);
            tex.push('}');
        }
    };
    write_pairs(before, tex);
    write_tex(base, depth + 1, tex);
    write_pairs(after, tex);
}

/// Text as TeX reads it. MathML's invisible operators go, but for the plus of a mixed fraction.
fn symbols(text: &str) -> String {
    let mut tex = String::new();
    for character in text.chars() {
        match character {
            '\u{2061}'..='\u{2063}' => tex.push(' '),
            '\u{2064}' => tex.push('+'),
            '\\' => tex += r"\backslash ",
            '{' | '}' | '%' | '#' | '&' | '_' | '$' => tex.extend(['\\', character]),
            _ => tex.push(character),
        }
    }
    tex
}

/// The text of a small element that holds no link, style sheet or formula.
fn short_text(element: ElementRef) -> Option<String> {
    let is_plain = |(count, node): (usize, NodeRef<Node>)| {
        let name = node.value().as_element().map(|element| element.name());
        count < MAX_SCRIPT_NODES
            && !matches!(name, Some("a" | "img" | "math" | "script" | "style" | "svg"))
    };
    element.descendants().enumerate().all(is_plain).then(|| element.text().collect())
}

impl Converter<'_> {
    /// Between dollar signs and backticks, which GitHub reads as TeX and others as code.
    pub(super) fn formula(&mut self, element: ElementRef, tex: &str, context: &Context) {
        if !tex.trim().is_empty() {
            let is_apart = element.value().name() == "div";
            if is_apart {
                self.out.end_block();
            }
            self.out.text("$", &context.style);
            self.out.text(tex.trim(), &context.as_code().style);
            self.out.text("$", &context.style);
            if is_apart {
                self.out.end_block();
            }
        }
    }

    /// Without a `sign` of it, two to the 31st would read as 231. A footnote's `[1]` needs none, and
    /// nor does the 2 in H2O.
    pub(super) fn raised_or_lowered(&mut self, element: ElementRef, sign: char, context: &Context) {
        let follows_letter = self.out.line.last_char().is_some_and(|c| !c.is_numeric());
        let needs_sign = |text: &str| {
            let is_index =
                sign == '_' && follows_letter && text.bytes().all(|it| it.is_ascii_digit());
            text.contains(char::is_alphanumeric) && !text.starts_with('[') && !is_index
        };
        let is_nested = |inner: ElementRef| matches!(inner.value().name(), "sup" | "sub");
        let Some(text) = short_text(element).filter(|text| needs_sign(text.trim())) else {
            return self.children(element, context);
        };
        let is_word = text.trim().chars().all(char::is_alphanumeric)
            && !element.descendent_elements().skip(1).any(is_nested);
        let (open, close) = if is_word { ("", "") } else { ("(", ")") };
        self.out.text(&format!("{sign}{open}"), &context.style);
        self.children(element, context);
        self.out.text(close, &context.style);
    }
}
