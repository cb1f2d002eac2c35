//! Which frames to leave out when the encoder cannot take them all.
//!
//! The encoder's rate is an income, of which a few frames' worth can be saved. A frame without
//! changes is paid for only out of full savings, so a burst of changes finds them there and is
//! encoded whole. In lasting motion they run out, and changed frames are skipped too, but never
//! two in a row: whatever is shown for two frames reaches the ring.
//!
//! Selection takes a look that lasts one frame of the ring for motion. So the frame after a change
//! is kept while savings allow, and writing that appears and holds still gets both of its frames
//! out of an allowance of its own.

use base::clock::Timestamp;

use crate::change::{Change, WRITTEN_INK};

/// In frames. More would overfill the encoder's queue.
const MOST_SAVED: f32 = 4.0;
/// What only changed frames may spend.
const RESERVE: f32 = 1.0;
/// Pairs of frames a second for writing that holds still, and how many can be saved.
const PAIR_RATE: f32 = 2.0;
const MOST_PAIRS: f32 = 3.0;
/// So many tiles with writing make a message.
const MESSAGE_TILES: usize = 2;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Verdict {
    Skip,
    Keep,
    /// This frame, and the one before if that was skipped.
    KeepBoth,
}

#[derive(Debug, Default)]
pub struct Thinner {
    /// Savings are counted as what is missing from them, so that they begin full.
    spent: f32,
    pairs_spent: f32,
    at: Timestamp,
    /// Of the frame before.
    changes: Vec<Change>,
    skipped: bool,
}

impl Thinner {
    /// `changes` are in the order of their tiles. `rate` is the encoder's, in frames a second.
    pub fn judge(&mut self, at: Timestamp, changes: &[Change], rate: u32) -> Verdict {
        let elapsed = (at - std::mem::replace(&mut self.at, at)).as_secs_f32();
        self.spent = (self.spent - elapsed * rate as f32).max(0.0);
        self.pairs_spent = (self.pairs_spent - elapsed * PAIR_RATE).max(0.0);

        let (saved, follows_change) = (MOST_SAVED - self.spent, !self.changes.is_empty());
        let affordable = match (changes.is_empty(), follows_change) {
            (false, _) => saved >= 1.0,
            (true, true) => saved >= 1.0 + RESERVE,
            (true, false) => self.spent < 0.5,
        };
        let completes_pair = self.skipped || !affordable;
        let verdict = if completes_pair && self.pairs_spent <= MOST_PAIRS - 1.0 && self.writing_holds(changes)
        {
            self.pairs_spent += 1.0;
            Verdict::KeepBoth
        } else if affordable || self.skipped && follows_change {
            Verdict::Keep
        } else {
            Verdict::Skip
        };
        self.skipped = verdict == Verdict::Skip;
        if !self.skipped {
            self.spent = (self.spent + 1.0).min(MOST_SAVED);
        }
        changes.clone_into(&mut self.changes);
        verdict
    }

    /// Whether writing that came with the frame before is still there.
    fn writing_holds(&self, changes: &[Change]) -> bool {
        let holds = |before: &&Change| match changes.binary_search_by_key(&before.tile, |change| change.tile)
        {
            Ok(place) => changes[place].look.id == before.look.id,
            Err(_) => true,
        };
        self.changes.iter().filter(|before| before.look.ink >= WRITTEN_INK).filter(holds).count()
            >= MESSAGE_TILES
    }
}
