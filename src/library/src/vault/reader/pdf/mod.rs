//! Reads a PDF as it looks.
//!
//! [`poppler`] gives the text [`layer`], which is exact when it is true, and a thumbnail of each page. The
//! thumbnail's [`ink`] shows which words are hidden, and where there is writing that the layer lacks. Only that
//! writing goes through OCR, and a few lines where there is [`doubt`] about the layer.

mod doubt;
mod ink;
pub(super) mod layer;
mod poppler;

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;

use image::{GrayImage, Luma};
use ink::{Ink, THUMBNAIL_SIDE};
use layer::PAGE_SIDE;
use picture::{crop, dimensions};
pub use poppler::{PROGRAMS, preview};
use protocol::{Rect, Size};

use super::content::Content;
use super::format::contains_bytes;
use super::layout::{Layout, Line};
use super::recognizer::{Figure, Recognizer};
use crate::vault::DocumentError;

const PAGES_PER_RUN: u32 = 40;
const TAIL_BYTES: u64 = 64 << 10;
const LINES_PER_CHECK: usize = 2;
/// Once this many pages in a row have passed their check, only a page that is gibberish as a whole is checked.
const MAX_ROUTINE_CHECKS: u32 = 2;
/// Some true text looks like gibberish, such as a list of codes, so that is not checked for ever either.
const MAX_CHECKS: u32 = 12;

/// An iterator over the content of each page.
pub struct PdfPages<'a> {
    pub count: u32,
    file: &'a Path,
    ocr: &'a mut Recognizer,
    layout: Layout,
    number: u32,
    /// The pages after `number` that Poppler has given already. One that was too slow to draw has no ink.
    ahead: VecDeque<(Vec<Line>, Option<Ink>)>,
    passed_checks: u32,
}

/// The current page at full size, which is drawn when it is first needed.
struct Picture<'a> {
    file: &'a Path,
    number: u32,
    grey: Option<GrayImage>,
}

impl Picture<'_> {
    fn get(&mut self) -> Result<&mut GrayImage, DocumentError> {
        if self.grey.is_none() {
            self.grey = poppler::render(self.file, &(self.number..=self.number), PAGE_SIDE)?.pop();
        }
        self.grey.as_mut().ok_or_else(|| DocumentError::damaged("one of its pages cannot be drawn"))
    }
}

impl<'a> PdfPages<'a> {
    pub fn open(file: &'a Path, ocr: &'a mut Recognizer) -> Result<Self, DocumentError> {
        // Poppler would read a truncated file and silently leave out the rest.
        if !has_eof_marker(file).map_err(DocumentError::internal)? {
            return Err(DocumentError::damaged("it is cut short"));
        }
        let layout = Layout::default();
        let mut pages =
            Self { count: 0, file, ocr, layout, number: 0, ahead: VecDeque::new(), passed_checks: 0 };
        pages.read_ahead(1)?;
        let found = pages.ahead.len() as u32;
        pages.count = if (1..PAGES_PER_RUN).contains(&found) { found } else { poppler::count_pages(file)? };
        Ok(pages)
    }

    fn read_ahead(&mut self, first: u32) -> Result<(), DocumentError> {
        let (file, run) = (self.file, first..=first + PAGES_PER_RUN - 1);
        let (layers, thumbnails) = std::thread::scope(|scope| {
            let thumbnails = scope.spawn(|| poppler::render(file, &run, THUMBNAIL_SIDE));
            (poppler::words(file, &run).map(|table| layer::parse(&table, &run)), thumbnails.join())
        });
        let layers = layers?;
        let thumbnails = thumbnails.ok().and_then(Result::ok).filter(|it| it.len() == layers.len());
        let mut thumbnails = thumbnails.into_iter().flatten();
        self.ahead = layers.into_iter().map(|lines| (lines, thumbnails.next().map(Ink))).collect();
        Ok(())
    }

    fn read_page(&mut self) -> Result<Content, DocumentError> {
        if self.ahead.is_empty() {
            self.read_ahead(self.number)?;
        }
        let (mut lines, ink) = self.ahead.pop_front().unwrap_or_default();
        let mut picture = Picture { file: self.file, number: self.number, grey: None };
        let had_hidden_words = ink.as_ref().is_some_and(|ink| ink.remove_hidden(&mut lines));
        let mut texts = Content::default();
        if let Some(ink) = ink.as_ref().filter(|_| !lines.is_empty()) {
            match self.mend(&mut lines, ink, had_hidden_words, &mut picture) {
                Ok(unplaced) => texts = unplaced,
                // A page that is too much to draw at full size still has its layer.
                Err(DocumentError::TooDemanding) => {}
                Err(error) => return Err(error),
            }
        }
        if lines.is_empty() && texts.blocks.is_empty() && !ink.as_ref().is_some_and(Ink::is_blank) {
            return self.ocr.read_scan(std::mem::take(picture.get()?), &mut self.layout);
        }
        let mut content = self.layout.arrange(lines);
        content.append(texts);
        Ok(content)
    }

