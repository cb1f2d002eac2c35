//! Finds the known lines in a new frame, by their pixels.

use image::GrayImage;
use protocol::Rect;

use super::{Lines, Search, TrackedLine};
use crate::engine::Engine;
use crate::known_line::{KnownLine, Offset};
use crate::reader::motion::Motion;
use crate::reader::segment;
use crate::reader::unread::{Appearance, Unread};

/// A line whose pixels correlate less than this with those in its place has gone.
const MIN_CORRELATION: f32 = 0.55;

impl Lines {
    /// Looks for each line in a new frame. `search.scope` has the tiles that changed from `previous`.
    pub fn follow(
        &mut self,
        search: Search<'_>,
        previous: &GrayImage,
        motion: Option<Motion>,
        engine: &Engine,
    ) {
        let Search { luma, unread, times, scope } = search;
        let now = Appearance { frame: times.frame(), has_scrolled: motion.is_some_and(|it| it.is_scroll) };
        let mut intact = Vec::new();
        let mut moved_in = Vec::new();
        for mut line in std::mem::take(&mut self.tracked) {
            let area = line.known.area();
            let motion = motion.filter(|it| {
                it.region.y < area.bottom() + area.height && area.y < it.region.bottom() + area.height
            });
            if motion.is_none() && !unread.tiles_in(area).any(|tile| scope[tile]) {
                self.tracked.push(line);
                continue;
            }
            let moved = motion.map(|it| line.known.moved(it.offset));
            let found = locate(&line.known, moved, motion.map_or(0, |it| it.noise), luma);
            if found.as_ref().is_none_or(|it| it.has_moved) {
                // Ink that is still there belongs to another line, which happens to begin the same.
                for left in unread.segments_in(line.known.line().core()) {
                    if segment::has_ink(left.pixels(luma))
                        && !segment::differ(left.pixels(previous), left.pixels(luma))
                        && unread.get(left).frame == 0
                    {
                        unread.set(left, now);
                    }
                }
            }
            if let Some(motion) = motion.filter(|_| found.as_ref().is_none_or(|it| !it.has_moved)) {
                mark_copies(&line.known, motion.offset, previous, luma, unread, now);
            }
            let Some(Found { known, has_moved, is_intact }) = found else {
                self.end(line, engine, times.now());
                continue;
            };
            line.is_damaged = !is_intact || known.may_show_more();
            line.is_put_off &= line.is_damaged;
            line.track.has_scrolled |= has_moved && now.has_scrolled;
            self.have_changed |= has_moved;
            moved_in.extend((has_moved && is_intact).then(|| (line.track.line, known.line().area())));
            if line.is_damaged
                && has_moved
                && !line.known.has_moved()
                && (known.may_show_more() || !known.is_clipped(luma))
            {
                // It was read while an edge cut it, and must not leave before it has been read whole.
                unread.mark(known.line().core(), Appearance { frame: times.frame() - 1, ..now });
            } else if !line.is_damaged || !known.may_show_more() && known.likeness(luma).is_dimmed() {
                intact.push(known.area());
            }
            self.tracked.push(TrackedLine { known, ..line });
        }
        intact.into_iter().for_each(|area| unread.clear(area));
        // A line that has left seems to stay, if another like it has moved into its place.
        let is_replaced = |it: &mut TrackedLine| {
            let core = it.known.line().core();
            moved_in.iter().all(|(id, _)| *id != it.track.line)
                && moved_in.iter().any(|(_, other)| core.fraction_inside(*other) > 0.5)
        };
        for line in Vec::from_iter(self.tracked.extract_if(.., is_replaced)) {
            self.end(line, engine, times.now());
        }
    }
}

/// Marks as unread what looks like a part of `line` moved by `offset`, although the line has not moved. It
/// belongs to another line with some of the same words.
fn mark_copies(
    line: &KnownLine,
    offset: Offset,
    previous: &GrayImage,
    luma: &GrayImage,
    unread: &mut Unread,
    now: Appearance,
) {
    let core = line.moved(offset).line().core();
    let back = offset.map(|it| -it);
    for top in unread.segments_in(Rect { height: 1, ..core }) {
        let column = Rect { height: core.height, ..top.area() };
        let is_copy = unread.segments_in(column).all(|it| it.is_found(luma, previous, back));
        if is_copy && core.y > 0 && unread.segments_in(column).any(|it| segment::has_ink(it.pixels(luma))) {
            unread.mark(column, now);
        }
    }
}

struct Found {
    known: KnownLine,
    has_moved: bool,
    is_intact: bool,
}

/// Finds a line where the motion has taken it, or else where it was.
fn locate(known: &KnownLine, moved: Option<KnownLine>, noise: u8, luma: &GrayImage) -> Option<Found> {
    let places = Vec::from_iter(moved.map(|it| (it, true)).into_iter().chain([(known.clone(), false)]));
    let intact = places.iter().find(|(it, _)| it.is_shown(luma));
    if let (None, [(moved, true), ..]) = (intact, &places[..])
        && let Some(known) = moved.distorted(luma, noise)
    {
        return Some(Found { known, has_moved: true, is_intact: true });
    }
    let (known, has_moved) = intact.or_else(|| {
        let scored = places.iter().map(|place| (place.0.likeness(luma).correlation, place));
        let (correlation, place) = scored.max_by(|a, b| a.0.total_cmp(&b.0))?;
        (correlation >= MIN_CORRELATION).then_some(place)
    })?;
    Some(Found { known: known.clone(), has_moved: *has_moved, is_intact: intact.is_some() })
}
