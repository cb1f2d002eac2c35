//! Searches the timeline by words.
//!
//! No step reads more than a fixed number of rows, so a search takes about as long in a million texts as
//! in a thousand. The price is that only the latest texts with a very common word are scored.

use std::collections::BTreeSet;
use std::ops::Range;
use std::time::Duration;

use base::store::to_json;
use protocol::{Rect, Size, WallTime};
use rusqlite::{Connection, OptionalExtension, Result, params};

use super::query::SearchQuery;
use super::rows::{Occurrence, SELECT_OCCURRENCES, latest_ids_during};
use super::windows;
use crate::companion_link::Window;

pub const MAX_MATCHES: usize = 10;
/// For each combination of the words, this many texts are scored, out of those scanned for their time. A later
/// page has as many scored as it needs.
const MIN_SCORED_TEXTS: usize = 40;
const MAX_SCANNED_TEXTS: i64 = 3000;
/// The index is ordered by first appearance, so an old text that is back is found among these instead.
const MAX_RECENT_OCCURRENCES: i64 = 1000;
/// A match must reach this share of the best score.
const MIN_SCORE_SHARE: f32 = 0.4;
const SURROUNDING_DISTANCE: Size = Size { width: 160, height: 100 };
const MAX_SURROUNDING_LINES: usize = 8;
const SECOND: Duration = Duration::from_secs(1);

#[derive(Debug)]
pub struct TextMatch {
    /// The latest occurrence in the span.
    pub occurrence: Occurrence,
    pub times: i64,
    /// The matching line and the lines that stood around it.
    pub surroundings: String,
    /// The id of a stored frame that shows the line.
    pub frame: Option<i64>,
    pub window: Option<Window>,
}

impl TextMatch {
    pub fn plain(window: Option<Window>, occurrence: Occurrence) -> Self {
        Self { occurrence, times: 1, surroundings: String::new(), frame: None, window }
    }
}

/// Returns the ids of the matching texts, best first, and at least `wanted` if there are so many. A tie goes to
/// the one seen last.
pub fn by_words(db: &Connection, text: &str, span: &Range<WallTime>, wanted: usize) -> Result<Vec<i64>> {
    let scored = wanted.max(MIN_SCORED_TEXTS) as i64;
    let query = SearchQuery::new(db, text)?;
    let newest = newest_text_id(db, span.end)?;
    let mut indexed = db.prepare_cached(
        "SELECT found FROM (
            SELECT rowid AS found FROM timeline_index WHERE timeline_index MATCH ?3 AND rowid <= ?4 ORDER BY rowid DESC LIMIT ?5
        ) WHERE EXISTS (
            SELECT 1 FROM timeline_sightings WHERE (id = found OR repeats = found) AND +began < ?2 AND coalesce(began + lasted, ?1) >= ?1
        ) LIMIT ?6",
    )?;
    let mut ids = BTreeSet::<i64>::new();
    for expression in query.expressions() {
        let parameters = params![span.start, span.end, expression, newest, MAX_SCANNED_TEXTS, scored];
        for id in indexed.query_map(parameters, |row| row.get(0))? {
            ids.insert(id?);
        }
    }
    let mut candidates = db.prepare_cached(&format!(
        "SELECT id, text FROM timeline_texts WHERE id IN
            (SELECT value FROM json_each(?4) UNION SELECT text_id FROM timeline_sightings WHERE id IN ({}))",
        latest_ids_during()
    ))?;
    let score = |row: &rusqlite::Row<'_>| Ok((row.get(0)?, query.score(row.get_ref(1)?.as_str()?)));
    let scores: Vec<(i64, f32)> = candidates
        .query_map(params![span.start, span.end, MAX_RECENT_OCCURRENCES, to_json(&ids)], score)?
        .collect::<Result<_>>()?;
    let min_score = scores.iter().map(|(_, score)| score * MIN_SCORE_SHARE).fold(f32::MIN_POSITIVE, f32::max);
    let mut ranked = Vec::new();
    for (id, score) in scores.into_iter().filter(|&(_, score)| score >= min_score) {
        ranked.extend(latest_occurrence(db, id, span)?.map(|occurrence| (score, occurrence.began, id)));
    }
    ranked.sort_by(|a, b| b.0.total_cmp(&a.0).then(b.1.cmp(&a.1)));
    Ok(ranked.into_iter().map(|(.., id)| id).collect())
}

