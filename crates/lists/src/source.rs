//! Opens a list's bytes: unpacks gzip, and tells the format from the first few.

use std::fs::File;
use std::io::{self, Cursor, Read, Seek};

use bytes::Bytes;
use flate2::read::MultiGzDecoder;

use crate::Error;
use crate::limits::{
    GZIP_ALLOWANCE_BYTES, MAX_COPIED_PARQUET_BYTES, MAX_GZIP_RATIO, MAX_WORKBOOK_BYTES,
};

const GZIP_MAGIC: &[u8] = b"\x1f\x8b";
const MAGIC_BYTES: u64 = 8;

pub(crate) type Stream = Box<dyn Read + Send>;

/// Where a list's bytes are. The format is told from the content, never from a name.
#[derive(Debug)]
pub enum Source {
    Memory(Bytes),
    /// Read from its start, wherever its cursor is. It may also be a pipe.
    File(File),
}

/// An opened list. The formats that keep their index at the end get a source that can seek.
pub(crate) enum Content {
    Text(Stream),
    Parquet(Source),
    Workbook(Source),
}

impl Source {
    pub(crate) fn open(self) -> Result<Content, Error> {
        let (mut stream, mut seekable) = self.into_stream()?;
        let mut magic = peek(&mut stream, MAGIC_BYTES)?;
        if magic.starts_with(GZIP_MAGIC) {
            (stream, seekable) = (Box::new(Gunzip::new(stream)), None);
            magic = peek(&mut stream, MAGIC_BYTES)?;
        }
        match magic.as_slice() {
            // The byte after the magic is binary, which tells it from a column called `PAR1`.
            [b'P', b'A', b'R', b'1', next, ..] if *next < b' ' && !next.is_ascii_whitespace() => {
                let copy = || spool(stream, "the unpacked Parquet file", MAX_COPIED_PARQUET_BYTES);
                Ok(Content::Parquet(seekable.map_or_else(copy, Ok)?))
            }
            [b'P', b'K', 3, 4, ..] => {
                let copy = || spool(stream, "the workbook", MAX_WORKBOOK_BYTES);
                Ok(Content::Workbook(seekable.map_or_else(copy, Ok)?))
            }
            other => unsupported(other).map_or(Ok(Content::Text(stream)), Err),
        }
    }

    /// The bytes from the start, and a second handle on them unless they can be read only once.
    fn into_stream(self) -> Result<(Stream, Option<Self>), Error> {
        let mut file = match self {
            Self::Memory(ref bytes) => {
                return Ok((Box::new(Cursor::new(bytes.clone())), Some(self)));
            }
            Self::File(file) => file,
        };
        let kind = file.metadata()?.file_type();
        if kind.is_dir() {
            return Err(Error::Folder);
        }
        if !kind.is_file() {
            return Ok((Box::new(file), None));
        }
        file.rewind()?;
        Ok((Box::new(file.try_clone()?), Some(Self::File(file))))
    }
}

/// Up to `count` bytes from the front of `stream`, which will still yield them.
fn peek(stream: &mut Stream, count: u64) -> io::Result<Vec<u8>> {
    let mut head = Vec::new();
    stream.take(count).read_to_end(&mut head)?;
    let rest = std::mem::replace(stream, Box::new(io::empty()));
    *stream = Box::new(Cursor::new(head.clone()).chain(rest));
    Ok(head)
}

fn spool(stream: Stream, what: &'static str, limit_bytes: u64) -> Result<Source, Error> {
    let mut file = tempfile::tempfile()?;
    Error::check_size(what, io::copy(&mut stream.take(limit_bytes + 1), &mut file)?, limit_bytes)?;
    Ok(Source::File(file))
}

/// Formats that people do keep lists in, for which "binary" would be no help.
fn unsupported(magic: &[u8]) -> Option<Error> {
    let (what, cure) = match magic {
        [0xd0, 0xcf, 0x11, 0xe0, ..] => (
            "an old or password-protected Office file",
            "save it as .xlsx or CSV, without a password",
        ),
        [b'%', b'P', b'D', b'F', b'-', ..] => ("a binary PDF file", "copy its URLs to a text file"),
        [b'{', b'\\', b'r', b't', b'f', ..] => ("rich text (RTF)", "save it as plain text"),
        [0xff, 0xfe, 0, 0, ..] | [0, 0, 0xfe, 0xff, ..] => ("UTF-32 text", "save it as UTF-8"),
        [0x28, 0xb5, 0x2f, 0xfd, ..]
        | [0xfd, b'7', b'z', b'X', b'Z', ..]
        | [b'7', b'z', 0xbc, 0xaf, ..]
        | [b'B', b'Z', b'h', _, b'1', b'A', b'Y', ..] => {
            ("a binary file compressed with something other than gzip", "unpack it first")
        }
        _ => return None,
    };
    Some(Error::Unsupported { what, cure })
}

/// Unpacks every member of a gzip stream, and stops at one that grows like a bomb.
struct Gunzip {
    /// The `Take` sets no limit: it counts the packed bytes down from `u64::MAX`.
    decoder: MultiGzDecoder<io::Take<Stream>>,
    unpacked_bytes: u64,
}

impl Gunzip {
    fn new(stream: Stream) -> Self {
        Self { decoder: MultiGzDecoder::new(stream.take(u64::MAX)), unpacked_bytes: 0 }
    }
}

impl Read for Gunzip {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.decoder.read(buffer).map_err(|error| match error.raw_os_error() {
            Some(_) => error,
            None => io::Error::other(Error::damaged("gzip file", error)),
        })?;
        self.unpacked_bytes += count as u64;
        let packed_bytes = u64::MAX - self.decoder.get_ref().limit();
        if self.unpacked_bytes > GZIP_ALLOWANCE_BYTES.max(packed_bytes * MAX_GZIP_RATIO) {
            return Err(io::Error::other(Error::GzipBomb));
        }
        Ok(count)
    }
}

#[cfg(test)]
mod tests {
    use flate2::Compression;
    use flate2::read::GzEncoder;

    use super::*;
    use crate::limits::MIB;

    #[test]
    fn a_gzip_bomb_is_stopped_once_it_passes_the_allowance() {
        let mut member = Vec::new();
        GzEncoder::new(io::repeat(b'a').take(MIB), Compression::best())
            .read_to_end(&mut member)
            .unwrap();
        let unpack = |members| {
            let mut stream = Gunzip::new(Box::new(Cursor::new(member.repeat(members))));
            io::copy(&mut stream, &mut io::sink()).map_err(Error::from)
        };
        assert_eq!(unpack(128).unwrap(), GZIP_ALLOWANCE_BYTES);
        assert!(matches!(unpack(129), Err(Error::GzipBomb)));
    }
}
