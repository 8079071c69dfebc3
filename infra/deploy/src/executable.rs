//! Whether Lambda could start a function's code.

use std::io::{Cursor, Read};

use elf::abi::{EM_AARCH64, EM_X86_64, SHT_GNU_VERNEED, VER_FLG_WEAK};
use elf::endian::AnyEndian;
use elf::gnu_symver::VerNeedIterator;
use elf::{ElfBytes, ParseError};

/// The C library of Amazon Linux 2023, on which the functions run.
const LAMBDA_GLIBC: [u32; 2] = [2, 34];
/// Lambda's limit on a function's code, once unpacked.
const MAX_UNPACKED_BYTES: u64 = 250 << 20;

/// Lambda's names for its processors, with ELF's numbers.
pub const PROCESSORS: [(&str, u16); 2] = [("x86_64", EM_X86_64), ("arm64", EM_AARCH64)];

/// The error says what is wrong with the zip.
pub fn check(zip: &[u8], processor: &str) -> Result<(), String> {
    let program = bootstrap(zip)?;
    let not_elf = |_: ParseError| "it is not a program for Linux".to_owned();
    let elf = ElfBytes::<AnyEndian>::minimal_parse(&program).map_err(not_elf)?;
    let built_for = PROCESSORS.iter().find(|(_, machine)| *machine == elf.ehdr.e_machine);
    let built_for = built_for.map_or("another processor", |(name, _)| name);
    if built_for != processor {
        return Err(format!("it is built for {built_for}, and the functions are {processor}"));
    }
    match needed_versions(&elf).map_err(not_elf)?.into_iter().find(|name| is_too_new(name)) {
        Some(version) => {
            let [major, minor] = LAMBDA_GLIBC;
            Err(format!("it needs {version}, and Lambda has glibc {major}.{minor}"))
        }
        None => Ok(()),
    }
}

fn bootstrap(zip: &[u8]) -> Result<Vec<u8>, String> {
    let mut archive = zip::ZipArchive::new(Cursor::new(zip))
        .map_err(|error| format!("it is no whole zip file ({error})"))?;
    let mut file = archive.by_name("bootstrap").map_err(|_| "it holds no file named bootstrap")?;
    if file.unix_mode().is_some_and(|mode| mode & 0o111 == 0) {
        return Err("its bootstrap is not marked as executable".into());
    }
    let mut program = Vec::new();
    let read = (&mut file).take(MAX_UNPACKED_BYTES + 1).read_to_end(&mut program);
    if read.map_err(|error| format!("it is damaged ({error})"))? as u64 > MAX_UNPACKED_BYTES {
        return Err(format!("it unpacks to over {} MiB", MAX_UNPACKED_BYTES >> 20));
    }
    Ok(program)
}

/// The versions of its libraries without which the program does not start, such as `GLIBC_2.34`.
fn needed_versions<'a>(elf: &ElfBytes<'a, AnyEndian>) -> Result<Vec<&'a str>, ParseError> {
    let Some(sections) = elf.section_headers() else { return Ok(Vec::new()) };
    let Some(needs) = sections.iter().find(|section| section.sh_type == SHT_GNU_VERNEED) else {
        return Ok(Vec::new());
    };
    let names = elf.section_data_as_strtab(&sections.get(needs.sh_link as usize)?)?;
    let (data, _) = elf.section_data(&needs)?;
    VerNeedIterator::new(elf.ehdr.endianness, elf.ehdr.class, needs.sh_info.into(), 0, data)
        .flat_map(|(_, versions)| versions)
        .filter(|version| version.vna_flags & VER_FLG_WEAK == 0)
        .map(|version| names.get(version.vna_name as usize))
        .collect()
}

/// The versions that are not numbers, such as `GLIBC_ABI_DT_RELR`, all came after Lambda's.
fn is_too_new(version: &str) -> bool {
    let Some(number) = version.strip_prefix("GLIBC_") else { return false };
    let parts: Option<Vec<u32>> = number.split('.').map(|part| part.parse().ok()).collect();
    parts.is_none_or(|parts| parts.as_slice() > LAMBDA_GLIBC.as_slice())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn versions_are_compared_as_numbers() {
        for old in ["GLIBC_2.2.5", "GLIBC_2.9", "GLIBC_2.34", "GCC_4.2.0"] {
            assert!(!is_too_new(old), "{old}");
        }
        for new in ["GLIBC_2.35", "GLIBC_2.100", "GLIBC_3.0", "GLIBC_ABI_DT_RELR"] {
            assert!(is_too_new(new), "{new}");
        }
    }
}
