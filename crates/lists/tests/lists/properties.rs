//! What holds for every list, checked on generated ones from a fixed seed.

use honeybee_lists::{decode_text, parse_address};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use serde_json::json;

use crate::support::{gzip, rows, try_rows};

/// How a program saves text.
#[derive(Clone, Debug)]
struct Saving {
    line_end: &'static str,
    has_bom: bool,
    utf16: Option<fn(u16) -> [u8; 2]>,
    is_gzipped: bool,
}

impl Saving {
    fn encode(&self, text: &str) -> Vec<u8> {
        let bom = if self.has_bom { "\u{feff}" } else { "" };
        let text = format!("{bom}{}", text.replace('\n', self.line_end));
        match self.utf16 {
            Some(to_bytes) => text.encode_utf16().flat_map(to_bytes).collect(),
            None => text.into_bytes(),
        }
    }

    fn save(&self, text: &str) -> Vec<u8> {
        if self.is_gzipped { gzip(self.encode(text)) } else { self.encode(text) }
    }
}

fn saving() -> impl Strategy<Value = Saving> {
    let byte_orders: Vec<fn(u16) -> [u8; 2]> = vec![u16::to_le_bytes, u16::to_be_bytes];
    let utf16 = prop::option::of(select(byte_orders));
    (select(vec!["\n", "\r\n", "\r"]), any::<bool>(), utf16, any::<bool>()).prop_map(
        |(line_end, has_bom, utf16, is_gzipped)| Saving { line_end, has_bom, utf16, is_gzipped },
    )
}

const URL: &str = "https://example\\.com/[a-z0-9,;|=]{0,12}";
const NOTE: &str = "[a-zé語]([a-z ,;|\t\"\n#é語]{0,12}[a-z])?";
/// The pieces that the readers treat specially.
const NOISE: &str = "(https://a\\.com/|url|sep=|[a1,;|\t\"\n\r#:@/\\[\\]{} é\u{1b}\u{feff}]){0,40}";

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(5),
        failure_persistence: None,
        ..ProptestConfig::with_cases(256)
    })]

    #[test]
    fn a_table_gives_its_rows_however_it_is_saved(
        table in prop::collection::vec((URL, NOTE), 1..6),
        separator in select(vec![',', ';', '\t', '|']),
        title in select(vec!["", "Links for May\n\n", "# a note\n"]),
        saving in saving(),
    ) {
        let cell = |text: &str| match text.contains([separator, '"', '\n']) {
            true => format!("\"{}\"", text.replace('"', "\"\"")),
            false => text.to_owned(),
        };
        let mut text = format!("{title}Url{separator}note\n");
        let mut expected = Vec::new();
        for (url, note) in &table {
            text += &format!("{}{separator}{}\n", cell(url), cell(note));
            expected.push(format!("{} {}", url.replace('|', "%7C"), json!({ "note": note })));
        }
        prop_assert_eq!(rows(saving.save(&text)), expected);
    }

    #[test]
    fn a_list_under_a_lone_header_is_never_split(
        urls in prop::collection::vec(URL, 1..6),
        saving in saving(),
    ) {
        let expected: Vec<_> = urls.iter().map(|url| url.replace('|', "%7C")).collect();
        prop_assert_eq!(rows(saving.save(&format!("url\n{}", urls.join("\n")))), expected);
    }

    #[test]
    fn text_decodes_to_what_was_saved(note in NOTE, saving in saving()) {
        let text = format!("name = \"{note}\"\n");
        prop_assert_eq!(decode_text(&saving.encode(&text)).unwrap(), text);
    }

    #[test]
    fn noise_gives_ordered_rows_or_a_printable_refusal(text in NOISE) {
        match try_rows(&text, None) {
            Ok(rows) => prop_assert!(rows.is_sorted_by_key(|row| row.line)),
            Err(error) => prop_assert!(!error.to_string().contains(char::is_control)),
        }
    }

    #[test]
    fn reading_an_address_twice_changes_nothing(text in "(https://|a\\.com|[a1.:@/?# é\"])*") {
        if let Ok(url) = parse_address(&text) {
            prop_assert_eq!(parse_address(url.as_str()), Ok(url));
        }
    }
}
