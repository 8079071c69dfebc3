//! Questions for the user, before a stack is changed.

use std::io::{self, BufRead, IsTerminal, Read, Write};

use anyhow::Result;

use crate::exit::refuse;

/// More than any answer that could be right.
const MAX_ANSWER_BYTES: u64 = 1024;

/// Refuses unless the user says yes at a terminal, or has said so with `--yes`.
pub async fn consent(question: &str, yes: bool) -> Result<()> {
    if yes {
        return Ok(());
    }
    if !io::stdin().is_terminal() {
        return Err(refuse("there is no terminal to ask at. Add --yes to go on"));
    }
    match line(&format!("{question} [y/N] ")).await?.to_lowercase().as_str() {
        "y" | "yes" => Ok(()),
        _ => Err(refuse("stopped, since the answer was not yes")),
    }
}

/// A line of standard input, which may be a pipe, without the blanks around it.
pub async fn line(prompt: &str) -> Result<String> {
    write!(io::stderr(), "{prompt}")?;
    let read = tokio::task::spawn_blocking(|| {
        let mut line = Vec::new();
        io::stdin().lock().take(MAX_ANSWER_BYTES).read_until(b'\n', &mut line).map(|_| line)
    });
    let line = read.await??;
    // A terminal has shown the user's Enter.
    if !io::stdin().is_terminal() || !line.ends_with(b"\n") {
        writeln!(io::stderr())?;
    }
    Ok(String::from_utf8_lossy(&line).trim_start_matches('\u{feff}').trim().to_owned())
}
