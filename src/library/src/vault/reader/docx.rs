//! Extracts the text of a Word document.
//!
//! Such a file has no pages until it is laid out. They are counted by its hard breaks, and by the
//! marks that Word leaves where its own last layout began a page.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use quick_xml::escape::unescape;
use quick_xml::events::{BytesStart, Event};
use zip::ZipArchive;
use zip::result::ZipError;

use super::{MAX_TEXT_BYTES, PAGE_BREAK};
use crate::vault::DocumentError;

/// The limit on all unpacked parts together. Word writes about ten bytes of markup for each byte of text.
const MAX_MARKUP_BYTES: u64 = 8 * MAX_TEXT_BYTES as u64;
/// The parts that are read, in order. A part's name may be followed by a number.
const PARTS: [&str; 5] = ["word/header", "word/document", "word/footnotes", "word/endnotes", "word/footer"];

pub fn read(file: &Path) -> Result<String, DocumentError> {
    let file = BufReader::new(File::open(file).map_err(DocumentError::internal)?);
    let mut archive =
        ZipArchive::new(file).map_err(|_| DocumentError::damaged("it is not a whole ZIP archive"))?;
    let with_order = |name: &str| {
        let stem = name.strip_suffix(".xml")?.trim_end_matches(|c: char| c.is_ascii_digit());
        Some((PARTS.iter().position(|part| *part == stem)?, name.to_owned()))
    };
    let mut parts: Vec<_> = archive.file_names().filter_map(with_order).collect();
    if !parts.iter().any(|(_, name)| name.starts_with("word/document")) {
        return Err(DocumentError::Unsupported("a ZIP archive that is not a Word document".into()));
    }
    parts.sort();
    let mut extractor = TextExtractor::default();
    let mut bytes_left = MAX_MARKUP_BYTES;
    for (_, name) in parts {
        let part = archive.by_name(&name).map_err(|error| match error {
            ZipError::UnsupportedArchive(ZipError::PASSWORD_REQUIRED) => DocumentError::Encrypted,
            other => DocumentError::damaged(other),
        })?;
        // The stated size may be false, so no more than that is unpacked.
        let size = part.size();
        bytes_left = bytes_left.checked_sub(size).ok_or(DocumentError::TooMuchText)?;
        extractor.parse(BufReader::new(part.take(size + 1)))?;
    }
    Ok(extractor.text)
}

#[derive(Default)]
struct TextExtractor {
    text: String,
    is_in_text: bool,
    /// The depth within elements whose text also appears elsewhere in the document.
    fallback_depth: usize,
    cell_depth: usize,
    /// Prevents double counting: Word marks the page after a hard break, and again in each cell of a row.
    page_is_counted: bool,
}

impl TextExtractor {
    fn parse(&mut self, markup: impl BufRead) -> Result<(), DocumentError> {
        let mut reader = quick_xml::Reader::from_reader(markup);
        let mut buffer = Vec::new();
        let mut depth = 0usize;
        reader.config_mut().expand_empty_elements = true;
        loop {
            buffer.clear();
            match reader.read_event_into(&mut buffer).map_err(DocumentError::damaged)? {
                Event::Start(tag) => {
                    depth += 1;
                    self.start_tag(&tag);
                }
                Event::End(tag) => {
                    depth = depth.saturating_sub(1);
                    self.end_tag(tag.local_name().into_inner());
                }
                Event::Text(text) => self.push_text(&text),
                Event::CData(text) => self.push_text(&text),
                Event::GeneralRef(name) => {
                    self.push_text(&unescape(&format!("&{};", &*name)).map_err(DocumentError::damaged)?)
                }
                Event::Eof if depth > 0 => return Err(DocumentError::damaged("its text is cut short")),
                Event::Eof => return Ok(()),
                _ => {}
            }
        }
    }

    fn start_tag(&mut self, tag: &BytesStart<'_>) {
        let is_page = || {
            tag.attributes()
                .flatten()
                .any(|it| it.key.local_name().into_inner() == "type" && it.value == "page")
        };
        match tag.local_name().into_inner() {
            "Fallback" | "moveFrom" => self.fallback_depth += 1,
            _ if self.fallback_depth > 0 => {}
            "t" => self.is_in_text = true,
            "tc" => self.cell_depth += 1,
            "br" if is_page() => self.push_page_break(),
            "lastRenderedPageBreak" if !self.page_is_counted => self.push_page_break(),
            "br" | "cr" => self.text.push('\n'),
            // A `tab` with attributes defines a tab stop instead.
            "tab" if tag.attributes().next().is_none() => self.text.push('\t'),
            "noBreakHyphen" => self.text.push('-'),
            _ => {}
        }
    }

    fn end_tag(&mut self, name: &str) {
        match name {
            "Fallback" | "moveFrom" => self.fallback_depth = self.fallback_depth.saturating_sub(1),
            _ if self.fallback_depth > 0 => {}
            "t" => self.is_in_text = false,
            "p" => self.text += if self.cell_depth > 0 { " " } else { "\n\n" },
            "tc" => self.cell_depth = self.cell_depth.saturating_sub(1),
            "tr" | "tbl" => {
                self.text.push('\n');
                self.page_is_counted = false;
            }
            _ => {}
        }
    }

    fn push_text(&mut self, text: &str) {
        if self.is_in_text {
            self.text += text;
            self.page_is_counted &= self.cell_depth > 0;
        }
    }

    fn push_page_break(&mut self) {
        self.text.push(PAGE_BREAK);
        self.page_is_counted = true;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pages_are_counted_once_and_nothing_is_read_twice_or_after_it_was_deleted() {
        let markup = r#"<w:body><w:p><w:tabs><w:tab w:pos="9"/></w:tabs><w:t>R&amp;</w:t><w:t>D</w:t><w:br w:type="page"/></w:p>
            <w:p><w:lastRenderedPageBreak/><w:t>Two</w:t><w:delText>gone</w:delText><w:instrText>PAGE</w:instrText></w:p>
            <mc:Choice><w:t>Box</w:t></mc:Choice><mc:Fallback><w:t>Box</w:t></mc:Fallback>
            <w:tr><w:tc><w:p><w:lastRenderedPageBreak/><w:t>Tea</w:t></w:p></w:tc>
            <w:tc><w:p><w:lastRenderedPageBreak/><w:t>3</w:t></w:p></w:tc></w:tr></w:body>"#;
        let mut extractor = TextExtractor::default();
        extractor.parse(markup.as_bytes()).unwrap();
        assert_eq!(extractor.text, "R&D\x0c\n\nTwo\n\nBox\x0cTea 3 \n");
        let truncated = TextExtractor::default().parse(&b"<w:body><w:t>cut"[..]);
        assert!(matches!(truncated, Err(DocumentError::Damaged(_))));
    }
}
