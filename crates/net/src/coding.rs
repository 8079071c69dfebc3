//! Content codings, undone a piece at a time so that a bomb meets the size limit and not memory.

use std::io;
use std::pin::Pin;

use async_compression::tokio::bufread::{
    BrotliDecoder, DeflateDecoder, GzipDecoder, ZlibDecoder, ZstdDecoder,
};
use async_compression::zstd::DParameter;
use bytes::Bytes;
use futures::{StreamExt, TryStreamExt, stream};
use honeybee_core::failure::Failure;
use honeybee_core::outcome::Reason;
use http::HeaderMap;
use http::header::CONTENT_ENCODING;
use tokio::io::{AsyncBufReadExt, AsyncRead};
use tokio_util::io::{ReaderStream, StreamReader};

use crate::transport::Pieces;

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
}

/// In the order in which they were applied. Like browsers, we pass over names that are no coding,
/// such as `UTF-8` or `none`.
pub fn codings(headers: &HeaderMap) -> Vec<Coding> {
    let values = headers.get_all(CONTENT_ENCODING).iter().filter_map(|value| value.to_str().ok());
    let coding = |name: &str| match name.trim().to_ascii_lowercase().as_str() {
        "gzip" | "x-gzip" => Some(Coding::Gzip),
        "deflate" => Some(Coding::Deflate),
        "br" => Some(Coding::Brotli),
        "zstd" => Some(Coding::Zstd),
        _ => None,
    };
    values.flat_map(|value| value.split(',')).filter_map(coding).collect()
}

pub fn decode(headers: &HeaderMap, body: Pieces) -> Pieces {
    let codings = codings(headers);
    if codings.len() > MAX_CODINGS {
        let error = format!("it has more than {MAX_CODINGS} content codings");
        return stream::iter([Err(Failure::new(Reason::Decoding, error))]).boxed();
    }
    codings.into_iter().rev().fold(body, undo)
}

fn undo(body: Pieces, coding: Coding) -> Pieces {
    let decoded = stream::once(async move {
        let mut input = StreamReader::new(body.map_err(io::Error::other));
        let first = input.fill_buf().await?.first().copied();
        let decoder: Pin<Box<dyn AsyncRead + Send>> = match (coding, first) {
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
