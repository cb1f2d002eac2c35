//! Stores watches.

use base::store::{from_json, list, to_json};
use protocol::WatchId;
use rusqlite::{Connection, Result};

use super::spec::WatchSpec;

/// Returns each watch, and whether it is armed.
pub fn load(db: &Connection) -> Result<Vec<(WatchId, WatchSpec, bool)>> {
    let select = "SELECT id, terms, is_armed, regex, image, coalesce(region, 'null')
        FROM watches LEFT JOIN watch_details ON watch = id ORDER BY id";
    list(db, select, [], |row| {
        let spec = WatchSpec {
            regex: row.get(3)?,
            image: row.get(4)?,
            region: from_json(row, 5)?,
            ..from_json(row, 1)?
        };
        Ok((row.get(0)?, spec, row.get(2)?))
    })
}

/// Returns `None` if there are `limit` watches already.
pub fn insert(db: &Connection, mut spec: WatchSpec, is_armed: bool, limit: usize) -> Result<Option<WatchId>> {
    let (regex, image, region) = (spec.regex.take(), spec.image.take(), spec.region.take());
    let insert = "INSERT INTO watches SELECT NULL, ?, ? WHERE (SELECT count(*) FROM watches) < ?";
    if db.execute(insert, (to_json(&spec), is_armed, limit as i64))? == 0 {
        return Ok(None);
    }
    let id = WatchId(db.last_insert_rowid());
    db.execute(
        "INSERT INTO watch_details VALUES (?, ?, ?, ?)",
        (id, regex, image, region.map(|it| to_json(&it))),
    )?;
    Ok(Some(id))
}

/// Returns whether there was such a watch.
pub fn delete(db: &Connection, id: WatchId) -> Result<bool> {
    Ok(db.execute("DELETE FROM watches WHERE id = ?", [id])? > 0)
}

pub fn set_armed(db: &Connection, id: WatchId, is_armed: bool) -> Result<()> {
    db.execute("UPDATE watches SET is_armed = ? WHERE id = ?", (is_armed, id)).map(drop)
}
