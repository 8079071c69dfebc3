//! Runs the real binary in a scratch folder.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Read, Seek};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use rustix::fs::{StatVfsMountFlags, XattrFlags, setxattr, statvfs};
use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process, waitid};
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

/// A folder in memory, if the machine has one that can do all that a disk's can.
///
/// A heartbeat waits behind every commit's sync. On a disk that takes seconds over those, a lease
/// runs out and its batch is fetched again, which would falsify any count of requests.
fn folder_in_memory() -> Option<tempfile::TempDir> {
    let folder = tempfile::tempdir_in("/dev/shm").ok()?;
    setxattr(folder.path(), "user.probe", b"", XattrFlags::empty()).ok()?;
    let mount = statvfs(folder.path()).ok()?;
    let has_room = mount.f_bavail * mount.f_frsize >= 2 << 30;
    (has_room && !mount.f_flag.contains(StatVfsMountFlags::NOEXEC)).then_some(folder)
}

/// `None` for what a running command has removed since its folder was listed.
fn unless_gone<T>(result: io::Result<T>) -> Option<T> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::NotFound => None,
        result => Some(result.unwrap()),
    }
}

impl Sandbox {
    pub fn new() -> Self {
        Self(folder_in_memory().unwrap_or_else(|| tempfile::tempdir().unwrap()))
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
        // A test that names a bucket by mistake must not reach AWS.
        command
            .env("AWS_ENDPOINT_URL", "http://127.0.0.1:9")
            .env("AWS_EC2_METADATA_DISABLED", "true");
        command.env("AWS_ACCESS_KEY_ID", "none").env("AWS_SECRET_ACCESS_KEY", "none");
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
        fn walk(root: &Path, entries: fs::ReadDir, files: &mut BTreeMap<String, Vec<u8>>) {
            for path in entries.filter_map(unless_gone).map(|entry| entry.path()) {
                let name = path.strip_prefix(root).unwrap().to_str().unwrap().to_owned();
                if !path.is_dir() {
                    files.extend(unless_gone(fs::read(path)).map(|content| (name, content)));
                } else if let Some(entries) = unless_gone(fs::read_dir(path)) {
                    walk(root, entries, files);
                }
            }
        }
        let (root, mut files) = (self.path(folder), BTreeMap::new());
        walk(&root, fs::read_dir(&root).unwrap(), &mut files);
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

    /// Returns once every thread has stopped, which can be long after the signal was sent.
    pub fn stop(&self) {
        self.signal(Signal::STOP);
        let options = WaitIdOptions::STOPPED | WaitIdOptions::EXITED | WaitIdOptions::NOWAIT;
        waitid(WaitId::Pid(Pid::from_child(&self.child)), options).unwrap();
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
