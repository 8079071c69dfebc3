//! Content codings, undone a piece at a time so that a bomb meets the size limit and not memory.

use std::io;
use std::pin::Pin;

use async_compression::tokio::bufread::{
    BrotliDecoder, DeflateDecoder, GzipDecoder, ZlibDecoder, ZstdDecoder,
};
use async_compression::zstd::DParameter;
use bytes::Bytes;
use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt, stream};
use honeybee_core::{Failure, Reason};
use http::header::{CONTENT_ENCODING, TRANSFER_ENCODING};
use http::{HeaderMap, HeaderName, HeaderValue};
use tokio::io::{AsyncBufReadExt, AsyncRead};
use tokio_util::io::{ReaderStream, StreamReader};

use crate::headers;

/// The `Accept-Encoding` that offers all that [`decode`] can undo.
pub const ALL: &str = "gzip, deflate, br, zstd";

const MAX_CODINGS: usize = 3;
const PIECE_BYTES: usize = 64 << 10;
/// RFC 9659 allows a window of 8 MiB.
const MAX_ZSTD_WINDOW_LOG: u32 = 23;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Coding {
    Gzip,
    Deflate,
    Brotli,
    Zstd,
    // We offer none of the others, and cannot undo them.
    Compress,
    Bzip2,
    Xz,
    Other(&'static str),
}

const NAMES: [(&str, Coding); 21] = [
    ("gzip", Coding::Gzip),
    ("deflate", Coding::Deflate),
    ("br", Coding::Brotli),
    ("zstd", Coding::Zstd),
    ("compress", Coding::Compress),
    ("bzip2", Coding::Bzip2),
    ("xz", Coding::Xz),
    ("aes128gcm", Coding::Other("aes128gcm")),
    ("base64", Coding::Other("base64")),
    ("dcb", Coding::Other("dcb")),
    ("dcz", Coding::Other("dcz")),
    ("exi", Coding::Other("exi")),
    ("lz4", Coding::Other("lz4")),
    ("lzip", Coding::Other("lzip")),
    ("lzma", Coding::Other("lzma")),
    ("lzo", Coding::Other("lzo")),
    ("pack200-gzip", Coding::Other("pack200-gzip")),
    ("sdch", Coding::Other("sdch")),
    ("snappy", Coding::Other("snappy")),
    ("snappy-framed", Coding::Other("snappy-framed")),
    ("xpress", Coding::Other("xpress")),
];

impl Coding {
    fn name(self) -> &'static str {
        NAMES.iter().find(|(_, coding)| *coding == self).map_or("", |(name, _)| name)
    }
}

impl From<&Coding> for HeaderValue {
    fn from(coding: &Coding) -> Self {
        Self::from_static(coding.name())
    }
}

/// Like browsers, we pass over names that are no coding, such as `UTF-8` or `none`.
fn listed(headers: &HeaderMap, header: HeaderName) -> Vec<Coding> {
    let coding = |name: String| {
        let known = NAMES.iter().find(|(known, _)| *known == name.trim_start_matches("x-"));
        known.map(|(_, coding)| *coding)
    };
    headers::tokens(headers, header).filter_map(coding).collect()
}

pub(crate) fn content_codings(headers: &HeaderMap) -> Vec<Coding> {
    listed(headers, CONTENT_ENCODING)
}

/// All that are still on a body, in the order in which they were applied. Of the transfer codings,
/// the client has undone only `chunked`.
pub fn codings(headers: &HeaderMap) -> Vec<Coding> {
    [content_codings(headers), listed(headers, TRANSFER_ENCODING)].concat()
}

/// [`Pieces`](crate::Pieces) that may be borrowed.
type Pieces<'a> = BoxStream<'a, Result<Bytes, Failure>>;

pub fn decode<'a>(headers: &HeaderMap, body: Pieces<'a>) -> Pieces<'a> {
    let codings = codings(headers);
    if codings.len() > MAX_CODINGS {
        let error = format!("it has more than {MAX_CODINGS} content codings");
        return stream::iter([Err(Failure::new(Reason::Decoding, error))]).boxed();
    }
    codings.into_iter().rev().fold(body, undo)
}

fn undo<'a>(body: Pieces<'a>, coding: Coding) -> Pieces<'a> {
    let decoded = stream::once(async move {
        let mut input = StreamReader::new(body.map_err(io::Error::other));
        let first = input.fill_buf().await?.first().copied();
        let decoder: Pin<Box<dyn AsyncRead + Send + 'a>> = match (coding, first) {
            // An empty body is sent with its coding's name, and without its framing.
            (_, None) => Box::pin(input),
            (Coding::Gzip, _) => return Ok(gunzip(input).boxed()),
            // Some servers leave out the zlib wrapper that `deflate` calls for.
            (Coding::Deflate, Some(byte)) if byte & 0x8f == 0x08 => {
                Box::pin(ZlibDecoder::new(input))
            }
            (Coding::Deflate, _) => Box::pin(DeflateDecoder::new(input)),
            (Coding::Brotli, _) => Box::pin(BrotliDecoder::new(input)),
            (Coding::Zstd, _) => {
                let window = DParameter::window_log_max(MAX_ZSTD_WINDOW_LOG);
                let mut decoder = ZstdDecoder::with_params(input, &[window]);
                decoder.multiple_members(true);
                Box::pin(decoder)
            }
            (Coding::Compress | Coding::Bzip2 | Coding::Xz | Coding::Other(_), _) => {
                let error = format!("its coding is {}, which was not asked for", coding.name());
                return Err(io::Error::other(error));
            }
        };
        io::Result::Ok(ReaderStream::with_capacity(decoder, PIECE_BYTES).boxed())
    });
    decoded.try_flatten().map_err(to_failure).boxed()
}

/// Every member of a gzip stream. Padding after the last is ignored, as browsers and gzip do.
fn gunzip<R>(input: R) -> impl futures::Stream<Item = io::Result<Bytes>>
where
    R: tokio::io::AsyncBufRead + Unpin,
{
    use tokio::io::AsyncReadExt;
    stream::try_unfold(GzipDecoder::new(input), |mut decoder| async {
        let mut piece = Vec::with_capacity(PIECE_BYTES);
        while decoder.read_buf(&mut piece).await? == 0 {
            let mut rest = decoder.into_inner();
            if rest.fill_buf().await?.first() != Some(&0x1f) {
                return Ok(None);
            }
            decoder = GzipDecoder::new(rest);
        }
        Ok(Some((piece.into(), decoder)))
    })
}

fn to_failure(error: io::Error) -> Failure {
    match error.downcast::<Failure>() {
        Ok(failure) => failure,
        Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => {
            Failure::new(Reason::Truncated, "the body ends before its compressed data does")
        }
        Err(error) => Failure::new(Reason::Decoding, format!("could not decode the body: {error}")),
    }
}
