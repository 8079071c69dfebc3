//! How a function's file descriptors are shared out. Each user holds itself to its share.
//!
//! A connection stays open after its call, so a share is taken for as long as the process lives.

use std::io;

/// What Lambda allows, and cannot be raised.
const LAMBDA: usize = 1024;

/// The most calls at once on one bucket, and on the table.
pub const BUCKET_CALLS: usize = 48;
pub const TABLE_CALLS: usize = 32;
/// The most bodies that are in temporary files.
pub const BODY_FILES: usize = 64;
/// The most documents that are converted at once.
pub const CONVERTERS: usize = 4;
/// The most names that are looked up at once.
pub const LOOKUPS: usize = 32;

/// A step uses the stack's own bucket, that of `-o`, and that of the job which `--since` names.
const BUCKETS: usize = 3;
/// While a process starts: both ends of its three pipes, and of one that reports a failure.
const PER_CONVERTER: usize = 8;
/// The standard streams, the runtime, Lambda's own API, the queues and a step's own socket. The
/// rest is for connections that are closing, or were opened just as another became free.
const OTHERS: usize = 80;

/// What is left for sites. [`Sockets`] shares it out.
pub const SITE_SOCKETS: usize = LAMBDA
    - BUCKETS * BUCKET_CALLS
    - TABLE_CALLS
    - BODY_FILES
    - CONVERTERS * PER_CONVERTER
    - LOOKUPS
    - OTHERS;

/// The shares of a process's sockets to sites.
pub struct Sockets {
    /// The most requests in flight.
    pub busy: usize,
    /// The most connections that are busy or kept alive. It exceeds `busy`, or one busy host too
    /// many would push out the next to be asked, and that one the next, all the way round. The rest
    /// is for connections that are closing, or were opened just as another became free.
    pub kept: usize,
}

impl Sockets {
    pub fn of(all: usize) -> Self {
        Self { busy: all / 2, kept: all * 5 / 8 }
    }
}

/// Whether this process, or its whole machine, has no descriptor left.
pub fn are_exhausted(error: &io::Error) -> bool {
    // `ErrorKind` has no stable name for either. They are the same on Linux and macOS.
    const ENFILE: i32 = 23;
    const EMFILE: i32 = 24;
    matches!(error.raw_os_error(), Some(ENFILE | EMFILE))
}
