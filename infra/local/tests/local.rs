//! The local adapters against the contract, and against what only a file system can do to them.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;
use std::sync::{Arc, Barrier, Mutex};
use std::time::Duration;

use futures::FutureExt;
use honeybee_core::ids::{JobId, LaneId};
use honeybee_core::message::{Args, Event, Message};
use honeybee_core::ports::{Delivery, Draft, Label, Placed, Queue, Store};
use honeybee_core::settings::Settings;
use honeybee_core::time::{Clock, SystemClock, Timestamp};
use honeybee_core::{Error, FORMAT, Result};
use honeybee_local::{LocalHive, folder};
use tempfile::{TempDir, tempdir};

const HOUR: Duration = Duration::from_secs(3600);

fn hive() -> (TempDir, LocalHive) {
    let dir = tempdir().unwrap();
    let hive = LocalHive::open(dir.path()).unwrap();
    (dir, hive)
}

fn job(number: u64) -> JobId {
    JobId::new(Timestamp::EPOCH, number)
}

fn message(job: JobId) -> Message {
    Message {
        event: Event::Crawl,
        args: Args { job, lane: LaneId(1), step: 1 },
        bee: Default::default(),
    }
}

async fn receive(queue: &dyn Queue) -> Option<Delivery> {
    queue.receive(Event::Crawl, HOUR).await.unwrap()
}

async fn put(store: &dyn Store, key: &str) -> Result<Placed> {
    store.put(key, "body".into(), &Label::default()).await
}

async fn draft(store: &dyn Store, key: &str, owner: &JobId) -> Draft {
    let mut draft = store.begin(key, owner, &Label::default()).await.unwrap();
    draft.append(store, key, "part".into()).await.unwrap();
    draft
}

fn entries(dir: &Path) -> Vec<std::path::PathBuf> {
    fs::read_dir(dir).unwrap().map(|entry| entry.unwrap().path()).collect()
}

