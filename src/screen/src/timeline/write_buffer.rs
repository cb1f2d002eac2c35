//! Buffers what the timeline has seen and not yet written. Writing in batches spares an SD card.

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use base::clock::Timestamp;
use capture::screen_text::{FrameText, TileChangeTimes};
use nix::time::{ClockId, clock_gettime};
use picture::EncodedImage;
use protocol::{ScreenName, Seconds, WallTime};
use rusqlite::Connection;

use super::rows::{self, Occurrence};
use super::tracker::{BLINK_TIMEOUT, LineEvent, LineTracker, TimelineLine};
use super::windows;
use crate::companion_link::{Companion, Window};

/// Two comparisons of the clocks differ by up to this much, though neither was set.
const CLOCK_TOLERANCE: Duration = Duration::from_millis(100);

pub struct WriteBuffer {
    /// Each screen's tracker, with the time up to which the screen has been followed.
    trackers: HashMap<ScreenName, (LineTracker, Timestamp)>,
    last_id: i64,
    batch: Batch,
    anchor: ClockAnchor,
}

#[derive(Clone, Default)]
pub struct Batch {
    /// The latest event of each line, with its screen.
    lines: BTreeMap<i64, (ScreenName, LineEvent)>,
    windows: BTreeMap<i64, Window>,
    frames: Vec<(ScreenName, Timestamp, EncodedImage)>,
}

/// Records how the rows of this run were dated. A board may learn the time long after it has started.
#[derive(Clone, Copy)]
pub struct ClockAnchor {
    /// The id of the last occurrence from earlier runs.
    last_earlier_id: i64,
    /// The same for the frames. It is looked up before the first is written.
    last_earlier_frame: Option<i64>,
    booted_at: WallTime,
    /// The wall time of the capture clock's zero. It is kept, so that the lines of one frame get one time.
    zero: WallTime,
}

impl WriteBuffer {
    pub fn new(last_id: i64) -> Self {
        let anchor = ClockAnchor {
            last_earlier_id: last_id,
            last_earlier_frame: None,
            booted_at: booted_at(),
            zero: Timestamp::default().wall_time(),
        };
        Self { trackers: HashMap::new(), last_id, batch: Batch::default(), anchor }
    }

    /// Records the text of a frame, and returns whether it had a new line.
    pub fn observe(
        &mut self,
        screen: &ScreenName,
        FrameText { page, change_times, denied_phrase, .. }: &FrameText,
        companion: &Companion,
    ) -> bool {
        let (tracker, reached) = self.trackers.entry(screen.clone()).or_default();
        *reached = change_times.read_at;
        let events = match denied_phrase {
            Some(_) => {
                self.batch
                    .frames
                    .retain(|(name, at, _)| name != screen || change_times.read_at - *at >= BLINK_TIMEOUT);
                tracker.deny(page, change_times)
            }
            None => tracker.observe(page, change_times, &mut self.last_id),
        };
        let mut has_new_line = false;
        // What follows `Superseded` is only the same line, longer.
        for (at, event) in events.iter().enumerate() {
            if let LineEvent::Began(TimelineLine { id, began, .. }) = event {
                has_new_line |= !matches!(events[..at].last(), Some(LineEvent::Superseded(_)));
                self.batch.windows.extend(companion.window_at(screen, *began).map(|window| (*id, window)));
            }
        }
        self.batch.apply(screen, events);
        has_new_line
    }

    pub fn advance_to(&mut self, screen: &ScreenName, time: Timestamp) {
        if let Some((tracker, reached)) = self.trackers.get_mut(screen) {
            *reached = time;
            self.batch.apply(screen, tracker.expire_covered(time));
        }
    }

    /// Ends every line of that screen, or else of all.
    pub fn end(&mut self, screen: Option<&ScreenName>) {
        for (name, (mut tracker, reached)) in
            self.trackers.extract_if(|name, _| screen.is_none_or(|it| it == name))
        {
            self.batch.apply(&name, tracker.end_all(&TileChangeTimes::at(reached)));
        }
    }

    /// Ends that screen's lines, and drops the lines and frames from `since` on.
    pub fn retract_since(&mut self, screen: &ScreenName, since: Timestamp) {
        self.batch.frames.retain(|(name, at, _)| name != screen || *at < since);
        if let Some((mut tracker, _)) = self.trackers.remove(screen) {
            self.batch.apply(screen, tracker.retract_since(since));
        }
    }

    pub fn add_frame(&mut self, screen: &ScreenName, at: Timestamp, jpeg: EncodedImage) {
        self.batch.frames.push((screen.clone(), at, jpeg));
    }

    pub fn discard(&mut self) {
        self.batch = Batch::default();
    }

    pub fn pending_lines(&self) -> usize {
        self.batch.lines.len()
    }

    /// Takes the pending batch, or returns `None` if there is nothing to write.
    pub fn take(&mut self) -> Option<(Batch, ClockAnchor)> {
        let has_jumped = self.last_id > self.anchor.last_earlier_id
            && booted_at().abs_diff(self.anchor.booted_at) > CLOCK_TOLERANCE;
        let is_due = has_jumped || !self.batch.lines.is_empty() || !self.batch.frames.is_empty();
        is_due.then(|| (std::mem::take(&mut self.batch), self.anchor))
    }

    pub fn set_anchor(&mut self, anchor: ClockAnchor) {
        self.anchor = anchor;
    }

    /// Puts back a batch that could not be written. What has been buffered since is newer, and prevails.
    pub fn requeue(&mut self, mut batch: Batch) {
        batch.lines.append(&mut self.batch.lines);
        batch.windows.append(&mut self.batch.windows);
        batch.frames.append(&mut self.batch.frames);
        self.batch = batch;
    }
}

