//! Reads local documents, and judges their links to other files.
//!
//! A file is read as the page of a made-up site, so its links resolve as a crawled page's do.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};

use anyhow::Result;
use honeybee_core::caveat::{Caveat, Kind};
use honeybee_core::hypertext::{Flaw, Hypertext, Mention};
use honeybee_export::Judge;
use honeybee_extract::{Document, Wanted, read_hypertext};
use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, percent_encode};
use rayon::prelude::*;
use regex::RegexSet;
use url::Url;

use super::markdown;
use super::walk::{self, Found, Syntax};
use crate::exit::refuse;

const SITE: &str = "https://files.invalid/";
/// The folder of that site that stands for the file system's root. A link that has left it began
/// with `/`.
const DISK: &str = "honeybee-disk/";
const MAX_FILE_BYTES: u64 = 50 << 20;
const INDEXES: [&str; 4] = ["index.html", "index.htm", "README.md", "index.md"];

type Ids = Option<HashSet<String>>;

pub struct Files {
    documents: Vec<(Found, Vec<Mention>)>,
    /// Of the documents that were read. It is empty unless fragments are tested.
    ids: HashMap<PathBuf, Ids>,
    tests_fragments: bool,
    dropped: u64,
    here: PathBuf,
}

impl Files {
    pub fn read(targets: &[PathBuf], tests_fragments: bool) -> Result<Self> {
        let wanted = Wanted { mentions: true, ids: tests_fragments };
        let found = walk::documents(targets)?;
        let texts: Vec<_> =
            found.par_iter().map(|it| read(&it.path, wanted)).collect::<Result<_>>()?;
        let here = std::env::current_dir()?;
        let mut files =
            Self { documents: Vec::new(), ids: HashMap::new(), tests_fragments, dropped: 0, here };
        for (found, Hypertext { mentions, dropped, ids }) in found.into_iter().zip(texts) {
            files.ids.insert(whole(&found.path)?, ids.map(HashSet::from_iter));
            files.documents.push((found, mentions));
            files.dropped += dropped;
        }
        files.add_style_sheets()?;
        Ok(files)
    }

    /// Reads those that the documents link to, and those that these import.
    fn add_style_sheets(&mut self) -> Result<()> {
        let (mut seen, mut next) = (HashSet::new(), 0);
        while let Some((found, mentions)) = self.documents.get(next) {
            let is_sheet = |it: &&Mention| {
                let path = it.url.split(['?', '#']).next().unwrap_or_default();
                path.starts_with(SITE) && has_extension(Path::new(path), "css")
            };
            // Markdown links to a style sheet to show it, and uses nothing that it names.
            let uses_them = Syntax::of(&found.path) != Some(Syntax::Markdown);
            let sheets = mentions.iter().filter(|_| uses_them).filter(is_sheet);
            let sheets = sheets.filter_map(|it| self.locate(found, it).1);
            let new = Vec::from_iter(sheets.filter(|it| it.is_file() && seen.insert(it.clone())));
            let root = found.root.clone();
            for path in new {
                let mut text = read(&path, Wanted { mentions: true, ids: false })?;
                // Lines are counted between tags, and it has been read as one element.
                text.mentions.iter_mut().for_each(|mention| mention.line = 0);
                let path = path.strip_prefix(&self.here).unwrap_or(&path).to_owned();
                self.documents.push((Found { path, root: root.clone() }, text.mentions));
                self.dropped += text.dropped;
            }
            next += 1;
        }
        Ok(())
    }

    /// How many links match.
    pub fn matches(&self, patterns: &RegexSet) -> u64 {
        let matches = |found, mention: &Mention| match mention.url.starts_with(SITE) {
            true => patterns.is_match(&self.as_path(&self.locate(found, mention).0, mention).url),
            false => patterns.is_match(&mention.url),
        };
        let documents = self.documents.iter().filter(|_| !patterns.is_empty());
        let links = documents.flat_map(|(found, all)| all.iter().map(move |it| (found, it)));
        links.filter(|(found, mention)| matches(found, mention)).count() as u64
    }

    pub fn count(&self) -> u64 {
        self.documents.len() as u64
    }

    pub fn web_links(&self) -> Vec<String> {
        let mentions = self.documents.iter().flat_map(|(_, mentions)| mentions);
        let on_the_web = mentions.filter(|it| !it.is_invalid && !it.url.starts_with(SITE));
        on_the_web.map(Mention::page).collect::<BTreeSet<_>>().into_iter().map(Into::into).collect()
    }

