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
//! The [`scope`] of each reading keeps video and animations from taking all the time.

mod activity;
mod frame_times;
mod lines;
mod loss;
mod motion;
mod patch;
mod scope;
mod segment;
mod turn_search;
mod unread;

use std::sync::Arc;
use std::time::Duration;

use activity::{Allowance, TileActivity};
use base::clock::Timestamp;
use frame_times::FrameTimes;
use image::GrayImage;
use lines::{Lines, Pointer, Search};
use motion::Motion;
pub use patch::Patch;
use picture::{Planes, dimensions};
use protocol::{Rect, Size};
use scope::{Reach, Scope};
use segment::Segment;
pub use segment::{has_lettering, is_on_plain_background};
use tokio_util::sync::CancellationToken;
use turn_search::TurnSearch;
use unread::{Appearance, Unread};

use crate::engine::Engine;
pub use crate::engine::ReadCost;
use crate::{Ocr, OcrError, OcrPage};

/// An animation that runs at half the frame rate rests for less than this.
const REST_TIME: Duration = Duration::from_millis(60);
const MAX_DELAY: Duration = Duration::from_millis(250);
/// After this many frames without a scroll, as in a video, motion is sought only once in as many, and
/// whenever half as much again changes as in the frame before.
const MAX_MOTIONLESS_FRAMES: u32 = 20;
/// A video plays if it covers more than one tile in this many. A spinner covers fewer.
const MIN_VIDEO_FRACTION: usize = 32;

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
    /// The reading that saves a frame is paid for from the allowance.
    is_charged: bool,
    is_scrolling: bool,
    /// This follows from the tiles, but is asked of each of them.
    shows_video: bool,
    /// The number of frames in a row that changed much without a scroll.
    motionless_frames: u32,
    /// The number of segments that the last frame changed.
    changed_segments: usize,
    turn_search: TurnSearch,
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
            is_charged: false,
            is_scrolling: false,
            shows_video: false,
            motionless_frames: 0,
            changed_segments: 0,
            turn_search: TurnSearch::default(),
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
            let reading = self.has_unread().then(|| self.read_all(cancel)).transpose()?;
            self.start_over(patch, at);
            return Ok(reading);
        }
        let (changed, motion) = self.compare(&mut patch);
        let losses = loss::measure(self, &changed, motion);
        let mut reading = None;
        if self.is_worth_saving(&losses, motion.is_some_and(|it| it.is_scroll), at) {
            patch.swap_with(&mut self.shown);
            reading = Some(self.read_within(Reach::Saving, cancel)?);
            patch.swap_with(&mut self.shown);
        }
        losses.iter().for_each(|loss| self.tiles[loss.tile].record_loss(loss.life, at));
        self.advance(&patch, &changed, motion, at);
        for part in &patch.parts {
            self.unread.tiles_in(part.area).for_each(|tile| self.tiles[tile].set_blanked(part.is_video));
        }
        self.shows_video =
            self.tiles.iter().filter(|it| it.is_blanked()).count() > self.tiles.len() / MIN_VIDEO_FRACTION;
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

    /// Reads the frame that was pushed last. What keeps changing may be left for a later reading.
    pub fn read(&mut self, cancel: &CancellationToken) -> Result<Reading, OcrError> {
        self.read_within(Reach::Timely, cancel)
    }

    /// Reads all the text of the frame that was pushed last, since someone waits for it or no other follows.
    pub fn read_all(&mut self, cancel: &CancellationToken) -> Result<Reading, OcrError> {
        self.read_within(Reach::All, cancel)
    }

    fn read_within(&mut self, reach: Reach, cancel: &CancellationToken) -> Result<Reading, OcrError> {
        let at = self.times.now();
        let Scope { tiles: scope, spends } = self.scope(reach);
        let pointer = if reach == Reach::Timely { Pointer::MayBeMoving } else { Pointer::SeenThrough };
        let last_line = self.lines.last_id();
        let work_before = self.engine.work;
        self.read_tiles(&scope, pointer, cancel)?;
        if spends {
            self.allowance.spend(self.engine.work - work_before, self.lines.words_after(last_line), at);
        }
        let page = std::mem::take(&mut self.lines.have_changed).then(|| self.page(None));
        let page = self.add_turned_text(page, reach, cancel)?;
        // A turned screen's frames are not followed, so one that came between two readings may be missed.
        let is_complete = !std::mem::take(&mut self.has_missed_text) && !self.turn_search.is_turned();
        // What was passed over is looked at again after the longest delay, and not when the screen rests.
        let has_more =
            self.unread.tiles().next().is_some() || self.lines.are_put_off() || self.turn_search.is_put_off();
        self.changes = has_more.then(|| [at + Duration::from_nanos(1), at]);
        Ok(Reading { at, page, gone: std::mem::take(&mut self.lines.gone), is_complete })
    }

    /// Reads all of a picture that need not follow the last one closely, and marks what is selected. After
    /// an error, the reader must not be used again.
    pub fn read_picture(
        &mut self,
        picture: &Planes,
        cancel: &CancellationToken,
    ) -> Result<(OcrPage, ReadCost), OcrError> {
        let cost = self.read_whole(&picture.luma, cancel)?;
        let page = self.add_turned_text(Some(self.page(Some(picture))), Reach::All, cancel)?;
        Ok((page.expect("a page that is given comes back"), cost))
    }

    fn read_whole(&mut self, luma: &GrayImage, cancel: &CancellationToken) -> Result<ReadCost, OcrError> {
        let mut patch = Patch::whole(luma);
        if self.can_follow(&patch) {
            let (changed, motion) = self.compare(&mut patch);
            self.advance(&patch, &changed, motion, Timestamp::now());
        } else {
            self.start_over(patch, Timestamp::now());
        }
        let cost = self.read_tiles(&vec![true; self.tiles.len()], Pointer::Read, cancel)?;
        self.lines.gone.clear();
        Ok(cost)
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
        self.shows_video = false;
        self.turn_search.start_over();
        self.changes = Some([at; 2]);
    }

    /// Shows the patch, and returns the segments that it changes.
    fn compare(&mut self, patch: &mut Patch) -> (Vec<Segment>, Option<Motion>) {
        patch.swap_with(&mut self.shown);
        let (shown, reference) = (&self.shown, &self.reference);
        let mut changed = Vec::new();
        for part in &patch.parts {
            segment::find_changed(reference, shown, part.area, &mut changed);
        }
        let is_sought = self.motionless_frames < MAX_MOTIONLESS_FRAMES
            || self.motionless_frames.is_multiple_of(MAX_MOTIONLESS_FRAMES)
            || 2 * changed.len() > 3 * self.changed_segments;
        self.changed_segments = changed.len();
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

    fn read_tiles(
        &mut self,
        scope: &[bool],
        pointer: Pointer,
        cancel: &CancellationToken,
    ) -> Result<ReadCost, OcrError> {
        let Self { shown, unread, times, .. } = self;
        self.turn_search.note_changed(unread.tiles().filter(|&tile| scope[tile]));
        let cost = self.lines.read(
            Search { luma: shown, unread, times, scope },
            pointer,
            &mut self.engine,
            cancel,
        )?;
        self.record_searches(scope);
        Ok(cost)
    }

    fn page(&self, colours: Option<&Planes>) -> OcrPage {
        OcrPage::from_lines(&self.lines.words(dimensions(&self.shown)), &self.shown, colours)
    }
}
