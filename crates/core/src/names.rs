//! File names: inside the folder, and acceptable to Linux, macOS, Windows and S3.

use std::borrow::Cow;

use percent_encoding::percent_decode_str;
use serde_json::Value;
use url::Url;

use crate::spec::Kind;
use crate::urls::stable_hash;
use crate::{Entry, Host, Request, Spec, media_type};

/// Both leave room for a suffix, and the second for a prefix within S3's 1,024 bytes.
const MAX_SEGMENT_BYTES: usize = 200;
const MAX_NAME_BYTES: usize = 600;

/// What a response says of its file.
#[derive(Clone, Copy, Default)]
pub struct Served<'a> {
    pub content_type: Option<&'a str>,
    /// As the server spelt it. It takes the place of the URL's last segment.
    pub file_name: Option<&'a str>,
}

impl Served<'_> {
    fn name(self, url: &Url) -> String {
        self.file_name.map_or_else(|| last_segment(url), safe)
    }
}

/// The name that an entry's file would have if it were alone.
pub fn natural(spec: &Spec, entry: &Entry, served: Served) -> String {
    match (&spec.filename, spec.kind) {
        (Some(template), Kind::Get) => from_template(template, entry, served),
        (None, Kind::Get) => served.name(entry.url()),
        (_, Kind::Crawl) => mirrored(&entry.request, served.content_type),
    }
}

/// The names to try, in order. The later ones carry a hash of the request, so a second run finds the
/// same names; the last is for when a file stands where a folder would.
pub fn candidates(natural: &str, entry: &Entry) -> impl Iterator<Item = String> + use<> {
    let tag = tag(&entry.request.exact());
    let tagged = with_suffix(natural, &tag);
    let flat = tagged.rsplit_once('/').map(|(_, file)| file.to_owned());
    let numbered = (2..100).map({
        let tagged = tagged.clone();
        move |number| with_suffix(&tagged, &number.to_string())
    });
    let natural = (!entry.name_taken).then(|| natural.to_owned());
    natural.into_iter().chain([tagged]).chain(numbered).chain(flat)
}

/// `host/path`. A name without an extension gets one, so that `/blog` leaves room for `/blog/a`.
pub fn mirrored(request: &Request, content_type: Option<&str>) -> String {
    let url = &request.url;
    let mut file = last_segment(url);
    if extension(&file).is_none() {
        file = format!("{file}.{}", extension_for(content_type));
    }
    if url.query().or(url.fragment()).is_some() || !request.is_plain_get() {
        file = with_suffix(&file, &tag(&request.exact()));
    }
    let mut segments = Vec::with_capacity(8);
    segments.push(safe(Host::of(url).as_str()).into());
    let folders = url.path().rsplit_once('/').map_or("", |(folders, _)| folders);
    segments.extend(folders.split('/').filter(|folder| !folder.is_empty()).map(decoded));
    segments.push(file.into());
    within_limit(segments)
}

fn last_segment(url: &Url) -> String {
    match url.path().rsplit('/').next() {
        None | Some("") => "index.html".to_owned(),
        Some(segment) => decoded(segment).into_owned(),
    }
}

/// The names between braces in a `--filename` template; `None` if a brace has no partner.
pub fn placeholders(template: &str) -> Option<Vec<&str>> {
    let mut pieces = template.split('{');
    if pieces.next()?.contains('}') {
        return None;
    }
    let names = pieces.map(|piece| piece.split_once('}').filter(|(_, rest)| !rest.contains('}')));
    names.map(|split| Some(split?.0)).collect()
}

