//! The commands of `docs/recipes.md`, and those in the comments of `examples/`, run by a shell as
//! they are written. What each command writes is tested in that command's own file.

use std::path::Path;
use std::process::Command;

use serde_json::json;

use crate::login::login_reply;
use crate::support::{Process, Reply, Sandbox, Site};
use crate::tables::example;

const RECIPES: &str = include_str!("../../docs/recipes.md");

/// Every page is a shop, a manual and a list of search results at once.
fn everything(elsewhere: String) -> Site {
    Site::new(move |hit| match hit.path.as_str() {
        _ if let Some(reply) = login_reply(hit) => reply,
        "/api/products" => {
            Reply::ok("application/json", json!({"results": [{"name": "Pen"}]}).to_string())
        }
        "/api/stock" => Reply::ok("application/json", r#"{"stores": []}"#),
        _ => Reply::html(format!("<div class=product><h2><a href={elsewhere}>Pen</a></h2></div>")),
    })
}

/// Runs the lines that start with `honeybee`. The other tools have tests of their own.
fn run(sandbox: &Sandbox, site: &Site, lines: &str) {
    let lines = lines.replace("\\\n", "").replace("https://example.com", &site.url(""));
    // `tests/stack` runs those that need AWS.
    let runs_here = |line: &str| !line.contains("honeybee serve") && !line.contains("s3://");
    let is_ours = |line: &&str| line.starts_with("honeybee ") && runs_here(line);
    let script: Vec<&str> = lines.lines().filter(is_ours).collect();
    assert!(!script.is_empty(), "{lines}");

    let folder = Path::new(env!("CARGO_BIN_EXE_honeybee")).parent().unwrap();
    let mut shell = Command::new("/bin/sh");
    shell.args(["-exc", &script.join("\n")]).current_dir(sandbox.path("")).env("PATH", folder);
    shell.env("HONEYBEE_WEBHOOK_SECRET", format!("whsec_{}", "A".repeat(32)));
    shell.env("SHOP_PASSWORD", "secret");
    Process::start(&mut shell).exits(0);
}

fn assert_has(sandbox: &Sandbox, outputs: &[&str]) {
    let files = sandbox.files("");
    for output in outputs {
        assert!(files.keys().any(|name| name.starts_with(output)), "{output}");
    }
}

#[test]
fn every_recipe_runs_and_names_its_job_file() {
    let (elsewhere, sandbox) = (Site::tree(1), Sandbox::new());
    let site = everything(elsewhere.url("/0"));
    sandbox.write("queries.txt", "bees\n");
    sandbox.write("examples/stock.js", example("stock.js"));
    for recipe in RECIPES.split("\n## ").skip(1) {
        let name = recipe.split("(../examples/").nth(1).unwrap().split(')').next().unwrap();
        assert!(example(name).contains("https://example.com"), "{name}");
        run(&sandbox, &site, recipe);
    }
    let folders = ["corpus/", "copy/index.html", "pages/"];
    let files = ["products.csv", "corpus.jsonl", "pages.parquet", "site.wacz", "site.warc.gz"];
    assert_has(&sandbox, &[&folders[..], &files].concat());
    assert!(site.paths().contains(&"/hooks/honeybee".to_owned()));
}

#[test]
fn the_commands_in_a_job_files_comments_run() {
    let (elsewhere, sandbox) = (Site::tree(1), Sandbox::new());
    let site = everything(elsewhere.url("/0"));
    for name in ["archive.toml", "corpus.toml", "search.toml"] {
        let job = example(name).replace("https://example.com", &site.url(""));
        sandbox.write(&format!("examples/{name}"), format!("rate = 0\n{job}"));
        run(&sandbox, &site, &job.replace("#   ", ""));
    }
    assert_has(&sandbox, &["site.wacz", "corpus/"]);
    assert_eq!(sandbox.files("")["found.txt"], elsewhere.url("/0\n").as_bytes());
    assert!(site.paths().contains(&"/search?q=wax%20%26%20propolis&page=2".to_owned()));
}
