//! Reading a pack's member: as it is, and with a sound gzip layer around whatever is inside.
#![no_main]

use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;
use honeybee_bodies::unpack;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let _ = unpack::read_member(bytes);
    for before in [&b""[..], b"WARC/1.1\r\n\r\nHTTP/"] {
        let mut gzip = GzEncoder::new(Vec::new(), Compression::none());
        gzip.write_all(&[before, bytes, b"\r\n\r\n"].concat()).unwrap();
        if let Ok((_, payload)) = unpack::read_member(&gzip.finish().unwrap()) {
            assert!(bytes.ends_with(&payload));
        }
    }
});
