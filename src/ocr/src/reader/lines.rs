//! Follows the lines that have been read from frame to frame, and reads what has changed among them.

use std::ops::Range;

use base::clock::Timestamp;
use image::GrayImage;
use picture::dimensions;
use protocol::{Rect, Size};
use tokio_util::sync::CancellationToken;

use super::unread::{Appearance, Unread};
use super::{FrameTimes, Motion, segment};
use crate::OcrError;
use crate::detection::{LineSearch, merge_segments};
use crate::engine::{Engine, ReadCost};
use crate::known_line::{KnownLine, Offset};
use crate::line::TextLine;
use crate::word::{Track, Word};

/// A line whose pixels correlate less than this with those in its place has gone.
const MIN_CORRELATION: f32 = 0.55;
/// A word within this many cap heights of a change is read again, since the change may belong to it.
const CHANGE_REACH: f32 = 1.6;

#[derive(Default)]
pub struct Lines {
    tracked: Vec<TrackedLine>,
    last_id: u64,
    /// The lines that have gone since the last reading, each with the time of the first frame without it.
    pub gone: Vec<(u64, Timestamp)>,
    /// A line has come, gone, moved or changed since the last reading.
    pub have_changed: bool,
}

struct TrackedLine {
    known: KnownLine,
    track: Track,
    /// Some of its pixels have changed since it was read.
    is_damaged: bool,
}

/// Says what becomes of a line with something small on top of it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Pointer {
    /// The line stays as it was read.
    SeenThrough,
    /// The line is read again, since no changed letter may pass for a pointer.
    Read,
}

/// What a reading works on.
pub struct Search<'a> {
    pub luma: &'a GrayImage,
    pub unread: &'a mut Unread,
    pub times: &'a FrameTimes,
    /// Says of each tile whether it is to be read.
    pub scope: &'a [bool],
}

impl Lines {
    pub fn words(&self, picture: Size) -> Vec<Vec<Word>> {
        let words =
            |it: &TrackedLine| it.known.words(picture).map(|word| Word { track: it.track, ..word }).collect();
        self.tracked.iter().map(words).collect()
    }

    pub fn text_areas(&self) -> impl Iterator<Item = Rect> {
        self.tracked.iter().filter(|it| it.known.sure_words() > 0).map(|it| it.known.line().area())
    }

    pub fn last_id(&self) -> u64 {
        self.last_id
    }

    /// Counts the sure words of the lines that are newer than that one.
    pub fn words_after(&self, id: u64) -> usize {
        self.tracked.iter().filter(|it| it.track.line > id).map(|it| it.known.sure_words()).sum()
    }

    pub fn end_all(&mut self, engine: &Engine, at: Timestamp) {
        for line in std::mem::take(&mut self.tracked) {
            self.end(line, engine, at);
        }
    }

    fn end(&mut self, line: TrackedLine, engine: &Engine, at: Timestamp) {
        engine.shared.cache.lock().insert(line.known);
        self.gone.push((line.track.line, at));
        self.have_changed = true;
    }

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

    /// Reads the damaged lines and the unread text within the scope.
    pub fn read(
        &mut self,
        mut search: Search<'_>,
        pointer: Pointer,
        engine: &mut Engine,
        cancel: &CancellationToken,
    ) -> Result<ReadCost, OcrError> {
        let luma = search.luma;
        let mut stale =
            Vec::from_iter(self.take_stale(&search, &pointer).into_iter().map(|it| it.split(&mut search)));
        let returned = self.take_back_from_cache(&search, &mut stale, engine);
        let tiles = Vec::from_iter(search.unread.tiles().filter(|&tile| search.scope[tile]));
        let known = Vec::from_iter(self.known().chain(&returned).map(KnownLine::area));
        let mut finder = LineSearch::new(luma, search.unread.cells_to_search(luma, &tiles, &known));
        while !finder.is_done() {
            check(cancel)?;
            engine.advance(&mut finder)?;
        }
        for known in returned {
            self.add(known, &mut stale, &search);
        }
        let mut segments = finder.into_lines();
        segments.retain(|found| self.make_room(*found, &mut stale, dimensions(luma)));
        segments.extend(stale.iter().flat_map(|it| &it.parts));
        let mut found = merge_segments(segments);
        found.sort_by(|a, b| a.baseline.total_cmp(&b.baseline));
        let mut cost = ReadCost::Cached;
        for line in found {
            check(cancel)?;
            let kept = stale.iter().flat_map(|it| &it.words).filter(|word| word.area.intersects(line.core()));
            let mut kept = Vec::from_iter(kept.cloned());
            kept.sort_by_key(|word| word.area.x);
            let (known, line_cost) = engine.read(luma, line, kept)?;
            cost = cost.max(line_cost);
            self.add(known, &mut stale, &search);
        }
        for StaleLine { line, changed_at, has_successor, .. } in stale {
            if has_successor {
                engine.shared.cache.lock().insert(line.known);
            } else {
                self.end(line, engine, changed_at);
            }
        }
        Ok(cost)
    }

    fn known(&self) -> impl Iterator<Item = &KnownLine> {
        self.tracked.iter().map(|it| &it.known)
    }

    /// Removes the damaged lines that have to be read again.
    fn take_stale(&mut self, search: &Search<'_>, pointer: &Pointer) -> Vec<TrackedLine> {
        let Search { luma, unread, scope, .. } = search;
        let stale = self.tracked.extract_if(.., |TrackedLine { known, is_damaged, .. }| {
            if !*is_damaged || !unread.tiles_in(known.area()).any(|tile| scope[tile]) {
                return false;
            }
            *is_damaged = false;
            let is_hidden = |columns: &Range<u32>| {
                known.is_clipped(luma)
                    || *pointer == Pointer::SeenThrough && known.is_under_pointer(luma, columns)
            };
            known.may_show_more() || known.changed_columns(luma).is_some_and(|columns| !is_hidden(&columns))
        });
        stale.collect()
    }

