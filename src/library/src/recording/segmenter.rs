//! Cutting a run of frames into segments and gaps.
//!
//! What comes out lies end to end from time zero, and every segment can be decoded by itself.

use super::catalog::{Gap, GapReason};
use super::interval::{Interval, Millis};
use super::segment::{RecordedFrame, Segment};

/// A segment ends at the first keyframe after this long. A power cut loses the unfinished one.
pub const TARGET_SEGMENT_LENGTH: Millis = Millis(5000);
/// Without keyframes, a segment would grow for ever.
const MAX_SEGMENT_LENGTH: Millis = Millis(30_000);
/// With no frame for this long, the signal is gone, and the next frame will be a keyframe.
const SIGNAL_TIMEOUT: Millis = Millis(3000);

#[derive(Debug)]
pub enum Section {
    Segment(Segment),
    Gap(Gap),
}

impl Section {
    pub fn interval(&self) -> Interval {
        match self {
            Self::Segment(Segment { interval, .. }) | Self::Gap(Gap { interval, .. }) => *interval,
        }
    }
}

pub struct Segmenter {
    /// A longer wait between two frames is a gap in the signal.
    max_frame_gap: Millis,
    /// Where the last cut ended.
    sealed_until: Millis,
    pending: Vec<RecordedFrame>,
    /// Why there is nothing between the last cut and the next keyframe.
    gap_reason: GapReason,
    sections: Vec<Section>,
}

impl Segmenter {
    /// Its first frame, if that is a keyframe, should come at `start`.
    pub fn new(start: Millis, max_frame_gap: Millis) -> Self {
        Self {
            max_frame_gap,
            sealed_until: start,
            pending: Vec::new(),
            gap_reason: GapReason::NoSignal,
            sections: Vec::new(),
        }
    }

    pub fn push(&mut self, take: RecordedFrame) {
        if let (Some(first), Some(last)) = (self.pending.first(), self.pending.last()) {
            let is_alike = last.mode == take.mode && last.packet.stream == take.packet.stream;
            let (age, keyframe) = (take.at - first.at, take.packet.keyframe);
            if take.at - last.at > self.max_frame_gap && (keyframe || !is_alike) {
                self.seal(take.at);
            } else if !is_alike || age >= if keyframe { TARGET_SEGMENT_LENGTH } else { MAX_SEGMENT_LENGTH } {
                self.seal_at(take.at);
                self.gap_reason = GapReason::Lost;
            }
        }
        if self.pending.is_empty() {
            if !take.packet.keyframe || take.at < self.sealed_until {
                return;
            }
            self.gap_until(take.at);
        }
        self.pending.push(take);
    }

    /// Lets time pass, in which there may have been no frames.
    pub fn advance_to(&mut self, now: Millis) {
        if self.pending.last().is_some_and(|last| now - last.at > SIGNAL_TIMEOUT) {
            self.seal(now);
        }
        if self.pending.is_empty() && now - SIGNAL_TIMEOUT - self.sealed_until >= TARGET_SEGMENT_LENGTH {
            self.gap_until(now - SIGNAL_TIMEOUT);
            self.gap_reason = GapReason::NoSignal;
        }
    }

    /// The frames that come next do not follow on from the last.
    pub fn mark_discontinuity(&mut self) {
        if !self.pending.is_empty() {
            self.seal(Millis::NEVER);
            self.gap_reason = GapReason::Lost;
        }
    }

    /// Capture is paused, which also takes what has not been cut yet.
    pub fn pause(&mut self, now: Millis) {
        self.pending.clear();
        self.gap_reason = GapReason::Paused;
        if now - self.sealed_until >= TARGET_SEGMENT_LENGTH {
            self.gap_until(now);
        }
    }

    /// Nothing follows `end`.
    pub fn finish(&mut self, end: Millis) {
        self.seal(end);
        if end - self.sealed_until > self.max_frame_gap {
            self.gap_until(end);
        }
    }

    pub fn take_sections(&mut self) -> Vec<Section> {
        std::mem::take(&mut self.sections)
    }

    /// Ends the open segment with its last frame, and not after `latest`.
    fn seal(&mut self, latest: Millis) {
        if let Some(last) = self.pending.last() {
            self.seal_at((last.at + last.period).min(latest).max(last.at + Millis(1)));
            self.gap_reason = GapReason::NoSignal;
        }
    }

    fn seal_at(&mut self, end: Millis) {
        let (interval, frames) =
            (Interval { start: self.sealed_until, end }, std::mem::take(&mut self.pending));
        if !interval.is_empty() {
            self.sections.push(Section::Segment(Segment { interval, frames, audio: Vec::new() }));
            self.sealed_until = end;
        }
    }

    fn gap_until(&mut self, end: Millis) {
        if end > self.sealed_until {
            self.sections.push(Section::Gap(Gap {
                interval: Interval { start: self.sealed_until, end },
                reason: self.gap_reason,
            }));
            self.sealed_until = end;
        }
    }
}