    pub fn judge(&self, judge: &mut Judge) -> Result<()> {
        let (mut targets, mut other_ids) = (HashMap::new(), HashMap::new());
        for (found, mentions) in &self.documents {
            let page = found.path.to_string_lossy();
            let (local, others): (Vec<_>, _) =
                mentions.iter().partition(|it| it.url.starts_with(SITE));
            judge.add_links(&page, others)?;
            for mention in local {
                let key =
                    (mention.page(), &found.root, Syntax::of(&found.path) == Some(Syntax::Html));
                let (path, file) =
                    targets.entry(key).or_insert_with(|| self.locate(found, mention));
                let Some(file) = file else {
                    judge.add_flaw(&page, &self.as_path(path, mention), Flaw::Missing)?;
                    continue;
                };
                let Some(fragment) = mention.fragment().filter(|_| self.tests_fragments) else {
                    continue;
                };
                let ids = match self.ids.get(file) {
                    Some(ids) => ids,
                    None => other_ids.entry(file.clone()).or_insert_with(|| ids_of(file)),
                };
                if ids.as_ref().is_some_and(|ids| !fragment.ids().iter().any(|id| ids.contains(id)))
                {
                    judge.add_missing_fragment(&page, &self.as_path(path, mention))?;
                }
            }
        }
        let predicate = "were too long or too many for their file, and went untested";
        judge.add_caveat(Caveat::counted(Kind::NotTested, self.dropped, "link", predicate));
        Ok(())
    }

    /// The path that a link names, and what a server would answer with.
    fn locate(&self, from: &Found, mention: &Mention) -> (PathBuf, Option<PathBuf>) {
        let address = mention.page()[SITE.len()..].split('?').next().unwrap_or_default();
        let decoded =
            |text| PathBuf::from(OsStr::from_bytes(&Vec::from_iter(percent_decode_str(text))));
        let is_html = Syntax::of(&from.path) == Some(Syntax::Html);
        let path = match address.strip_prefix(DISK) {
            Some(rest) => Path::new("/").join(decoded(rest)),
            // In a repository's Markdown, `/` is its top, where the command is most likely run.
            None if !is_html && self.here.join(decoded(address)).exists() => {
                self.here.join(decoded(address))
            }
            None => from.root.join(decoded(address)),
        };
        let path = whole(&path).unwrap_or(path);
        let file = if path.is_dir() {
            INDEXES.iter().map(|name| path.join(name)).find(|it| it.exists()).or(Some(path.clone()))
        } else if address.ends_with('/') {
            None
        } else if path.exists() {
            Some(path.clone())
        } else {
            // Static hosts serve `about.html` for `about`.
            Some(path.with_added_extension("html")).filter(|it| is_html && it.exists())
        };
        (path, file)
    }

    /// The mention, with a path from here in place of the made-up URL.
    fn as_path(&self, path: &Path, mention: &Mention) -> Mention {
        let path =
            path.strip_prefix(&self.here).unwrap_or(path).to_string_lossy().replace('#', "%23");
        Mention { url: path + &mention.url[mention.page().len()..], ..mention.clone() }
    }
}

fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|own| own.eq_ignore_ascii_case(extension))
}

/// The absolute path, with `..` undone as in a URL.
fn whole(path: &Path) -> std::io::Result<PathBuf> {
    let mut whole = PathBuf::new();
    for component in std::path::absolute(path)?.components() {
        match component {
            Component::ParentDir => _ = whole.pop(),
            other => whole.push(other),
        }
    }
    Ok(whole)
}

/// `None` for a file that is no document, whose fragments mean something else.
fn ids_of(path: &Path) -> Ids {
    let is_document = Syntax::of(path).is_some() && path.is_file();
    let text = is_document.then(|| read(path, Wanted { mentions: false, ids: true }))?;
    text.ok()?.ids.map(HashSet::from_iter)
}

fn read(path: &Path, wanted: Wanted) -> Result<Hypertext> {
    let unreadable = |cause: String| refuse(format!("could not read {}: {cause}", path.display()));
    if path.metadata().is_ok_and(|file| file.len() > MAX_FILE_BYTES) {
        return Err(unreadable("it is over 50 MiB. Name the other files, or move it".into()));
    }
    let bytes = std::fs::read(path).map_err(|cause| unreadable(cause.to_string()))?;
    let whole = whole(path)?;
    let segments = whole
        .iter()
        .skip(1)
        .map(|name| percent_encode(name.as_bytes(), NON_ALPHANUMERIC).to_string());
    let url = Url::parse(&format!("{SITE}{DISK}{}", segments.collect::<Vec<_>>().join("/")))?;
    if Syntax::of(path) == Some(Syntax::Html) {
        return Ok(read_hypertext(&Document::new(&url, Some("text/html"), &bytes), wanted));
    }
    let text =
        honeybee_lists::decode_text(&bytes).map_err(|cause| unreadable(cause.to_string()))?;
    let html = if has_extension(path, "css") {
        format!("<style>{}</style>", text.replace("</", "< /"))
    } else {
        markdown::skeleton(&text, has_extension(path, "mdx"))
    };
    Ok(read_hypertext(
        &Document::new(&url, Some("text/html; charset=utf-8"), html.as_bytes()),
        wanted,
    ))
}
