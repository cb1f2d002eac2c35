//! From one screen's pages to the spans for which each line was visible. No IO happens here.

use std::time::Duration;

use base::clock::Timestamp;
use base::text::look_alike;
use capture::screen_text::Dates;
use ocr::{Page, Phrase};

/// A line that is back this soon was only covered.
pub const BLINK: Duration = Duration::from_secs(2);
/// With only a part of it left for this long, a line has gone: that may be the prompt before a command.
const COVERED: Duration = Duration::from_secs(5);
/// A line that grows within this time is being typed, and only its last form is kept.
const TYPING: Duration = Duration::from_secs(10);
/// What OCR makes of a speck or a pointer's edge between two letters, or loses there.
const SPECKS: [char; 7] = [' ', '.', ',', '-', '\'', '‘', '’'];
/// In pixels, between the widths of two readings of one line. It is less than a letter.
const WIDTH_SLACK: u32 = 4;

#[derive(Debug, Clone, PartialEq)]
pub struct Line {
    pub id: i64,
    pub phrase: Phrase,
    pub began: Timestamp,
    pub ended: Option<Timestamp>,
    /// Since when only a part of it can be seen.
    covered: Option<Timestamp>,
}

impl Line {
    fn next(last_id: &mut i64, phrase: &Phrase, began: Timestamp) -> Self {
        *last_id += 1;
        Self { id: *last_id, phrase: phrase.clone(), began, ended: None, covered: None }
    }

    /// Whether that is this line, perhaps with a slip. A letter or a space that was typed would widen it.
    fn reads_as(&self, phrase: &Phrase) -> bool {
        let Phrase { text, area, .. } = &self.phrase;
        *text == phrase.text
            || area.width.abs_diff(phrase.area.width) <= WIDTH_SLACK && gist(text).eq(gist(&phrase.text))
    }

    /// It keeps the text with which it began.
    fn see(&mut self, phrase: &Phrase) {
        let earlier = std::mem::replace(&mut self.phrase, phrase.clone());
        (self.phrase.text, self.ended, self.covered) = (earlier.text, None, None);
    }
}

#[derive(Debug, Clone, PartialEq)]
pub enum Note {
    Began(Line),
    /// It has ended or come back.
    Changed(Line),
    /// A longer form of it has begun.
    Outgrown(i64),
    Retracted(i64),
}

#[derive(Default)]
pub struct Tracker {
    /// Those that are visible, and those that were a moment ago.
    lines: Vec<Line>,
}

impl Tracker {
    /// `last_id` counts the lines of all screens.
    pub fn observe(&mut self, page: &Page, dates: &Dates, last_id: &mut i64) -> Vec<Note> {
        let (mut notes, mut is_seen) = (self.settle(dates.read_at), vec![false; self.lines.len()]);
        let mut unknown = Vec::new();
        for phrase in page.phrases().filter(|phrase| is_worth_keeping(&phrase.text)) {
            match self.lines.iter().position(|line| line.ended.is_none() && line.phrase.text == phrase.text) {
                Some(known) if !is_seen[known] => {
                    is_seen[known] = true;
                    self.lines[known].see(phrase);
                }
                Some(_) => {}
                None => unknown.push(phrase),
            }
        }
        let missing: Vec<_> =
            (0..is_seen.len()).filter(|&at| !is_seen[at] && self.lines[at].ended.is_none()).collect();
        for phrase in unknown {
            if self.lines.iter().any(|line| line.ended.is_none() && line.phrase.text == phrase.text) {
                continue;
            }
            let began = dates.coming(phrase.area);
            let find_missing = |test: &dyn Fn(usize) -> bool| missing.iter().copied().find(|&at| test(at));
            let has_grown = |at: usize| {
                let line = &self.lines[at];
                !is_seen[at]
                    && began - line.began < TYPING
                    && (line.phrase.is_remnant_of(phrase) || is_longer_number(&line.phrase, phrase))
            };
            let is_back =
                |line: &Line| line.ended.is_some_and(|it| began - it < BLINK) && line.reads_as(phrase);
            if let Some(same) = find_missing(&|at| !is_seen[at] && self.lines[at].reads_as(phrase)) {
                is_seen[same] = true;
                self.lines[same].see(phrase);
            } else if let Some(whole) = find_missing(&|at| phrase.is_remnant_of(&self.lines[at].phrase)) {
                is_seen[whole] = true;
                self.lines[whole].covered.get_or_insert(began);
            } else if let Some(grown) = find_missing(&has_grown) {
                let line = &mut self.lines[grown];
                notes.push(Note::Outgrown(line.id));
                (is_seen[grown], *line) = (true, Line::next(last_id, phrase, began.max(line.began)));
                notes.push(Note::Began(line.clone()));
            } else if let Some(line) = self.lines.iter_mut().find(|line| is_back(line)) {
                line.see(phrase);
                notes.push(Note::Changed(line.clone()));
            } else {
                self.lines.push(Line::next(last_id, phrase, began));
                notes.extend(self.lines.last().cloned().map(Note::Began));
            }
        }
        notes
            .extend(missing.into_iter().filter(|&at| !is_seen[at]).map(|at| end(&mut self.lines[at], dates)));
        self.lines.retain(|line| line.ended.is_none_or(|ended| dates.read_at - ended < BLINK));
        notes
    }

