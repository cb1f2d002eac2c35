//! Settles the recordings that were open when the service stopped.
//!
//! Video that was waiting to be read becomes a gap, since its key is gone. A recording that was asked for
//! then goes on after a gap for the time between. Any other is ended with a note.

use base::disk::blocking_io;
use base::store::Store;
use capture::Capture;
use protocol::{GapReason, Millis, WallTime};
use rusqlite::{Connection, params};

use super::RecordingError;
use super::catalog::{self, Recording, SpanRow};
use super::folder::RecordingsFolder;
use super::interval::Interval;

/// A board has no battery clock. A time between that is outside these bounds means that the clock was
/// wrong at one end, and the gap gets the shortest length.
const MIN_DOWNTIME: Millis = Millis(1000);
const MAX_DOWNTIME: Millis = Millis(30 * 24 * 3_600_000);

/// Returns the recordings that go on, each from its `sealed_until`.
pub async fn settle(
    store: &Store,
    folder: &RecordingsFolder,
    capture: &Capture,
) -> Result<Vec<Recording>, RecordingError> {
    let mut resumed = Vec::new();
    for mut recording in store.transact(|db| catalog::recordings(db, "is_open", [])).await? {
        let (folder, id) = (folder.clone(), recording.id.clone());
        let files = move || Ok((folder.resume_marker(&id).exists(), folder.waiting_ends(&id)?));
        let (is_marked, waiting_ends) = blocking_io(files).await.unwrap_or_default();
        let has_source = recording.screen.as_ref().is_some_and(|it| capture.has_source(it).unwrap_or(false));

        let (id, sealed) = (recording.id.clone(), recording.sealed_until);
        let last = store.transact(move |db| catalog::span_before(db, &id, sealed)).await?;
        let zero = last.map_or(recording.started, |last| WallTime(last.wall_start.0 - last.interval.start.0));
        let copied = waiting_ends.into_iter().fold(sealed, Millis::max);
        let due = recording.expected_seconds.unwrap_or(Millis::NEVER);
        let now = time_after_restart(copied, Millis(WallTime::now().0 - zero.0));
        let (end, note) = match (is_marked, has_source) {
            (false, _) => (copied, Some("the service stopped without warning")),
            (true, false) => (copied, Some("its screen had no source after a restart")),
            (true, true) if now >= due => (due, Some("its time ran out while the service was not running")),
            (true, true) => (now, None),
        };

        let id = recording.id.clone();
        let write = move |db: &Connection| {
            for (start, end, reason) in
                [(sealed, copied, GapReason::Unread), (copied, end, GapReason::Stopped)]
            {
                let (interval, missing) = (Interval { start, end }, Some(reason.into()));
                let wall_start = WallTime(zero.0 + start.0);
                let span = SpanRow { recording: id.clone(), interval, wall_start, bytes: 0, missing };
                if !interval.is_empty() {
                    catalog::append(db, &span, false, &[])?;
                }
            }
            let update = "UPDATE recordings SET is_open = ?1 IS NULL, note = ?1 WHERE id = ?2";
            db.execute(update, params![note, id]).map(drop)
        };
        store.write_or_defer(write).await?;
        recording.sealed_until = end;
        resumed.extend(note.is_none().then_some(recording));
    }
    Ok(resumed)
}

/// Returns the time at which a recording that reached `copied` goes on.
fn time_after_restart(copied: Millis, by_wall_clock: Millis) -> Millis {
    let is_plausible = (MIN_DOWNTIME..=MAX_DOWNTIME).contains(&(by_wall_clock - copied));
    if is_plausible { by_wall_clock } else { copied + MIN_DOWNTIME }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wrong_clock_neither_rewinds_a_recording_nor_adds_years_to_it() {
        let decades = 1_800_000_000_000;
        for (by_wall_clock, expected) in [(65_000, 65_000), (-decades, 6000), (decades, 6000)] {
            assert_eq!(time_after_restart(Millis(5000), Millis(by_wall_clock)), Millis(expected));
        }
    }
}
