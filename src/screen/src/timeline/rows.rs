//! Reads and writes the timeline's tables.
//!
//! Invariants:
//! - A text is stored once, and only while it has an occurrence (a row of `timeline_sightings`).
//!   An occurrence's text never changes.
//! - The index holds the terms of exactly those texts, and `timeline_terms` exactly its longer terms.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::{Range, RangeInclusive};
use std::time::Duration;

use base::text::terms;
use protocol::{Rect, ScreenName, Seconds, WallTime};
use rusqlite::{Connection, OptionalExtension, Result, Row, params};

/// A shorter term has too many neighbours to guess at, and a longer one is no word.
pub const LISTED_TERM_CHARS: RangeInclusive<usize> = 4..=24;
/// One transaction deletes this many occurrences.
pub const DELETE_BATCH_SIZE: i64 = 500;
const PLACE_BITS: u32 = 14;
/// Few checksums make a small index, and a text's longest term tells those with the same one apart.
const CHECKSUM_BUCKETS: u32 = 4096;

pub const SELECT_OCCURRENCES: &str = "SELECT s.id, screen, text, began, lasted, place FROM timeline_sightings s JOIN timeline_texts t ON t.id = text_id";

/// Selects the ids of the occurrences that overlap the span `?1` to `?2`, and that `choice` picks.
///
/// They are sought apart by how long they lasted: up to ten minutes, up to six hours, and longer. Each of the first
/// two kinds began no longer than that before the span, and the third is rare. So `choice` applies three times.
pub fn ids_during(choice: &str) -> String {
    format!(
        "SELECT id FROM (SELECT id FROM timeline_sightings
            WHERE began BETWEEN ?1 - 600000 AND ?2 - 1 AND (began >= ?1 OR began + lasted >= ?1) {choice})
        UNION
        SELECT id FROM (SELECT id FROM timeline_sightings INDEXED BY timeline_sightings_long
            WHERE (lasted IS NULL OR lasted > 600000) AND began BETWEEN ?1 - 21600000 AND ?2 - 1
            AND began + lasted >= ?1 {choice})
        UNION
        SELECT id FROM (SELECT id FROM timeline_sightings INDEXED BY timeline_sightings_longest
            WHERE (lasted IS NULL OR lasted > 21600000) AND began < ?2 AND coalesce(began + lasted, ?1) >= ?1 {choice})"
    )
}

/// Selects the latest `?3` of each kind.
pub fn latest_ids_during() -> String {
    ids_during("ORDER BY began DESC LIMIT ?3")
}

#[derive(Debug, Clone, PartialEq)]
pub struct Occurrence {
    pub id: i64,
    pub screen: ScreenName,
    pub text: String,
    pub began: WallTime,
    /// The duration, or `None` while the line is still on the screen.
    pub lasted: Option<Seconds>,
    pub place: Rect,
}

impl Occurrence {
    /// Returns `None` while the line is still on the screen.
    pub fn until(&self) -> Option<WallTime> {
        self.lasted.map(|lasted| self.began + lasted.0)
    }

    pub fn duration(&self) -> Seconds {
        self.lasted.unwrap_or(Seconds(self.began.ago()))
    }

    /// Returns a time at which the line was surely showing, early in its stay.
    pub fn middle_of_first(&self, span: Duration) -> WallTime {
        self.began + self.lasted.map_or(span, |lasted| lasted.0.min(span)) / 2
    }

    /// Reads a row of [`SELECT_OCCURRENCES`].
    pub fn from_row(row: &Row<'_>) -> Result<Self> {
        let packed: i64 = row.get(5)?;
        let [x, y, width, height] =
            [0, 1, 2, 3].map(|at| (packed >> (at * PLACE_BITS)) as u32 % (1 << PLACE_BITS));
        let place = Rect { x, y, width, height };
        Ok(Self {
            id: row.get(0)?,
            screen: row.get(1)?,
            text: row.get(2)?,
            began: row.get(3)?,
            lasted: row.get(4)?,
            place,
        })
    }
}

#[derive(Debug, Clone, Copy, Default)]
pub struct TimelineTotals {
    pub texts: i64,
    pub bytes: i64,
}

pub fn totals(db: &Connection) -> Result<TimelineTotals> {
    db.query_row("SELECT texts, bytes FROM timeline_totals", [], |row| {
        Ok(TimelineTotals { texts: row.get(0)?, bytes: row.get(1)? })
    })
}

/// Ends the occurrences that a crash left open, at the last time that is known.
pub fn recover(db: &Connection) -> Result<()> {
    db.execute(
        "UPDATE timeline_sightings INDEXED BY timeline_sightings_long
         SET lasted = (SELECT max(began) FROM timeline_sightings) - began
         WHERE (lasted IS NULL OR lasted > 600000) AND lasted IS NULL",
        [],
    )?;
    let last = last_id(db)?;
    // Higher ids are about to be used again.
    db.execute("UPDATE timeline_windows SET last = ?1 WHERE first = (SELECT max(first) FROM timeline_windows) AND last > ?1", [last])?;
    Ok(())
}

