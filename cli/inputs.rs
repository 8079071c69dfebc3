//! The files on this machine that a job names. A hive is given their content, never their paths.

use std::fs::File;
use std::io::{self, IsTerminal, Read};
use std::path::Path;

use anyhow::Result;
use honeybee_lists::{MAX_LIST_BYTES, Source};
use honeybee_register::service::List;
use honeybee_register::{Body, JobRequest};

use crate::exit::refuse;
use crate::print;

const MAX_TEXT_BYTES: u64 = 16 << 20;
/// One more byte than a list may have, so that an endless pipe is refused and not stored.
const MAX_PIPED_BYTES: u64 = MAX_LIST_BYTES + 1;

/// Takes the local lists out of a request, and puts its other files and its variables into it.
pub fn load(request: &mut JobRequest) -> Result<Vec<List>> {
    request.read_login_variables(|name| std::env::var_os(name))?;
    request.sort_optional_values();
    request.read_proxy_variables(|name| std::env::var(name).ok());
    if let Some(path) = &mut request.netrc {
        if path.is_empty() {
            *path = std::env::var("NETRC").unwrap_or_else(|_| "~/.netrc".to_owned());
        }
        expand_home(path);
    }
    let files =
        [&mut request.cookies, &mut request.ca_cert, &mut request.script, &mut request.netrc];
    for path in files.into_iter().flatten() {
        *path = text(Path::new(path))?;
    }
    for var in &mut request.var {
        let Some(path) = var.file() else { continue };
        let path = after_at(path);
        let lines = text(Path::new(&path)).map_err(|error| refuse(format!("--var: {error}")))?;
        var.set_lines(&lines).map_err(|error| refuse(format!("--var: {path}: {error}")))?;
    }
    if let Some(path) = request.body.as_mut().and_then(Body::file) {
        let body = text(Path::new(&after_at(path)));
        request.body = Some(Body::Text(body.map_err(|error| refuse(format!("--body: {error}")))?));
    }
    if let Some(folder) = request.results.as_mut().filter(|place| !place.starts_with("s3://")) {
        *folder = results_folder(folder)?;
    }
    let is_a_file = |url: &&String| !url.contains("://") && Path::new(url).is_file();
    if let Some(path) = request.urls.iter().find(is_a_file) {
        return Err(refuse(format!("{path} is a file. To read it as a list, put -i before it")));
    }
    let local = request.input.extract_if(.., |input| !input.starts_with("s3://"));
    local.map(|path| list(&path)).collect()
}

/// The whole path, since a worker may run in another folder.
fn results_folder(path: &str) -> Result<String> {
    let whole = std::env::current_dir().ok().filter(|_| !matches!(path, "" | "-"));
    let whole = whole.and_then(|here| here.join(path).into_os_string().into_string().ok());
    whole.ok_or_else(|| refuse("--results: it takes a folder or s3://BUCKET/PREFIX"))
}

/// The file that `@path` names. A shell leaves a `~` there as it is.
fn after_at(path: &mut String) -> String {
    expand_home(path);
    if path == "-" { "/dev/stdin".to_owned() } else { path.clone() }
}

fn unreadable(path: impl std::fmt::Display, cause: io::Error) -> anyhow::Error {
    refuse(format!("could not read {path}: {cause}. Check the path and its permissions"))
}

fn list(path: &str) -> Result<List> {
    if path == "-" {
        if io::stdin().is_terminal() {
            print::note("Reading URLs from standard input, one a line. End with Ctrl-D.");
        }
        return spool("standard input", io::stdin());
    }
    let file = File::open(path).map_err(|cause| unreadable(path, cause))?;
    match file.metadata().map_err(|cause| unreadable(path, cause))? {
        kind if kind.is_dir() => Err(refuse(format!("{path} is a folder. Name a list inside it"))),
        kind if kind.is_file() => Ok(List { name: path.to_owned(), source: Source::File(file) }),
        _ => spool(path, file),
    }
}

/// A list is read twice, once to check it, and a pipe can be read only once.
fn spool(name: &str, pipe: impl Read) -> Result<List> {
    let copied = tempfile::tempfile()
        .and_then(|mut file| io::copy(&mut pipe.take(MAX_PIPED_BYTES), &mut file).map(|_| file));
    let file = copied.map_err(|cause| {
        refuse(format!("could not copy {name} to a temporary file: {cause}. See TMPDIR"))
    })?;
    Ok(List { name: name.to_owned(), source: Source::File(file) })
}

