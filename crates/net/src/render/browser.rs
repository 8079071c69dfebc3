//! The Chromium process: finding it, starting it without a network, and leaving nothing of it.

use std::ffi::OsString;
use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::Duration;
use std::{env, io, thread};

use command_fds::{CommandFdExt, FdMapping};
use honeybee_core::{Failure, Reason};
use parking_lot::Mutex;
use rustix::process::{Pid, Signal, geteuid, kill_process_group};
use tempfile::TempDir;
use which::which;

use super::cdp::Connection;
use super::packaged;

const VARIABLE: &str = "HONEYBEE_CHROMIUM";
const NAMES: [&str; 4] = ["chromium", "chromium-browser", "google-chrome", "google-chrome-stable"];
/// All that the browser sees of our environment, which may hold keys and tokens.
const INHERITED: [&str; 6] =
    ["PATH", "LANG", "TZ", "LD_LIBRARY_PATH", "FONTCONFIG_FILE", "FONTCONFIG_PATH"];
/// How much of what the browser prints is read, to say why it did not start.
const MAX_COMPLAINT_BYTES: usize = 8 << 10;
const MAX_REASON_CHARS: usize = 300;

const FLAGS: &[&str] = &[
    "--headless",
    // Unlike a port, a pipe is closed to other users, and the browser exits if we are killed.
    "--remote-debugging-pipe",
    "--no-startup-window",
    "--no-first-run",
    "--disable-gpu",
    "--disable-extensions",
    "--password-store=basic",
    "--use-mock-keychain",
    "--mute-audio",
    "--window-size=1280,1024",
    "--hide-scrollbars",
    "--block-new-web-contents",
    // No tab is in front, and each must run at full speed.
    "--disable-background-timer-throttling",
    "--disable-backgrounding-occluded-windows",
    "--disable-renderer-backgrounding",
    // Whatever is not intercepted is sent to a proxy whose name, like every other, has no address.
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--proxy-server=http://nowhere.invalid",
    "--proxy-bypass-list=<-loopback>",
    // UDP would go round a proxy. Builds differ in which of the two spellings they read.
    "--disable-quic",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    // Two lines of features that would use the network or change what is loaded, and two of
    // spare processes and parts of a window, which cost a third of a small page's time.
    "--disable-features=MediaRouter,WebRtcHideLocalIpsWithMdns,Prerender2,BackForwardCache,\
     HttpsUpgrades,HttpsFirstBalancedModeAutoEnable,OriginKeyedProcessesByDefault,RenderDocument,ProactivelySwapBrowsingInstance,\
     SpareRendererForSitePerProcess,Translate,InitialWebUI,PreloadTopChromeWebUI,\
     WebUIReloadButton,WebUIOmniboxPopup,WebUIOmniboxAimPopup,WebUIOmniboxFullPopup",
];

/// The browser to run, or why there is none and what to do about it.
pub fn find_browser() -> Result<PathBuf, String> {
    if let Some(folder) = packaged::folder() {
        return Ok(folder.join("chromium"));
    }
    if let Some(given) = env::var_os(VARIABLE).filter(|given| !given.is_empty()) {
        let given = Path::new(&given);
        return which(given).ok().ok_or_else(|| {
            format!("{VARIABLE} is {}, which is no program. Set it to Chromium", given.display())
        });
    }
    NAMES.iter().find_map(|name| which(name).ok()).ok_or_else(|| {
        format!("--render needs Chromium, and none is on PATH. Install it, or set {VARIABLE} to it")
    })
}

pub(super) struct Browser {
    pub cdp: Connection,
    program: PathBuf,
    /// What it prints.
    complaints: File,
    /// `None` once it has been killed.
    process: Mutex<Option<(Child, TempDir)>>,
}

impl Browser {
    /// Returns at once. The first call waits in the pipe until the browser is ready.
    pub fn launch(shows_images: bool) -> Result<Self, Failure> {
        let program = find_browser().map_err(|why| Failure::new(Reason::Render, why))?;
        std::path::absolute(&program)
            .and_then(|program| Self::start(&program, shows_images))
            .map_err(|cause| did_not_start(&program, &cause.to_string()))
    }

