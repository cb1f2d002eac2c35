//! When a screen's source is opened, read and given up, and what is said of it meanwhile.
//!
//! Nothing here touches the ring or closes the encoder. History outlives every fault, and a signal
//! that comes back in the same mode goes on into the same encoder.

use std::time::Duration;

use base::clock::Timestamp;
use devices::video::{Fault, FaultKind};
use protocol::Size;

const SILENCE_IS_NO_SIGNAL: Duration = Duration::from_secs(2);
/// A rebooting computer shows its first screen only briefly, so a source is tried again soon.
const RETRY_DELAY: Duration = Duration::from_millis(500);
/// Each new mode needs a new encoder, and a Pi's wedges if it is rebuilt too often. A boot may
/// bring this many modes at once; after them, one is followed in each interval.
const MODE_BURST: u32 = 8;
const MODE_INTERVAL: Duration = Duration::from_secs(3);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Step {
    Open,
    Read,
    Rest(Duration),
}

/// What came of a step.
#[derive(Debug, Clone)]
pub enum Input {
    Opened,
    Picture(Size),
    Nothing,
    /// The source cannot be opened, or cannot go on.
    Broken(Fault),
    /// The source is sound, and waits for its signal.
    Interrupted(Fault),
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Effect {
    /// Get the last frames into the ring, and let go of the source's buffers.
    Settle,
    Close,
    Report(Fault),
}

#[derive(Debug, Default)]
pub struct Recovery {
    open: bool,
    /// Pictures have come since the last settling.
    flowing: bool,
    /// Since when pictures have been expected. `None` while a fault explains their absence.
    expected_since: Option<Timestamp>,
    rest_until: Timestamp,
    size: Option<Size>,
    /// When the changes of mode so far will have been made up for.
    calm_at: Timestamp,
}

impl Recovery {
    pub fn step(&self, now: Timestamp) -> Step {
        match self.rest_until - now {
            Duration::ZERO if self.open => Step::Read,
            Duration::ZERO => Step::Open,
            rest => Step::Rest(rest),
        }
    }

    pub fn observe(&mut self, input: Input, now: Timestamp) -> Vec<Effect> {
        match input {
            Input::Opened => (self.open, self.expected_since) = (true, Some(now)),
            Input::Picture(size) => {
                (self.flowing, self.expected_since) = (true, Some(now));
                if self.size.replace(size) != Some(size) {
                    self.calm_at = self.calm_at.max(now) + MODE_INTERVAL;
                }
            }
            Input::Nothing if now - *self.expected_since.get_or_insert(now) > SILENCE_IS_NO_SIGNAL => {
                let silence = FaultKind::NoSignal.because("the source has stopped sending pictures");
                return self.settle().chain([Effect::Report(silence)]).collect();
            }
            Input::Nothing => {}
            Input::Interrupted(fault) => {
                let rest = self.hold_off(now);
                // Every change of mode loses sync for a moment. It is news only if it lasts.
                let passing = self.flowing && fault.kind == FaultKind::NoSync && rest.is_zero();
                (self.rest_until, self.expected_since) = (now + rest, None);
                return self.settle().chain((!passing).then_some(Effect::Report(fault))).collect();
            }
            Input::Broken(fault) => {
                let close = std::mem::take(&mut self.open).then_some(Effect::Close);
                self.rest_until = now + RETRY_DELAY.max(self.hold_off(now));
                return self.settle().chain(close).chain([Effect::Report(fault)]).collect();
            }
        }
        Vec::new()
    }

    fn settle(&mut self) -> impl Iterator<Item = Effect> + use<> {
        std::mem::take(&mut self.flowing).then_some(Effect::Settle).into_iter()
    }

