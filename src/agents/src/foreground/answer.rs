//! Joins the text of a turn's steps into one answer, as it streams.
//!
//! Any step may say SKIP, or repeat an earlier one. Both are dropped, by
//! whole sentences. Text is held back only while it might still turn out to be one of those. Released text is
//! never taken back, so it can be spoken at once.

use speech::sentence::{ends_before, is_cjk_stop, is_stop};

pub const SKIP: &str = "SKIP";

#[derive(Debug, Default)]
pub struct Answer {
    text: String,
    /// The normalised sentences of earlier steps.
    earlier: Vec<String>,
    step: StepText,
}

#[derive(Debug, Default)]
struct StepText {
    /// The model has been told that it may say SKIP.
    may_skip: bool,
    /// The length of the answer before this step.
    start: usize,
    streamed: String,
    /// The sentence in progress, with the space before it. Its first `released` bytes are in the answer.
    sentence: String,
    released: usize,
    accepted: Vec<String>,
    has_output: bool,
}

impl Answer {
    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn begin_step(&mut self, may_skip: bool) {
        self.earlier.append(&mut self.step.accepted);
        self.step = StepText { may_skip, start: self.text.len(), ..StepText::default() };
    }

    /// Forgets the earlier sentences, because the answer to a new question may well repeat them.
    pub fn restart(&mut self) {
        self.earlier.clear();
        self.step = StepText { start: self.text.len(), ..StepText::default() };
    }

    /// Returns whether this step might yet turn out to say nothing.
    pub fn is_undecided(&self) -> bool {
        self.step.may_skip && !self.step.has_output
    }

    /// Returns everything that the model has streamed in this step, unfiltered.
    pub fn streamed(&self) -> &str {
        &self.step.streamed
    }

    pub fn step_has_output(&self) -> bool {
        self.step.has_output
    }

    /// Takes more of the step's text, and returns what that adds to the answer.
    pub fn push(&mut self, delta: &str) -> String {
        let before = self.text.len();
        self.step.streamed.push_str(delta);
        for character in delta.chars() {
            if ends_before(&self.step.sentence, character) {
                self.end_sentence();
            }
            self.step.sentence.push(character);
        }
        if self.step.released > 0 || !self.might_be_dropped() {
            self.release();
        }
        self.text[before..].to_owned()
    }

    /// Keeps only `rest` of this step, whose start has turned out to be reasoning. Nothing is released twice.
    pub fn drop_reasoning(&mut self, rest: &str) {
        self.text.truncate(self.step.start);
        self.step = StepText { may_skip: self.step.may_skip, start: self.step.start, ..StepText::default() };
        self.push(rest);
    }

    /// Returns the rest of what the step adds.
    pub fn end_step(&mut self) -> String {
        let before = self.text.len();
        self.end_sentence();
        self.text[before..].to_owned()
    }

    /// Adds a step of the firmware's own text, unfiltered.
    pub fn append(&mut self, text: &str) -> String {
        let before = self.text.len();
        self.begin_step(false);
        self.step.sentence = text.to_owned();
        self.release();
        self.text[before..].to_owned()
    }

    fn end_sentence(&mut self) {
        let normalised = normalise(&self.step.sentence);
        // A list's numbers and a code block's fences recur without being repeats.
        let repeated = normalised.chars().any(char::is_alphabetic) && self.earlier.contains(&normalised);
        if self.step.released > 0 || !(repeated || self.skip_word() == SKIP) {
            self.release();
            self.step.accepted.push(normalised);
        }
        self.step.sentence.clear();
        self.step.released = 0;
    }

    fn might_be_dropped(&self) -> bool {
        let normalised = normalise(&self.step.sentence);
        SKIP.starts_with(&self.skip_word())
            || self.earlier.iter().any(|earlier| earlier.starts_with(&normalised))
    }

