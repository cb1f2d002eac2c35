//! Reads an XLS workbook.
//!
//! calamine gives its values, but not their number formats or what is hidden. Those are taken from the file's
//! records, which [MS-XLS] describes: without its format, 15% would read as 0.15.

use std::collections::HashMap;
use std::io::{Read, Seek};

use calamine::{Reader, SheetType, SheetVisible, Xls, XlsError, XlsOptions};

use super::value::Format;
use super::{MAX_CELLS, Position, Sheet};
use crate::vault::DocumentError;
use crate::vault::reader::content::Content;

const FORMULA: u16 = 0x0006;
const EOF: u16 = 0x000a;
const COLINFO: u16 = 0x007d;
const BOUNDSHEET: u16 = 0x0085;
const MULRK: u16 = 0x00bd;
const XF: u16 = 0x00e0;
const NUMBER: u16 = 0x0203;
const ROW: u16 = 0x0208;
const RK: u16 = 0x027e;
const FORMAT: u16 = 0x041e;
const ROW_IS_HIDDEN: u32 = 0x20;
const COLUMN_IS_HIDDEN: u32 = 0x01;

pub fn read(mut file: impl Read + Seek) -> Result<Content, DocumentError> {
    let mut stream = Vec::new();
    // Excel 95 has another stream, with other records. Its values are read without their formats.
    let _ = cfb::CompoundFile::open(&mut file)
        .and_then(|mut it| it.open_stream("Workbook")?.read_to_end(&mut stream));
    file.rewind().map_err(DocumentError::internal)?;
    let mut options = XlsOptions::default();
    options.max_cells = MAX_CELLS;
    let mut workbook = Xls::new_with_options(file, options).map_err(to_error)?;
    let formats = formats(&stream);
    let mut starts =
        records(&stream).filter(|record| record.kind == BOUNDSHEET).map(|it| it.word(0) | it.word(1) << 16);
    let mut content = Content::default();
    for info in workbook.sheets_metadata().to_vec() {
        let own_records = starts.next().and_then(|start| stream.get(start as usize..)).unwrap_or_default();
        if info.visible != SheetVisible::Visible || info.typ != SheetType::WorkSheet {
            continue;
        }
        let mut sheet = Sheet::named(&info.name);
        let styles = read_layout(own_records, &mut sheet);
        let merges = workbook.merge_cells_by_sheet_name(&info.name).map_err(to_error)?;
        sheet.merges = merges.iter().map(|merge| merge.start..=merge.end).collect();
        let range = workbook.worksheet_range(&info.name).map_err(to_error)?;
        let (top, left) = range.start().unwrap_or_default();
        for (row, column, value) in range.used_cells() {
            let position = (top + row as u32, left + column as u32);
            let format = styles.get(&position).and_then(|&style| formats.get(style as usize));
            sheet.insert(position, &format.unwrap_or(&Format::default()).show(value))?;
        }
        sheet.add_to(&mut content)?;
    }
    Ok(content)
}

struct Record<'a> {
    kind: u16,
    data: &'a [u8],
}

impl Record<'_> {
    /// Returns one of its 16-bit words, or 0 beyond its end.
    fn word(&self, index: usize) -> u32 {
        self.data.as_chunks().0.get(index).map_or(0, |word| u16::from_le_bytes(*word).into())
    }
}

/// Returns the records up to the end of the workbook's own part, or of a sheet's.
fn records(mut stream: &[u8]) -> impl Iterator<Item = Record<'_>> {
    std::iter::from_fn(move || {
        let header = Record { kind: 0, data: stream.split_off(..4)? };
        let record =
            Record { kind: header.word(0) as u16, data: stream.split_off(..header.word(1) as usize)? };
        (record.kind != EOF).then_some(record)
    })
}

/// Returns the format of each style.
fn formats(stream: &[u8]) -> Vec<Format> {
    let code = |record: &Record<'_>| match record.data.get(4..).unwrap_or_default() {
        [0, latin1 @ ..] => encoding_rs::mem::decode_latin1(latin1).into_owned(),
        [_, utf16 @ ..] => encoding_rs::UTF_16LE.decode(utf16).0.into_owned(),
        [] => String::new(),
    };
    let custom: HashMap<_, _> =
        records(stream).filter(|it| it.kind == FORMAT).map(|it| (it.word(0), code(&it))).collect();
    let format =
        |id| custom.get(&id).map(String::as_str).or(ssfmt::format_code_from_id(id)).map(Format::parse);
    records(stream)
        .filter(|it| it.kind == XF)
        .map(|style| format(style.word(1)).unwrap_or_default())
        .collect()
}

/// Marks the hidden rows and columns, and returns the style of each cell that has a number.
fn read_layout(stream: &[u8], sheet: &mut Sheet) -> HashMap<Position, u32> {
    let mut styles = HashMap::new();
    for record in records(stream) {
        let (first, second) = (record.word(0), record.word(1));
        match record.kind {
            NUMBER | RK | FORMULA => drop(styles.insert((first, second), record.word(2))),
            // Each cell of the run has a style and a value, in three words.
            MULRK => styles.extend(
                (0..record.data.len().saturating_sub(6) / 6)
                    .map(|n| ((first, second + n as u32), record.word(2 + 3 * n))),
            ),
            ROW if record.word(6) & ROW_IS_HIDDEN != 0 => drop(sheet.hidden_rows.insert(first)),
            COLINFO if record.word(4) & COLUMN_IS_HIDDEN != 0 => sheet.hidden_columns.push(first..=second),
            _ => {}
        }
    }
    styles
}

fn to_error(error: XlsError) -> DocumentError {
    if matches!(error, XlsError::Password) { DocumentError::Encrypted } else { DocumentError::damaged(error) }
}
