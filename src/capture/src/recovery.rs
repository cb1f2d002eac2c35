//! A sans-IO state machine that decides when to open, read and close a source, and which faults to report.
//!
//! Nothing here touches the ring or closes the encoder. History outlives every fault, and a signal
//! that comes back in the same mode goes on into the same encoder.

use std::time::Duration;

use base::clock::Timestamp;
use devices::video::{FaultKind, ScreenError};
use protocol::Size;

const NO_SIGNAL_TIMEOUT: Duration = Duration::from_secs(2);
/// A rebooting computer shows its first screen only briefly, so a source is tried again soon.
const RETRY_DELAY: Duration = Duration::from_millis(500);
/// Each new mode needs a new encoder, and a Pi's encoder hangs if it is rebuilt too often. A boot may
/// bring this many modes at once; after them, one is followed in each interval.
const MODE_BURST: u32 = 8;
const MODE_INTERVAL: Duration = Duration::from_secs(3);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum RecoveryAction {
    Open,
    Read,
    Wait(Duration),
}

/// The result of an action.
#[derive(Debug, Clone)]
pub enum Input {
    Opened,
    Frame(Size),
    NoFrame,
    /// The source cannot be opened, or cannot go on.
    Broken(ScreenError),
    /// The source still works, and waits for its signal.
    Interrupted(ScreenError),
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Effect {
    /// Get the last frames into the ring, and release the source's buffers.
    Flush,
    Close,
    Report(ScreenError),
}

#[derive(Debug, Default)]
pub struct Recovery {
    open: bool,
    /// Frames have come since the last flush.
    flowing: bool,
    /// The time since which frames have been expected, or `None` while a fault explains their absence.
    expected_since: Option<Timestamp>,
    wait_until: Timestamp,
    size: Option<Size>,
    /// The time at which the allowance of mode changes will be full again.
    refilled_at: Timestamp,
}

impl Recovery {
    pub fn next_action(&self, now: Timestamp) -> RecoveryAction {
        match self.wait_until - now {
            Duration::ZERO if self.open => RecoveryAction::Read,
            Duration::ZERO => RecoveryAction::Open,
            delay => RecoveryAction::Wait(delay),
        }
    }

    pub fn handle_input(&mut self, input: Input, now: Timestamp) -> Vec<Effect> {
        match input {
            Input::Opened => {
                self.open = true;
                self.expected_since = Some(now);
            }
            Input::Frame(size) => {
                self.flowing = true;
                self.expected_since = Some(now);
                if self.size.replace(size) != Some(size) {
                    self.refilled_at = self.refilled_at.max(now) + MODE_INTERVAL;
                }
            }
            Input::NoFrame if now - *self.expected_since.get_or_insert(now) > NO_SIGNAL_TIMEOUT => {
                let silence = FaultKind::NoSignal.error("the source has stopped sending pictures");
                return self.flush().chain([Effect::Report(silence)]).collect();
            }
            Input::NoFrame => {}
            Input::Interrupted(fault) => {
                let delay = self.mode_backoff(now);
                // Every change of mode loses sync for a moment. The loss is reported only if it lasts.
                let is_transient = self.flowing && fault.kind == FaultKind::NoSync && delay.is_zero();
                self.wait_until = now + delay;
                self.expected_since = None;
                return self.flush().chain((!is_transient).then_some(Effect::Report(fault))).collect();
            }
            Input::Broken(fault) => {
                let close = std::mem::take(&mut self.open).then_some(Effect::Close);
                self.wait_until = now + RETRY_DELAY.max(self.mode_backoff(now));
                return self.flush().chain(close).chain([Effect::Report(fault)]).collect();
            }
        }
        Vec::new()
    }

    fn flush(&mut self) -> impl Iterator<Item = Effect> + use<> {
        std::mem::take(&mut self.flowing).then_some(Effect::Flush).into_iter()
    }

