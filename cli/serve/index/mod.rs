//! What makes a job searchable: a temporary SQLite database, caught up from the job's log.
//!
//! The log only grows, so each record is read once. A `retry` takes records back, and so each round
//! gets an index of its own. Nothing here outlives the process.

pub mod hosts;
pub mod records;
pub mod timeline;

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use anyhow::{Context, Result};
use honeybee_core::{Cursor, Hive, Job, JobId};
use parking_lot::Mutex;
use rusqlite::Connection;
use tokio::task::JoinHandle;

use self::timeline::Timeline;

const MAX_INDEXES: usize = 8;
/// How long a request waits for an index to catch up, before it answers from what is there.
const PATIENCE: Duration = Duration::from_millis(400);
const SWEEP_EVERY: Duration = Duration::from_secs(30);
const NO_ROOM: &str = "could not use the job's index. Set TMPDIR to a folder that has room";

/// The indexes of the jobs that were last asked about, the latest last.
#[derive(Default)]
pub struct Indexes(tokio::sync::Mutex<Vec<Arc<Index>>>);

impl Indexes {
    /// Also sees to it that a deleted job's index goes, whoever deleted the job.
    pub fn start(hive: Hive) -> Arc<Self> {
        let indexes = Arc::<Self>::default();
        let swept = indexes.clone();
        tokio::spawn(async move {
            loop {
                tokio::time::sleep(SWEEP_EVERY).await;
                let jobs: Vec<JobId> = swept.0.lock().await.iter().map(|i| i.job.clone()).collect();
                for id in jobs {
                    if let Ok(None) = hive.job(&id).await {
                        swept.0.lock().await.retain(|index| index.job != id);
                    }
                }
            }
        });
        indexes
    }

    pub async fn of(&self, job: &Job) -> Result<Arc<Index>> {
        let mut indexes = self.0.lock().await;
        let known = indexes.extract_if(.., |index| index.job == job.id).next();
        let index = match known.filter(|index| index.round == job.round) {
            Some(index) => index,
            None => Arc::new(Index::new(job).context(NO_ROOM)?),
        };
        if indexes.len() == MAX_INDEXES {
            indexes.remove(0);
        }
        indexes.push(index.clone());
        Ok(index)
    }
}

pub struct Index {
    job: JobId,
    round: u32,
    db: Mutex<Connection>,
    /// How far the log has been read. Whoever reads on holds it.
    cursor: tokio::sync::Mutex<Cursor>,
    records: AtomicU64,
    pub timeline: tokio::sync::Mutex<Timeline>,
}

impl Index {
    fn new(job: &Job) -> rusqlite::Result<Self> {
        let db = Connection::open("")?;
        db.execute_batch("PRAGMA journal_mode = MEMORY; PRAGMA cache_size = -16384")?;
        db.execute_batch(records::SCHEMA)?;
        db.execute_batch(hosts::SCHEMA)?;
        Ok(Self {
            job: job.id.clone(),
            round: job.round,
            db: Mutex::new(db),
            cursor: Default::default(),
            records: AtomicU64::new(0),
            timeline: Default::default(),
        })
    }

    /// Waits until all of the job's records are in.
    pub async fn complete(self: &Arc<Self>, hive: &Hive, job: &Job) -> Result<()> {
        self.catch_up(hive, job).await?
    }

    /// Waits a moment for that, and returns how many are still missing.
    pub async fn refresh(self: &Arc<Self>, hive: &Hive, job: &Job) -> Result<u64> {
        match tokio::time::timeout(PATIENCE, self.catch_up(hive, job)).await {
            Ok(caught_up) => caught_up?.map(|()| 0),
            Err(_) => {
                Ok(job.counts.recorded().saturating_sub(self.records.load(Ordering::Acquire)))
            }
        }
    }

    /// It goes on when its request has gone, so that the next finds the work done.
    fn catch_up(self: &Arc<Self>, hive: &Hive, job: &Job) -> JoinHandle<Result<()>> {
        let (index, hive, job) = (self.clone(), hive.clone(), job.clone());
        tokio::spawn(async move {
            let mut cursor = index.cursor.lock().await;
            while !cursor.is_at_end_of(&job) {
                let (start, mut end) = (*cursor, *cursor);
                let page = hive.records(&job, &mut end).await?;
                let added = index.transact(move |db| {
                    records::add(db, &page, start)?;
                    hosts::add(db, page.len())?;
                    Ok(page.len() as u64)
                });
                index.records.fetch_add(added.await?, Ordering::Release);
                *cursor = end;
            }
            Ok(())
        })
    }

    /// Runs `work` as one transaction, on a thread that may block.
    pub async fn transact<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce(&Connection) -> rusqlite::Result<T> + Send + 'static,
    ) -> Result<T> {
        let index = self.clone();
        let done = tokio::task::spawn_blocking(move || {
            let mut db = index.db.lock();
            let transaction = db.transaction()?;
            let value = work(&transaction)?;
            transaction.commit().map(|()| value)
        });
        done.await?.context(NO_ROOM)
    }
}
