//! What a [`Store`] must do.

use std::fmt::Debug;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures::StreamExt;
use honeybee_core::ids::JobId;
use honeybee_core::ports::Placed::{Created, Taken};
use honeybee_core::ports::{Draft, Label, MAX_OBJECTS, Placed, Stat, Store};
use honeybee_core::{Error, Result, keys};

use crate::{RIVALS, race, sole_winner, unique_id};

/// The store must be able to keep marks.
pub async fn store(store: Arc<dyn Store>) {
    let fresh = || Shelf { store: store.clone(), owner: unique_id() };
    an_absent_object_is_missing(fresh()).await;
    a_read_is_cut_short_at_the_end(fresh()).await;
    an_object_is_never_replaced(fresh()).await;
    only_the_replacing_view_replaces(fresh()).await;
    any_name_reads_back_and_has_an_address(fresh()).await;
    a_draft_is_unseen_until_it_is_finished(fresh()).await;
    an_object_has_only_the_counted_parts_as_last_written(fresh()).await;
    a_draft_outlives_a_taken_name(fresh()).await;
    an_abandoned_draft_is_missing(fresh()).await;
    a_sweep_spares_objects_and_other_owners(fresh(), fresh()).await;
    one_of_many_writers_wins_whole(fresh()).await;
    one_of_many_drafts_wins_whole(fresh()).await;
    a_list_is_in_key_order_from_any_start(fresh()).await;
    lists_and_deletes_work_in_full_pages(fresh()).await;
}

/// The objects of one job.
#[derive(Clone)]
struct Shelf {
    store: Arc<dyn Store>,
    owner: JobId,
}

impl Shelf {
    fn key(&self, name: &str) -> String {
        keys::work(&self.owner) + name
    }

    async fn put(&self, name: &str, body: impl Into<Bytes>) -> Placed {
        self.store.put(&self.key(name), body.into(), &Label::default()).await.unwrap()
    }

    async fn read(&self, name: &str) -> Result<Bytes> {
        self.store.read(&self.key(name), 0..u64::MAX).await
    }

    async fn stat(&self, name: &str) -> Option<Stat> {
        self.store.stat(&self.key(name)).await.unwrap()
    }

    async fn list(&self, prefix: &str, after: Option<&str>) -> Vec<String> {
        let (root, after) = (self.key(""), after.map(|name| self.key(name)));
        let keys = self.store.list(&self.key(prefix), after.as_deref()).await.unwrap();
        keys.iter().map(|key| key.strip_prefix(&root).unwrap().to_owned()).collect()
    }

    /// A draft with one part.
    async fn draft(&self, name: &str, part: impl Into<Bytes>) -> Draft {
        let mut draft = self.store.begin(&self.key(name), &self.owner, &marked()).await.unwrap();
        assert_eq!((draft.parts, draft.size), (0, 0));
        draft.append(&*self.store, &self.key(name), part.into()).await.unwrap();
        draft
    }

    async fn finish(&self, name: &str, draft: &Draft) -> Result<Placed> {
        self.store.finish(&self.key(name), draft, &marked()).await
    }

    fn full_part(&self, parts: u32, byte: u8) -> Bytes {
        vec![byte; self.store.part_size(parts)].into()
    }
}

/// The longest mark, and one that is not text.
fn marked() -> Label {
    let mark = Some((0..=255).step_by(4).collect());
    Label { content_type: Some("text/plain".into()), mark, modified: None }
}

#[track_caller]
fn assert_missing(result: Result<impl Debug>) {
    assert!(matches!(result, Err(Error::Missing(_))), "expected Missing: {result:?}");
}

async fn an_absent_object_is_missing(s: Shelf) {
    assert_eq!(s.list("", None).await, [""; 0]);
    assert_eq!(s.put("folder/a", "a").await, Created);
    for name in ["absent", "folder", "folder/a/below"] {
        assert_missing(s.read(name).await);
        assert_eq!(s.stat(name).await, None);
        s.store.delete(&[s.key(name)]).await.unwrap();
    }
    s.store.delete(&[]).await.unwrap();
    assert_eq!(s.list("", None).await, ["folder/a"]);
}

