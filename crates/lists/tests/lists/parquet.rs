//! Parquet files, written here with the library's own writer.

use std::sync::Arc;

use honeybee_lists::{Options, Source, read};
use parquet::basic::{Compression, Encoding};
use parquet::data_type::{ByteArrayType, Int64Type};
use parquet::file::properties::{WriterProperties, WriterPropertiesBuilder, WriterVersion};
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::parser::parse_message_type;

use crate::support::{gzip, lines, refusal, rows, try_rows};

const A: &str = "https://example.com/a";
const SCHEMA: &str = "message list {
    required int64 id; optional binary Link (UTF8); repeated int64 tags;
}";

/// Rows with the ids from 0, of which the last has no link.
fn file(links: usize, properties: WriterPropertiesBuilder) -> Vec<u8> {
    let schema = Arc::new(parse_message_type(SCHEMA).unwrap());
    let mut file = SerializedFileWriter::new(vec![], schema, Arc::new(properties.build())).unwrap();
    let mut group = file.next_row_group().unwrap();
    let ids: Vec<_> = (0..=links as i64).collect();

    let mut column = group.next_column().unwrap().unwrap();
    column.typed::<Int64Type>().write_batch(&ids, None, None).unwrap();
    column.close().unwrap();

    let urls: Vec<_> = (0..links).map(|id| format!("{A}{id}").into_bytes().into()).collect();
    let present: Vec<_> = (0..=links).map(|id| i16::from(id < links)).collect();
    let mut column = group.next_column().unwrap().unwrap();
    column.typed::<ByteArrayType>().write_batch(&urls, Some(&present), None).unwrap();
    column.close().unwrap();

    let (ones, zeros) = (vec![1; ids.len()], vec![0; ids.len()]);
    let mut column = group.next_column().unwrap().unwrap();
    column.typed::<Int64Type>().write_batch(&ids, Some(&ones), Some(&zeros)).unwrap();
    column.close().unwrap();

    group.close().unwrap();
    file.into_inner().unwrap()
}

fn ways_of_writing() -> Vec<WriterPropertiesBuilder> {
    let new = WriterProperties::builder;
    let delta =
        |encoding| new().set_dictionary_enabled(false).set_column_encoding("Link".into(), encoding);
    let gzip = Compression::GZIP(Default::default());
    vec![
        new(),
        new().set_compression(Compression::SNAPPY),
        new().set_compression(Compression::ZSTD(Default::default())),
        new().set_compression(gzip),
        delta(Encoding::DELTA_LENGTH_BYTE_ARRAY),
        delta(Encoding::DELTA_BYTE_ARRAY),
        delta(Encoding::DELTA_BYTE_ARRAY)
            .set_writer_version(WriterVersion::PARQUET_2_0)
            .set_compression(gzip),
    ]
}

#[test]
fn every_encoding_and_codec_gives_the_same_rows() {
    let mut expected: Vec<_> = (0..300).map(|id| format!(r#"{A}{id} {{"id":{id}}}"#)).collect();
    expected.push(r#"invalid 301 {"id":300}"#.to_owned());
    for properties in ways_of_writing() {
        assert_eq!(rows(file(300, properties)), expected);
    }
    assert_eq!(lines(gzip(file(2, WriterProperties::builder()))), [1, 2, 3]);
}

#[test]
fn a_column_of_lists_is_named_as_unread() {
    let source = Source::Memory(file(2, WriterProperties::builder()).into());
    assert_eq!(read(source, &Options::default()).unwrap().unread(), [r#"column "tags""#]);
}

#[test]
fn a_file_that_is_cut_short_is_refused() {
    let file = file(2, WriterProperties::builder());
    assert!(refusal(&file[..file.len() - 1]).starts_with("the Parquet file is damaged"));
}

#[test]
fn a_page_that_claims_gigabytes_is_refused_unread() {
    let mut file = file(2, WriterProperties::builder().set_compression(Compression::SNAPPY));
    // After the magic and the page's type comes its unpacked size, here made `i32::MAX`.
    file.splice(7..8, [0xfe, 0xff, 0xff, 0xff, 0x0f]);
    assert!(refusal(file).starts_with("a row group of the Parquet file is over the limit"));
}

#[test]
fn a_schema_deep_enough_to_overflow_the_stack_is_refused() {
    // Version 1, then a list of 100,000 schema elements that each have one child.
    let mut footer = vec![0x15, 0x02, 0x19, 0xfc, 0xa0, 0x8d, 0x06];
    footer.extend([0x35, 0x00, 0x18, 0x01, b'a', 0x15, 0x02, 0x00].repeat(100_000));
    footer.push(0);
    let file = [b"PAR1", &footer[..], &(footer.len() as u32).to_le_bytes(), b"PAR1"].concat();
    assert!(refusal(file).contains("nested too deeply"));
}

#[test]
fn no_changed_byte_gets_a_panic_through() {
    for properties in ways_of_writing() {
        let file = file(2, properties);
        let is_refused = |&index: &usize| {
            let mut damaged = file.clone();
            damaged[index] ^= 0x81;
            try_rows(damaged, None).is_err()
        };
        assert!((0..file.len()).filter(is_refused).count() > file.len() / 4);
    }
}