pub fn text(path: &Path) -> Result<String> {
    let (name, mut bytes) = (path.display(), Vec::new());
    File::open(path)
        .and_then(|file| file.take(MAX_TEXT_BYTES + 1).read_to_end(&mut bytes))
        .map_err(|cause| unreadable(&name, cause))?;
    if bytes.len() as u64 > MAX_TEXT_BYTES {
        return Err(refuse(format!("{name} is over 16 MiB. Give long lists of URLs with -i")));
    }
    honeybee_lists::decode_text(&bytes).map_err(|error| refuse(format!("{name}: {error}")))
}

/// The job in a TOML or JSON file, and whether it says to detach.
pub fn job_file(path: &Path) -> Result<(JobRequest, bool)> {
    let invalid = |complaint: String| refuse(format!("{}: {complaint}", path.display()));
    let mut keys = parse(&text(path)?).map_err(invalid)?;
    let detach = match keys.as_object_mut().and_then(|keys| keys.remove("detach")) {
        Some(value) => {
            value.as_bool().ok_or_else(|| invalid("detach: expected true or false".into()))?
        }
        None => false,
    };
    if let Some(netrc) = keys.get_mut("netrc").filter(|value| value.is_boolean()) {
        *netrc = (*netrc == true).then_some("").into();
    }
    let mut request = JobRequest::from_json(keys).map_err(|error| invalid(error.to_string()))?;

    request.output.iter_mut().chain(&mut request.results).for_each(expand_home);
    // What a job reads may travel with its file. What it writes goes where it is run.
    let folder = path.parent().unwrap_or(Path::new(""));
    let files = request.input.iter_mut().chain(&mut request.cookies).chain(&mut request.ca_cert);
    let files = files.chain(request.body.as_mut().and_then(Body::file));
    let files = files
        .chain(&mut request.script)
        .chain(request.netrc.iter_mut().filter(|path| !path.is_empty()));
    for file in files.chain(request.var.iter_mut().filter_map(|var| var.file())) {
        expand_home(file);
        if let Some(beside) = folder.join(&file).to_str().filter(|path| Path::new(path).exists()) {
            *file = beside.to_owned();
        }
    }
    Ok((request, detach))
}

fn expand_home(path: &mut String) {
    if let (Some(rest), Ok(home)) = (path.strip_prefix("~/"), std::env::var("HOME")) {
        *path = format!("{home}/{rest}");
    }
}

/// An error names the line, and does not quote it, since it may hold a secret.
fn parse(text: &str) -> Result<serde_json::Value, String> {
    if text.trim_start().starts_with('{') {
        return serde_json::from_str(text).map_err(|error| error.to_string());
    }
    toml::from_str(text).map_err(|error| {
        let start = error.span().map_or(0, |span| text.floor_char_boundary(span.start));
        let number = text[..start].matches('\n').count();
        let line = text.lines().nth(number).unwrap_or_default();
        let cure = if line.contains(['“', '”', '‘', '’']) {
            "Use straight quotes in place of the curly ones"
        } else if line.contains('\u{a0}') {
            "Retype its spaces, of which one is a no-break space"
        } else if line.contains('\\') {
            "Put text that has backslashes between 'single quotes'"
        } else {
            "A job file is TOML, with lines such as: urls = [\"https://example.com/\"]"
        };
        format!("line {}: {}. {cure}", number + 1, error.message().trim_end())
    })
}

/// The whole path of an output folder, which is made if need be and must take files.
pub fn output_folder(path: &str) -> Result<String> {
    if path == "-" {
        return Err(refuse("-o names a folder here. `honeybee cat URL` prints a stored body"));
    }
    let folder = std::fs::create_dir_all(path)
        .and_then(|()| tempfile::tempfile_in(path))
        .and_then(|_| std::fs::canonicalize(path))
        .map_err(|cause| {
            refuse(format!("could not write to {path}: {cause}. Name another folder with -o"))
        })?;
    let not_text =
        |_| refuse(format!("the path of {path} is not UTF-8. Name another folder with -o"));
    folder.into_os_string().into_string().map_err(not_text)
}
