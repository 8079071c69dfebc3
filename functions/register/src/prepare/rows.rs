//! Checks the rows of a job's lists, and numbers the good ones.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use honeybee_core::entry::{Checksum, Entry, Home};
use honeybee_core::names;
use honeybee_core::spec::Spec;
use honeybee_core::urls::strip_login;
use honeybee_lists::{Options, Row, Source, Templates};
use percent_encoding::percent_decode_str;
use serde_json::{Map, Value};
use url::{Origin, Url};

use crate::Error;

pub const MAX_URLS: u64 = 50_000_000;
/// Reading does not wait for anything, so it must make way for the heartbeat.
const ROWS_PER_YIELD: u64 = 1024;

pub struct Rows {
    /// The list's name; `None` for URLs that were given one by one.
    list: Option<String>,
    rows: Box<dyn Iterator<Item = Result<Row, honeybee_lists::Error>> + Send>,
}

impl Rows {
    pub fn of_urls(urls: Vec<String>) -> Self {
        let row = |(line, text): (u64, String)| {
            Ok(Row { line, url: honeybee_lists::parse_address(&text), meta: Map::new() })
        };
        Self { list: None, rows: Box::new((1..).zip(urls).map(row)) }
    }

    pub fn of_templates(templates: Templates) -> Self {
        Self { list: None, rows: Box::new(templates.rows().map(Ok)) }
    }

    pub fn of_list(spec: &Spec, name: &str, source: Source) -> Result<Self, Error> {
        match honeybee_lists::read(source, &Options { url_column: spec.url_column.clone() }) {
            Ok(rows) => Ok(Self { list: Some(name.to_owned()), rows: Box::new(rows) }),
            Err(error) => Err(Error::Invalid(format!("{name}: {error}"))),
        }
    }

    pub fn take(self, count: usize) -> Self {
        Self { list: self.list, rows: Box::new(self.rows.take(count)) }
    }

    fn refusal(&self, line: u64, complaint: impl std::fmt::Display) -> Error {
        Error::Invalid(match &self.list {
            Some(name) => format!("{name}, line {line}: {complaint}"),
            None => format!("URL {line}: {complaint}"),
        })
    }
}

/// A row that is a URL.
pub struct Given {
    pub seq: u64,
    /// Its `home` is still to be filled in.
    pub entry: Entry,
    /// The `Authorization` value for the user name and password that the URL had.
    pub login: Option<String>,
}

pub struct RowChecker<'a> {
    spec: &'a Spec,
    urls: u64,
    invalid: u64,
    first_origin: Option<Origin>,
}

impl<'a> RowChecker<'a> {
    pub fn new(spec: &'a Spec) -> Self {
        Self { spec, urls: 0, invalid: 0, first_origin: None }
    }

    pub async fn check(&mut self, mut rows: Rows) -> Result<(), Error> {
        while self.next(&mut rows).await?.is_some() {}
        Ok(())
    }

    pub async fn next(&mut self, rows: &mut Rows) -> Result<Option<Given>, Error> {
        while let Some(row) = rows.rows.next() {
            let list = rows.list.as_deref().unwrap_or_default();
            let Row { line, url, meta } =
                row.map_err(|error| Error::Invalid(format!("{list}: {error}")))?;
            if (self.urls + self.invalid + 1).is_multiple_of(ROWS_PER_YIELD) {
                tokio::task::yield_now().await;
            }
            match url {
                Ok(url) => {
                    let given = self.given(url, meta, rows.list.is_some());
                    return given.map(Some).map_err(|complaint| rows.refusal(line, complaint));
                }
                Err(_) if self.spec.skip_invalid => self.invalid += 1,
                Err(error) => {
                    let cure = "Nothing was queued; --skip-invalid passes over such lines";
                    let error = error.to_string();
                    return Err(
                        rows.refusal(line, format!("{}. {cure}", error.trim_end_matches('.')))
                    );
                }
            }
        }
        Ok(None)
    }