pub fn last_id(db: &Connection) -> Result<i64> {
    db.query_row("SELECT coalesce(max(id), 0) FROM timeline_sightings", [], |row| row.get(0))
}

/// Inserts occurrences, or updates those whose id exists. They must be in the order of their ids.
pub fn put(db: &Connection, occurrences: &[Occurrence]) -> Result<()> {
    let mut new_texts = HashMap::new();
    for Occurrence { id, screen, text, began, lasted, place } in occurrences {
        let parts = [place.height, place.width, place.y, place.x];
        let place = parts
            .into_iter()
            .fold(0, |packed, part| packed << PLACE_BITS | i64::from(part % (1 << PLACE_BITS)));
        // After a suspend the line is dated later than it was, and must still cover its first frames.
        let update = "UPDATE timeline_sightings SET began = min(began, ?2), lasted = ?3 + max(?2 - began, 0), place = ?4
            WHERE id = ?1";
        if db.prepare_cached(update)?.execute(params![id, began, lasted, place])? > 0 {
            continue;
        }
        let repeats = new_texts.get(text).map_or_else(|| find_text(db, text), |&id| Ok(Some(id)))?;
        if repeats.is_none() {
            db.prepare_cached("INSERT INTO timeline_texts VALUES (?, ?)")?.execute((id, text))?;
            new_texts.insert(text, *id);
        }
        db.prepare_cached("INSERT INTO timeline_sightings VALUES (?, ?, nullif(?, 'main'), ?, ?, ?)")?
            .execute(params![id, repeats, screen, began, lasted, place])?;
    }
    // The texts are indexed together and in order, or else the index writes a new segment for each.
    let new_texts = BTreeMap::from_iter(new_texts.into_iter().map(|(text, id)| (id, text)));
    new_texts.into_iter().try_for_each(|(id, text)| index(db, id, text))
}

pub fn remove(db: &Connection, id: i64) -> Result<()> {
    delete_occurrences(db, "?1", [id]).map(drop)
}

/// Removes an occurrence together with the frames that show it.
pub fn retract(db: &Connection, id: i64) -> Result<()> {
    delete_frames_of(db, "?1", [id])?;
    remove(db, id)
}

pub fn put_frame(db: &Connection, screen: &ScreenName, at: WallTime, jpeg: &[u8]) -> Result<()> {
    db.execute("INSERT INTO timeline_frames VALUES (NULL, ?, ?, ?)", params![screen, at, jpeg]).map(drop)
}

pub fn frame(db: &Connection, id: i64) -> Result<Option<Vec<u8>>> {
    db.query_row("SELECT jpeg FROM timeline_frames WHERE id = ?", [id], |row| row.get(0)).optional()
}

pub fn last_frame_id(db: &Connection) -> Result<i64> {
    db.query_row(
        "SELECT coalesce(max(seq), 0) FROM sqlite_sequence WHERE name = 'timeline_frames'",
        [],
        |row| row.get(0),
    )
}

/// Moves the occurrences and the frames after these ids, when the wall clock is set.
pub fn shift(db: &Connection, after_occurrence: i64, after_frame: i64, by: i64) -> Result<()> {
    db.execute("UPDATE timeline_sightings SET began = began + ? WHERE id > ?", [by, after_occurrence])?;
    db.execute("UPDATE timeline_frames SET at = at + ? WHERE id > ?", [by, after_frame]).map(drop)
}

/// Counts the occurrences that [`forget`] would delete.
pub fn count(db: &Connection, span: &Range<WallTime>) -> Result<usize> {
    let count = format!("SELECT count(*) FROM ({})", latest_ids_during());
    db.query_row(&count, (span.start, span.end, i64::MAX), |row| row.get::<_, u32>(0))
        .map(|count| count as usize)
}

/// Deletes the occurrences whose ids are in a JSON array, with the frames that show them.
pub fn forget_ids(db: &Connection, ids: &str) -> Result<usize> {
    let listed = "SELECT value FROM json_each(?1)";
    delete_frames_of(db, listed, [ids])?;
    delete_occurrences(db, listed, [ids])
}

/// Deletes one batch and returns its size, as [`expire`] and [`trim`] do.
pub fn forget(db: &Connection, span: &Range<WallTime>) -> Result<usize> {
    forget_frames(db, span, DELETE_BATCH_SIZE)?;
    delete_occurrences(db, &latest_ids_during(), (span.start, span.end, DELETE_BATCH_SIZE))
}

pub fn expire(db: &Connection, before: WallTime) -> Result<usize> {
    db.execute("DELETE FROM timeline_frames WHERE at < ?", [before])?;
    let ids = "SELECT id FROM timeline_sightings WHERE began < ?1 AND began + lasted < ?1 LIMIT ?2";
    delete_occurrences(db, ids, (before, DELETE_BATCH_SIZE))
}

