//! Runs the real binary in a scratch folder.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{Read, Seek};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;

use super::eventually;

pub struct Sandbox(tempfile::TempDir);

pub struct Output {
    pub code: Option<i32>,
    pub bytes: Vec<u8>,
    pub stdout: String,
    pub stderr: String,
}

/// A command that is running. It is killed if the test ends first.
pub struct Process {
    child: Child,
    stdout: File,
    stderr: tempfile::NamedTempFile,
}

impl Sandbox {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().canonicalize().unwrap().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    /// `line` is split at spaces, except between single quotes.
    pub fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_honeybee"));
        for (position, piece) in line.split('\'').enumerate() {
            match position % 2 {
                0 => command.args(piece.split_whitespace()),
                _ => command.arg(piece),
            };
        }
        command.current_dir(self.0.path()).stdin(Stdio::null());
        command.env_remove("HONEYBEE_ALLOW_PRIVATE").env_remove("HONEYBEE_API_TOKEN");
        command.env_remove("HONEYBEE_BEE_TOKEN").env_remove("HONEYBEE_WEBHOOK_SECRET");
        command
    }

    pub fn spawn(&self, line: &str) -> Process {
        Process::start(&mut self.command(line))
    }

    #[track_caller]
    pub fn run(&self, line: &str, code: i32) -> Output {
        self.spawn(line).exits(code)
    }

    #[track_caller]
    pub fn status(&self) -> Value {
        serde_json::from_str(&self.run("status --json", 0).stdout).unwrap()
    }

    /// Waits until the newest job has this many records of pages fetched.
    pub fn await_fetched(&self, pages: u64) {
        eventually("pages are fetched", || {
            let jobs: Value = serde_json::from_str(&self.run("jobs --json", 0).stdout).unwrap();
            jobs[0]["counts"]["fetched"].as_u64().is_some_and(|fetched| fetched >= pages)
        });
    }

    /// The newest job's records by URL, of which none may have two.
    #[track_caller]
    pub fn records(&self) -> BTreeMap<String, Value> {
        let mut records = BTreeMap::new();
        for line in self.run("results", 0).stdout.lines() {
            let record: Value = serde_json::from_str(line).unwrap();
            let twin = records.insert(record["url"].as_str().unwrap().to_owned(), record);
            assert_eq!(twin, None, "a URL has two records");
        }
        records
    }

    /// Every file under a folder, by its path from there.
    pub fn files(&self, folder: &str) -> BTreeMap<String, Vec<u8>> {
        fn walk(root: &Path, folder: &Path, files: &mut BTreeMap<String, Vec<u8>>) {
            for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
                let name = path.strip_prefix(root).unwrap().to_str().unwrap().to_owned();
                match path.is_dir() {
                    true => walk(root, &path, files),
                    false => _ = files.insert(name, fs::read(path).unwrap()),
                }
            }
        }
        let mut files = BTreeMap::new();
        walk(&self.path(folder), &self.path(folder), &mut files);
        files
    }
}

impl Process {
    pub fn start(command: &mut Command) -> Self {
        let (stdout, stderr) =
            (tempfile::tempfile().unwrap(), tempfile::NamedTempFile::new().unwrap());
        command.stdout(stdout.try_clone().unwrap()).stderr(stderr.reopen().unwrap());
        Self { child: command.spawn().unwrap(), stdout, stderr }
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    pub fn stderr(&self) -> String {
        fs::read_to_string(self.stderr.path()).unwrap()
    }

    pub fn wait(mut self) -> Output {
        eventually("the command ends", || self.child.try_wait().unwrap().is_some());
        let mut bytes = Vec::new();
        self.stdout.rewind().and_then(|()| self.stdout.read_to_end(&mut bytes)).unwrap();
        let (code, stdout) = (self.child.wait().unwrap().code(), String::from_utf8_lossy(&bytes));
        Output { code, stdout: stdout.into_owned(), bytes, stderr: self.stderr() }
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Output {
        let output = self.wait();
        assert_eq!(output.code, Some(code), "{}\n{}", output.stdout, output.stderr);
        output
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

impl Output {
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(self.stderr.contains(text), "no {text:?} in:\n{}", self.stderr);
        self
    }
}