    /// Drops the false lines and adds those of figures. Returns the text for which OCR gave no places.
    fn mend(
        &mut self,
        lines: &mut Vec<Line>,
        ink: &Ink,
        had_hidden_words: bool,
        picture: &mut Picture<'_>,
    ) -> Result<Content, DocumentError> {
        let mut figures = ink.figures(lines);
        let mut is_false = false;
        let suspects = self.suspects(lines, had_hidden_words || !figures.is_empty());
        for line in &suspects {
            is_false = is_false || doubt::is_meaningless(line) || self.is_false(line, picture.get()?)?;
        }
        self.passed_checks = if is_false { 0 } else { self.passed_checks + u32::from(!suspects.is_empty()) };
        if is_false {
            let read = self.ocr.read_lines(picture.get()?)?.lines;
            lines.retain(|line| !doubt::is_meaningless(line) && !doubt::is_contradicted(line, &read));
            figures = ink.figures(lines);
        }
        let mut texts = Content::default();
        if figures.is_empty() || !is_false && !self.ocr.has_time_for_figures() {
            return Ok(texts);
        }
        let page = picture.get()?;
        lines.iter().for_each(|line| erase(page, line.area));
        for area in figures {
            let area = area.intersection(dimensions(page).to_rect());
            match self.ocr.read_figure(crop(page, area))? {
                Figure::Lines(read) => insert(lines, read, area),
                Figure::Text(text) => texts.append(text.into()),
            }
        }
        Ok(texts)
    }

    /// Returns the lines that OCR should check. `is_mismatched` says that the layer and the ink differ.
    fn suspects<'l>(&self, lines: &'l [Line], is_mismatched: bool) -> Vec<&'l Line> {
        let text = |lines: &[Line]| Vec::from_iter(lines.iter().map(Line::text)).join(" ");
        let paragraphs = lines.chunk_by(|a, b| a.paragraph == b.paragraph);
        let mut suspects = Vec::from_iter(lines.iter().filter(|line| doubt::is_meaningless(line)));
        let (whole, is_early) = (text(lines), self.passed_checks < MAX_ROUTINE_CHECKS);
        let is_gibberish = self.passed_checks < MAX_CHECKS && doubt::is_gibberish(&whole);
        if is_early || is_gibberish {
            suspects.extend(paragraphs.filter(|it| doubt::is_gibberish(&text(it))).flatten());
        }
        if suspects.is_empty() && (is_gibberish || is_early && (is_mismatched || doubt::is_foreign(&whole))) {
            suspects.extend(lines);
        }
        suspects.sort_by_key(|line| std::cmp::Reverse(line.area.width / line.area.height.max(1)));
        suspects.truncate(LINES_PER_CHECK);
        suspects
    }

    fn is_false(&self, line: &Line, page: &GrayImage) -> Result<bool, DocumentError> {
        let margin = Size { width: line.area.height, height: line.area.height / 4 };
        let area = line.area.expanded(margin, dimensions(page));
        let reading = self.ocr.read_lines(&crop(page, area))?;
        let is_confident = reading.is_confident();
        Ok(is_confident && doubt::is_contradicted(line, &moved(reading.lines, area)))
    }
}

impl Iterator for PdfPages<'_> {
    type Item = Result<Content, DocumentError>;

    fn next(&mut self) -> Option<Self::Item> {
        self.number += 1;
        (self.number <= self.count).then(|| self.read_page())
    }
}

fn erase(page: &mut GrayImage, area: Rect) {
    let area = area.expanded(Size { width: 2, height: 2 }, dimensions(page));
    let paper = Luma([picture::median(page, area)]);
    area.points().for_each(|point| page[point] = paper);
}

/// Turns places within `area` into places on the page.
fn moved(mut lines: Vec<Line>, area: Rect) -> Vec<Line> {
    for line in &mut lines {
        for place in line.words.iter_mut().map(|word| &mut word.area).chain([&mut line.area]) {
            (place.x, place.y) = (place.x + area.x, place.y + area.y);
        }
    }
    lines
}

/// Puts the lines of a figure before the first line that stands under it, as paragraphs of their own.
fn insert(lines: &mut Vec<Line>, figure: Vec<Line>, area: Rect) {
    let first_free = lines.iter().map(|line| line.paragraph + 1).max().unwrap_or(0);
    let is_under = |line: &Line| {
        line.area.y > area.centre()[1] && line.area.x < area.right() && area.x < line.area.right()
    };
    let at = lines.iter().position(is_under).unwrap_or(lines.len());
    let mut figure = moved(figure, area);
    figure.iter_mut().for_each(|line| line.paragraph += first_free);
    lines.splice(at..at, figure);
}

fn has_eof_marker(file: &Path) -> io::Result<bool> {
    let mut file = File::open(file)?;
    let mut tail = Vec::new();
    file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(TAIL_BYTES)))?;
    file.read_to_end(&mut tail)?;
    Ok(contains_bytes(&tail, b"%%EOF"))
}
