//! Reads workbooks, a sheet to a page. Hidden sheets, rows and columns are left out.

mod ods;
#[cfg(test)]
mod tests;
mod value;
mod xls;
mod xlsx;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;

pub use ods::read as read_ods;
pub use xls::read as read_xls;
pub use xlsx::{WORKBOOK, read as read_xlsx};

use super::MAX_TEXT_BYTES;
use super::content::{Content, PAGE_BREAK};
use super::table::{Cell, Row, Table, could_be_header, count_filled};
use crate::vault::DocumentError;

/// The limit on a sheet's cells. Those that are merged, or empty between others, count too.
const MAX_CELLS: usize = MAX_TEXT_BYTES / 4;

/// A row and a column, each counted from 0.
type Position = (u32, u32);

#[derive(Default)]
struct Sheet {
    name: String,
    cells: BTreeMap<Position, Cell>,
    bytes: usize,
    hidden_rows: BTreeSet<u32>,
    hidden_columns: Vec<RangeInclusive<u32>>,
    merges: Vec<RangeInclusive<Position>>,
}

impl Sheet {
    fn named(name: &str) -> Self {
        Self { name: name.into(), ..Self::default() }
    }

    fn insert(&mut self, position: Position, text: &str) -> Result<(), DocumentError> {
        if !text.trim().is_empty() {
            self.cells.insert(position, Cell::new(text));
            self.bytes += text.len();
        }
        (self.bytes <= MAX_TEXT_BYTES).then_some(()).ok_or(DocumentError::TooMuchText)
    }

    /// Adds the sheet to `workbook` as a page that begins with its name.
    fn add_to(mut self, workbook: &mut Content) -> Result<(), DocumentError> {
        self.cells.retain(|(row, _), _| !self.hidden_rows.contains(row));
        let rows = BTreeSet::from_iter(self.cells.keys().map(|&(row, _)| row));
        let mut columns = BTreeSet::from_iter(self.cells.keys().map(|&(_, column)| column));
        columns.retain(|column| !self.hidden_columns.iter().any(|hidden| hidden.contains(column)));
        let mut cells_left =
            MAX_CELLS.checked_sub(rows.len() * columns.len()).ok_or(DocumentError::TooMuchText)?;
        for ((top, left), (bottom, right)) in self.merges.into_iter().map(RangeInclusive::into_inner) {
            for &row in rows.range(top..=bottom.max(top)) {
                for &column in columns.range(left..=right.max(left)).filter(|&&it| (row, it) != (top, left)) {
                    cells_left = cells_left.checked_sub(1).ok_or(DocumentError::TooMuchText)?;
                    self.cells.insert((row, column), if row == top { Cell::Left } else { Cell::Above });
                }
            }
        }
        if !workbook.blocks.is_empty() {
            workbook.push(PAGE_BREAK.encode_utf8(&mut [0; 1]));
        }
        workbook.push(&format!("{}\n", Cell::new(if rows.is_empty() { "" } else { &self.name }).text()));
        let mut tables = Tables::default();
        for &row in &rows {
            if row > 0 && !rows.contains(&(row - 1)) && !self.hidden_rows.contains(&(row - 1)) {
                tables.push_row(Row::new());
            }
            let cell = |&column: &u32| self.cells.remove(&(row, column)).unwrap_or_else(|| Cell::new(""));
            tables.push_row(columns.iter().map(cell).collect());
        }
        workbook.append(tables.finish());
        (workbook.bytes() <= MAX_TEXT_BYTES).then_some(()).ok_or(DocumentError::TooMuchText)
    }
}

/// Divides rows into tables. A blank row ends one only if a new header follows.
#[derive(Default)]
pub struct Tables {
    finished: Content,
    current: Table,
    /// The rows of one cell since a blank one, which may be the titles of another table.
    after_blank: Option<Vec<Row>>,
}

impl Tables {
    pub fn push_row(&mut self, row: Row) {
        match (count_filled(&row), &mut self.after_blank) {
            (0, after_blank) => drop(after_blank.get_or_insert_default()),
            (1, Some(titles)) => titles.push(row),
            (_, after_blank) => {
                let titles = after_blank.take();
                if titles.is_some()
                    && self.current.rows().last().is_some_and(|last| is_new_header(&row, last))
                {
                    self.finished.push_table(std::mem::take(&mut self.current));
                }
                titles.into_iter().flatten().chain([row]).for_each(|row| self.current.push_row(row));
            }
        }
    }

    pub fn finish(mut self) -> Content {
        self.after_blank.into_iter().flatten().for_each(|row| self.current.push_row(row));
        self.finished.push_table(self.current);
        self.finished
    }
}

/// Returns whether `row` has only labels, and one of them in a column where `last` has a number.
fn is_new_header(row: &Row, last: &Row) -> bool {
    let is_label = |cell: &Cell| cell.text().contains(char::is_alphabetic);
    could_be_header(row) && row.iter().zip(last).any(|(cell, above)| is_label(cell) && above.is_number())
}
