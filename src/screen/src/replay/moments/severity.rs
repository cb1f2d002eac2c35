//! Tells by its words whether a line reports a failure.

use std::sync::LazyLock;

use base::text::{ERROR_WORDS, terms};

/// These end a program or the whole machine.
pub const GRAVE: f32 = 2.5;
pub const ERROR: f32 = 1.0;
const WARNING: f32 = 0.5;

/// Each list has the beginnings of words and phrases, with commas between them.
const GRAVE_PHRASES: &str = "kernel panic, panicked, fatal, segmentation fault, segfault, core dumped, stop code, \
    ran into a problem, no bootable, no boot device, machine check, guru meditation, emergency mode, out of memory";
const ERROR_PHRASES: &str = "could not, couldn't, can't, didn't work, went wrong, not found, no such, timed out, \
    already exists, not responding, not permitted, no space, corrupt, aborted, incorrect, forbidden, unreachable, \
    traceback, fehler, fehlgeschlagen, erreur, échec, échoué, impossible, fallo, falha, errore, errat, mislukt, błąd, \
    ошибк, сбой, не удалось, помилк, エラー, 失敗, 错误, 錯誤, 失败, 无法, 오류, 실패";
const WARNING_PHRASES: &str = "warn, conflict, must be, missing, try again, expired, disconnected, \
    avertissement, advertencia, предупрежд, 警告, 경고";
/// After these words, an error word says that all is well.
const NEGATIONS: &str = "0, no, without, keine, aucune, sin, без";
/// These only begin like "fail", since terms do not tell an i from an l.
const HARMLESS: &str = "failover, fallback, fallen, fallocate, fallthrough";

/// A phrase is listed once, under the first of its severities.
static PHRASES: LazyLock<Vec<(String, f32)>> = LazyLock::new(|| {
    let lists = [(GRAVE_PHRASES, GRAVE), (WARNING_PHRASES, WARNING), (ERROR_PHRASES, ERROR)];
    let own = lists.into_iter().flat_map(|(list, severity)| list.split(',').map(move |it| (it, severity)));
    let mut phrases = Vec::<(String, f32)>::new();
    for (phrase, severity) in own.chain(ERROR_WORDS.iter().map(|word| (*word, ERROR))) {
        let phrase = spaced(&terms(phrase));
        if phrases.iter().all(|(known, _)| *known != phrase) {
            phrases.push((phrase, severity));
        }
    }
    phrases
});
static NEGATING: LazyLock<Vec<String>> =
    LazyLock::new(|| NEGATIONS.split(',').map(|word| spaced(&terms(word))).collect());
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
}
