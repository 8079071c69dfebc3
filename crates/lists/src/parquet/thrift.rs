//! Walks Thrift's compact encoding, in which Parquet keeps its sizes and counts.
//!
//! The library offers no way to see those numbers before it has allocated by them.

use std::io::{self, Read};

const MAX_DEPTH: usize = 16;

/// Reads one struct, calling `visit` with each integer field and the field ids that lead to it.
pub(super) fn walk(input: &mut impl Read, visit: impl FnMut(&[i64], i64)) -> io::Result<()> {
    Walker { input, visit, path: Vec::new() }.fields(0)
}

pub(super) fn varint(input: &mut impl Read) -> io::Result<u64> {
    let mut value = 0;
    for shift in (0..u64::BITS).step_by(7) {
        let byte = byte(input)?;
        value |= u64::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Ok(value);
        }
    }
    Err(io::ErrorKind::InvalidData.into())
}

pub(super) fn skip(input: &mut impl Read, count: u64) -> io::Result<()> {
    let skipped = io::copy(&mut input.take(count), &mut io::sink())?;
    if skipped == count { Ok(()) } else { Err(io::ErrorKind::UnexpectedEof.into()) }
}

fn zigzag(input: &mut impl Read) -> io::Result<i64> {
    varint(input).map(|value| (value >> 1).cast_signed() ^ -(value & 1).cast_signed())
}

fn byte(input: &mut impl Read) -> io::Result<u8> {
    let mut byte = [0];
    input.read_exact(&mut byte).map(|()| byte[0])
}

/// The low half of a field's or list's first byte. Parquet has no use for sets and maps.
mod kind {
    pub(super) const STOP: u8 = 0;
    pub(super) const TRUE: u8 = 1;
    pub(super) const FALSE: u8 = 2;
    pub(super) const I8: u8 = 3;
    pub(super) const I16: u8 = 4;
    pub(super) const I64: u8 = 6;
    pub(super) const DOUBLE: u8 = 7;
    pub(super) const BINARY: u8 = 8;
    pub(super) const LIST: u8 = 9;
    pub(super) const STRUCT: u8 = 12;
}

struct Walker<'a, R, V> {
    input: &'a mut R,
    visit: V,
    path: Vec<i64>,
}

impl<R: Read, V: FnMut(&[i64], i64)> Walker<'_, R, V> {
    fn fields(&mut self, depth: usize) -> io::Result<()> {
        let mut id = 0_i64;
        loop {
            let (delta, kind) = self.halves()?;
            if kind == kind::STOP {
                return Ok(());
            }
            id = if delta == 0 { zigzag(self.input)? } else { id.wrapping_add(delta.into()) };
            // A Boolean field's value is its kind.
            if !matches!(kind, kind::TRUE | kind::FALSE) {
                self.path.push(id);
                self.value(kind, depth + 1)?;
                self.path.pop();
            }
        }
    }

    fn value(&mut self, kind: u8, depth: usize) -> io::Result<()> {
        match kind {
            kind::TRUE | kind::FALSE | kind::I8 => skip(self.input, 1),
            kind::I16..=kind::I64 => zigzag(self.input).map(|it| (self.visit)(&self.path, it)),
            kind::DOUBLE => skip(self.input, 8),
            kind::BINARY => varint(self.input).and_then(|length| skip(self.input, length)),
            kind::LIST if depth < MAX_DEPTH => {
                let (length, kind) = self.halves()?;
                let length = if length == 0xf { varint(self.input)? } else { length.into() };
                (0..length).try_for_each(|_| self.value(kind, depth + 1))
            }
            kind::STRUCT if depth < MAX_DEPTH => self.fields(depth),
            _ => Err(io::ErrorKind::InvalidData.into()),
        }
    }

    fn halves(&mut self) -> io::Result<(u8, u8)> {
        byte(self.input).map(|byte| (byte >> 4, byte & 0xf))
    }
}