    fn given(
        &mut self,
        mut url: Url,
        mut meta: Map<String, Value>,
        in_list: bool,
    ) -> Result<Given, String> {
        if self.urls == MAX_URLS {
            return Err(format!("a job takes at most {MAX_URLS} URLs. Split the list"));
        }
        if let Some(header) = &self.spec.credential_header
            && *self.first_origin.get_or_insert_with(|| url.origin()) != url.origin()
        {
            return Err(format!(
                "this URL is on another origin than the first, and --header would give both your \
                 {header}. Name its host with --header-for"
            ));
        }
        let login = take_login(&mut url);
        for cell in meta.values_mut() {
            let other =
                cell.as_str().filter(|text| text.contains('@')).and_then(|text| text.parse().ok());
            if let Some(mut other) = other.filter(|other: &Url| other.password().is_some()) {
                strip_login(&mut other);
                *cell = other.as_str().into();
            }
        }
        let mut entry = Entry { meta, in_list, ..Entry::given(url, self.urls, Home::default()) };
        if let Some(column) = self.spec.checksum_column.as_ref().filter(|_| in_list) {
            entry.checksum = checksum(&entry.meta, column)?;
        }
        let placeholders = self.spec.filename.as_deref().and_then(names::placeholders);
        let is_unknown = |name: &&str| names::placeholder(name, &entry, None).is_none();
        if let Some(name) = placeholders.into_iter().flatten().find(is_unknown) {
            return Err(format!(
                "--filename has {{{name}}}, which is none of seq, name, stem, ext, host and {}",
                if in_list { columns(&entry.meta) } else { variables(&entry.meta) }
            ));
        }
        self.urls += 1;
        Ok(Given { seq: self.urls - 1, entry, login })
    }

    /// How many rows were URLs, and how many were passed over.
    pub fn finish(self) -> Result<(u64, u64), Error> {
        match (self.urls, self.invalid) {
            (0, 0) => {
                Err(Error::Invalid("no URLs were given. Give some, or a list with -i".into()))
            }
            (0, _) => Err(Error::Invalid("no line of the list is a URL".into())),
            counts => Ok(counts),
        }
    }
}

fn take_login(url: &mut Url) -> Option<String> {
    if url.username().is_empty() && url.password().is_none() {
        return None;
    }
    let pair = format!("{}:{}", url.username(), url.password().unwrap_or_default());
    strip_login(url);
    Some(format!(
        "Basic {}",
        BASE64_STANDARD.encode(percent_decode_str(&pair).collect::<Vec<u8>>())
    ))
}

fn columns(meta: &Map<String, Value>) -> String {
    format!("the list's other columns, {:?}", meta.keys().take(20).collect::<Vec<_>>())
}

fn variables(meta: &Map<String, Value>) -> String {
    format!("this URL's variables, {:?}", meta.keys().take(20).collect::<Vec<_>>())
}

/// The length tells the algorithm. An empty cell is no checksum.
fn checksum(meta: &Map<String, Value>, column: &str) -> Result<Option<Checksum>, String> {
    let Some((_, cell)) = meta.iter().find(|(name, _)| name.eq_ignore_ascii_case(column.trim()))
    else {
        return Err(format!("--checksum-column {column:?} is none of {}", columns(meta)));
    };
    if cell.is_null() || cell == "" {
        return Ok(None);
    }
    let digits = cell.as_str().and_then(|text| text.rsplit([':', '=']).next());
    match digits.and_then(|digits| hex::decode(digits.trim()).ok()) {
        Some(bytes) if bytes.len() == 16 => Ok(Some(Checksum::Md5(bytes))),
        Some(bytes) if bytes.len() == 20 => Ok(Some(Checksum::Sha1(bytes))),
        Some(bytes) if bytes.len() == 32 => Ok(Some(Checksum::Sha256(bytes))),
        _ => Err(format!("its {column} is not an MD5, SHA-1 or SHA-256 digest in hexadecimal")),
    }
}
