//! A file that has no name until it is whole, so that nothing is left however the command ends.

use std::fs::File;
use std::io::{self, Seek};
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};

use rustix::fs::{AtFlags, CWD};
use tempfile::TempPath;

pub struct Draft {
    pub file: File,
    target: PathBuf,
}

impl Draft {
    pub fn new(target: &Path) -> io::Result<Self> {
        let target = std::path::absolute(target)?;
        Ok(Self { file: tempfile::tempfile_in(folder_of(&target))?, target })
    }

    /// Takes the place of any file that has the name, and keeps that one's permissions.
    pub fn replace(self) -> io::Result<()> {
        if let Ok(old) = self.target.metadata() {
            self.file.set_permissions(old.permissions())?;
        }
        Ok(self.hidden()?.persist(&self.target)?)
    }

    /// Fails if the name is taken.
    pub fn create(self) -> io::Result<()> {
        Ok(self.hidden()?.persist_noclobber(&self.target)?)
    }

    /// Gives the file a hidden name, since only a file that has one can be renamed.
    fn hidden(&self) -> io::Result<TempPath> {
        // Some disks say only now that they are full.
        self.file.sync_all()?;
        let (mut names, folder) = (tempfile::Builder::new(), folder_of(&self.target));
        names.prefix(".honeybee-");
        let handle = format!("/proc/self/fd/{}", self.file.as_raw_fd());
        let link =
            |name: &Path| Ok(rustix::fs::linkat(CWD, &handle, CWD, name, AtFlags::SYMLINK_FOLLOW)?);
        if let Ok(linked) = names.make_in(folder, link) {
            return Ok(linked.into_temp_path());
        }
        // Not every file system can link a file that has no name.
        let mut copy =
            names.permissions(self.file.metadata()?.permissions()).tempfile_in(folder)?;
        (&self.file).rewind()?;
        io::copy(&mut &self.file, copy.as_file_mut())?;
        copy.as_file().sync_all()?;
        Ok(copy.into_temp_path())
    }
}

fn folder_of(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::io::Write;

    use super::*;

    #[test]
    fn the_folder_shows_nothing_until_the_file_is_whole() {
        let folder = tempfile::tempdir().unwrap();
        let (path, names) = (folder.path().join("a"), || fs::read_dir(&folder).unwrap().count());
        let draft = |text: &str| {
            let mut draft = Draft::new(&path).unwrap();
            draft.file.write_all(text.as_bytes()).unwrap();
            draft
        };
        let first = draft("first");
        assert_eq!(names(), 0);
        first.create().unwrap();
        assert_eq!(draft("second").create().unwrap_err().kind(), io::ErrorKind::AlreadyExists);
        draft("third").replace().unwrap();
        assert_eq!((fs::read_to_string(&path).unwrap().as_str(), names()), ("third", 1));
    }
}
