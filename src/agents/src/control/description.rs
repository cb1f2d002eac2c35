//! Words an action for the user who is to confirm it. The log and the model get the English.

use std::fmt;

use base::messages::Messages;
use base::text::{quote, truncate_chars};

use super::action::{Button, Gesture, InputAction, Target};

const MAX_SHOWN_CHARS: usize = 200;

impl InputAction {
    /// Returns a phrase that can follow "I would". A secret is left out.
    pub(super) fn describe(&self, messages: &Messages) -> String {
        let text = |text: &str| ("text", quoted(text, messages).into());
        match self {
            Self::Type { is_secret: true, .. } => messages.get("agent-do-type-secret"),
            Self::Type { text: typed, .. } => messages.with("agent-do-type", &[text(typed)]),
            Self::Press(chords) => messages.with("agent-do-press", &[("keys", chords.join(", ").into())]),
            Self::Select(name) => messages.with("agent-do-select", &[text(name)]),
            Self::PressUntil { key, repeat } => {
                messages.with("agent-do-press-until", &[("keys", key.into()), text(&repeat.until)])
            }
            Self::Point { gesture, at } => gesture.describe(at, messages),
        }
    }
}

impl Gesture {
    fn describe(&self, at: &Target, messages: &Messages) -> String {
        let at = ("at", at.describe(messages).into());
        match self {
            Self::Move => messages.with("agent-do-move", &[at]),
            Self::Click { button, times } => {
                let id = if *times > 1 { "agent-do-double-click" } else { "agent-do-click" };
                messages.with(id, &[at, ("button", button.name().into())])
            }
            Self::Drag { button, end } => {
                let end = ("end", end.describe(messages).into());
                messages.with("agent-do-drag", &[at, end, ("button", button.name().into())])
            }
            Self::Scroll(notches) => {
                let id = if *notches < 0 { "agent-do-scroll-up" } else { "agent-do-scroll-down" };
                messages.with(id, &[at, ("notches", notches.unsigned_abs().into())])
            }
        }
    }
}

impl Target {
    fn describe(&self, messages: &Messages) -> String {
        let point = |x: &f64, y: &f64| format!("({x:.0}, {y:.0})");
        match self {
            Self::Point(x, y) => point(x, y),
            Self::Text(text) => quoted(text, messages),
            Self::TextOrPoint(text, x, y) => {
                let values = [("text", quoted(text, messages).into()), ("point", point(x, y).into())];
                messages.with("agent-text-or-point", &values)
            }
        }
    }
}

impl Button {
    fn name(self) -> &'static str {
        match self {
            Self::Left => "left",
            Self::Right => "right",
            Self::Middle => "middle",
        }
    }
}

impl fmt::Display for InputAction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.describe(&Messages::default()))
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.describe(&Messages::default()))
    }
}

/// Quotes `text`, and says how much was cut, because whoever confirms it must know that there is more.
fn quoted(text: &str, messages: &Messages) -> String {
    let shown = quote(&truncate_chars(text, MAX_SHOWN_CHARS));
    match text.chars().count().saturating_sub(MAX_SHOWN_CHARS) {
        0 => shown,
        more => messages.with("agent-text-cut", &[("text", shown.into()), ("count", more.into())]),
    }
}

#[cfg(test)]
mod tests {
    use protocol::ActionRecord;

    use super::*;

    #[test]
    fn a_secret_is_logged_in_the_words_that_recordings_look_for() {
        let action = InputAction::Type { text: "hunter2".into(), is_secret: true };
        assert_eq!(action.to_string(), ActionRecord::SECRET_DESCRIPTION);
    }
}
