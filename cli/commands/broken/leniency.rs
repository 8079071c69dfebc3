//! `--ignore-file` and `--accept-status`.

use std::ops::RangeInclusive;
use std::path::PathBuf;

use anyhow::Result;
use honeybee_core::urls::escape_bars;
use honeybee_export::Leniency;
use regex::{Regex, RegexSet};

use crate::exit::refuse;
use crate::inputs;

#[derive(clap::Args)]
pub struct LeniencyArgs {
    /// A file of links to pass over: a URL or a regular expression a line, and # for comments
    #[arg(long, value_name = "FILE")]
    ignore_file: Vec<PathBuf>,
    /// Statuses that count as working, such as 403,405 or 500-599
    #[arg(long, value_name = "LIST", value_parser = statuses)]
    accept_status: Vec<Vec<RangeInclusive<u16>>>,
}

impl LeniencyArgs {
    /// `patterns` are ignored too.
    pub fn read(self, patterns: &[String]) -> Result<Leniency> {
        let mut patterns = patterns.to_vec();
        for path in &self.ignore_file {
            for (number, line) in (1..).zip(inputs::text(path)?.lines().map(str::trim)) {
                if !line.is_empty() && !line.starts_with('#') {
                    let invalid = |why| refuse(format!("{}, line {number}: {why}", path.display()));
                    patterns.push(pattern(line).map_err(invalid)?);
                }
            }
        }
        let ignored = RegexSet::new(patterns)
            .map_err(|why| refuse(format!("the links to pass over: {why}")))?;
        Ok(Leniency { ignored, accepted: self.accept_status.concat() })
    }
}

/// A URL that is pasted in may hold marks such as `?`, so a line also matches itself.
fn pattern(line: &str) -> Result<String, String> {
    let itself = url::Url::parse(line).ok().map(|mut url| {
        escape_bars(&mut url);
        format!("{}|{}", regex::escape(line), regex::escape(url.as_str()))
    });
    match (Regex::new(line), itself) {
        (Ok(regex), itself) if !regex.is_match("") => {
            Ok(format!("(?:{line})|{}", itself.unwrap_or_else(|| regex::escape(line))))
        }
        (_, Some(itself)) => Ok(itself),
        (Ok(_), None) => Err("it would match every link. Is there a | too many?".into()),
        (Err(_), None) => {
            Err("it is no URL or regular expression. For any text, write .* rather than *".into())
        }
    }
}

fn statuses(list: &str) -> Result<Vec<RangeInclusive<u16>>, String> {
    let status = |text: &str| text.parse().ok().filter(|status| (100..1000).contains(status));
    let range = |word: &str| {
        let ends = ["..=", "..", "-"].into_iter().find_map(|mark| word.split_once(mark));
        let (first, last) = ends.unwrap_or((word, word));
        Some(status(first)?..=status(last)?).filter(|range| !range.is_empty())
    };
    let words = list.split([',', ';', ' ']).filter(|word| !word.is_empty());
    words.map(|word| range(word).ok_or("write statuses as 403,405 or 500-599".to_owned())).collect()
}
