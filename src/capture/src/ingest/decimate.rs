//! Decides which frames to skip when the encoder cannot take them all.
//!
//! A token bucket of a few frames refills at the encoder's rate. A frame without changes is kept only
//! when the bucket is full, so a burst of changes finds tokens there and is encoded whole. In lasting
//! motion they run out, and changed frames are skipped too, but never two in a row: whatever is shown for
//! two frames reaches the ring.
//!
//! Selection treats a tile state that lasts one frame of the ring as motion. So the frame after a change
//! is kept while tokens allow, and text that appears and holds still gets both of its frames from a
//! second bucket.

use base::clock::Timestamp;

use crate::change::{MIN_TEXT_EDGES, TileChange};

/// A token pays for one frame. More of them would overfill the encoder's queue.
const MAX_TOKENS: f32 = 4.0;
/// Only changed frames may spend the last tokens.
const RESERVED_TOKENS: f32 = 1.0;
/// The bucket for text that holds still refills by this many pairs of frames a second.
const PAIR_RATE: f32 = 2.0;
const MAX_PAIR_TOKENS: f32 = 3.0;
/// This many tiles with text make a message.
const MIN_MESSAGE_TILES: usize = 2;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FrameDecision {
    Skip,
    Keep,
    /// Keep this frame, and the one before if that was skipped.
    KeepBoth,
}

#[derive(Debug, Default)]
pub struct Decimator {
    /// The buckets are stored as the tokens that they lack, so that they begin full.
    spent: f32,
    pairs_spent: f32,
    at: Timestamp,
    previous_changes: Vec<TileChange>,
    skipped: bool,
}

impl Decimator {
    /// `changes` must be sorted by tile. `rate` is the encoder's limit, in frames a second.
    pub fn decide(&mut self, at: Timestamp, changes: &[TileChange], rate: u32) -> FrameDecision {
        let elapsed = (at - std::mem::replace(&mut self.at, at)).as_secs_f32();
        self.spent = (self.spent - elapsed * rate as f32).max(0.0);
        self.pairs_spent = (self.pairs_spent - elapsed * PAIR_RATE).max(0.0);

        let tokens = MAX_TOKENS - self.spent;
        let follows_change = !self.previous_changes.is_empty();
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

    /// Returns whether text that appeared in the previous frame is still there.
    fn text_persists(&self, changes: &[TileChange]) -> bool {
        let persists =
            |before: &&TileChange| match changes.binary_search_by_key(&before.tile, |change| change.tile) {
                Ok(index) => changes[index].state.id == before.state.id,
                Err(_) => true,
            };
        let with_text = self.previous_changes.iter().filter(|it| it.state.edge_count >= MIN_TEXT_EDGES);
        with_text.filter(persists).count() >= MIN_MESSAGE_TILES
    }
}