async fn a_read_is_cut_short_at_the_end(s: Shelf) {
    assert_eq!(s.put("digits", "0123456789").await, Created);
    for (range, expected) in [(2..5, "234"), (8..99, "89"), (4..4, ""), (10..12, ""), (50..60, "")]
    {
        assert_eq!(s.store.read(&s.key("digits"), range).await.unwrap(), expected);
    }
    assert_eq!(s.put("empty", "").await, Created);
    assert_eq!(s.read("empty").await.unwrap(), "");
    assert_eq!(s.stat("empty").await, Some(Stat { size: 0, mark: None }));
}

async fn an_object_is_never_replaced(s: Shelf) {
    assert_eq!(s.store.put(&s.key("a"), "first".into(), &marked()).await.unwrap(), Created);
    assert_eq!(s.put("a", "the second").await, Taken);
    s.store.sync().await.unwrap();
    assert_eq!(s.read("a").await.unwrap(), "first");
    assert_eq!(s.stat("a").await, Some(Stat { size: 5, mark: marked().mark }));

    s.store.delete(&[s.key("a")]).await.unwrap();
    assert_eq!(s.put("a", "third").await, Created);
}

async fn only_the_replacing_view_replaces(shelf: Shelf) {
    let replacing = Shelf { store: shelf.store.replacing(), ..shelf.clone() };
    for body in ["first", "second"] {
        assert_eq!(replacing.put("a", body).await, Created);
        assert_eq!(shelf.read("a").await.unwrap(), body);
    }
    let draft = replacing.draft("a", "third").await;
    assert_eq!(shelf.read("a").await.unwrap(), "second");
    assert_eq!(replacing.finish("a", &draft).await.unwrap(), Created);
    assert_eq!(shelf.put("a", "fourth").await, Taken);
    assert_eq!(shelf.read("a").await.unwrap(), "third");
    assert_eq!(shelf.list("", None).await, ["a"]);
}

async fn any_name_reads_back_and_has_an_address(s: Shelf) {
    let name = "蜂 a+b/%2F&c=d#e..f";
    assert_eq!(s.put(name, "body").await, Created);
    assert_eq!(s.read(name).await.unwrap(), "body");
    assert_eq!(s.list("", None).await, [name]);
    assert!(s.store.address(&s.key(name)).ends_with(&s.key(name)));
    if let Some(url) = s.store.upload_url(&s.key("up"), Duration::from_secs(60)).await.unwrap() {
        assert!(url.starts_with("http") && url.contains(&s.key("up")), "{url}");
    }
}

async fn a_draft_is_unseen_until_it_is_finished(s: Shelf) {
    let parts = [s.full_part(0, 1), s.full_part(1, 2), "end".into()];
    let mut draft = s.draft("a", parts[0].clone()).await;
    for part in &parts[1..] {
        draft.append(&*s.store, &s.key("a"), part.clone()).await.unwrap();
    }
    assert_missing(s.read("a").await);
    assert_eq!(s.stat("a").await, None);
    assert_eq!(s.list("", None).await, [""; 0]);

    assert_eq!(s.finish("a", &draft).await.unwrap(), Created);
    assert!(s.read("a").await.unwrap() == parts.concat(), "the parts were not joined in order");
    assert_eq!(s.stat("a").await, Some(Stat { size: draft.size, mark: marked().mark }));
    assert_missing(s.store.put_part(&s.key("a"), &draft, "more".into()).await);
}

async fn an_object_has_only_the_counted_parts_as_last_written(s: Shelf) {
    let key = s.key("a");
    let mut draft = s.draft("a", s.full_part(0, 1)).await;
    let mut ahead = draft.clone();
    ahead.append(&*s.store, &key, s.full_part(1, 2)).await.unwrap();
    ahead.append(&*s.store, &key, "never counted".into()).await.unwrap();

    draft.append(&*s.store, &key, "end".into()).await.unwrap();
    assert_eq!(s.finish("a", &draft).await.unwrap(), Created);
    let expected = [s.full_part(0, 1), "end".into()].concat();
    assert!(s.read("a").await.unwrap() == expected, "an earlier try shows in the object");
    assert_missing(s.store.put_part(&key, &draft, "more".into()).await);
}

