//! What a page tells programs about itself: meta tags, Open Graph and JSON-LD.

use scraper::Html;
use serde_json::Value;

use super::tidy;
use crate::locale::is_among;
use crate::resolve::Base;
use crate::scrape::json_ld_things;

/// No honest page has more meta tags, or more nodes of JSON-LD about itself.
const MAX_ITEMS: usize = 1000;
/// The rest of a value is not read.
const MAX_VALUE_BYTES: usize = 4096;

#[derive(Default)]
pub struct Declared<'a> {
    lang: Option<&'a str>,
    canonical: Option<&'a str>,
    /// The names and contents of meta tags.
    metas: Vec<(&'a str, &'a str)>,
    nodes: Vec<Value>,
    /// The nodes that stand for the page, with an article before the page that holds it.
    works: Vec<usize>,
    pub genre: Genre,
}

/// What a page says that it is.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Genre {
    /// Or a post, a question or a recipe.
    Article,
    /// The names and dates that it shows are those of customers.
    Product,
    #[default]
    Other,
}

impl<'a> Declared<'a> {
    pub fn of(html: &'a Html, base: &Base) -> Self {
        let root = html.root_element();
        let lang = root.attr("lang").or(root.attr("xml:lang"));
        let mut declared = Self { lang, nodes: json_ld_things(html, base), ..Self::default() };
        declared.nodes.truncate(MAX_ITEMS);
        let subjects = declared.nodes.iter_mut().filter_map(|node| node.get_mut("mainEntity"));
        let subjects: Vec<Value> = subjects.map(Value::take).collect();
        declared.nodes.extend(subjects);
        for node in html.tree.nodes() {
            let Some(element) = node.value().as_element() else { continue };
            match element.name() {
                "meta" if declared.metas.len() < MAX_ITEMS => {
                    // In the body, a property may be that of a comment or of another article.
                    let parent = node.parent().and_then(|parent| parent.value().as_element());
                    let is_in_head = parent.is_some_and(|parent| parent.name() == "head");
                    let keys = ["name", "property", "http-equiv"].into_iter();
                    let names = keys.chain(is_in_head.then_some("itemprop"));
                    let pair = |key| element.attr(key).zip(element.attr("content"));
                    declared.metas.extend(names.filter_map(pair));
                }
                "link" if element.attr("rel").is_some_and(|rel| is_among("canonical", rel)) => {
                    declared.canonical = declared.canonical.or(element.attr("href"));
                }
                _ => {}
            }
        }
        let (articles, pages) = (declared.of_type(is_article), declared.of_type(is_page));
        let kind = declared.metas("og:type").next().unwrap_or_default();
        let has_products = !declared.of_type(|name| name.starts_with("Product")).is_empty();
        declared.genre = match kind.as_str() {
            _ if !articles.is_empty() => Genre::Article,
            "article" => Genre::Article,
            _ if has_products || kind.contains("product") => Genre::Product,
            _ => Genre::Other,
        };
        declared.works = [articles, pages].concat();
        declared
    }

    fn of_type(&self, fits: fn(&str) -> bool) -> Vec<usize> {
        let has_type = |node: &Value| each(&node["@type"]).filter_map(Value::as_str).any(fits);
        (0..self.nodes.len()).filter(|&index| has_type(&self.nodes[index])).collect()
    }

    /// The contents of the meta tags with these names, in the order of the names.
    pub fn metas(&self, names: &'static str) -> impl Iterator<Item = String> {
        names.split(' ').flat_map(|name| self.raw_metas(name)).filter_map(text)
    }

