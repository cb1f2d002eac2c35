//! Detects by keywords whether a message is about the screen. The keywords only ever rule the screen out, so a
//! message in a language that has none still gets the screen's text.

use base::messages::{LEAD_INS, REQUEST_OPENERS, WordList, Wording};
use screen::replay::Question;

static SCREEN_WORDS: WordList = WordList::new("word-screen");
static PAST_WORDS: WordList = WordList::new("word-past");
static CLAUSE_OPENERS: WordList = WordList::new("word-clause");
static FOLLOW_UP_WORDS: WordList = WordList::new("word-follow-up");
static ORDER_OPENERS: WordList = WordList::new("word-order");
static QUESTION_WORDS: WordList = WordList::new("word-question");

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Intent {
    /// The message is about what was on the screen.
    ScreenPast,
    /// The message is about what is on the screen now, or could be about either.
    Screen,
    Other,
}

impl Intent {
    pub fn detect(message: &str) -> Self {
        let wording = Wording::new(message).without(&CLAUSE_OPENERS);
        match (wording.has(&SCREEN_WORDS), wording.has(&PAST_WORDS)) {
            (true, true) => Self::ScreenPast,
            (true, false) => Self::Screen,
            (false, _) => Self::Other,
        }
    }
}

/// Returns `false` only for a greeting or an order that does not point at the screen. It goes without the screen's
/// text, so that a memory or a goal which the model makes of it keeps the user's authority.
pub fn takes_screen_text(message: &str) -> bool {
    !is_order(message) || points_at_screen(message)
}

/// Returns `false` only if a message is plainly about something else. Only the English keywords are complete
/// enough to say that of a question.
pub fn may_be_about_screen(message: &str) -> bool {
    let wording = Wording::new(message);
    let may_be_question = wording.is_language_known() || message.trim_end().ends_with(['?', '？', '؟']);
    points_at_screen(message) || may_be_question && !wording.is_english() && !is_order(message)
}

/// Returns whether a message refers to what was said before it.
pub fn refers_back(message: &str) -> bool {
    let wording = Wording::new(message);
    wording.without(&CLAUSE_OPENERS).has(&FOLLOW_UP_WORDS) || wording.ends_with(&FOLLOW_UP_WORDS)
}

pub fn is_about_past(message: &str) -> bool {
    Wording::new(message).has(&PAST_WORDS)
}

fn points_at_screen(message: &str) -> bool {
    Intent::detect(message) != Intent::Other || Question::new(message).is_about_error
}

fn is_order(message: &str) -> bool {
    let wording = Wording::new(message).without(&LEAD_INS);
    let order = wording.after(&REQUEST_OPENERS).or_else(|| (!message.contains('?')).then(|| wording.clone()));
    !wording.has(&QUESTION_WORDS) && order.is_some_and(|order| order.after(&ORDER_OPENERS).is_some())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_plainly_unrelated_message_is_not_about_the_screen() {
        assert!(
            [
                "why does it keep rebooting?",
                "Qu'y avait-il d'écrit ?",
                "刚才是什么？",
                "Welcher Drucker ist leer"
            ]
            .into_iter()
            .all(may_be_about_screen)
        );
        assert!(
            !["tell me a joke", "What is the capital of Peru?", "Hello", "Danke"]
                .into_iter()
                .any(may_be_about_screen)
        );
    }

    #[test]
    fn every_message_takes_the_screens_text_but_an_order_that_does_not_point_at_it() {
        for message in [
            "which printer ran out",
            "Lies vor, was da stand",
            "Qu'était écrit ?",
            "Open this",
            "Hi, who wrote?",
            "thanks and which printer ran out",
            "Can you remember what the code was?",
        ] {
            assert!(takes_screen_text(message), "{message}");
        }
        for message in [
            "Remember that I take tea",
            "Please open the settings",
            "Thanks!",
            "Could you please remember that I take tea?",
            "Okay, now click OK.",
            "Merk dir, dass ich Tee trinke.",
            "Ouvre les paramètres, s'il te plaît.",
            "Por favor, recuerda que tomo té.",
        ] {
            assert!(!takes_screen_text(message), "{message}");
        }
    }

    #[test]
    fn only_whole_words_point_at_the_screen() {
        for (message, intent) in [
            ("What was THAT?", Intent::ScreenPast),
            ("Did something go wrong?", Intent::ScreenPast),
            ("what's on my screen", Intent::Screen),
            ("Read the pop-up, please", Intent::Screen),
            ("Was steht auf dem Bildschirm?", Intent::Screen),
            ("Was stand da eben?", Intent::ScreenPast),
            ("Qu'y a-t-il à l'écran ?", Intent::Screen),
            ("¿Qué decía el mensaje?", Intent::ScreenPast),
            ("Is a thistle a terror?", Intent::Other),
            ("Remember that I take tea", Intent::Other),
            ("What time was it in Oslo?", Intent::Other),
        ] {
            assert_eq!(Intent::detect(message), intent, "{message}");
        }
    }
}
