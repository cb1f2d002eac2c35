//! Turns key strokes into reports, each with the time for which it lasts.

use std::time::Duration;

use super::report::{HidFunction, HidReport, MODIFIERS};
use super::sequence::TimedReport;

/// A held key is reported again this often, for a computer that resets its keyboard meanwhile. This is the usual
/// delay before a key repeats, so a shorter hold is one press everywhere.
const HOLD_REPORT_INTERVAL: Duration = Duration::from_millis(500);

/// The USB usages of keys that go down in order, and then up together. The modifiers come first.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct KeyStroke(Vec<u8>);

impl KeyStroke {
    pub fn new(usages: impl IntoIterator<Item = u8>) -> Self {
        let mut usages = Vec::from_iter(usages);
        usages.sort_by_key(|usage| !MODIFIERS.contains(usage));
        Self(usages)
    }

    pub fn usages(&self) -> &[u8] {
        &self.0
    }

    /// Returns the reports that come before the whole stroke is down. Modifiers go down one report ahead of a key, because
    /// firmware and remote desktops may read the key first.
    fn lead_in(&self) -> impl Iterator<Item = HidReport> {
        let modifiers = self.0.iter().filter(|usage| MODIFIERS.contains(usage)).count();
        (modifiers.max(1)..self.0.len()).map(|down| HidReport::keys(&self.0[..down]))
    }
}

/// Validated keys, ready to be sent. They may be a password, so there is no `Debug` form.
#[derive(Clone)]
pub struct KeySequence {
    strokes: Vec<KeyStroke>,
    /// The strokes spell a text, which Caps Lock would change.
    pub(super) is_text: bool,
    hold: Duration,
    delay: Duration,
}

impl KeySequence {
    pub(super) fn of_chords(strokes: Vec<KeyStroke>) -> Self {
        Self { strokes, is_text: false, hold: Duration::ZERO, delay: Duration::ZERO }
    }

    pub(super) fn of_text(strokes: Vec<KeyStroke>) -> Self {
        Self { is_text: true, ..Self::of_chords(strokes) }
    }

    /// Keeps each stroke down for `hold`.
    pub fn held(self, hold: Duration) -> Self {
        Self { hold, ..self }
    }

    /// Waits for `delay` between strokes.
    pub fn slowed(self, delay: Duration) -> Self {
        Self { delay, ..self }
    }

    pub(super) fn reports(&self) -> Vec<TimedReport> {
        let mut reports = Vec::new();
        for (index, stroke) in self.strokes.iter().enumerate() {
            reports.extend(stroke.lead_in().map(TimedReport::from));
            let mut left = self.hold;
            loop {
                let lasts = left.min(HOLD_REPORT_INTERVAL);
                reports.push(TimedReport { report: HidReport::keys(stroke.usages()), lasts });
                left -= lasts;
                if left.is_zero() {
                    break;
                }
            }
            let lasts = if index + 1 < self.strokes.len() { self.delay } else { Duration::ZERO };
            reports.push(TimedReport { report: HidFunction::Keyboard.idle(), lasts });
        }
        reports
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Returns each report's modifiers, its first two keys, and its milliseconds.
    fn traced(keys: KeySequence) -> Vec<([u8; 3], u128)> {
        let trace = |it: TimedReport| ([0, 2, 3].map(|at| it.report.bytes()[at]), it.lasts.as_millis());
        keys.reports().into_iter().map(trace).collect()
    }

    #[test]
    fn modifiers_go_down_first_and_then_one_key_at_a_time() {
        let keys = KeySequence::of_chords(vec![KeyStroke::new([0x46, 0xe2, 0x05])]);
        assert_eq!(traced(keys), [([4, 0, 0], 0), ([4, 0x46, 0], 0), ([4, 0x46, 5], 0), ([0, 0, 0], 0)]);
    }

    #[test]
    fn a_held_key_is_reported_again_and_a_delay_comes_only_between_strokes() {
        let keys = KeySequence::of_chords([4, 5].map(|usage| KeyStroke::new([usage])).into());
        let keys = keys.held(Duration::from_millis(600)).slowed(Duration::from_millis(70));
        let (a, b, up) = ([0, 4, 0], [0, 5, 0], [0; 3]);
        assert_eq!(traced(keys), [(a, 500), (a, 100), (up, 70), (b, 500), (b, 100), (up, 0)]);
    }
}
