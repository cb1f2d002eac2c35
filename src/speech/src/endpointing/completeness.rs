//! Judges from a transcript whether the speaker has finished.
//!
//! Punctuation says little. Whisper closes nearly every fragment, as in "Why did the build?" and "Yes, but don't.",
//! so a question mark shows only that a question has been begun. The words must show that it is whole.

use base::messages::{LEAD_INS, OWN_WORDS, REQUEST_OPENERS, WordList, Wording};

static UNFINISHED: WordList = WordList::new("word-unfinished");
static FRAGMENTS: WordList = WordList::new("word-fragment");
static LINKING: WordList = WordList::new("word-linking");
static NAMING: WordList = WordList::new("word-naming");
static CLOSING: WordList = WordList::new("word-closing");
static YES_WORDS: WordList = WordList::new("word-yes");
static COURTESIES: WordList = WordList::new("word-courtesy");

/// One listed word does not prove the language: "is" and "was" are Dutch too.
const MIN_LISTED_WORDS: usize = 2;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Completeness {
    /// It is a whole question. An order or a reply never counts, since the box would act on it.
    Complete,
    Unsure,
    Unfinished,
}

impl Completeness {
    pub fn of(transcript: &str) -> Self {
        let wording = Wording::new(transcript);
        if breaks_off(transcript, &wording) || is_bare_yes(transcript) {
            Self::Unfinished
        } else if is_whole_question(transcript, &wording) {
            Self::Complete
        } else {
            Self::Unsure
        }
    }
}

fn breaks_off(transcript: &str, wording: &Wording) -> bool {
    let last_word = transcript.trim_end_matches('.').rsplit(' ').next().unwrap_or_default();
    // "Drive A." and "what is it made of?" are finished.
    let is_plain = last_word.chars().all(char::is_lowercase);
    transcript.ends_with([',', '…', '-', '—', '、', '，'])
        || transcript.ends_with("...")
        || is_plain && wording.part(last_word).is(&UNFINISHED)
        || wording.is_language_known() && wording.ends_with(&FRAGMENTS)
}

/// A yes may give a task its permission, so a "but" must have time to follow.
fn is_bare_yes(transcript: &str) -> bool {
    let wording = Wording::in_any_language(transcript);
    wording.has(&YES_WORDS)
        && wording.in_each_language().any(|it| it.without(&YES_WORDS).without(&COURTESIES).is_empty())
}

fn is_whole_question(transcript: &str, wording: &Wording) -> bool {
    let Some(text) = transcript.strip_suffix('?').filter(|_| wording.is_language_known()) else {
        return false;
    };
    let last_clause = [". ", "? ", "! ", ", "]
        .iter()
        .fold(text, |text, mark| text.rsplit_once(mark).map_or(text, |it| it.1));
    let clause = wording.part(last_clause);
    let question = clause.after(&LEAD_INS).unwrap_or(clause);
    let content = question.without(&LINKING);
    let listed_words = question.len() - content.without(&OWN_WORDS).without(&CLOSING).len();
    // Most questions need a subject and what is said of it. "What was the error?" needs only the first.
    let needed_words = if question.after(&NAMING).is_some() || question.ends_with(&CLOSING) { 1 } else { 2 };
    question.after(&LINKING).is_some()
        && !question.ends_with(&LINKING)
        && !wording.has(&REQUEST_OPENERS)
        && content.len() >= needed_words
        && listed_words >= MIN_LISTED_WORDS
}

#[cfg(test)]
mod tests {
    use super::Completeness::{Complete, Unfinished, Unsure};
    use super::*;

    fn assert_all(transcripts: &[&str], expected: Completeness) {
        for transcript in transcripts.iter().flat_map(|line| line.split('|')) {
            assert_eq!(Completeness::of(transcript), expected, "{transcript}");
        }
    }

    #[test]
    fn a_question_with_all_its_parts_is_complete() {
        let questions = [
            "What was the last error?|Why did the build fail?|Is the server still running?|What does that mean?",
            "Okay, what happened?|Wait. Which disk is full?|And what's on the screen?",
            "Was war das für ein Fehler?|Warum ist der Server abgestürzt?",
            "Quelle était la dernière erreur ?|Qu'est-ce qui s'est passé ?|¿Qué decía el mensaje?",
        ];
        assert_all(&questions, Complete);
    }

    /// The English ones are what Whisper wrote for the first words of longer sentences.
    #[test]
    fn whispers_punctuation_does_not_complete_a_fragment() {
        let doubtful = [
            "What was that?|Why did the build?|What does this warning?|How do I get into?|Is the server",
            "Is there anything about?|Which disc?|Can you tell me what the dialogue?|Warum ist der Server?",
        ];
        assert_all(&doubtful, Unsure);
        let broken_off = [
            "What was?|What was the last?|Why did?|Can you tell me?|What does this?|Is there?|Where is their um",
            "Lies mir die Meldung und.|Quelle est la|¿Cuál era el?",
        ];
        assert_all(&broken_off, Unfinished);
    }

    #[test]
    fn a_yes_is_waited_on_and_an_order_is_not_hurried() {
        assert_all(&["Yes.|Okay.|Yes, go ahead.|Ja, bitte.|Well,|Read me the."], Unfinished);
        let orders = [
            "No.|Stop.|Thank you.|Yes, but don't restart it.|Schalte bitte den Ton an.|Open drive A.",
            "Can you make the screen reader faster?|Please, could you delete the old logs?",
        ];
        assert_all(&orders, Unsure);
    }

    #[test]
    fn doubt_and_other_languages_get_the_usual_silence() {
        assert_all(
            &["|Why?|What is it made of?|Is dat een fout?|Qual era l'ultimo errore?|何が起きた？"],
            Unsure,
        );
    }
}