#[tokio::test(flavor = "multi_thread")]
async fn the_table_keeps_the_contract() {
    let (_dir, hive) = hive();
    honeybee_contract::table(hive.table()).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn the_queue_keeps_the_contract() {
    let (_dir, hive) = hive();
    honeybee_contract::queue(hive.queue(None)).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn the_store_keeps_the_contract() {
    let (_dir, hive) = hive();
    honeybee_contract::store(hive.store()).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn racing_claims_have_one_winner() {
    let (_dir, local) = hive();
    let hive = local.hive(Settings::local());
    honeybee_contract::claims(hive).await;
}

#[tokio::test]
async fn a_step_that_never_yields_keeps_its_lease() {
    let (_dir, local) = hive();
    // Long enough that no machine is too slow for one heartbeat.
    let hive = local.hive(Settings { lease: Duration::from_secs(30), ..Settings::local() });
    honeybee_contract::a_step_that_never_yields_keeps_its_lease(hive).await;
}

#[test]
fn a_new_hive_is_private_and_ignored_by_git() {
    let scratch = tempdir().unwrap();
    let dir = scratch.path().join("deep/hive");
    assert!(!LocalHive::exists(&dir));
    LocalHive::open(&dir).unwrap();
    assert!(LocalHive::exists(&dir));
    assert_eq!(fs::metadata(&dir).unwrap().permissions().mode() & 0o777, 0o700);
    assert_eq!(fs::read_to_string(dir.join(".gitignore")).unwrap(), "*\n");
}

#[test]
fn a_hive_among_the_users_files_does_not_hide_them_from_git() {
    let dir = tempdir().unwrap();
    fs::write(dir.path().join("notes.txt"), "").unwrap();
    LocalHive::open(dir.path()).unwrap();
    assert!(!dir.path().join(".gitignore").exists());
}

#[test]
fn many_may_create_one_hive_at_once() {
    for _ in 0..10 {
        let (scratch, start) = (tempdir().unwrap(), Barrier::new(8));
        std::thread::scope(|scope| {
            for _ in 0..8 {
                scope.spawn(|| {
                    start.wait();
                    LocalHive::open(&scratch.path().join("hive")).unwrap();
                });
            }
        });
    }
}

#[test]
fn a_hive_from_a_newer_version_is_refused() {
    let (dir, _) = hive();
    let connection = rusqlite::Connection::open(dir.path().join("hive.db")).unwrap();
    connection.pragma_update(None, "user_version", FORMAT + 1).unwrap();
    assert!(matches!(LocalHive::open(dir.path()), Err(Error::NewerFormat { .. })));
}

#[test]
fn a_damaged_database_is_named() {
    let dir = tempdir().unwrap();
    fs::write(dir.path().join("hive.db"), "no database".repeat(100)).unwrap();
    let opened = LocalHive::open(dir.path());
    assert!(matches!(opened, Err(Error::Damaged { what, .. }) if what.ends_with("hive.db")));
}

#[tokio::test]
async fn a_queue_for_one_job_leaves_the_others_messages() {
    let (_dir, hive) = hive();
    let (own, general) = (hive.queue(Some(job(2))), hive.queue(None));
    for number in [1, 2] {
        own.send(&message(job(number)), Duration::ZERO).await.unwrap();
    }
    assert_eq!(receive(&*own).await.unwrap().message, message(job(2)));
    assert!(receive(&*own).await.is_none());
    assert_eq!(receive(&*general).await.unwrap().message, message(job(1)));
}

/// The machine's clock, less what it has been set back by.
#[derive(Default)]
struct SetBack(Mutex<Duration>);

impl Clock for SetBack {
    fn now(&self) -> Timestamp {
        SystemClock.now() - *self.0.lock().unwrap()
    }
}

#[tokio::test]
async fn time_and_messages_go_on_when_the_clock_is_set_back() {
    let (dir, machine) = (tempdir().unwrap(), Arc::new(SetBack::default()));
    let open =
        || LocalHive::open_with_clock(dir.path(), machine.clone()).unwrap().hive(Settings::local());
    let running = open();
    let before = running.now();
    for number in [1, 2] {
        running.queue.send(&message(job(number)), Duration::from_millis(20)).await.unwrap();
    }
    *machine.0.lock().unwrap() = HOUR;
    for hive in [running, open()] {
        assert!(hive.now() >= before && hive.wall() < before);
        assert!(receive(&*hive.queue).await.is_some());
    }
}

#[tokio::test]
async fn a_receive_that_is_dropped_hides_nothing() {
    let (_dir, hive) = hive();
    let queue = hive.queue(None);
    for polls in 1..=20 {
        queue.send(&message(job(1)), Duration::ZERO).await.unwrap();
        let mut receiving = queue.receive(Event::Crawl, HOUR);
        let mut delivery = None;
        for _ in 0..polls % 4 {
            delivery = delivery.or_else(|| (&mut receiving).now_or_never()?.unwrap());
            tokio::time::sleep(Duration::from_millis(polls / 4)).await;
        }
        drop(receiving);
        for _ in 0..60 {
            if delivery.is_none() {
                delivery = receive(&*queue).await;
            }
        }
        queue.delete(&delivery.expect("the message stayed hidden")).await.unwrap();
    }
}

#[tokio::test]
async fn a_folder_is_made_by_the_first_write_only() {
    let scratch = tempdir().unwrap();
    let root = scratch.path().join("new/out");
    let store = folder(&root).unwrap();
    assert_eq!(store.stat("a").await.unwrap(), None);
    assert_eq!(store.list("", None).await.unwrap(), [""; 0]);
    store.sweep(&job(1)).await.unwrap();
    store.sync().await.unwrap();
    assert!(entries(scratch.path()).is_empty());

    assert_eq!(put(&*store, "a/b").await.unwrap(), Placed::Created);
    store.sync().await.unwrap();
    assert_eq!(fs::read_to_string(root.join("a/b")).unwrap(), "body");
}

#[test]
fn an_address_is_absolute() {
    let address = folder(Path::new("out")).unwrap().address("a");
    assert_eq!(Path::new(&address), std::env::current_dir().unwrap().join("out/a"));
}

#[tokio::test]
async fn whatever_stands_in_the_way_takes_the_name_and_is_unharmed() {
    let scratch = tempdir().unwrap();
    let (root, target) = (scratch.path().join("out"), scratch.path().join("target"));
    fs::create_dir_all(root.join("folder")).unwrap();
    fs::write(root.join("file"), "").unwrap();
    fs::write(&target, "target").unwrap();
    symlink(&target, root.join("link")).unwrap();
    symlink(scratch.path().join("nowhere"), root.join("dangling")).unwrap();

    let (store, too_long) = (folder(&root).unwrap(), "x".repeat(300));
    for key in ["folder", "file/a", "file/a/b", "link", "dangling", "dangling/a", &too_long] {
        assert_eq!(put(&*store, key).await.unwrap(), Placed::Taken, "{key}");
        let draft = draft(&*store, key, &job(1)).await;
        assert_eq!(store.finish(key, &draft, &Label::default()).await.unwrap(), Placed::Taken);
        assert_eq!(store.stat(key).await.unwrap(), None, "{key}");
        assert!(matches!(store.read(key, 0..9).await, Err(Error::Missing(_))), "{key}");
        store.sync().await.unwrap();
    }
    assert_eq!(fs::read_to_string(&target).unwrap(), "target");
    assert_eq!(entries(scratch.path()).len(), 2);
}

#[tokio::test]
async fn a_key_cannot_leave_the_root() {
    let scratch = tempdir().unwrap();
    let outside = scratch.path().join("outside");
    fs::write(&outside, "").unwrap();
    fs::create_dir_all(scratch.path().join("out/a")).unwrap();
    let store = folder(&scratch.path().join("out")).unwrap();
    for key in ["../outside", "a/../../outside", outside.to_str().unwrap(), "", "a//b", "./a"] {
        assert!(put(&*store, key).await.is_err(), "{key}");
        assert!(store.read(key, 0..1).await.is_err(), "{key}");
        assert!(store.delete(&[key.to_owned()]).await.is_err(), "{key}");
    }
    assert!(store.list("../", None).await.is_err());
}

#[tokio::test]
async fn a_root_that_is_a_file_blocks_every_write() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let error = put(&*folder(file.path()).unwrap(), "a").await.unwrap_err();
    assert!(matches!(error, Error::Blocked { .. }), "{error}");
    assert!(error.to_string().contains(file.path().to_str().unwrap()), "{error}");
}

#[tokio::test]
async fn a_draft_that_has_lost_bytes_is_missing() {
    let dir = tempdir().unwrap();
    let store = folder(dir.path()).unwrap();
    let draft = draft(&*store, "a", &job(1)).await;
    fs::write(&entries(dir.path())[0], "p").unwrap();
    assert!(matches!(store.put_part("a", &draft, "x".into()).await, Err(Error::Missing(_))));
    assert!(matches!(store.finish("a", &draft, &Label::default()).await, Err(Error::Missing(_))));
}

#[tokio::test]
async fn a_sweep_and_a_delete_leave_nothing_behind() {
    let dir = tempdir().unwrap();
    let store = folder(dir.path()).unwrap();
    draft(&*store, "a/left", &job(1)).await;
    assert_eq!(put(&*store, "a/b/c").await.unwrap(), Placed::Created);
    assert_eq!(store.list("", None).await.unwrap(), ["a/b/c"]);

    store.sweep(&job(1)).await.unwrap();
    store.delete(&["a/b/c".to_owned()]).await.unwrap();
    assert!(entries(dir.path()).is_empty());
}
