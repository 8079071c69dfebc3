//! What an export says when its place cannot be written.

use std::io;
use std::path::Path;

use anyhow::anyhow;

pub fn unwritable(path: &Path, cause: &io::Error) -> String {
    format!("could not write {}: {cause}. Make room, or name another place with -o", path.display())
}

pub fn explain(path: &Path, error: honeybee_export::Error) -> anyhow::Error {
    match error {
        honeybee_export::Error::Write(cause) => anyhow!(unwritable(path, &cause)),
        error => crate::commands::output::explain(error),
    }
}
