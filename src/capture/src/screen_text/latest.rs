//! What a screen shows at this moment. Nothing older can stand in for it.

use std::sync::Arc;
use std::time::Duration;

use base::evidence::Clearance;
use devices::media::RawFrame;
use devices::video::FaultKind;
use ocr::Reader;
use protocol::Rect;
use tokio_util::sync::CancellationToken;

use super::frame_reader::Lector;
use crate::ReplayError;
use crate::change::{TILE_SIDE, WRITTEN_INK};
use crate::pinned::Footage;
use crate::screen::{Screen, ScreenState};

/// A tile that changes this often in this time shows video or an animation, not a caret or a clock.
const RECENT: Duration = Duration::from_secs(2);
const RESTLESS_CHANGES: usize = 10;

pub struct Present {
    pub frame: RawFrame,
    /// The tiles that never hold still.
    pub restless: Vec<Rect>,
    /// It knows what was read of this screen before.
    pub reader: Reader,
    pub clearance: Clearance,
    /// Cancelled by the next privacy pause.
    pub period: CancellationToken,
}

impl Present {
    pub(super) fn of(
        screen: &Screen,
        lector: &Arc<Lector>,
        period: CancellationToken,
    ) -> Result<Option<Self>, ReplayError> {
        match screen.pin(RECENT) {
            (ScreenState::Live, Some(footage)) => {
                let (frame, reader) = (footage.last().clone(), lector.reader_of_present());
                let clearance = lector.clearance(footage.pick(footage.last_number()), &period);
                let restless = moving_tiles(&footage).into_iter().map(|(tile, _)| tile).collect();
                Ok(Some(Self { frame, restless, reader, clearance, period }))
            }
            (ScreenState::Fault(fault), _) if fault.kind == FaultKind::NoSignal => Ok(None),
            (state, _) => Err(ReplayError::NoPictures(format!("screen '{}' is {state}", screen.name))),
        }
    }
}

/// Whether most of the screen moves, and little of that is writing.
pub(super) fn is_all_video(screen: &Screen) -> bool {
    let Some(footage) = screen.peek(RECENT) else { return false };
    let moving = moving_tiles(&footage);
    let unwritten = moving.iter().filter(|(_, ink)| *ink < WRITTEN_INK).count();
    unwritten * TILE_SIDE * TILE_SIDE * 2 > footage.last().size().area() as usize
}

/// Each with its latest ink.
fn moving_tiles(footage: &Footage) -> Vec<(Rect, u8)> {
    let Some(run) = footage.runs().pop() else { return Vec::new() };
    let mut tiles = vec![(0, 0); run.opening.len()];
    for change in run.changes.iter().copied().flatten() {
        let (changes, ink) = &mut tiles[usize::from(change.tile)];
        (*changes, *ink) = (*changes + 1, change.look.ink);
    }
    let side = TILE_SIDE as u32;
    let columns = run.size.width.div_ceil(side);
    let area =
        |tile: u32| Rect { x: tile % columns * side, y: tile / columns * side, width: side, height: side };
    let moving = (0..).zip(tiles).filter(|&(_, (changes, _))| changes >= RESTLESS_CHANGES);
    moving.map(|(tile, (_, ink))| (area(tile), ink)).collect()
}