    /// Returns the sentence without markup, to compare with SKIP. Where none is expected, or once the step has
    /// output, only capitals count, because a button may well be labelled "Skip".
    fn skip_word(&self) -> String {
        let word = self.step.sentence.trim_matches(|c: char| !c.is_alphanumeric());
        if self.is_undecided() { word.to_uppercase() } else { word.to_owned() }
    }

    fn release(&mut self) {
        let step = &mut self.step;
        let end = step.sentence.trim_end().len();
        let mut fresh = &step.sentence[step.released.min(end)..end];
        if fresh.is_empty() {
            return;
        }
        if !std::mem::replace(&mut step.has_output, true) {
            fresh = fresh.trim_start();
            if !self.text.is_empty() && !self.text.ends_with(is_cjk_stop) {
                self.text.push(' ');
            }
        }
        self.text.push_str(fresh);
        step.released = end;
    }
}

/// Ignores case, spacing and the final stop. A prefix of a sentence normalises to a prefix of the result.
fn normalise(sentence: &str) -> String {
    let words: Vec<_> =
        sentence.trim_end_matches(|c: char| is_stop(c) || c.is_whitespace()).split_whitespace().collect();
    words.join(" ").chars().flat_map(char::to_lowercase).collect()
}

/// Streams each step in pieces of the given lengths, and checks that the deltas add up.
#[cfg(any(test, feature = "testing"))]
pub fn join_in_pieces(steps: &[&str], may_skip: bool, mut length: impl FnMut() -> usize) -> String {
    let mut answer = Answer::default();
    let mut streamed = String::new();
    for step in steps {
        answer.begin_step(may_skip);
        let mut rest = step.chars().peekable();
        while rest.peek().is_some() {
            streamed += &answer.push(&rest.by_ref().take(length()).collect::<String>());
        }
        streamed += &answer.end_step();
    }
    assert_eq!(streamed, answer.text(), "nothing is taken back");
    streamed
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn skips_and_repeats_are_dropped_however_the_text_is_split() {
        let cases: &[(&[&str], &str)] = &[
            (
                &["A form is open.", "SKIP", "A form is open. Saving failed."],
                "A form is open. Saving failed.",
            ),
            (&["Skip.", "**SKIP**", " [skip] \n"], ""),
            (&["It failed. SKIP"], "It failed."),
            (
                &["Skipping is off.", "Its buttons:\nSkip\nRetry"],
                "Skipping is off. Its buttons:\nSkip\nRetry",
            ),
            (&["The  disk is FULL", "the disk is full!"], "The  disk is FULL"),
            (&["It is 3.5 now.", "It is 3.55 now. It is 3.5 now."], "It is 3.5 now. It is 3.55 now."),
            (
                &["It said \"no.\" Then it closed.", "Then it closed. It said \"no.\""],
                "It said \"no.\" Then it closed.",
            ),
            (
                &["编辑器已打开。", "SKIP。", "编辑器已打开。保存失败！编辑器已打开。"],
                "编辑器已打开。保存失败！",
            ),
            (&["1. Open it.", "1. Close it."], "1. Open it. 1. Close it."),
            (&["No. No. No."], "No. No. No."),
        ];
        let mut rng = fastrand::Rng::with_seed(7);
        for (steps, joined) in cases {
            assert_eq!(join_in_pieces(steps, true, || 1000), *joined);
            assert_eq!(join_in_pieces(steps, true, || 1), *joined);
            for _ in 0..50 {
                assert_eq!(join_in_pieces(steps, true, || rng.usize(1..8)), *joined);
            }
        }
    }

    #[test]
    fn new_words_are_let_through_without_waiting_for_their_sentence() {
        let mut answer = Answer::default();
        answer.begin_step(true);
        assert_eq!(answer.push("S"), "");
        assert_eq!(answer.push("aving fa"), "Saving fa");
    }

    #[test]
    fn where_no_skip_is_expected_only_capitals_are_one() {
        assert_eq!(join_in_pieces(&["SKIP", "Skip"], false, || 1), "Skip");
    }
}
