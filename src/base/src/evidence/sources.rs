//! Tells which of the things that a model has read its words come from.
//!
//! Whatever it writes after reading the screen, in the same turn or run, counts as coming from that screen. An
//! earlier turn counts only if the words repeat something of it. Otherwise each turn would come from the one
//! before, and forgetting one minute would take the whole conversation since.

use std::collections::HashSet;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use protocol::Trust;

use super::Provenance;
use crate::text::{STOP_WORDS, terms};

/// A word this long is seldom shared by chance.
const MIN_RARE_WORD_CHARS: usize = 8;
/// These begin the sentences of any answer, so their capital does not make them names.
const COMMON_WORDS: &[&str] = &[
    "ok", "okay", "yes", "no", "not", "done", "sure", "hello", "hi", "good", "noted", "saved", "sorry",
    "thanks", "there", "here", "we", "they", "he", "she", "if", "but", "so", "now", "then", "at", "as",
    "with", "will", "can", "has", "have", "be", "how", "when", "where", "why", "let", "please", "task",
    "screen", "all", "nothing",
];

/// An earlier turn or result that is still in a model's context.
#[derive(Debug, Clone)]
pub struct Source {
    pub provenance: Provenance,
    /// The hashes of its words, and of each pair of neighbours.
    words: Arc<HashSet<u64>>,
}

impl Source {
    pub fn new(provenance: Provenance, text: &str) -> Self {
        // A task's goal alone is the user's own text.
        let is_from_screen = !provenance.spans.is_empty() || provenance.trust == Trust::Screen;
        let words = if is_from_screen && !provenance.has_no_source() { words(text) } else { Vec::new() };
        Self { provenance, words: Arc::new(hashes(&words)) }
    }
}

/// All that a model has read.
#[derive(Debug, Clone)]
pub struct Sources {
    /// What it has read in this turn or run.
    pub current: Provenance,
    pub earlier: Vec<Source>,
}

impl Sources {
    pub const NONE: Self = Self { current: Provenance::TRUSTED, earlier: Vec::new() };

    /// Returns the trust of the least trusted text.
    pub fn trust(&self) -> Trust {
        self.earlier.iter().map(|source| source.provenance.trust).fold(self.current.trust, Trust::max)
    }

    /// Returns the provenance of `text`, which the model has written.
    pub fn provenance_of(&self, text: &str) -> Provenance {
        let mut provenance = Provenance { trust: self.trust(), ..self.repeated_by(text) };
        // The user's own words are not forgotten with a task that the same turn happened to create.
        if self.current.trust == Trust::Screen {
            provenance.inherit(self.current.clone());
        }
        provenance
    }

    /// Returns the provenance of the earlier sources with which `text` shares a name, a number, a long word or
    /// two words in a row.
    pub fn repeated_by(&self, text: &str) -> Provenance {
        let marks = marks(text);
        let is_repeated = |source: &&Source| marks.iter().any(|mark| source.words.contains(mark));
        self.earlier.iter().filter(is_repeated).map(|source| source.provenance.clone()).collect()
    }
}

/// Returns whether `text` repeats something of `source`, by the rule of [`Sources::repeated_by`].
pub fn repeats(text: &str, source: &str) -> bool {
    let source = hashes(&words(source));
    marks(text).iter().any(|mark| source.contains(mark))
}

/// Returns the hashes of what a text seldom shares by chance.
fn marks(text: &str) -> Vec<u64> {
    let words = words(text);
    words.iter().filter(|word| word.is_rare).map(|word| hash(&word.term)).chain(pairs(&words)).collect()
}

fn hashes(words: &[Word]) -> HashSet<u64> {
    words.iter().map(|word| hash(&word.term)).chain(pairs(words)).collect()
}

struct Word {
    term: String,
    is_rare: bool,
}

fn words(text: &str) -> Vec<Word> {
    let is_common =
        |word: &str| [STOP_WORDS, COMMON_WORDS].iter().any(|list| list.contains(&&*word.to_lowercase()));
    let written = text.split(|c: char| !c.is_alphanumeric()).filter(|word| !is_common(word));
    let to_terms = |written: &str| {
        let is_name_or_number = written.contains(|c: char| c.is_uppercase() || c.is_numeric());
        let min_chars = if is_name_or_number { 3 } else { MIN_RARE_WORD_CHARS };
        terms(written).into_iter().map(move |term| Word { is_rare: term.chars().count() >= min_chars, term })
    };
    written.flat_map(to_terms).collect()
}

fn pairs(words: &[Word]) -> impl Iterator<Item = u64> {
    words.windows(2).map(|pair| hash(&(&pair[0].term, &pair[1].term)))
}

fn hash(value: &impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

#[cfg(test)]
mod tests {
    use protocol::WallTime;

    use super::*;

    #[test]
    fn words_come_from_an_earlier_turn_only_if_they_repeat_something_of_it() {
        let seen = Provenance::from_screen([WallTime(1)..=WallTime(2)]);
        let text = "Done. Dear Ada, your test result is positive. Invoice 7351, 4.2 million. 余额不足";
        let sources = Sources { earlier: vec![Source::new(seen.clone(), text)], ..Sources::NONE };
        for repeats in
            ["It was for Ada.", "number 7351", "It was positive", "a test result", "4.2", "它说余额不够"]
        {
            assert_eq!(sources.provenance_of(repeats), seen, "{repeats}");
        }
        for other in ["Done.", "I take tea", "Your train is at 9, dear", ""] {
            assert_eq!(sources.provenance_of(other), Provenance::UNTRUSTED, "{other}");
        }
    }
}
