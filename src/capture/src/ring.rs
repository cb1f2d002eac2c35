//! A ring buffer of the last minute of one screen's encoded frames.
//!
//! Invariants:
//! - The oldest frame is a keyframe, and no frame is missing between a keyframe and the frames that
//!   depend on it, so every frame can be decoded.
//! - Age is measured in *media time*, a clock that stands still while there is no signal. A gap
//!   pushes nothing out.
//! - The ring holds no more than its limit of bytes, and no more than its span plus the frames back
//!   to a keyframe. If the encoder stops sending keyframes, the limits win and the ring empties.
//! - A frame that leaves the ring while it is pinned is charged to the memory budget until it is dropped.

use std::collections::VecDeque;
use std::ops::RangeBounds;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use base::budget::{MIB, MemoryBudget, Reservation};
use base::clock::Timestamp;
use devices::media::Packet;
use protocol::Size;

use crate::change::{TileChange, TileState};
use crate::verdict::VerdictMark;

/// A longer wait between two frames is a gap in the signal.
pub const MAX_FRAME_GAP: Duration = Duration::from_millis(500);
/// The ring may reach this far past its span for a keyframe.
const KEYFRAME_ALLOWANCE: Duration = Duration::from_secs(5);

/// A stretch of capture at one size. Tile states are comparable only within one mode.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct DisplayMode {
    pub size: Size,
    pub serial: u32,
}

/// The metadata that a frame has before it is encoded.
#[derive(Debug, Clone)]
pub struct FrameMeta {
    pub at: Timestamp,
    pub period: Duration,
    pub mode: DisplayMode,
    /// The changes since the previous frame. The first frame of a mode changes every tile.
    pub changes: Vec<TileChange>,
}

#[derive(Debug)]
pub struct Frame {
    pub meta: FrameMeta,
    pub packet: Packet,
    pub media_time: Duration,
    /// A keyframe has the state of every tile, so that the index can be read from there too.
    pub tile_states: Box<[TileState]>,
    pub verdict: VerdictMark,
    charge: OnceLock<Reservation>,
}

impl Frame {
    fn bytes(&self) -> usize {
        size_of::<Self>()
            + self.packet.data.len()
            + size_of_val(&*self.meta.changes)
            + size_of_val(&*self.tile_states)
    }
}

pub struct Ring {
    span: Duration,
    max_bytes: usize,
    budget: MemoryBudget,
    /// The last frames to be evicted went before their time.
    is_shortened: bool,
    frames: VecDeque<Arc<Frame>>,
    bytes: usize,
    mode: Option<DisplayMode>,
    tile_states: Vec<TileState>,
}

impl Ring {
    pub fn new(span: Duration, max_bytes: usize, budget: MemoryBudget) -> Self {
        Self {
            span,
            max_bytes,
            budget,
            is_shortened: false,
            frames: VecDeque::new(),
            bytes: 0,
            mode: None,
            tile_states: Vec::new(),
        }
    }

    /// Returns the frame, unless it cannot be decoded and so is not kept.
    pub fn push(&mut self, mut meta: FrameMeta, packet: Packet) -> Option<Arc<Frame>> {
        self.update_tile_states(&meta);
        let newest = self.frames.back();
        if newest.is_none() && !packet.keyframe {
            return None;
        }
        let media_time = newest.map_or(Duration::ZERO, |newest| match meta.at - newest.meta.at {
            gap if gap > MAX_FRAME_GAP => newest.media_time + newest.meta.period,
            step => newest.media_time + step,
        });
        let tile_states = if packet.keyframe { self.tile_states.as_slice().into() } else { Box::default() };
        meta.changes.shrink_to_fit();
        let frame = Frame {
            meta,
            packet,
            media_time,
            tile_states,
            verdict: VerdictMark::default(),
            charge: OnceLock::new(),
        };
        self.bytes += frame.bytes();
        self.frames.push_back(Arc::new(frame));
        self.evict(media_time);
        self.frames.back().cloned()
    }