    fn start(program: &Path, shows_images: bool) -> io::Result<Self> {
        let profile = tempfile::Builder::new().prefix("honeybee-browser-").tempdir()?;
        let (its_input, commands) = io::pipe()?;
        let (replies, its_output) = io::pipe()?;
        let cdp = Connection::new(commands, replies)?;
        let complaints = profile.path().join("stderr");
        let complaints = File::options().create(true).append(true).read(true).open(complaints)?;

        let pipes = vec![
            FdMapping { parent_fd: its_input.into(), child_fd: 3 },
            FdMapping { parent_fd: its_output.into(), child_fd: 4 },
        ];
        let mut command = command(program, profile.path());
        command.args((!shows_images).then_some("--blink-settings=imagesEnabled=false"));
        command.fd_mappings(pipes).map_err(io::Error::other)?;
        let child = command.stderr(complaints.try_clone()?).spawn()?;
        let process = Mutex::new(Some((child, profile)));
        Ok(Self { cdp, program: program.to_owned(), complaints, process })
    }

    /// What becomes of a page whose browser has gone.
    pub fn failure(&self) -> Failure {
        if self.cdp.has_answered() {
            // Another tab may have been the cause.
            let failure = Failure::new(Reason::Render, "the browser crashed or hung");
            return Failure { is_transient: true, ..failure };
        }
        let mut complaints = [0; MAX_COMPLAINT_BYTES];
        let length = self.complaints.read_at(&mut complaints, 0).unwrap_or_default();
        let complaints = String::from_utf8_lossy(&complaints[..length]);
        let fatal = complaints.lines().find(|line| line.contains("FATAL"));
        let last = complaints.trim_end().lines().next_back();
        did_not_start(&self.program, fatal.or(last).unwrap_or("it gave no answer"))
    }

    /// Keeps a browser that has started from filling the disk with what it prints.
    pub fn forget_complaints(&self) {
        let _ = self.complaints.set_len(0);
    }

    /// Returns once the browser is gone, and its profile too.
    pub fn kill(&self) {
        // Held to the end, so that no caller returns while another is still at it.
        let mut process = self.process.lock();
        let Some((mut child, profile)) = process.take() else { return };
        self.cdp.close();
        // It has nothing to save. Until it is waited for, its id cannot be another process's.
        let _ = kill_process_group(Pid::from_child(&child), Signal::KILL);
        let _ = child.wait();
        // Its children die a moment later, and one may have been making a file.
        for _ in 0..20 {
            if fs::remove_dir_all(&profile).is_ok() {
                break;
            }
            thread::sleep(Duration::from_millis(10));
        }
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        self.kill();
    }
}

fn command(program: &Path, profile: &Path) -> Command {
    let mut data = OsString::from("--user-data-dir=");
    data.push(profile);
    let mut command = Command::new(program);
    command.args(FLAGS).arg(data);
    if geteuid().is_root() {
        // Chromium's sandbox refuses to run as root.
        command.arg("--no-sandbox");
    }
    let inherited = INHERITED.iter().filter_map(|name| Some((name, env::var_os(name)?)));
    command.env_clear().envs(inherited).env("HOME", profile);
    command.envs(
        ["DBUS_SESSION_BUS_ADDRESS", "DBUS_SYSTEM_BUS_ADDRESS"].map(|bus| (bus, "disabled:")),
    );
    if let Some(folder) = packaged::folder() {
        // Lambda has neither the namespaces for a sandbox nor shared memory, nor these libraries.
        command.args(["--no-sandbox", "--no-zygote", "--disable-dev-shm-usage"]);
        command
            .env("LD_LIBRARY_PATH", folder.join("lib"))
            .env("FONTCONFIG_FILE", folder.join("fonts.conf"));
    }
    // It makes a socket in its temporary folder, whose full path could be too long for one.
    command.current_dir(profile).env("TMPDIR", ".");
    // In a group of its own, it is spared the Ctrl-C after which we still finish our pages.
    command.process_group(0).stdin(Stdio::null()).stdout(Stdio::null());
    command
}

fn did_not_start(program: &Path, cause: &str) -> Failure {
    let cause: String = cause.chars().take(MAX_REASON_CHARS).collect();
    let error = format!(
        "{} did not start: {cause}. Set {VARIABLE} to a Chromium that runs here",
        program.display()
    );
    Failure::new(Reason::Render, error)
}
