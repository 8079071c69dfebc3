//! What a [`Table`] must do.

use std::sync::Arc;

use honeybee_core::ports::Order::{Ascending, Descending};
use honeybee_core::ports::Written::{Applied, Conflict};
use honeybee_core::ports::{
    Item, Key, MAX_ITEM_BYTES, MAX_WRITES, Revision, Table, Write, Written,
};

use crate::{RIVALS, race, sole_winner, unique_id};

pub async fn table(table: Arc<dyn Table>) {
    let fresh = || Partition { table: table.clone(), name: format!("contract/{}", unique_id()) };
    a_put_applies_only_at_the_expected_revision(fresh()).await;
    any_revision_and_any_text_read_back(fresh()).await;
    a_check_holds_a_transaction_and_changes_nothing(fresh()).await;
    a_delete_needs_no_item(fresh()).await;
    the_largest_transaction_applies_whole_or_not_at_all(fresh()).await;
    a_list_keeps_its_order_start_and_limit(fresh()).await;
    a_list_of_the_largest_items_is_not_cut_short(fresh()).await;
    one_of_many_creators_wins(fresh()).await;
    racing_transactions_lose_no_update(fresh()).await;
}

#[derive(Clone)]
struct Partition {
    table: Arc<dyn Table>,
    name: String,
}

impl Partition {
    fn key(&self, sort: &str) -> Key {
        Key { partition: self.name.clone(), sort: sort.to_owned() }
    }

    fn item(&self, sort: &str, revision: u64) -> Item {
        Item {
            key: self.key(sort),
            revision: Revision(revision),
            body: format!("{sort}{revision}"),
        }
    }

    fn put(&self, sort: &str, revision: u64, expect: Option<u64>) -> Write {
        Write::Put { item: self.item(sort, revision), expect: expect.map(Revision) }
    }

    async fn write(&self, writes: impl IntoIterator<Item = Write>) -> Written {
        self.table.write(writes.into_iter().collect()).await.unwrap()
    }

    async fn get(&self, sort: &str) -> Option<Item> {
        self.table.get(&self.key(sort)).await.unwrap()
    }

    async fn all(&self) -> Vec<Item> {
        self.table.list(&self.name, Ascending, None, 1000).await.unwrap()
    }
}

async fn a_put_applies_only_at_the_expected_revision(p: Partition) {
    assert_eq!(p.write([p.put("a", 1, Some(9))]).await, Conflict);
    assert_eq!(p.get("a").await, None);
    assert_eq!(p.write([p.put("a", 2, None)]).await, Applied);
    assert_eq!(p.write([p.put("a", 3, None)]).await, Conflict);
    assert_eq!(p.write([p.put("a", 4, Some(9))]).await, Conflict);
    assert_eq!(p.get("a").await, Some(p.item("a", 2)));
    assert_eq!(p.write([p.put("a", 5, Some(2))]).await, Applied);
    assert_eq!(p.get("a").await, Some(p.item("a", 5)));
}

async fn any_revision_and_any_text_read_back(p: Partition) {
    let mut expect = None;
    for (revision, body) in [(0, "0012"), (u64::MAX, "\"'\\\n蜂🐝"), (u64::MAX - 1, "{}")] {
        let item = Item { body: body.to_owned(), ..p.item("bücher.example:8080", revision) };
        assert_eq!(p.write([Write::Put { item: item.clone(), expect }]).await, Applied);
        expect = Some(item.revision);
        assert_eq!(p.get(&item.key.sort).await, Some(item));
    }
}

async fn a_check_holds_a_transaction_and_changes_nothing(p: Partition) {
    let check = |sort, revision| Write::Check { key: p.key(sort), expect: Revision(revision) };
    assert_eq!(p.write([p.put("a", 1, None)]).await, Applied);
    assert_eq!(p.write([check("a", 1)]).await, Applied);
    assert_eq!(p.write([check("a", 9)]).await, Conflict);
    assert_eq!(p.write([p.put("b", 2, None), check("a", 9)]).await, Conflict);
    assert_eq!(p.write([p.put("b", 3, None), check("absent", 1)]).await, Conflict);
    assert_eq!(p.write([p.put("b", 4, None), check("a", 1)]).await, Applied);
    assert_eq!(p.all().await, [p.item("a", 1), p.item("b", 4)]);
}

