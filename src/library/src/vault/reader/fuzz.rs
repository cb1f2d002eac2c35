//! The fuzz targets for documents.

use std::io::{Cursor, Write};

use unicode_normalization::UnicodeNormalization;

use super::content::Content;
use super::layout::Layout;
use super::package::pack;
use super::{delimited, docx, html, passages, pdf, plain_text, sheets};

/// Takes a text file, a web page or CSV.
pub fn document(input: &[u8]) {
    let Some(text) = plain_text::read(input) else { return };
    let is_plain = |c: char| c == '\n' || !c.is_control() && !('\u{e000}'..='\u{ffff}').contains(&c);
    if text.chars().all(is_plain) {
        let utf16 = Vec::from_iter(format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes));
        for saved in [text.as_bytes(), &utf16] {
            assert_eq!(plain_text::read(saved).as_ref(), Some(&text), "saved again as Unicode");
        }
    }
    check(html::read(&text, &mut |_, _| Ok(Content::default())).expect("any text is a web page"));
    check(delimited::read_csv(&text));
    check(delimited::read_markdown(&text));
    let passages = passages::split(&text.clone().into());
    assert_eq!(latin(&passages.concat()), latin(&text), "a letter is lost");
}

/// Takes markup, which serves as every part of a Word document and of a spreadsheet.
pub fn office(input: &[u8]) {
    let names =
        ["word/document.xml", "word/styles.xml", "word/numbering.xml", "word/footnotes.xml", "content.xml"];
    let file = pack(&names.map(|name| (name, input)));
    let contents = [docx::read(file.clone(), &mut |_, _| Ok(Content::default())), sheets::read_ods(file)];
    contents.into_iter().flatten().for_each(check);
}

/// Takes the table of words that Poppler writes.
pub fn pdf_layer(input: &[u8]) {
    let mut layout = Layout::default();
    pdf::layer::parse(&String::from_utf8_lossy(input), &(1..=9))
        .into_iter()
        .for_each(|lines| check(layout.arrange(lines)));
}

/// Takes the records of an XLS workbook.
pub fn xls(input: &[u8]) {
    let mut file = cfb::CompoundFile::create(Cursor::new(Vec::new())).expect("a vector grows");
    file.create_stream("Workbook").and_then(|mut stream| stream.write_all(input)).expect("a vector grows");
    sheets::read_xls(file.into_inner()).into_iter().for_each(check);
}

fn check(content: Content) {
    for passages in content.into_pages().map(|page| passages::split(&page)) {
        assert!(passages.iter().all(|it| (1..=480).contains(&it.len()) && it.trim() == it), "{passages:?}");
    }
}

/// Returns the text's Latin letters and digits, however they are composed.
fn latin(text: &str) -> String {
    text.chars().filter(|c| c.is_alphanumeric()).nfkd().filter(char::is_ascii_alphanumeric).collect()
}
