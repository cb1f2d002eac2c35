//! What the timeline has seen and not yet written. Writing in batches spares an SD card.

use std::collections::{BTreeMap, HashMap};

use base::clock::Timestamp;
use base::picture::Encoded;
use base::privacy::mask_cards;
use capture::screen_text::{Dates, Reading};
use nix::time::{ClockId, clock_gettime};
use rusqlite::Connection;

use super::rows::{self, Sighting};
use super::tracker::{BLINK, Line, Note, Tracker};
use super::windows;
use crate::companion_link::{Companion, Window};

/// In milliseconds. Less than this is the clock being trimmed, and not being set.
const JUMP: i64 = 5000;
/// In milliseconds. Two comparisons of the clocks differ by up to this, though neither was set.
const ROUNDING: i64 = 2;

pub struct Journal {
    /// By screen, each with the time up to which it has been followed.
    trackers: HashMap<String, (Tracker, Timestamp)>,
    last_id: i64,
    batch: Batch,
    epoch: Epoch,
}

#[derive(Clone, Default)]
pub struct Batch {
    /// The last word on each line, with its screen.
    lines: BTreeMap<i64, (String, Note)>,
    windows: BTreeMap<i64, Window>,
    frames: Vec<(String, Timestamp, Encoded)>,
}

/// How the rows of this run were dated. A board may learn the time long after it has started.
#[derive(Clone, Copy)]
pub struct Epoch {
    /// The last sighting of earlier runs.
    after: i64,
    booted_at: i64,
    /// The capture clock's zero by the wall clock. It is kept, so that the lines of one frame get one time.
    zero: i64,
}

impl Journal {
    pub fn new(last_id: i64) -> Self {
        let epoch = Epoch { after: last_id, booted_at: booted_at(), zero: Timestamp::default().wall() };
        Self { trackers: HashMap::new(), last_id, batch: Batch::default(), epoch }
    }

    /// Whether the reading brought a new line.
    pub fn observe(
        &mut self,
        screen: &str,
        Reading { page, dates, denial, .. }: &Reading,
        companion: &Companion,
    ) -> bool {
        let (tracker, reached) = self.trackers.entry(screen.into()).or_default();
        *reached = dates.read_at;
        let notes = match denial {
            Some(_) => {
                self.batch.frames.retain(|(of, at, _)| of != screen || dates.read_at - *at >= BLINK);
                tracker.deny(page, dates)
            }
            None => tracker.observe(page, dates, &mut self.last_id),
        };
        let mut is_news = false;
        // What follows `Outgrown` is only the same line, longer.
        for (at, note) in notes.iter().enumerate() {
            if let Note::Began(Line { id, began, .. }) = note {
                is_news |= !matches!(notes[..at].last(), Some(Note::Outgrown(_)));
                self.batch.windows.extend(companion.window_at(screen, *began).map(|window| (*id, window)));
            }
        }
        self.batch.note(screen, notes);
        is_news
    }

    pub fn reach(&mut self, screen: &str, time: Timestamp) {
        if let Some((tracker, reached)) = self.trackers.get_mut(screen) {
            *reached = time;
            self.batch.note(screen, tracker.settle(time));
        }
    }

    /// Ends every line of that screen, or else of all.
    pub fn end(&mut self, screen: Option<&str>) {
        for (name, (mut tracker, reached)) in
            self.trackers.extract_if(|name, _| screen.is_none_or(|it| it == name))
        {
            self.batch.note(&name, tracker.end_all(&Dates::at(reached)));
        }
    }

    /// Ends that screen's lines, and drops what it has of the time from `since`.
    pub fn take_back(&mut self, screen: &str, since: Timestamp) {
        self.batch.frames.retain(|(of, at, _)| of != screen || *at < since);
        if let Some((mut tracker, _)) = self.trackers.remove(screen) {
            self.batch.note(screen, tracker.take_back(since));
        }
    }

    pub fn add_frame(&mut self, screen: &str, at: Timestamp, jpeg: Encoded) {
        self.batch.frames.push((screen.into(), at, jpeg));
    }

    pub fn discard(&mut self) {
        self.batch = Batch::default();
    }

    pub fn waiting(&self) -> usize {
        self.batch.lines.len()
    }

