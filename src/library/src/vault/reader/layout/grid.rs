//! Reads a band as a table, and tells which of its columns are really columns of prose.

use super::band::{self, Band};
use super::line::{Line, push_line};
use crate::vault::reader::table::{Cell, SEPARATOR, Table};

/// A column of prose is at least this many times as wide as its lines are high.
const MIN_PROSE_WIDTH: u32 = 9;
/// A column whose cells have more lines than this on average is prose.
const MAX_LINES_PER_CELL: usize = 7;

/// A row of a table, with the lines of each of its cells.
type GridRow<'a> = Vec<Vec<&'a Line>>;

pub struct Grid<'a> {
    band: &'a Band,
    rows: Vec<GridRow<'a>>,
    /// The smallest gap between two lines of a column.
    leading: u32,
    /// The space between rows is wider than that within a cell.
    has_padding: bool,
    /// A cell of one line stands halfway down one of several, so a row may begin with a lone line.
    is_centred: bool,
}

impl<'a> Grid<'a> {
    pub fn new(band: &'a Band) -> Self {
        let mut line_rows = Vec::new();
        for (index, row) in band.rows.iter().enumerate() {
            let mut cells: GridRow<'_> = vec![Vec::new(); band.columns.len()];
            for (nth, line) in row.iter().enumerate() {
                let is_full_header = index == band.first_row && row.len() == cells.len();
                cells[if is_full_header { nth } else { band.columns_of(line).start }].push(line);
            }
            line_rows.push(cells);
        }
        let gaps = Vec::from_iter((0..band.columns.len()).flat_map(|column| {
            let lines = Vec::from_iter(line_rows.iter().filter_map(|row| row[column].first().copied()));
            Vec::from_iter(lines.windows(2).map(|pair| gap(pair[0], pair[1])))
        }));
        let leading = gaps.into_iter().min().unwrap_or(0);
        let steps = || band.rows.windows(2).map(|pair| (&pair[0][0], &pair[1][0]));
        let is_centred =
            steps().any(|(above, below)| below.area.y + above.area.height / 4 < above.area.bottom());
        let mut grid = Self { band, rows: Vec::new(), leading, has_padding: false, is_centred };
        let spaced = steps().filter(|(above, below)| grid.is_spaced(above, below)).count();
        grid.has_padding = spaced > 1 && 6 * spaced > band.rows.len();
        for cells in line_rows {
            if grid.rows.last().is_none_or(|row| !grid.continues(row, &cells)) {
                grid.rows.push(vec![Vec::new(); cells.len()]);
            }
            grid.rows.last_mut().into_iter().flatten().zip(cells).for_each(|(cell, more)| cell.extend(more));
        }
        grid
    }

    /// Prose runs on from row to row, whatever stands beside it.
    pub fn is_prose(&self, column: usize) -> bool {
        let cells = Vec::from_iter(self.rows.iter().map(|row| &row[column]).filter(|cell| !cell.is_empty()));
        let span = &self.band.columns[column].span;
        let runs_on = |pair: &&[&Vec<&Line>]| {
            let (above, below) = (pair[0][pair[0].len() - 1], pair[1][0]);
            above.area.width >= MIN_PROSE_WIDTH * above.area.height
                && gap(above, below) < above.area.height
                && above.wraps_to(below, span.end)
                && below.begins_in_lower_case()
                && !above.text().ends_with(['.', '。'])
        };
        let cuts = cells.windows(2).filter(runs_on).count();
        let lines = || cells.iter().copied().flatten();
        let has_sentences =
            lines().map(|line| line.text()).any(|text| text.contains(". ") || text.contains('。'));
        // Phrases in lower case look like prose too, but each has a short cell beside it.
        let has_short_partner = (0..self.band.columns.len())
            .filter(|other| *other != column)
            .any(|other| self.rows.iter().all(|row| row[other].len() == 1 && row[other][0].words.len() <= 3));
        let is_evident = cuts > 0 && has_sentences || cuts > 1;
        is_evident && !has_short_partner && 4 * cuts >= cells.len() - 1
            || lines().count() > MAX_LINES_PER_CELL * cells.len()
    }

