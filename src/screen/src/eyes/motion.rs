//! Decides from the change index whether a frame shows activity. No IO happens here.
//!
//! A caret, a pointer, a spinner and a progress bar all change only a few cells in a frame. They differ over
//! time: a caret has two states, a pointer moves on and leaves the screen as it was, a spinner stays in its
//! place and goes through several states, and the steps of a bar add up.

use std::collections::{HashSet, VecDeque};
use std::time::Duration;

use base::clock::Timestamp;
use capture::change::{CellMask, TileChange, is_notable, merge_areas};
use capture::{DisplayMode, FrameIndex, FrameMeta};
use protocol::Rect;

/// A pointer's old and new places together fit a square of this side, unless they are apart.
const POINTER_REACH: u32 = 80;
const MAX_SPINNER_WINDOW: Duration = Duration::from_secs(2);
const MIN_SPINNER_WINDOW: Duration = Duration::from_millis(600);
const MIN_SPINNER_STATES: usize = 3;
/// No caret changes this often in a second, unless it fades.
const MAX_BLINK_RATE: f32 = 8.0;
/// This is one cell of the index.
const CARET_WIDTH: u32 = 8;

pub struct Motion {
    pub mode: DisplayMode,
    tiles: Vec<Tile>,
    spinner_window: Duration,
    /// The small changes within the spinner's window, oldest first.
    recent: VecDeque<Step>,
    /// The times of the last activity, and of the last return of a tile to an earlier state.
    restarted_at: Timestamp,
    restored_at: Option<Timestamp>,
}

/// How a tile has changed since the last activity.
#[derive(Clone, Copy)]
struct Tile {
    first_id: u16,
    id: u16,
    mask: CellMask,
}

struct Step {
    at: Timestamp,
    area: Rect,
    change: TileChange,
}

impl Motion {
    /// `length` is the stillness that is waited for. A spinner must be recognised within it.
    pub fn new(index: &FrameIndex, length: Duration) -> Self {
        let tile = |id| Tile { first_id: id, id, mask: CellMask::default() };
        Self {
            mode: index.mode,
            tiles: index.states.iter().map(|state| tile(state.id)).collect(),
            spinner_window: length.clamp(MIN_SPINNER_WINDOW, MAX_SPINNER_WINDOW),
            recent: VecDeque::new(),
            restarted_at: index.at,
            restored_at: None,
        }
    }

    /// Takes the next frame of the same mode, and returns whether it is active where `counts` says so.
    pub fn is_active(&mut self, frame: &FrameMeta, counts: impl Fn(Rect) -> bool) -> bool {
        let (at, size) = (frame.at, self.mode.size);
        let mut steps = Vec::new();
        for &change in &frame.changes {
            let area = change.mask.area(change.tile, size);
            let tile = &mut self.tiles[usize::from(change.tile)];
            let earlier_id = std::mem::replace(&mut tile.id, change.state.id);
            if counts(area) {
                self.restored_at = is_older(tile.id, earlier_id).then_some(at).or(self.restored_at);
                tile.mask = tile.mask.union(change.mask);
                steps.push(Step { at, area, change });
            }
            if tile.id == tile.first_id {
                tile.mask = CellMask::default();
            }
        }
        if steps.is_empty() {
            return false;
        }
        let is_large = merge_areas(steps.iter().map(|it| it.area), size).iter().any(exceeds_pointer);
        while self.recent.pop_front_if(|step| is_large || at - step.at > self.spinner_window).is_some() {}
        self.recent.extend(steps.into_iter().filter(|_| !is_large));
        let is_active = is_large || self.has_added_up() || self.has_spinner(at);
        if is_active {
            self.restarted_at = at;
            self.tiles
                .iter_mut()
                .for_each(|it| *it = Tile { first_id: it.id, id: it.id, mask: CellMask::default() });
        }
        is_active
    }

    fn has_added_up(&self) -> bool {
        let size = self.mode.size;
        let is_new = |tile: &Tile| is_older(tile.first_id, tile.id) && tile.mask != CellMask::default();
        let areas =
            (0..).zip(&self.tiles).filter(|(_, it)| is_new(it)).map(|(at, it)| it.mask.area(at, size));
        // A mask has all of a pointer's path through its tile, so a moving pointer looks larger than it is.
        let may_be_pointer = self.restored_at.is_some_and(|at| at + MAX_SPINNER_WINDOW >= self.restarted_at);
        merge_areas(areas, size).iter().any(if may_be_pointer { exceeds_pointer } else { is_notable })
    }