    /// `None` if there is nothing to write.
    pub fn take(&mut self) -> Option<(Batch, Epoch)> {
        let has_jumped = self.last_id > self.epoch.after && (booted_at() - self.epoch.booted_at).abs() > JUMP;
        let is_due = has_jumped || !self.batch.lines.is_empty() || !self.batch.frames.is_empty();
        is_due.then(|| (std::mem::take(&mut self.batch), self.epoch))
    }

    pub fn written(&mut self, epoch: Epoch) {
        self.epoch = epoch;
    }

    /// For a batch that could not be written. What has been noted since is newer.
    pub fn put_back(&mut self, mut batch: Batch) {
        batch.lines.append(&mut self.batch.lines);
        batch.windows.append(&mut self.batch.windows);
        batch.frames.append(&mut self.batch.frames);
        self.batch = batch;
    }
}

impl Batch {
    fn note(&mut self, screen: &str, notes: Vec<Note>) {
        for note in notes {
            let id = match &note {
                Note::Began(line) | Note::Changed(line) => line.id,
                Note::Outgrown(id) | Note::Retracted(id) => {
                    self.windows.remove(id);
                    *id
                }
            };
            self.lines.insert(id, (screen.into(), note));
        }
    }

    pub fn write(&self, db: &Connection, mut epoch: Epoch) -> rusqlite::Result<Epoch> {
        let jump = booted_at() - epoch.booted_at;
        if jump.abs() > JUMP {
            let so_far = Timestamp::default().wall() - jump..Timestamp::now().wall() - jump;
            rows::shift(db, epoch.after, so_far, jump)?;
            epoch.booted_at += jump;
        }
        let zero = Timestamp::default().wall();
        if (zero - epoch.zero).abs() > ROUNDING {
            epoch.zero = zero;
        }
        let wall = |time: &Timestamp| epoch.zero + time.milliseconds();
        let mut sightings = Vec::new();
        for (&id, (screen, note)) in &self.lines {
            match note {
                Note::Began(Line { phrase, began, ended, .. })
                | Note::Changed(Line { phrase, began, ended, .. }) => {
                    sightings.push(Sighting {
                        id,
                        screen: screen.clone(),
                        text: mask_cards(&phrase.text),
                        began: wall(began),
                        lasted: ended.map(|ended| (ended - *began).as_millis() as i64),
                        place: phrase.area,
                    });
                }
                Note::Outgrown(_) => rows::remove(db, id)?,
                Note::Retracted(_) => rows::retract(db, id)?,
            }
        }
        rows::put(db, &sightings)?;
        self.windows.iter().try_for_each(|(&id, window)| windows::put(db, id, window))?;
        self.frames
            .iter()
            .try_for_each(|(screen, at, jpeg)| rows::put_frame(db, screen, wall(at), &jpeg.bytes))?;
        Ok(epoch)
    }
}

/// By the wall clock. It moves when that is set, and not when a laptop sleeps.
fn booted_at() -> i64 {
    let uptime =
        clock_gettime(ClockId::CLOCK_BOOTTIME).map_or(0, |time| std::time::Duration::from(time).as_millis());
    jiff::Timestamp::now().as_millisecond() - uptime as i64
}

#[cfg(test)]
mod tests {
    use base::store::Store;
    use ocr::{Page, Phrase};

    use super::*;

    #[tokio::test]
    async fn the_lines_of_one_frame_get_one_time() {
        let lines = (0..500).map(|row| Phrase::typeset(&format!("line {row}"), 0, 20 * row));
        let (page, mut batch) = (Page::of_phrases(lines.collect()), Batch::default());
        batch.note("main", Tracker::default().observe(&page, &Dates::at(Timestamp::default()), &mut 0));
        let folder = tempfile::tempdir().unwrap();
        let store = Store::open(folder.path()).unwrap();
        let counts = store.transact(move |db| {
            batch.write(db, Journal::new(0).epoch)?;
            let count = "SELECT count(*), count(DISTINCT began) FROM timeline_sightings";
            db.query_row(count, [], |row| <(i64, i64)>::try_from(row))
        });
        assert_eq!(counts.await.unwrap(), (500, 1));
    }
}
