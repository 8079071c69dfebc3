//! Formulas, which must keep their value: one over two is not twelve.

use std::borrow::Cow;

use ego_tree::NodeRef;
use scraper::{ElementRef, Node};

use super::{Context, Converter};
use crate::content::markup::{classes, has_class, mathml_name, sole_text, wraps_formula};
use crate::limits::MAX_TREE_DEPTH;

/// A formula's wrapper holds this many nodes at most before its MathML or its TeX.
const NODES_BEFORE_SOURCE: usize = 12;
/// A superscript or a fraction in HTML that has more nodes than this is read as plain text.
const MAX_SCRIPT_NODES: usize = 32;

/// The TeX of an element that is a formula, or that only wraps one.
///
/// A wrapper shows a picture or positioned glyphs and hides the source, so it is read as a whole.
pub(super) fn formula(element: ElementRef<'_>) -> Option<Cow<'_, str>> {
    match mathml_name(element) {
        "math" => Some(of_mathml(element)),
        "script" => element
            .attr("type")?
            .starts_with("math/tex")
            .then(|| sole_text(element))?
            .map(Cow::from),
        "mjx-container" => element.child_elements().find_map(wrapped),
        "span" | "div" if wraps_formula(element) => wrapped(element),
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
    let math = leading.filter_map(ElementRef::wrap).find(|&it| mathml_name(it) == "math")?;
    // `math` is also a name for a section on the subject.
    let is_sole = !has_class(wrapper, &["math"]) || wrapper.child_elements().nth(1).is_none();
    is_sole.then(|| of_mathml(math))
}

/// The TeX that Sphinx, MkDocs and Pandoc leave in a text node for MathJax, and its wrapper.
pub(super) fn in_text<'a>(
    node: NodeRef<'a, Node>,
    text: &'a str,
) -> Option<(ElementRef<'a>, &'a str)> {
    let between =
        |(open, close)| text.trim().strip_prefix::<&str>(open)?.strip_suffix::<&str>(close);
    let tex = [(r"\(", r"\)"), (r"\[", r"\]"), ("$$", "$$")].into_iter().find_map(between)?;
    Some((ElementRef::wrap(node.parent()?).filter(|&parent| wraps_formula(parent))?, tex))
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
    let (open, between, close) = match mathml_name(element) {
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
        // With a prefix it is never closed, so what follows is inside it.
        "mspace" => (r"\ ".into(), "", String::new()),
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
    let mut sides = scripts.splitn(2, |&part| mathml_name(part) == "mprescripts");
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

/// What goes before and after a `<sup>` or a `<sub>` that follows the character `before`.
///
/// Without a sign, two to the 31st would read as 231. A footnote's `[1]` needs none, and nor does the
/// 2 in H2O.
pub(super) fn script_marks(
    element: ElementRef,
    before: Option<char>,
) -> (&'static str, &'static str) {
    let is_script = |element: ElementRef| matches!(element.value().name(), "sub" | "sup");
    let text = is_script(element).then(|| short_text(element)).flatten().unwrap_or_default();
    let (text, is_lowered) = (text.trim(), element.value().name() == "sub");
    let is_index = is_lowered
        && before.is_some_and(|c| !c.is_numeric() && !c.is_whitespace())
        && text.bytes().all(|it| it.is_ascii_digit());
    if !text.contains(char::is_alphanumeric) || text.starts_with('[') || is_index {
        return ("", "");
    }
    if is_numerator(element) {
        return (if before.is_some_and(char::is_numeric) { " " } else { "" }, "");
    }
    let next = element.next_sibling().and_then(|node| node.value().as_text());
    let is_word = text.chars().all(char::is_alphanumeric)
        && !element.descendent_elements().skip(1).any(is_script)
        && !next.is_some_and(|next| next.starts_with(|c: char| c.is_ascii_alphanumeric()));
    match (is_lowered, is_word) {
        (false, true) => ("^", ""),
        (false, false) => ("^(", ")"),
        (true, true) => ("_", ""),
        (true, false) => ("_(", ")"),
    }
}

/// As in `3<sup>1</sup>/<sub>2</sub>`, which is three and a half.
fn is_numerator(element: ElementRef) -> bool {
    let is_number = |part: ElementRef, name: &str| {
        part.value().name() == name
            && sole_text(part).is_some_and(|text| text.bytes().all(|it| it.is_ascii_digit()))
    };
    let mut after = element.next_siblings();
    let slash = after.next().and_then(|node| node.value().as_text());
    is_number(element, "sup")
        && slash.is_some_and(|slash| matches!(&**slash, "/" | "\u{2044}"))
        && after.next().and_then(ElementRef::wrap).is_some_and(|next| is_number(next, "sub"))
}

/// A line of TeX, less its comment. Once lines are joined, a comment would swallow the next.
fn uncommented(line: &str) -> &str {
    let mut is_escaped = false;
    let comment = line.find(|character: char| {
        let starts_comment = character == '%' && !is_escaped;
        is_escaped = character == '\\' && !is_escaped;
        starts_comment
    });
    comment.filter(|_| line.ends_with('\n')).map_or(line, |at| &line[..at])
}

impl Converter<'_> {
    /// Between dollar signs and backticks, which GitHub reads as TeX and others as code.
    pub(super) fn formula(&mut self, element: ElementRef, tex: &str, context: &Context) {
        let lines: Vec<&str> = tex.trim().split_inclusive('\n').map(uncommented).collect();
        let tex = lines.join(" ");
        if tex.trim().is_empty() {
            return;
        }
        let is_apart = element.value().name() == "div"
            || matches!(element.attr("display"), Some("block" | "true"))
            || element.attr("type").is_some_and(|kind| kind.ends_with("mode=display"));
        if is_apart {
            self.out.end_block();
        }
        // `$$` would start a formula of another kind.
        let opening = if self.out.line.last_char() == Some('$') { " $" } else { "$" };
        self.out.text(opening, &context.style);
        self.out.text(tex.trim(), &context.as_code().style);
        self.out.text("$", &context.style);
        if is_apart {
            self.out.end_block();
        }
    }
}
