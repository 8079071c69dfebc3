//! Drafts: hidden files in the root, named by their owner.
//!
//! A fenced worker may still be writing the same bytes as its successor. So each part goes to its
//! own offset, and a draft is never truncated.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Seek};
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

use honeybee_core::ports::{Draft, Label, Placed};
use honeybee_core::{Error, JobId, Result};
use rustix::fs::OFlags;

use super::{Folder, HIDDEN, file, place, remove};
use crate::fault;

impl Folder {
    pub(super) fn draft_path(&self, draft: &Draft) -> Result<PathBuf> {
        self.path(&format!("{HIDDEN}{}.part", draft.id))
    }

    pub(super) fn begin_draft(&self, owner: &JobId) -> Result<Draft> {
        let id = format!("{owner}-{:016x}", rand::random::<u64>());
        let draft = Draft { id, parts: 0, size: 0 };
        let path = self.draft_path(&draft)?;
        place::with_folders(&path, || File::create_new(&path))
            .map_err(|cause| fault::file("write to", &self.root, cause))?;
        self.unsynced.add(path);
        Ok(draft)
    }

    pub(super) fn write_part(&self, draft: &Draft, part: &[u8]) -> Result<()> {
        let (path, file, _) = self.open_draft(draft)?;
        file.write_all_at(part, draft.size).map_err(|cause| fault::file("write", &path, cause))?;
        self.unsynced.add(path);
        self.unsynced.wrote(part.len());
        Ok(())
    }

    pub(super) fn finish_draft(&self, draft: &Draft, to: PathBuf, label: &Label) -> Result<Placed> {
        let (from, source, size) = self.open_draft(draft)?;
        let copy = || {
            self.placer.create(&to, |mut copy| {
                (&source).rewind()?;
                io::copy(&mut (&source).take(draft.size), &mut copy)?;
                file::set_label(copy, label)
            })?;
            file::if_present(fs::remove_file(&from)).map(drop)
        };
        let rename = || {
            file::set_label(&source, label)?;
            place::with_folders(&to, || self.placer.rename(&from, &to))
        };
        let attempt = match if size == draft.size { rename() } else { copy() } {
            Err(cause) if cause.kind() == ErrorKind::CrossesDevices => copy(),
            // A rival has finished or ended the draft since we opened it.
            Err(cause) if cause.kind() == ErrorKind::NotFound && !from.exists() => {
                return Err(Error::Missing(from.display().to_string()));
            }
            attempt => attempt,
        };
        self.placed(to, attempt)
    }

    pub(super) fn sweep_drafts(&self, owner: &JobId) -> Result<()> {
        let failed = |cause| fault::file("list", &self.root, cause);
        let prefix = format!("{HIDDEN}{owner}-");
        let entries = file::if_present(fs::read_dir(&self.root)).map_err(failed)?;
        for entry in entries.into_iter().flatten() {
            let entry = entry.map_err(failed)?;
            if entry.file_name().as_encoded_bytes().starts_with(prefix.as_bytes()) {
                remove(&entry.path())?;
            }
        }
        Ok(())
    }

    /// A draft that has lost some of the parts that it counts is as good as gone.
    fn open_draft(&self, draft: &Draft) -> Result<(PathBuf, File, u64)> {
        let path = self.draft_path(draft)?;
        match file::open(&path, OFlags::RDWR) {
            Ok(Some((file, size))) if size >= draft.size => Ok((path, file, size)),
            Ok(_) => Err(Error::Missing(path.display().to_string())),
            Err(cause) => Err(fault::file("open", &path, cause)),
        }
    }
}
