//! Files that are compressed in themselves, such as `src.tar.gz`.
//!
//! Servers often announce such a file's own compression as `Content-Encoding`. Undoing that would
//! save a bare tar under the name, with another checksum than the published one. But a server may
//! also compress the file a second time on the way, and that layer must go.

use futures::{StreamExt, TryStreamExt, future, stream};
use honeybee_core::{Failure, media_type};
use http::HeaderMap;
use http::header::{CONTENT_DISPOSITION, CONTENT_ENCODING};

use crate::coding::{self, Coding};
use crate::headers;
use crate::transport::Response;

/// More than any compressor takes before it gives its first bytes.
const MAX_PEEKED_BYTES: usize = 256 << 10;
/// A tar has zeros within its first block, and a text has none.
const SNIFFED_BYTES: usize = 512;

struct Format {
    coding: Coding,
    extensions: &'static [&'static str],
    /// Each may have `x-` before it.
    subtypes: &'static [&'static str],
    /// What its files start with; `None` if there is no telling one layer from two.
    magic: Option<&'static [u8]>,
}

const FORMATS: [Format; 6] = [
    Format {
        coding: Coding::Gzip,
        extensions: &["gz", "tgz", "svgz", "gzip"],
        subtypes: &["gzip", "gunzip", "tgz", "gtar-compressed", "compressed-tar"],
        magic: Some(b"\x1f\x8b"),
    },
    Format {
        coding: Coding::Zstd,
        extensions: &["zst", "tzst", "zstd"],
        subtypes: &["zstd"],
        magic: Some(b"\x28\xb5\x2f\xfd"),
    },
    Format { coding: Coding::Brotli, extensions: &["br"], subtypes: &["brotli"], magic: None },
    Format {
        coding: Coding::Bzip2,
        extensions: &["bz2", "tbz2"],
        subtypes: &["bzip2"],
        magic: None,
    },
    Format { coding: Coding::Xz, extensions: &["xz", "txz"], subtypes: &["xz"], magic: None },
    Format { coding: Coding::Compress, extensions: &["z"], subtypes: &["compress"], magic: None },
];

impl Format {
    fn is_named_by(&self, name: &str) -> bool {
        let extension = name.rsplit_once('.').map_or("", |(_, extension)| extension);
        self.extensions.iter().any(|known| known.eq_ignore_ascii_case(extension))
    }

    fn is_declared_by(&self, headers: &HeaderMap) -> bool {
        let essence = headers::content_type(headers).and_then(|value| media_type::essence(&value));
        let subtype = essence.as_deref().and_then(|essence| essence.strip_prefix("application/"));
        let disposition = headers.get(CONTENT_DISPOSITION).map(|it| headers::text(it.as_bytes()));
        let mut parameters = disposition.as_deref().unwrap_or_default().split(';');
        subtype.is_some_and(|subtype| self.subtypes.contains(&subtype.trim_start_matches("x-")))
            || parameters.any(|parameter| self.is_named_by(parameter.trim().trim_matches('"')))
    }
}

/// Whether a path or file name is that of a compressed file.
pub fn is_packed(name: &str) -> bool {
    FORMATS.iter().any(|format| format.is_named_by(name))
}

/// Takes the innermost coding off a response's headers if it is the file's own. The file has
/// `names`. Unless the response `starts_the_file`, it is the rest of one that was judged so.
/// One that `claims_to_be_text` is taken at its word, unless its bytes show otherwise.
pub async fn keep_own_coding(
    response: &mut Response,
    names: &[&str],
    starts_the_file: bool,
    claims_to_be_text: bool,
) -> Result<(), Failure> {
    let codings = coding::content_codings(&response.headers);
    let Some((innermost, others)) = codings.split_first() else { return Ok(()) };
    let is_the_files = |format: &&Format| {
        format.coding == *innermost
            && (names.iter().any(|name| format.is_named_by(name))
                || format.is_declared_by(&response.headers))
    };
    let Some(format) = FORMATS.iter().find(is_the_files) else { return Ok(()) };
    let is_own = match format.magic.filter(|_| starts_the_file) {
        Some(magic) => {
            let start = decoded_start(response).await?;
            !start.starts_with(magic) && (!claims_to_be_text || is_binary(&start))
        }
        None => !starts_the_file || !claims_to_be_text,
    };
    if !is_own {
        return Ok(());
    }
    response.headers.remove(CONTENT_ENCODING);
    for coding in others {
        response.headers.append(CONTENT_ENCODING, coding.into());
    }
    Ok(())
}

/// UTF-16 has zeros too, but starts with a byte order mark.
fn is_binary(start: &[u8]) -> bool {
    start.contains(&0) && !matches!(start, [0xff, 0xfe, ..] | [0xfe, 0xff, ..])
}

/// How the body starts once every coding is undone. It is left unread.
async fn decoded_start(response: &mut Response) -> Result<Vec<u8>, Failure> {
    let mut body = std::mem::replace(&mut response.body, stream::empty().boxed()).fuse();
    let (mut peeked, mut peeked_bytes, mut start) = (Vec::new(), 0, Vec::new());
    let pieces = body.by_ref().try_take_while(|piece| {
        let has_room = peeked_bytes < MAX_PEEKED_BYTES;
        peeked_bytes += piece.len();
        peeked.push(Ok(piece.clone()));
        future::ok(has_room)
    });
    let mut decoded = coding::decode(&response.headers, pieces.boxed());
    while start.len() < SNIFFED_BYTES
        && let Some(piece) = decoded.try_next().await?
    {
        start.extend(piece.into_iter().take(SNIFFED_BYTES - start.len()));
    }
    drop(decoded);
    response.body = stream::iter(peeked).chain(body).boxed();
    Ok(start)
}
