//! What the reader has to say, before it is put into words.

use protocol::{CheckState, SelectedItem};

#[derive(Debug, Clone, PartialEq)]
pub enum Announcement {
    Selection(SelectedItem),
    /// The title of a new screen, and a dialog's text.
    Heading(Vec<String>),
    /// Text that came with a selection. It follows after a pause.
    Help(Vec<String>),
    /// A message, or a terminal's new lines.
    Output(Vec<String>),
    /// Too many lines to say: how many, and the last of them.
    Flood {
        count: usize,
        last: Vec<String>,
    },
    /// The caret's line, or what a field now holds.
    Line(String),
    /// The characters that were typed, or the one that the caret has moved to.
    Characters(String),
    Deleted(String),
    State(CheckState),
    /// Something may be selected, but it is not clear what.
    Unsure,
    Blank,
    SignalLost,
    SignalBack,
    /// The screen is on the deny list, or the computer is locked.
    Withheld,
    Paused,
    Started,
    Stopped,
}

impl Announcement {
    /// What a key has caused cuts off what is being said. What comes by itself waits its turn.
    pub fn interrupts(&self) -> bool {
        !matches!(self, Self::Help(_) | Self::Output(_) | Self::Blank)
    }

    pub fn spelled(self) -> Self {
        match self {
            Self::Selection(SelectedItem { text, value, .. }) if !text.is_empty() => {
                Self::Characters(value.unwrap_or(text))
            }
            Self::Line(text) if !text.is_empty() => Self::Characters(text),
            other => other,
        }
    }
}
