//! Divides lines into bands: runs of rows that share their columns.

use std::ops::Range;

use protocol::Rect;

use super::line::Line;

/// Rows that are further apart than this many heights do not belong together.
const MAX_ROW_GAP: u32 = 3;
/// A list's marker is within this many heights of its item.
const MAX_MARKER_GAP: u32 = 3;

/// Lines side by side, from left to right. There is at least one.
pub type Row = Vec<Line>;

#[derive(Clone)]
pub struct Column {
    pub span: Range<u32>,
    lines: usize,
}

pub struct Band {
    pub rows: Vec<Row>,
    pub columns: Vec<Column>,
    /// The columns that the rows after the first would make alone.
    body_columns: Vec<Column>,
    /// The index of the row with which it began. A line before that is the top of a cell that has several.
    pub first_row: usize,
}

pub fn bands(lines: Vec<Line>) -> Vec<Band> {
    let mut bands: Vec<Band> = Vec::new();
    let mut rows = rows(lines).into_iter().peekable();
    while let Some(row) = rows.next() {
        let rejected = match bands.last_mut() {
            Some(band) => band.try_push(row, rows.peek()).err(),
            None => Some(row),
        };
        bands.extend(rejected.map(|row| Band {
            columns: with_row(&[], &row),
            body_columns: Vec::new(),
            first_row: 0,
            rows: vec![row],
        }));
    }
    let mut finished: Vec<Band> = Vec::new();
    for mut band in bands {
        let is_top_of_cell = |above: &mut Band| {
            let (line, first) = (area(&above.rows[0]), area(&band.rows[0]));
            let is_beside =
                band.rows[0].iter().all(|it| it.area.x >= line.right() || it.area.right() <= line.x);
            above.rows.len() == 1
                && band.rows.len() > 1
                && is_beside
                && first.y <= line.bottom() + line.height / 4
        };
        let top = finished.pop_if(is_top_of_cell);
        band.align_header();
        if let Some(mut above) = top {
            band.rows.insert(0, above.rows.remove(0));
            band.first_row = 1;
        }
        finished.push(band);
    }
    finished
}

pub fn area<'a>(lines: impl IntoIterator<Item = &'a Line>) -> Rect {
    lines.into_iter().map(|line| line.area).reduce(Rect::union).unwrap_or_default()
}

fn rows(mut lines: Vec<Line>) -> Vec<Row> {
    let middle = |line: &Line| line.area.centre()[1];
    lines.sort_by_key(middle);
    let mut rows: Vec<Row> = Vec::new();
    for line in lines {
        match rows.last_mut() {
            Some(row)
                if 5 * (middle(&line) - middle(&row[0])) <= 2 * line.area.height.max(row[0].area.height) =>
            {
                row.push(line)
            }
            _ => rows.push(vec![line]),
        }
    }
    rows.into_iter().map(join_neighbours).collect()
}

/// Sorts a row, and joins each marker to its item and each raised or lowered line to its neighbour.
fn join_neighbours(mut row: Row) -> Row {
    row.sort_by_key(|line| line.area.x);
    let mut joined = Row::new();
    for mut line in row {
        let reach = |last: &Line| {
            let (height, is_alike) =
                (line.area.height, 10 * last.area.height.abs_diff(line.area.height) < line.area.height);
            if last.is_marker() { MAX_MARKER_GAP * height } else { height / 3 * u32::from(!is_alike) }
        };
        if let Some(mut last) = joined.pop_if(|last| line.area.x <= last.area.right() + reach(last)) {
            if last.is_marker() {
                (last.order, last.paragraph) = (line.order, line.paragraph);
            }
            last.extend(line);
            line = last;
        }
        joined.push(line);
    }
    joined
}

impl Band {
    /// Returns the columns that a line of the band covers, or else the nearest.
    pub fn columns_of(&self, line: &Line) -> Range<usize> {
        let covered = covered(&self.columns, line);
        let distance = |&column: &usize| {
            let span = &self.columns[column].span;
            span.start.saturating_sub(line.area.right()).max(line.area.x.saturating_sub(span.end))
        };
        let nearest = (0..self.columns.len()).min_by_key(distance).unwrap_or(0);
        if covered.is_empty() { nearest..nearest + 1 } else { covered }
    }

    /// A label may stand over several columns, or over none: centred, or on the left over numbers on the right.
    fn align_header(&mut self) {
        let (header, body) = (&self.rows[0], &self.body_columns);
        if body.len() > self.columns.len() || body.len() == header.len() && self.rows.len() > 2 {
            self.columns = body.clone();
            return;
        }
        let is_over = |columns: &[Column], column: &Column| {
            columns
                .iter()
                .any(|other| other.span.start < column.span.end && column.span.start < other.span.end)
        };
        let labels = with_row(&[], header);
        self.columns.dedup_by(|next, label| {
            let is_one = !is_over(body, label) && !is_over(&labels, next);
            label.span.end = if is_one { next.span.end } else { label.span.end };
            is_one
        });
    }

