//! The worker's side: starts a process for a document, and makes sense of how it ends.

use std::io;
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::{ExitStatus, Stdio};

use honeybee_core::record::Metadata;
use honeybee_core::unconverted::MarkdownReason::{Damaged, Timeout, TooLarge};
use honeybee_core::unconverted::Unconverted;
use honeybee_core::{Error, Result};
use honeybee_extract::Document;
use honeybee_extract::limits::MAX_MARKDOWN_BYTES;
use rustix::process::Signal;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::process::{Child, Command};
use tokio::sync::Semaphore;

use crate::converted::Converted;
use crate::kind::Kind;
use crate::limits::Limits;
use crate::protocol::{FLAG, OUT_OF_MEMORY, Reply, Request};

/// The Markdown, and a line with its properties and a sentence.
const MAX_REPLY_BYTES: usize = MAX_MARKDOWN_BYTES + (16 << 10);
const MAX_COMPLAINT_BYTES: usize = 4 << 10;
/// The exit status of a Rust program that has panicked.
const PANICKED: i32 = 101;

/// All that a process sees of an environment. The worker's may hold keys and tokens.
const ENVIRONMENT: [(&str, &str); 3] = [
    ("RAYON_NUM_THREADS", "1"),
    // mimalloc would map a GiB at once, which counts against the kernel's limit.
    ("MIMALLOC_ARENA_RESERVE", "32MiB"),
    // It would also keep what is freed for a second, which counts against ours.
    ("MIMALLOC_PURGE_DELAY", "100"),
];

/// One for each worker, so that its limits span all steps.
pub struct Converter {
    limits: Limits,
    processes: Semaphore,
    /// `None` for the running binary.
    program: Option<PathBuf>,
}

impl Converter {
    pub fn new(limits: Limits) -> Self {
        Self { limits, processes: Semaphore::new(limits.processes), program: None }
    }

    /// This converter, for a caller whose own binary does not [convert](crate::convert_if_asked).
    #[must_use]
    pub fn running(self, program: PathBuf) -> Self {
        Self { program: Some(program), ..self }
    }

    /// The title and the Markdown, or why there is none. Dropping the future kills the process.
    ///
    /// No document is an error: it fails only if the machine does not let the process run.
    pub async fn convert(&self, kind: Kind, document: &Document<'_>) -> Result<Converted> {
        let _process = self.processes.acquire().await;
        let seconds = self.limits.wall_time.as_secs();
        let late = |_| Ok(Timeout.because(format!("converting it took over {seconds} s")).into());
        let Reply { title, author, date, markdown, truncated, unconverted } =
            tokio::time::timeout(self.limits.wall_time, self.ask(kind, document))
                .await
                .unwrap_or_else(late)
                .map_err(|cause| {
                    Error::unavailable("run a process to convert a document", cause)
                })?;
        let is_blank = unconverted.is_none() && kind != Kind::Container;
        let markdown = (is_blank || !markdown.is_empty()).then_some(markdown);
        let metadata = Metadata { author, date, ..Metadata::default() };
        Ok(Converted { title, metadata, markdown, truncated, unconverted })
    }

    async fn ask(&self, kind: Kind, document: &Document<'_>) -> io::Result<Reply> {
        let mut request = serde_json::to_vec(&Request {
            worker: std::process::id(),
            limits: self.limits,
            kind,
            url: document.url.clone(),
            content_type: document.content_type.map(str::to_owned),
            bytes: document.body.len(),
        })?;
        request.push(b'\n');

        let mut child = self.spawn()?;
        let mut input = child.stdin.take().expect("it is piped");
        let send = async move {
            input.write_all(&request).await?;
            input.write_all(document.body).await
        };
        // If the process does not take it all, its exit status says why.
        let (_, reply, complaint) = tokio::join!(
            send,
            read(child.stdout.take(), MAX_REPLY_BYTES),
            read(child.stderr.take(), MAX_COMPLAINT_BYTES),
        );
        let status = child.wait().await?;
        if !status.success() {
            return self.explain(status, &String::from_utf8_lossy(&complaint?)).map(Reply::from);
        }
        let reply = String::from_utf8(reply?).map_err(io::Error::other)?;
        let (line, markdown) = reply.split_once('\n').unwrap_or_default();
        Ok(Reply { markdown: markdown.to_owned(), ..serde_json::from_str(line)? })
    }

    fn spawn(&self) -> io::Result<Child> {
        let program = match &self.program {
            Some(program) => program.clone(),
            // Unlike its path, this still names the running binary after an upgrade.
            None if cfg!(target_os = "linux") => "/proc/self/exe".into(),
            None => std::env::current_exe()?,
        };
        let mut command = Command::new(program);
        command.arg0("honeybee").arg(FLAG).env_clear().envs(ENVIRONMENT);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        // In a group of its own, it is spared the Ctrl-C after which we still finish our pages.
        command.process_group(0).kill_on_drop(true).spawn()
    }

    /// Why a process failed. It is an error if the document was not the cause.
    fn explain(&self, status: ExitStatus, complaint: &str) -> io::Result<Unconverted> {
        let Limits { memory_bytes, cpu_seconds, .. } = self.limits;
        let signal = status.signal().and_then(Signal::from_named_raw);
        let is_crash = matches!(signal, Some(Signal::ABORT | Signal::SEGV | Signal::BUS));
        if signal == Some(Signal::XCPU) {
            Ok(Timeout.because(format!("converting it took over {cpu_seconds} s of CPU time")))
        } else if status.code() == Some(OUT_OF_MEMORY)
            // This is how the kernel ends it when the whole machine is out of memory.
            || signal == Some(Signal::KILL)
            || (is_crash && complaint.contains("memory allocation"))
        {
            let megabytes = memory_bytes >> 20;
            Ok(TooLarge
                .because(format!("converting it took too much memory; it gets {megabytes} MiB")))
        } else if is_crash && complaint.contains("overflow") {
            Ok(Damaged.because("its parts are nested too deeply"))
        } else if is_crash || status.code() == Some(PANICKED) {
            Ok(Damaged.because("it made its converter crash"))
        } else {
            Err(io::Error::other(format!("it ended with {status}. {}", complaint.trim())))
        }
    }
}

/// Closes the pipe at the limit, so that a process with more to say fails and does not wait.
async fn read(pipe: Option<impl AsyncRead + Unpin>, limit: usize) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    pipe.expect("it is piped").take(limit as u64).read_to_end(&mut bytes).await?;
    Ok(bytes)
}