async fn a_delete_needs_no_item(p: Partition) {
    let delete = |sort| Write::Delete { key: p.key(sort) };
    assert_eq!(p.write([delete("a")]).await, Applied);
    assert_eq!(p.write([p.put("a", 1, None), p.put("b", 2, None)]).await, Applied);
    assert_eq!(p.write([delete("a"), p.put("b", 3, None)]).await, Conflict);
    assert_eq!(p.get("a").await, Some(p.item("a", 1)));
    assert_eq!(p.write([delete("a"), delete("absent")]).await, Applied);
    assert_eq!(p.all().await, [p.item("b", 2)]);
}

async fn the_largest_transaction_applies_whole_or_not_at_all(p: Partition) {
    let creations = |count| (0..count).map(|n| p.put(&format!("{n:03}"), 1, None)).collect();
    let mut doomed: Vec<_> = creations(MAX_WRITES - 1);
    doomed.push(p.put("last", 1, Some(9)));
    assert_eq!(p.write(doomed).await, Conflict);
    assert_eq!(p.all().await, []);
    assert_eq!(p.write(creations(MAX_WRITES)).await, Applied);
    assert_eq!(p.all().await.len(), MAX_WRITES);
}

async fn a_list_keeps_its_order_start_and_limit(p: Partition) {
    let neighbour = Partition { name: format!("{}0", p.name), ..p.clone() };
    assert_eq!(p.write([neighbour.put("a", 1, None)]).await, Applied);
    assert_eq!(p.write(["a", "9", "c", "B", "10"].map(|sort| p.put(sort, 1, None))).await, Applied);
    for (order, after, limit, expected) in [
        (Ascending, None, 9, "10 9 B a c"),
        (Ascending, None, 2, "10 9"),
        (Ascending, Some("9"), 2, "B a"),
        (Ascending, Some("b"), 9, "c"),
        (Ascending, Some("c"), 9, ""),
        (Descending, None, usize::MAX, "c a B 9 10"),
        (Descending, Some("a"), 2, "B 9"),
        (Descending, Some("b"), 1, "a"),
    ] {
        let items = p.table.list(&p.name, order, after, limit).await.unwrap();
        let expected: Vec<_> = expected.split_whitespace().map(|sort| p.item(sort, 1)).collect();
        assert_eq!(items, expected, "{limit} items {order:?} after {after:?}");
    }
}

/// Together they are more than DynamoDB gives in one page.
async fn a_list_of_the_largest_items_is_not_cut_short(p: Partition) {
    let large = |sort| Item { body: "x".repeat(MAX_ITEM_BYTES), ..p.item(sort, 1) };
    let items = ["a", "b", "c", "d", "e"].map(large);
    for item in items.clone() {
        assert_eq!(p.write([Write::Put { item, expect: None }]).await, Applied);
    }
    assert!(p.all().await == items, "large items were left out or changed");
}

async fn one_of_many_creators_wins(p: Partition) {
    let outcomes = race(|rival| {
        let p = p.clone();
        async move { p.write([p.put("a", rival as u64, None)]).await }
    });
    let winner = sole_winner(&outcomes.await, Applied);
    assert_eq!(p.get("a").await, Some(p.item("a", winner as u64)));
}

/// Each rival adds one to two counters, of which it has read both.
async fn racing_transactions_lose_no_update(p: Partition) {
    async fn raised(p: &Partition, sort: &str) -> Write {
        let old = p.get(sort).await;
        let count = old.as_ref().map_or(0, |item| item.body.parse::<usize>().unwrap());
        let item = Item { body: (count + 1).to_string(), ..p.item(sort, rand::random()) };
        Write::Put { item, expect: old.map(|item| item.revision) }
    }
    race(|_| {
        let p = p.clone();
        async move {
            while p.write([raised(&p, "a").await, raised(&p, "b").await]).await == Conflict {}
        }
    })
    .await;
    let counts: Vec<_> = p.all().await.into_iter().map(|item| item.body).collect();
    assert_eq!(counts, [RIVALS.to_string(), RIVALS.to_string()]);
}
