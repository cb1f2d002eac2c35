//! Stores each time that a watch has fired, with a picture of the screen and what came of it.

use std::ops::Range;
use std::time::Duration;

use base::clock::Timestamp;
use base::privacy::{ForgetMode, Redactor, TextPattern, stored_text};
use base::store::{from_json, list, to_json};
use capture::Verdict;
use picture::{EncodedImage, ImageFormat};
use protocol::{Sighting, WallTime, WatchFiring};
use rusqlite::{Connection, OptionalExtension, Result, Row};

use crate::replay::Replay;

const MAX_FIRINGS: i64 = 1000;
/// This many take some ten megabytes.
const MAX_FIRINGS_WITH_IMAGES: i64 = 50;

#[derive(Debug, Clone, Copy)]
pub struct FiringId(pub i64);

pub struct FiringImage {
    image: EncodedImage,
    text: String,
}

impl FiringImage {
    /// Returns `None` unless the frame is known to show nothing denied, no card number and no secret.
    pub async fn take(replay: &Replay, screen: &str, at: Timestamp) -> Option<Self> {
        let source = replay.capture.screen(screen).ok()?;
        let frames = replay.capture.frames_since(screen, at, |frame| frame.meta.at);
        let at = frames.first().copied().or_else(|| Some(source.times()?.1))?;
        let (image, _) = replay.image_at(screen, at.wall_time()).await.ok()?;
        source.text.until_read(at).await;
        let transcript = source.text.transcript(&(at..at + Duration::from_nanos(1)));
        // A pause, a forget or a suspension takes the frame's lines away with the frame.
        let kept = source.frame_at(at).filter(|it| it.frame().meta.at == at)?;
        let is_safe = kept.frame().verdict.get(&replay.text.deny_list.current()) == Verdict::Allowed
            && transcript.unread().is_empty()
            && transcript.lines().all(|line| line.redactor.apply(&line.text) == line.text);
        let text = Vec::from_iter(transcript.lines().map(|line| line.text.as_str())).join("\n");
        is_safe.then_some(Self { image, text })
    }
}

pub fn insert(db: &Connection, firing: &WatchFiring) -> Result<FiringId> {
    let WatchFiring { id, screen, description, at, time, sighting, .. } = firing;
    let text = sighting.text.as_deref().map(Redactor::text);
    let row = (id, screen, Redactor::text(description), at, time, text, to_json(&sighting.region));
    db.execute("INSERT INTO watch_firings VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, NULL, NULL, NULL)", row)?;
    let id = db.last_insert_rowid();
    db.execute("DELETE FROM watch_firings WHERE id <= ?", [id - MAX_FIRINGS])?;
    let prune = "UPDATE watch_firings SET image = NULL, image_text = NULL WHERE id = ?";
    db.execute(prune, [id - MAX_FIRINGS_WITH_IMAGES]).map(|_| FiringId(id))
}

pub fn set_image(
    db: &Connection,
    FiringId(id): FiringId,
    FiringImage { image, text }: &FiringImage,
) -> Result<()> {
    // A secret may have been learned meanwhile, and later firings may have come.
    let update = "UPDATE watch_firings SET image = ?, image_text = ?
        WHERE id = ? AND ? AND id > (SELECT max(id) FROM watch_firings) - ?";
    let row = (&image.bytes[..], text, id, Redactor::text(text) == *text, MAX_FIRINGS_WITH_IMAGES);
    db.execute(update, row).map(drop)
}

pub fn set_error(db: &Connection, FiringId(id): FiringId, error: &str) -> Result<()> {
    db.execute("UPDATE watch_firings SET error = ? WHERE id = ?", (Redactor::text(error), id)).map(drop)
}

/// Returns the firings, newest first.
pub fn all(db: &Connection) -> Result<Vec<WatchFiring>> {
    let select =
        "SELECT watch, screen, description, at, time, text, region, error, iif(image_text NOTNULL, id, NULL)
        FROM watch_firings ORDER BY id DESC";
    list(db, select, [], |row| {
        Ok(WatchFiring {
            id: row.get(0)?,
            screen: row.get(1)?,
            description: row.get(2)?,
            at: row.get(3)?,
            time: row.get(4)?,
            sighting: Sighting { text: row.get(5)?, region: from_json(row, 6)? },
            error: row.get(7)?,
            image_url: row.get::<_, Option<i64>>(8)?.map(|id| format!("/api/watches/firings/{id}")),
        })
    })
}

pub fn image(db: &Connection, FiringId(id): FiringId) -> Result<Option<EncodedImage>> {
    let read = |row: &Row<'_>| row.get::<_, Option<Vec<u8>>>(0);
    let bytes = db.query_row("SELECT image FROM watch_firings WHERE id = ?", [id], read).optional()?;
    Ok(bytes.flatten().map(|bytes| EncodedImage { format: ImageFormat::Jpeg, bytes: bytes.into() }))
}

/// Deletes the firings of `span`, or those of them that hold `text`, and returns their number.
pub fn forget(
    db: &Connection,
    span: &Range<WallTime>,
    text: Option<&TextPattern>,
    mode: ForgetMode,
) -> Result<usize> {
    let select = "SELECT id FROM watch_firings WHERE time >= ? AND time < ?";
    let mut ids: Vec<i64> = list(db, select, [span.start, span.end], |row| row.get(0))?;
    if let Some(text) = text {
        let holding = stored_text::WATCH_FIRINGS.find(db, text)?;
        ids.retain(|id| holding.contains(id));
    }
    for id in ids.iter().filter(|_| mode == ForgetMode::Delete) {
        db.execute("DELETE FROM watch_firings WHERE id = ?", [id])?;
    }
    Ok(ids.len())
}