impl Batch {
    fn apply(&mut self, screen: &ScreenName, events: Vec<LineEvent>) {
        for event in events {
            let id = match &event {
                LineEvent::Began(line) | LineEvent::Changed(line) => line.id,
                LineEvent::Superseded(id) | LineEvent::Retracted(id) => {
                    self.windows.remove(id);
                    *id
                }
            };
            self.lines.insert(id, (screen.clone(), event));
        }
    }

    pub fn write(&self, db: &Connection, mut anchor: ClockAnchor) -> rusqlite::Result<ClockAnchor> {
        anchor.follow_clock(db)?;
        let wall = |time: &Timestamp| anchor.zero + time.seconds().0;
        let mut occurrences = Vec::new();
        for (&id, (screen, event)) in &self.lines {
            match event {
                LineEvent::Began(TimelineLine { phrase, began, ended, mask, .. })
                | LineEvent::Changed(TimelineLine { phrase, began, ended, mask, .. }) => {
                    occurrences.push(Occurrence {
                        id,
                        screen: screen.clone(),
                        text: mask.apply(&phrase.text),
                        began: wall(began),
                        lasted: ended.map(|ended| Seconds(ended - *began)),
                        place: phrase.area,
                    });
                }
                LineEvent::Superseded(_) => rows::remove(db, id)?,
                LineEvent::Retracted(_) => rows::retract(db, id)?,
            }
        }
        rows::put(db, &occurrences)?;
        self.windows.iter().try_for_each(|(&id, window)| windows::put(db, id, window))?;
        self.frames
            .iter()
            .try_for_each(|(screen, at, jpeg)| rows::put_frame(db, screen, wall(at), &jpeg.bytes))?;
        Ok(anchor)
    }
}

impl ClockAnchor {
    /// Moves this run's lines and frames together if the clock has been set, so that no frame leaves its line.
    fn follow_clock(&mut self, db: &Connection) -> rusqlite::Result<()> {
        let last_earlier_frame = self.last_earlier_frame.map_or_else(|| rows::last_frame_id(db), Ok)?;
        self.last_earlier_frame = Some(last_earlier_frame);
        let booted_at = booted_at();
        if booted_at.abs_diff(self.booted_at) > CLOCK_TOLERANCE {
            let step = booted_at.0 - self.booted_at.0;
            rows::shift(db, self.last_earlier_id, last_earlier_frame, step)?;
            self.booted_at = booted_at;
            self.zero.0 += step;
        }
        // Only a suspend moves this alone.
        let zero = Timestamp::default().wall_time();
        if zero - self.zero > CLOCK_TOLERANCE {
            self.zero = zero;
        }
        Ok(())
    }
}

/// Returns the wall time of the boot. It moves when the clock is set, and not when a laptop sleeps.
fn booted_at() -> WallTime {
    WallTime::now() - clock_gettime(ClockId::CLOCK_BOOTTIME).map_or(Duration::ZERO, Duration::from)
}

#[cfg(test)]
mod tests {
    use base::store::Store;
    use ocr::{OcrPage, Phrase};

    use super::*;

    #[tokio::test]
    async fn a_frame_goes_with_its_line_however_the_clock_was_set_while_it_showed() {
        for step in [-3_600_000, -2000, 2000, 3_600_000] {
            let (mut tracker, screen) = (LineTracker::default(), ScreenName::from("main"));
            let page = OcrPage::from_phrases(vec![Phrase::typeset("a line", 0, 0)]);
            let times = TileChangeTimes::at(Timestamp::default());
            let (mut shown, mut ended) = (Batch::default(), Batch::default());
            shown.apply(&screen, tracker.observe(&page, &times, &mut 0));
            let jpeg = EncodedImage { format: picture::ImageFormat::Jpeg, bytes: vec![0].into() };
            shown.frames.push((screen.clone(), Timestamp::default(), jpeg));
            ended.apply(
                &screen,
                tracker.end_all(&TileChangeTimes::at(Timestamp::default() + Duration::from_secs(1))),
            );
            let folder = tempfile::tempdir().unwrap();
            let store = Store::open(folder.path()).unwrap();
            let frame = store.transact(move |db| {
                let mut anchor = shown.write(db, WriteBuffer::new(0).anchor)?;
                // So far the clock was wrong by `step`.
                rows::shift(db, 0, 0, -step)?;
                anchor.booted_at.0 -= step;
                anchor.zero.0 -= step;
                let zero = ended.write(db, anchor)?.zero;
                assert_eq!(rows::forget(db, &(WallTime(zero.0 + 500)..WallTime(zero.0 + 600)))?, 1);
                rows::frame(db, 1)
            });
            assert_eq!(frame.await.unwrap(), None, "{step}");
        }
    }

    #[tokio::test]
    async fn the_lines_of_one_frame_get_one_time() {
        let lines = (0..500).map(|row| Phrase::typeset(&format!("line {row}"), 0, 20 * row));
        let page = OcrPage::from_phrases(lines.collect());
        let mut batch = Batch::default();
        let times = TileChangeTimes::at(Timestamp::default());
        batch.apply(&"main".into(), LineTracker::default().observe(&page, &times, &mut 0));
        let folder = tempfile::tempdir().unwrap();
        let store = Store::open(folder.path()).unwrap();
        let counts = store.transact(move |db| {
            batch.write(db, WriteBuffer::new(0).anchor)?;
            let count = "SELECT count(*), count(DISTINCT began) FROM timeline_sightings";
            db.query_row(count, [], |row| <(i64, i64)>::try_from(row))
        });
        assert_eq!(counts.await.unwrap(), (500, 1));
    }
}