    fn has_spinner(&self, now: Timestamp) -> bool {
        let places = merge_areas(self.recent.iter().map(|step| step.area), self.mode.size);
        places.into_iter().filter(|place| !exceeds_pointer(place)).any(|place| {
            let steps = Vec::from_iter(self.recent.iter().filter(|step| step.area.intersects(place)));
            let (early, late) =
                steps.split_at(steps.partition_point(|it| now - it.at > self.spinner_window / 2));
            let centre =
                |steps: &[&Step]| steps.iter().map(|it| it.area).reduce(Rect::union).map(Rect::centre);
            let stays = centre(early).zip(centre(late)).is_some_and(|(early, late)| {
                early[0].abs_diff(late[0]).max(early[1].abs_diff(late[1])) < CARET_WIDTH
            });
            stays && late.last().is_some_and(|last| last.at == now) && self.has_many_states(&steps, place)
        })
    }

    fn has_many_states(&self, steps: &[&Step], place: Rect) -> bool {
        // A thin caret that fades has many states, but only two shapes.
        let is_thin = place.width.min(place.height) <= CARET_WIDTH;
        let state = |it: &TileChange| if is_thin { u16::from(it.state.edge_count / 4) } else { it.state.id };
        let frames = steps.chunk_by(|a, b| a.at == b.at);
        let states = Vec::from_iter(
            frames.map(|steps| Vec::from_iter(steps.iter().map(|it| (it.change.tile, state(&it.change))))),
        );
        let is_fast = !is_thin && states.len() as f32 > MAX_BLINK_RATE * self.spinner_window.as_secs_f32();
        is_fast
            || states.len() > MIN_SPINNER_STATES
                && HashSet::<&Vec<_>>::from_iter(&states).len() >= MIN_SPINNER_STATES
    }
}

/// A tile's ids count up and wrap around.
fn is_older(id: u16, other: u16) -> bool {
    id.wrapping_sub(other).cast_signed() < 0
}

fn exceeds_pointer(region: &Rect) -> bool {
    region.width.max(region.height) > POINTER_REACH
}

#[cfg(test)]
mod tests {
    use capture::change::Indexer;
    use image::GrayImage;
    use protocol::Size;

    use super::*;

    /// Plays six seconds of boxes at 20 frames a second. Returns whether the last three had activity.
    fn is_active(boxes: impl Fn(u32) -> Vec<[u32; 4]>) -> bool {
        let mode = DisplayMode { size: Size { width: 640, height: 120 }, serial: 0 };
        let mut indexer = Indexer::new(640, 120);
        let mut frames = (0..120).map(|number| {
            let mut screen = GrayImage::new(640, 120);
            for [x, y, width, height] in boxes(number) {
                Rect { x, y, width, height }.points().for_each(|at| screen[at].0[0] = 220);
            }
            let period = Duration::from_millis(50);
            FrameMeta {
                at: Timestamp::default() + period * number,
                period,
                mode,
                changes: indexer.index(&(&screen).into()),
            }
        });
        let first = frames.next().unwrap();
        let index =
            FrameIndex { at: first.at, mode, states: first.changes.iter().map(|it| it.state).collect() };
        let mut motion = Motion::new(&index, Duration::from_secs(3));
        Vec::from_iter(frames.map(|frame| motion.is_active(&frame, |_| true)))[60..].contains(&true)
    }

    #[test]
    fn a_caret_and_a_pointer_are_still() {
        for width in [2, 10] {
            assert!(!is_active(|frame| Vec::from_iter((frame / 6 % 2 == 0).then_some([75, 30, width, 18]))));
        }
        for speed in [2, 3, 5] {
            assert!(!is_active(|frame| vec![[frame * speed, 30 + frame / 3, 12, 19]]), "{speed}");
        }
    }

    #[test]
    fn a_spinner_a_slow_bar_and_a_window_are_activity() {
        let dots = [[70, 30], [82, 30], [82, 42], [70, 42]];
        for pace in [1, 5] {
            assert!(is_active(|frame| Vec::from_iter(
                [dots[(frame / pace % 4) as usize]].map(|[x, y]| [x, y, 6, 6])
            )));
        }
        assert!(is_active(|frame| vec![[20, 50, frame, 12]]));
        assert!(is_active(|frame| Vec::from_iter((frame < 90).then_some([100, 10, 200, 100]))));
    }
}
