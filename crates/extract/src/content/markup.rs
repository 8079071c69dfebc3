//! What an element's markup says of it, whatever its text.

use foldhash::HashSet;
use scraper::ElementRef;

use super::hints::{Hint, Hints};

/// A parent's classes are read again for each of its children, so only the first are read.
const CLASS_BYTES: usize = 512;

/// The classes of what is never content: permalinks and the like.
#[rustfmt::skip]
const CLUTTER: [&str; 11] = [
    "backrefs", "breadcrumb", "breadcrumbs", "hash-link", "header-anchor", "headerlink",
    "mw-editsection", "navfooter", "navheader", "skip-link", "viewcode-link",
];
/// Those of line numbers, and also of code that asks for them.
const LINE_NUMBERS: [&str; 2] = ["lineno", "linenos"];
/// How many nodes, and characters of each, show that an element holds only numbers.
const SAMPLE: usize = 64;
const FORMULA_WRAPPERS: [&str; 4] = ["arithmatex", "katex", "math", "mwe-math-element"];
const FOR_SCREEN_READERS: [&str; 4] =
    ["screen-reader-text", "sr-only", "visually-hidden", "visuallyhidden"];
/// The classes and ids of menus, on pages that have no element for their content.
const MENUS: [&str; 8] =
    ["footer", "menu", "nav", "navbar", "navigation", "sidebar", "site-footer", "site-header"];

/// What a `class` or an `id` says. Many elements of a page have the same, so it is read once.
#[derive(Clone, Copy, Default)]
pub struct Names {
    pub hints: Hints,
    is_clutter: bool,
    is_numbering: bool,
    is_for_screen_readers: bool,
    is_menu: bool,
    /// Such as `cookie-notice`, but not `cookie-recipe`.
    is_consent_notice: bool,
    /// It may be such a notice, or a topic, as `informed-consent` is.
    mentions_consent: bool,
}

impl Names {
    pub fn of(attribute: &str) -> Self {
        let has = |known: &[&str]| names(attribute).any(|name| known.contains(&name));
        let is_consent_notice = |name: &str| {
            let hints = Hints::of(name);
            let is_notice = hints.has(Hint::Notice) || hints.has(Hint::Overlay);
            let name = name.to_lowercase();
            let to_what = name.contains("consent").then(|| Hints::of(&name.replace("consent", "")));
            (hints.has(Hint::Consent) && is_notice)
                || to_what.is_some_and(|hints| hints.has(Hint::Consent))
        };
        let hints = Hints::of(attribute);
        Self {
            hints,
            is_clutter: has(&CLUTTER),
            is_numbering: has(&LINE_NUMBERS),
            is_for_screen_readers: has(&FOR_SCREEN_READERS),
            is_menu: has(&MENUS),
            is_consent_notice: hints.has(Hint::Consent) && names(attribute).any(is_consent_notice),
            mentions_consent: hints.has(Hint::Consent)
                && names(attribute).any(|name| name.to_lowercase().contains("consent")),
        }
    }
}

/// Whether a reader sees an element as a part of the page.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Visibility {
    Shown,
    /// The reader can unfold it, as the answer to a question or a tab at the back.
    Folded,
    /// A menu, a dialog or a cookie notice, by its own account.
    Furniture,
    Hidden,
    /// Such as a script or a permalink.
    NoText,
}

/// An element, and the attributes that say what it is.
pub struct Markup<'a> {
    pub element: ElementRef<'a>,
    pub name: &'a str,
    pub class: &'a str,
    pub href: Option<&'a str>,
    id: &'a str,
    role: &'a str,
    is_hidden: bool,
    opens_when_found: bool,
    /// It says that it folds something away.
    pub is_toggle: bool,
    of_class: Names,
    of_id: Names,
    pub hints: Hints,
}

