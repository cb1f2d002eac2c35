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

use crate::change::{MIN_TEXT_EDGES, TileChange};

/// In frames. More would overfill the encoder's queue.
const MAX_TOKENS: f32 = 4.0;
/// What only changed frames may spend.
const RESERVED_TOKENS: f32 = 1.0;
/// Pairs of frames a second for writing that holds still, and how many can be saved.
const PAIR_RATE: f32 = 2.0;
const MAX_PAIR_TOKENS: f32 = 3.0;
/// So many tiles with writing make a message.
const MIN_MESSAGE_TILES: usize = 2;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FrameDecision {
    Skip,
    Keep,
    /// This frame, and the one before if that was skipped.
    KeepBoth,
}

#[derive(Debug, Default)]
pub struct Decimator {
    /// Savings are counted as what is missing from them, so that they begin full.
    spent: f32,
    pairs_spent: f32,
    at: Timestamp,
    /// Of the frame before.
    previous_changes: Vec<TileChange>,
    skipped: bool,
}

impl Decimator {
    /// `changes` are in the order of their tiles. `rate` is the encoder's, in frames a second.
    pub fn decide(&mut self, at: Timestamp, changes: &[TileChange], rate: u32) -> FrameDecision {
        let elapsed = (at - std::mem::replace(&mut self.at, at)).as_secs_f32();
        self.spent = (self.spent - elapsed * rate as f32).max(0.0);
        self.pairs_spent = (self.pairs_spent - elapsed * PAIR_RATE).max(0.0);

        let (tokens, follows_change) = (MAX_TOKENS - self.spent, !self.previous_changes.is_empty());
        let affordable = match (changes.is_empty(), follows_change) {
            (false, _) => tokens >= 1.0,
            (true, true) => tokens >= 1.0 + RESERVED_TOKENS,
            (true, false) => self.spent < 0.5,
        };
        let completes_pair = self.skipped || !affordable;
        let decision =
            if completes_pair && self.pairs_spent <= MAX_PAIR_TOKENS - 1.0 && self.text_persists(changes) {
                self.pairs_spent += 1.0;
                FrameDecision::KeepBoth
            } else if affordable || self.skipped && follows_change {
                FrameDecision::Keep
            } else {
                FrameDecision::Skip
            };
        self.skipped = decision == FrameDecision::Skip;
        if !self.skipped {
            self.spent = (self.spent + 1.0).min(MAX_TOKENS);
        }
        changes.clone_into(&mut self.previous_changes);
        decision
    }

    /// Whether writing that came with the frame before is still there.
    fn text_persists(&self, changes: &[TileChange]) -> bool {
        let persists =
            |before: &&TileChange| match changes.binary_search_by_key(&before.tile, |change| change.tile) {
                Ok(index) => changes[index].state.id == before.state.id,
                Err(_) => true,
            };
        self.previous_changes
            .iter()
            .filter(|before| before.state.edge_count >= MIN_TEXT_EDGES)
            .filter(persists)
            .count()
            >= MIN_MESSAGE_TILES
    }
}
