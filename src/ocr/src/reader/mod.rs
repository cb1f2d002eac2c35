//! Follows one screen from frame to frame, and reads each thing that it shows once.
//!
//! Comparing pixels costs a thousandth of what the networks do. So every frame is compared, and reading is
//! put off for as long as nothing is lost by that:
//!
//! 1. Each frame comes as a [`patch`]. Its changed [`segment`]s are [`unread`], unless [`motion`] has
//!    brought them from a place that was read. The known [`lines`] are followed by their pixels.
//! 2. What is unread is read when the screen rests, or has been waiting for a quarter of a second.
//! 3. If a frame is about to replace unread text, the frame before it is read first.
//!
//! So a scroll costs only its new lines, and the steps of a fade or a pointer's path cost nothing.
//! [`activity`] keeps video and animations from taking all the time.

mod activity;
mod lines;
mod loss;
mod motion;
mod patch;
mod segment;
mod unread;

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use activity::{Allowance, Kind, TileActivity};
use base::clock::Timestamp;
use image::GrayImage;
use lines::{Lines, Pointer, Search};
use loss::Loss;
use motion::Motion;
pub use patch::Patch;
use picture::{Luma, Planes, dimensions};
use protocol::{Rect, Size};
use segment::Segment;
pub use segment::is_on_plain_background;
use tokio_util::sync::CancellationToken;
use unread::{Appearance, FrameNumber, TILE, Unread};

use crate::engine::Engine;
pub use crate::engine::ReadCost;
use crate::{Ocr, OcrError, OcrPage};

/// An animation that runs at half the frame rate rests for less than this.
const REST_TIME: Duration = Duration::from_millis(60);
const MAX_DELAY: Duration = Duration::from_millis(250);
/// Three small letters have this many.
const MIN_DETAILED_SEGMENTS: u32 = 8;
const MIN_PAGE_TILES: usize = 12;
/// After some rounds of this many frames without a scroll, motion is sought only once in each.
const MAX_MOTIONLESS_FRAMES: u32 = 5;
/// Nothing stays unread for more frames than this, unless it is in a video.
const REMEMBERED_FRAMES: usize = 512;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Effort {
    /// Text that is replaced at every frame is read only now and then.
    Live,
    Exhaustive,
}

/// What a screen showed in one frame.
pub struct Reading {
    pub at: Timestamp,
    /// This is `None` if the text is as it was at the last reading.
    pub page: Option<OcrPage>,
    /// The [lines](crate::Track::line) that have gone, each with the time of the first frame without it.
    pub gone: Vec<(u64, Timestamp)>,
    /// All the text of the frames since the last reading is on that one's page or on this one's.
    pub is_complete: bool,
}

pub struct ScreenReader {
    engine: Engine,
    effort: Effort,
    shown: GrayImage,
    /// Each segment as it was when it last changed, so that a slow fade adds up to a change.
    reference: GrayImage,
    times: FrameTimes,
    unread: Unread,
    lines: Lines,
    tiles: Vec<TileActivity>,
    allowance: Allowance,
    /// The times of the first and the last change since the last reading.
    changes: Option<[Timestamp; 2]>,
    has_missed_text: bool,
    is_scrolling: bool,
    /// The number of frames in a row that changed much without a scroll.
    motionless_frames: u32,
}

/// The times of the latest frames.
#[derive(Default)]
struct FrameTimes {
    count: FrameNumber,
    latest: VecDeque<Timestamp>,
}

impl ScreenReader {
    pub fn new(ocr: &Ocr, effort: Effort) -> Self {
        Self {
            engine: Engine::new(Arc::clone(&ocr.0)),
            effort,
            shown: GrayImage::default(),
            reference: GrayImage::default(),
            times: FrameTimes::default(),
            unread: Unread::default(),
            lines: Lines::default(),
            tiles: Vec::new(),
            allowance: Allowance::default(),
            changes: None,
            has_missed_text: false,
            is_scrolling: false,
            motionless_frames: 0,
        }
    }

