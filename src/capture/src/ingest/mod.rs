//! Takes frames into the ring: each is indexed, [decimated](decimate), [encoded](encode_queue), and
//! joined with its index again. The changes of a frame that is left out pass to the next that is kept.

mod decimate;
mod encode_queue;
mod fallback;
#[cfg(test)]
mod tests;

use std::time::Duration;

use base::privacy::CaptureEpoch;
use decimate::{Decimator, FrameDecision};
use devices::media::{EncoderKind, RawFrame, VideoError};
use encode_queue::EncodeQueue;

use crate::change::Indexer;
use crate::ring::{DisplayMode, FrameMeta};
use crate::screen::Screen;

pub struct Ingest<'a> {
    screen: &'a Screen,
    indexer: Option<(DisplayMode, Indexer)>,
    decimator: Decimator,
    /// The latest frame, if it was not encoded. It is encoded after all if no other follows.
    skipped: Option<SkippedFrame>,
    queue: EncodeQueue<'a>,
}

struct SkippedFrame {
    frame: RawFrame,
    meta: FrameMeta,
    /// The decimator kept the frame, which was skipped only because the queue had no room.
    wanted: bool,
}

impl<'a> Ingest<'a> {
    pub fn new(screen: &'a Screen, epoch: &'a CaptureEpoch, kinds: Vec<EncoderKind>) -> Self {
        let queue = EncodeQueue::new(screen, epoch, kinds);
        Self { screen, indexer: None, decimator: Decimator::default(), skipped: None, queue }
    }

    pub fn push(&mut self, frame: RawFrame) {
        let Ok(mut meta) = self.index(&frame) else { return self.screen.count_damaged(1) };
        let limit = self.queue.kind().map(|kind| kind.rate_for(&frame)).filter(|&rate| rate < frame.rate());
        let decision =
            limit.map_or(FrameDecision::Keep, |rate| self.decimator.decide(frame.at, &meta.changes, rate));
        if let Some(skipped) = self.skipped.take() {
            let ends_mode = skipped.meta.mode != meta.mode;
            if ends_mode && self.queue.has_spare_room()
                || decision == FrameDecision::KeepBoth && self.queue.make_room()
            {
                self.queue.push(skipped.frame, skipped.meta);
            } else {
                self.screen.count_dropped(skipped.wanted.into());
                meta = merge_changes(meta, Some(skipped.meta));
            }
        }
        let wanted = decision != FrameDecision::Skip;
        if wanted && self.queue.make_room() {
            self.queue.push(frame, meta);
        } else {
            self.skipped = Some(SkippedFrame { frame, meta, wanted });
        }
    }

    /// Moves packets into the ring, and waits up to `timeout` for each that the encoder still owes.
    pub fn poll(&mut self, timeout: Duration) {
        self.queue.poll(timeout);
    }

    /// Returns whether the encoder is at work on a frame, and not overdue.
    pub fn expects_packet(&self) -> bool {
        self.queue.expects_packet()
    }

    /// Encodes what is left when the source stops, since the last frames matter most.
    pub fn flush(&mut self) {
        if let Some(skipped) = self.skipped.take_if(|_| self.queue.has_spare_room()) {
            self.queue.push(skipped.frame, skipped.meta);
        }
        if let Some(skipped) = &mut self.skipped {
            skipped.frame = skipped.frame.detached();
        }
        self.queue.flush();
    }

    fn index(&mut self, frame: &RawFrame) -> Result<FrameMeta, VideoError> {
        let size = frame.size();
        let serial = self.indexer.as_ref().map_or(0, |(mode, _)| mode.serial.wrapping_add(1));
        self.indexer.take_if(|(mode, _)| mode.size != size);
        let (mode, indexer) = self.indexer.get_or_insert_with(|| {
            (DisplayMode { size, serial }, Indexer::new(size.width as usize, size.height as usize))
        });
        let changes = frame.read_luma(|luma| indexer.index(luma))?;
        Ok(FrameMeta { at: frame.at, period: frame.period(), mode: *mode, changes })
    }
}

/// Adds the changes of an earlier frame to `meta`. Each tile keeps its latest state.
fn merge_changes(mut meta: FrameMeta, earlier: Option<FrameMeta>) -> FrameMeta {
    if let Some(earlier) = earlier.filter(|earlier| earlier.mode == meta.mode) {
        meta.changes.extend(earlier.changes);
        meta.changes.sort_by_key(|change| change.tile);
        meta.changes.dedup_by(|earlier, latest| {
            let same = earlier.tile == latest.tile;
            if same {
                latest.luma_delta = latest.luma_delta.max(earlier.luma_delta);
                latest.mask.columns |= earlier.mask.columns;
                latest.mask.rows |= earlier.mask.rows;
            }
            same
        });
    }
    meta
}
