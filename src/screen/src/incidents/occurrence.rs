//! One time that something happened, with the pages that led up to it.

use std::ops::RangeInclusive;

use base::clock::Timestamp;
use protocol::{IncidentCause, WallTime};

use super::likeness::{are_same_line, are_same_page};
use super::page::{Page, Row};
use super::signs;

#[derive(Debug, Clone)]
pub struct Occurrence {
    pub cause: IncidentCause,
    pub at: Timestamp,
    /// These are in the order in which they were shown, and there is at least one.
    pub pages: Vec<Page>,
    /// The screen has since shown something else, or has its signal back.
    pub is_over: bool,
    /// When the first page of the boot that followed was shown.
    pub restarted_at: Option<Timestamp>,
}

impl Occurrence {
    pub fn new(cause: IncidentCause, at: Timestamp, pages: Vec<Page>) -> Self {
        Self { cause, at, pages, is_over: false, restarted_at: None }
    }

    pub fn is_stop(&self) -> bool {
        self.cause.is_stop()
    }

    /// A signal that came back with no restart was most likely a monitor asleep, or a computer off for the night.
    pub fn is_routine(&self) -> bool {
        self.cause == IncidentCause::SignalLost && self.is_over
    }

    /// Returns the row that says most, with its page: a stop screen's, the last about a problem, or the last.
    pub fn headline(&self) -> Option<(&Page, &Row)> {
        let stop = |page| Some((page, signs::stop_screen(page)?.1));
        let rows = self.pages.iter().flat_map(|page| page.rows.iter().map(move |row| (page, row)));
        let rank = |row: &Row| (signs::is_trouble(row), row.word_count() > 1, row.began);
        self.pages.iter().rev().find_map(stop).or_else(|| rows.max_by_key(|(_, row)| rank(row)))
    }

    pub fn repeats(&self, earlier: &Self) -> bool {
        let headlines = self.headline().zip(earlier.headline());
        self.cause == earlier.cause
            && headlines.is_some_and(|((page, row), (earlier_page, earlier_row))| {
                are_same_line(row.message(), earlier_row.message())
                    && (self.is_stop() || are_same_page(page, earlier_page))
            })
    }

    /// Returns the span in which its text was shown.
    pub fn span(&self) -> RangeInclusive<WallTime> {
        let began = self.pages.iter().flat_map(|page| page.rows.iter().map(|row| row.began));
        began.fold(self.at, Ord::min).wall_time()..=self.last_shown().wall_time()
    }

    pub fn last_shown(&self) -> Timestamp {
        self.pages.iter().map(|page| page.at).fold(self.at, Ord::max)
    }
}
