//! Turns a screen's frames upright before anything else sees them.
//!
//! With `rotate = "auto"`, the stream's reader tells when the frames that it gets read only once they are turned.
//! Those frames have been through here already, so what it finds adds to the turn that they were given.

use std::time::Duration;

use base::budget::{MemoryBudget, Reservation};
use base::clock::Timestamp;
use devices::media::{RawFrame, VideoError};
use ocr::TurnEvidence;
use parking_lot::Mutex;
use protocol::{Rotation, Size};
use tokio::sync::watch;

use crate::stream::TextStream;

/// A picture must stay turned for this long, so that a slide or a scene of a film does not turn the screen.
const TURN_DELAY: Duration = Duration::from_secs(1);
/// Each turn and its undoing need a new encoder, and a Pi's encoder hangs if it is rebuilt too often.
const MIN_TURN_INTERVAL: Duration = Duration::from_secs(6);
/// This allows for both of those, and for the reading.
const TURN_TIMEOUT: Duration = Duration::from_secs(10);
/// The encoder's queue and the screen hold up to six turned frames, at one and a half bytes for each pixel.
const TURNED_BYTES_PER_PIXEL: usize = 9;

pub(crate) struct Orientation {
    /// The configured turn, or else the state that finds it.
    setting: Option<Rotation>,
    auto: Mutex<AutoRotation>,
    current: watch::Sender<Rotation>,
    memory: Mutex<Reservation>,
}

impl Orientation {
    pub fn new(setting: Option<Rotation>, budget: &MemoryBudget) -> Self {
        let current = watch::Sender::new(setting.unwrap_or_default());
        Self { setting, auto: Mutex::default(), current, memory: Mutex::new(budget.charge(0)) }
    }

    pub fn rotation(&self) -> Rotation {
        *self.current.borrow()
    }

    pub fn subscribe(&self) -> watch::Receiver<Rotation> {
        self.current.subscribe()
    }

    pub fn make_upright(&self, frame: RawFrame) -> Result<RawFrame, VideoError> {
        let size = frame.size();
        let rotation = self.setting.unwrap_or_else(|| self.auto.lock().rotation_for(size, frame.at));
        if self.current.send_replace(rotation) != rotation {
            tracing::info!("turning the picture by {} degrees", rotation.degrees());
        }
        let turned_pixels = if rotation == Rotation::None { 0 } else { size.area() as usize };
        self.memory.lock().resize(TURNED_BYTES_PER_PIXEL * turned_pixels);
        frame.turned(rotation)
    }

    /// Takes note of the stream's latest page. Only the thread that publishes the pages may call this.
    pub fn follow(&self, stream: &TextStream) {
        let finding =
            stream.shown().and_then(|shown| shown.page.turned().map(|it| (it.rotation, it.evidence)));
        self.auto.lock().observe(finding, stream.read_until());
    }

    pub async fn until_upright(&self, stream: &TextStream, turned: Timestamp) -> bool {
        let wait = async {
            stream.until_read(turned).await;
            let mut updates = stream.follow();
            while updates.next().await.shown.is_some_and(|shown| shown.page.is_turned()) {}
        };
        let is_auto = self.setting.is_none() && stream.is_on();
        is_auto && tokio::time::timeout(TURN_TIMEOUT, wait).await.is_ok()
    }
}

#[derive(Default)]
struct AutoRotation {
    /// The turn holds only for the mode in which it was found, so firmware in another mode is upright at once, and
    /// the desktop is turned at once when it comes back.
    chosen: Option<(Size, Rotation)>,
    /// The source's size and the turn of the latest frames, and the time of the first of them.
    applied: (Size, Rotation),
    applied_at: Timestamp,
    /// A turn that the pages have called for, and since when.
    suspected: Option<(Rotation, Timestamp)>,
    next_turn_at: Timestamp,
}

impl AutoRotation {
    fn rotation_for(&mut self, source: Size, at: Timestamp) -> Rotation {
        let rotation = self.chosen.filter(|(size, _)| *size == source).unwrap_or_default().1;
        if std::mem::replace(&mut self.applied, (source, rotation)) != self.applied {
            self.applied_at = at;
            self.suspected = None;
        }
        rotation
    }

