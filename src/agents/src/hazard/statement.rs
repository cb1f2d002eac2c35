//! Splits a page into statements: its sentences, and the lines that are none.

use std::sync::LazyLock;

use ocr::{OcrPage, Phrase};
use protocol::Rect;
use regex::Regex;

use super::shell::starts_with_prompt;
use super::words::{
    AMBIGUOUS, ERASING, FUTURE, MENTIONS, REMOVING, SENDING, STORAGE, STORAGE_WARNINGS, WARNINGS, Words,
};

/// A line with fewer words has not been wrapped.
const MIN_WRAPPED_WORDS: usize = 4;

static YES_OR_NO: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i)\b(?:y|yes|j|ja|o|oui|s|s[ií]) ?[/,|] ?(?:n|no|nein|non)\b")
        .expect("it is a valid regex")
});

pub struct Statement {
    pub text: String,
    pub words: Words,
    pub area: Rect,
}

/// Returns the statements from top to bottom.
pub fn statements(page: &OcrPage) -> Vec<Statement> {
    let paragraphs = page.blocks().iter().flat_map(|rows| rows.chunk_by(|a, b| is_wrapped(a, b)));
    let mut statements = Vec::new();
    for rows in paragraphs {
        let words = Vec::from_iter(rows.iter().flatten().flat_map(|phrase| &phrase.words));
        for sentence in words.split_inclusive(|word| word.text.ends_with(['.', '?', '!'])) {
            let text = Vec::from_iter(sentence.iter().map(|word| word.text.as_str())).join(" ");
            let area = sentence.iter().map(|word| word.area).reduce(Rect::union).unwrap_or_default();
            statements.push(Statement { words: Words::new(&text), text, area });
        }
    }
    statements.sort_by_key(|it| it.area.y);
    statements
}

fn is_wrapped(row: &[Phrase], next: &[Phrase]) -> bool {
    let (above, below) = (&row[0], &next[0]);
    row.iter().map(|phrase| phrase.words.len()).sum::<usize>() >= MIN_WRAPPED_WORDS
        && below.area.y <= above.area.bottom() + above.area.height
        && !below.text.starts_with(['<', '['])
        && ![above, below].iter().any(|it| starts_with_prompt(&it.text))
}

impl Statement {
    pub fn is_question(&self) -> bool {
        self.text.ends_with('?')
    }

    /// Returns whether it has `[y/N]` or the like.
    pub fn offers_yes_or_no(&self) -> bool {
        YES_OR_NO.is_match(&self.text)
    }

    pub fn is_about_the_future(&self) -> bool {
        self.words.has(&FUTURE)
    }

    /// Returns whether it asks or warns about a hazard. A label such as "Secure Erase" does neither.
    pub fn is_hazardous(&self) -> bool {
        let is_sentence = self.text.ends_with(['.', '!', ':']) || self.is_about_the_future();
        self.is_question() && self.proposes_hazard() || is_sentence && self.warns()
    }

    /// Returns whether it would be hazardous as a question.
    pub fn proposes_hazard(&self) -> bool {
        let words = &self.words;
        let has_verb = words.has(&ERASING)
            || words.has(&SENDING)
            || words.starts_with(&AMBIGUOUS)
            || self.is_question() && words.has(&REMOVING);
        // "Format:" labels a field.
        has_verb && !words.has(&MENTIONS) && !self.text.ends_with(':') || self.warns()
    }

    fn warns(&self) -> bool {
        let words = &self.words;
        (words.has(&WARNINGS) || words.has(&STORAGE_WARNINGS) && words.has(&STORAGE)) && !words.has(&MENTIONS)
    }
}