impl<'a> Markup<'a> {
    /// `read` is [`Names::of`], behind a cache.
    pub fn of(element: ElementRef<'a>, mut read: impl FnMut(&'a str) -> Names) -> Self {
        let mut markup = Self {
            element,
            name: element.value().name(),
            class: "",
            href: None,
            id: "",
            role: "",
            is_hidden: false,
            opens_when_found: false,
            is_toggle: false,
            of_class: Names::default(),
            of_id: Names::default(),
            hints: Hints::default(),
        };
        for (name, value) in element.value().attrs() {
            match name {
                "class" => (markup.class, markup.of_class) = (value, read(value)),
                "id" => (markup.id, markup.of_id) = (value, read(value)),
                "role" => markup.role = value,
                "href" => markup.href = Some(value),
                "hidden" => {
                    markup.is_hidden = true;
                    markup.opens_when_found = value == "until-found";
                }
                "aria-hidden" => markup.is_hidden |= value == "true",
                "style" => markup.is_hidden |= value.split(';').any(is_undisplayed),
                "aria-controls" | "aria-expanded" => markup.is_toggle = true,
                _ => {}
            }
            if matches!(name, "role" | "itemprop" | "data-testid" | "data-component") {
                markup.hints = markup.hints | read(value).hints;
            }
        }
        if markup.name.contains('-') {
            markup.hints = markup.hints | read(markup.name).hints;
        }
        markup.hints = markup.hints | markup.of_class.hints | markup.of_id.hints;
        markup.is_toggle |= is_accordion_button(element);
        markup
    }

    /// `controlled` holds the ids of what the page's buttons unfold.
    pub fn visibility(&self, controlled: &HashSet<&str>, in_section: bool) -> Visibility {
        if matches!(self.name, "html" | "body") || self.hides_formula() {
            Visibility::Shown
        } else if self.is_no_text() {
            Visibility::NoText
        } else if self.is_furniture(in_section) {
            Visibility::Furniture
        } else if !self.is_hidden {
            // A style sheet may hide it.
            let is_panel = controlled.contains(self.id)
                || (self.name == "div" && self.previous().is_some_and(is_accordion_button));
            if is_panel { Visibility::Folded } else { Visibility::Shown }
        } else if self.unfolds(controlled) {
            Visibility::Folded
        } else {
            Visibility::Hidden
        }
    }

    /// A page may show a picture of a formula, and keep its MathML for screen readers. A known
    /// wrapper of the two is read as a whole.
    fn hides_formula(&self) -> bool {
        let is_math = |element: ElementRef| mathml_name(element) == "math";
        let holds_only_math = || {
            let mut texts = self.element.children().filter_map(|node| node.value().as_text());
            let mut children = self.element.child_elements();
            children.next().is_some_and(is_math)
                && children.all(is_math)
                && texts.all(|text| text.trim().is_empty())
        };
        (self.is_hidden || self.of_class.is_for_screen_readers)
            && (is_math(self.element) || holds_only_math())
            && !self.element.parent().and_then(ElementRef::wrap).is_some_and(wraps_formula)
    }

    fn is_no_text(&self) -> bool {
        let parent = || self.element.parent().and_then(ElementRef::wrap);
        let by_name = match self.name {
            "annotation" | "audio" | "canvas" | "datalist" | "head" | "iframe" | "noembed"
            | "noframes" | "rp" | "rt" | "select" | "style" | "svg" | "template" | "textarea"
            | "title" | "video" => true,
            // MathJax keeps a formula in one.
            "script" => !self.element.attr("type").is_some_and(|it| it.starts_with("math/tex")),
            // The title of a part that folds away is a button, and a sentence may show one.
            "button" => !self.is_toggle && !self.is_in_text(),
            "a" => self.is_permalink(),
            _ => false,
        };
        // In a table, the text for screen readers stands for an icon.
        let is_in_cell = || parent().is_some_and(|e| matches!(e.value().name(), "td" | "th"));
        by_name
            || self.of_class.is_clutter
            || (self.of_class.is_numbering && holds_only_numbers(self.element))
            || (self.of_class.is_for_screen_readers && !is_in_cell())
    }

    /// Whether it is directly in a heading, a term or a paragraph.
    pub fn is_in_text(&self) -> bool {
        let parent = self.element.parent().and_then(ElementRef::wrap);
        parent.is_some_and(|e| is_heading(e) || matches!(e.value().name(), "dt" | "p"))
    }

    fn is_permalink(&self) -> bool {
        let is_sign = |text: &str| matches!(text.trim(), "#" | "¶" | "§" | "🔗");
        sole_text(self.element).is_some_and(is_sign) && self.href.is_some_and(|to| to.contains('#'))
    }

    #[rustfmt::skip]
    fn is_furniture(&self, in_section: bool) -> bool {
        // A section's id comes from its heading, and a manual may have one on cookie banners.
        let is_topic = in_section || self.is_section() || is_heading(self.element);
        let may_be_notice = self.of_id.is_consent_notice
            || self.of_id.mentions_consent
            || self.of_class.mentions_consent;
        self.of_class.is_consent_notice
            || (may_be_notice && !is_topic)
            || matches!(self.name, "dialog" | "nav")
            || matches!(
                self.role,
                "alertdialog" | "banner" | "contentinfo" | "dialog" | "menu" | "menubar"
                    | "navigation" | "search"
            )
    }

    fn unfolds(&self, controlled: &HashSet<&str>) -> bool {
        // An icon in an accordion is hidden for good.
        let is_panel = is_block(self.name) && self.hints.has(Hint::Fold);
        let follows_toggle = || {
            let firsts = std::iter::successors(self.previous(), |e| e.child_elements().next());
            let is_toggle =
                |e: ElementRef| e.attr("aria-expanded").is_some() || is_accordion_button(e);
            is_block(self.name) && firsts.take(3).any(is_toggle)
        };
        self.opens_when_found
            || self.role == "tabpanel"
            || is_panel
            || controlled.contains(self.id)
            || follows_toggle()
    }

    /// The element just before it.
    fn previous(&self) -> Option<ElementRef<'a>> {
        self.element.prev_siblings().take(2).find_map(ElementRef::wrap)
    }

    pub fn is_main(&self) -> bool {
        self.name == "main" || self.role == "main"
    }

    /// Whether headers, footers and asides inside this element belong to it rather than to the site.
    pub fn is_section(&self) -> bool {
        self.is_main() || matches!(self.name, "article" | "section")
    }

    /// Whether it looks like the site's own, unless it is in a section.
    pub fn is_surround(&self) -> bool {
        match self.name {
            "aside" | "footer" | "header" => true,
            "div" | "table" | "td" | "ul" => self.of_class.is_menu || self.of_id.is_menu,
            _ => false,
        }
    }
}

