//! Builds the tree that selectors and Markdown need, and stops before it costs too much.
//!
//! The tree builder is html5ever's and the tree is scraper's. The tokens are ours, because
//! html5ever's own tokenizer takes quadratic time over the attributes of one tag, and because
//! feeding one token at a time lets us check the limits in between.

use std::borrow::Cow;
use std::cell::Cell;

use ego_tree::NodeId;
use encoding_rs::Encoding;
use foldhash::HashMap;
use html5ever::tendril::StrTendril;
use html5ever::tokenizer::states::RawKind;
use html5ever::tokenizer::{self as tokens, TagKind, TokenSink, TokenSinkResult};
use html5ever::tree_builder::{Tracer, TreeBuilder, TreeBuilderOpts, TreeSink};
use html5ever::{Attribute, LocalName, QualName, ns};
use scraper::{Html, HtmlTreeSink, Node};

use super::foreign::is_void;
use super::text::{self, Place};
use super::tokenizer::{Tag, Token, Tokenizer};
use crate::charset;
use crate::limits::{MAX_ATTRIBUTES, MAX_NAMES, MAX_STEPS, MAX_TREE_BYTES, MAX_TREE_DEPTH};
use crate::media_type::Syntax;
use crate::resolve::Base;

/// A node with its five links, and an attribute with its interned name.
const NODE_BYTES: usize = size_of::<Node>() + 5 * size_of::<NodeId>();
const ATTRIBUTE_BYTES: usize = 2 * size_of::<Attribute>();
/// The builder copies and sorts attributes to compare two formatting elements.
const STEPS_PER_COMPARED_ATTRIBUTE: usize = 4;

/// A page's markup, and what the scan learnt about how to read it.
pub(crate) struct Source<'a> {
    pub(super) markup: Cow<'a, [u8]>,
    /// The encoding of `markup`, which is always compatible with ASCII.
    pub(super) encoding: &'static Encoding,
    pub(super) syntax: Syntax,
    pub base: Base,
}

impl Source<'_> {
    pub fn is_transcoded(&self) -> bool {
        matches!(self.markup, Cow::Owned(_))
    }

    pub fn text(&self) -> String {
        charset::decode(&self.markup, self.encoding).into_owned()
    }
}

pub(crate) struct Tree {
    pub html: Html,
    /// A limit was reached, and the rest of the page is missing.
    pub truncated: bool,
    /// Roughly the work that building it took.
    pub steps: usize,
}

pub(crate) fn build(source: &Source) -> Tree {
    // We run no scripts, so what `noscript` holds is part of the page.
    let options = TreeBuilderOpts { scripting_enabled: false, ..TreeBuilderOpts::default() };
    let mut feeder = Feeder {
        source,
        tokenizer: Tokenizer::new(&source.markup),
        builder: TreeBuilder::new(HtmlTreeSink::new(Html::new_document()), options),
        root_attributes: 0,
        cost: Cost::default(),
    };
    let truncated = !feeder.feed_all();
    let _ = feeder.builder.process_token(tokens::EOFToken, 0);
    feeder.builder.end();
    let steps = feeder.cost.steps + feeder.cost.bytes / size_of::<usize>();
    Tree { html: feeder.builder.sink.finish(), truncated, steps }
}

struct Feeder<'a> {
    source: &'a Source<'a>,
    tokenizer: Tokenizer<'a>,
    builder: TreeBuilder<NodeId, HtmlTreeSink>,
    /// Every `html` or `body` tag adds its attributes to one element, so they share one limit.
    root_attributes: usize,
    cost: Cost,
}

#[derive(Default)]
struct Cost {
    nodes: usize,
    bytes: usize,
    depth: usize,
    steps: usize,
    /// Each name by how it is written. They are interned in a table of fixed size, which slows
    /// down as it fills.
    names: HashMap<Box<[u8]>, LocalName>,
    /// The most attributes that a formatting element has had.
    formatting_attributes: usize,
}

