//! Tells by its words whether a line reports a failure.

use std::sync::LazyLock;

use base::messages::WordList;
use base::text::{ERROR_WORDS, terms};

/// These end a program or the whole machine.
pub const GRAVE: f32 = 2.5;
pub const ERROR: f32 = 1.0;
const WARNING: f32 = 0.5;

/// Each list has the beginnings of words and phrases. A screen may be in any language, so all of them count, and so
/// do some of languages that have no message files.
static GRAVE_PHRASES: WordList = WordList::new("word-grave");
static ERROR_PHRASES: WordList = WordList::new("word-error");
static WARNING_PHRASES: WordList = WordList::new("word-warning");
static NEGATIONS: WordList = WordList::new("word-negation");
const OTHER_ERROR_PHRASES: &str = "falha, errat, mislukt, błąd, ошибк, сбой, не удалось, помилк, エラー, 失敗, 错误, 錯誤, 失败, 无法, 오류, 실패";
const OTHER_WARNING_PHRASES: &str = "предупрежд, 警告, 경고";
const OTHER_NEGATIONS: &str = "без";
/// These only begin like "fail", since terms do not tell an i from an l.
const HARMLESS: &str = "failover, fallback, fallen, fallocate, fallthrough";

/// A phrase is listed once, under the first of its severities.
static PHRASES: LazyLock<Vec<(String, f32)>> = LazyLock::new(|| {
    let lists = [
        (spellings(&GRAVE_PHRASES, ""), GRAVE),
        (spellings(&WARNING_PHRASES, OTHER_WARNING_PHRASES), WARNING),
        (spellings(&ERROR_PHRASES, &format!("{OTHER_ERROR_PHRASES},{}", ERROR_WORDS.join(","))), ERROR),
    ];
    let mut phrases = Vec::<(String, f32)>::new();
    for (phrase, severity) in
        lists.into_iter().flat_map(|(list, severity)| list.into_iter().map(move |it| (it, severity)))
    {
        if phrases.iter().all(|(known, _)| *known != phrase) {
            phrases.push((phrase, severity));
        }
    }
    phrases
});
static NEGATING: LazyLock<Vec<String>> = LazyLock::new(|| spellings(&NEGATIONS, OTHER_NEGATIONS));
static HARMLESS_TERMS: LazyLock<Vec<String>> = LazyLock::new(|| terms(HARMLESS));

/// Takes the [`terms`] of a line. An ordinary line has zero.
pub fn of(terms: &[String]) -> f32 {
    let text = spaced(terms.iter().filter(|term| !HARMLESS_TERMS.contains(term)));
    let is_stated = |phrase: &str| {
        text.contains(phrase)
            && text.match_indices(phrase).any(|(at, _)| !NEGATING.iter().any(|it| text[..at].ends_with(it)))
    };
    PHRASES.iter().filter(|(phrase, _)| is_stated(phrase)).map(|(_, severity)| *severity).fold(0.0, f32::max)
}

/// Returns the phrases of a list and some others, which have commas between them, as [`spaced`] terms.
fn spellings(list: &WordList, others: &str) -> Vec<String> {
    let phrases =
        list.phrases(None).map(|phrase| phrase.join(" ")).chain(others.split_terminator(',').map(Into::into));
    phrases.map(|phrase| spaced(&terms(&phrase))).collect()
}

fn spaced<'a>(terms: impl IntoIterator<Item = &'a String>) -> String {
    terms.into_iter().flat_map(|term| [" ", term.as_str()]).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_word_that_only_looks_like_a_failure_is_none() {
        assert_eq!(
            ["/usr/bin/fallocate", "Using the fallback", "fallocate failed"].map(|it| of(&terms(it))),
            [0.0, 0.0, ERROR]
        );
    }

    #[test]
    fn a_failure_is_known_in_each_language() {
        let lines = [
            "Zugriff verweigert",
            "Fichier introuvable",
            "No se pudo abrir",
            "Ошибка",
            "Ohne Fehler beendet",
        ];
        assert_eq!(lines.map(|it| of(&terms(it))), [ERROR, ERROR, ERROR, ERROR, 0.0]);
    }
}
