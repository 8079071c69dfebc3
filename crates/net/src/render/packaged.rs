//! The Chromium that a rendering function has in its package.
//!
//! Lambda allows 250 MB of code, so it comes as the npm package `@sparticuz/chromium` is published,
//! and is unpacked into the temporary folder as the function starts.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use brotli_decompressor::{BrotliResult, brotli_decode};
use flate2::read::GzDecoder;

/// It lies beside the function's own program.
const ARCHIVE: &str = "chromium.tgz";
/// More than its largest file. Pages of it that are never written take no memory.
const MAX_FILE_BYTES: usize = 400 << 20;

static FOLDER: OnceLock<PathBuf> = OnceLock::new();

/// Where it has been unpacked, if this process has done that.
pub(super) fn folder() -> Option<&'static Path> {
    FOLDER.get().map(PathBuf::as_path)
}

/// Does nothing for a program that has no such package.
pub fn unpack_packaged() -> io::Result<()> {
    let archive = match File::open(std::env::current_exe()?.with_file_name(ARCHIVE)) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(()),
        archive => archive?,
    };
    // The browser has no sandbox. This keeps it from reading our environment and memory.
    #[cfg(target_os = "linux")]
    rustix::process::set_dumpable_behavior(rustix::process::DumpableBehavior::NotDumpable)?;
    // Lambda keeps the temporary folder when it starts a function again after a crash.
    let folder = std::env::temp_dir().join("honeybee-chromium");
    if !folder.exists() {
        let draft = tempfile::tempdir()?;
        unpack(archive, draft.path(), &folder)?;
        fs::rename(draft.path(), &folder)
            .or_else(|error| if folder.exists() { Ok(()) } else { Err(error) })?;
    }
    FOLDER.get_or_init(|| folder);
    Ok(())
}

fn unpack(archive: File, draft: &Path, folder: &Path) -> io::Result<()> {
    for entry in tar::Archive::new(GzDecoder::new(archive)).entries()? {
        let mut entry = entry?;
        match &*entry.path()?.file_name().unwrap_or_default().to_string_lossy().into_owned() {
            "chromium.br" => {
                let mut program = File::options()
                    .write(true)
                    .create(true)
                    .truncate(true)
                    .mode(0o700)
                    .open(draft.join("chromium"))?;
                program.write_all(&decompress(&mut entry)?)?;
            }
            name if name.ends_with(".tar.br") => {
                tar::Archive::new(&*decompress(&mut entry)?).unpack(draft)?
            }
            _ => {}
        }
    }
    // The package's own file looks for the fonts where its authors' code puts them.
    let folder = folder.display();
    let settings = format!(
        "<fontconfig><dir>{folder}/fonts</dir><cachedir>{folder}/cache</cachedir></fontconfig>"
    );
    fs::write(draft.join("fonts.conf"), settings)
}

fn decompress(from: &mut impl Read) -> io::Result<Vec<u8>> {
    let (mut packed, mut plain) = (Vec::new(), vec![0; MAX_FILE_BYTES]);
    from.read_to_end(&mut packed)?;
    let decoded = brotli_decode(&packed, &mut plain);
    if !matches!(decoded.result, BrotliResult::ResultSuccess) {
        return Err(io::Error::other(format!("{ARCHIVE} is damaged")));
    }
    plain.truncate(decoded.decoded_size);
    Ok(plain)
}
