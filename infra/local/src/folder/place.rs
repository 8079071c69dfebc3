//! Gives a finished file its name in one step.
//!
//! A name that is taken fails with `EEXIST`, unless the placer is one that replaces.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::Path;
#[cfg(target_os = "linux")]
use std::sync::atomic::{AtomicBool, Ordering};

use rustix::fs::{CWD, RenameFlags};
use rustix::io::Errno;

use super::{HIDDEN, file};

#[derive(Default)]
pub struct Placer {
    replaces: bool,
    /// Set once the file system has shown that it cannot make a file without a name.
    #[cfg(target_os = "linux")]
    needs_names: AtomicBool,
}

impl Placer {
    pub fn replacing() -> Self {
        Self { replaces: true, ..Self::default() }
    }

    /// Creates the file `path` with what `fill` writes.
    pub fn create(&self, path: &Path, fill: impl Fn(&File) -> io::Result<()>) -> io::Result<()> {
        with_folders(path, || {
            #[cfg(target_os = "linux")]
            if !self.replaces && !self.needs_names.load(Ordering::Relaxed) {
                match create_unnamed(path, &fill) {
                    Err(error) if is_unsupported(&error) => {
                        self.needs_names.store(true, Ordering::Relaxed);
                    }
                    result => return result,
                }
            }
            self.create_named(path, &fill)
        })
    }

    fn create_named(&self, path: &Path, fill: impl Fn(&File) -> io::Result<()>) -> io::Result<()> {
        let temporary = path.with_file_name(format!("{HIDDEN}{:016x}.tmp", rand::random::<u64>()));
        let file = File::create_new(&temporary)?;
        fill(&file).and_then(|()| self.rename(&temporary, path)).inspect_err(|_| {
            // The first error is the one to tell.
            fs::remove_file(&temporary).ok();
        })
    }

    /// Moves `from` to `to` by the best means that the file system has.
    pub fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        if self.replaces {
            return fs::rename(from, to);
        }
        let or = |result: io::Result<()>, next: fn(&Path, &Path) -> io::Result<()>| match result {
            Err(error) if is_unsupported(&error) => next(from, to),
            result => result,
        };
        or(or(rename_exclusively(from, to), rename_by_link), rename_under_lock)
    }
}

/// Runs `attempt`, and makes the folders above `path` only if it turns out to need them.
pub fn with_folders<T>(path: &Path, attempt: impl Fn() -> io::Result<T>) -> io::Result<T> {
    // A delete elsewhere may remove a folder that we have just made, since it is still empty.
    const TRIES: usize = 8;
    let mut result = attempt();
    for _ in 1..TRIES {
        if !result.as_ref().is_err_and(|error| error.kind() == ErrorKind::NotFound) {
            break;
        }
        result = fs::create_dir_all(folder_of(path)).and_then(|()| attempt());
    }
    result
}

/// The file has no name until it is whole, so a crash leaves nothing behind.
#[cfg(target_os = "linux")]
fn create_unnamed(path: &Path, fill: impl Fn(&File) -> io::Result<()>) -> io::Result<()> {
    use std::os::fd::AsRawFd;

    use rustix::fs::{AtFlags, Mode, OFlags};

    let flags = OFlags::TMPFILE | OFlags::WRONLY | OFlags::CLOEXEC;
    let file = File::from(rustix::fs::open(folder_of(path), flags, Mode::from_raw_mode(0o666))?);
    fill(&file)?;
    // Before Linux 6.10 this takes a privilege, and the longer way through /proc does not.
    if rustix::fs::linkat(&file, "", CWD, path, AtFlags::EMPTY_PATH).is_ok() {
        return Ok(());
    }
    let handle = format!("/proc/self/fd/{}", file.as_raw_fd());
    match rustix::fs::linkat(CWD, &handle, CWD, path, AtFlags::SYMLINK_FOLLOW) {
        Err(Errno::NOENT) if fs::symlink_metadata(&handle).is_err() => Err(Errno::NOTSUP.into()),
        Err(Errno::XDEV) => Err(Errno::NOTSUP.into()),
        result => Ok(result?),
    }
}

fn rename_exclusively(from: &Path, to: &Path) -> io::Result<()> {
    Ok(rustix::fs::renameat_with(CWD, from, CWD, to, RenameFlags::NOREPLACE)?)
}

fn rename_by_link(from: &Path, to: &Path) -> io::Result<()> {
    fs::hard_link(from, to)?;
    file::if_present(fs::remove_file(from)).map(drop)
}

/// The last resort, which holds against other Honeybees only.
fn rename_under_lock(from: &Path, to: &Path) -> io::Result<()> {
    let folder = File::open(folder_of(to))?;
    folder.lock()?;
    match fs::symlink_metadata(to) {
        Ok(_) => Err(Errno::EXIST.into()),
        Err(error) if error.kind() == ErrorKind::NotFound => fs::rename(from, to),
        Err(error) => Err(error),
    }
}

fn is_unsupported(error: &io::Error) -> bool {
    use Errno as E;
    let refusals = [E::NOTSUP, E::OPNOTSUPP, E::NOSYS, E::INVAL, E::PERM, E::ISDIR];
    Errno::from_io_error(error).is_some_and(|errno| refusals.contains(&errno))
}

fn folder_of(path: &Path) -> &Path {
    path.parent().expect("an object's path is below a root")
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::FileExt;

    use super::*;

    #[test]
    fn no_way_of_renaming_replaces_a_file() {
        for rename in [rename_exclusively, rename_by_link, rename_under_lock] {
            let dir = tempfile::tempdir().unwrap();
            let [first, second, name] = ["1", "2", "name"].map(|name| dir.path().join(name));
            fs::write(&first, "first").unwrap();
            fs::write(&second, "second").unwrap();

            rename(&first, &name).unwrap();
            assert_eq!(rename(&second, &name).unwrap_err().kind(), ErrorKind::AlreadyExists);
            assert_eq!(fs::read_to_string(&name).unwrap(), "first");
            assert!(!first.exists() && second.exists());
        }
    }

    #[test]
    fn a_temporary_name_is_gone_whatever_the_outcome() {
        let dir = tempfile::tempdir().unwrap();
        let (path, placer) = (dir.path().join("name"), Placer::default());
        placer.create_named(&path, |_| Err(Errno::NOSPC.into())).unwrap_err();
        placer.create_named(&path, |file| file.write_all_at(b"first", 0)).unwrap();
        placer.create_named(&path, |file| file.write_all_at(b"second", 0)).unwrap_err();
        assert_eq!(fs::read_to_string(&path).unwrap(), "first");
        assert_eq!(fs::read_dir(&dir).unwrap().count(), 1);
    }
}
