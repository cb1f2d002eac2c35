//! Pins the frame that a screen shows now. An older frame never stands in for it.

use std::sync::Arc;
use std::time::Duration;

use base::blocking::{run_blocking, run_low_priority};
use base::evidence::DenyCheck;
use base::privacy::CaptureEpoch;
use devices::media::RawFrame;
use ocr::{Effort, Ocr, OcrPage, ReadCost, ScreenReader};
use parking_lot::Mutex;
use protocol::Rect;
use protocol::status::ScreenState;

use super::ScreenText;
use crate::CaptureError;
use crate::change::TILE_SIDE;
use crate::deny_list::SharedDenyList;
use crate::frame_index::{CellLumas, FrameIndex};
use crate::pinned::{DecodableFrame, PinnedFrames};
use crate::screen::{CaptureState, Screen};
use crate::verdict::Verdict;

/// A tile that changes this often in this time shows video or an animation, not a caret or a clock.
const MOTION_WINDOW: Duration = Duration::from_secs(2);
const MIN_ANIMATED_CHANGES: usize = 10;

pub struct LatestFrame {
    pub frame: RawFrame,
    pub index: FrameIndex,
    /// The tiles that never hold still.
    pub animated: Vec<Rect>,
    reader: SharedReader,
    in_ring: DecodableFrame,
    deny_list: SharedDenyList,
    pub deny_check: DenyCheck,
    /// The next privacy pause cancels this token.
    pub epoch: CaptureEpoch,
}

/// Reads a screen's latest frame, with its colours and every pixel, whenever someone asks. Most of its lines
/// come from the cache, where the stream has put them.
#[derive(Clone)]
pub(super) struct SharedReader {
    ocr: Ocr,
    /// The reader is taken out while it works, and is not put back after an error.
    reader: Arc<Mutex<Option<ScreenReader>>>,
    turn: Arc<tokio::sync::Mutex<()>>,
}

impl LatestFrame {
    /// Reads the frame, and marks what is selected. Dropping the future stops the work.
    ///
    /// This may find a denied phrase that the stream has passed over, so await `deny_check` afterwards.
    pub async fn read(&self) -> Result<(OcrPage, ReadCost), CaptureError> {
        let SharedReader { ocr, reader, turn } = self.reader.clone();
        let turn = turn.lock_owned().await;
        let cancel = self.epoch.child_token();
        let _cancel_on_drop = cancel.clone().drop_guard();
        let (frame, in_ring, list) = (self.frame.clone(), self.in_ring.clone(), self.deny_list.current());
        let read = move || {
            let _turn = turn;
            let taken = reader.lock().take();
            let mut taken = taken.unwrap_or_else(|| ScreenReader::new(&ocr, Effort::Exhaustive));
            let read = taken.read_picture(&frame.to_planes()?, &cancel)?;
            if let Some(phrase) = list.find_on(&read.0) {
                in_ring.frame().verdict.set(&list, &Verdict::Denied { phrase: phrase.into() });
            }
            *reader.lock() = (!cancel.is_cancelled()).then_some(taken);
            Ok(read)
        };
        self.epoch.run_until_cancelled(run_low_priority(read)).await.ok_or(CaptureError::Paused)??
    }

    pub async fn cell_lumas(&self) -> Result<CellLumas, CaptureError> {
        let frame = self.frame.clone();
        run_blocking(move || Ok(frame.read_luma(CellLumas::measure)?)).await
    }

    pub(super) fn pin(
        text: &ScreenText,
        screen: &Screen,
        reader: SharedReader,
        epoch: CaptureEpoch,
    ) -> Result<Option<Self>, CaptureError> {
        match screen.pin(MOTION_WINDOW) {
            (CaptureState::Live, Some(pinned)) => {
                let frame = pinned.last().clone();
                let in_ring = pinned.decodable(pinned.last_number());
                let deny_check = text.deny_check(&screen.name, in_ring.clone(), &epoch);
                let deny_list = text.deny_list.clone();
                let animated = animated_tiles(&pinned);
                let index = pinned.index(pinned.last_number());
                Ok(Some(Self { frame, index, animated, reader, in_ring, deny_list, deny_check, epoch }))
            }
            (CaptureState::Fault(fault), _) if fault.kind.state() == ScreenState::NoSignal => Ok(None),
            (state, _) => Err(CaptureError::no_frames(screen, &state)),
        }
    }
}

impl SharedReader {
    pub fn new(ocr: &Ocr) -> Self {
        Self { ocr: ocr.clone(), reader: Arc::default(), turn: Arc::default() }
    }

    pub fn forget(&self) {
        *self.reader.lock() = None;
    }
}

fn animated_tiles(pinned: &PinnedFrames) -> Vec<Rect> {
    let Some(span) = pinned.mode_spans().pop() else { return Vec::new() };
    let mut changes = vec![0; span.initial_states.len()];
    span.changes.iter().copied().flatten().for_each(|change| changes[usize::from(change.tile)] += 1);
    let side = TILE_SIDE as u32;
    let columns = span.size.width.div_ceil(side);
    let area =
        |tile: u32| Rect { x: tile % columns * side, y: tile / columns * side, width: side, height: side };
    (0..)
        .zip(changes)
        .filter(|(_, changes)| *changes >= MIN_ANIMATED_CHANGES)
        .map(|(tile, _)| area(tile))
        .collect()
}
