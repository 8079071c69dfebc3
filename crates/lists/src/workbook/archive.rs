//! Checks that a ZIP archive is a workbook of a safe size, before any of it is parsed.

use std::io::{self, Read, Seek, SeekFrom};

use zip::ZipArchive;

use super::damaged;
use crate::Error;
use crate::limits::{MAX_UNPACKED_WORKBOOK_BYTES, MAX_WORKBOOK_BYTES, MAX_WORKBOOK_STYLES_BYTES};

pub(super) fn check(mut file: impl Read + Seek) -> Result<(), Error> {
    Error::check_size("the workbook", file.seek(SeekFrom::End(0))?, MAX_WORKBOOK_BYTES)?;
    let mut archive = ZipArchive::new(file).map_err(damaged)?;
    let mut total_bytes = 0_u64;
    let mut is_workbook = false;
    for index in 0..archive.len() {
        let mut part = archive.by_index(index).map_err(damaged)?;
        let name = part.name_raw().to_ascii_lowercase();
        let stated_bytes = part.size();
        is_workbook |= name.ends_with(b"workbook.xml");
        total_bytes = total_bytes.saturating_add(stated_bytes);
        Error::check_size("the unpacked workbook", total_bytes, MAX_UNPACKED_WORKBOOK_BYTES)?;
        if name.ends_with(b"styles.xml") {
            Error::check_size(
                "the workbook's formatting",
                stated_bytes,
                MAX_WORKBOOK_STYLES_BYTES,
            )?;
        }
        // The stated size may be false. Unpacking also verifies the checksum, which the parser
        // does not, as it stops short of a part's end.
        let mut bounded = part.by_ref().take(stated_bytes + 1);
        if io::copy(&mut bounded, &mut io::sink()).map_err(damaged)? != stated_bytes {
            return Err(damaged("a part is not of its stated size"));
        }
    }
    is_workbook.then_some(()).ok_or(Error::Unsupported {
        what: "a binary ZIP archive that is not an .xlsx workbook",
        cure: "unpack it, or save it as .xlsx or CSV",
    })
}
