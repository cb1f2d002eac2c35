//! Stores watches and their firings.

use std::ops::Range;

use base::privacy::{ForgetMode, Redactor, TextPattern, stored_text};
use base::store::{from_json, list, to_json};
use protocol::{WallTime, WatchFiring, WatchId};
use rusqlite::{Connection, Result, Row};

use super::spec::WatchSpec;

const MAX_FIRINGS: i64 = 1000;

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

pub fn insert_firing(db: &Connection, firing: &WatchFiring) -> Result<()> {
    let WatchFiring { id, screen, description, at, time, sighting } = firing;
    let text = sighting.text.as_deref().map(Redactor::text);
    let row = (id, screen, Redactor::text(description), at, time, text, to_json(&sighting.region));
    db.execute("INSERT INTO watch_firings VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)", row)?;
    db.execute("DELETE FROM watch_firings WHERE id <= last_insert_rowid() - ?", [MAX_FIRINGS]).map(drop)
}

/// Returns the firings, newest first.
pub fn firings(db: &Connection) -> Result<Vec<WatchFiring>> {
    let read = |row: &Row<'_>| {
        let sighting = protocol::Sighting { text: row.get(5)?, region: from_json(row, 6)? };
        Ok(WatchFiring {
            id: row.get(0)?,
            screen: row.get(1)?,
            description: row.get(2)?,
            at: row.get(3)?,
            time: row.get(4)?,
            sighting,
        })
    };
    list(
        db,
        "SELECT watch, screen, description, at, time, text, region FROM watch_firings ORDER BY id DESC",
        [],
        read,
    )
}

/// Deletes the firings of `span`, or those of them that hold `text`, and returns their number.
pub fn forget_firings(
    db: &Connection,
    span: &Range<WallTime>,
    text: Option<&TextPattern>,
    mode: ForgetMode,
) -> Result<usize> {
    let select = "SELECT id FROM watch_firings WHERE time >= ? AND time < ?";
    let mut ids: Vec<i64> = list(db, select, [span.start, span.end], |row| row.get(0))?;
    if let Some(text) = text {
        let holding = stored_text::WATCH_FIRINGS.find(db, text)?;
        ids.retain(|id| holding.contains(id));
    }
    for id in ids.iter().filter(|_| mode == ForgetMode::Delete) {
        db.execute("DELETE FROM watch_firings WHERE id = ?", [id])?;
    }
    Ok(ids.len())
}
