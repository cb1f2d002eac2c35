//! Says whether a frame may be stored.

use base::evidence::Denial;
use protocol::{GapCause, GapReason};

use crate::Frame;
use crate::deny_list::DenyList;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Verdict {
    Allowed,
    /// The frame shows this phrase of the deny list.
    Denied {
        phrase: String,
    },
    /// The frame shows a card number.
    Card,
    /// Not all of the frame's text was read.
    Unread,
}

impl Verdict {
    pub(super) fn of(frame: &Frame, list: &DenyList) -> Self {
        match frame.deny_mark.verdict(list) {
            Some(Ok(())) => Self::Allowed,
            Some(Err(Denial::Phrase(phrase))) => Self::Denied { phrase },
            Some(Err(Denial::Unchecked)) | None => Self::Unread,
        }
    }

    /// Returns why the frame is left out, or `None` if it is kept.
    pub fn gap_cause(self) -> Option<GapCause> {
        match self {
            Self::Allowed => None,
            Self::Denied { phrase } => Some(GapCause { reason: GapReason::Denied, phrase: Some(phrase) }),
            Self::Card => Some(GapReason::Card.into()),
            Self::Unread => Some(GapReason::Unread.into()),
        }
    }
}
