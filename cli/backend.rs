//! Where a command runs: a local hive or a deployed stack. Past this file, both are a [`Hive`].

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use honeybee_core::settings::PrivateAddresses;
use honeybee_core::{Hive, Job, JobId, Settings};
use honeybee_local::LocalHive;
use honeybee_net::render::find_browser;
use honeybee_register::JobRequest;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use crate::exit::refuse;
use crate::places::Places;
use crate::print::shell_word;
use crate::worker::Worker;
use crate::writer::{Direct, Writer};

const MAX_BEE_STEPS: usize = 512;

pub struct Backend {
    pub hive: Hive,
    /// Makes the changes that a user asks for, which a stack's callers may not make in `hive`.
    pub writer: Arc<dyn Writer>,
    local: Option<LocalHive>,
    /// The flags that lead another command here, each with a space before it.
    pub flags: String,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Where it runs", next_display_order = 1000)]
pub struct BackendArgs {
    /// The folder of a local hive [default: .honeybee]
    #[arg(long, global = true, value_name = "DIR", conflicts_with = "stack")]
    pub hive: Option<PathBuf>,
    /// A deployed stack, in place of a local hive
    #[arg(long, global = true, value_name = "NAME")]
    pub stack: Option<String>,
    /// The AWS profile for --stack and s3:// [default: as the AWS CLI]
    #[arg(long, global = true, value_name = "NAME", hide_short_help = true)]
    pub profile: Option<String>,
    /// The AWS region for --stack and s3:// [default: as the AWS CLI]
    #[arg(long, global = true, value_name = "NAME", hide_short_help = true)]
    pub region: Option<String>,
}

impl BackendArgs {
    fn folder(&self) -> PathBuf {
        self.hive.clone().unwrap_or_else(|| ".honeybee".into())
    }

    /// Folders, and buckets as the user's own credentials reach them.
    pub fn places(&self) -> Places {
        Places::new(self.profile.clone(), self.region.clone())
    }

    /// Whether this names a local hive that no command has made yet.
    pub fn is_absent(&self) -> bool {
        self.stack.is_none() && !LocalHive::exists(&self.folder())
    }

    /// Lets a local hive be opened for writing though its disk is full.
    pub fn make_room(&self) {
        if self.stack.is_none() {
            LocalHive::make_room(&self.folder());
        }
    }

    /// For commands that only make sense on a hive that has jobs, and so should not make one.
    pub async fn open_existing(&self) -> Result<Backend> {
        if self.is_absent() {
            let folder = self.folder();
            return Err(refuse(format!(
                "there is no hive in {}, and so no job. Start one with get or crawl, or name \
                 another place with --hive or --stack",
                folder.display()
            )));
        }
        self.open().await
    }

    /// The flags that lead another command to the same place, each with a space before it.
    pub fn flags(&self) -> String {
        let hive = self.hive.as_ref().map(|folder| folder.display().to_string());
        let flags = [
            ("hive", &hive),
            ("stack", &self.stack),
            ("profile", &self.profile),
            ("region", &self.region),
        ];
        let given = flags.into_iter().filter_map(|(flag, value)| Some((flag, value.as_ref()?)));
        given.map(|(flag, value)| format!(" --{flag} {}", shell_word(value))).collect()
    }

    pub async fn open(&self) -> Result<Backend> {
        let flags = self.flags();
        let Some(stack) = &self.stack else {
            return Ok(Backend { flags, ..Backend::local(&self.folder(), self.places())? });
        };
        let connected = crate::aws::connect(stack, self.profile.as_deref(), self.region.as_deref());
        let (hive, writer) = connected.await.map_err(refuse)?;
        raise_descriptor_limit();
        Ok(Backend { hive, writer, local: None, flags })
    }
}

impl Backend {
    pub fn local(folder: &Path, places: Places) -> Result<Self> {
        let local = LocalHive::open(folder).map_err(refuse)?;
        let mut settings = Settings::local();
        if allows_private() {
            settings.private_addresses = PrivateAddresses::Always;
        }
        // A request has a file open too, but only while it writes a part of its body.
        let free = raise_descriptor_limit().saturating_sub(32);
        let spare = free - (free / 3).min(112);
        settings.sockets = settings.sockets.min(spare.max(8));
        // Each batch has a socket of its own, and may have a file open.
        settings.bee_steps =
            (spare.saturating_sub(settings.sockets) / 2).clamp(settings.bee_steps, MAX_BEE_STEPS);
        let hive = Hive { outside: Arc::new(places), ..local.hive(settings) };
        let writer = Arc::new(Direct(hive.clone()));
        Ok(Self { hive, writer, local: Some(local), flags: String::new() })
    }

    pub fn is_local(&self) -> bool {
        self.local.is_some()
    }

    /// How often to look at a job that is awaited.
    pub fn tick(&self) -> Duration {
        Duration::from_millis(if self.is_local() { 100 } else { 1000 })
    }

    pub fn check_writable(&self) -> Result<()> {
        self.local.iter().try_for_each(LocalHive::check_writable).map_err(refuse)
    }

    /// The jobs of a local hive that are partly deleted. A stack finishes that work by itself.
    pub async fn partly_deleted(&self) -> Result<Vec<Job>> {
        let Some(local) = &self.local else { return Ok(Vec::new()) };
        let mut jobs = Vec::new();
        for id in local.jobs_being_deleted().await? {
            jobs.extend(self.hive.job(&id).await?.map(|job| job.value));
        }
        Ok(jobs)
    }

    /// Refuses a job that this machine would have to render and cannot, and submits any other.
    pub async fn submit(
        &self,
        request: JobRequest,
        lists: Vec<honeybee_register::service::List>,
    ) -> Result<Job> {
        if request.renders() && self.is_local() && self.hive.roster().await?.bees.is_empty() {
            find_browser().map_err(refuse)?;
        }
        Ok(self.writer.submit(request, lists).await?)
    }

    /// The hive with a queue that receives only one job's messages. `None` on a stack, whose
    /// functions do the work.
    pub fn hive_for(&self, job: &JobId) -> Option<Hive> {
        let queue = self.local.as_ref()?.queue(Some(job.clone()));
        Some(Hive { queue, ..self.hive.clone() })
    }

    /// Starts on one job's work, if that is this process's to do.
    pub fn work_on(&self, job: &JobId) -> Option<Worker> {
        self.hive_for(job).map(Worker::start)
    }
}

pub fn allows_private() -> bool {
    std::env::var_os("HONEYBEE_ALLOW_PRIVATE").is_some_and(|value| value == "1")
}

/// Returns the limit. macOS starts programs with 256.
pub fn raise_descriptor_limit() -> usize {
    const WANTED: u64 = 4096;
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    let (current, raised) = (current.unwrap_or(WANTED), maximum.unwrap_or(WANTED).min(WANTED));
    let is_raised = current < raised
        && setrlimit(Resource::Nofile, Rlimit { current: Some(raised), maximum }).is_ok();
    (if is_raised { raised } else { current }) as usize
}
