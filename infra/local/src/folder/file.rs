//! One file as an object: its bytes and its mark. Only a regular file is an object, and a
//! symbolic link at its name is never followed.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::time::UNIX_EPOCH;

use honeybee_core::Timestamp;
use honeybee_core::ports::{Label, Stat};
use rustix::fs::{Mode, OFlags, XattrFlags};
use rustix::io::Errno;

/// Short, so that ext4 can keep a mark in the inode rather than in a block of its own.
const MARK: &str = "user.hb";
const MAX_MARK_BYTES: usize = 64;

/// Whether something is in the way of a name, or the file system cannot hold such a name.
pub fn name_is_unusable(error: &io::Error) -> bool {
    matches!(
        Errno::from_io_error(error),
        Some(Errno::EXIST | Errno::NOTDIR | Errno::LOOP | Errno::NAMETOOLONG | Errno::ILSEQ)
    )
}

pub fn is_absent(error: &io::Error) -> bool {
    error.kind() == ErrorKind::NotFound || name_is_unusable(error)
}

/// Makes `None` of the errors that say that nothing has the name.
pub fn if_present<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if is_absent(&error) => Ok(None),
        result => result.map(Some),
    }
}

/// The regular file at `path`, and its size.
pub fn open(path: &Path, access: OFlags) -> io::Result<Option<(File, u64)>> {
    // Without `NONBLOCK`, opening a named pipe would wait for its other end.
    let flags = access | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
    let opened = rustix::fs::open(path, flags, Mode::empty()).map_err(io::Error::from);
    let Some(file) = if_present(opened)?.map(File::from) else { return Ok(None) };
    let metadata = file.metadata()?;
    Ok(metadata.is_file().then_some((file, metadata.len())))
}

pub fn read(path: &Path, range: Range<u64>) -> io::Result<Option<Vec<u8>>> {
    let Some((file, size)) = open(path, OFlags::RDONLY)? else { return Ok(None) };
    let length = range.end.min(size).saturating_sub(range.start);
    let mut bytes = vec![0; usize::try_from(length).map_err(io::Error::other)?];
    file.read_exact_at(&mut bytes, range.start)?;
    Ok(Some(bytes))
}

pub fn stat(path: &Path) -> io::Result<Option<Stat>> {
    let metadata = if_present(fs::symlink_metadata(path))?.filter(fs::Metadata::is_file);
    Ok(metadata.map(|metadata| Stat { size: metadata.len(), mark: mark(path) }))
}

fn mark(path: &Path) -> Option<Vec<u8>> {
    let mut buffer = [0; MAX_MARK_BYTES];
    let length = rustix::fs::lgetxattr(path, MARK, &mut buffer).ok()?;
    Some(buffer[..length].to_vec())
}

pub fn set_label(file: &File, label: &Label) -> io::Result<()> {
    if let Some(time) = label.modified {
        file.set_modified(UNIX_EPOCH + time.since(Timestamp::EPOCH))?;
    }
    let Some(mark) = &label.mark else { return Ok(()) };
    match rustix::fs::fsetxattr(file, MARK, mark, XattrFlags::empty()) {
        Err(full @ (Errno::NOSPC | Errno::DQUOT)) => Err(full.into()),
        // File systems that keep no attributes say so in many ways, and a mark is optional.
        _ => Ok(()),
    }
}
