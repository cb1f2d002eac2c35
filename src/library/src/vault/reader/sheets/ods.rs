//! Reads an OpenDocument spreadsheet.
//!
//! Such a file holds each cell's text as it is shown, and what is hidden or merged. calamine gives none of that.

use std::collections::HashSet;
use std::io::{Read, Seek};

use super::{MAX_CELLS, Position, Sheet};
use crate::vault::DocumentError;
use crate::vault::reader::content::Content;
use crate::vault::reader::package::Package;
use crate::vault::reader::xml::{self, Element, Node};

const CONTAINERS: &[&str] = &[
    "automatic-styles",
    "body",
    "spreadsheet",
    "table",
    "table-columns",
    "table-column-group",
    "table-header-columns",
    "table-rows",
    "table-row-group",
    "table-header-rows",
];

pub fn read(file: impl Read + Seek) -> Result<Content, DocumentError> {
    let mut package = Package::open(file)?;
    if package.elements("META-INF/manifest.xml")?.iter().any(|entry| entry.child("encryption-data").is_some())
    {
        return Err(DocumentError::Encrypted);
    }
    let mut content = Content::default();
    let mut hidden_styles = HashSet::new();
    // This is `None` within a hidden sheet.
    let mut sheet: Option<Sheet> = None;
    let (mut row, mut column) = (0u32, 0u32);
    xml::visit(&package.markup("content.xml")?, CONTAINERS, |element| {
        let is_hidden = element.attribute("visibility").is_some_and(|it| it != "visible");
        match (element.name.as_str(), &mut sheet) {
            ("style", _)
                if element.child("table-properties").and_then(|it| it.attribute("display"))
                    == Some("false") =>
            {
                hidden_styles.extend(element.attribute("name").map(String::from));
            }
            ("table", sheet) => {
                sheet.take().map_or(Ok(()), |last| last.add_to(&mut content))?;
                let is_shown =
                    element.attribute("style-name").is_none_or(|style| !hidden_styles.contains(style));
                *sheet = is_shown.then(|| Sheet::named(element.attribute("name").unwrap_or_default()));
                (row, column) = (0, 0);
            }
            ("table-column", Some(sheet)) => {
                let last = last_of(column, &element, "number-columns-repeated");
                sheet.hidden_columns.extend(is_hidden.then_some(column..=last));
                column = last.saturating_add(1);
            }
            // A hidden row takes no number, so that it is not taken for a blank one.
            ("table-row", Some(sheet)) if !is_hidden => {
                let last = last_of(row, &element, "number-rows-repeated");
                read_rows(&element, row, last, sheet)?;
                row = last.saturating_add(1);
            }
            _ => {}
        }
        Ok(())
    })?;
    sheet.map_or(Ok(()), |last| last.add_to(&mut content)).map(|()| content)
}

/// Reads a row that is repeated from `top` to `bottom`.
fn read_rows(row: &Element, top: u32, bottom: u32, sheet: &mut Sheet) -> Result<(), DocumentError> {
    let mut left = 0u32;
    for cell in row.children() {
        let right = last_of(left, cell, "number-columns-repeated");
        let text = if cell.name == "table-cell" { cell_text(cell) } else { String::new() };
        if !text.trim().is_empty() {
            for position in (top..=bottom).flat_map(|row| (left..=right).map(move |column| (row, column))) {
                sheet.insert(position, &text)?;
                (sheet.cells.len() <= MAX_CELLS).then_some(()).ok_or(DocumentError::TooMuchText)?;
            }
            let end: Position =
                (last_of(top, cell, "number-rows-spanned"), last_of(left, cell, "number-columns-spanned"));
            sheet.merges.extend((end != (top, left)).then_some((top, left)..=end));
        }
        left = right.saturating_add(1);
    }
    Ok(())
}

fn last_of(first: u32, element: &Element, count: &str) -> u32 {
    first.saturating_add(element.number(count).unwrap_or(1).saturating_sub(1))
}

fn cell_text(cell: &Element) -> String {
    let shown = Vec::from_iter(cell.children().filter(|it| it.name == "p").map(inline_text)).join(" ");
    match cell.attribute("date-value").map(|date| date.trim_end_matches("T00:00:00").replace('T', " ")) {
        Some(date) if shown.matches(char::is_alphabetic).count() > "AM".len() => format!("{date} ({shown})"),
        Some(date) => date,
        None if shown.is_empty() && cell.child("p").is_none() => {
            cell.attribute("value").unwrap_or_default().into()
        }
        None => shown,
    }
}

fn inline_text(element: &Element) -> String {
    let text = |node: &Node| match node {
        Node::Text(text) => text.clone(),
        Node::Element(child) if matches!(child.name.as_str(), "s" | "tab" | "line-break") => " ".into(),
        Node::Element(child) => inline_text(child),
    };
    element.nodes.iter().map(text).collect()
}
