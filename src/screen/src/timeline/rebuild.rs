//! Forgets a large part of the timeline at once, by building its index anew from the texts that stay.
//!
//! [`rows::forget`] erases each term from the index by rewriting a page, which takes minutes for a week of lines.

use std::ops::Range;

use base::text::terms;
use protocol::WallTime;
use rusqlite::{Connection, Result};

use super::rows;

/// Erasing one line from the index takes as long as indexing about this many.
const ERASURE_COST: i64 = 64;

/// Returns the number of occurrences that were deleted. That is 0 if they are too few to be worth it.
pub fn forget(db: &Connection, span: &Range<WallTime>) -> Result<usize> {
    if rows::count(db, span)? as i64 * ERASURE_COST <= rows::totals(db)?.texts {
        return Ok(0);
    }
    rows::forget_frames(db, span, i64::MAX)?;
    let delete = format!("DELETE FROM timeline_sightings WHERE id IN ({})", rows::latest_ids_during());
    let deleted = db.execute(&delete, (span.start, span.end, i64::MAX))?;
    db.execute_batch(
        "DELETE FROM timeline_texts WHERE id NOT IN (SELECT text_id FROM timeline_sightings);
        INSERT INTO timeline_index (timeline_index) VALUES ('delete-all')",
    )?;
    index_every_text(db)?;
    db.execute_batch(
        "CREATE VIRTUAL TABLE temp.indexed_terms USING fts5vocab (main, timeline_index, row);
        DELETE FROM timeline_terms WHERE term NOT IN (SELECT term FROM indexed_terms);
        DROP TABLE indexed_terms",
    )?;
    Ok(deleted)
}

fn index_every_text(db: &Connection) -> Result<()> {
    let mut select = db.prepare("SELECT id, text FROM timeline_texts ORDER BY id")?;
    let mut texts = select.query([])?;
    while let Some(row) = texts.next()? {
        let text = String::from_utf8_lossy(row.get_ref(1)?.as_bytes()?);
        rows::add_to_index(db, row.get(0)?, &text, &terms(&text))?;
    }
    Ok(())
}
