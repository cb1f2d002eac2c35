//! Turns one screen's pages into the spans for which each line was visible. No IO happens here.

use std::time::Duration;

use base::clock::Timestamp;
use base::privacy::Redactor;
use base::text::fold_confusable;
use capture::screen_text::TileChangeTimes;
use ocr::{OcrPage, Phrase};

/// A line that is back this soon was only covered.
pub const BLINK_TIMEOUT: Duration = Duration::from_secs(2);
/// A line with only a fragment left for this long has gone: the fragment may be a command's prompt.
const COVERED_TIMEOUT: Duration = Duration::from_secs(5);
/// A line that grows within this time is being typed, and only its last form is kept.
const TYPING_TIMEOUT: Duration = Duration::from_secs(10);
/// OCR invents or loses these characters between two letters, at a speck or a pointer's edge.
const NOISE_CHARS: [char; 7] = [' ', '.', ',', '-', '\'', '‘', '’'];
/// Two reads of one line differ in width by up to this many pixels, which is less than a letter.
const WIDTH_TOLERANCE: u32 = 4;

#[derive(Debug, Clone, PartialEq)]
pub struct TimelineLine {
    pub id: i64,
    pub phrase: Phrase,
    pub began: Timestamp,
    pub ended: Option<Timestamp>,
    /// The mask that suited the page on which the line began.
    pub mask: Redactor,
    /// The time since which only a fragment of the line has been visible.
    covered_since: Option<Timestamp>,
}

impl TimelineLine {
    fn next(last_id: &mut i64, phrase: &Phrase, began: Timestamp, mask: Redactor) -> Self {
        *last_id += 1;
        Self { id: *last_id, phrase: phrase.clone(), began, ended: None, mask, covered_since: None }
    }

    /// Returns whether `phrase` is this line, perhaps misread. A typed letter or space would widen it.
    fn reads_as(&self, phrase: &Phrase) -> bool {
        let Phrase { text, area, .. } = &self.phrase;
        *text == phrase.text
            || area.width.abs_diff(phrase.area.width) <= WIDTH_TOLERANCE
                && normalize(text).eq(normalize(&phrase.text))
    }

    /// Marks the line as visible at the place of `phrase`. It keeps the text with which it began.
    fn refresh(&mut self, phrase: &Phrase) {
        let earlier = std::mem::replace(&mut self.phrase, phrase.clone());
        self.phrase.text = earlier.text;
        self.ended = None;
        self.covered_since = None;
    }
}

#[derive(Debug, Clone, PartialEq)]
pub enum LineEvent {
    Began(TimelineLine),
    /// The line has ended or come back.
    Changed(TimelineLine),
    /// A longer form of the line has begun.
    Superseded(i64),
    Retracted(i64),
}

#[derive(Default)]
pub struct LineTracker {
    /// The lines that are visible, and those that were a moment ago.
    lines: Vec<TimelineLine>,
}

