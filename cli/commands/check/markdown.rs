//! Turns Markdown into HTML that has only its links and anchors, each on its own line of the file.

use std::collections::HashMap;
use std::sync::LazyLock;

use linkify::{LinkFinder, LinkKind};
use pulldown_cmark::{Event, LinkType, Options, Parser, Tag, TagEnd, TextMergeWithOffset};
use quick_xml::escape::escape;
use regex::Regex;

const OPTIONS: Options = Options::ENABLE_TABLES
    .union(Options::ENABLE_FOOTNOTES)
    .union(Options::ENABLE_STRIKETHROUGH)
    .union(Options::ENABLE_HEADING_ATTRIBUTES)
    .union(Options::ENABLE_YAML_STYLE_METADATA_BLOCKS);

static NOT_IN_ANCHORS: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"[^\w\- ]").expect("the expression is well formed"));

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
}

pub fn skeleton(markdown: &str) -> String {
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
            Event::Start(Tag::Heading { id, .. }) => {
                self.heading = Some(String::new());
                self.push(&id.map(|id| format!("<i id=\"{}\">", escape(&*id))).unwrap_or_default());
            }
            Event::End(TagEnd::Heading(_)) => self.close_heading(),
            Event::Start(Tag::CodeBlock(_) | Tag::MetadataBlock(_)) => self.is_in_code = true,
            Event::End(TagEnd::CodeBlock | TagEnd::MetadataBlock(_)) => self.is_in_code = false,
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
                // Prose that names one of these would hide the rest of the file.
                if !matches!(
                    name,
                    "script"
                        | "style"
                        | "title"
                        | "textarea"
                        | "iframe"
                        | "template"
                        | "plaintext"
                        | "xmp"
                ) {
                    self.push(&html);
                }
            }
            Event::Html(html) => self.push(&html),
            _ => {}
        }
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
        let text = self.heading.take().unwrap_or_default().trim().to_lowercase();
        let anchor = NOT_IN_ANCHORS.replace_all(&text, "").replace(' ', "-");
        let earlier =
            *self.anchors.entry(anchor.clone()).and_modify(|count| *count += 1).or_default();
        let suffix = if earlier == 0 { String::new() } else { format!("-{earlier}") };
        self.push(&format!("<i id=\"{anchor}{suffix}\">"));
    }
}
