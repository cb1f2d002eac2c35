//! Cutting a run of frames into segments and gaps.
//!
//! What comes out lies end to end from time zero, and every segment can be decoded by itself.

use super::catalog::{Gap, Missing};
use super::interval::{Interval, Millis};
use super::segment::{Segment, Take};

/// A segment ends at the first keyframe after this long. A power cut loses the unfinished one.
pub const SEGMENT: Millis = Millis(5000);
/// Without keyframes, a segment would grow for ever.
const LONGEST_SEGMENT: Millis = Millis(30_000);
/// With no frame for this long, the signal is gone, and the next frame will be a keyframe.
const SILENCE: Millis = Millis(3000);

#[derive(Debug)]
pub enum Cut {
    Segment(Segment),
    Gap(Gap),
}

impl Cut {
    pub fn interval(&self) -> Interval {
        match self {
            Self::Segment(Segment { interval, .. }) | Self::Gap(Gap { interval, .. }) => *interval,
        }
    }
}

pub struct Cutter {
    /// A longer wait between two frames is a gap in the signal.
    longest_wait: Millis,
    /// Where the last cut ended.
    sealed: Millis,
    open: Vec<Take>,
    /// Why there is nothing between the last cut and the next keyframe.
    reason: Missing,
    cuts: Vec<Cut>,
}

impl Cutter {
    /// Its first frame, if that is a keyframe, should come at `start`.
    pub fn new(start: Millis, longest_wait: Millis) -> Self {
        Self { longest_wait, sealed: start, open: Vec::new(), reason: Missing::NoSignal, cuts: Vec::new() }
    }

    pub fn push(&mut self, take: Take) {
        if let (Some(first), Some(last)) = (self.open.first(), self.open.last()) {
            let is_alike = last.mode == take.mode && last.packet.stream == take.packet.stream;
            let (age, keyframe) = (take.at - first.at, take.packet.keyframe);
            if take.at - last.at > self.longest_wait && (keyframe || !is_alike) {
                self.seal(take.at);
            } else if !is_alike || age >= if keyframe { SEGMENT } else { LONGEST_SEGMENT } {
                self.seal_at(take.at);
                self.reason = Missing::Lost;
            }
        }
        if self.open.is_empty() {
            if !take.packet.keyframe || take.at < self.sealed {
                return;
            }
            self.skip_to(take.at);
        }
        self.open.push(take);
    }

    /// Lets time pass, in which there may have been no frames.
    pub fn wait(&mut self, now: Millis) {
        if self.open.last().is_some_and(|last| now - last.at > SILENCE) {
            self.seal(now);
        }
        if self.open.is_empty() && now - SILENCE - self.sealed >= SEGMENT {
            self.skip_to(now - SILENCE);
            self.reason = Missing::NoSignal;
        }
    }

    /// The frames that come next do not follow on from the last.
    pub fn lose_track(&mut self) {
        if !self.open.is_empty() {
            self.seal(Millis::NEVER);
            self.reason = Missing::Lost;
        }
    }

    /// Capture is paused, which also takes what has not been cut yet.
    pub fn pause(&mut self, now: Millis) {
        self.open.clear();
        self.reason = Missing::Paused;
        if now - self.sealed >= SEGMENT {
            self.skip_to(now);
        }
    }

    /// Nothing follows `end`.
    pub fn finish(&mut self, end: Millis) {
        self.seal(end);
        if end - self.sealed > self.longest_wait {
            self.skip_to(end);
        }
    }

    pub fn take_cuts(&mut self) -> Vec<Cut> {
        std::mem::take(&mut self.cuts)
    }

    /// Ends the open segment with its last frame, and not after `latest`.
    fn seal(&mut self, latest: Millis) {
        if let Some(last) = self.open.last() {
            self.seal_at((last.at + last.period).min(latest).max(last.at + Millis(1)));
            self.reason = Missing::NoSignal;
        }
    }

    fn seal_at(&mut self, end: Millis) {
        let (interval, takes) = (Interval { start: self.sealed, end }, std::mem::take(&mut self.open));
        if !interval.is_empty() {
            self.cuts.push(Cut::Segment(Segment { interval, takes, sound: Vec::new() }));
            self.sealed = end;
        }
    }

    fn skip_to(&mut self, end: Millis) {
        if end > self.sealed {
            self.cuts
                .push(Cut::Gap(Gap { interval: Interval { start: self.sealed, end }, reason: self.reason }));
            self.sealed = end;
        }
    }
}