    /// Gives the row back if it is not part of the band.
    fn try_push(&mut self, row: Row, next: Option<&Row>) -> Result<(), Row> {
        let (last, new) = (area(&self.rows[self.rows.len() - 1]), area(&row));
        let gap = new.y.saturating_sub(last.bottom());
        if self.columns.len() < 2 || gap > MAX_ROW_GAP * new.height {
            return Err(row);
        }
        let shares_column =
            |pair: &&[Line]| covered(&self.columns, &pair[0]).end > covered(&self.columns, &pair[1]).start;
        let divisions = row.windows(2).filter(shares_column).count();
        let is_spaced = gap > new.height;
        if divisions > 0 && is_spaced
            || divisions > 1 && self.rows.len() > 2 && self.divides_two_columns(&row)
        {
            return Err(row);
        }
        let cells = self.cut_at_columns(row.clone());
        let columns = with_row(&self.columns, &cells);
        let only_tidies = cells.len() > 1 && !is_spaced && columns.len() > 1 && !self.bridges(&cells);
        if only_tidies || cells.iter().all(|line| covered(&self.columns, line).len() < 2) {
            self.body_columns = with_row(&self.body_columns, &cells);
            self.columns = columns;
        } else if !self.may_span(&cells, gap, next) {
            return Err(row);
        }
        self.rows.push(cells);
        Ok(())
    }

    /// A table below a page's two columns of prose has several cells under each.
    fn divides_two_columns(&self, row: &Row) -> bool {
        let groups = row.chunk_by(|a, b| covered(&self.columns, a) == covered(&self.columns, b));
        groups.filter(|group| group.len() > 1).count() > 1
    }

    /// Returns whether a line lies across two columns that are more than a stray line each.
    fn bridges(&self, row: &Row) -> bool {
        row.iter().any(|line| {
            self.columns[covered(&self.columns, line)].iter().filter(|it| it.lines > 1).count() > 1
        })
    }

    /// A row with merged cells is part of a table if it has other cells, or if the table goes on below it.
    fn may_span(&self, row: &Row, gap: u32, next: Option<&Row>) -> bool {
        let [.., before, last] = &self.rows[..] else { return false };
        let usual_gap = area(last).y.saturating_sub(area(before).bottom());
        let goes_on = next.is_some_and(|next| next.len() >= self.columns.len().min(3) && !self.bridges(next));
        gap <= usual_gap + area(row).height / 2 && (row.len() > 1 && self.columns.len() > 2 || goes_on)
    }

    /// Separates the cells that were taken for one line because they nearly touch.
    fn cut_at_columns(&self, row: Row) -> Row {
        let mut cells = Row::new();
        for mut line in row {
            let height = line.area.height;
            let begins_cell = |line: &Line, index: usize| {
                let (end, start) = (line.words[index - 1].area.right(), line.words[index].area.x);
                let is_at_edge = |pair: &[Column]| {
                    let (left, right) = (&pair[0].span, &pair[1].span);
                    line.area.x < left.end
                        && end < right.start
                        && start > left.end
                        && start <= right.start + height
                };
                3 * start.saturating_sub(end) > height && self.columns.windows(2).any(is_at_edge)
            };
            while let Some(first) = (1..line.words.len()).find(|&index| begins_cell(&line, index)) {
                let rest = line.split_off(first);
                cells.push(std::mem::replace(&mut line, rest));
            }
            cells.push(line);
        }
        cells
    }
}

fn covered(columns: &[Column], line: &Line) -> Range<usize> {
    let first = columns.partition_point(|column| column.span.end <= line.area.x);
    first..columns.partition_point(|column| column.span.start < line.area.right()).max(first)
}

/// Returns the columns, widened and merged so that each line of `row` lies within one.
fn with_row(columns: &[Column], row: &Row) -> Vec<Column> {
    let mut columns = columns.to_vec();
    for line in row {
        let covered = covered(&columns, line);
        let merge = |a: Column, b: &Column| Column {
            span: a.span.start.min(b.span.start)..a.span.end.max(b.span.end),
            lines: a.lines + b.lines,
        };
        let own = Column { span: line.area.x..line.area.right(), lines: 1 };
        let merged = columns[covered.clone()].iter().fold(own, merge);
        columns.splice(covered, [merged]);
    }
    columns
}
