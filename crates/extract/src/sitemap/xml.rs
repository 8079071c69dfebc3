//! Finds the entries of an XML sitemap, a sitemap index, or an RSS or Atom feed.
//!
//! Elements are known by their place and local name, because the namespace is often wrong or
//! missing. Entities that a document defines for itself are never expanded.

use quick_xml::escape::{resolve_xml_entity, unescape};
use quick_xml::events::{BytesRef, BytesStart, Event};

use crate::limits::{MAX_REFERENCES, MAX_XML_DEPTH};
use crate::links::Links;
use crate::page::LinkKind;
use crate::resolve::Base;

/// The entries before the first error, or `None` if the root element is not one that we know.
pub(super) fn read(text: &str, base: Base) -> Option<Links> {
    let mut reader = quick_xml::Reader::from_str(text);
    // An unescaped `&` in a URL is the commonest fault of hand-made sitemaps.
    reader.config_mut().allow_dangling_amp = true;
    reader.config_mut().check_end_names = false;

    let root = loop {
        match reader.read_event().ok()? {
            Event::Start(root) | Event::Empty(root) => break root,
            Event::Eof => return None,
            _ => {}
        }
    };
    let mut walk = Walk::new(Role::of_root(&root)?, &root, base);
    while (1..=MAX_XML_DEPTH).contains(&walk.open.len()) {
        match reader.read_event() {
            Ok(Event::Start(element)) => walk.start(&element),
            Ok(Event::Empty(element)) => {
                walk.start(&element);
                walk.end();
            }
            Ok(Event::End(_)) => walk.end(),
            Ok(Event::Text(text)) => walk.text(&text.into_inner()),
            Ok(Event::CData(text)) => walk.text(&text.into_inner()),
            Ok(Event::GeneralRef(reference)) => walk.text(&expand(reference)),
            Ok(Event::Eof) | Err(_) => break,
            Ok(_) => {}
        }
    }
    Some(walk.links)
}

/// What an element is to us.
#[derive(Clone, Copy, PartialEq)]
enum Role {
    /// `urlset` or `sitemapindex`.
    List,
    /// `url` or `sitemap`.
    Entry(LinkKind),
    /// `rss`, `RDF` or `channel`.
    Channel,
    Item,
    /// An entry's `loc`, or an item's `link`.
    Location(LinkKind),
    /// An item's `guid` that is also its address.
    Permalink,
    AtomFeed,
    AtomEntry,
    AtomLink,
    Other,
}

impl Role {
    fn of_root(root: &BytesStart) -> Option<Role> {
        match root.local_name().into_inner() {
            "urlset" | "sitemapindex" => Some(Role::List),
            "rss" | "RDF" => Some(Role::Channel),
            "feed" => Some(Role::AtomFeed),
            _ => None,
        }
    }

    /// `is_extension`: the child's prefix is not its parent's, as with `image:loc` or `atom:link`.
    fn of_child(self, child: &BytesStart, is_extension: bool) -> Role {
        let has = |name, value| attribute(child, name).map(|found| found == value);
        match (self, child.local_name().into_inner()) {
            (Role::List, "url") => Role::Entry(LinkKind::Listed),
            (Role::List, "sitemap") => Role::Entry(LinkKind::Sitemap),
            (Role::Channel, "channel") => Role::Channel,
            (Role::Channel, "item") => Role::Item,
            _ if is_extension => Role::Other,
            (Role::Entry(kind), "loc") => Role::Location(kind),
            (Role::Item, "link") => Role::Location(LinkKind::Listed),
            (Role::Item, "guid") if has("isPermaLink", "false") != Some(true) => Role::Permalink,
            (Role::AtomFeed, "entry") => Role::AtomEntry,
            (Role::AtomEntry, "link") if has("rel", "alternate") != Some(false) => Role::AtomLink,
            _ => Role::Other,
        }
    }
}

struct Open {
    role: Role,
    prefix: Option<String>,
    /// Set by `xml:base`, for this element and those inside it.
    base: Option<Base>,
}