    fn hold_off(&self, now: Timestamp) -> Duration {
        (self.calm_at - now).saturating_sub(MODE_INTERVAL * (MODE_BURST - 1))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const FRAME: Duration = Duration::from_millis(20);

    fn picture(width: u32) -> Input {
        Input::Picture(Size { width, height: 480 })
    }

    #[test]
    fn a_passing_loss_of_sync_is_no_news_and_a_lasting_one_is() {
        let (mut recovery, now) = (Recovery::default(), Timestamp::default());
        let no_sync = FaultKind::NoSync.because("");
        recovery.observe(Input::Opened, now);
        recovery.observe(picture(640), now);
        assert_eq!(recovery.observe(Input::Interrupted(no_sync.clone()), now), [Effect::Settle]);
        assert_eq!(recovery.observe(Input::Interrupted(no_sync.clone()), now), [Effect::Report(no_sync)]);
        assert_eq!(recovery.step(now), Step::Read);
    }

    #[test]
    fn silence_becomes_no_signal_and_the_source_stays_open() {
        let (mut recovery, start) = (Recovery::default(), Timestamp::default());
        recovery.observe(Input::Opened, start);
        assert_eq!(recovery.observe(Input::Nothing, start + SILENCE_IS_NO_SIGNAL), []);
        let later = start + SILENCE_IS_NO_SIGNAL + FRAME;
        let effects = recovery.observe(Input::Nothing, later);
        assert!(matches!(&effects[..], [Effect::Report(fault)] if fault.kind == FaultKind::NoSignal));
        assert_eq!(recovery.step(later), Step::Read);
    }

    /// How often the mode that is followed changes, while the source flaps 100 times in 20 s.
    fn modes_followed(width_of: fn(u64) -> u32) -> usize {
        let (mut recovery, mut widths) = (Recovery::default(), Vec::new());
        for tick in 0..1000 {
            let (now, width) = (Timestamp::default() + FRAME * tick, width_of(u64::from(tick) / 10));
            let input = match recovery.step(now) {
                Step::Rest(_) => continue,
                Step::Open => Input::Opened,
                Step::Read if tick % 10 == 0 => Input::Interrupted(FaultKind::NoSync.because("")),
                Step::Read => {
                    widths.push(width);
                    picture(width)
                }
            };
            recovery.observe(input, now);
        }
        widths.dedup();
        widths.len()
    }

    #[test]
    fn a_hundred_flaps_cause_few_rebuilds() {
        assert_eq!(modes_followed(|_| 640), 1);
        let followed = modes_followed(|flap| 640 + flap as u32);
        assert!((8..=15).contains(&followed), "{followed}");
    }

    #[test]
    fn in_any_order_only_an_open_source_is_read_and_its_buffers_go_before_it_does() {
        for seed in 0..200 {
            let mut rng = fastrand::Rng::with_seed(seed);
            let (mut recovery, mut now) = (Recovery::default(), Timestamp::default());
            let (mut open, mut holds_buffers) = (false, false);
            for _ in 0..300 {
                now = now + FRAME * rng.u32(..20);
                let fault = rng.choice([FaultKind::NoSignal, FaultKind::NoSync]).unwrap().because("");
                let step = recovery.step(now);
                let input = match (step, rng.u8(..5)) {
                    (Step::Rest(rest), _) => {
                        assert!(rest <= 2 * MODE_INTERVAL, "seed {seed}: rests for {rest:?}");
                        continue;
                    }
                    (_, 0) => Input::Broken(fault),
                    (Step::Open, _) => Input::Opened,
                    (Step::Read, 1) => Input::Interrupted(fault),
                    (Step::Read, 2) => Input::Nothing,
                    (Step::Read, _) if holds_buffers => Input::Picture(recovery.size.unwrap()),
                    (Step::Read, _) => picture(rng.u32(1..4)),
                };
                assert_eq!(step == Step::Read, open, "seed {seed}");
                open |= matches!(input, Input::Opened);
                holds_buffers |= matches!(input, Input::Picture(_));
                for effect in recovery.observe(input, now) {
                    match effect {
                        Effect::Settle => holds_buffers = false,
                        Effect::Close => assert!(std::mem::take(&mut open) && !holds_buffers, "seed {seed}"),
                        Effect::Report(_) => assert!(!holds_buffers, "seed {seed}"),
                    }
                }
            }
        }
    }
}