impl Cost {
    fn is_over_limit(&self) -> bool {
        self.bytes > MAX_TREE_BYTES
            || self.depth > MAX_TREE_DEPTH
            || self.steps > MAX_STEPS
            || self.names.len() > MAX_NAMES
    }
}

impl Feeder<'_> {
    /// Returns whether the whole page fitted.
    fn feed_all(&mut self) -> bool {
        while let Some(token) = self.tokenizer.next_token(self.allows_cdata()) {
            match token {
                Token::Start(tag) => self.start_tag(&tag),
                Token::End(tag) => self.end_tag(&tag),
                Token::Text(text) => self.flow(text, Place::Text),
                Token::Cdata(text) => self.flow(text, Place::Raw),
                Token::Doctype(text) => self.doctype(text),
                Token::Comment(text) => self.comment(text),
            }
            if self.cost.is_over_limit() {
                return false;
            }
        }
        true
    }

    fn allows_cdata(&self) -> bool {
        self.source.syntax == Syntax::Xml
            || self.builder.adjusted_current_node_present_but_not_in_html_namespace()
    }

    fn start_tag(&mut self, tag: &Tag) {
        let attributes = self.attributes(tag);
        if is_compared(&tag.name) {
            let cost = &mut self.cost;
            cost.formatting_attributes = cost.formatting_attributes.max(attributes.len());
            cost.steps += cost.depth * cost.formatting_attributes * STEPS_PER_COMPARED_ATTRIBUTE;
        }
        let is_empty_xml =
            self.source.syntax == Syntax::Xml && tag.self_closing && !is_void(&tag.name);
        let self_closing = tag.self_closing && !is_empty_xml;
        let token =
            tokens::Tag { self_closing, attrs: attributes, ..self.tag(TagKind::StartTag, tag) };
        let (content, place) = match self.send(tokens::TagToken(token)) {
            _ if is_empty_xml => return self.end_tag(tag),
            TokenSinkResult::RawData(RawKind::Rcdata) => {
                (self.tokenizer.raw_text(&tag.name), Place::Text)
            }
            TokenSinkResult::RawData(RawKind::Rawtext) => {
                (self.tokenizer.raw_text(&tag.name), Place::Raw)
            }
            TokenSinkResult::RawData(_) => (self.tokenizer.script_text(), Place::Raw),
            TokenSinkResult::Plaintext => (self.tokenizer.remaining_text(), Place::Raw),
            _ => return,
        };
        self.text(content, place);
    }

    fn end_tag(&mut self, tag: &Tag) {
        let token = self.tag(TagKind::EndTag, tag);
        let _ = self.send(tokens::TagToken(token));
    }

    /// Text between tags, where the builder decides what becomes of a NUL.
    fn flow(&mut self, raw: &[u8], place: Place) {
        for (index, run) in raw.split(|&byte| byte == 0).enumerate() {
            if self.cost.is_over_limit() {
                return;
            }
            if index > 0 {
                let _ = self.send(tokens::NullCharacterToken);
            }
            self.text(run, place);
        }
    }

    fn text(&mut self, raw: &[u8], place: Place) {
        let text = self.decode(raw, place);
        if !text.is_empty() {
            // In a table, the builder queues the tokens themselves.
            self.cost.bytes += size_of::<tokens::Token>() + text.len();
            let _ = self.send(tokens::CharacterTokens(text));
        }
    }

    /// Only React's marks are kept, which bound the stand-ins for what it streams.
    fn comment(&mut self, raw: &[u8]) {
        if let Some(mark @ (b"$" | b"$?" | b"$!" | b"/$")) = raw.strip_suffix(b"--") {
            let _ = self.send(tokens::CommentToken(self.decode(mark, Place::Raw)));
        }
    }

    /// The doctype decides quirks mode, in which a `table` does not end a paragraph.
    fn doctype(&mut self, raw: &[u8]) {
        let text = self.decode(raw, Place::Raw);
        let mut identifiers = text.split(['"', '\'']).skip(1).step_by(2).map(StrTendril::from);
        let doctype = tokens::Doctype {
            name: text.split_ascii_whitespace().next().map(|name| name.to_ascii_lowercase().into()),
            public_id: identifiers.next(),
            system_id: identifiers.next(),
            force_quirks: false,
        };
        let _ = self.send(tokens::DoctypeToken(doctype));
    }

    fn tag(&mut self, kind: TagKind, tag: &Tag) -> tokens::Tag {
        let name = self.name(&tag.name);
        tokens::Tag {
            kind,
            name,
            self_closing: false,
            attrs: Vec::new(),
            had_duplicate_attributes: false,
        }
    }

    fn attributes(&mut self, tag: &Tag) -> Vec<Attribute> {
        let is_root = matches!(&*tag.name, b"html" | b"body");
        let room = MAX_ATTRIBUTES - if is_root { self.root_attributes } else { 0 };
        let mut attributes: Vec<Attribute> = Vec::new();
        for (name, value) in tag.attributes().take(room) {
            let name = QualName::new(None, ns!(), self.name(name));
            if attributes.iter().all(|earlier| earlier.name != name) {
                attributes.push(Attribute { name, value: self.decode(value, Place::Attribute) });
            }
        }
        if is_root {
            self.root_attributes += attributes.len();
        }
        attributes.shrink_to_fit();
        attributes
    }

    fn name(&mut self, raw: &[u8]) -> LocalName {
        if let Some(name) = self.cost.names.get(raw) {
            return name.clone();
        }
        let name = text::decode(raw, self.source.encoding, Place::Raw).to_ascii_lowercase();
        let name = LocalName::from(name);
        self.cost.names.insert(raw.into(), name.clone());
        name
    }

    fn decode(&self, raw: &[u8], place: Place) -> StrTendril {
        StrTendril::from(&*text::decode(raw, self.source.encoding, place))
    }

    /// Passes a token on and counts what it cost, which the token alone does not tell: one letter
    /// can make the builder copy hundreds of unclosed formatting elements.
    fn send(&mut self, token: tokens::Token) -> TokenSinkResult<NodeId> {
        let result = self.builder.process_token(token, 0);

        let html = self.builder.sink.0.borrow();
        let nodes = html.tree.values();
        let added = nodes.len() - self.cost.nodes;
        self.cost.nodes += added;
        let mut added = nodes.rev().take(added);
        self.cost.bytes += added.clone().map(estimated_bytes).sum::<usize>();

        // Only a new element makes it deeper, so until then the last count is enough.
        if added.any(Node::is_element) {
            let held = Counter::default();
            self.builder.trace_handles(&held);
            self.cost.depth = held.0.get();
        }
        // The builder may search all open elements for any token.
        self.cost.steps += self.cost.depth;
        result
    }
}

/// The formatting elements, each of which the builder compares with all that are open.
#[rustfmt::skip]
fn is_compared(name: &[u8]) -> bool {
    matches!(
        name,
        b"b" | b"big" | b"code" | b"em" | b"font" | b"i" | b"nobr" | b"s" | b"small" | b"strike"
            | b"strong" | b"tt" | b"u"
    )
}

fn estimated_bytes(node: &Node) -> usize {
    let Some(element) = node.as_element() else { return NODE_BYTES };
    let attributes =
        element.attrs().map(|(name, value)| ATTRIBUTE_BYTES + name.len() + value.len());
    NODE_BYTES + element.name().len() + attributes.sum::<usize>()
}

/// Counts the elements that the builder holds open, or is ready to open again.
#[derive(Default)]
struct Counter(Cell<usize>);

impl Tracer for Counter {
    type Handle = NodeId;

    fn trace_handle(&self, _: &NodeId) {
        self.0.update(|count| count + 1);
    }
}