    /// Returns the number of short lines at the end that only happen to fit into a column.
    pub fn count_lines_below(&self) -> usize {
        let lone = self.rows.iter().rev().take_while(|row| count_filled(row) == 1);
        lone.flatten().map(Vec::len).sum()
    }

    pub fn to_table(&self) -> Table {
        let mut table = Table::default();
        for row in &self.rows {
            let mut cells = Vec::from_iter(row.iter().map(|lines| Cell::new(&text(lines))));
            for (column, line) in
                row.iter().enumerate().filter_map(|(column, cell)| Some((column, cell.first()?)))
            {
                let covered = column + 1..self.band.columns_of(line).end;
                covered.filter(|&it| row[it].is_empty()).for_each(|it| cells[it] = Cell::Left);
            }
            table.push_row(cells);
        }
        table
    }

    fn is_spaced(&self, above: &Line, below: &Line) -> bool {
        gap(above, below) > self.leading + above.area.height / 8
    }

    /// Returns whether `cells` are further lines of `row`.
    fn continues(&self, row: &GridRow<'_>, cells: &GridRow<'_>) -> bool {
        let pairs = row.iter().zip(cells).zip(&self.band.columns);
        let shared =
            Vec::from_iter(pairs.filter_map(|((above, below), column)| {
                Some((*above.last()?, *below.first()?, column.span.end))
            }));
        let area = |row: &GridRow<'_>| band::area(row.iter().flatten().copied());
        let (top, bottom, height) = (area(cells).y, area(row).bottom(), area(cells).height);
        if shared.is_empty() {
            return top <= bottom + self.leading + height / 8;
        }
        let is_loose = |above: &Line, below: &Line| {
            self.is_spaced(above, below) || 2 * gap(above, below) > above.area.height
        };
        if shared.iter().any(|&(above, below, _)| is_loose(above, below)) {
            return false;
        }
        let wraps = shared.iter().all(|&(above, below, edge)| above.wraps_to(below, edge));
        let is_lower_case = shared.iter().any(|(_, below, _)| below.begins_in_lower_case());
        let is_lone = count_filled(cells) == 1
            && cells[0].is_empty()
            && shared[0].1.text().contains(char::is_alphabetic);
        let is_partial = shared.len() < count_filled(row) || row[0].is_empty() && !cells[0].is_empty();
        let is_under_merged_cell = shared.iter().any(|(above, ..)| self.band.columns_of(above).len() > 1);
        if self.is_centred && !self.has_padding || is_under_merged_cell {
            return is_partial && (top + height / 4 < bottom && (is_lone || wraps) || wraps && is_lower_case);
        }
        let begins_next_row = || {
            let overlaps = |line: &Line| line.area.y > top + height / 4 && line.area.y < top + 3 * height / 4;
            self.is_centred && top >= bottom && self.band.rows.iter().flatten().any(overlaps)
        };
        is_lone && !begins_next_row() || wraps && (self.has_padding || is_partial)
    }
}

fn gap(above: &Line, below: &Line) -> u32 {
    below.area.y.saturating_sub(above.area.bottom())
}

fn count_filled(row: &GridRow<'_>) -> usize {
    row.iter().filter(|cell| !cell.is_empty()).count()
}

fn text(lines: &[&Line]) -> String {
    let mut text = String::new();
    for (index, line) in lines.iter().enumerate() {
        if index > 0 && line.area.x >= lines[index - 1].area.right() && gap(lines[index - 1], line) == 0 {
            text.extend([SEPARATOR, &line.text()]);
        } else {
            push_line(&mut text, &line.text(), ' ');
        }
    }
    text
}