/// Builds the match for a text, or returns `None` if it was not on a screen within the span.
pub fn describe(db: &Connection, text_id: i64, span: &Range<WallTime>) -> Result<Option<TextMatch>> {
    let Some(occurrence) = latest_occurrence(db, text_id, span)? else { return Ok(None) };
    let count = "SELECT count(*) FROM (SELECT 1 FROM timeline_sightings
        WHERE (id = ?3 OR repeats = ?3) AND +began < ?2 AND coalesce(began + lasted, ?1) >= ?1 LIMIT 1000)";
    let times = db.prepare_cached(count)?.query_row((span.start, span.end, text_id), |row| row.get(0))?;
    let frame = "SELECT id FROM timeline_frames WHERE at >= ?1 AND at < coalesce(?1 + ?2, 1 << 62) AND screen = ?3 LIMIT 1";
    let frame = db
        .prepare_cached(frame)?
        .query_row((occurrence.began, occurrence.lasted, &occurrence.screen), |row| row.get(0));
    let surroundings = surroundings(db, &occurrence)?;
    let window = windows::get(db, occurrence.id)?;
    Ok(Some(TextMatch { occurrence, times, surroundings, frame: frame.optional()?, window }))
}

fn latest_occurrence(db: &Connection, text_id: i64, span: &Range<WallTime>) -> Result<Option<Occurrence>> {
    let within = "+began < ?2 AND coalesce(began + lasted, ?1) >= ?1";
    let latest =
        format!("SELECT id FROM timeline_sightings WHERE repeats = ?3 AND {within} ORDER BY id DESC LIMIT 1");
    let select = format!("{SELECT_OCCURRENCES} WHERE s.id = coalesce(({latest}), ?3) AND {within}");
    db.prepare_cached(&select)?.query_row((span.start, span.end, text_id), Occurrence::from_row).optional()
}

pub fn occurrences_during(db: &Connection, span: &Range<WallTime>, limit: i64) -> Result<Vec<Occurrence>> {
    db.prepare_cached(&format!("{SELECT_OCCURRENCES} WHERE s.id IN ({})", latest_ids_during()))?
        .query_map((span.start, span.end, limit), Occurrence::from_row)?
        .collect()
}

/// Returns the lines around `line`, preferring those that appeared together with it.
fn surroundings(db: &Connection, line: &Occurrence) -> Result<String> {
    let at = line.middle_of_first(2 * SECOND);
    let vicinity = line.place.expanded(SURROUNDING_DISTANCE, Size { width: u32::MAX, height: u32::MAX });
    let mut near = occurrences_during(db, &(at..at.next()), 300)?;
    near.retain(|other| other.screen == line.screen && other.place.intersects(vicinity));
    let distance = |place: Rect| place.y.abs_diff(line.place.y);
    near.sort_by_key(|other| (other.began.abs_diff(line.began) > SECOND, distance(other.place)));
    near.truncate(MAX_SURROUNDING_LINES);
    near.sort_by_key(|other| (other.place.centre()[1] / 8, other.place.x));
    Ok(near.iter().map(|other| other.text.as_str()).collect::<Vec<_>>().join("\n"))
}

/// Returns the highest text id seen by `time`. Ids follow time only roughly, so it scans many rows.
pub fn newest_text_id(db: &Connection, time: WallTime) -> Result<i64> {
    let select = "SELECT coalesce(max(id), 0) FROM (SELECT id FROM timeline_sightings WHERE began < ? ORDER BY began DESC LIMIT ?)";
    db.prepare_cached(select)?.query_row((time, MAX_RECENT_OCCURRENCES), |row| row.get(0))
}