    fn raw_metas(&self, name: &str) -> impl Iterator<Item = &'a str> {
        let own = self.metas.iter().filter(move |(own, _)| own.eq_ignore_ascii_case(name));
        own.map(|&(_, content)| content)
    }

    /// The values of a property in the JSON-LD of the page itself.
    pub fn properties(&self, name: &'static str) -> impl Iterator<Item = String> {
        self.works().filter_map(move |work| text(each(&work[name]).next()?.as_str()?))
    }

    /// For each work, the names of its authors.
    pub fn authors(&self) -> impl Iterator<Item = Vec<String>> {
        const MAX_AUTHORS: usize = 50;
        self.works().take(MAX_AUTHORS).map(|work| {
            let authors = each(work.get("author").unwrap_or(&work["creator"]));
            authors.take(MAX_AUTHORS).filter_map(|author| self.name_of(author)).collect()
        })
    }

    pub fn site_names(&self) -> impl Iterator<Item = String> {
        let sites = self.of_type(|name| name == "WebSite").into_iter().map(|it| &self.nodes[it]);
        let publishers = self.works().map(|work| &work["publisher"]);
        let in_json = sites.chain(publishers).filter_map(|node| self.name_of(node));
        self.metas("og:site_name application-name").chain(in_json)
    }

    pub fn description(&self) -> Option<String> {
        let metas = self.metas("description og:description twitter:description dc.description");
        metas.chain(self.properties("description")).next()
    }

    /// The references that may be the page's own URL, best first.
    pub fn canonical(&self) -> impl Iterator<Item = &'a str> {
        let open_graph = self.raw_metas("og:url").filter(|url| url.contains('/'));
        self.canonical.into_iter().chain(open_graph).filter(|url| !url.trim().is_empty())
    }

    /// `header` is the response's `Content-Language`.
    pub fn language(&self, header: &str) -> Option<String> {
        let metas = self.metas("content-language og:locale dc.language language");
        let stated = self.lang.and_then(text).into_iter().chain(metas);
        let mut stated = stated.chain(self.properties("inLanguage")).chain(text(header));
        stated.find_map(|tag| language_tag(&tag))
    }

    fn works(&self) -> impl Iterator<Item = &Value> {
        self.works.iter().map(|&index| &self.nodes[index])
    }

    /// Of a person or an organisation, who may be described in another node.
    fn name_of(&self, agent: &Value) -> Option<String> {
        let own_name = |node: &Value| text(each(&node["name"]).next()?.as_str()?);
        agent.as_str().and_then(text).or_else(|| own_name(agent)).or_else(|| {
            let id = agent["@id"].as_str()?;
            self.nodes.iter().filter(|node| node["@id"] == id).find_map(own_name)
        })
    }
}

fn is_article(name: &str) -> bool {
    name.ends_with("Article")
        || name.ends_with("Posting")
        || is_among(name, "Report Question Recipe")
}

fn is_page(name: &str) -> bool {
    name.ends_with("Page") || is_among(name, "HowTo CreativeWork Blog")
}

/// JSON-LD may give any property one value or a list.
fn each(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice).iter()
}

/// Templates often escape a value once too often, or leave their placeholder in.
fn text(value: &str) -> Option<String> {
    let value = &value[..value.floor_char_boundary(MAX_VALUE_BYTES)];
    let text = tidy(&htmlize::unescape_attribute(value));
    let is_blank = text.starts_with("{{") || is_among(&text, "null undefined");
    (!is_blank && text.contains(char::is_alphanumeric)).then_some(text)
}

/// One tag in its usual spelling, such as `pt-BR` for `pt_br`.
fn language_tag(tag: &str) -> Option<String> {
    let is_word = |part: &str| part.bytes().all(|byte| byte.is_ascii_alphanumeric());
    let mut parts = tag.split(['-', '_']);
    let language = parts.next()?.to_ascii_lowercase();
    let is_language = (2..=3).contains(&language.len())
        && language.bytes().all(|byte| byte.is_ascii_lowercase())
        && !is_among(&language, "und zxx mul");
    let spelt = parts.map(|part| match part.len() {
        _ if !is_word(part) => None,
        2 => Some(part.to_ascii_uppercase()),
        4 => Some(part[..1].to_ascii_uppercase() + &part[1..].to_ascii_lowercase()),
        1..=8 => Some(part.to_ascii_lowercase()),
        _ => None,
    });
    let parts: Vec<String> = [Some(language)].into_iter().chain(spelt).collect::<Option<_>>()?;
    (is_language && parts.len() <= 4).then(|| parts.join("-"))
}
