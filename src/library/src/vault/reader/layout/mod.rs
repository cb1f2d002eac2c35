//! Finds the tables among the lines of a page, so that each row is read across.
//!
//! The lines come in the order in which Poppler or OCR would read them, which suits prose in any number of
//! columns but takes a table column by column. So the page is cut into [`band`]s, each band is tried as a
//! [`grid`], and one with a column of prose is taken apart there and searched again. What is in no table keeps
//! its order.

mod band;
mod grid;
mod line;
#[cfg(test)]
mod tests;
mod tight_cells;

use std::ops::Range;

use band::Band;
use grid::Grid;
pub use line::{Line, Word, is_private, is_right_to_left};
use protocol::Rect;
pub use tight_cells::separate_tight_cells;

use super::content::Content;
use super::table::Table;

/// A table goes on over a page break if no more lines than this lie beyond it, such as a running head.
const MAX_MARGIN_LINES: usize = 3;
/// A page with more lines than this is a drawing, and would take long to search.
const MAX_LINES: usize = 5000;

/// Arranges consecutive pages.
#[derive(Default)]
pub struct Layout {
    /// The header and the columns of the table with which the last page ended.
    open_table: Option<(Table, Vec<Range<u32>>)>,
}

struct PlacedTable {
    table: Table,
    columns: Vec<Range<u32>>,
    area: Rect,
    order: usize,
}

#[derive(Default)]
struct Page {
    lines: Vec<Line>,
    tables: Vec<PlacedTable>,
}

impl Layout {
    pub fn arrange(&mut self, mut lines: Vec<Line>) -> Content {
        lines.iter_mut().enumerate().for_each(|(order, line)| line.order = order);
        let mut heights = Vec::from_iter(lines.iter().map(|line| line.area.height));
        heights.sort_unstable();
        // A watermark, or text that is turned, is in no row.
        let is_in_a_row =
            |line: &Line| heights.len() <= MAX_LINES && line.area.height <= 3 * heights[heights.len() / 2];
        let (lines, others) = lines.into_iter().partition(is_in_a_row);
        let mut page = Page { lines: others, tables: Vec::new() };
        page.search(lines);
        self.carry_header(&mut page);
        page.into_content()
    }

    fn carry_header(&mut self, Page { lines, tables }: &mut Page) {
        let is_margin =
            |is_beyond: &dyn Fn(&&Line) -> bool| lines.iter().filter(is_beyond).count() <= MAX_MARGIN_LINES;
        let overlap = |(a, b): (&Range<u32>, &Range<u32>)| a.start < b.end && b.start < a.end;
        if let Some((mut joined, columns)) = self.open_table.take()
            && let Some(first) = tables.iter_mut().min_by_key(|table| table.area.y)
            && is_margin(&|line| line.area.y < first.area.y)
            && columns.len() == first.columns.len()
            && columns.iter().zip(&first.columns).all(overlap)
            && joined.labels() != first.table.labels()
        {
            first.table.rows().iter().for_each(|row| joined.push_row(row.clone()));
            first.table = joined;
        }
        let last = tables.iter().max_by_key(|table| table.area.bottom());
        let last = last.filter(|last| is_margin(&|line| line.area.y >= last.area.bottom()));
        self.open_table = last.map(|last| (last.table.continuation(), last.columns.clone()));
    }
}

impl Page {
    fn search(&mut self, lines: Vec<Line>) {
        for band in band::bands(lines) {
            let grid = Grid::new(&band);
            match (0..band.columns.len()).find(|&column| grid.is_prose(column)) {
                Some(column) => self.search_around(band, column),
                None => self.add_table(band),
            }
        }
    }

    /// Searches a column of prose, and what is on either side of it, each by itself.
    fn search_around(&mut self, mut band: Band, prose: usize) {
        let mut parts: [Vec<Line>; 3] = Default::default();
        for line in std::mem::take(&mut band.rows).into_iter().flatten() {
            parts[(band.columns_of(&line).start.cmp(&prose) as isize + 1) as usize].push(line);
        }
        if parts.iter().filter(|part| !part.is_empty()).count() < 2 {
            return self.lines.extend(parts.into_iter().flatten());
        }
        parts.into_iter().for_each(|part| self.search(part));
    }

    /// A single row becomes one line, which keeps a label with its value.
    fn add_table(&mut self, mut band: Band) {
        let below = Grid::new(&band).count_lines_below().min(band.rows.len() - 1);
        self.lines.extend(band.rows.drain(band.rows.len() - below..).flatten());
        if let [row] = &mut band.rows[..] {
            let mut joined = row.remove(0);
            row.drain(..).for_each(|line| joined.extend(line));
            return self.lines.push(joined);
        }
        let grid = Grid::new(&band);
        let lines = || band.rows.iter().flatten();
        self.tables.push(PlacedTable {
            table: grid.to_table(),
            columns: band.columns.iter().map(|column| column.span.clone()).collect(),
            area: band::area(lines()),
            order: lines().map(|line| line.order).min().unwrap_or(0),
        });
    }

    fn into_content(mut self) -> Content {
        self.lines.sort_by_key(|line| line.order);
        self.tables.sort_by_key(|table| table.order);
        let mut tables = self.tables.into_iter().peekable();
        let mut content = Content::default();
        for paragraph in self.lines.chunk_by(|a, b| a.paragraph == b.paragraph) {
            while let Some(placed) = tables.next_if(|table| table.order < paragraph[0].order) {
                content.push_table(placed.table);
            }
            let mut text = String::new();
            paragraph.iter().for_each(|next| line::push_line(&mut text, &next.text(), '\n'));
            content.append(text.into());
        }
        tables.for_each(|placed| content.push_table(placed.table));
        content
    }
}
