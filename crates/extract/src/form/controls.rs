//! A form's fields and buttons: what each holds at first, and what it adds to a submission.

use encoding_rs::Encoding;
use scraper::ElementRef;

use super::encode::Entry;
use crate::html::text::Collapsed;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Text,
    Password,
    TextArea,
    Hidden,
    Select,
    Checkbox,
    Radio,
    File,
    Submit,
    Image,
}

impl Kind {
    pub fn is_button(self) -> bool {
        matches!(self, Self::Submit | Self::Image)
    }

    /// Whether it is sent only when it is checked or pressed.
    fn is_choice(self) -> bool {
        self.is_button() || matches!(self, Self::Checkbox | Self::Radio)
    }
}

#[derive(Clone)]
pub(super) struct Control {
    pub name: String,
    pub kind: Kind,
    /// One, unless it is a `select`.
    values: Vec<String>,
    /// Whether it is checked or pressed.
    pub is_chosen: bool,
    /// The last word of its `autocomplete`.
    pub purpose: String,
    pub target: Target,
}

/// Where and how a form is sent. A button may overrule each part.
#[derive(Clone, Default)]
pub(super) struct Target {
    pub action: Option<String>,
    pub method: Option<String>,
    pub enctype: Option<String>,
}

impl Target {
    pub fn of(element: ElementRef, prefix: &str) -> Self {
        let [action, method, enctype] = ["action", "method", "enctype"]
            .map(|name| element.attr(&format!("{prefix}{name}")).map(str::to_owned));
        Self { action, method, enctype }
    }

    pub fn or(self, other: &Self) -> Self {
        let Self { action, method, enctype } = other.clone();
        Self {
            action: self.action.or(action),
            method: self.method.or(method),
            enctype: self.enctype.or(enctype),
        }
    }
}

impl Control {
    /// `None` for an element that can add nothing to a submission.
    pub fn of(element: ElementRef) -> Option<Self> {
        let lower = |name| element.attr(name).unwrap_or_default().to_ascii_lowercase();
        let kind = match (element.value().name(), lower("type").as_str()) {
            ("input" | "button", "button" | "reset") => return None,
            ("button", _) | ("input", "submit") => Kind::Submit,
            ("input", "image") => Kind::Image,
            ("input", "password") => Kind::Password,
            ("input", "hidden") => Kind::Hidden,
            ("input", "checkbox") => Kind::Checkbox,
            ("input", "radio") => Kind::Radio,
            ("input", "file") => Kind::File,
            ("input", _) => Kind::Text,
            ("select", _) => Kind::Select,
            ("textarea", _) => Kind::TextArea,
            _ => return None,
        };
        // Scripts often keep the button disabled until the fields have been filled in.
        if !kind.is_button() && is_disabled(element) {
            return None;
        }
        let value = |default: &str| vec![element.attr("value").unwrap_or(default).to_owned()];
        Some(Self {
            name: element.attr("name").unwrap_or_default().to_owned(),
            kind,
            values: match kind {
                Kind::Select => selected(element),
                Kind::TextArea => vec![element.text().collect()],
                Kind::Checkbox | Kind::Radio => value("on"),
                Kind::Submit if element.value().name() == "input" => value("Submit"),
                _ => value(""),
            },
            is_chosen: !kind.is_button() && element.attr("checked").is_some(),
            purpose: lower("autocomplete").split_whitespace().last().unwrap_or("").to_owned(),
            target: Target::of(element, "form"),
        })
    }

    pub fn entries(&self, encoding: &'static Encoding) -> Vec<Entry> {
        let name = &self.name;
        let text = |name: String, value: &str| Entry { name, value: Some(value.to_owned()) };
        match self.kind {
            kind if kind.is_choice() && !self.is_chosen => Vec::new(),
            Kind::Image => {
                let dot = if name.is_empty() { "" } else { "." };
                ["x", "y"].map(|axis| text(format!("{name}{dot}{axis}"), "0")).into()
            }
            _ if name.is_empty() => Vec::new(),
            Kind::File => vec![Entry { name: name.clone(), value: None }],
            Kind::Hidden if name.eq_ignore_ascii_case("_charset_") => {
                vec![text(name.clone(), encoding.name())]
            }
            _ => self.values.iter().map(|value| text(name.clone(), value)).collect(),
        }
    }
}

/// Gives a value to the control of that name: one that offers this very value, or else one that
/// can be seen. Frameworks put a hidden field of the same name before a checkbox.
pub(super) fn enter(controls: &mut [Control], name: &str, value: &str) {
    let named = controls.iter().enumerate().filter(|(_, control)| control.name == name);
    let best = named.min_by_key(|(_, control)| {
        (!(control.kind.is_choice() && control.values == [value]), control.kind == Kind::Hidden)
    });
    let Some((position, &Control { kind, .. })) = best else { return };
    let is_rival = |other: &Control| match kind {
        Kind::Radio => other.kind == kind && other.name == name,
        _ => kind.is_button() && other.kind.is_button(),
    };
    controls.iter_mut().filter(|other| is_rival(other)).for_each(|other| other.is_chosen = false);
    let is_one_line = matches!(kind, Kind::Text | Kind::Password);
    let value = if is_one_line { value.replace(['\r', '\n'], "") } else { value.to_owned() };
    (controls[position].values, controls[position].is_chosen) = (vec![value], true);
}

/// By its own attribute, or by that of a `fieldset` or `optgroup` around it.
fn is_disabled(element: ElementRef) -> bool {
    let groups = element.ancestors().filter_map(ElementRef::wrap);
    let groups = groups.filter(|group| matches!(group.value().name(), "fieldset" | "optgroup"));
    groups.chain([element]).any(|element| element.attr("disabled").is_some())
}

fn selected(select: ElementRef) -> Vec<String> {
    let options = || {
        let inside = select.descendants().filter_map(ElementRef::wrap);
        inside.filter(|element| element.value().name() == "option")
    };
    let mut chosen: Vec<_> = options().filter(|option| option.attr("selected").is_some()).collect();
    if select.attr("multiple").is_none() {
        let shown = chosen.pop().or_else(|| options().find(|&option| !is_disabled(option)));
        chosen = Vec::from_iter(shown);
    }
    let value = |option: ElementRef| match option.attr("value") {
        Some(value) => value.to_owned(),
        None => {
            let mut label = Collapsed::default();
            option.text().for_each(|text| label.push(text));
            label.as_str().to_owned()
        }
    };
    chosen.into_iter().filter(|&option| !is_disabled(option)).map(value).collect()
}
