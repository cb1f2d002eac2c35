//! Tables from any kind of document: their merged cells, and which rows are the header.

use std::fmt;
use std::ops::Range;

pub const SEPARATOR: &str = " | ";
/// Titles and notes may take this many rows above the header.
const MAX_TITLE_ROWS: usize = 12;
const MAX_HEADER_ROWS: usize = 3;
/// No real cell is merged over more rows or columns.
pub const MAX_SPAN: usize = 1000;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Cell {
    Text(Box<str>),
    /// It is merged with the cell on its left.
    Left,
    /// It is merged with the cell above it.
    Above,
}

pub type Row = Vec<Cell>;

#[derive(Debug, Clone, Default)]
pub struct Table {
    /// No row is blank, or has a [`Cell::Above`].
    rows: Vec<Row>,
}

impl Cell {
    pub fn new(text: &str) -> Self {
        Self::Text(Vec::from_iter(text.split_whitespace()).join(" ").into())
    }

    pub fn text(&self) -> &str {
        if let Self::Text(text) = self { text } else { "" }
    }

    pub fn is_number(&self) -> bool {
        self.text().contains(char::is_numeric) && !self.text().contains(char::is_alphabetic)
    }

    /// Years and dates are the numbers that often head a column.
    fn could_be_label(&self) -> bool {
        let is_year = |part: &str| part.parse().is_ok_and(|year: u32| (1900..2100).contains(&year));
        !self.is_number() || self.text().split(['-', '/', '.']).any(is_year)
    }
}

impl Table {
    /// A cell that is merged down is repeated, so that each row can be read alone.
    pub fn push_row(&mut self, mut row: Row) {
        for (column, cell) in row.iter_mut().enumerate().filter(|(_, cell)| **cell == Cell::Above) {
            let above = self.rows.last().and_then(|above| above.get(column));
            *cell = above.cloned().unwrap_or_else(|| Cell::new(""));
        }
        if count_filled(&row) > 0 {
            self.rows.push(row);
        }
    }

    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    pub fn rows(&self) -> &[Row] {
        &self.rows
    }

    pub fn bytes(&self) -> usize {
        self.rows.iter().flatten().map(|cell| cell.text().len() + 1).sum()
    }

    /// Returns the header's rows, which titles may precede. The range is empty if the table begins with data.
    pub fn header_rows(&self) -> Range<usize> {
        let top = &self.rows[..self.rows.len().min(2 * MAX_TITLE_ROWS)];
        let width = top.iter().map(|row| count_filled(row)).max().unwrap_or(0);
        let is_wide = |row: &Row| {
            let merged = row.iter().filter(|cell| **cell == Cell::Left).count();
            let corner = usize::from(row[0].text().is_empty());
            (count_filled(row) + corner > 1 || width == 1)
                && 4 * (count_filled(row) + merged + corner) >= 3 * width
        };
        let Some(start) = top.iter().take(MAX_TITLE_ROWS).position(is_wide) else { return 0..0 };
        let mut end = start;
        for row in top[start..].iter().take(MAX_HEADER_ROWS).take_while(|row| could_be_header(row)) {
            end += 1;
            // Only a label over several columns has further labels under it.
            if !row.contains(&Cell::Left) {
                break;
            }
        }
        start..end
    }

    /// Returns a label for each column, made of all the header's rows.
    pub fn labels(&self) -> Vec<String> {
        let mut labels: Vec<Vec<&str>> = Vec::new();
        for row in &self.rows[self.header_rows()] {
            labels.resize(labels.len().max(row.len()), Vec::new());
            let mut text = "";
            for (label, cell) in labels.iter_mut().zip(row) {
                text = if *cell == Cell::Left { text } else { cell.text() };
                label.extend((!text.is_empty() && label.last() != Some(&text)).then_some(text));
            }
        }
        labels.iter().map(|label| label.join(" ")).collect()
    }

    /// Returns a table with only this one's header, to go on with on another page.
    pub fn continuation(&self) -> Self {
        Self { rows: self.rows[self.header_rows()].into() }
    }

    /// Moves the rows from `first` on to a [continuation](Self::continuation).
    pub fn split_off(&mut self, first: usize) -> Self {
        let mut rest = if first < self.header_rows().end { Self::default() } else { self.continuation() };
        rest.rows.extend(self.rows.drain(first.min(self.rows.len())..));
        rest
    }
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.rows.iter().try_for_each(|row| writeln!(f, "{}", join(row.iter().map(Cell::text))))
    }
}

pub fn count_filled(row: &[Cell]) -> usize {
    row.iter().filter(|cell| !cell.text().is_empty()).count()
}

pub fn could_be_header(row: &[Cell]) -> bool {
    row.iter().all(Cell::could_be_label)
}

/// Makes a line of a row. An empty cell keeps its place, so that the later ones stay under their labels.
pub fn join<'a>(cells: impl Iterator<Item = &'a str>) -> String {
    let mut cells = Vec::from_iter(cells);
    cells.truncate(cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1));
    cells.join(SEPARATOR).trim_start().into()
}

#[cfg(test)]
pub mod tests {
    use super::*;

    /// Commas separate the cells, and `<` and `^` are merged ones.
    pub fn table<S: AsRef<str>>(rows: impl IntoIterator<Item = S>) -> Table {
        let cell = |text| match text {
            "<" => Cell::Left,
            "^" => Cell::Above,
            _ => Cell::new(text),
        };
        let rows = Vec::from_iter(rows);
        let mut table = Table::default();
        rows.iter().for_each(|row| table.push_row(row.as_ref().split(',').map(cell).collect()));
        table
    }

    #[test]
    fn the_header_is_found_under_titles_and_over_several_rows() {
        for (rows, labels) in [
            (&["Stock,<,<", "As of,May", "part,bay,count", "fan,2,5"][..], &["part", "bay", "count"][..]),
            (&["Part,Price,<", "^,net,gross", "fan,10,12"], &["Part", "Price net", "Price gross"]),
            (&[",2025,2026", "rent,900,950"], &["", "2025", "2026"]),
            (&["rent,900", "deposit,1500"], &[]),
        ] {
            assert_eq!(table(rows).labels(), labels);
        }
    }

    #[test]
    fn a_row_has_the_cells_that_are_merged_into_it() {
        assert_eq!(
            table(["north,a,,1", ",,", "^,b,<,2,"]).to_string(),
            "north | a |  | 1\nnorth | b |  | 2\n"
        );
    }
}