/// What a placeholder stands for: a column of the list, or else something about the URL.
pub fn placeholder(name: &str, entry: &Entry, served: Served) -> Option<String> {
    let similar = || entry.meta.iter().find(|(column, _)| column.eq_ignore_ascii_case(name));
    if let Some(value) = entry.meta.get(name).or_else(|| Some(similar()?.1)) {
        return Some(match value {
            Value::String(text) => text.clone(),
            Value::Null => String::new(),
            other => other.to_string(),
        });
    }
    let file = served.name(entry.url());
    let is_named = served.file_name.is_some() || !entry.url().path().ends_with('/');
    let own_extension = extension(&file).filter(|_| is_named);
    Some(match name {
        "seq" => entry.seq?.to_string(),
        "row" => entry.row?.to_string(),
        "host" => Host::of(entry.url()).to_string(),
        "ext" => own_extension.unwrap_or(extension_for(served.content_type)).to_owned(),
        "stem" => split_extension(&file).0.to_owned(),
        "name" => file,
        _ => return None,
    })
}

fn from_template(template: &str, entry: &Entry, served: Served) -> String {
    // Split first, so that only the template's own slashes make folders.
    let segments = template.split('/').filter(|segment| !segment.is_empty()).map(|segment| {
        let mut pieces = segment.split('{');
        let mut filled = pieces.next().unwrap_or_default().to_owned();
        for (name, rest) in pieces.filter_map(|piece| piece.split_once('}')) {
            filled += &placeholder(name, entry, served).unwrap_or_default();
            filled += rest;
        }
        safe(&filled).into()
    });
    within_limit(segments.collect())
}

fn within_limit(segments: Vec<Cow<str>>) -> String {
    let name = segments.join("/");
    match segments.as_slice() {
        [first, .., last] if name.len() > MAX_NAME_BYTES => {
            format!("{first}/{}/{last}", tag(&name))
        }
        _ => name,
    }
}

fn decoded(segment: &str) -> Cow<'_, str> {
    if is_plain(segment) {
        return segment.into();
    }
    safe(&percent_decode_str(segment).decode_utf8().unwrap_or(segment.into())).into()
}

/// Whether it is plain at a glance that [`safe`] would change nothing, as it is for most segments.
fn is_plain(segment: &str) -> bool {
    let bytes = segment.as_bytes();
    let stem = bytes.iter().position(|&byte| byte == b'.').unwrap_or(bytes.len());
    bytes.len() <= MAX_SEGMENT_BYTES
        && [bytes.first(), bytes.last()].iter().all(|it| it.is_some_and(u8::is_ascii_alphanumeric))
        && bytes.iter().all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(byte))
        && (stem > 4 || !is_device(&segment[..stem]))
}

/// One segment that every file system takes, that is not hidden, and that is no option to a tool.
fn safe(segment: &str) -> String {
    let is_unsafe = |c: char| {
        c.is_control()
            || matches!(c, '<' | '>' | ':' | '"' | '/' | '\\' | '|' | '?' | '*')
            || matches!(c, '\u{2028}'..='\u{202E}' | '\u{2066}'..='\u{2069}')
    };
    let mut name = segment.replace(is_unsafe, "_");
    if name.starts_with(['.', '-', ' ']) {
        name.replace_range(..1, "_");
    }
    if name.is_empty() || name.ends_with(['.', ' ']) {
        name.pop();
        name.push('_');
    }
    if is_device(name.split('.').next().unwrap_or_default()) {
        name.insert(0, '_');
    }
    if name.len() > MAX_SEGMENT_BYTES {
        let (stem, extension) = split_extension(&name);
        let kept = &stem[..stem.floor_char_boundary(MAX_SEGMENT_BYTES - 24)];
        name = format!("{kept}-{}{extension}", tag(segment));
    }
    name
}

/// The names that Windows reserves, whatever their extension.
fn is_device(stem: &str) -> bool {
    matches!(
        stem.trim_end().to_ascii_lowercase().as_bytes(),
        b"con"
            | b"prn"
            | b"aux"
            | b"nul"
            | [b'c', b'o', b'm', b'1'..=b'9']
            | [b'l', b'p', b't', b'1'..=b'9']
    )
}

fn tag(text: &str) -> String {
    format!("{:08x}", stable_hash(text) as u32)
}

fn with_suffix(name: &str, suffix: &str) -> String {
    let (stem, extension) = split_extension(name);
    format!("{stem}-{suffix}{extension}")
}

