//! Reads an XLSX workbook.

use std::collections::HashMap;
use std::io::{Read, Seek};

use calamine::{Reader, SheetType, SheetVisible, Xlsx, XlsxError};

use super::Sheet;
use super::value::Format;
use crate::vault::DocumentError;
use crate::vault::reader::content::Content;
use crate::vault::reader::package::Package;
use crate::vault::reader::xml;

pub const WORKBOOK: &str = "xl/workbook.xml";

pub fn read(mut file: impl Read + Seek) -> Result<Content, DocumentError> {
    let mut hidden = hidden_lines(&mut file)?;
    let mut workbook = Xlsx::new(file).map_err(to_error)?;
    let mut content = Content::default();
    for info in workbook.sheets_metadata().to_vec() {
        if info.visible != SheetVisible::Visible || info.typ != SheetType::WorkSheet {
            continue;
        }
        let mut sheet = hidden.remove(&info.name).unwrap_or_else(|| Sheet::named(&info.name));
        let merges = workbook.merge_cells_by_sheet_name(&info.name).map_err(to_error)?;
        sheet.merges = merges.iter().map(|merge| merge.start..=merge.end).collect();
        let mut cells = workbook.worksheet_cells_reader(&info.name).map_err(to_error)?;
        let mut formats = HashMap::new();
        while let Some((cell, style)) = cells.next_cell_with_style_id().map_err(to_error)? {
            let format = formats.entry(style).or_insert_with(|| {
                let format = cells.styles().get(style).and_then(|style| style.number_format.as_ref());
                format.map(|format| Format::parse(&format.format_code)).unwrap_or_default()
            });
            sheet.insert(cell.get_position(), &format.show(&cell.get_value().clone().into()))?;
        }
        sheet.add_to(&mut content)?;
    }
    Ok(content)
}

/// Returns each sheet with only its hidden rows and columns, which calamine does not tell.
fn hidden_lines(file: impl Read + Seek) -> Result<HashMap<String, Sheet>, DocumentError> {
    let mut package = Package::open(file)?;
    let parts = package.relationships(WORKBOOK)?;
    let mut sheets = HashMap::new();
    for entry in package.elements(WORKBOOK)?.iter().flat_map(|it| it.find_all("sheet")) {
        let part = entry.attribute("id").and_then(|id| parts.get(id));
        let Some((name, part)) = entry.attribute("name").zip(part) else { continue };
        let markup = package.markup(part)?;
        if !str::from_utf8(&markup).is_ok_and(|markup| markup.contains("hidden")) {
            continue;
        }
        let mut sheet = Sheet::named(name);
        let mut row_number = 0u32;
        xml::visit(&markup, &["cols", "sheetData"], |line| {
            let index = |attribute| line.number(attribute).unwrap_or(1).saturating_sub(1);
            if line.name == "row" {
                row_number = line.number("r").unwrap_or(row_number.saturating_add(1));
                sheet.hidden_rows.extend(row_number.checked_sub(1).filter(|_| line.is_set("hidden")));
            } else if line.name == "col" && line.is_set("hidden") {
                sheet.hidden_columns.push(index("min")..=index("max"));
            }
            Ok(())
        })?;
        sheets.insert(name.into(), sheet);
    }
    Ok(sheets)
}

fn to_error(error: XlsxError) -> DocumentError {
    if matches!(error, XlsxError::Password) {
        DocumentError::Encrypted
    } else {
        DocumentError::damaged(error)
    }
}