    /// For the passing of time alone.
    pub fn settle(&mut self, now: Timestamp) -> Vec<Note> {
        let gone = self
            .lines
            .iter_mut()
            .filter(|line| line.ended.is_none() && line.covered.is_some_and(|since| now - since >= COVERED));
        gone.map(|line| {
            line.ended = line.covered.max(Some(line.began));
            Note::Changed(line.clone())
        })
        .collect()
    }

    /// For a page that must not be kept. Its lines that came just before its denied phrase did are taken back.
    pub fn deny(&mut self, page: &Page, dates: &Dates) -> Vec<Note> {
        let is_of_page = |line: &mut Line| {
            dates.read_at - line.began < BLINK && page.phrases().any(|phrase| line.reads_as(phrase))
        };
        let mut notes: Vec<_> =
            self.lines.extract_if(.., is_of_page).map(|line| Note::Retracted(line.id)).collect();
        notes.extend(self.end_all(dates));
        notes
    }

    /// For frames that turn out not to have been for keeping.
    pub fn take_back(&mut self, since: Timestamp) -> Vec<Note> {
        let taken = self.lines.extract_if(.., |line| line.began >= since);
        let mut notes: Vec<_> = taken.map(|line| Note::Retracted(line.id)).collect();
        notes.extend(self.end_all(&Dates::at(since)));
        notes
    }

    pub fn end_all(&mut self, dates: &Dates) -> Vec<Note> {
        self.lines
            .drain(..)
            .filter(|line| line.ended.is_none())
            .map(|mut line| end(&mut line, dates))
            .collect()
    }
}

/// A text without what differs between two readings of it. Marks beside a digit stay, and so do all
/// other marks: they may be a sign, a decimal point or a ticked box.
fn gist(text: &str) -> impl Iterator<Item = char> {
    let is_speck = move |&(at, _): &(usize, char)| {
        let (before, after) = (text[..at].trim_end_matches(SPECKS), text[at..].trim_start_matches(SPECKS));
        text[at..].starts_with(SPECKS)
            && before.ends_with(char::is_alphabetic)
            && after.starts_with(char::is_alphabetic)
    };
    text.char_indices().filter(move |it| !is_speck(it)).flat_map(|(_, it)| it.to_lowercase()).map(look_alike)
}

/// Such as a card's, which could not be masked until it is whole.
fn is_longer_number(old: &Phrase, new: &Phrase) -> bool {
    let digits = old
        .text
        .chars()
        .rev()
        .take_while(|c| c.is_ascii_digit() || *c == ' ')
        .filter(char::is_ascii_digit)
        .count();
    digits >= 6 && new.text.starts_with(&old.text) && new.area.touches(old.area)
}

fn end(line: &mut Line, dates: &Dates) -> Note {
    line.ended = Some(dates.going(line.phrase.area).max(line.began));
    Note::Changed(line.clone())
}

