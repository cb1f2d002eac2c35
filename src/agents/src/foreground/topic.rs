//! Telling from its words alone whether a message is about the screen. English only.

const POINTING: &[&str] = &[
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
/// After these, "that" points at nothing.
const BEFORE_A_CLAUSE: &[&str] = &["remember", "note", "forget", "know", "think", "so", "sure"];
const PAST: &[&str] = &[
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

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Topic {
    /// What was on the screen.
    ScreenPast,
    /// What is on it, or either.
    Screen,
    Other,
}

impl Topic {
    pub fn of(message: &str) -> Self {
        let words = format!(" {} ", words(message).collect::<Vec<_>>().join(" "));
        let words =
            BEFORE_A_CLAUSE.iter().fold(words, |words, verb| words.replace(&format!(" {verb} that "), " "));
        let has_any = |phrases: &[&str]| phrases.iter().any(|phrase| words.contains(&format!(" {phrase} ")));
        match (has_any(POINTING), has_any(PAST)) {
            (true, true) => Self::ScreenPast,
            (true, false) => Self::Screen,
            (false, _) => Self::Other,
        }
    }
}

pub fn words(text: &str) -> impl Iterator<Item = String> {
    text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).map(str::to_lowercase)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_whole_words_point_at_the_screen() {
        for (message, topic) in [
            ("What was THAT?", Topic::ScreenPast),
            ("Did something go wrong?", Topic::ScreenPast),
            ("what's on my screen", Topic::Screen),
            ("Read the pop-up, please", Topic::Screen),
            ("Is a thistle a terror?", Topic::Other),
            ("Remember that I take tea", Topic::Other),
            ("What time was it in Oslo?", Topic::Other),
        ] {
            assert_eq!(Topic::of(message), topic, "{message}");
        }
    }
}
