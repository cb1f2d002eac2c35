//! Lists every line of a span in the order of reading, a page at a time.

use std::ops::Range;
use std::time::Duration;

use base::store::StoreError;
use protocol::{ScreenName, Scrollback, ScrollbackLine, Seconds, TextSpan, WallTime};
use rusqlite::{Connection, Result, params};

use super::history::History;
use super::rows::{Occurrence, SELECT_OCCURRENCES, ids_during};
use super::search::TextMatch;
use super::{Timeline, windows};
use crate::scrollback::join_phrases;

/// A page of the scrollback has this many phrases.
const SCROLLBACK_PAGE_SIZE: usize = 5000;
/// The phrases of one row may be read this far apart while it scrolls into view.
const MAX_ROW_DELAY: Duration = Duration::from_millis(300);

#[derive(Clone)]
pub struct PageRequest {
    /// `None` means all of them.
    pub screen: Option<ScreenName>,
    pub span: Range<WallTime>,
    pub after: Option<i64>,
    /// The number of phrases.
    pub size: usize,
}

impl Timeline {
    /// Returns a page of what a screen showed within `span`.
    pub async fn text(
        &self,
        screen: &ScreenName,
        span: Range<WallTime>,
        after: Option<i64>,
    ) -> Result<Scrollback, StoreError> {
        let history = self.history().await?;
        let describe = |from: WallTime, duration| TextSpan {
            ago: Seconds(from.ago()),
            duration,
            from: Some(from),
            at: None,
        };
        let unread =
            history.unread_within(&span).map(|it| describe(it.start, Seconds(it.end - it.start))).collect();
        let request = PageRequest { screen: Some(screen.clone()), span, after, size: SCROLLBACK_PAGE_SIZE };
        let (rows, next) = page(&history, request).await?;
        let line = |TextMatch { occurrence: row, .. }| ScrollbackLine {
            id: row.id.unsigned_abs(),
            span: describe(row.began, row.duration()),
            still_showing: row.lasted.is_none(),
            region: row.place,
            text: row.text,
        };
        Ok(Scrollback { lines: rows.into_iter().map(line).collect(), unread, next, ..Scrollback::default() })
    }
}

/// Returns the rows of a page, and the `after` of the next page if there is one.
pub async fn page(
    history: &History,
    request: PageRequest,
) -> Result<(Vec<TextMatch>, Option<i64>), StoreError> {
    let size = request.size;
    Ok(into_rows(history.query(move |db| phrases(db, &request)).await?, size))
}

/// Returns one phrase more than the page holds, if there are so many.
pub fn phrases(db: &Connection, request: &PageRequest) -> Result<Vec<TextMatch>> {
    let PageRequest { screen, span, after, size } = request;
    let ids = ids_during("AND +id > ?3 AND (?4 IS NULL OR screen = ?4) ORDER BY +id LIMIT ?5");
    let select = format!("{SELECT_OCCURRENCES} WHERE s.id IN ({ids}) ORDER BY s.id LIMIT ?5");
    let parameters = params![span.start, span.end, after.unwrap_or(0), screen, *size as i64 + 1];
    let read = |row: &rusqlite::Row<'_>| {
        let occurrence = Occurrence::from_row(row)?;
        Ok(TextMatch::plain(windows::get(db, occurrence.id)?, occurrence))
    };
    db.prepare_cached(&select)?.query_map(parameters, read)?.collect()
}

/// Joins the first `size` phrases into rows. A row that goes on beyond them is left for the next page.
pub fn into_rows(mut phrases: Vec<TextMatch>, size: usize) -> (Vec<TextMatch>, Option<i64>) {
    let is_same_row = |a: &TextMatch, b: &TextMatch| is_followed_by(&a.occurrence, &b.occurrence);
    let mut next = None;
    if phrases.len() > size {
        let end = (1..=size).rfind(|&end| !is_same_row(&phrases[end - 1], &phrases[end])).unwrap_or(size);
        phrases.truncate(end);
        next = phrases.last().map(|last| last.occurrence.id);
    }
    let join = |row: &[TextMatch]| {
        let parts = Vec::from_iter(row.iter().map(|it| (it.occurrence.text.as_str(), it.occurrence.place)));
        let (text, place) = join_phrases(&parts);
        TextMatch::plain(row[0].window.clone(), Occurrence { text, place, ..row[0].occurrence.clone() })
    };
    (phrases.chunk_by(is_same_row).map(join).collect(), next)
}

/// Joins the rows of each screen that began within a minute, which takes far fewer tokens.
pub fn into_passages(mut rows: Vec<TextMatch>) -> Vec<TextMatch> {
    rows.dedup_by(|next, first| {
        let is_joined = next.window == first.window
            && next.occurrence.screen == first.occurrence.screen
            && next.occurrence.began.abs_diff(first.occurrence.began) < Duration::from_secs(60);
        if is_joined {
            let (next, first) = (&next.occurrence, &mut first.occurrence);
            let until = first.until().zip(next.until()).map(|(first, next)| first.max(next));
            first.text.extend(["\n", &next.text]);
            first.began = first.began.min(next.began);
            first.lasted = until.map(|until| Seconds(until - first.began));
            first.place = first.place.union(next.place);
        }
        is_joined
    });
    rows
}

fn is_followed_by(phrase: &Occurrence, next: &Occurrence) -> bool {
    phrase.screen == next.screen
        && phrase.began.abs_diff(next.began) <= MAX_ROW_DELAY
        && phrase.place.right() <= next.place.x
        && (phrase.place.y..phrase.place.bottom()).contains(&next.place.centre()[1])
}