    fn mode_backoff(&self, now: Timestamp) -> Duration {
        (self.refilled_at - now).saturating_sub(MODE_INTERVAL * (MODE_BURST - 1))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const FRAME: Duration = Duration::from_millis(20);

    fn frame(width: u32) -> Input {
        Input::Frame(Size { width, height: 480 })
    }

    #[test]
    fn only_a_lasting_loss_of_sync_is_reported() {
        let mut recovery = Recovery::default();
        let now = Timestamp::default();
        let no_sync = FaultKind::NoSync.error("");
        recovery.handle_input(Input::Opened, now);
        recovery.handle_input(frame(640), now);
        let interrupted = Input::Interrupted(no_sync.clone());
        assert_eq!(recovery.handle_input(interrupted.clone(), now), [Effect::Flush]);
        assert_eq!(recovery.handle_input(interrupted, now), [Effect::Report(no_sync)]);
        assert_eq!(recovery.next_action(now), RecoveryAction::Read);
    }

    #[test]
    fn silence_becomes_no_signal_and_the_source_stays_open() {
        let mut recovery = Recovery::default();
        let start = Timestamp::default();
        recovery.handle_input(Input::Opened, start);
        assert_eq!(recovery.handle_input(Input::NoFrame, start + NO_SIGNAL_TIMEOUT), []);
        let later = start + NO_SIGNAL_TIMEOUT + FRAME;
        let effects = recovery.handle_input(Input::NoFrame, later);
        assert!(matches!(&effects[..], [Effect::Report(fault)] if fault.kind == FaultKind::NoSignal));
        assert_eq!(recovery.next_action(later), RecoveryAction::Read);
    }

    /// Counts the changes of the mode that is followed, while the source flaps 100 times in 20 s.
    fn modes_followed(width_of: fn(u64) -> u32) -> usize {
        let mut recovery = Recovery::default();
        let mut widths = Vec::new();
        for tick in 0..1000 {
            let now = Timestamp::default() + FRAME * tick;
            let width = width_of(u64::from(tick) / 10);
            let input = match recovery.next_action(now) {
                RecoveryAction::Wait(_) => continue,
                RecoveryAction::Open => Input::Opened,
                RecoveryAction::Read if tick % 10 == 0 => Input::Interrupted(FaultKind::NoSync.error("")),
                RecoveryAction::Read => {
                    widths.push(width);
                    frame(width)
                }
            };
            recovery.handle_input(input, now);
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
            let mut recovery = Recovery::default();
            let mut now = Timestamp::default();
            let mut open = false;
            let mut holds_buffers = false;
            for _ in 0..300 {
                now = now + FRAME * rng.u32(..20);
                let fault = rng.choice([FaultKind::NoSignal, FaultKind::NoSync]).unwrap().error("");
                let action = recovery.next_action(now);
                let input = match (action, rng.u8(..5)) {
                    (RecoveryAction::Wait(delay), _) => {
                        assert!(delay <= 2 * MODE_INTERVAL, "seed {seed}: rests for {delay:?}");
                        continue;
                    }
                    (_, 0) => Input::Broken(fault),
                    (RecoveryAction::Open, _) => Input::Opened,
                    (RecoveryAction::Read, 1) => Input::Interrupted(fault),
                    (RecoveryAction::Read, 2) => Input::NoFrame,
                    (RecoveryAction::Read, _) if holds_buffers => Input::Frame(recovery.size.unwrap()),
                    (RecoveryAction::Read, _) => frame(rng.u32(1..4)),
                };
                assert_eq!(action == RecoveryAction::Read, open, "seed {seed}");
                open |= matches!(input, Input::Opened);
                holds_buffers |= matches!(input, Input::Frame(_));
                for effect in recovery.handle_input(input, now) {
                    match effect {
                        Effect::Flush => holds_buffers = false,
                        Effect::Close => assert!(std::mem::take(&mut open) && !holds_buffers, "seed {seed}"),
                        Effect::Report(_) => assert!(!holds_buffers, "seed {seed}"),
                    }
                }
            }
        }
    }
}
