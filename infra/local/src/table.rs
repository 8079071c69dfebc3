//! The table, in SQLite.

use async_trait::async_trait;
use honeybee_core::Result;
use honeybee_core::ports::{Item, Key, Order, Revision, Table, Write, Written};
use rusqlite::{Connection, OptionalExtension, Row, params};

use crate::database::{Database, Outlast};

pub struct SqliteTable {
    database: Database,
}

impl SqliteTable {
    pub fn new(database: Database) -> Self {
        Self { database }
    }
}

#[async_trait]
impl Table for SqliteTable {
    async fn get(&self, key: &Key) -> Result<Option<Item>> {
        self.database.read(|connection| get(connection, key)).await
    }

    async fn list(
        &self,
        partition: &str,
        order: Order,
        after: Option<&str>,
        limit: usize,
    ) -> Result<Vec<Item>> {
        // A condition that may be void would keep SQLite from seeking to `after`.
        let range = match (order, after) {
            (Order::Ascending, None) => "ORDER BY sort",
            (Order::Ascending, Some(_)) => "AND sort > ?2 ORDER BY sort",
            (Order::Descending, None) => "ORDER BY sort DESC",
            (Order::Descending, Some(_)) => "AND sort < ?2 ORDER BY sort DESC",
        };
        let sql = format!("SELECT * FROM items WHERE part = ?1 {range} LIMIT ?3");
        let limit = i64::try_from(limit).unwrap_or(i64::MAX);
        let values = (partition, after, limit);
        self.database
            .read(move |connection| {
                connection.prepare_cached(&sql)?.query_map(values, item)?.collect()
            })
            .await
    }

    async fn write(&self, writes: Vec<Write>) -> Result<Written> {
        self.database.write(Outlast::PowerCut, move |connection| apply(connection, &writes)).await
    }

    async fn write_unsynced(&self, writes: Vec<Write>) -> Result<Written> {
        self.database.write(Outlast::Crash, move |connection| apply(connection, &writes)).await
    }
}

fn get(connection: &Connection, key: &Key) -> rusqlite::Result<Option<Item>> {
    connection
        .prepare_cached("SELECT * FROM items WHERE part = ?1 AND sort = ?2")?
        .query_row([&key.partition, &key.sort], item)
        .optional()
}

fn item(row: &Row) -> rusqlite::Result<Item> {
    Ok(Item {
        key: Key { partition: row.get("part")?, sort: row.get("sort")? },
        revision: Revision(row.get::<_, i64>("revision")?.cast_unsigned()),
        body: row.get("body")?,
    })
}

fn apply(connection: &Connection, writes: &[Write]) -> rusqlite::Result<Written> {
    for write in writes {
        let (key, expect) = match write {
            Write::Put { item, expect } => (&item.key, *expect),
            Write::Check { key, expect } => (key, Some(*expect)),
            Write::Delete { .. } => continue,
        };
        if get(connection, key)?.map(|item| item.revision) != expect {
            return Ok(Written::Conflict);
        }
    }
    for write in writes {
        match write {
            Write::Put { item: Item { key, revision, body }, .. } => connection
                .prepare_cached("REPLACE INTO items VALUES (?1, ?2, ?3, ?4)")?
                .execute(params![key.partition, key.sort, revision.0.cast_signed(), body])?,
            Write::Delete { key } => connection
                .prepare_cached("DELETE FROM items WHERE part = ?1 AND sort = ?2")?
                .execute([&key.partition, &key.sort])?,
            Write::Check { .. } => continue,
        };
    }
    Ok(Written::Applied)
}

/// Every command asks this, so SQLite looks into the jobs' items, which is quicker than decoding them.
pub fn jobs_being_deleted(connection: &Connection) -> rusqlite::Result<Vec<String>> {
    connection
        .prepare("SELECT sort FROM items WHERE part = 'jobs' AND body ->> '$.value.deleting'")?
        .query_map([], |row| row.get(0))?
        .collect()
}