    /// Takes the next frame. Returns a reading of the frame before, if this one replaces unread text. After
    /// an error, the reader must not be used again.
    pub fn push(
        &mut self,
        mut patch: Patch,
        at: Timestamp,
        cancel: &CancellationToken,
    ) -> Result<Option<Reading>, OcrError> {
        if !self.can_follow(&patch) {
            let reading = self.has_unread().then(|| self.read(cancel)).transpose()?;
            self.start_over(patch, at);
            return Ok(reading);
        }
        let (changed, motion) = self.compare(&mut patch);
        let losses = loss::measure(self, &changed, motion);
        patch.swap_with(&mut self.shown);
        let reading = self
            .is_worth_saving(&losses, motion.is_some_and(|it| it.is_scroll), at)
            .then(|| self.read(cancel))
            .transpose()?;
        patch.swap_with(&mut self.shown);
        losses.iter().for_each(|loss| self.tiles[loss.tile].record_loss(loss.life, at));
        self.advance(&patch, &changed, motion, at);
        Ok(reading)
    }

    pub fn has_unread(&self) -> bool {
        self.changes.is_some()
    }

    /// Returns whether it is time to [`read`](Self::read), if the screen has not changed again by `now`.
    pub fn is_due(&self, now: Timestamp) -> bool {
        self.changes
            .is_some_and(|[first, last]| now - last >= REST_TIME && last >= first || now - first >= MAX_DELAY)
    }

    /// Makes the next reading have a page, even if the text is as it was.
    pub fn repeat_page(&mut self) {
        self.lines.have_changed = true;
    }

    /// Reads the frame that was pushed last.
    pub fn read(&mut self, cancel: &CancellationToken) -> Result<Reading, OcrError> {
        let at = self.times.now();
        let mut scope = vec![false; self.tiles.len()];
        let kinds = Vec::from_iter(self.unread.tiles().map(|tile| (tile, self.kind_of_unread(tile, at))));
        let tiles = |kind| kinds.iter().filter(move |it| it.1 == kind).map(|it| it.0);
        let spends =
            self.allowance.is_left(at) && tiles(Kind::Sparse).chain(tiles(Kind::Churning)).next().is_some();
        self.has_missed_text |= !spends && self.is_much_text(tiles(Kind::Churning));
        let least = if spends { Kind::Sparse } else { Kind::Text };
        for tile in kinds.iter().filter(|it| it.1 >= least).map(|it| it.0) {
            // The end of a line has too few edges to stand out from a video.
            let near = self.unread.tile_area(tile).expanded(TILE, dimensions(&self.shown));
            self.unread.tiles_in(near).for_each(|tile| scope[tile] = true);
        }
        (0..scope.len()).for_each(|tile| scope[tile] |= !self.unread.has_tile(tile));
        let last_line = self.lines.last_id();
        let work_before = self.engine.work;
        self.read_tiles(&scope, Pointer::SeenThrough, cancel)?;
        if spends {
            self.allowance.spend(self.engine.work - work_before, self.lines.words_after(last_line), at);
        }
        let is_complete = !std::mem::take(&mut self.has_missed_text);
        // What was passed over is looked at again after the longest delay, and not when the screen rests.
        self.changes = self.unread.tiles().next().map(|_| [at + Duration::from_nanos(1), at]);
        let page = std::mem::take(&mut self.lines.have_changed).then(|| self.page(None));
        Ok(Reading { at, page, gone: std::mem::take(&mut self.lines.gone), is_complete })
    }

    /// Reads all of a picture that need not follow the last one closely, and marks what is selected. After
    /// an error, the reader must not be used again.
    pub fn read_picture(
        &mut self,
        picture: &Planes,
        cancel: &CancellationToken,
    ) -> Result<(OcrPage, ReadCost), OcrError> {
        let mut patch = Patch::whole(&picture.luma);
        if self.can_follow(&patch) {
            let (changed, motion) = self.compare(&mut patch);
            self.advance(&patch, &changed, motion, Timestamp::now());
        } else {
            self.start_over(patch, Timestamp::now());
        }
        let cost = self.read_tiles(&vec![true; self.tiles.len()], Pointer::Read, cancel)?;
        self.lines.gone.clear();
        Ok((self.page(Some(picture)), cost))
    }

    fn can_follow(&self, patch: &Patch) -> bool {
        patch.size == dimensions(&self.shown) && patch.size.width >= segment::WIDTH
    }

    fn start_over(&mut self, mut patch: Patch, at: Timestamp) {
        let Size { width, height } = patch.size;
        self.lines.end_all(&self.engine, at);
        self.lines.have_changed = true;
        self.shown = GrayImage::new(width, height);
        patch.swap_with(&mut self.shown);
        self.reference = self.shown.clone();
        self.times.push(at);
        self.unread = Unread::new(patch.size);
        self.unread.mark(patch.size.to_rect(), Appearance { frame: self.times.frame(), has_scrolled: false });
        self.tiles = vec![TileActivity::default(); self.unread.tile_count()];
        self.changes = Some([at; 2]);
    }

