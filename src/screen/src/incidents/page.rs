//! The text of one frame, in the form that the rules of incidents look at.

use std::collections::HashSet;
use std::sync::{Arc, LazyLock};

use base::clock::Timestamp;
use base::privacy::Redactor;
use capture::stream::{Line, LineId};
use protocol::Size;
use regex::Regex;

/// A row of a kernel's log that is this long may go on in the next.
const MIN_WRAPPED_CHARS: usize = 70;
const QEMU_NOTICE: &str = "Guest has not initialized the display";

/// The time before a kernel's message. OCR often takes its opening bracket for a line of its own.
static LOG_TIME: LazyLock<Regex> = LazyLock::new(|| pattern(r"[0-9]\.\s?[0-9]{5,7}\s?\]\s*"));

pub fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("the pattern is valid")
}

#[derive(Debug, Clone)]
pub struct Page {
    /// A frame that shows it.
    pub at: Timestamp,
    pub size: Size,
    pub rows: Arc<[Row]>,
    pub denied_phrase: Option<String>,
}

#[derive(Debug)]
pub struct Row {
    pub id: LineId,
    pub text: String,
    pub began: Timestamp,
    pub left: u32,
    pub height: u32,
    pub redactor: Redactor,
    /// Where the text goes on after a kernel's time, or zero.
    message_start: usize,
}

impl Row {
    fn new(parts: &[&Line]) -> Self {
        let text = Vec::from_iter(parts.iter().map(|line| line.text.as_str())).join(" ");
        let Line { id, began, area, redactor, .. } = *parts[0];
        let message_start = LOG_TIME.find(&text).map_or(0, |time| time.end());
        Self { id, text, began, left: area.x, height: area.height, redactor, message_start }
    }

    pub fn message(&self) -> &str {
        &self.text[self.message_start..]
    }

    pub fn is_kernel_log(&self) -> bool {
        self.message_start > 0
    }

    pub fn word_count(&self) -> usize {
        self.message().split_whitespace().filter(|word| word.contains(char::is_alphabetic)).count()
    }
}

impl Page {
    pub fn new(at: Timestamp, size: Size, lines: &[Arc<Line>]) -> Self {
        let denied_phrase = lines.iter().find_map(|line| line.denied_phrase.clone());
        let lines = Vec::from_iter(
            lines.iter().map(Arc::as_ref).filter(|it| it.text.contains(char::is_alphanumeric)),
        );
        let mut rows = Vec::<Row>::new();
        let mut was_full = false;
        for row in lines.chunk_by(|a, b| a.row == b.row).map(Row::new) {
            let is_wrapped = std::mem::replace(&mut was_full, row.text.len() >= MIN_WRAPPED_CHARS);
            match rows.last_mut().filter(|last| is_wrapped && last.is_kernel_log() && !row.is_kernel_log()) {
                Some(last) => last.text += &row.text,
                None => rows.push(row),
            }
        }
        Self { at, size, rows: rows.into(), denied_phrase }
    }

    /// A maker's logo counts as blank too, and so does the notice that QEMU shows until a guest has a picture.
    pub fn is_blank(&self) -> bool {
        matches!(&self.rows[..], [only] if only.text.starts_with(QEMU_NOTICE))
            || self.rows.iter().all(|row| row.text.len() < 12)
                && self.rows.iter().map(Row::word_count).sum::<usize>() < 2
    }

    /// Returns the rows that `next` no longer has.
    pub fn rows_gone_in<'a>(&'a self, next: &'a Self) -> impl Iterator<Item = &'a Row> {
        let ids = HashSet::<_>::from_iter(next.rows.iter().map(|row| row.id));
        let texts = HashSet::<_>::from_iter(next.rows.iter().map(|row| row.text.as_str()));
        self.rows.iter().filter(move |row| !ids.contains(&row.id) && !texts.contains(row.text.as_str()))
    }

    /// Returns whether `next` keeps next to nothing of this page.
    pub fn is_replaced_by(&self, next: &Self) -> bool {
        5 * self.rows_gone_in(next).count() > 4 * self.rows.len()
    }

    /// Returns whether `next` keeps most of this page.
    pub fn is_kept_in(&self, next: &Self) -> bool {
        3 * self.rows_gone_in(next).count() <= self.rows.len()
    }

    pub fn text(&self) -> String {
        Vec::from_iter(self.rows.iter().map(|row| row.text.as_str())).join("\n")
    }

    pub fn bytes(&self) -> usize {
        self.rows.iter().map(|row| size_of::<Row>() + row.text.capacity()).sum()
    }
}