struct Walk {
    open: Vec<Open>,
    document_base: Base,
    bases_read: usize,
    /// The text so far of the location that is open.
    location: String,
    /// Whether the current entry has had a location.
    is_located: bool,
    /// What stands in for a missing location: a permalink, or the entry's own text.
    fallback: String,
    links: Links,
}

impl Walk {
    fn new(role: Role, root: &BytesStart, document_base: Base) -> Walk {
        let mut walk = Walk {
            open: Vec::new(),
            document_base,
            bases_read: 0,
            location: String::new(),
            is_located: false,
            fallback: String::new(),
            links: Links::default(),
        };
        walk.push(role, root);
        walk
    }

    fn start(&mut self, element: &BytesStart) {
        let Some(parent) = self.open.last() else { return };
        let role = parent.role.of_child(element, parent.prefix.as_deref() != prefix(element));
        self.push(role, element);
        if role == Role::AtomLink {
            self.add(&attribute(element, "href").unwrap_or_default(), LinkKind::Listed);
        }
    }

    fn text(&mut self, text: &str) {
        match self.open.last().map(|open| open.role) {
            Some(Role::Location(_)) => self.location.push_str(text),
            Some(Role::Entry(_) | Role::Permalink) => self.fallback.push_str(text),
            _ => {}
        }
    }

    fn end(&mut self) {
        match self.open.last().map(|open| open.role) {
            Some(Role::Location(kind)) => self.finish_location(kind),
            Some(Role::Entry(kind)) => self.finish_entry(kind),
            Some(Role::Item) => self.finish_entry(LinkKind::Listed),
            _ => {}
        }
        self.open.pop();
    }

    fn push(&mut self, role: Role, element: &BytesStart) {
        let mut base = None;
        if self.bases_read < MAX_REFERENCES
            && let Some(reference) = attribute(element, "xml:base")
        {
            self.bases_read += 1;
            base = Some(innermost_base(&self.open, &self.document_base).moved_to(&reference));
        }
        self.open.push(Open { role, prefix: prefix(element).map(str::to_owned), base });
    }

    fn finish_location(&mut self, kind: LinkKind) {
        let location = std::mem::take(&mut self.location);
        self.is_located |= !location.trim().is_empty();
        self.add(&location, kind);
    }

    fn finish_entry(&mut self, kind: LinkKind) {
        let fallback = std::mem::take(&mut self.fallback);
        if !std::mem::take(&mut self.is_located) && super::is_url(fallback.trim()) {
            self.add(&fallback, kind);
        }
    }

    fn add(&mut self, reference: &str, kind: LinkKind) {
        let reference = reference.trim();
        if !reference.is_empty() {
            self.links.add(innermost_base(&self.open, &self.document_base), reference, kind);
        }
    }
}

fn innermost_base<'a>(open: &'a [Open], document_base: &'a Base) -> &'a Base {
    open.iter().rev().find_map(|open| open.base.as_ref()).unwrap_or(document_base)
}

fn prefix<'a>(element: &'a BytesStart) -> Option<&'a str> {
    element.name().prefix().map(|prefix| prefix.into_inner())
}

fn attribute(element: &BytesStart, name: &str) -> Option<String> {
    let mut attributes = element.attributes();
    // Checking for repeats would compare each attribute with all before it.
    attributes.with_checks(false);
    let found = attributes.map_while(Result::ok).find(|found| found.key.into_inner() == name)?;
    Some(unescape(&found.value).unwrap_or_else(|_| found.value.clone()).into_owned())
}

/// The text of a character reference or a predefined entity. Any other stays as it was written.
fn expand(reference: BytesRef) -> String {
    if let Ok(Some(character)) = reference.resolve_char_ref() {
        return character.into();
    }
    let name = reference.into_inner();
    resolve_xml_entity(&name).map_or_else(|| format!("&{name};"), str::to_owned)
}
