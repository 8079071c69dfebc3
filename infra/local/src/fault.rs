//! Turns the errors of files and of SQLite into ones that name the path and the cure.

use std::io::{self, ErrorKind};
use std::path::Path;

use honeybee_core::Error;
use rusqlite::ErrorCode;

use crate::busy;

const FREE_SPACE: &str = "Free some space on that disk";
const GRANT_ACCESS: &str = "Give yourself read and write access to it, or use another folder";

/// `action` is a verb that takes the path as its object.
pub fn file(action: &str, path: &Path, cause: io::Error) -> Error {
    let action = format!("{action} {}", path.display());
    let cure = match cause.kind() {
        ErrorKind::StorageFull | ErrorKind::QuotaExceeded => FREE_SPACE,
        ErrorKind::PermissionDenied => GRANT_ACCESS,
        ErrorKind::ReadOnlyFilesystem => "Mount the file system for writing, or use another folder",
        ErrorKind::FileTooLarge => "Use a file system that takes larger files",
        ErrorKind::NotADirectory | ErrorKind::AlreadyExists => {
            "Move the file that is in the way, or use another folder"
        }
        ErrorKind::NotFound | ErrorKind::InvalidFilename => "Use another folder",
        _ => return Error::unavailable(action, cause),
    };
    Error::blocked(action, cause, cure)
}

pub fn database(action: &str, path: &Path, cause: rusqlite::Error) -> Error {
    let action = format!("{action} {}", path.display());
    match cause.sqlite_error_code() {
        Some(ErrorCode::DiskFull) => Error::blocked(action, cause, FREE_SPACE),
        Some(ErrorCode::ReadOnly | ErrorCode::PermissionDenied | ErrorCode::CannotOpen) => {
            Error::blocked(action, cause, GRANT_ACCESS)
        }
        // SQLite reports a disk too full for its shared memory or its sync in this way.
        Some(ErrorCode::SystemIoFailure) => {
            Error::blocked(action, cause, "Check that the disk has free space and is sound")
        }
        // Without a code, a value had the wrong type. With the generic one, a table is missing.
        Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase | ErrorCode::Unknown) | None => {
            Error::damaged(path.display().to_string(), cause)
        }
        Some(ErrorCode::DatabaseBusy) => {
            let writer = busy::writer(path);
            Error::unavailable(action, format!("{writer} is writing to it. {}", busy::CURE))
        }
        Some(_) => Error::unavailable(action, cause),
    }
}

#[cfg(test)]
mod tests {
    use rustix::io::Errno;

    use super::*;

    #[test]
    fn a_lasting_fault_names_the_path_and_the_cure() {
        let cures =
            [(Errno::NOSPC, "Free"), (Errno::ACCESS, "write access"), (Errno::ROFS, "Mount")];
        for (errno, cure) in cures {
            let error = file("write", Path::new("/out/a.txt"), errno.into());
            let text = error.to_string();
            assert!(!error.is_transient(), "{text}");
            assert!(text.contains("/out/a.txt") && text.contains(cure), "{text}");
        }
    }

    #[test]
    fn a_shortage_of_descriptors_may_pass() {
        assert!(file("write", Path::new("a"), Errno::MFILE.into()).is_transient());
    }

    #[test]
    fn a_full_database_asks_for_space() {
        let connection = rusqlite::Connection::open_in_memory().unwrap();
        let overflow = "CREATE TABLE t (a); PRAGMA max_page_count = 2;
                        INSERT INTO t VALUES (zeroblob(100000));";
        let cause = connection.execute_batch(overflow).unwrap_err();
        let text = database("write to", Path::new("hive.db"), cause).to_string();
        assert!(text.contains("hive.db") && text.contains(FREE_SPACE), "{text}");
    }
}