fn extension(name: &str) -> Option<&str> {
    let (_, extension) = name.rsplit_once('.')?;
    let plausible = extension.len() <= 8
        && extension.bytes().all(|byte| byte.is_ascii_alphanumeric())
        && extension.bytes().any(|byte| byte.is_ascii_alphabetic());
    plausible.then_some(extension)
}

/// The stem, and the extension with its dot. `.tar.gz` is one extension.
fn split_extension(name: &str) -> (&str, &str) {
    let stem = &name[..name.len() - extension(name).map_or(0, |extension| extension.len() + 1)];
    name.split_at(stem.strip_suffix(".tar").unwrap_or(stem).len())
}

pub fn extension_for(content_type: Option<&str>) -> &'static str {
    match content_type.and_then(media_type::essence).unwrap_or_default().as_str() {
        "text/html" | "application/xhtml+xml" => "html",
        "text/plain" => "txt",
        "text/css" => "css",
        "text/csv" => "csv",
        "text/javascript" | "application/javascript" => "js",
        "application/json" => "json",
        "application/pdf" => "pdf",
        "application/zip" => "zip",
        "text/xml" | "application/xml" | "application/rss+xml" | "application/atom+xml" => "xml",
        "image/jpeg" => "jpg",
        "image/png" => "png",
        "image/gif" => "gif",
        "image/webp" => "webp",
        "image/avif" => "avif",
        "image/svg+xml" => "svg",
        "audio/mpeg" => "mp3",
        "video/mp4" => "mp4",
        _ => "bin",
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;
    use crate::entry::Home;

    fn entry(url: &str) -> Entry {
        Entry::given(url.parse().unwrap(), 7, Home::default())
    }

    #[test]
    fn a_crawl_mirrors_the_site() {
        for (url, name) in [
            ("http://a.test:81/", "a.test_81/index.html"),
            ("http://a.test/blog", "a.test/blog.html"),
            ("http://a.test/blog/v1.2", "a.test/blog/v1.2.html"),
            ("http://a.test/caf%C3%A9/a%2F..%2Fb.txt", "a.test/café/a_.._b.txt"),
            ("http://a.test/..%2f/NUL.txt", "a.test/_._/_NUL.txt"),
        ] {
            assert_eq!(mirrored(&entry(url).request, Some("text/html")), name);
        }
    }

    #[test]
    fn a_suffix_goes_before_the_extension() {
        let entry = entry("http://a.test/x.tar.gz");
        let names: Vec<_> = candidates("x.tar.gz", &entry).take(3).collect();
        let tag = tag(entry.url().as_str());
        assert_eq!(
            names,
            ["x.tar.gz".into(), format!("x-{tag}.tar.gz"), format!("x-{tag}-2.tar.gz")]
        );
    }

    #[test]
    fn a_column_cannot_lead_out_of_the_folder() {
        let mut entry = entry("http://a.test/image?id=1");
        entry.meta.insert("Label".into(), "../../etc".into());
        let name = from_template(
            "{label}/{seq}.{ext}",
            &entry,
            Served { content_type: Some("image/jpeg"), file_name: None },
        );
        assert_eq!(name, "_._.._etc/7.jpg");
    }

    #[test]
    fn braces_must_pair() {
        assert_eq!(placeholders("a/{seq}.{ext}"), Some(vec!["seq", "ext"]));
        for template in ["{seq", "seq}", "{a}}", "{{a}"] {
            assert_eq!(placeholders(template), None, "{template}");
        }
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn every_name_is_portable(path in r"([/.]|%2[EeFf0]|%00|%5[Cc]|é{40}|[a:*?-]|con){0,60}") {
            let entry = entry(&format!("http://a.test/{path}"));
            for name in candidates(&mirrored(&entry.request, None), &entry).take(4) {
                prop_assert!(name.len() < 700);
                for segment in name.split('/') {
                    prop_assert!((1..=255).contains(&segment.len()), "{name}");
                    prop_assert!(!segment.starts_with('.') && !segment.ends_with(['.', ' ']));
                    prop_assert!(!segment.contains(['\\', ':', '*', '?', '\0']));
                }
            }
        }
    }
}