impl LineTracker {
    /// Updates the lines from a new page. `last_id` counts the lines of all screens.
    pub fn observe(&mut self, page: &OcrPage, times: &TileChangeTimes, last_id: &mut i64) -> Vec<LineEvent> {
        let mut events = self.expire_covered(times.read_at);
        let mut is_seen = vec![false; self.lines.len()];
        let mut unknown = Vec::new();
        let mask = Redactor::for_context(&page.text());
        for phrase in page.phrases().filter(|phrase| is_worth_keeping(&phrase.text)) {
            match self.lines.iter().position(|line| line.ended.is_none() && line.phrase.text == phrase.text) {
                Some(known) if !is_seen[known] => {
                    is_seen[known] = true;
                    self.lines[known].refresh(phrase);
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
            let began = times.appeared_at(phrase.area);
            let find_missing = |test: &dyn Fn(usize) -> bool| missing.iter().copied().find(|&at| test(at));
            let has_grown = |at: usize| {
                let line = &self.lines[at];
                !is_seen[at]
                    && began - line.began < TYPING_TIMEOUT
                    && (line.phrase.is_fragment_of(phrase) || is_longer_number(&line.phrase, phrase))
            };
            let is_back = |line: &TimelineLine| {
                line.ended.is_some_and(|it| began - it < BLINK_TIMEOUT) && line.reads_as(phrase)
            };
            if let Some(same) = find_missing(&|at| !is_seen[at] && self.lines[at].reads_as(phrase)) {
                is_seen[same] = true;
                self.lines[same].refresh(phrase);
            } else if let Some(whole) = find_missing(&|at| phrase.is_fragment_of(&self.lines[at].phrase)) {
                is_seen[whole] = true;
                self.lines[whole].covered_since.get_or_insert(began);
            } else if let Some(grown) = find_missing(&has_grown) {
                let line = &mut self.lines[grown];
                events.push(LineEvent::Superseded(line.id));
                is_seen[grown] = true;
                *line = TimelineLine::next(last_id, phrase, began.max(line.began), mask);
                events.push(LineEvent::Began(line.clone()));
            } else if let Some(line) = self.lines.iter_mut().find(|line| is_back(line)) {
                line.refresh(phrase);
                events.push(LineEvent::Changed(line.clone()));
            } else {
                self.lines.push(TimelineLine::next(last_id, phrase, began, mask));
                events.extend(self.lines.last().cloned().map(LineEvent::Began));
            }
        }
        let gone = missing.into_iter().filter(|&at| !is_seen[at]);
        events.extend(gone.map(|at| end_line(&mut self.lines[at], times)));
        self.lines.retain(|line| line.ended.is_none_or(|ended| times.read_at - ended < BLINK_TIMEOUT));
        events
    }

    /// Ends the lines that have been covered for too long.
    pub fn expire_covered(&mut self, now: Timestamp) -> Vec<LineEvent> {
        let gone = self.lines.iter_mut().filter(|line| {
            line.ended.is_none() && line.covered_since.is_some_and(|since| now - since >= COVERED_TIMEOUT)
        });
        gone.map(|line| {
            line.ended = line.covered_since.max(Some(line.began));
            LineEvent::Changed(line.clone())
        })
        .collect()
    }

    /// Ends all lines at a denied page, and retracts those of it that came just before its denied phrase.
    pub fn deny(&mut self, page: &OcrPage, times: &TileChangeTimes) -> Vec<LineEvent> {
        let is_on_page = |line: &mut TimelineLine| {
            times.read_at - line.began < BLINK_TIMEOUT && page.phrases().any(|phrase| line.reads_as(phrase))
        };
        let mut events: Vec<_> =
            self.lines.extract_if(.., is_on_page).map(|line| LineEvent::Retracted(line.id)).collect();
        events.extend(self.end_all(times));
        events
    }

    /// Retracts the lines that began at `since` or later, and ends the rest there.
    pub fn retract_since(&mut self, since: Timestamp) -> Vec<LineEvent> {
        let taken = self.lines.extract_if(.., |line| line.began >= since);
        let mut events: Vec<_> = taken.map(|line| LineEvent::Retracted(line.id)).collect();
        events.extend(self.end_all(&TileChangeTimes::at(since)));
        events
    }

    pub fn end_all(&mut self, times: &TileChangeTimes) -> Vec<LineEvent> {
        let visible = self.lines.drain(..).filter(|line| line.ended.is_none());
        visible.map(|mut line| end_line(&mut line, times)).collect()
    }
}

/// Removes from a text what differs between two reads of it. Marks beside a digit stay, and so do all
/// other marks: they may be a sign, a decimal point or a ticked box.
fn normalize(text: &str) -> impl Iterator<Item = char> {
    let is_noise = move |&(at, _): &(usize, char)| {
        let (before, after) =
            (text[..at].trim_end_matches(NOISE_CHARS), text[at..].trim_start_matches(NOISE_CHARS));
        text[at..].starts_with(NOISE_CHARS)
            && before.ends_with(char::is_alphabetic)
            && after.starts_with(char::is_alphabetic)
    };
    text.char_indices()
        .filter(move |it| !is_noise(it))
        .flat_map(|(_, it)| it.to_lowercase())
        .map(fold_confusable)
}

/// Detects a number that is being typed, such as a card's, which cannot be masked until it is whole.
fn is_longer_number(old: &Phrase, new: &Phrase) -> bool {
    let tail = old.text.chars().rev().take_while(|c| c.is_ascii_digit() || *c == ' ');
    let digits = tail.filter(char::is_ascii_digit).count();
    digits >= 6 && new.text.starts_with(&old.text) && new.area.intersects(old.area)
}

fn end_line(line: &mut TimelineLine, times: &TileChangeTimes) -> LineEvent {
    line.ended = Some(times.disappeared_at(line.phrase.area).max(line.began));
    LineEvent::Changed(line.clone())
}

/// Rejects a lone letter, which is more often an icon, and a clock, which would be new every second.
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

    /// Shows each page for a second, and returns each line with its span. A leading `!` marks a denied page.
    fn track(pages: &[&str]) -> Vec<(String, u64, u64)> {
        let mut tracker = LineTracker::default();
        let mut last_id = 0;
        let mut kept = BTreeMap::new();
        let at =
            |second: usize| TileChangeTimes::at(Timestamp::default() + Duration::from_secs(second as u64));
        let mut events = Vec::new();
        for (second, text) in pages.iter().enumerate() {
            let rows = (0..).zip(text.trim_start_matches('!').split('\n')).filter(|(_, row)| !row.is_empty());
            let page =
                OcrPage::from_phrases(rows.map(|(row, text)| Phrase::typeset(text, 0, 20 * row)).collect());
            events.extend(match text.starts_with('!') {
                true => tracker.deny(&page, &at(second)),
                false => tracker.observe(&page, &at(second), &mut last_id),
            });
        }
        for event in events.into_iter().chain(tracker.end_all(&at(pages.len()))) {
            match event {
                LineEvent::Began(line) | LineEvent::Changed(line) => kept.insert(line.id, line),
                LineEvent::Superseded(id) | LineEvent::Retracted(id) => kept.remove(&id),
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
    fn a_line_that_is_misread_later_is_one_span_wherever_it_has_scrolled_to() {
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
            // The second text is on another row, where it cannot pass for the first one half typed.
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
    fn a_denied_page_ends_every_span_and_retracts_what_loaded_just_before_it() {
        let pages =
            ["Menu", "Menu", "Menu\nSavings 900", "!Menu\nSavings 900\nBank", "!Menu\nLoans\nBank", "Menu"];
        assert_eq!(track(&pages), spans(&[("Menu", 0, 3), ("Menu", 5, 6)]));
    }

    #[test]
    fn a_suspension_retracts_what_came_since_it_began_and_ends_the_rest_there() {
        let mut tracker = LineTracker::default();
        let mut last_id = 0;
        let at = |second| Timestamp::default() + Duration::from_secs(second);
        let rows = [Phrase::typeset("Inbox", 0, 0), Phrase::typeset("hunter2", 0, 20)];
        for (second, shown) in [(1, &rows[..1]), (3, &rows[..])] {
            let page = OcrPage::from_phrases(shown.into());
            tracker.observe(&page, &TileChangeTimes::at(at(second)), &mut last_id);
        }
        let [LineEvent::Retracted(2), LineEvent::Changed(inbox)] = &tracker.retract_since(at(2))[..] else {
            panic!()
        };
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
