//! A frame's way into the ring: indexed, [thinned](thinning), [encoded](encoding), and joined with
//! its index again. The changes of a frame that does not get there pass to the next that does.

mod encoding;
mod roster;
#[cfg(test)]
mod tests;
mod thinning;

use devices::media::{EncoderKind, RawFrame, VideoError};
use encoding::Encoding;
use thinning::{Thinner, Verdict};
use tokio_util::sync::CancellationToken;

use crate::change::Indexer;
use crate::ring::{FrameMeta, Mode};
use crate::screen::Screen;

pub struct Intake<'a> {
    screen: &'a Screen,
    indexer: Option<(Mode, Indexer)>,
    thinner: Thinner,
    /// The latest frame, if it was not encoded. It still is if no other follows.
    passed: Option<Passed>,
    encoding: Encoding<'a>,
}

struct Passed {
    frame: RawFrame,
    capture: FrameMeta,
    /// It was not thinned out: the encoder had no room.
    wanted: bool,
}

impl<'a> Intake<'a> {
    pub fn new(screen: &'a Screen, period: &'a CancellationToken, kinds: Vec<EncoderKind>) -> Self {
        let encoding = Encoding::new(screen, period, kinds);
        Self { screen, indexer: None, thinner: Thinner::default(), passed: None, encoding }
    }

    pub fn take(&mut self, frame: RawFrame) {
        let Ok(mut capture) = self.index(&frame) else { return self.screen.count_damaged(1) };
        let limit =
            self.encoding.kind().map(|kind| kind.rate_for(&frame)).filter(|&rate| rate < frame.rate());
        let verdict =
            limit.map_or(Verdict::Keep, |rate| self.thinner.judge(frame.at, &capture.changes, rate));
        if let Some(passed) = self.passed.take() {
            let ends_mode = passed.capture.mode != capture.mode;
            if ends_mode && self.encoding.has_spare_room()
                || verdict == Verdict::KeepBoth && self.encoding.make_room()
            {
                self.encoding.push(passed.frame, passed.capture);
            } else {
                self.screen.count_dropped(passed.wanted.into());
                capture = absorb(capture, Some(passed.capture));
            }
        }
        let wanted = verdict != Verdict::Skip;
        if wanted && self.encoding.make_room() {
            self.encoding.push(frame, capture);
        } else {
            self.passed = Some(Passed { frame, capture, wanted });
        }
    }

    /// Moves on what the encoder has ready, without waiting.
    pub fn attend(&mut self) {
        self.encoding.attend();
    }

    /// The pictures have stopped, and the last ones matter most.
    pub fn settle(&mut self) {
        if let Some(passed) = self.passed.take_if(|_| self.encoding.has_spare_room()) {
            self.encoding.push(passed.frame, passed.capture);
        }
        if let Some(passed) = &mut self.passed {
            passed.frame = passed.frame.detached();
        }
        self.encoding.settle();
    }

    fn index(&mut self, frame: &RawFrame) -> Result<FrameMeta, VideoError> {
        let size = frame.size();
        let serial = self.indexer.as_ref().map_or(0, |(mode, _)| mode.serial.wrapping_add(1));
        self.indexer.take_if(|(mode, _)| mode.size != size);
        let (mode, indexer) = self.indexer.get_or_insert_with(|| {
            (Mode { size, serial }, Indexer::new(size.width as usize, size.height as usize))
        });
        let changes = frame.read_luma(|luma| indexer.index(luma))?;
        Ok(FrameMeta { at: frame.at, period: frame.period(), mode: *mode, changes })
    }
}

/// Gives `capture` the changes of an earlier frame too. Each tile keeps its latest look.
fn absorb(mut capture: FrameMeta, earlier: Option<FrameMeta>) -> FrameMeta {
    if let Some(earlier) = earlier.filter(|earlier| earlier.mode == capture.mode) {
        capture.changes.extend(earlier.changes);
        capture.changes.sort_by_key(|change| change.tile);
        capture.changes.dedup_by(|earlier, latest| {
            let same = earlier.tile == latest.tile;
            if same {
                latest.jump = latest.jump.max(earlier.jump);
                latest.footprint.columns |= earlier.footprint.columns;
                latest.footprint.rows |= earlier.footprint.rows;
            }
            same
        });
    }
    capture
}