    /// Returns the frames of the last `span`, after a lead-in from a keyframe, and the lead-in's length.
    pub fn last(&self, span: Duration) -> (Vec<Arc<Frame>>, usize) {
        let Some(newest) = self.frames.back() else { return (Vec::new(), 0) };
        let first = self.frames.partition_point(|frame| newest.media_time - frame.media_time > span);
        let keyframe =
            (0..=first).rfind(|&at| self.frames[at].packet.keyframe).expect("the oldest is a keyframe");
        (self.frames.range(keyframe..).cloned().collect(), first - keyframe)
    }

    /// Returns the frame after the one of that time, or the last keyframe if that is later.
    pub fn next_to_show(&self, shown: Option<Timestamp>) -> Option<&Arc<Frame>> {
        let next = self.frames.partition_point(|frame| Some(frame.meta.at) <= shown);
        let keyframe = (next..self.frames.len()).rfind(|&at| self.frames[at].packet.keyframe);
        self.frames.get(keyframe.unwrap_or(next))
    }

    /// Returns how much time can be replayed.
    pub fn kept(&self) -> Duration {
        let ends = self.frames.front().zip(self.frames.back());
        ends.map_or(Duration::ZERO, |(oldest, newest)| newest.media_time - oldest.media_time)
    }

    /// Returns the capture times of the first and last frames.
    pub fn times(&self) -> Option<(Timestamp, Timestamp)> {
        Some((self.frames.front()?.meta.at, self.frames.back()?.meta.at))
    }

    pub fn size_at(&self, time: Timestamp) -> Option<Size> {
        let at = self.frames.partition_point(|frame| frame.meta.at <= time).checked_sub(1)?;
        Some(self.frames[at].meta.mode.size)
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// Says so if the limit of bytes has cost the ring some of the last `wanted`.
    pub fn shortened(&self, wanted: Duration) -> Option<String> {
        let kept = self.kept();
        (self.is_shortened && kept < wanted.min(self.span)).then(|| {
            let (kept, span, limit) = (kept.as_secs(), self.span.as_secs(), self.max_bytes / MIB);
            format!(
                "only the last {kept} s of {span} are kept, because the video fills its {limit} MiB of memory"
            )
        })
    }

    /// Drops the frames from that time on. The next one must be a keyframe.
    pub fn truncate_from(&mut self, from: Timestamp) {
        self.remove(self.frames.partition_point(|frame| frame.meta.at < from)..);
    }

    pub fn clear(&mut self) {
        self.remove(..);
        self.is_shortened = false;
    }

    fn remove(&mut self, range: impl RangeBounds<usize>) {
        for frame in self.frames.drain(range) {
            self.bytes -= frame.bytes();
            if Arc::strong_count(&frame) > 1 {
                frame.charge.get_or_init(|| self.budget.charge(frame.bytes()));
            }
        }
    }

    fn update_tile_states(&mut self, meta: &FrameMeta) {
        if self.mode.replace(meta.mode) != Some(meta.mode) {
            self.tile_states.clear();
        }
        for change in &meta.changes {
            let tile = usize::from(change.tile);
            if tile >= self.tile_states.len() {
                self.tile_states.resize(tile + 1, TileState::default());
            }
            self.tile_states[tile] = change.state;
        }
    }

    /// Drops whole GOPs, each from one keyframe up to the next.
    fn evict(&mut self, now: Duration) {
        while self.bytes > self.max_bytes || self.kept() > self.span {
            let next = (1..self.frames.len()).find(|&at| self.frames[at].packet.keyframe);
            let is_expired = next.is_some_and(|next| now - self.frames[next].media_time >= self.span);
            if !is_expired && self.bytes <= self.max_bytes && self.kept() <= self.span + KEYFRAME_ALLOWANCE {
                return;
            }
            self.is_shortened = !is_expired && self.bytes > self.max_bytes;
            self.remove(..next.unwrap_or(self.frames.len()));
        }
    }
}

#[cfg(test)]
mod tests;
