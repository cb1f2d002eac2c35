//! Says whether a frame may be stored.

use base::evidence::Denial;
use parking_lot::Mutex;
use protocol::{GapCause, GapReason};

use crate::deny_list::DenyList;

/// Of two verdicts on one frame, the one that is declared later prevails.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    /// Not all of the frame's text was read.
    Unread,
    Allowed,
    /// The frame shows a card number.
    Card,
    /// The frame shows this phrase of the deny list.
    Denied {
        phrase: String,
    },
}

impl Verdict {
    pub fn denied_phrase(&self) -> Option<&str> {
        if let Self::Denied { phrase } = self { Some(phrase) } else { None }
    }

    /// A card number keeps a frame off the disk, but not from whoever asks to see it.
    pub fn may_show(self) -> Result<(), Denial> {
        match self {
            Self::Allowed | Self::Card => Ok(()),
            Self::Denied { phrase } => Err(Denial::Phrase(phrase)),
            Self::Unread => Err(Denial::Unchecked),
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

/// A frame's verdict, which holds only for the version of the deny list that it was given by.
#[derive(Debug, Default)]
pub struct VerdictMark(Mutex<Option<(u32, Verdict)>>);

impl VerdictMark {
    /// With an empty list, every frame is allowed.
    pub fn get(&self, list: &DenyList) -> Verdict {
        match &*self.0.lock() {
            _ if list.is_empty() => Verdict::Allowed,
            Some((version, verdict)) if *version == list.version => verdict.clone(),
            _ => Verdict::Unread,
        }
    }

    pub fn set(&self, list: &DenyList, verdict: &Verdict) {
        let mut mark = self.0.lock();
        *mark = mark.take().max(Some((list.version, verdict.clone())));
    }
}

#[cfg(test)]
mod tests {
    use base::config::PrivacyConfig;

    use super::*;
    use crate::deny_list::SharedDenyList;

    #[test]
    fn a_denial_prevails_until_the_list_changes() {
        let deny_list = SharedDenyList::new(&PrivacyConfig::default());
        let (mark, list) = (VerdictMark::default(), deny_list.current());
        assert_eq!(mark.get(&list), Verdict::Unread);
        let denied = Verdict::Denied { phrase: "a".into() };
        [&Verdict::Card, &denied, &Verdict::Allowed].into_iter().for_each(|verdict| mark.set(&list, verdict));
        assert_eq!(mark.get(&list), denied);
        deny_list.configure(&PrivacyConfig::default());
        assert_eq!(mark.get(&deny_list.current()), Verdict::Unread);
    }
}