/// Not a lone letter, which is more often an icon, nor a clock, which would be new every second.
fn is_worth_keeping(text: &str) -> bool {
    let time = text.trim_end_matches(['A', 'P', 'M', 'a', 'p', 'm', ' ']);
    let is_clock =
        time.contains(':') && time.split(':').all(|part| part.len() <= 2 && part.parse::<u8>().is_ok());
    !is_clock && text.matches(char::is_alphanumeric).count() > 1
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use proptest::prelude::*;

    use super::*;

    /// Shows each page for a second; one that begins with `!` is denied. Gives each line with its seconds.
    fn track(pages: &[&str]) -> Vec<(String, u64, u64)> {
        let (mut tracker, mut last_id, mut kept) = (Tracker::default(), 0, BTreeMap::new());
        let at = |second: usize| Dates::at(Timestamp::default() + Duration::from_secs(second as u64));
        let mut notes = Vec::new();
        for (second, text) in pages.iter().enumerate() {
            let rows = (0..).zip(text.trim_start_matches('!').split('\n')).filter(|(_, row)| !row.is_empty());
            let page = Page::of_phrases(rows.map(|(row, text)| Phrase::typeset(text, 0, 20 * row)).collect());
            notes.extend(match text.starts_with('!') {
                true => tracker.deny(&page, &at(second)),
                false => tracker.observe(&page, &at(second), &mut last_id),
            });
        }
        for note in notes.into_iter().chain(tracker.end_all(&at(pages.len()))) {
            match note {
                Note::Began(line) | Note::Changed(line) => kept.insert(line.id, line),
                Note::Outgrown(id) | Note::Retracted(id) => kept.remove(&id),
            };
        }
        let second = |time: Timestamp| time.seconds().0.as_secs();
        kept.into_values()
            .map(|line| (line.phrase.text, second(line.began), second(line.ended.unwrap())))
            .collect()
    }

    fn spans(expected: &[(&str, u64, u64)]) -> Vec<(String, u64, u64)> {
        expected.iter().map(|&(text, began, ended)| (text.into(), began, ended)).collect()
    }

    #[test]
    fn a_line_that_scrolls_blinks_or_is_half_covered_is_one_span() {
        let pages = [
            "\nfirst line here",
            "first line here\nsecond",
            "",
            "first line here",
            "first li",
            "",
            "",
            "",
            "second",
        ];
        assert_eq!(track(&pages), spans(&[("first line here", 0, 5), ("second", 1, 2), ("second", 8, 9)]));
    }

    #[test]
    fn typing_leaves_its_last_form_but_a_changed_number_is_another_line() {
        let pages = ["make te", "make test al", "make test all\nError 4127", "make test all\nError 4128"];
        assert_eq!(
            track(&pages),
            spans(&[("make test all", 2, 4), ("Error 4127", 2, 3), ("Error 4128", 3, 4)])
        );
    }

    #[test]
    fn a_line_of_which_only_the_prompt_stays_has_gone_and_a_typed_number_is_kept_once() {
        let pages = [&["admin make deploy"][..], &["admin"; 7]].concat();
        assert_eq!(track(&pages), spans(&[("admin make deploy", 0, 1), ("admin", 6, 8)]));
        assert_eq!(
            track(&["No 453914", "No 4539148803", "No 453914880343"]),
            spans(&[("No 453914880343", 2, 3)])
        );
    }

    #[test]
    fn a_line_that_is_read_again_with_a_slip_is_one_span_wherever_it_has_scrolled_to() {
        let pages = ["\nall is well", "all is,well", "\n\naIl is-we1l", "", "All is well", "all is well"];
        assert_eq!(track(&pages), spans(&[("all is well", 0, 6)]));
    }

    #[test]
    fn a_mark_or_a_space_that_means_something_makes_another_line() {
        for (before, after) in [
            ("volts +12", "volts -12"),
            ("took 1.25 s", "took 12.5 s"),
            ("[ ] Fast boot", "[*] Fast boot"),
            ("if x == y", "if x != y"),
            ("rm rf old", "rm -rf old"),
        ] {
            // On another row, where it cannot pass for the first one half typed.
            let kept = track(&[before, &format!("\n{after}")]);
            assert_eq!(kept, spans(&[(before, 0, 1), (after, 1, 2)]));
        }
        assert_eq!(track(&["disk sdi\ndisk sdl"]).len(), 2, "both are on one page");
    }

    #[test]
    fn clocks_and_lone_letters_are_not_kept() {
        assert_eq!(track(&["9:41 AM\nx", "21:04:59\nDue at 9:41"]), spans(&[("Due at 9:41", 1, 2)]));
    }

    #[test]
    fn a_denied_page_ends_every_span_and_takes_back_what_loaded_just_before_it() {
        let pages =
            ["Menu", "Menu", "Menu\nSavings 900", "!Menu\nSavings 900\nBank", "!Menu\nLoans\nBank", "Menu"];
        assert_eq!(track(&pages), spans(&[("Menu", 0, 3), ("Menu", 5, 6)]));
    }

    #[test]
    fn a_veil_takes_back_what_came_since_it_began_and_ends_the_rest_there() {
        let (mut tracker, mut last_id) = (Tracker::default(), 0);
        let at = |second| Timestamp::default() + Duration::from_secs(second);
        let rows = [Phrase::typeset("Inbox", 0, 0), Phrase::typeset("hunter2", 0, 20)];
        for (second, shown) in [(1, &rows[..1]), (3, &rows[..])] {
            tracker.observe(&Page::of_phrases(shown.into()), &Dates::at(at(second)), &mut last_id);
        }
        let [Note::Retracted(2), Note::Changed(inbox)] = &tracker.take_back(at(2))[..] else { panic!() };
        assert_eq!((inbox.id, inbox.ended), (1, Some(at(2))));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn whatever_was_shown_lies_in_exactly_one_span(rows in prop::collection::vec([0..5u8, 0..5u8, 0..5u8], 1..20)) {
            let text = |number: &u8| if *number == 0 { String::new() } else { format!("code 1{number}") };
            let pages: Vec<_> = rows.iter().map(|page| page.each_ref().map(text).join("\n")).collect();
            let kept = track(&Vec::from_iter(pages.iter().map(String::as_str)));
            for (second, shown) in (0..).zip(&pages).flat_map(|(second, page)| page.lines().map(move |it| (second, it))) {
                let covering = kept.iter().filter(|(text, began, ended)| text == shown && (*began..*ended).contains(&second));
                prop_assert_eq!(covering.count(), usize::from(!shown.is_empty()));
            }
        }
    }
}
