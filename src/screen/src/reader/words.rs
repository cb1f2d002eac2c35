//! Puts announcements into the user's language.

use base::messages::Messages;
use protocol::{CheckState, SelectedItem};
use speech::pronounce;

use super::announcement::Announcement;

/// Text is shown as it is written, and a voice gets its signs by name.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Medium {
    Text,
    Voice,
}

pub struct Words<'a> {
    pub messages: &'a Messages,
    pub medium: Medium,
}

impl Words<'_> {
    pub fn of(&self, announcement: &Announcement) -> String {
        let say = |id| self.messages.get(id);
        match announcement {
            Announcement::Selection(item) => self.item(item),
            Announcement::Heading(lines) | Announcement::Help(lines) | Announcement::Output(lines) => {
                self.lines(lines)
            }
            Announcement::Flood { count, last } => self
                .messages
                .with("reader-flood", &[("count", (*count).into()), ("last", self.lines(last).into())]),
            Announcement::Line(text) if text.is_empty() => say("reader-empty"),
            Announcement::Line(text) => self.screen_text(text),
            Announcement::Characters(text) if text == " " => say("sign-space"),
            Announcement::Characters(text) => pronounce::spell(text, self.messages),
            Announcement::Deleted(text) => {
                let is_one = text.chars().count() == 1;
                let text =
                    if is_one { pronounce::spell(text, self.messages) } else { self.screen_text(text) };
                self.messages.with("reader-deleted", &[("text", text.into())])
            }
            Announcement::State(state) => self.state(*state),
            Announcement::Unsure => say("reader-unsure"),
            Announcement::Blank => say("reader-blank"),
            Announcement::SignalLost => say("reader-signal-lost"),
            Announcement::SignalBack => say("reader-signal-back"),
            Announcement::Withheld => say("reader-withheld"),
            Announcement::Paused => say("button-still-paused"),
            Announcement::Started => say("reader-started"),
            Announcement::Stopped => say("reader-stopped"),
        }
    }

    /// The label comes first, so that someone who skims a list of settings does not hear "Enabled" at every row.
    pub fn item(&self, SelectedItem { text, label, value, state, position }: &SelectedItem) -> String {
        let text = if text.is_empty() { self.messages.get("reader-empty") } else { self.screen_text(text) };
        let [label, value] = [label, value].map(|it| it.as_deref().map(|it| self.screen_text(it)));
        let position = position.map(|it| {
            self.messages.with("reader-position", &[("index", it.index.into()), ("count", it.count.into())])
        });
        let parts = [label, Some(text), value, state.map(|it| self.state(it)), position];
        Vec::from_iter(parts.into_iter().flatten().filter(|it| !it.is_empty())).join(", ")
    }

    fn state(&self, state: CheckState) -> String {
        self.messages.get(match state {
            CheckState::Checked => "reader-checked",
            CheckState::Unchecked => "reader-unchecked",
        })
    }

    fn lines(&self, lines: &[String]) -> String {
        let lines = lines.iter().map(|it| self.screen_text(it)).filter(|it| !it.is_empty());
        let with_pause =
            |line: String| match self.medium == Medium::Voice && line.ends_with(char::is_alphanumeric) {
                true => line + ",",
                false => line,
            };
        Vec::from_iter(lines.map(with_pause)).join("\n")
    }

    fn screen_text(&self, text: &str) -> String {
        match self.medium {
            Medium::Text => text.into(),
            Medium::Voice => pronounce::screen_text(text, self.messages),
        }
    }
}

#[cfg(test)]
mod tests {
    use protocol::ListPosition;

    use super::*;

    #[test]
    fn a_space_under_the_caret_is_named() {
        let words = Words { messages: &Messages::default(), medium: Medium::Voice };
        assert_eq!(words.of(&Announcement::Characters(" ".into())), "space");
    }

    #[test]
    fn an_item_is_said_in_the_users_language_and_its_signs_only_by_a_voice() {
        let item = SelectedItem {
            text: "/boot".into(),
            label: Some("Ziel".into()),
            state: Some(CheckState::Checked),
            position: Some(ListPosition { index: 3, count: 6 }),
            ..SelectedItem::default()
        };
        let messages = &Messages::new(Some(&"de".parse().unwrap()));
        assert_eq!(Words { messages, medium: Medium::Text }.item(&item), "Ziel, /boot, aktiviert, 3 von 6");
        assert!(Words { messages, medium: Medium::Voice }.item(&item).contains("Schrägstrich"));
    }
}
