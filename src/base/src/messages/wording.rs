//! Looks in a user's message for the words that `word.ftl` lists.
//!
//! The message's own words say which language's lists apply, and not the setting: people switch languages, and
//! "was", "die" and "son" mean one thing in English and another elsewhere.

use std::sync::OnceLock;

use unicode_normalization::UnicodeNormalization;

use super::{ENGLISH, Messages};

/// This many words are enough to tell a language by.
const MAX_TELLING_WORDS: usize = 64;

/// The common words that only one language has.
pub static OWN_WORDS: WordList = WordList::new("word-own");
/// What people say before they come to the point, and how they open a request.
pub static LEAD_INS: WordList = WordList::new("word-lead-in");
pub static REQUEST_OPENERS: WordList = WordList::new("word-request");

type Phrase = Vec<String>;

/// One list of words and phrases, in every language.
pub struct WordList {
    id: &'static str,
    phrases: OnceLock<Vec<(&'static str, Phrase)>>,
}

impl WordList {
    pub const fn new(id: &'static str) -> Self {
        Self { id, phrases: OnceLock::new() }
    }

    /// Returns the phrases of one language, or else of all.
    pub fn phrases(&self, language: Option<&'static str>) -> impl Iterator<Item = &[String]> {
        let of = |messages: Messages| {
            messages.list(self.id).into_iter().map(move |it| (messages.code, words(&it)))
        };
        let all =
            self.phrases.get_or_init(|| Messages::all().flat_map(of).filter(|it| !it.1.is_empty()).collect());
        all.iter()
            .filter(move |(code, _)| language.is_none_or(|it| it == *code))
            .map(|(_, phrase)| &phrase[..])
    }
}

/// A message's words, in lower case and without punctuation.
#[derive(Debug, Clone)]
pub struct Wording {
    words: Vec<String>,
    /// If this is not known, the lists of all languages apply.
    language: Option<&'static str>,
}

impl Wording {
    pub fn new(message: &str) -> Self {
        let words = words(message);
        let telling = &words[..words.len().min(MAX_TELLING_WORDS)];
        let count = |code| OWN_WORDS.phrases(Some(code)).filter(|phrase| occurs(phrase, telling)).count();
        let counts = Messages::all().map(|it| (count(it.code), it.code == ENGLISH, it.code));
        let language = counts.max().filter(|(count, ..)| *count > 0).map(|(.., code)| code);
        Self { words, language }
    }

    pub fn in_any_language(message: &str) -> Self {
        Self { words: words(message), language: None }
    }

    /// Returns this message as each language takes it.
    pub fn in_each_language(&self) -> impl Iterator<Item = Self> {
        Messages::all().map(|it| Self { words: self.words.clone(), language: Some(it.code) })
    }

    /// Takes a part of this message, which is in the same language.
    pub fn part(&self, text: &str) -> Self {
        Self { words: words(text), language: self.language }
    }

    /// Takes a message whose language is not known for English.
    pub fn or_english(self) -> Self {
        Self { language: self.language.or(Some(ENGLISH)), ..self }
    }

    pub fn is_english(&self) -> bool {
        self.language == Some(ENGLISH)
    }

    pub fn is_language_known(&self) -> bool {
        self.language.is_some()
    }

    pub fn len(&self) -> usize {
        self.words.len()
    }

    pub fn is_empty(&self) -> bool {
        self.words.is_empty()
    }

    /// Returns whether all of it is one of the list's phrases.
    pub fn is(&self, list: &WordList) -> bool {
        list.phrases(self.language).any(|phrase| self.words == phrase)
    }

    pub fn has(&self, list: &WordList) -> bool {
        list.phrases(self.language).any(|phrase| occurs(phrase, &self.words))
    }

    /// Works like [`Self::has`], but also looks within longer words.
    pub fn has_within(&self, list: &WordList) -> bool {
        let text = self.words.join(" ");
        list.phrases(self.language).any(|phrase| text.contains(&phrase.join(" ")))
    }

    pub fn ends_with(&self, list: &WordList) -> bool {
        list.phrases(self.language).any(|phrase| self.words.ends_with(phrase))
    }

    /// If it opens with one of the list's phrases, returns the rest.
    pub fn after(&self, list: &WordList) -> Option<Self> {
        Some(Self { words: self.words[self.opening(list, 0)?..].into(), language: self.language })
    }

    pub fn without(&self, list: &WordList) -> Self {
        let (mut words, mut at) = (Vec::new(), 0);
        while let Some(word) = self.words.get(at) {
            let listed = self.opening(list, at);
            words.extend(listed.is_none().then(|| word.clone()));
            at += listed.unwrap_or(1);
        }
        Self { words, language: self.language }
    }

    /// Returns the length of the longest of the list's phrases that begins at this word.
    fn opening(&self, list: &WordList, at: usize) -> Option<usize> {
        list.phrases(self.language)
            .filter(|phrase| self.words[at..].starts_with(phrase))
            .map(<[_]>::len)
            .max()
    }
}

fn words(text: &str) -> Vec<String> {
    let text = String::from_iter(text.nfc()).to_lowercase();
    text.split(|it: char| !it.is_alphanumeric()).filter(|word| !word.is_empty()).map(Into::into).collect()
}

fn occurs(phrase: &[String], words: &[String]) -> bool {
    words.windows(phrase.len()).any(|window| window == phrase)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_messages_own_words_tell_its_language() {
        for (message, language) in [
            ("Why did my son's job die?", Some("en")),
            ("Was war das für ein Fehler?", Some("de")),
            ("Qu’y avait-il d'e\u{301}crit ?", Some("fr")),
            ("¿Qué ponía?", Some("es")),
            ("Wat stond er?", None),
        ] {
            assert_eq!(Wording::new(message).language, language, "{message}");
        }
    }

    #[test]
    fn no_word_is_two_languages_own() {
        let mut seen = std::collections::HashSet::new();
        OWN_WORDS.phrases(None).for_each(|phrase| assert!(seen.insert(phrase), "{phrase:?}"));
    }
}