/// Takes out each frame that was shown within one of `spans`, and the frames that depend on it.
pub fn withhold(cut: Cut, spans: &[Gap]) -> Vec<Cut> {
    let reason_for = |shown| spans.iter().find(|span| span.interval.overlaps(shown)).map(|span| span.reason);
    let Cut::Segment(Segment { interval, takes, .. }) = cut else { return vec![cut] };
    let ends: Vec<_> = takes.iter().skip(1).map(|next| next.at).chain([interval.end]).collect();
    let mut cutter = Cutter::new(interval.start, Millis::NEVER);
    for (take, end) in takes.into_iter().zip(ends) {
        match reason_for(Interval { start: take.at, end: end.max(take.at + Millis(1)) }) {
            Some(reason) => {
                if !cutter.open.is_empty() {
                    cutter.seal_at(take.at);
                    cutter.open.clear();
                }
                cutter.reason = reason;
            }
            None => cutter.push(take),
        }
    }
    if !cutter.open.is_empty() {
        cutter.seal_at(interval.end);
    }
    cutter.skip_to(interval.end);
    cutter.cuts
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::recording::interval::tests::{ms, seeded};
    use crate::recording::segment::tests::take;

    fn live() -> Cutter {
        Cutter::new(Millis::ZERO, Millis(500))
    }

    /// With a keyframe at each whole second.
    fn play(cutter: &mut Cutter, times: std::ops::Range<i64>) {
        times.step_by(100).for_each(|at| cutter.push(take(at, at % 1000 == 0)));
    }

    fn outline(cuts: &[Cut]) -> Vec<(i64, Option<Missing>)> {
        let reason = |cut: &Cut| if let Cut::Gap(gap) = cut { Some(gap.reason) } else { None };
        cuts.iter().map(|cut| (cut.interval().end.0, reason(cut))).collect()
    }

    #[test]
    fn the_last_pictures_before_a_lost_signal_are_sealed_without_waiting_for_more() {
        let mut cutter = live();
        play(&mut cutter, 0..7300);
        cutter.wait(Millis(11_000));
        assert_eq!(outline(&cutter.take_cuts()), [(5000, None), (7300, None)]);
        play(&mut cutter, 12_000..13_000);
        cutter.finish(Millis(13_050));
        assert_eq!(outline(&cutter.take_cuts()), [(12_000, Some(Missing::NoSignal)), (13_000, None)]);
    }

    #[test]
    fn a_pause_takes_the_unsealed_frames_with_it() {
        let mut cutter = live();
        play(&mut cutter, 0..6500);
        cutter.pause(Millis(6500));
        play(&mut cutter, 8000..9000);
        cutter.finish(Millis(9000));
        assert_eq!(outline(&cutter.take_cuts()), [(5000, None), (8000, Some(Missing::Paused)), (9000, None)]);
    }

    #[test]
    fn a_denied_frame_takes_those_that_depend_on_it() {
        let mut cutter = live();
        play(&mut cutter, 0..5100);
        let denied = Gap { interval: ms(1450, 1620), reason: Missing::Denied };
        let cuts = withhold(cutter.take_cuts().remove(0), &[denied]);
        assert_eq!(outline(&cuts), [(1400, None), (2000, Some(Missing::Denied)), (5000, None)]);
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn cuts_lie_end_to_end_decode_alone_and_hold_nothing_denied(
            steps in prop::collection::vec((0..12_u8, prop_oneof![4 => 0..200_i64, 1 => 0..9000_i64]), 0..80),
            denied in prop::collection::vec((0..30_000_i64, 1..2000_i64), 0..4),
        ) {
            let (mut cutter, mut now) = (live(), 0);
            for (number, (step, after)) in (0_u32..).zip(steps) {
                now += after;
                match step {
                    0 => cutter.pause(Millis(now)),
                    1 => cutter.lose_track(),
                    2 => cutter.wait(Millis(now)),
                    _ => {
                        let mut take = take(now, step < 6);
                        take.mode.serial = number / 20;
                        cutter.push(take);
                    }
                }
            }
            cutter.finish(Millis(now));
            let deny = |(start, length)| Gap { interval: ms(start, start + length), reason: Missing::Denied };
            let (denied, mut end) = (Vec::from_iter(denied.into_iter().map(deny)), Millis::ZERO);
            for cut in cutter.take_cuts().into_iter().flat_map(|cut| withhold(cut, &denied)) {
                assert!(cut.interval().start == end && !cut.interval().is_empty(), "{cut:?}");
                end = cut.interval().end;
                let Cut::Segment(Segment { interval, takes, .. }) = cut else { continue };
                assert!(takes[0].packet.keyframe && takes[0].at == interval.start);
                assert!(takes.iter().all(|take| take.mode == takes[0].mode && take.at <= interval.end));
                assert!(!denied.iter().any(|span| span.interval.overlaps(interval)));
            }
        }
    }
}
