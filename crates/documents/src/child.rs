//! The process that converts one document. It sets its limits before it reads any of that.

use std::io::{self, BufRead, Read, Write};
use std::os::unix::process::parent_id;
use std::time::Duration;
use std::{env, process, thread};

use honeybee_extract::Document;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use crate::formats;
use crate::limits::Limits;
use crate::protocol::{FLAG, OUT_OF_MEMORY, Request};

const WATCH_INTERVAL: Duration = Duration::from_millis(10);

/// If a [`Converter`](crate::Converter) has started this process, converts its document and exits.
pub fn convert_if_asked() {
    if env::args_os().nth(1).is_none_or(|argument| argument != FLAG) {
        return;
    }
    if let Err(error) = convert() {
        eprintln!("{error}");
        process::exit(1);
    }
    process::exit(0);
}

fn convert() -> io::Result<()> {
    let (mut input, mut line) = (io::stdin().lock(), String::new());
    input.read_line(&mut line)?;
    let Request { worker, limits, kind, url, content_type, bytes } = serde_json::from_str(&line)?;
    confine(limits)?;
    thread::Builder::new().spawn(move || watch(worker, limits.memory_bytes))?;

    let mut body = vec![0; bytes];
    input.read_exact(&mut body)?;
    let reply = formats::convert(kind, &Document::new(&url, content_type.as_deref(), &body));

    let mut output = io::stdout().lock();
    writeln!(output, "{}", serde_json::to_string(&reply)?)?;
    output.write_all(reply.markdown.as_bytes())?;
    output.flush()
}

/// Sets the limits that the kernel keeps.
fn confine(limits: Limits) -> io::Result<()> {
    let lower = |resource, limit: u64| {
        let Rlimit { current, maximum } = getrlimit(resource);
        let current = Some(current.map_or(limit, |inherited| inherited.min(limit)));
        setrlimit(resource, Rlimit { current, maximum })
    };
    lower(Resource::Core, 0)?;
    lower(Resource::Cpu, limits.cpu_seconds)?;
    if cfg!(target_os = "linux") {
        // This counts what is mapped, of which a growing vector uses as little as a third.
        lower(Resource::Data, 3 * limits.memory_bytes as u64)?;
        // If the machine runs out of memory first, the kernel is to end us and not the worker.
        let _ = std::fs::write("/proc/self/oom_score_adj", "1000");
    }
    Ok(())
}

/// Keeps the two rules that no kernel keeps on both Linux and macOS: it ends this process when its
/// worker has died, and when too much of it is resident.
fn watch(worker: u32, memory_bytes: usize) {
    while parent_id() == worker {
        if memory_stats::memory_stats().is_some_and(|used| used.physical_mem > memory_bytes) {
            process::exit(OUT_OF_MEMORY);
        }
        thread::sleep(WATCH_INTERVAL);
    }
    process::exit(1);
}
