//! Space that a hive keeps for itself, since even deleting a job takes some writes.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;

use honeybee_core::keys::RESERVE;

const BYTES: u64 = 1 << 20;

/// Tops the reserve up, with at most half of the room that is left. A hive works without it.
pub fn keep(dir: &Path) {
    let top_up = || {
        let mut file = File::options().append(true).create(true).open(dir.join(RESERVE))?;
        let missing = BYTES.saturating_sub(file.metadata()?.len());
        io::copy(&mut io::repeat(0).take(missing.min(room(dir)? / 2)), &mut file)
    };
    top_up().ok();
}

pub fn release(dir: &Path) {
    // If this fails, the write that needed the space says what is wrong.
    fs::remove_file(dir.join(RESERVE)).ok();
}

/// Whether the disk has little more room than a released reserve gives.
pub fn is_short(path: &Path) -> bool {
    room(path).is_ok_and(|room| room < 4 * BYTES)
}

fn room(path: &Path) -> io::Result<u64> {
    let disk = rustix::fs::statvfs(path)?;
    Ok(disk.f_bavail.saturating_mul(disk.f_frsize))
}
