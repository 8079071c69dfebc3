//! A page's forms, filled in and submitted as a browser without scripts would.

mod alerts;
mod controls;
mod encode;

use std::collections::{BTreeSet, HashMap};

use encoding_rs::Encoding;
use scraper::{ElementRef, Html};
use url::Url;

pub use self::alerts::Alert;
use self::controls::{Control, Kind, Target};
use crate::html;
use crate::media_type::{Format, MediaType};
use crate::page::Document;
use crate::resolve::Base;

/// What a page asks of its visitor, and what it tells them. It is empty unless the page is HTML.
#[derive(Default)]
pub struct FormPage {
    pub title: Option<String>,
    pub forms: Vec<Form>,
    /// In the page's order.
    pub alerts: Vec<Alert>,
}

pub struct Form {
    page: Url,
    base: Base,
    encoding: &'static Encoding,
    target: Target,
    controls: Vec<Control>,
}

/// A form that is filled in. It has no `Debug`, because it holds what the user typed.
pub struct Submission {
    /// `None` if the action is no HTTP URL.
    pub url: Option<Url>,
    pub is_post: bool,
    pub content_type: String,
    pub body: Vec<u8>,
}

impl FormPage {
    pub fn read(document: &Document) -> Self {
        let media_type = MediaType::parse(document.content_type);
        let Some(Format::Html(syntax)) = media_type.format(document.body, false) else {
            return Self::default();
        };
        let (page, source) = html::read(document, media_type.charset, syntax, html::Seek::NoLinks);
        let html = html::tree::build(&source).html;
        Self {
            title: page.scraped.title,
            forms: forms(&html, document.url, &source.base),
            alerts: alerts::find(elements(&html)),
        }
    }

    /// Of the forms that have all these fields, the one that looks most like a login.
    pub fn login_form(&self, names: &[&str]) -> Option<&Form> {
        let whole = self.forms.iter().filter(|form| form.lacks(names).is_empty());
        whole.min_by_key(|form| form.unlikeness(names))
    }

    /// The form that comes closest to being a login with these fields.
    pub fn closest_form(&self, names: &[&str]) -> Option<&Form> {
        self.forms.iter().min_by_key(|form| (form.lacks(names).len(), form.unlikeness(names)))
    }
}

impl Form {
    /// The names of its fields and buttons.
    pub fn names(&self) -> BTreeSet<&str> {
        let names = self.controls.iter().map(|control| control.name.as_str());
        names.filter(|name| !name.is_empty()).collect()
    }

    pub fn lacks<'a>(&self, names: &[&'a str]) -> Vec<&'a str> {
        let own = self.names();
        names.iter().copied().filter(|name| !own.contains(name)).collect()
    }

    pub fn asks_for_one_time_code(&self) -> bool {
        self.controls.iter().any(|control| control.purpose == "one-time-code")
    }

    /// Where it goes, unless its button says otherwise.
    pub fn action(&self) -> Option<Url> {
        self.resolve(self.target.action.as_deref())
    }

    /// A form to sign up often has the same names, but asks for a password twice, or for more.
    fn unlikeness(&self, names: &[&str]) -> impl Ord {
        let of_kind = |kind| self.controls.iter().filter(move |control| control.kind == kind);
        let unfilled = of_kind(Kind::Text).filter(|text| !names.contains(&text.name.as_str()));
        let action = self.target.action.as_deref().unwrap_or_default().to_ascii_lowercase();
        (
            of_kind(Kind::Password).count() != 1,
            self.controls.iter().any(|control| control.purpose == "new-password"),
            ["regist", "signup", "sign_up", "sign-up"].iter().any(|word| action.contains(word)),
            unfilled.count(),
        )
    }

    /// Enters the values, and presses the button that one of them names, or else the first.
    pub fn submit(&self, values: &[(String, String)]) -> Submission {
        let mut controls = self.controls.clone();
        if let Some(first) = controls.iter_mut().find(|control| control.kind.is_button()) {
            first.is_chosen = true;
        }
        for (name, value) in values {
            controls::enter(&mut controls, name, value);
        }
        let pressed = controls.iter().find(|control| control.kind.is_button() && control.is_chosen);
        let Target { action, method, enctype } =
            pressed.map(|button| button.target.clone()).unwrap_or_default().or(&self.target);
        let entries = controls.iter().flat_map(|control| control.entries(self.encoding));
        let (content_type, body) = encode::body(entries, enctype.as_deref(), self.encoding);
        Submission {
            url: self.resolve(action.as_deref()),
            is_post: method.is_some_and(|method| method.eq_ignore_ascii_case("post")),
            content_type,
            body,
        }
    }

    fn resolve(&self, action: Option<&str>) -> Option<Url> {
        let mut url = match action.filter(|action| !action.is_empty()) {
            Some(action) => self.base.resolve(action).ok()?,
            None => self.page.clone(),
        };
        url.set_fragment(None);
        matches!(url.scheme(), "http" | "https").then(|| {
            honeybee_core::urls::strip_login(&mut url);
            url
        })
    }
}

/// Every element that a browser would show or submit, in the page's order.
fn elements(html: &Html) -> impl Iterator<Item = ElementRef<'_>> {
    let mut stack = vec![html.root_element()];
    std::iter::from_fn(move || {
        let element = stack.pop()?;
        if !matches!(element.value().name(), "template" | "datalist") {
            stack.extend(element.children().rev().filter_map(ElementRef::wrap));
        }
        Some(element)
    })
}

fn forms(html: &Html, page: &Url, base: &Base) -> Vec<Form> {
    let (mut forms, mut by_node, mut by_id) = (Vec::new(), HashMap::new(), HashMap::new());
    for element in elements(html).filter(|element| element.value().name() == "form") {
        by_node.insert(element.id(), forms.len());
        if let Some(id) = element.attr("id") {
            by_id.entry(id).or_insert(forms.len());
        }
        let labels = element.attr("accept-charset").unwrap_or_default().split([' ', ',']);
        let accepted = labels.filter_map(|label| Encoding::for_label(label.as_bytes())).next();
        forms.push(Form {
            page: page.clone(),
            base: base.clone(),
            encoding: accepted.unwrap_or(base.encoding()).output_encoding(),
            target: Target::of(element, ""),
            controls: Vec::new(),
        });
    }
    // The parser leaves a form that opens between a table's rows empty, and yet gives it the
    // controls that follow.
    let mut open = None;
    for element in elements(html) {
        if let Some(&position) = by_node.get(&element.id()) {
            open = (!element.has_children()).then_some(position);
        }
        let Some(control) = Control::of(element) else { continue };
        let owner = match element.attr("form") {
            Some(id) => by_id.get(id).copied(),
            None => element.ancestors().find_map(|node| by_node.get(&node.id()).copied()).or(open),
        };
        if let Some(owner) = owner {
            forms[owner].controls.push(control);
        }
    }
    forms
}
