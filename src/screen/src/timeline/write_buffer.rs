//! Buffers what the timeline has seen and not yet written. Writing in batches spares an SD card.

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use base::clock::Timestamp;
use capture::screen_text::DENIAL_REACH;
use capture::stream::Update;
use nix::time::{ClockId, clock_gettime};
use picture::EncodedImage;
use protocol::{ScreenName, Seconds, WallTime};
use rusqlite::Connection;

use super::rows::{self, Occurrence};
use super::spans::{SpanEvent, SpanEvents, Spans};
use super::windows;
use crate::companion_link::{Companion, Window};

/// Two comparisons of the clocks differ by up to this much, though neither was set.
const CLOCK_TOLERANCE: Duration = Duration::from_millis(100);

pub struct WriteBuffer {
    spans: HashMap<ScreenName, Spans>,
    /// When the screens were last followed.
    followed_until: Timestamp,
    last_id: i64,
    batch: Batch,
    anchor: ClockAnchor,
}

#[derive(Clone, Default)]
pub struct Batch {
    /// The latest event of each line, with its screen.
    lines: BTreeMap<i64, (ScreenName, SpanEvent)>,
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
        Self {
            spans: HashMap::new(),
            followed_until: Timestamp::default(),
            last_id,
            batch: Batch::default(),
            anchor,
        }
    }

    /// Starts to follow a screen. Nothing from before `since` is kept.
    pub fn begin(&mut self, screen: &ScreenName, since: Timestamp) {
        self.spans.insert(screen.clone(), Spans::new(since));
    }

    /// Records an update of a screen's stream, and returns whether it had a new line.
    pub fn observe(&mut self, screen: &ScreenName, update: &Update, companion: &Companion) -> bool {
        let Some(spans) = self.spans.get_mut(screen) else { return false };
        let events = spans.update(update, &mut self.last_id);
        let is_denied = update.shown.as_ref().is_some_and(|shown| shown.verdict.denied_phrase().is_some());
        if is_denied || update.shown.is_none() {
            let since = if is_denied { update.at.earlier_by(DENIAL_REACH) } else { update.at };
            self.batch.frames.retain(|(name, at, _)| name != screen || *at < since);
        }
        let mut has_new_line = false;
        // What follows `Superseded` is only the same line, longer, or a counter's next value.
        for (at, (id, event)) in events.iter().enumerate() {
            if let SpanEvent::Began(line) = event {
                has_new_line |= !matches!(events[..at].last(), Some((_, SpanEvent::Superseded)));
                self.batch
                    .windows
                    .extend(companion.window_at(screen, line.began).map(|window| (*id, window)));
            }
        }
        self.batch.apply(screen, events);
        has_new_line && !is_denied
    }

    /// Ends every line of every screen.
    pub fn end(&mut self) {
        for (screen, spans) in self.spans.drain() {
            self.followed_until = Timestamp::now();
            self.batch.apply(&screen, spans.end_all(self.followed_until));
        }
    }

    /// Returns the time after which nothing is stored, and the last id that was given out before it.
    pub fn stored_until(&self) -> (Timestamp, i64) {
        (self.followed_until, self.last_id)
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
    fn apply(&mut self, screen: &ScreenName, events: SpanEvents) {
        for (id, event) in events {
            if matches!(event, SpanEvent::Superseded | SpanEvent::Retracted) {
                self.windows.remove(&id);
            }
            self.lines.insert(id, (screen.clone(), event));
        }
    }

    pub fn write(&self, db: &Connection, mut anchor: ClockAnchor) -> rusqlite::Result<ClockAnchor> {
        anchor.follow_clock(db)?;
        let wall = |time: &Timestamp| anchor.zero + time.seconds().0;
        let mut occurrences = Vec::new();
        for (&id, (screen, event)) in &self.lines {
            match event {
                SpanEvent::Began(line) | SpanEvent::Changed(line) => occurrences.push(Occurrence {
                    id,
                    screen: screen.clone(),
                    text: line.redactor.apply(&line.text),
                    began: wall(&line.began),
                    lasted: line.ended.map(|ended| Seconds(ended - line.began)),
                    place: line.area,
                }),
                SpanEvent::Superseded => rows::remove(db, id)?,
                SpanEvent::Retracted => rows::retract(db, id)?,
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
    use capture::stream::Line;

    use super::*;
    use crate::timeline::spans::tests::changed;

    #[tokio::test]
    async fn a_frame_goes_with_its_line_however_the_clock_was_set_while_it_showed() {
        for step in [-3_600_000, -2000, 2000, 3_600_000] {
            let (mut spans, screen) = (Spans::new(Timestamp::default()), ScreenName::from("main"));
            let line = Line::typeset(0, "a line", Timestamp::default(), None);
            let (mut shown, mut ended) = (Batch::default(), Batch::default());
            shown.apply(&screen, spans.update(&changed([line]), &mut 0));
            let jpeg = EncodedImage { format: picture::ImageFormat::Jpeg, bytes: vec![0].into() };
            shown.frames.push((screen.clone(), Timestamp::default(), jpeg));
            ended.apply(&screen, spans.end_all(Timestamp::default() + Duration::from_secs(1)));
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
        let lines =
            (0..500).map(|row| Line::typeset(row, &format!("line {row}"), Timestamp::default(), None));
        let mut batch = Batch::default();
        batch.apply(&"main".into(), Spans::new(Timestamp::default()).update(&changed(lines), &mut 0));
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
