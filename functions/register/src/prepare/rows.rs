//! Checks the rows of a job's lists, and numbers the good ones.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use honeybee_core::entry::{Checksum, Home};
use honeybee_core::spec::Check;
use honeybee_core::urls::{keep_only_route, strip_login};
use honeybee_core::{Entry, Request, Role, Spec, names, paging};
use honeybee_lists::{Options, Row, Source, Templates};
use percent_encoding::percent_decode_str;
use serde_json::{Map, Value};
use url::{Origin, Url};

use crate::{Error, body};

pub const MAX_URLS: u64 = 50_000_000;
/// How many rows are read before the step can notice that it is to stop.
const ROWS_AT_ONCE: usize = 256;

type RowResult = Result<Row, honeybee_lists::Error>;

pub struct Rows {
    /// The list's name; `None` for URLs that were given one by one.
    list: Option<String>,
    /// The parts of the list's file that its rows leave out.
    pub unread: Vec<String>,
    ready: std::vec::IntoIter<RowResult>,
    rest: Box<dyn Iterator<Item = RowResult> + Send>,
}

impl Rows {
    fn new(rows: impl Iterator<Item = RowResult> + Send + 'static) -> Self {
        Self { list: None, unread: Vec::new(), ready: Default::default(), rest: Box::new(rows) }
    }

    pub fn of_urls(urls: Vec<String>) -> Self {
        let row = |(line, text): (u64, String)| {
            Ok(Row { line, url: honeybee_lists::parse_address(&text), meta: Map::new() })
        };
        Self::new((1..).zip(urls).map(row))
    }

    pub fn of_templates(templates: Templates) -> Self {
        Self::new(templates.rows().map(Ok))
    }

    pub async fn of_list(spec: &Spec, name: &str, source: Source) -> Result<Self, Error> {
        let options = Options { url_column: spec.url_column.clone() };
        let rows = off_thread(move || honeybee_lists::read(source, &options)).await?;
        let rows = rows.map_err(|error| Error::Invalid(format!("{name}: {error}")))?;
        Ok(Self { list: Some(name.to_owned()), unread: rows.unread().to_vec(), ..Self::new(rows) })
    }

    pub fn take(self, count: usize) -> Self {
        Self { rest: Box::new(self.rest.take(count)), ..self }
    }

    async fn next(&mut self) -> Result<Option<RowResult>, Error> {
        if self.ready.as_slice().is_empty() {
            let mut rest = std::mem::replace(&mut self.rest, Box::new(std::iter::empty()));
            let read = move || (Vec::from_iter(rest.by_ref().take(ROWS_AT_ONCE)).into_iter(), rest);
            // A file can take any time over one row. The other sources are in memory.
            (self.ready, self.rest) =
                if self.list.is_some() { off_thread(read).await? } else { read() };
            if self.ready.len() == ROWS_AT_ONCE {
                tokio::task::yield_now().await;
            }
        }
        Ok(self.ready.next())
    }

    fn refusal(&self, line: u64, complaint: impl std::fmt::Display) -> Error {
        Error::Invalid(match &self.list {
            Some(name) => format!("{name}, line {line}: {complaint}"),
            None => format!("URL {line}: {complaint}"),
        })
    }
}

/// What may block runs on a thread of its own, so that it holds up no other step.
async fn off_thread<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> honeybee_core::Result<T> {
    let ended = tokio::task::spawn_blocking(work).await;
    ended.map_err(|cause| honeybee_core::Error::unavailable("read a list", cause))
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

    /// How many rows it has read.
    pub fn rows(&self) -> u64 {
        self.urls + self.invalid
    }

    pub async fn check(&mut self, mut rows: Rows) -> Result<(), Error> {
        while self.next(&mut rows).await?.is_some() {}
        Ok(())
    }

    pub async fn next(&mut self, rows: &mut Rows) -> Result<Option<Given>, Error> {
        while let Some(row) = rows.next().await? {
            let list = rows.list.as_deref().unwrap_or_default();
            let Row { line, url, meta } =
                row.map_err(|error| Error::Invalid(format!("{list}: {error}")))?;
            match url {
                Ok(url) => {
                    let given = self.given(url, meta, rows.list.as_ref().map(|_| line));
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
        row: Option<u64>,
    ) -> Result<Given, String> {
        let in_list = row.is_some();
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
        if self.spec.render {
            keep_only_route(&mut url)
        } else {
            url.set_fragment(None)
        }
        let request = self.request(url, (!in_list).then_some(&meta))?;
        for cell in meta.values_mut() {
            let other =
                cell.as_str().filter(|text| text.contains('@')).and_then(|text| text.parse().ok());
            if let Some(mut other) = other.filter(|other: &Url| other.password().is_some()) {
                strip_login(&mut other);
                *cell = other.as_str().into();
            }
        }
        let mut entry =
            Entry { meta, in_list, row, ..Entry::given(request.url, self.urls, Home::default()) };
        entry.request.payload = request.payload;
        entry.may_be_private = !self.spec.is_untrusted;
        if self.spec.check == Some(Check::Links) {
            entry.role = Role::Check;
        }
        if let Some(column) = self.spec.checksum_column.as_ref().filter(|_| in_list) {
            entry.checksum = checksum(&entry.meta, column)?;
        }
        let placeholders = self.spec.filename.as_deref().and_then(names::placeholders);
        let is_unknown =
            |name: &&str| names::placeholder(name, &entry, Default::default()).is_none();
        if let Some(name) = placeholders.into_iter().flatten().find(is_unknown) {
            return Err(format!(
                "--filename has {{{name}}}, which is none of seq, row, name, stem, ext, host and {}",
                if in_list { columns(&entry.meta) } else { variables(&entry.meta) }
            ));
        }
        self.urls += 1;
        Ok(Given { seq: self.urls - 1, entry, login })
    }

    /// What a row's URL is asked with. The columns of a list are no variables.
    fn request(&self, url: Url, variables: Option<&Map<String, Value>>) -> Result<Request, String> {
        let request = match (&self.spec.payload, variables.filter(|it| !it.is_empty())) {
            (Some(template), Some(variables)) => {
                let payload = body::fill(template, variables);
                body::check_size(&payload)?;
                Request::new(url, payload)
            }
            (payload, _) => Request { url, payload: payload.clone() },
        };
        match self.spec.extract.cursor() {
            Some((name, _)) if paging::with_cursor(&request, name, &0.into()).is_none() => {
                Err(format!(
                    "--cursor: the JSON body has no place for {name:?}. Write a path through its \
                 objects, such as variables.after"
                ))
            }
            _ => Ok(request),
        }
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

#[cfg(test)]
mod tests {
    use std::sync::mpsc;
    use std::time::Duration;

    use super::*;

    #[tokio::test]
    async fn a_list_that_blocks_leaves_its_task_free() {
        let (beat, beats) = mpsc::channel();
        let after_a_beat = std::iter::once_with(move || {
            beats.recv_timeout(Duration::from_secs(60)).expect("other tasks are blocked");
            Err(honeybee_lists::Error::Empty)
        });
        let mut rows = Rows { list: Some("slow.xlsx".into()), ..Rows::new(after_a_beat) };
        let (row, ()) = futures::join!(rows.next(), async { beat.send(()).unwrap() });
        assert!(matches!(row, Ok(Some(Err(honeybee_lists::Error::Empty)))));
    }
}