/// Deletes one batch if the timeline is too large. Frames go before any text, and the oldest go first.
pub fn trim(db: &Connection, max_bytes: i64) -> Result<usize> {
    if totals(db)?.bytes <= max_bytes {
        return Ok(0);
    }
    let delete_frames =
        "DELETE FROM timeline_frames WHERE id IN (SELECT id FROM timeline_frames ORDER BY id LIMIT 4)";
    let oldest_ids = "SELECT id FROM timeline_sightings WHERE lasted NOTNULL ORDER BY id LIMIT ?";
    match db.execute(delete_frames, [])? {
        0 => delete_occurrences(db, oldest_ids, [DELETE_BATCH_SIZE]),
        frames => Ok(frames),
    }
}

/// Deletes the frames within `span`, and those that show one of its latest `limit` occurrences.
pub fn forget_frames(db: &Connection, span: &Range<WallTime>, limit: i64) -> Result<()> {
    db.execute("DELETE FROM timeline_frames WHERE at >= ? AND at < ?", [span.start, span.end])?;
    delete_frames_of(db, &latest_ids_during(), (span.start, span.end, limit))
}

fn delete_frames_of(db: &Connection, occurrences: &str, parameters: impl rusqlite::Params) -> Result<()> {
    let delete = format!(
        "DELETE FROM timeline_frames WHERE id IN (SELECT f.id FROM timeline_sightings s JOIN timeline_frames f
            ON f.screen = s.screen AND at BETWEEN began AND coalesce(began + lasted, 1 << 62) WHERE s.id IN ({occurrences}))"
    );
    db.execute(&delete, parameters).map(drop)
}

fn delete_occurrences(db: &Connection, ids: &str, parameters: impl rusqlite::Params) -> Result<usize> {
    let mut delete =
        db.prepare_cached(&format!("DELETE FROM timeline_sightings WHERE id IN ({ids}) RETURNING text_id"))?;
    let texts: Vec<i64> = delete.query_map(parameters, |row| row.get(0))?.collect::<Result<_>>()?;
    delete_orphaned_texts(db, BTreeSet::from_iter(texts.iter().copied())).map(|()| texts.len())
}

/// Returns a text's checksum as a term, with a prefix that no real term has.
fn checksum(text: &str) -> String {
    format!("§{:x}", crc32fast::hash(text.as_bytes()) % CHECKSUM_BUCKETS)
}

pub fn add_to_index(db: &Connection, id: i64, text: &str, terms: &[String]) -> Result<()> {
    let mut insert = db.prepare_cached("INSERT INTO timeline_index (rowid, terms) VALUES (?, ?)")?;
    insert.execute((id, index_document(text, terms))).map(drop)
}

fn index_document(text: &str, terms: &[String]) -> String {
    format!("{} {}", checksum(text), terms.join(" "))
}

fn find_text(db: &Connection, text: &str) -> Result<Option<i64>> {
    let expression = std::iter::once(checksum(text)).chain(terms(text).into_iter().max_by_key(String::len));
    let expression: String = expression.map(|term| format!("\"{term}\" ")).collect();
    let select = "SELECT id FROM timeline_index CROSS JOIN timeline_texts ON id = timeline_index.rowid
        WHERE timeline_index MATCH ? AND text = ?";
    db.prepare_cached(select)?.query_row((expression, text), |row| row.get(0)).optional()
}

fn index(db: &Connection, id: i64, text: &str) -> Result<()> {
    let terms = terms(text);
    add_to_index(db, id, text, &terms)?;
    for term in terms.iter().filter(|term| LISTED_TERM_CHARS.contains(&term.chars().count())) {
        db.prepare_cached("INSERT OR IGNORE INTO timeline_terms VALUES (?)")?.execute([term])?;
    }
    Ok(())
}

fn delete_orphaned_texts(db: &Connection, ids: impl IntoIterator<Item = i64>) -> Result<()> {
    let delete = "DELETE FROM timeline_texts WHERE id = ?1
        AND NOT EXISTS (SELECT 1 FROM timeline_sightings WHERE id = ?1 OR repeats = ?1) RETURNING text";
    let mut maybe_unused = BTreeSet::new();
    for id in ids {
        if let Some(text) =
            db.prepare_cached(delete)?.query_row([id], |row| row.get::<_, String>(0)).optional()?
        {
            let terms = terms(&text);
            db.prepare_cached(
                "INSERT INTO timeline_index (timeline_index, rowid, terms) VALUES ('delete', ?, ?)",
            )?
            .execute((id, index_document(&text, &terms)))?;
            maybe_unused.extend(terms);
        }
    }
    let unlist = r#"DELETE FROM timeline_terms WHERE term = ?1
        AND NOT EXISTS (SELECT 1 FROM timeline_index WHERE timeline_index MATCH '"' || ?1 || '"')"#;
    maybe_unused.into_iter().try_for_each(|term| db.prepare_cached(unlist)?.execute([term]).map(drop))
}