    /// Shows the patch, and returns the segments that it changes.
    fn compare(&mut self, patch: &mut Patch) -> (Vec<Segment>, Option<Motion>) {
        patch.swap_with(&mut self.shown);
        let Self { shown, reference, unread, .. } = &*self;
        let mut changed = Vec::new();
        for part in &patch.parts {
            changed.extend(
                unread
                    .segments_in(part.area)
                    .filter(|it| segment::differ(it.pixels(reference), it.pixels(shown))),
            );
        }
        let is_sought = self.motionless_frames < 4 * MAX_MOTIONLESS_FRAMES
            || self.motionless_frames.is_multiple_of(MAX_MOTIONLESS_FRAMES);
        let may_move = changed.len() >= motion::MIN_SEGMENTS;
        let motion = (may_move && is_sought).then(|| motion::estimate(reference, shown, &changed)).flatten();
        self.motionless_frames = if may_move && motion.is_none_or(|it| it.offset[0] != 0) {
            self.motionless_frames + 1
        } else {
            0
        };
        (changed, motion)
    }

    /// Makes the frame that is shown the current one.
    fn advance(&mut self, patch: &Patch, changed: &[Segment], motion: Option<Motion>, at: Timestamp) {
        self.times.push(at);
        if changed.is_empty() {
            return;
        }
        self.is_scrolling = motion.is_some_and(|it| it.is_scroll);
        let Self { shown, reference, unread, times, .. } = self;
        let new = Appearance { frame: times.frame(), has_scrolled: false };
        let appearance = |segment: &Segment| {
            let Some(Motion { offset: [right, down], is_scroll, .. }) = motion else { return new };
            if !segment.is_found(shown, reference, [-right, -down]) {
                return new;
            }
            let x = (segment.column * segment::WIDTH).saturating_add_signed(-right);
            let source =
                Rect { x, y: segment.y.saturating_add_signed(-down), width: segment::WIDTH, height: 1 };
            let earlier = unread.segments_in(source).map(|it| unread.get(it)).max().unwrap_or(new);
            Appearance { has_scrolled: is_scroll, ..earlier }
        };
        let appearances = Vec::from_iter(changed.iter().map(appearance));
        let mut touched = vec![false; self.tiles.len()];
        for (&segment, appearance) in changed.iter().zip(appearances) {
            unread.set(segment, appearance);
            touched[unread.tile_of(segment)] = true;
        }
        for (tile, _) in self.tiles.iter_mut().zip(&touched).filter(|(_, is_touched)| **is_touched) {
            tile.record_change(times.frame(), at);
        }
        let search = Search { luma: shown, unread, times, scope: &touched };
        self.lines.follow(search, reference, motion, &self.engine);
        changed.iter().for_each(|segment| segment.copy(shown, reference));
        for video in patch.parts.iter().filter(|part| part.is_video) {
            unread.clear(video.area);
        }
        self.changes = Some([self.changes.map_or(at, |[first, _]| first.min(at)), at]);
    }

    /// Returns whether the frame has to be read before the next replaces it.
    fn is_worth_saving(&mut self, losses: &[Loss], has_scrolled: bool, at: Timestamp) -> bool {
        let losses = losses.iter().filter(|it| it.may_be_text(&self.shown, &self.unread));
        let kinds =
            Vec::from_iter(losses.map(|it| (it, self.kind(it.tile, it.life, it.detailed_segments, at))));
        let least = if self.allowance.is_left(at) { Kind::Sparse } else { Kind::Text };
        let wanted = kinds.iter().filter(|it| it.1 >= least).map(|it| it.0);
        // In a video, small things keep coming and going. A message holds still, and a line scrolls away.
        let is_all_wanted = least == Kind::Sparse || has_scrolled || wanted.clone().count() >= MIN_PAGE_TILES;
        let has_held_still = |it: &&Loss| self.tiles[it.tile].changed_in < self.times.frame();
        let is_worth_it =
            loss::is_more_than_a_pointer(wanted.filter(|it| is_all_wanted || has_held_still(it)));
        let churning = kinds.iter().filter(|it| it.1 == Kind::Churning).map(|it| it.0.tile);
        self.has_missed_text |= !is_worth_it && self.is_much_text(churning);
        is_worth_it
    }