    /// Takes the turned text, if there is any, of the frame of that time.
    fn observe(&mut self, finding: Option<(Rotation, TurnEvidence)>, at: Timestamp) {
        let (source, applied) = self.applied;
        let earlier = self.suspected.take();
        let Some((further, evidence)) = finding.filter(|_| at >= self.applied_at) else { return };
        match (applied + further, evidence) {
            // Firmware shows its first screen only briefly, and with few words.
            (Rotation::None, TurnEvidence::Slight | TurnEvidence::Strong) => self.chosen = None,
            (rotation, TurnEvidence::Strong) => {
                let since = earlier.filter(|(same, _)| *same == rotation).map_or(at, |(_, since)| since);
                self.suspected = Some((rotation, since));
                if at - since >= TURN_DELAY && at >= self.next_turn_at {
                    self.chosen = Some((source, rotation));
                    self.next_turn_at = at + MIN_TURN_INTERVAL;
                }
            }
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::VecDeque;

    use Rotation::{Half, Quarter, ThreeQuarters};
    use TurnEvidence::{Mixed, Slight, Strong};

    use super::*;

    const DESKTOP: Size = Size { width: 1920, height: 1080 };
    const FIRMWARE: Size = Size { width: 720, height: 400 };
    const PERIOD: Duration = Duration::from_millis(100);

    /// Shows each scene, which needs a turn, for a number of frames to a reader that is `lag` frames behind.
    /// Returns each frame at which the turn changed.
    fn turns(scenes: &[(Size, Rotation, TurnEvidence, usize)], lag: usize) -> Vec<(u32, Rotation)> {
        let mut auto = AutoRotation::default();
        let mut unread = VecDeque::new();
        let mut turns = Vec::new();
        let frames = scenes.iter().flat_map(|scene| std::iter::repeat_n(scene, scene.3));
        for (number, &(size, needed, evidence, _)) in (0..).zip(frames) {
            let at = Timestamp::default() + PERIOD * number;
            let rotation = auto.rotation_for(size, at);
            turns.push((number, rotation));
            unread.push_back(((needed != rotation).then_some((needed + -rotation, evidence)), at));
            if unread.len() > lag {
                let (finding, at) = unread.pop_front().unwrap();
                auto.observe(finding, at);
            }
        }
        turns.dedup_by_key(|(_, rotation)| *rotation);
        turns.split_off(1)
    }

    #[test]
    fn a_turned_screen_is_turned_once_however_far_the_reader_lags() {
        for needed in [Quarter, Half, ThreeQuarters] {
            for lag in [0, 3, 150] {
                assert_eq!(turns(&[(DESKTOP, needed, Strong, 500)], lag), [(11 + lag as u32, needed)]);
            }
        }
    }

    #[test]
    fn neither_a_label_nor_a_brief_picture_turns_an_upright_screen() {
        let (upright, brief) = ((DESKTOP, Rotation::None, Strong, 1), (DESKTOP, Quarter, Strong, 10));
        assert_eq!(turns(&[(DESKTOP, Quarter, Mixed, 99), (DESKTOP, Quarter, Slight, 99)], 0), []);
        assert_eq!(turns(&[brief, upright, brief, (DESKTOP, Half, Strong, 10)], 0), []);
    }

    #[test]
    fn firmware_is_upright_at_once_and_a_known_desktop_is_turned_at_once() {
        let desktop = (DESKTOP, Quarter, Strong, 100);
        let firmware = |size| (size, Rotation::None, Slight, 20);
        let in_other_mode = [(11, Quarter), (100, Rotation::None), (120, Quarter)];
        assert_eq!(turns(&[desktop, firmware(FIRMWARE), desktop], 0), in_other_mode);
        let in_same_mode = [(11, Quarter), (101, Rotation::None), (131, Quarter)];
        assert_eq!(turns(&[desktop, firmware(DESKTOP), desktop], 0), in_same_mode);
    }

    #[test]
    fn a_screen_that_keeps_turning_is_followed_only_now_and_then() {
        let minute = [(DESKTOP, Quarter, Strong, 15), (DESKTOP, Rotation::None, Strong, 5)].repeat(30);
        assert_eq!(turns(&minute, 0).len(), 20);
    }
}
