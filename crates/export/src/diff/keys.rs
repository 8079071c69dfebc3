//! How one job's rows differ from another's, matched by `--key` on whichever page they are.
//!
//! A key that the new job lacks is in *doubt* if that job did not get a sure look at the row's page.
//! A row of a list may also have moved, so it is in doubt as well if the job missed any list. Only
//! the keys beyond doubt are gone.

use std::pin::pin;

use futures::TryStreamExt;
use honeybee_core::caveat::Caveat;
use honeybee_core::compare::digest_of_row;
use honeybee_core::row::DETAIL_URL;
use honeybee_core::{Hive, Job, Spec};
use rusqlite::Connection;
use serde_json::Value;

use super::pages::{NEW_PAGES_THAT_FAILED, ran_out_of_links};
use crate::rows::{Row, Rows, Values};
use crate::{Filter, Result, scratch};

/// The shape of the tables `old_rows` and `new_rows`. A row that lacks its details has null for
/// them, and one with no key is there only to tell of its link.
const ROWS: &str = "(
    key TEXT UNIQUE, page TEXT, url TEXT, is_listed INT, link TEXT,
    fields TEXT, digest BLOB, detail TEXT, detail_digest BLOB
)";

const SCHEMA: &str = "
    CREATE TABLE doubted_keys (key TEXT PRIMARY KEY) WITHOUT ROWID;

    -- Old pages of which the new job saw nothing, a part, or another page such as a login.
    CREATE VIEW unsure AS SELECT key FROM unjudged
    UNION SELECT key FROM new WHERE is_cut
    UNION SELECT key FROM new JOIN old USING (key)
        WHERE new.final_key IS NOT old.final_key AND new.final_key IS NOT NULL";

const MISSED_LISTS: &str = "old_rows WHERE is_listed AND page IN unsure";

/// Any of these could be the row of an old key, if that key is a detail field.
const ROWS_THAT_MAY_HAVE_LOST_THEIR_KEY: &str =
    "new_rows WHERE key IS NULL AND link IS NOT NULL AND detail IS NULL";

const DOUBT: &str = "
    INSERT INTO doubted_keys SELECT key FROM old_rows
    WHERE key IS NOT NULL AND NOT EXISTS (SELECT 1 FROM new_rows WHERE new_rows.key = old_rows.key)
        AND (page IN unsure OR (is_listed AND ?))";

const CARRY: &str = "
    UPDATE new_rows SET (detail, detail_digest) =
        (SELECT detail, detail_digest FROM old_rows WHERE old_rows.key = new_rows.key)
    WHERE detail IS NULL;
    DELETE FROM old_rows WHERE key IS NULL OR key NOT IN doubted_keys;
    INSERT INTO old_rows SELECT * FROM new_rows;
    DELETE FROM new_rows;
    DELETE FROM doubted_keys";

/// Details count only where both rows have them: a comparison with null is not true.
const DIFFERENCES: &str = "
    SELECT b.url, iif(a.key IS NULL, 'added', 'changed'), b.key, a.fields, a.detail, b.fields, b.detail
    FROM new_rows AS b LEFT JOIN old_rows AS a ON a.key = b.key
    WHERE b.key IS NOT NULL AND (a.digest IS NOT b.digest OR a.detail_digest != b.detail_digest)
    UNION ALL
    SELECT a.url, 'gone', a.key, a.fields, a.detail, NULL, NULL
    FROM old_rows AS a LEFT JOIN new_rows AS b ON a.key = b.key
    WHERE a.key IS NOT NULL AND b.key IS NULL AND a.key NOT IN doubted_keys
    ORDER BY 3";

pub fn create(db: &Connection) -> Result<()> {
    db.execute_batch(&format!("CREATE TABLE old_rows {ROWS}; CREATE TABLE new_rows {ROWS}"))?;
    Ok(db.execute_batch(SCHEMA)?)
}

/// Adds the job's rows to one side. Returns what is amiss with them.
pub async fn add(
    db: &mut Connection,
    side: &str,
    hive: &Hive,
    job: &Job,
    key: &str,
) -> Result<Vec<Caveat>> {
    let spec: Spec = job.spec.read(hive).await?;
    let rows = Rows::read(hive, job, &spec, Some(key), Filter::default()).await?;
    let sql = format!("INSERT INTO {side}_rows VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)");
    let mut stream = pin!(rows.stream());
    while let Some(row) = stream.try_next().await? {
        let Row { page, url, is_listed, key, fields, detail, .. } = row;
        let link = fields.get(DETAIL_URL).and_then(Value::as_str).map(scratch::key);
        let stored = |values: &Values| (scratch::json(values), digest_of_row(values));
        let (fields, digest) = stored(&fields);
        let (detail, detail_digest) = detail.ok().as_ref().map(stored).unzip();
        db.prepare_cached(&sql)?.execute((
            key,
            page,
            url,
            is_listed,
            link,
            fields,
            digest,
            detail,
            detail_digest,
        ))?;
    }
    Ok(rows.caveats)
}

/// Finds the keys that are in doubt, once the pages have been judged.
pub fn judge(db: &Connection, new: &Job) -> Result<()> {
    if scratch::count(db, "old_rows")? == 0 {
        return Ok(());
    }
    let unknown_lists = format!(
        "{NEW_PAGES_THAT_FAILED} AND key NOT IN (SELECT link FROM new_rows WHERE link IS NOT NULL)"
    );
    let mut has_missed_a_list = !ran_out_of_links(new);
    for rows in [MISSED_LISTS, &unknown_lists, ROWS_THAT_MAY_HAVE_LOST_THEIR_KEY] {
        has_missed_a_list |= scratch::count(db, rows)? > 0;
    }
    db.execute(DOUBT, [has_missed_a_list])?;
    Ok(())
}

/// Makes the new side the old one, with all that it left unjudged.
pub fn carry(db: &Connection) -> Result<()> {
    Ok(db.execute_batch(CARRY)?)
}

/// Adds the differences, sorted by key. Returns how many rows are unjudged.
pub fn conclude(db: &Connection) -> Result<u64> {
    let mut add =
        db.prepare("INSERT INTO differences (url, change, key, old, new) VALUES (?, ?, ?, ?, ?)")?;
    let mut select = db.prepare(DIFFERENCES)?;
    let mut rows = select.query([])?;
    while let Some(row) = rows.next()? {
        let text = |column| row.get::<_, Option<String>>(column);
        let (old, new) = (joined(text(3)?, text(4)?), joined(text(5)?, text(6)?));
        add.execute((text(0)?, text(1)?, text(2)?, old, new))?;
    }
    Ok(scratch::count(db, "doubted_keys")?.unsigned_abs())
}

fn joined(fields: Option<String>, detail: Option<String>) -> Option<String> {
    let mut row: Values = scratch::from_json(&fields?);
    row.extend(detail.as_deref().map(scratch::from_json::<Values>).unwrap_or_default());
    Some(scratch::json(&row))
}
