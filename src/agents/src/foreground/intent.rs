//! Detects by keywords whether a message is about the screen. Its keywords are English, so they only ever rule
//! the screen out: a message in any other language gets the screen's text.

use screen::replay::Question;

const SCREEN_WORDS: &[&str] = &[
    "this",
    "that",
    "these",
    "those",
    "screen",
    "screens",
    "display",
    "monitor",
    "window",
    "dialog",
    "popup",
    "pop up",
    "notification",
    "toast",
    "banner",
    "alert",
    "prompt",
    "error",
    "errors",
    "warning",
    "message",
    "panic",
    "crash",
    "crashed",
    "flash",
    "flashed",
    "appeared",
    "disappeared",
    "vanished",
    "popped",
    "happened",
    "changed",
    "just now",
    "go wrong",
    "went wrong",
    "you see",
    "i miss",
    "it say",
    "showing",
];
/// After these words, "that" opens a clause and does not refer to the screen.
const CLAUSE_OPENERS: &[&str] = &["remember", "note", "forget", "know", "think", "so", "sure"];
/// A message with one of these goes on from the last answer.
const FOLLOW_UP_WORDS: &[&str] = &[
    "it",
    "that",
    "they",
    "them",
    "those",
    "why",
    "again",
    "explain",
    "summarise",
    "summarize",
    "translate",
];
const PAST_WORDS: &[&str] = &[
    "was",
    "were",
    "did",
    "just",
    "ago",
    "earlier",
    "before",
    "flash",
    "flashed",
    "appeared",
    "disappeared",
    "vanished",
    "popped",
    "happened",
    "changed",
    "crashed",
    "went",
    "missed",
    "said",
];

/// A message that opens with one of these is a greeting or an order.
const ORDER_OPENERS: &[&str] = &[
    "hello", "hi", "thanks", "thank", "goodbye", "bye", "remember", "forget", "note", "open", "close",
    "click", "type", "press", "run", "install", "set", "turn", "start", "stop", "cancel",
];

/// These may come before an order.
const LEAD_INS: &[&str] = &["please", "ok", "okay", "hey", "now", "and", "then", "also", "just"];
/// Before "you", one of these makes an order of what is written as a question.
const REQUEST_VERBS: &[&str] = &["can", "could", "would", "will"];
const QUESTION_WORDS: &[&str] = &["what", "who", "how", "why", "when", "where", "which"];

/// Nearly every question in English has a question word or one of these, and few in other languages do.
const ENGLISH_WORDS: &[&str] = &["the", "you", "is", "are", "does", "did", "can", "any", "anything"];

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
        let words = format!(" {} ", words(message).collect::<Vec<_>>().join(" "));
        let words =
            CLAUSE_OPENERS.iter().fold(words, |words, verb| words.replace(&format!(" {verb} that "), " "));
        let has_any = |phrases: &[&str]| phrases.iter().any(|phrase| words.contains(&format!(" {phrase} ")));
        match (has_any(SCREEN_WORDS), has_any(PAST_WORDS)) {
            (true, true) => Self::ScreenPast,
            (true, false) => Self::Screen,
            (false, _) => Self::Other,
        }
    }
}

/// Returns `false` only for a greeting or an order that does not point at the screen. It goes without the screen's
/// text, so that a memory or a goal which the model makes of it keeps the user's authority.
pub fn takes_screen_text(message: &str) -> bool {
    let words = Vec::from_iter(words(message).filter(|word| !LEAD_INS.contains(&word.as_str())));
    let is_order = match Vec::from_iter(words.iter().map(String::as_str))[..] {
        ref all if all.iter().any(|word| QUESTION_WORDS.contains(word)) => false,
        [verb, "you", opener, ..] if REQUEST_VERBS.contains(&verb) => ORDER_OPENERS.contains(&opener),
        [opener, ..] => ORDER_OPENERS.contains(&opener) && !message.contains('?'),
        [] => false,
    };
    !is_order || may_be_about_screen(message)
}

/// Returns `false` only if a message is plainly about something else. Of a question in another language, that
/// cannot be told.
pub fn may_be_about_screen(message: &str) -> bool {
    let is_foreign_question = message.trim_end().ends_with(['?', '？', '؟'])
        && !words(message).any(|word| [QUESTION_WORDS, ENGLISH_WORDS].iter().any(|it| it.contains(&&*word)));
    Intent::detect(message) != Intent::Other || Question::new(message).is_about_error || is_foreign_question
}

fn words(text: &str) -> impl Iterator<Item = String> {
    text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).map(str::to_lowercase)
}

/// Returns whether a message refers to what was said before it.
pub fn refers_back(message: &str) -> bool {
    let message = message.to_lowercase();
    let words = Vec::from_iter(message.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()));
    let opens_clause = |at: usize| {
        words[at] == "that" && (1..words.len() - 1).contains(&at) && CLAUSE_OPENERS.contains(&words[at - 1])
    };
    (0..words.len()).any(|at| FOLLOW_UP_WORDS.contains(&words[at]) && !opens_clause(at))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_plainly_unrelated_message_is_not_about_the_screen() {
        assert!(
            ["why does it keep rebooting?", "Qu'y avait-il d'écrit ?", "刚才是什么？"]
                .into_iter()
                .all(may_be_about_screen)
        );
        assert!(
            !["tell me a joke", "What is the capital of Peru?", "Hello"].into_iter().any(may_be_about_screen)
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
            ("Is a thistle a terror?", Intent::Other),
            ("Remember that I take tea", Intent::Other),
            ("What time was it in Oslo?", Intent::Other),
        ] {
            assert_eq!(Intent::detect(message), intent, "{message}");
        }
    }
}