    /// Returns the cached lines that are back in their places, as after a switch of windows.
    fn take_back_from_cache(
        &self,
        search: &Search<'_>,
        stale: &mut [StaleLine],
        engine: &Engine,
    ) -> Vec<KnownLine> {
        let Search { luma, unread, scope, .. } = search;
        let is_unread = |core: Rect| unread.tiles_in(core).any(|tile| scope[tile] && unread.has_tile(tile));
        let mut shown = engine.shared.cache.lock().shown_in_place(luma, is_unread);
        shown.sort_by_key(|it| std::cmp::Reverse(it.area().width));
        let mut returned = Vec::<KnownLine>::new();
        for line in shown {
            let core = line.line().core();
            let is_inside = |part: &TextLine| part.core().fraction_inside(line.area()) > 0.99;
            let fits =
                |it: &StaleLine| it.parts.iter().all(|part| is_inside(part) || !part.core().intersects(core));
            if stale.iter().all(fits)
                && !self.known().chain(&returned).any(|it| it.line().core().intersects(core))
            {
                for it in stale.iter_mut() {
                    it.parts.retain(|part| !is_inside(part));
                    it.words.retain(|word| !word.area.intersects(core));
                }
                returned.push(line);
            }
        }
        engine.count_recalled(returned.len());
        returned
    }

    /// Returns whether `found` is new. If it extends an intact line, that one joins the stale.
    fn make_room(&mut self, found: TextLine, stale: &mut Vec<StaleLine>, picture: Size) -> bool {
        let overlaps = |it: &TrackedLine| it.known.line().core().intersects(found.core());
        let mut lines = self.tracked.iter().filter(|it| overlaps(it)).map(|it| it.known.line());
        let covered: f32 = lines.clone().map(|it| found.within(it.left..it.right).width()).sum();
        if covered > 0.0
            && (found.width() - covered < 2.0 * found.cap_height || !lines.all(|it| it.adjoins(found)))
        {
            return false;
        }
        stale.extend(self.tracked.extract_if(.., |it| overlaps(it)).map(|line| StaleLine {
            words: line.known.words(picture).collect(),
            parts: vec![line.known.line()],
            changed_at: line.track.since,
            has_successor: false,
            line,
        }));
        true
    }

    /// Adds a line that has just been read. It continues a stale line in the same place, if there is one.
    fn add(&mut self, known: KnownLine, stale: &mut [StaleLine], search: &Search<'_>) {
        let core = known.line().core();
        let appearance = search.unread.appearance(core);
        let since = appearance.map_or(search.times.now(), |it| search.times.of(it.frame));
        let earlier = stale.iter_mut().find(|it| it.line.known.line().core().intersects(core));
        let track = match earlier {
            Some(earlier) => {
                earlier.has_successor = true;
                let track = earlier.line.track;
                if earlier.line.known.reads_as(&known) {
                    track
                } else {
                    Track { since: since.max(track.since), ..track }
                }
            }
            None => {
                self.last_id += 1;
                Track {
                    line: self.last_id,
                    since,
                    has_scrolled: appearance.is_some_and(|it| it.has_scrolled),
                }
            }
        };
        self.tracked.push(TrackedLine { known, track, is_damaged: false });
        self.have_changed = true;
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

/// A line that is being read again.
struct StaleLine {
    line: TrackedLine,
    /// The words that are still as they were, and the parts of the line that hold them.
    words: Vec<Word>,
    parts: Vec<TextLine>,
    changed_at: Timestamp,
    has_successor: bool,
}

impl TrackedLine {
    /// Keeps the words at both ends that have not changed, and marks the rest as unread.
    fn split(self, Search { luma, unread, times, .. }: &mut Search<'_>) -> StaleLine {
        let line = self.known.line();
        let reach = (CHANGE_REACH * line.cap_height) as u32;
        let changed = self
            .known
            .changed_columns(luma)
            .filter(|_| !self.known.may_show_more())
            .unwrap_or(0..luma.width());
        let words = || self.known.words(dimensions(luma));
        let before = Vec::from_iter(words().filter(|word| word.area.right() + reach < changed.start));
        let after = Vec::from_iter(words().filter(|word| word.area.x > changed.end + reach));
        let left = before.last().map(|word| word.area.right());
        let right = after.first().map(|word| word.area.x);
        let parts = [
            left.map(|x| line.within(f32::MIN..x as f32 + line.cap_height)),
            right.map(|x| line.within(x as f32 - line.cap_height..f32::MAX)),
        ];
        let area = self.known.area();
        let area =
            Rect::from_edges(left.unwrap_or(area.x), area.y, right.unwrap_or(area.right()), area.bottom());
        let now = Appearance { frame: times.frame(), has_scrolled: self.track.has_scrolled };
        let appearance = unread.appearance(area).unwrap_or(now);
        unread.mark(area, appearance);
        StaleLine {
            line: self,
            words: [before, after].concat(),
            parts: parts.into_iter().flatten().collect(),
            changed_at: times.of(appearance.frame),
            has_successor: false,
        }
    }
}

fn check(cancel: &CancellationToken) -> Result<(), OcrError> {
    if cancel.is_cancelled() { Err(OcrError::Cancelled) } else { Ok(()) }
}
