//! Serves `bench/train`. Each line of its input is a JSON array, of an HTML file's path and the
//! places of any blocks to cut out of it.
//!
//! - `blocks` writes for each page a JSON line, with its blocks' texts and the number of their
//!   features, and then the features as little-endian `f32`.
//! - `blocks MODEL` writes for each page the Markdown that this model gives, as a JSON line.

use std::error::Error;
use std::io::{BufWriter, Write};
use std::{env, fs, io};

use honeybee_extract::Document;
use honeybee_extract::training::{self, Blocks, Model};
use serde_json::json;

fn main() -> Result<(), Box<dyn Error>> {
    let model = env::args().nth(1).map(fs::read).transpose()?;
    let model = model.map(|it| Model::parse(&it).ok_or("the model is cut short")).transpose()?;
    let url = "http://127.0.0.1/".parse()?;
    let mut out = BufWriter::new(io::stdout().lock());
    for line in io::stdin().lines() {
        let (path, cut): (String, Vec<usize>) = serde_json::from_str(&line?)?;
        let body = fs::read(path)?;
        // A saved page is often in UTF-8, whatever it says.
        let content_type = str::from_utf8(&body).ok().map(|_| "text/html; charset=utf-8");
        let document = Document::new(&url, content_type, &body);
        if let Some(model) = &model {
            writeln!(out, "{}", json!(training::markdown(&document, model)))?;
        } else {
            let Blocks { texts, features } = training::blocks(&document, &cut);
            writeln!(out, "{}", json!({"texts": texts, "features": features.len()}))?;
            features.iter().try_for_each(|value| out.write_all(&value.to_le_bytes()))?;
        }
    }
    Ok(out.flush()?)
}
