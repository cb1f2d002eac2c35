//! Gives the button's short presses their meanings while the reader is on.

use std::time::Duration;

use base::clock::Timestamp;
use protocol::ReaderRequest;

/// A press this soon after the last goes on to the next meaning.
const SEQUENCE_TIMEOUT: Duration = Duration::from_secs(5);

/// The first press repeats, the second spells, and the third is left to the conversation.
#[derive(Default)]
pub struct PressSequence {
    last: Option<(ReaderRequest, Timestamp)>,
}

impl PressSequence {
    /// Returns `None` if the press is not the reader's.
    pub fn press(&mut self, is_speaking: bool, now: Timestamp) -> Option<ReaderRequest> {
        let request = match self.last.take().filter(|(_, at)| now - *at < SEQUENCE_TIMEOUT) {
            Some((ReaderRequest::Repeat, _)) => ReaderRequest::Spell,
            Some((ReaderRequest::Spell, _)) => return None,
            _ if is_speaking => ReaderRequest::Silence,
            _ => ReaderRequest::Repeat,
        };
        self.last = Some((request, now));
        Some(request)
    }

    /// The screen has changed, or the whole of it is being read.
    pub fn start_over(&mut self) {
        self.last = None;
    }
}

#[cfg(test)]
mod tests {
    use super::ReaderRequest::{Repeat, Silence, Spell};
    use super::*;

    #[test]
    fn a_press_silences_then_repeats_then_spells_then_asks_and_a_pause_starts_over() {
        let mut sequence = PressSequence::default();
        let presses = [(0, true), (1, false), (2, true), (3, true), (4, false), (10, false), (20, true)];
        let requests = presses.map(|(second, is_speaking)| {
            sequence.press(is_speaking, Timestamp::default() + Duration::from_secs(second))
        });
        assert_eq!(
            requests,
            [Some(Silence), Some(Repeat), Some(Spell), None, Some(Repeat), Some(Repeat), Some(Silence)]
        );
    }
}