async fn a_draft_outlives_a_taken_name(s: Shelf) {
    let draft = s.draft("a", "late").await;
    assert_eq!(s.put("a", "first").await, Created);
    assert_eq!(s.finish("a", &draft).await.unwrap(), Taken);
    assert_eq!(s.read("a").await.unwrap(), "first");

    s.store.delete(&[s.key("a")]).await.unwrap();
    assert_eq!(s.finish("a", &draft).await.unwrap(), Created);
    assert_eq!(s.read("a").await.unwrap(), "late");
}

async fn an_abandoned_draft_is_missing(s: Shelf) {
    let draft = s.draft("a", "part").await;
    s.store.abandon(&s.key("a"), &draft).await.unwrap();
    s.store.abandon(&s.key("a"), &draft).await.unwrap();
    assert_missing(s.store.put_part(&s.key("a"), &draft, "more".into()).await);
    assert_missing(s.finish("a", &draft).await);
    assert_eq!(s.stat("a").await, None);
}

async fn a_sweep_spares_objects_and_other_owners(s: Shelf, other: Shelf) {
    assert_eq!(s.put("kept", "kept").await, Created);
    s.draft("left", "left").await;
    let theirs = other.draft("a", "theirs").await;
    s.store.sweep(&s.owner).await.unwrap();
    assert_eq!(s.list("", None).await, ["kept"]);
    assert_eq!(other.finish("a", &theirs).await.unwrap(), Created);
}

fn body_of(rival: usize) -> Bytes {
    vec![rival as u8; 300_000 + rival].into()
}

async fn one_of_many_writers_wins_whole(s: Shelf) {
    let outcomes = race(|rival| {
        let s = s.clone();
        async move {
            let placed = s.put("new/folder/a", body_of(rival)).await;
            s.store.sync().await.unwrap();
            placed
        }
    });
    let winner = sole_winner(&outcomes.await, Created);
    assert!(s.read("new/folder/a").await.unwrap() == body_of(winner), "a loser's bytes show");
}

async fn one_of_many_drafts_wins_whole(s: Shelf) {
    let mut drafts = Vec::new();
    for rival in 0..RIVALS {
        drafts.push(s.draft("a", s.full_part(0, rival as u8)).await);
    }
    let outcomes = race(|rival| {
        let (s, draft) = (s.clone(), drafts[rival].clone());
        async move {
            let placed = s.finish("a", &draft).await.unwrap();
            s.store.abandon(&s.key("a"), &draft).await.unwrap();
            placed
        }
    });
    let winner = sole_winner(&outcomes.await, Created);
    assert!(s.read("a").await.unwrap() == s.full_part(0, winner as u8), "a loser's bytes show");
}

async fn a_list_is_in_key_order_from_any_start(s: Shelf) {
    // `.` sorts before `/` and `0` after it, so a walk of folders by name gets this wrong.
    let names = [".dot", "a.txt", "a/b/c", "a/d", "a0", "b"];
    for name in names.into_iter().rev() {
        assert_eq!(s.put(name, name).await, Created);
    }
    assert_eq!(s.list("", None).await, names);
    for (place, name) in names.into_iter().enumerate() {
        assert_eq!(s.list("", Some(name)).await, names[place + 1..]);
    }
    assert_eq!(s.list("a/", None).await, ["a/b/c", "a/d"]);
    assert_eq!(s.list("a/", Some("a/c")).await, ["a/d"]);
    assert_eq!(s.list("b/", None).await, [""; 0]);

    let from_the_top = s.store.list("", Some(&s.key("a0"))).await.unwrap();
    assert_eq!(from_the_top.first(), Some(&s.key("b")));
}

async fn lists_and_deletes_work_in_full_pages(s: Shelf) {
    let names: Vec<_> = (0..=MAX_OBJECTS).map(|n| format!("{}/{n:04}", n / 300)).collect();
    futures::stream::iter(&names)
        .for_each_concurrent(RIVALS, |name| async { assert_eq!(s.put(name, "").await, Created) })
        .await;
    s.store.sync().await.unwrap();
    let (page, rest) = names.split_at(MAX_OBJECTS);
    assert_eq!(s.list("", None).await, page);
    assert_eq!(s.list("", page.last().map(String::as_str)).await, rest);

    s.store.delete(&page.iter().map(|name| s.key(name)).collect::<Vec<_>>()).await.unwrap();
    assert_eq!(s.list("", None).await, rest);
}
