//! Pins the frame that a screen shows now. An older frame never stands in for it.

use std::sync::Arc;
use std::time::Duration;

use base::evidence::DenyCheck;
use base::privacy::CaptureEpoch;
use devices::media::RawFrame;
use devices::video::FaultKind;
use ocr::IncrementalReader;
use protocol::Rect;

use super::frame_reader::FrameReader;
use crate::CaptureError;
use crate::change::{MIN_TEXT_EDGES, TILE_SIDE};
use crate::pinned::PinnedFrames;
use crate::screen::{CaptureState, Screen};

/// A tile that changes this often in this time shows video or an animation, not a caret or a clock.
const MOTION_WINDOW: Duration = Duration::from_secs(2);
const MIN_ANIMATED_CHANGES: usize = 10;

pub struct LatestFrame {
    pub frame: RawFrame,
    /// The tiles that never hold still.
    pub animated: Vec<Rect>,
    /// The reader has cached what was read of this screen before.
    pub reader: IncrementalReader,
    pub deny_check: DenyCheck,
    /// The next privacy pause cancels this token.
    pub epoch: CaptureEpoch,
}

impl LatestFrame {
    pub(super) fn pin(
        screen: &Screen,
        frame_reader: &Arc<FrameReader>,
        epoch: CaptureEpoch,
    ) -> Result<Option<Self>, CaptureError> {
        match screen.pin(MOTION_WINDOW) {
            (CaptureState::Live, Some(pinned)) => {
                let frame = pinned.last().clone();
                let reader = frame_reader.latest_reader();
                let deny_check = frame_reader.deny_check(pinned.decodable(pinned.last_number()), &epoch);
                let animated = animated_tiles(&pinned).into_iter().map(|(tile, _)| tile).collect();
                Ok(Some(Self { frame, animated, reader, deny_check, epoch }))
            }
            (CaptureState::Fault(fault), _) if fault.kind == FaultKind::NoSignal => Ok(None),
            (state, _) => Err(CaptureError::no_frames(screen, &state)),
        }
    }
}

/// Returns whether most of the screen is animated and has no text.
pub(super) fn is_all_video(screen: &Screen) -> bool {
    let Some(pinned) = screen.peek(MOTION_WINDOW) else { return false };
    let animated = animated_tiles(&pinned);
    let without_text = animated.iter().filter(|(_, edge_count)| *edge_count < MIN_TEXT_EDGES).count();
    without_text * TILE_SIDE * TILE_SIDE * 2 > pinned.last().size().area() as usize
}

/// Returns the area and the latest edge count of each animated tile.
fn animated_tiles(pinned: &PinnedFrames) -> Vec<(Rect, u8)> {
    let Some(span) = pinned.mode_spans().pop() else { return Vec::new() };
    let mut tiles = vec![(0, 0); span.initial_states.len()];
    for change in span.changes.iter().copied().flatten() {
        let (changes, edge_count) = &mut tiles[usize::from(change.tile)];
        *changes += 1;
        *edge_count = change.state.edge_count;
    }
    let side = TILE_SIDE as u32;
    let columns = span.size.width.div_ceil(side);
    let area =
        |tile: u32| Rect { x: tile % columns * side, y: tile / columns * side, width: side, height: side };
    let animated = (0..).zip(tiles).filter(|&(_, (changes, _))| changes >= MIN_ANIMATED_CHANGES);
    animated.map(|(tile, (_, edge_count))| (area(tile), edge_count)).collect()
}
