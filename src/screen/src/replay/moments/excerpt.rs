//! Puts a moment's lines into rows, and cuts a long moment to those that bear on the question.

use std::collections::HashSet;

use base::clock::Timestamp;
use base::privacy::Redactor;
use capture::stream::Line;
use protocol::{Doubt, Rect, Size};

use super::sighting::Sighting;
use super::{MomentKind, RankedMoment, Window};

const OMISSION: &str = "[…]";
const MAX_DOUBTS: usize = 8;
/// No console is narrower than this.
const MIN_WRAPPED_CHARS: usize = 40;
/// The picture of a line that scrolled has this many rows above and below it.
const CONTEXT_ROWS: u32 = 4;

#[derive(Debug, Clone, Default)]
pub struct Excerpt {
    /// A line that a console wrapped is one row.
    pub rows: Vec<String>,
    /// The place of the row that matters most.
    pub focus: usize,
    pub doubts: Vec<Doubt>,
    /// A frame that shows that row, and the place of the rows in that frame.
    pub shown_at: Timestamp,
    pub region: Rect,
}

/// The places of a row's lines within their moment, each with what goes before it.
type Row = Vec<(usize, &'static str)>;

impl Excerpt {
    /// The row that matters is always whole, even if it is longer than `max_bytes`.
    pub fn new(ranked: &RankedMoment, window: &Window, max_bytes: usize) -> Self {
        let lines = &ranked.moment.lines;
        let rows = join_wrapped(rows(lines, ranked.moment.kind), lines, window);
        let has_focus = |row: &Row| row.iter().any(|(at, _)| *at == ranked.focus);
        let focus = rows.iter().position(has_focus).expect("each line is in a row");
        let kept = choose(&rows, focus, ranked, max_bytes);

        let mut excerpt = Self::default();
        for (before, &at) in [None].into_iter().chain(kept.iter().map(Some)).zip(&kept) {
            excerpt.rows.extend(before.filter(|&&before| before + 1 < at).map(|_| OMISSION.into()));
            if at == focus {
                excerpt.focus = excerpt.rows.len();
            }
            let parts = rows[at].iter().map(|&(at, joint)| joint.to_owned() + &quotable(&lines[at].line));
            excerpt.rows.push(parts.collect());
        }
        let quoted = Vec::from_iter(kept.iter().flat_map(|&at| &rows[at]).map(|&(at, _)| &lines[at]));
        let doubts =
            quoted.iter().filter(|it| quotable(&it.line) == it.line.text).flat_map(|it| &it.line.doubts);
        let (shown_at, region) = locate(&lines[ranked.focus], &quoted);
        Self { doubts: doubts.take(MAX_DOUBTS).cloned().collect(), shown_at, region, ..excerpt }
    }
}

/// Hides what only the line's page shows to be a secret, since a store that redacts the quote cannot tell.
fn quotable(line: &Line) -> String {
    let hidden = line.redactor.apply(&line.text);
    if hidden == line.text || Redactor::text(&line.text) != hidden { hidden } else { line.text.clone() }
}

fn rows(lines: &[Sighting], kind: MomentKind) -> Vec<Row> {
    let area = |at: usize| lines[at].line.area;
    let mut order = Vec::from_iter(0..lines.len());
    // The lines of a message may have been read at different times, so only their places give their order.
    let is_by_place = kind == MomentKind::Message;
    if is_by_place {
        order.sort_by_key(|&at| area(at).centre()[1]);
    }
    let is_one_row = |&one: &usize, &next: &usize| {
        let is_level = area(next).centre()[1] < area(one).bottom() && !area(one).intersects(area(next));
        if is_by_place { is_level } else { lines[one].line.row == lines[next].line.row }
    };
    let to_row = |parts: &mut [usize]| {
        parts.sort_by_key(|&at| area(at).x);
        parts.iter().enumerate().map(|(number, &at)| (at, if number == 0 { "" } else { " " })).collect()
    };
    order.chunk_by_mut(is_one_row).map(to_row).collect()
}

/// Joins each row that fills a console's width to the next, if that starts at the console's left edge.
fn join_wrapped(rows: Vec<Row>, lines: &[Sighting], window: &Window) -> Vec<Row> {
    let pitch = |line: &Line| line.area.width as f32 / line.text.chars().count().max(1) as f32;
    let all = || lines.iter().map(|it| &*it.line);
    let left = all().map(|line| line.area.x).min().unwrap_or_default();
    let right = all().map(|line| line.area.right()).max().unwrap_or_default();
    // In a window, the edge shows by several rows of equally wide letters that end on it.
    let full = Vec::from_iter(all().filter(|line| ((right - line.area.right()) as f32) < pitch(line) / 2.0));
    let is_monospaced =
        full.len() > 1 && full.iter().all(|it| (pitch(it) / pitch(full[0]) - 1.0).abs() < 0.01);
    let joint = |end: &Line, start: &Line| {
        let edge = if is_monospaced { right } else { window.width_at(end.read_at)? };
        let blank = (edge.saturating_sub(end.area.right()).max(start.area.x - left)) as f32 / pitch(end);
        let is_wrapped = blank < 1.7 && end.text.chars().count() >= MIN_WRAPPED_CHARS;
        // A row that begins as the one before it does, with a time for example, is the next entry.
        let is_entry = end.text.starts_with('[') && start.text.starts_with('[');
        (is_wrapped && !is_entry).then_some(if blank < 0.7 { "" } else { " " })
    };
    let mut joined = Vec::<Row>::new();
    for mut row in rows {
        let end = joined.last().and_then(|before| before.last()).map(|&(at, _)| &*lines[at].line);
        match end.and_then(|end| joint(end, &lines[row[0].0].line)).zip(joined.last_mut()) {
            Some((joint, before)) => {
                row[0].1 = joint;
                before.extend(row);
            }
            None => joined.push(row),
        }
    }
    joined
}

/// Returns the places of the rows to keep: those that bear on the question, their neighbours, and then those
/// nearest to the focus.
fn choose(rows: &[Row], focus: usize, ranked: &RankedMoment, max_bytes: usize) -> Vec<usize> {
    let texts = |at: usize| rows[at].iter().map(|&(at, _)| ranked.moment.lines[at].line.text.as_str());
    let weight =
        |at: usize| rows.get(at).into_iter().flatten().map(|it| ranked.weights[it.0]).fold(0.0, f32::max);
    let priority = |at: usize| weight(at).max(weight(at + 1).max(weight(at.wrapping_sub(1))) / 2.0);
    let mut order = Vec::from_iter((0..rows.len()).map(|at| (at, priority(at))));
    order.sort_by(|a, b| {
        let by_priority = (b.0 == focus).cmp(&(a.0 == focus)).then(b.1.total_cmp(&a.1));
        by_priority.then(a.0.abs_diff(focus).cmp(&b.0.abs_diff(focus)))
    });
    let size = |at: usize| texts(at).map(|text| text.len() + 1).sum::<usize>();
    let is_long = (0..rows.len()).map(size).sum::<usize>() > max_bytes;
    let (mut seen, mut bytes) = (HashSet::new(), 0);
    let fresh = order.iter().map(|it| it.0).filter(|&at| !is_long || seen.insert(Vec::from_iter(texts(at))));
    let mut kept = Vec::from_iter(fresh.take_while(|&at| {
        bytes += size(at);
        at == focus || bytes <= max_bytes
    }));
    kept.sort_unstable();
    kept
}

/// A line's place is known only for the frame in which it was read, which matters if it has scrolled.
fn locate(focus: &Sighting, quoted: &[&Sighting]) -> (Timestamp, Rect) {
    let Line { read_at, blinked_at, area, has_scrolled, .. } = *focus.line;
    let read_at = blinked_at.unwrap_or_default().max(read_at);
    let readings = quoted.iter().map(|it| it.line.read_at).filter(|at| !has_scrolled && *at < focus.span.end);
    let at = readings.fold(read_at, Timestamp::max).max(focus.span.start);
    let context = Size { width: 0, height: if has_scrolled { CONTEXT_ROWS * area.height } else { 0 } };
    let around = area.expanded(context, Size { width: u32::MAX, height: u32::MAX });
    (at, quoted.iter().filter(|it| it.span.contains(&at)).map(|it| it.line.area).fold(around, Rect::union))
}
