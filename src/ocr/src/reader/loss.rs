//! Measures the unread ink that a new frame replaces.

use super::segment::{self, Segment};
use super::{Motion, ScreenReader};

/// A short word loses this many segments, and a caret fewer.
const MIN_WORD_SEGMENTS: u32 = 12;
/// Ink that was shown for one frame counts once this many of its segments lie between two others, which
/// those of a pointer never do.
const MIN_INNER_SEGMENTS: u32 = 6;
/// Noise loses fewer segments in a tile.
const MIN_TILE_SEGMENTS: u32 = 3;

/// What one tile loses.
#[derive(Clone, Copy, Default)]
pub struct Loss {
    pub tile: usize,
    /// The number of frames for which the newest of it was shown.
    pub life: u32,
    segments: u32,
    pub detailed_segments: u32,
    inner_segments: u32,
}

/// `changed` must have the segments of each row together, from left to right.
pub fn measure(reader: &ScreenReader, changed: &[Segment], motion: Option<Motion>) -> Vec<Loss> {
    let ScreenReader { shown, reference, unread, times, .. } = reader;
    let is_lost = |it: &&Segment| {
        unread.get(**it).frame > 0
            && segment::has_ink(it.pixels(reference))
            && !motion.is_some_and(|motion| it.is_found(reference, shown, motion.offset))
            && !segment::is_fading_in(it.pixels(reference), it.pixels(shown))
    };
    let lost = Vec::from_iter(changed.iter().filter(is_lost));
    if lost.is_empty() {
        return Vec::new();
    }
    let mut tiles = vec![Loss { life: u32::MAX, ..Loss::default() }; unread.tile_count()];
    for run in lost.chunk_by(|a, b| a.y == b.y && a.column + 1 == b.column) {
        for (at, &&segment) in run.iter().enumerate() {
            let tile = unread.tile_of(segment);
            let loss = &mut tiles[tile];
            loss.tile = tile;
            loss.life = loss.life.min(times.frame() + 1 - unread.get(segment).frame);
            loss.segments += 1;
            loss.detailed_segments += u32::from(segment::is_detailed(segment.pixels(reference)));
            loss.inner_segments += u32::from(at > 0 && at + 1 < run.len());
        }
    }
    tiles.retain(|loss| loss.segments >= MIN_TILE_SEGMENTS);
    tiles
}

pub fn is_more_than_a_pointer<'a>(losses: impl Iterator<Item = &'a Loss> + Clone) -> bool {
    losses.clone().map(|it| it.inner_segments).sum::<u32>() >= MIN_INNER_SEGMENTS
        || losses.filter(|it| it.life > 1).map(|it| it.segments).sum::<u32>() >= MIN_WORD_SEGMENTS
}