    fn read_tiles(
        &mut self,
        scope: &[bool],
        pointer: Pointer,
        cancel: &CancellationToken,
    ) -> Result<ReadCost, OcrError> {
        let Self { shown, unread, times, .. } = self;
        let cost = self.lines.read(
            Search { luma: shown, unread, times, scope },
            pointer,
            &mut self.engine,
            cancel,
        )?;
        let mut has_text = vec![false; scope.len()];
        self.lines.text_areas().flat_map(|area| unread.tiles_in(area)).for_each(|tile| has_text[tile] = true);
        for tile in Vec::from_iter(unread.tiles().filter(|&tile| scope[tile])) {
            // A texture has more edges than any text, which must not pass for it.
            let area = unread.tile_area(tile);
            let edges = || {
                if is_on_plain_background(&Luma::from(&*shown).crop(area)) {
                    edge_count(shown, area)
                } else {
                    0
                }
            };
            self.tiles[tile].record_search(has_text[tile], edges);
            unread.clear_tile(tile);
        }
        Ok(cost)
    }

    /// Returns whether passing over these tiles may lose more than the value of a counter.
    fn is_much_text(&self, tiles: impl Iterator<Item = usize>) -> bool {
        tiles.filter(|&tile| self.tiles[tile].had_text()).count() >= MIN_PAGE_TILES
    }

    fn kind_of_unread(&self, tile: usize, now: Timestamp) -> Kind {
        let near = self.unread.tiles_in(self.unread.tile_area(tile).expanded(TILE, dimensions(&self.shown)));
        let is_fresh = now - self.tiles[tile].changed_at < REST_TIME;
        if !near.into_iter().any(|it| (it == tile || is_fresh) && self.tiles[it].is_restless(now)) {
            return Kind::Text;
        }
        let unread =
            self.unread.segments_in(self.unread.tile_area(tile)).filter(|it| self.unread.get(*it).frame > 0);
        let detailed = unread.filter(|it| segment::is_detailed(it.pixels(&self.shown)));
        let mut frames = Vec::from_iter(detailed.map(|it| self.unread.get(it).frame));
        frames.sort_unstable();
        let life = frames.get(frames.len() / 2).map_or(1, |frame| self.times.frame() + 1 - frame);
        // What a scroll has just brought in is going to stay.
        self.kind(tile, if self.is_scrolling { u32::MAX } else { life }, frames.len() as u32, now)
    }

    /// Judges content of a tile that has been shown for `life` frames.
    fn kind(&self, tile: usize, life: u32, detailed_segments: u32, now: Timestamp) -> Kind {
        let activity = &self.tiles[tile];
        let area = self.unread.tile_area(tile);
        let is_texture =
            || activity.is_restless(now) && !is_on_plain_background(&Luma::from(&self.shown).crop(area));
        if activity.is_pictorial(now, || edge_count(&self.shown, area)) {
            Kind::Pictorial
        } else if detailed_segments < MIN_DETAILED_SEGMENTS || is_texture() {
            Kind::Sparse
        } else if self.effort == Effort::Live && activity.is_churning(life, now) {
            Kind::Churning
        } else {
            Kind::Text
        }
    }

    fn page(&self, colours: Option<&Planes>) -> OcrPage {
        OcrPage::from_lines(&self.lines.words(dimensions(&self.shown)), &self.shown, colours)
    }
}

impl FrameTimes {
    fn push(&mut self, at: Timestamp) {
        self.count += 1;
        self.latest.truncate(REMEMBERED_FRAMES - 1);
        self.latest.push_front(at);
    }

    fn frame(&self) -> FrameNumber {
        self.count
    }

    fn now(&self) -> Timestamp {
        self.of(self.count)
    }

    fn of(&self, frame: FrameNumber) -> Timestamp {
        self.latest.get((self.count - frame) as usize).or(self.latest.back()).copied().unwrap_or_default()
    }
}

fn edge_count(luma: &GrayImage, area: Rect) -> u32 {
    let rows = luma.chunks_exact(luma.width() as usize).skip(area.y as usize).take(area.height as usize);
    rows.step_by(2).map(|row| segment::edge_count(&row[area.x as usize..area.right() as usize])).sum()
}
