//! Reads the tables of a Word document.

use std::io::{Read, Seek};

use super::Reader;
use crate::vault::DocumentError;
use crate::vault::reader::content::{Content, PAGE_BREAK};
use crate::vault::reader::table::{Cell, Row, Table};
use crate::vault::reader::xml::Element;

/// Word's own limit.
const MAX_COLUMNS: usize = 63;

impl<R: Read + Seek> Reader<'_, R> {
    pub(super) fn table(&mut self, element: &Element, out: &mut Content) -> Result<(), DocumentError> {
        let mut rows = element.find_all("tr");
        rows.retain(|row| row.child("trPr/del").is_none());
        let is_frame = rows.iter().all(|row| row.find_all("tc").len() == 1);
        if is_frame || !element.find_all("tbl").is_empty() {
            // Such a table only arranges the page.
            return rows.iter().try_for_each(|row| self.children(row, out));
        }
        let mut table = Table::default();
        let mut page_starts = Vec::new();
        for row in rows {
            let (cells, page_breaks) = self.row(row)?;
            page_starts.extend(std::iter::repeat_n(table.rows().len(), page_breaks));
            table.push_row(cells);
        }
        let later_pages = Vec::from_iter(page_starts.iter().rev().map(|&first| table.split_off(first)));
        out.push_table(table);
        for table in later_pages.into_iter().rev() {
            self.break_page(out);
            out.push_table(table);
        }
        self.page_is_counted = false;
        Ok(())
    }

    /// Also returns the number of pages that begin in the row. Word marks each of them in every cell.
    fn row(&mut self, row: &Element) -> Result<(Row, usize), DocumentError> {
        let columns =
            |element: &Element, path| element.property(path)?.parse().ok().filter(|n| *n <= MAX_COLUMNS);
        let mut cells = vec![Cell::new(""); columns(row, "trPr/gridBefore").unwrap_or(0)];
        let mut page_breaks = 0;
        let page_was_counted = self.page_is_counted;
        for cell in row.find_all("tc") {
            self.page_is_counted = page_was_counted;
            let text = self.contents(cell)?.to_string();
            page_breaks = text.matches(PAGE_BREAK).count().max(page_breaks);
            let continues = |path| cell.child(path).is_some() && cell.property(path) != Some("restart");
            cells.push(match (continues("tcPr/vMerge"), continues("tcPr/hMerge")) {
                (true, _) => Cell::Above,
                (_, true) => Cell::Left,
                _ => Cell::new(&text),
            });
            cells.extend((1..columns(cell, "tcPr/gridSpan").unwrap_or(1)).map(|_| Cell::Left));
        }
        self.page_is_counted = false;
        Ok((cells, page_breaks))
    }
}
