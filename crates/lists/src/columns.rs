//! Chooses the column that holds the URLs, by the user's word, by name or by content.

use crate::Error;
use crate::address::Likeness;
use crate::excerpt::quoted;
use crate::padding::trim;

/// Other words for "URL".
const SYNONYMS: &[&str] = &[
    "address",
    "addresses",
    "adresse",
    "domain",
    "domains",
    "enlace",
    "href",
    "hyperlink",
    "lien",
    "link",
    "links",
    "loc",
    "page",
    "pages",
    "site",
    "sites",
    "uri",
    "uris",
    "urls",
    "webaddress",
    "webpage",
    "website",
    "websites",
];

/// Words that make a header with `url` or `link` after them. It is a closed list so that a line
/// such as `not a url` or `broken link` is never taken for a header and dropped.
const QUALIFIERS: &[&str] = &[
    "article", "audio", "doc", "document", "download", "file", "final", "full", "image", "img",
    "media", "page", "pdf", "photo", "product", "seed", "site", "source", "start", "target",
    "video", "web", "website",
];

const MAX_COLUMNS_IN_MESSAGE: usize = 12;

/// The value of `--url-column`.
#[derive(Debug)]
pub(crate) enum Wanted {
    Name(String),
    /// From 0.
    Index(usize),
}

impl Wanted {
    pub(crate) fn parse(text: &str) -> Self {
        let text = trim(text);
        match text.parse::<usize>() {
            Ok(number) if number > 0 => Self::Index(number - 1),
            _ => Self::Name(text.to_owned()),
        }
    }
}

pub(crate) fn same_name(left: &str, right: &str) -> bool {
    let lower = |name| trim(name).chars().flat_map(char::to_lowercase);
    lower(left).eq(lower(right))
}

/// How plainly a column's name says that it holds the URLs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Naming {
    Other,
    /// Such as `image_url`: a header for sure, but no reason to prefer it to another column.
    Qualified,
    Synonym,
    Url,
}

impl Naming {
    pub(crate) fn of(name: &str) -> Self {
        let mut word = trim(name).to_lowercase();
        word.retain(|character| !" _-\"':()".contains(character));
        let stem = word.strip_suffix('s').unwrap_or(&word);
        let qualifier = ["url", "uri", "link"].iter().find_map(|noun| stem.strip_suffix(noun));
        if word == "url" {
            Self::Url
        } else if SYNONYMS.contains(&word.as_str()) {
            Self::Synonym
        } else if qualifier.is_some_and(|qualifier| QUALIFIERS.contains(&qualifier)) {
            Self::Qualified
        } else {
            Self::Other
        }
    }
}

/// What a sample shows of one column.
#[derive(Clone, Debug, Default)]
pub(crate) struct Column {
    /// Empty if it has none.
    pub(crate) name: String,
    filled: usize,
    bare: usize,
    with_scheme: usize,
}

impl Column {
    pub(crate) fn named(name: &str) -> Self {
        Self { name: name.to_owned(), ..Self::default() }
    }

    pub(crate) fn observe(&mut self, value: &str) {
        self.filled += usize::from(!value.is_empty());
        match Likeness::of(value) {
            Likeness::None => {}
            Likeness::Bare => self.bare += 1,
            Likeness::WithScheme => self.with_scheme += 1,
        }
    }

    fn is_blank(&self) -> bool {
        self.filled == 0 && self.name.is_empty()
    }

    /// Orders columns by how much they look like the list: being mostly URLs counts first, so
    /// that one link among the notes does not compete.
    fn strength(&self) -> Option<(bool, bool)> {
        let urls = self.bare + self.with_scheme;
        let is_explicit = self.with_scheme > 0 || Naming::of(&self.name) != Naming::Other;
        (urls > 0).then_some((urls * 2 >= self.filled, is_explicit))
    }
}

/// The columns whose content looks most like URLs.
pub(crate) fn candidates(columns: &[Column]) -> Vec<usize> {
    let best = columns.iter().filter_map(Column::strength).max();
    (0..columns.len())
        .filter(|&index| best.is_some() && columns[index].strength() == best)
        .collect()
}

/// The index of the URL column.
pub(crate) fn choose(columns: &[Column], wanted: Option<&Wanted>) -> Result<usize, Error> {
    let in_use: Vec<usize> = (0..columns.len()).filter(|&it| !columns[it].is_blank()).collect();
    if in_use.is_empty() {
        return Err(Error::Empty);
    }
    if let Some(wanted) = wanted {
        return find(columns, wanted)
            .map_err(|wanted| Error::NoSuchColumn { wanted, columns: describe(columns, &in_use) });
    }

    let named = |among: &[usize], naming: Naming| -> Vec<usize> {
        among.iter().copied().filter(|&it| Naming::of(&columns[it].name) == naming).collect()
    };
    let by_content = candidates(columns);
    let shortlists = [
        named(&by_content, Naming::Url),
        named(&in_use, Naming::Url),
        named(&by_content, Naming::Synonym),
        by_content,
        named(&in_use, Naming::Synonym),
        named(&in_use, Naming::Qualified),
    ];
    match (shortlists.iter().find(|it| !it.is_empty()).map(Vec::as_slice), in_use.as_slice()) {
        (Some(&[only]), _) | (None, &[only]) => Ok(only),
        (Some(tied), _) => Err(Error::AmbiguousColumn { candidates: describe(columns, tied) }),
        (None, all) => Err(Error::NoUrlColumn { columns: describe(columns, all) }),
    }
}

/// The wanted column's index, or else how to name it in a message.
fn find(columns: &[Column], wanted: &Wanted) -> Result<usize, String> {
    match wanted {
        Wanted::Index(index) if *index < columns.len() => Ok(*index),
        Wanted::Index(index) => Err((index + 1).to_string()),
        Wanted::Name(name) => (columns.iter().position(|column| column.name == *name))
            .or_else(|| columns.iter().position(|column| same_name(&column.name, name)))
            .ok_or_else(|| quoted(name)),
    }
}

fn describe(columns: &[Column], indexes: &[usize]) -> String {
    let describe_one = |&index: &usize| match columns[index].name.as_str() {
        "" => format!("column {}", index + 1),
        name => quoted(name),
    };
    let mut names: Vec<_> = indexes.iter().take(MAX_COLUMNS_IN_MESSAGE).map(describe_one).collect();
    if indexes.len() > names.len() {
        names.push("…".to_owned());
    }
    names.join(", ")
}
