//! The manual says what the binary does.

use std::collections::BTreeSet;

use crate::api::OPENAPI;
use crate::login::login_reply;
use crate::support::{Process, Reply, Sandbox, Site};

const REFERENCE: &str = include_str!("../../docs/reference.md");

fn flags(text: &str) -> BTreeSet<String> {
    let words = text.split(|c: char| !c.is_ascii_alphanumeric() && c != '-');
    words
        .filter_map(|word| word.strip_prefix("--"))
        .filter(|name| !name.starts_with('-') && !name.is_empty())
        .map(str::to_owned)
        .collect()
}

#[test]
fn the_reference_has_every_command_and_flag_and_no_other() {
    let sandbox = Sandbox::new();
    let mut help = sandbox.run("--help", 0).stdout;
    let listing =
        help.split("Commands:\n").nth(1).unwrap().split("\n\n").next().unwrap().to_owned();
    let commands = listing.lines().filter_map(|line| line.strip_prefix("  ")?.split(' ').next());
    for command in commands.filter(|name| !["", "help"].contains(name)) {
        assert!(REFERENCE.contains(&format!("| `{command}")), "{command}");
        help += &sandbox.run(&format!("{command} --help"), 0).stdout;
    }
    help += &sandbox.run("bees add --help", 0).stdout;
    assert_eq!(flags(REFERENCE), flags(&help));
}

#[test]
fn a_records_fields_and_reasons_are_in_the_reference() {
    let fields = OPENAPI["components"]["schemas"]["Record"]["properties"].as_object().unwrap();
    let reasons = fields["reason"]["enum"].as_array().unwrap();
    for word in
        fields.keys().map(String::as_str).chain(reasons.iter().map(|word| word.as_str().unwrap()))
    {
        assert!(REFERENCE.contains(&format!("`{word}`")), "{word}");
    }
}

#[test]
fn every_example_runs() {
    let site = Site::new(|hit| login_reply(hit).unwrap_or_else(|| Reply::tree(hit, 3)));
    let examples = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("examples");
    let paths = std::fs::read_dir(examples).unwrap().map(|entry| entry.unwrap().path());
    let files: Vec<_> = paths.filter(|path| path.is_file()).collect();
    let sandbox = Sandbox::new();
    let name = |file: &std::path::Path| file.file_name().unwrap().to_str().unwrap().to_owned();
    for file in &files {
        let text =
            std::fs::read_to_string(file).unwrap().replace("https://example.com", &site.url(""));
        let text = text.replace("s3://my-files/", "");
        sandbox.write(&format!("examples/{}", name(file)), text);
    }
    let jobs: Vec<String> =
        files.iter().map(|file| name(file)).filter(|name| name.ends_with(".toml")).collect();
    assert!(!jobs.is_empty());
    for job in jobs {
        let mut run = sandbox.command(&format!("run examples/{job}"));
        Process::start(run.env("SHOP_PASSWORD", "secret")).exits(0);
        assert_ne!(sandbox.status()["counts"]["fetched"], 0, "{job}");
    }
}

#[test]
fn it_has_a_version_and_completions() {
    let sandbox = Sandbox::new();
    assert_eq!(
        sandbox.run("--version", 0).stdout,
        format!("honeybee {}\n", env!("CARGO_PKG_VERSION"))
    );
    for shell in ["bash", "zsh", "fish"] {
        assert!(
            sandbox.run(&format!("completions {shell}"), 0).stdout.contains("per-host"),
            "{shell}"
        );
    }
}
