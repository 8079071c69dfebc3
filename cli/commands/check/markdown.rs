//! Turns Markdown into HTML that has only its links and anchors, each on its own line of the file.

use std::collections::HashMap;
use std::sync::LazyLock;

use linkify::{LinkFinder, LinkKind};
use pulldown_cmark::{Event, LinkType, Options, Parser, Tag, TagEnd, TextMergeWithOffset};
use quick_xml::escape::escape;
use regex::{Captures, Regex};

const OPTIONS: Options =
    Options::ENABLE_TABLES.union(Options::ENABLE_FOOTNOTES).union(Options::ENABLE_STRIKETHROUGH);

fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the expression is well formed")
}

static NOT_IN_ANCHORS: LazyLock<Regex> = LazyLock::new(|| regex(r"[^\w\- ]"));
static OWN_ANCHOR: LazyLock<Regex> = LazyLock::new(|| regex(r"\{:?\s*#([^\s}]+)[^}]*\}\s*$"));
static FRONT_MATTER: LazyLock<Regex> =
    LazyLock::new(|| regex(r#"(?smR)\A---\s*$\s*["\w-]+:.*?^(?:---|\.\.\.)[ \t]*$"#));
/// What opens a note or a tab of MkDocs, whose indented text is no code.
static ADMONITION: LazyLock<Regex> =
    LazyLock::new(|| regex(r"(?m)^([ \t]*)(?:!!!|\?\?\?\+?|===) +(\S)"));
/// Elements that would hide the rest of the file if they were left open.
static HIDING: LazyLock<Regex> = LazyLock::new(|| {
    regex(r"(?i)<(script|style|title|textarea|iframe|template|xmp|noframes|noembed)\b")
});
static PLAINTEXT: LazyLock<Regex> = LazyLock::new(|| regex(r"(?i)<plaintext"));

#[derive(Default)]
struct Skeleton {
    html: String,
    /// How many line breaks it has.
    lines: usize,
    /// The text of the heading that is open, and how often each anchor has been made.
    heading: Option<String>,
    anchors: HashMap<String, u32>,
    /// How many links and images are open, and for each whether it is inside another.
    open: Vec<bool>,
    is_in_html_link: bool,
    is_in_code: bool,
    /// The end tags that the HTML which has been added may lack.
    closers: String,
}

/// MDX has no indented code, and reads Markdown between tags.
fn without_blocks(mdx: &str) -> String {
    let lines = mdx.lines().map(str::trim_start);
    lines.flat_map(|line| [if line.starts_with('<') { "&#32;" } else { "" }, line, "\n"]).collect()
}

pub fn skeleton(text: &str, is_mdx: bool) -> String {
    let text = FRONT_MATTER.replace(text, |it: &Captures| "\n".repeat(it[0].matches('\n').count()));
    let text = if is_mdx { without_blocks(&text).into() } else { text };
    let markdown = &*ADMONITION.replace_all(&text, "$1-   $2");
    let starts: Vec<usize> = markdown.match_indices('\n').map(|(at, _)| at + 1).collect();
    let mut skeleton = Skeleton::default();
    for (event, span) in
        TextMergeWithOffset::new(Parser::new_ext(markdown, OPTIONS).into_offset_iter())
    {
        let line = starts.partition_point(|&start| start <= span.start);
        skeleton.push(&"\n".repeat(line.saturating_sub(skeleton.lines)));
        skeleton.add(event);
    }
    skeleton.html
}

impl Skeleton {
    fn push(&mut self, html: &str) {
        self.lines += html.matches('\n').count();
        self.html += html;
    }

    fn add(&mut self, event: Event) {
        match event {
            Event::Start(Tag::Link { link_type: LinkType::Email, .. }) => self.open_link("mailto:"),
            Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                self.open_link(&dest_url)
            }
            Event::End(TagEnd::Link | TagEnd::Image) => {
                let is_inner = self.open.pop() == Some(true);
                self.push(if is_inner { "" } else { "</a>" });
            }
            Event::Start(Tag::Heading { .. }) => self.heading = Some(String::new()),
            Event::End(TagEnd::Heading(_)) => self.close_heading(),
            Event::Start(Tag::CodeBlock(_)) => self.is_in_code = true,
            Event::End(TagEnd::CodeBlock) => self.is_in_code = false,
            Event::Text(_) if self.is_in_code => {}
            Event::Text(text) => self.text(&text, self.open.is_empty() && !self.is_in_html_link),
            Event::Code(text) => self.text(&text, false),
            Event::SoftBreak | Event::HardBreak => self.text(" ", false),
            Event::InlineHtml(html) => {
                let tag = html.to_ascii_lowercase();
                let name = tag[1..]
                    .split(|it: char| it == '>' || it.is_whitespace())
                    .next()
                    .unwrap_or_default();
                self.is_in_html_link = name == "a" || (self.is_in_html_link && name != "/a");
                self.html_tags(&html);
                self.close_tags();
            }
            Event::Html(html) => self.html_tags(&html),
            Event::End(TagEnd::HtmlBlock) => self.close_tags(),
            _ => {}
        }
    }

    fn html_tags(&mut self, html: &str) {
        self.closers.extend(HIDING.captures_iter(html).map(|tag| format!("</{}>", &tag[1])));
        self.push(&PLAINTEXT.replace_all(html, "<i"));
    }

    fn close_tags(&mut self) {
        self.html += &std::mem::take(&mut self.closers);
    }

    /// An image in a link leaves its text to that link, as a badge does.
    fn open_link(&mut self, url: &str) {
        let is_inner = !self.open.is_empty();
        self.open.push(is_inner);
        let tag = if is_inner { "img src" } else { "a href" };
        self.push(&format!("<{tag}=\"{}\">", escape(url)));
    }

    fn text(&mut self, text: &str, may_hold_urls: bool) {
        self.heading.iter_mut().for_each(|heading| *heading += text);
        if !may_hold_urls {
            return self.push(&escape(text.replace('\n', " ")));
        }
        for link in LinkFinder::new().kinds(&[LinkKind::Url]).links(text) {
            self.push(&format!("<a href=\"{}\"></a>", escape(link.as_str())));
        }
    }

    /// Names it as GitHub does.
    fn close_heading(&mut self) {
        let mut text = self.heading.take().unwrap_or_default();
        if let Some(own) = OWN_ANCHOR.captures(&text) {
            self.push(&format!("<i id=\"{}\">", escape(&own[1])));
            text.truncate(own.get_match().start());
        }
        let plain = NOT_IN_ANCHORS.replace_all(&text.trim().to_lowercase(), "").replace(' ', "-");
        let mut anchor = plain.clone();
        while self.anchors.contains_key(&anchor) {
            let earlier = self.anchors.entry(plain.clone()).or_default();
            *earlier += 1;
            anchor = format!("{plain}-{earlier}");
        }
        self.push(&format!("<i id=\"{anchor}\">"));
        self.anchors.insert(anchor, 0);
    }
}