/// Many say what they are by their class alone.
fn is_accordion_button(element: ElementRef) -> bool {
    element.value().name() == "button" && has_class(element, &["accordion", "collapsible"])
}

fn is_undisplayed(rule: &str) -> bool {
    rule.split_once(':').is_some_and(|(name, value)| {
        let value = value.trim().trim_end_matches("!important").trim_end();
        name.trim().eq_ignore_ascii_case("display") && value.eq_ignore_ascii_case("none")
    })
}

/// What the page says of itself as a whole.
#[derive(Default)]
pub struct Survey<'a> {
    pub title: &'a str,
    pub description: &'a str,
    pub generator: &'a str,
    /// Its `og:type`.
    pub kind: &'a str,
    /// The ids of what its buttons and tabs unfold.
    pub controlled: HashSet<&'a str>,
}

impl<'a> Survey<'a> {
    pub fn of(roots: &[ElementRef<'a>]) -> Self {
        let mut survey = Self::default();
        for element in roots.iter().flat_map(ElementRef::descendent_elements) {
            match element.value().name() {
                "title" if survey.title.is_empty() => {
                    survey.title = sole_text(element).unwrap_or_default();
                }
                "meta" => survey.add_meta(element),
                _ => {}
            }
            for (name, value) in element.value().attrs() {
                match name {
                    "aria-controls" => survey.controlled.extend(names(value)),
                    "data-target" | "data-bs-target" => survey.add_target(value),
                    "data-toggle" | "data-bs-toggle" if matches!(value, "collapse" | "tab") => {
                        survey.add_target(element.attr("href").unwrap_or_default());
                    }
                    _ => {}
                }
            }
        }
        survey
    }

    fn add_target(&mut self, target: &'a str) {
        self.controlled.extend(target.strip_prefix('#').filter(|id| !id.is_empty()));
    }

    fn add_meta(&mut self, meta: ElementRef<'a>) {
        let fact = match meta.attr("name").or_else(|| meta.attr("property")) {
            Some("description" | "og:description") => &mut self.description,
            Some("generator") => &mut self.generator,
            Some("og:type") => &mut self.kind,
            _ => return,
        };
        if fact.is_empty() {
            *fact = meta.attr("content").unwrap_or_default();
        }
    }
}

pub fn is_heading(element: ElementRef) -> bool {
    matches!(element.value().name(), "h1" | "h2" | "h3" | "h4" | "h5" | "h6")
}

#[rustfmt::skip]
pub fn is_block(name: &str) -> bool {
    matches!(
        name,
        "address" | "article" | "aside" | "blockquote" | "caption" | "center" | "dd" | "details"
            | "div" | "dl" | "dt" | "fieldset" | "figcaption" | "figure" | "footer" | "form" | "h1"
            | "h2" | "h3" | "h4" | "h5" | "h6" | "header" | "hgroup" | "hr" | "legend" | "li"
            | "main" | "menu" | "ol" | "p" | "pre" | "section" | "summary" | "table" | "td" | "th"
            | "tr" | "ul"
    )
}

/// Its name without a prefix, since journals write `<mml:math>`.
pub fn mathml_name(element: ElementRef<'_>) -> &str {
    let name = element.value().name();
    name.strip_prefix("mml:").or_else(|| name.strip_prefix("m:")).unwrap_or(name)
}

/// Whether its class is that of an element around a formula.
pub fn wraps_formula(element: ElementRef) -> bool {
    has_class(element, &FORMULA_WRAPPERS)
}

pub fn holds_only_numbers(element: ElementRef) -> bool {
    let is_part = |c: char| c.is_ascii_digit() || c.is_whitespace() || matches!(c, '.' | ':' | '|');
    let mut texts = element.descendants().take(SAMPLE).filter_map(|node| node.value().as_text());
    texts.all(|text| text.chars().take(SAMPLE).all(is_part))
}

/// The text of an element that holds nothing else.
pub fn sole_text(element: ElementRef<'_>) -> Option<&str> {
    let child = element.first_child().filter(|child| !child.has_siblings())?;
    child.value().as_text().map(|text| &**text)
}

pub fn names(attribute: &str) -> impl Iterator<Item = &str> {
    attribute[..attribute.floor_char_boundary(CLASS_BYTES)].split_ascii_whitespace()
}

pub fn classes(element: ElementRef<'_>) -> impl Iterator<Item = &str> {
    names(element.attr("class").unwrap_or_default())
}

pub fn has_class(element: ElementRef, names: &[&str]) -> bool {
    classes(element).any(|class| names.contains(&class))
}
