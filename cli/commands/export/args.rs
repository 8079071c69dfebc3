//! The options of `export`, and which of them go together.

use std::path::{Path, PathBuf};

use anyhow::Result;
use honeybee_export::bodies::webdataset;
use honeybee_export::corpus;

use crate::commands::JobArg;
use crate::exit::refuse;
use crate::print;

const CHUNK_SIZE: u32 = 2000;
const SHARD_SIZE: u64 = 10_000;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    which: JobArg,
    /// What to write [default: by the extension of -o: .wacz, .warc or .warc.gz]
    #[arg(long, value_enum)]
    format: Option<Format>,
    /// A file for warc, wacz or chunks, and a folder for the others. Either may be in s3://
    /// [default for chunks: standard output]
    #[arg(short, long, value_name = "PATH")]
    output: Option<PathBuf>,
    /// Make the folder match the job: update and remove the files that an earlier export wrote
    #[arg(long)]
    sync: bool,
    /// Whether Markdown keeps the targets of links and images [default: keep]
    #[arg(long, value_enum)]
    links: Option<Links>,
    /// The most characters in a chunk, from 100 to 100,000 [default: 2000]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(100..=100_000))]
    chunk_size: Option<u32>,
    /// The most samples in a shard of a webdataset [default: 10000]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..=1_000_000))]
    shard_size: Option<u64>,
    /// The list's column that becomes each sample's .txt
    #[arg(long, value_name = "COLUMN")]
    caption: Option<String>,
    /// Make each sample a JPEG whose longer side has at most N pixels
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=16_384))]
    resize: Option<u32>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Format {
    /// Each body as HOST/PATH
    Files,
    /// One .warc.gz file; or, if its name ends in .warc, one that is not compressed
    Warc,
    /// One .wacz file: a WARC file with its index and a list of pages
    Wacz,
    /// Each distinct page as HOST/PATH.md
    Markdown,
    /// JSON Lines of the pages' Markdown, split at headings
    Chunks,
    /// llms.txt, which lists the pages, and llms-full.txt, which holds them
    Llms,
    /// A copy of the site whose links work from disk
    Mirror,
    /// Tar shards of images, each with its caption and its record
    Webdataset,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Links {
    Keep,
    None,
}

/// Options that have been checked, with their defaults.
pub struct Plan {
    pub job: Option<String>,
    pub format: Format,
    pub output: PathBuf,
    pub sync: bool,
    pub links: corpus::Links,
    pub chunk_size: usize,
    pub samples: webdataset::Options,
}

impl Args {
    pub fn check(self) -> Result<Plan> {
        let Self { which, format, output, sync, links, chunk_size, shard_size, caption, resize } =
            self;
        let output = output.or((format == Some(Format::Chunks)).then(|| "-".into()));
        let output = output.ok_or_else(|| refuse("name the place to write to, with -o PATH"))?;
        let format = format.map_or_else(|| Format::of(&output), Ok)?;
        let (has_no_samples, samples) = (format != Format::Webdataset, "--format webdataset");
        for (is_misplaced, option, formats) in [
            (sync && !format.is_folder(), "--sync", "a folder, not a single file"),
            (shard_size.is_some() && has_no_samples, "--shard-size", samples),
            (caption.is_some() && has_no_samples, "--caption", samples),
            (resize.is_some() && has_no_samples, "--resize", samples),
            (links.is_some() && !format.is_text(), "--links", "--format markdown, chunks or llms"),
            (chunk_size.is_some() && format != Format::Chunks, "--chunk-size", "--format chunks"),
        ] {
            if is_misplaced {
                return Err(refuse(format!("{option} is only for {formats}")));
            }
        }
        check_output(format, &output)?;
        let links = match links {
            Some(Links::None) => corpus::Links::None,
            Some(Links::Keep) | None => corpus::Links::Keep,
        };
        let chunk_size = chunk_size.unwrap_or(CHUNK_SIZE) as usize;
        let shard_size = shard_size.unwrap_or(SHARD_SIZE);
        let samples = webdataset::Options { shard_size, caption, resize };
        Ok(Plan { job: which.job, format, output, sync, links, chunk_size, samples })
    }
}

impl Format {
    fn of(path: &Path) -> Result<Self> {
        let name = path.to_string_lossy();
        let ends_in = |endings: &[&str]| endings.iter().any(|it| name.to_lowercase().ends_with(it));
        if ends_in(&[".wacz"]) {
            Ok(Self::Wacz)
        } else if ends_in(&[".warc", ".warc.gz"]) {
            Ok(Self::Warc)
        } else if ends_in(&[".csv", ".json", ".jsonl", ".ndjson", ".parquet"]) {
            let name = print::shell_word(&name);
            Err(refuse(format!(
                "export writes bodies, or with --format chunks their text. For a table: \
                 honeybee results -o {name}"
            )))
        } else {
            Err(refuse(format!(
                "{name} does not show what to write. Add --format files, mirror or another \
                 for a folder, or end the name in .wacz, .warc or .warc.gz"
            )))
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Files => "files",
            Self::Warc => "warc",
            Self::Wacz => "wacz",
            Self::Markdown => "markdown",
            Self::Chunks => "chunks",
            Self::Llms => "llms",
            Self::Mirror => "mirror",
            Self::Webdataset => "webdataset",
        }
    }

    /// Whether it holds the pages' Markdown rather than their bodies.
    pub fn is_text(self) -> bool {
        matches!(self, Self::Markdown | Self::Chunks | Self::Llms)
    }

    pub fn is_folder(self) -> bool {
        !matches!(self, Self::Warc | Self::Wacz | Self::Chunks)
    }
}

fn check_output(format: Format, path: &Path) -> Result<()> {
    let (is_folder, is_table) = (format.is_folder(), format == Format::Chunks);
    let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
    let problem = if path == Path::new("-") && !is_table {
        "is standard output, to which only --format chunks writes"
    } else if is_table && matches!(extension.to_str(), Some("csv" | "parquet" | "gz" | "zst")) {
        "names another format, and chunks are JSON Lines"
    } else if path.symlink_metadata().is_ok() && !is_table && !(is_folder && path.is_dir()) {
        "exists, and export overwrites nothing"
    } else if !is_folder && path.as_os_str().as_encoded_bytes().ends_with(b"/") {
        "names a folder, and this format is one file"
    } else if format == Format::Webdataset && extension == "tar" {
        "names a file, and shards go into a folder"
    } else if format == Format::Llms && extension == "txt" {
        "names a file, and this format is two files in a folder"
    } else {
        return Ok(());
    };
    Err(refuse(format!("{} {problem}. Name another with -o", path.display())))
}
