//! Stores which window was in front when each line appeared, where the companion has reported it.
//!
//! One row serves a run of occurrences, and a trigger deletes it with the last of them.

use rusqlite::{Connection, OptionalExtension, Result};

use crate::companion_link::Window;

/// Stores the window of a new occurrence. Calls must come in the order of their ids.
pub fn put(db: &Connection, occurrence: i64, Window { app, title }: &Window) -> Result<()> {
    let extend = "UPDATE timeline_windows SET last = max(last, ?1)
        WHERE first = (SELECT max(first) FROM timeline_windows WHERE first <= ?1) AND app = ?2 AND title = ?3
        AND NOT EXISTS (SELECT 1 FROM timeline_sightings WHERE id > last AND id < ?1)";
    if db.prepare_cached(extend)?.execute((occurrence, app, title))? == 0 {
        db.prepare_cached("REPLACE INTO timeline_windows VALUES (?1, ?1, ?2, ?3)")?
            .execute((occurrence, app, title))?;
    }
    Ok(())
}

pub fn get(db: &Connection, occurrence: i64) -> Result<Option<Window>> {
    let select = "SELECT app, title FROM timeline_windows
        WHERE first = (SELECT max(first) FROM timeline_windows WHERE first <= ?1) AND last >= ?1";
    let window = |row: &rusqlite::Row<'_>| Ok(Window { app: row.get(0)?, title: row.get(1)? });
    db.prepare_cached(select)?.query_row([occurrence], window).optional()
}
