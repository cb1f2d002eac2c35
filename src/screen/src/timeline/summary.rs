//! Sums up a span by the windows or pages that were in front, to answer "what did I do?".
//!
//! The companion names the window. Without it, a page is a number of lines that came together and stayed,
//! and is named by the most prominent of them.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::Range;
use std::time::Duration;

use protocol::{Seconds, WallTime};
use rusqlite::{Connection, Result};

use super::rows::Occurrence;
use super::search::{TextMatch, occurrences_during};
use super::windows;
use crate::companion_link::Window;

const MAX_PAGES: usize = 12;
/// The latest lines of each of this many parts of the span are looked at, which bounds the work.
const PARTS: u32 = 24;
const MAX_LINES_PER_PART: i64 = 1000;
/// The lines of a page come within this time, and stay for longer.
const PAGE_LOAD_TIME: Duration = Duration::from_secs(1);
/// Fewer lines are a message on the page before.
const MIN_PAGE_LINES: usize = 3;
const MAX_EXCERPT_LINES: usize = 4;
/// Lines of one font differ in height by their letters, so only steps of this many pixels count.
const HEIGHT_STEP: u32 = 6;

/// One stay on a page.
struct Visit {
    heading: Occurrence,
    excerpt: String,
    window: Option<Window>,
    span: Range<WallTime>,
}

/// Returns the pages on which most of the span was spent, in the order of their first visits. The duration of
/// each is that of all its visits, and `times` counts them.
pub fn summarize(db: &Connection, span: &Range<WallTime>, now: WallTime) -> Result<Vec<TextMatch>> {
    let oldest: Option<WallTime> =
        db.query_row("SELECT min(began) FROM timeline_sightings", [], |row| row.get(0))?;
    let (start, end) = (span.start.max(oldest.unwrap_or(now)), span.end.min(now.next()));
    let mut lines = BTreeMap::new();
    for part in (0..PARTS).filter(|_| start < end) {
        let [from, until] = [part, part + 1].map(|part| start + (end - start) * part / PARTS);
        let found = occurrences_during(db, &(from..until.next()), MAX_LINES_PER_PART)?;
        lines.extend(found.into_iter().map(|it| ((it.screen.clone(), it.began, it.id), it)));
    }
    let lines = Vec::from_iter(lines.into_values());
    let mut pages = Vec::<(TextMatch, Duration)>::new();
    for screen in lines.chunk_by(|a, b| a.screen == b.screen) {
        for Visit { heading, excerpt, window, span } in visits(db, screen, now)? {
            let (from, until) = (span.start.max(start), span.end.min(end));
            let is_same = |page: &TextMatch| {
                page.window == window && (window.is_some() || page.occurrence.text == heading.text)
            };
            match pages.iter_mut().find(|(page, _)| is_same(page)) {
                _ if from >= until => {}
                Some((page, spent)) => (page.times, *spent) = (page.times + 1, *spent + (until - from)),
                None => {
                    let page = TextMatch::plain(window, Occurrence { began: from, ..heading });
                    pages.push((TextMatch { surroundings: excerpt, ..page }, until - from));
                }
            }
        }
    }
    pages.sort_by_key(|(_, spent)| Reverse(*spent));
    pages.truncate(MAX_PAGES);
    pages.sort_by_key(|(page, _)| page.occurrence.began);
    let with_duration = |(mut page, spent): (TextMatch, _)| {
        page.occurrence.lasted = Some(Seconds(spent));
        page
    };
    Ok(pages.into_iter().map(with_duration).collect())
}

/// Divides one screen's lines, which are in the order of time.
fn visits(db: &Connection, mut lines: &[Occurrence], now: WallTime) -> Result<Vec<Visit>> {
    let until = |line: &Occurrence| line.until().unwrap_or(now.next());
    let mut visits = Vec::<Visit>::new();
    while let Some(first) = lines.first() {
        let together;
        (together, lines) =
            lines.split_at(lines.partition_point(|it| it.began - first.began < PAGE_LOAD_TIME));
        let has_stayed = |line: &&Occurrence| until(line) - line.began > PAGE_LOAD_TIME;
        let is_page = together.iter().filter(has_stayed).count() >= MIN_PAGE_LINES;
        let window = windows::get(db, first.id)?;
        let ends_at = together.iter().map(until).max().unwrap_or(first.began);
        if let Some(current) = visits.last_mut() {
            let is_current = match &window {
                Some(_) => current.window == window && first.began - current.span.end < PAGE_LOAD_TIME,
                None => !is_page && first.began < current.span.end,
            };
            if is_current {
                current.span.end = current.span.end.max(ends_at);
                continue;
            }
            current.span.end = current.span.end.min(first.began);
        }
        let mut ranked = Vec::from_iter(together);
        ranked.sort_by_key(|line| {
            let is_words = line.text.matches(char::is_alphabetic).count() > 3;
            (Reverse((has_stayed(line), is_words, line.place.height / HEIGHT_STEP)), line.id)
        });
        let heading = ranked[0].clone();
        ranked.truncate(MAX_EXCERPT_LINES);
        ranked.sort_by_key(|line| line.id);
        let excerpt = Vec::from_iter(ranked.iter().map(|line| line.text.as_str())).join("\n");
        visits.push(Visit { heading, excerpt, window, span: first.began..ends_at });
    }
    Ok(visits)
}
