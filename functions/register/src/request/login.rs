//! Checks `--login` and `--login-field`. An error may quote a field's name, and never its value.

use std::collections::HashSet;
use std::ffi::OsString;

use serde::Serialize;
use url::Url;

use super::JobRequest;
use super::values::about;
use crate::Error;

const MAX_URL_BYTES: usize = 4096;
const MAX_FIELDS: usize = 32;
const MAX_FIELD_BYTES: usize = 16 << 10;

/// `NAME=VALUE`. It has no `Debug`, because it is a secret.
#[derive(Clone, Serialize)]
#[serde(transparent)]
pub struct LoginField {
    text: String,
    /// Whether its value came from a variable, and so means itself even if it starts with `env:`.
    #[serde(skip)]
    pub(super) is_read: bool,
}

impl From<String> for LoginField {
    fn from(text: String) -> Self {
        Self { text, is_read: false }
    }
}

impl LoginField {
    /// Its name, and the variable that is to give its value.
    fn variable(&self) -> Option<(&str, &str)> {
        let (name, value) = self.text.split_once('=').filter(|_| !self.is_read)?;
        Some((name, value.strip_prefix("env:")?))
    }
}

impl JobRequest {
    /// Replaces each `env:NAME` of the login. It is for the command alone: a server that called it
    /// would send its own secrets to any site that a caller named.
    pub fn read_login_variables(
        &mut self,
        lookup: impl Fn(&str) -> Option<OsString>,
    ) -> Result<(), Error> {
        for field in &mut self.login_field {
            let Some((name, variable)) = field.variable() else { continue };
            let value = match lookup(variable).map(OsString::into_string) {
                Some(Ok(value)) if !value.is_empty() => Ok(value),
                Some(Ok(_)) => Err("is empty"),
                Some(Err(_)) => Err("is not UTF-8"),
                None => Err("is not set. Export it first"),
            };
            let value = value.map_err(|why| format!("the variable {variable:?} {why}"));
            let text = format!("{name}={}", about("login_field", value)?);
            *field = LoginField { text, is_read: true };
        }
        Ok(())
    }
}

pub fn url(text: &str) -> Result<Url, String> {
    let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    let mut url = url.filter(|url| url.as_str().len() <= MAX_URL_BYTES).ok_or_else(|| {
        format!("it takes an http:// or https:// URL of up to {MAX_URL_BYTES} bytes")
    })?;
    if !url.username().is_empty() || url.password().is_some() {
        let cure = "Give the form's with --login-field, and that of HTTP in the start URL";
        return Err(format!("its URL may hold no password. {cure}"));
    }
    honeybee_core::urls::keep_only_route(&mut url);
    Ok(url)
}

/// The names and values.
pub fn fields(has_url: bool, given: &[LoginField]) -> Result<Vec<(String, String)>, Error> {
    if has_url && given.is_empty() {
        let complaint = "it needs a --login-field NAME=VALUE for each field to fill in";
        return about("login", Err(complaint.to_owned()));
    }
    let mut names = HashSet::new();
    let fields = given.iter().map(|field| match field.text.split_once('=') {
        _ if !has_url => Err("it needs --login, the page with the form".to_owned()),
        _ if given.len() > MAX_FIELDS || field.text.len() > MAX_FIELD_BYTES => {
            Err(format!("a login has at most {MAX_FIELDS} fields, of 16 KiB each"))
        }
        _ if field.variable().is_some() => {
            Err("only the command reads env:NAME. Give the value itself".to_owned())
        }
        Some((name, value)) if !name.trim().is_empty() => match names.insert(name.trim()) {
            true => Ok((name.trim().to_owned(), value.to_owned())),
            false => Err(format!("{:?} is given twice", name.trim())),
        },
        _ => Err("write it as NAME=VALUE, or NAME=env:VARIABLE".to_owned()),
    });
    about("login_field", fields.collect())
}