/// Takes out each frame that was shown within one of `spans`, and the frames that depend on it.
pub fn withhold(cut: Section, spans: &[Gap]) -> Vec<Section> {
    let reason_for = |shown| spans.iter().find(|span| span.interval.overlaps(shown)).map(|span| span.reason);
    let Section::Segment(Segment { interval, frames, .. }) = cut else { return vec![cut] };
    let ends: Vec<_> = frames.iter().skip(1).map(|next| next.at).chain([interval.end]).collect();
    let mut segmenter = Segmenter::new(interval.start, Millis::NEVER);
    for (take, end) in frames.into_iter().zip(ends) {
        match reason_for(Interval { start: take.at, end: end.max(take.at + Millis(1)) }) {
            Some(reason) => {
                if !segmenter.pending.is_empty() {
                    segmenter.seal_at(take.at);
                    segmenter.pending.clear();
                }
                segmenter.gap_reason = reason;
            }
            None => segmenter.push(take),
        }
    }
    if !segmenter.pending.is_empty() {
        segmenter.seal_at(interval.end);
    }
    segmenter.gap_until(interval.end);
    segmenter.sections
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::recording::interval::tests::{ms, seeded};
    use crate::recording::segment::tests::frame;

    fn live() -> Segmenter {
        Segmenter::new(Millis::ZERO, Millis(500))
    }

    /// With a keyframe at each whole second.
    fn play(segmenter: &mut Segmenter, times: std::ops::Range<i64>) {
        times.step_by(100).for_each(|at| segmenter.push(frame(at, at % 1000 == 0)));
    }

    fn outline(sections: &[Section]) -> Vec<(i64, Option<GapReason>)> {
        let reason = |cut: &Section| if let Section::Gap(gap) = cut { Some(gap.reason) } else { None };
        sections.iter().map(|cut| (cut.interval().end.0, reason(cut))).collect()
    }

    #[test]
    fn the_last_pictures_before_a_lost_signal_are_sealed_without_waiting_for_more() {
        let mut segmenter = live();
        play(&mut segmenter, 0..7300);
        segmenter.advance_to(Millis(11_000));
        assert_eq!(outline(&segmenter.take_sections()), [(5000, None), (7300, None)]);
        play(&mut segmenter, 12_000..13_000);
        segmenter.finish(Millis(13_050));
        assert_eq!(
            outline(&segmenter.take_sections()),
            [(12_000, Some(GapReason::NoSignal)), (13_000, None)]
        );
    }

    #[test]
    fn a_pause_takes_the_unsealed_frames_with_it() {
        let mut segmenter = live();
        play(&mut segmenter, 0..6500);
        segmenter.pause(Millis(6500));
        play(&mut segmenter, 8000..9000);
        segmenter.finish(Millis(9000));
        assert_eq!(
            outline(&segmenter.take_sections()),
            [(5000, None), (8000, Some(GapReason::Paused)), (9000, None)]
        );
    }

    #[test]
    fn a_denied_frame_takes_those_that_depend_on_it() {
        let mut segmenter = live();
        play(&mut segmenter, 0..5100);
        let denied = Gap { interval: ms(1450, 1620), reason: GapReason::Denied };
        let sections = withhold(segmenter.take_sections().remove(0), &[denied]);
        assert_eq!(outline(&sections), [(1400, None), (2000, Some(GapReason::Denied)), (5000, None)]);
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn cuts_lie_end_to_end_decode_alone_and_hold_nothing_denied(
            steps in prop::collection::vec((0..12_u8, prop_oneof![4 => 0..200_i64, 1 => 0..9000_i64]), 0..80),
            denied in prop::collection::vec((0..30_000_i64, 1..2000_i64), 0..4),
        ) {
            let (mut segmenter, mut now) = (live(), 0);
            for (number, (step, after)) in (0_u32..).zip(steps) {
                now += after;
                match step {
                    0 => segmenter.pause(Millis(now)),
                    1 => segmenter.mark_discontinuity(),
                    2 => segmenter.advance_to(Millis(now)),
                    _ => {
                        let mut take = frame(now, step < 6);
                        take.mode.serial = number / 20;
                        segmenter.push(take);
                    }
                }
            }
            segmenter.finish(Millis(now));
            let deny = |(start, length)| Gap { interval: ms(start, start + length), reason: GapReason::Denied };
            let (denied, mut end) = (Vec::from_iter(denied.into_iter().map(deny)), Millis::ZERO);
            for cut in segmenter.take_sections().into_iter().flat_map(|cut| withhold(cut, &denied)) {
                assert!(cut.interval().start == end && !cut.interval().is_empty(), "{cut:?}");
                end = cut.interval().end;
                let Section::Segment(Segment { interval, frames, .. }) = cut else { continue };
                assert!(frames[0].packet.keyframe && frames[0].at == interval.start);
                assert!(frames.iter().all(|take| take.mode == frames[0].mode && take.at <= interval.end));
                assert!(!denied.iter().any(|span| span.interval.overlaps(interval)));
            }
        }
    }
}
