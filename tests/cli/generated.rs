//! The parts of the manual that are written from [`JobRequest`].

use std::ops::Range;
use std::path::Path;

use clap::{Arg, Args, Command};
use honeybee_register::JobRequest;
use serde_json::Value;

const REGENERATE: &str = "HONEYBEE_REGENERATE=1 cargo test --workspace --test cli generated";

/// Sees that `update` leaves a file as it is, or else regenerates the file if asked to.
fn check(file: &str, update: impl Fn(&mut String)) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(file);
    let old = std::fs::read_to_string(&path).unwrap();
    let mut new = old.clone();
    update(&mut new);
    if std::env::var_os("HONEYBEE_REGENERATE").is_some() {
        std::fs::write(path, new).unwrap();
    } else {
        assert!(new == old, "{file} does not match JobRequest. Run: {REGENERATE}");
    }
}

/// What lies between `start` and the next `end`.
fn between(text: &str, start: &str, end: &str) -> Range<usize> {
    let from = text.find(start).unwrap_or_else(|| panic!("{start:?} is missing")) + start.len();
    from..from + text[from..].find(end).unwrap()
}

#[test]
fn the_reference_has_a_line_for_each_option() {
    let command = JobRequest::augment_args(Command::default());
    let flags: Vec<&Arg> = command.get_arguments().filter(|flag| !flag.is_positional()).collect();
    check("docs/reference.md", |text| {
        for heading in flags.iter().map(|flag| flag.get_help_heading().unwrap()) {
            let under = flags.iter().filter(|flag| flag.get_help_heading() == Some(heading));
            let rows: String = under.map(|flag| row(flag)).collect();
            let start = format!("### {heading}\n\n| flag | default | |\n|---|---|---|");
            text.replace_range(between(text, &start, "\n\n"), &rows);
        }
    });
}

fn row(flag: &Arg) -> String {
    let help = flag.get_long_help().or(flag.get_help()).unwrap().to_string();
    let (summary, details) = help.split_once("\n\n").unwrap_or((&help, ""));
    let takes_values = flag.get_action().takes_values();
    let (summary, default) = match summary.split_once(" [default: ") {
        Some((summary, default)) => (summary, default.trim_end_matches(']')),
        None => (summary, if takes_values { "" } else { "off" }),
    };
    let words: Vec<_> =
        flag.get_possible_values().iter().map(|v| v.get_name().to_owned()).collect();
    let values = match flag.get_value_names() {
        _ if !takes_values => String::new(),
        Some([name]) if flag.is_require_equals_set() => {
            format!("[={}]", if words.is_empty() { name.to_string() } else { words.join("|") })
        }
        Some(names) if words.is_empty() => names.iter().map(|name| shell_word(name)).collect(),
        _ => format!(" {}", words.join("|")),
    };
    let short = flag.get_short().map(|short| format!("`-{short}`, ")).unwrap_or_default();
    let usage = format!("{short}`--{}{values}`", flag.get_long().unwrap());
    let details: Vec<_> = details.split_whitespace().map(link).collect();
    let cells = [usage.as_str(), default, &format!("{summary}. {}", details.join(" "))];
    format!("\n| {} |", cells.map(|cell| cell.trim().replace('|', "\\|")).join(" | "))
}

fn shell_word(name: &str) -> String {
    if name.contains(' ') { format!(" '{name}'") } else { format!(" {name}") }
}

/// Makes a link of a word such as `docs/lists.md.`
fn link(word: &str) -> String {
    match word.strip_prefix("docs/").and_then(|rest| rest.split_once(".md")) {
        Some((page, rest)) => format!("[{page}.md]({page}.md){rest}"),
        None => word.to_owned(),
    }
}

#[test]
fn the_api_has_a_schema_for_each_option() {
    let line = |(key, schema): (&String, &Value)| {
        let mut schema = schema.as_object().unwrap().clone();
        schema.shift_remove("x-form");
        let summary = schema["description"].as_str().unwrap().split("\n\n").next().into();
        schema["description"] = summary;
        format!("          \"{key}\": {}", Value::Object(schema))
    };
    let lines: Vec<String> = JobRequest::keys().iter().map(line).collect();
    check("docs/openapi.json", |text| {
        let schema = text.find("\"JobRequest\": {").unwrap();
        let keys = between(&text[schema..], "\"properties\": {\n", "\n        }\n");
        text.replace_range(schema + keys.start..schema + keys.end, &lines.join(",\n"));
    });
}
