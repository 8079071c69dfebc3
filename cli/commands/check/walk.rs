//! Finds the documents that the targets name.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::Result;
use walkdir::{DirEntry, WalkDir};

use crate::exit::refuse;

#[derive(Clone, Copy, PartialEq)]
pub enum Syntax {
    Html,
    Markdown,
}

impl Syntax {
    pub fn of(path: &Path) -> Option<Self> {
        match path.extension()?.to_ascii_lowercase().to_str()? {
            "html" | "htm" | "xhtml" => Some(Self::Html),
            "md" | "markdown" | "mdx" | "mkd" => Some(Self::Markdown),
            _ => None,
        }
    }
}

pub struct Found {
    /// As the user would name it.
    pub path: PathBuf,
    /// The folder that `/` stands for in its links.
    pub root: PathBuf,
}

pub fn documents(targets: &[PathBuf]) -> Result<Vec<Found>> {
    let (mut found, mut seen) = (Vec::new(), HashSet::new());
    for target in targets {
        let root = std::path::absolute(if target.is_dir() { target } else { Path::new(".") })?;
        let walk = WalkDir::new(target).follow_links(true).sort_by_file_name();
        let mut has_documents = false;
        for entry in
            walk.into_iter().filter_entry(|entry| entry.depth() == 0 || !is_passed_over(entry))
        {
            let entry = match entry {
                // A link to it will be found to be broken, or else it has been read already.
                Err(error)
                    if error.loop_ancestor().is_some()
                        || error.path().is_some_and(|it| !it.exists()) =>
                {
                    continue;
                }
                entry => entry.map_err(|error| {
                    refuse(format!("could not read {}: {error}", target.display()))
                })?,
            };
            if entry.file_type().is_file() && Syntax::of(entry.path()).is_some() {
                has_documents = true;
                let path = entry.path().strip_prefix(".").unwrap_or(entry.path()).to_owned();
                if seen.insert(std::path::absolute(&path)?) {
                    found.push(Found { path, root: root.clone() });
                }
            }
        }
        if !has_documents {
            let what = if target.is_dir() { "has no" } else { "is no" };
            return Err(refuse(format!("{} {what} .html or .md file to check", target.display())));
        }
    }
    Ok(found)
}

fn is_passed_over(entry: &DirEntry) -> bool {
    let name = entry.file_name().to_string_lossy();
    (name.starts_with('.') && name != ".github") || name == "node_modules"
}
