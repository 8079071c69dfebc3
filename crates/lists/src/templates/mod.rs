//! A list that is generated: URLs with `{NAME}` in them, filled with every combination of values.
//!
//! A row is worked out from its number, so no product is ever held in memory.

mod error;
mod template;
mod values;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Map;

pub use self::error::VarError;
pub use self::template::placeholders;
use self::template::{Template, is_name};
pub use self::values::Values;
use crate::Row;
use crate::excerpt::{excerpt, quoted};
use crate::limits::MAX_URL_BYTES;

/// URLs, and the values of exactly the variables that they use.
#[derive(Clone, Serialize, Deserialize)]
pub struct Templates {
    urls: Arc<[String]>,
    vars: Arc<BTreeMap<String, Values>>,
    /// The variables that the request's body uses, and so every URL gets.
    #[serde(default, skip_serializing_if = "<[String]>::is_empty")]
    in_body: Arc<[String]>,
}

impl Templates {
    /// # Errors
    ///
    /// If a URL uses a name that no variable has, or no URL uses a variable.
    pub fn new(urls: Vec<String>, given: Vec<(String, Values)>) -> Result<Self, VarError> {
        Self::with_body(urls, given, "")
    }

    /// As [`Self::new`], for URLs that are sent a body. The caller fills that from a row's `meta`.
    ///
    /// # Errors
    ///
    /// If a URL uses a name that no variable has, or neither a URL nor the body uses a variable.
    pub fn with_body(
        urls: Vec<String>,
        given: Vec<(String, Values)>,
        body: &str,
    ) -> Result<Self, VarError> {
        let mut vars = BTreeMap::new();
        for (name, values) in given {
            if !is_name(&name) {
                return Err(VarError::Name(quoted(&name)));
            }
            if vars.insert(name.clone(), values).is_some() {
                return Err(VarError::Twice(name));
            }
        }
        let mut used = BTreeSet::new();
        let names = placeholders(body).map(|(_, name)| name);
        let in_body = names.filter(|name| vars.contains_key(*name) && used.insert(*name));
        let in_body = in_body.map(str::to_owned).collect();
        for (number, url) in (1..).zip(&urls) {
            used.extend(checked_names(number, &Template::new(url), &vars)?);
        }
        match vars.keys().find(|name| !used.contains(name.as_str())) {
            Some(name) => Err(VarError::Unused(name.clone())),
            None => Ok(Self { urls: urls.into(), vars: Arc::new(vars), in_body }),
        }
    }

    pub fn fills_a_body(&self) -> bool {
        !self.in_body.is_empty()
    }

    /// How many rows there are, up to [`u128::MAX`].
    pub fn count(&self) -> u128 {
        self.urls.iter().map(|url| self.combinations(url)).fold(0, u128::saturating_add)
    }

    /// Each URL's combinations in turn, its last name changing fastest. A row's `line` is the
    /// number of its URL, and its `meta` holds its values.
    pub fn rows(self) -> impl Iterator<Item = Row> + Send {
        (0..self.urls.len()).flat_map(move |position| {
            let this = self.clone();
            (0..self.combinations(&self.urls[position])).map(move |index| this.row(position, index))
        })
    }

    /// The URL's names, and then those that only the body has.
    fn names<'a>(&'a self, template: &Template<'a>) -> Vec<&'a str> {
        let own = template.names();
        let others = self.in_body.iter().map(String::as_str).filter(|name| !own.contains(name));
        own.iter().copied().chain(others).collect()
    }

    fn combinations(&self, url: &str) -> u128 {
        let counts =
            self.names(&Template::new(url)).into_iter().map(|name| self.vars[name].count());
        counts.fold(1, u128::saturating_mul)
    }

    /// The digits of `index` pick the values, each name's count being the base of its digit.
    fn row(&self, position: usize, mut index: u128) -> Row {
        let template = Template::new(&self.urls[position]);
        let mut picked = Vec::new();
        for name in self.names(&template).into_iter().rev() {
            let values = &self.vars[name];
            picked.push((name.to_owned(), values.get(index % values.count())));
            index /= values.count();
        }
        let meta: Map<_, _> = picked.into_iter().rev().collect();
        Row { line: position as u64 + 1, url: template.fill(&meta), meta }
    }
}

fn checked_names<'a>(
    number: usize,
    template: &Template<'a>,
    vars: &BTreeMap<String, Values>,
) -> Result<Vec<&'a str>, VarError> {
    // Any other braces there may be part of a password, which is not to be shown.
    if let Some((_, name)) = placeholders(template.head).find(|(_, name)| vars.contains_key(*name))
    {
        return Err(VarError::BeforeHost { number, name: name.to_owned() });
    }
    let names = template.names();
    if !names.is_empty() && template.text.len() > MAX_URL_BYTES {
        return Err(VarError::TooLong { number });
    }
    for &name in &names {
        if !vars.contains_key(name) {
            return Err(VarError::Undefined { number, name: excerpt(name), known: known(vars) });
        }
        if template.text.contains(&["{{", name, "}}"].concat()) {
            return Err(VarError::DoubleBraces { number, name: name.to_owned() });
        }
    }
    Ok(names)
}

fn known(vars: &BTreeMap<String, Values>) -> String {
    let names: Vec<&str> = vars.keys().map(String::as_str).collect();
    match names.as_slice() {
        [] => "the job has no variables".to_owned(),
        names => format!("the job has {}", excerpt(&names.join(", "))),
    }
}
