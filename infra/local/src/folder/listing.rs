//! Lists a tree of files in the order of their keys.

use std::path::Path;
use std::{fs, io};

use honeybee_core::ports::MAX_OBJECTS;

use super::{HIDDEN, file};

/// The first keys after `after` in the folder `top`, whose own key is `prefix`.
pub fn list(top: &Path, prefix: &str, after: &str) -> io::Result<Vec<String>> {
    let mut keys = Vec::new();
    // The next name is last. A folder's ends with a slash, and so sorts as the keys in it do.
    let mut pending = vec![String::new()];
    while keys.len() < MAX_OBJECTS
        && let Some(name) = pending.pop()
    {
        let key = format!("{prefix}{name}");
        let is_folder = name.is_empty() || name.ends_with('/');
        if is_folder && (key.as_str() > after || after.starts_with(&key)) {
            let inside = names_in(&top.join(&name))?;
            pending.extend(inside.iter().rev().map(|inner| format!("{name}{inner}")));
        } else if key.as_str() > after {
            keys.push(key);
        }
    }
    Ok(keys)
}

fn names_in(folder: &Path) -> io::Result<Vec<String>> {
    let mut names = Vec::new();
    for entry in file::if_present(fs::read_dir(folder))?.into_iter().flatten() {
        let entry = entry?;
        // No key spells a name that is not UTF-8.
        let Ok(name) = entry.file_name().into_string() else { continue };
        match file::if_present(entry.file_type())? {
            Some(kind) if kind.is_dir() => names.push(name + "/"),
            Some(kind) if kind.is_file() && !name.starts_with(HIDDEN) => names.push(name),
            _ => {}
        }
    }
    names.sort_unstable();
    Ok(names)
}
