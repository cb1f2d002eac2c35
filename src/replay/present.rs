//! What a screen shows at this moment. Nothing older can stand in for it.

use std::collections::HashMap;
use std::time::Duration;

use tokio_util::sync::CancellationToken;

use super::ReplayError;
use super::footage::Footage;
use super::index::TILE_SIDE;
use super::screen::{Screen, ScreenState};
use crate::device::video::{FaultKind, RawFrame};
use crate::picture::Rect;

/// A tile that changes this often in this time shows video or an animation, not a caret or a clock.
const RECENT: Duration = Duration::from_secs(2);
const RESTLESS_CHANGES: usize = 10;

pub struct Present {
    pub frame: RawFrame,
    /// The tiles that never hold still.
    pub restless: Vec<Rect>,
    /// Cancelled by the next privacy pause.
    pub period: CancellationToken,
}

impl Present {
    pub(super) fn of(screen: &Screen, period: CancellationToken) -> Result<Option<Self>, ReplayError> {
        match screen.pin(RECENT) {
            (ScreenState::Live, Some(footage)) => {
                Ok(Some(Self { frame: footage.last().clone(), restless: restless(&footage), period }))
            }
            (ScreenState::Fault(fault), _) if fault.kind == FaultKind::NoSignal => Ok(None),
            (state, _) => Err(ReplayError::NoPictures(format!("screen '{}' is {state}", screen.name))),
        }
    }
}

fn restless(footage: &Footage) -> Vec<Rect> {
    let Some(run) = footage.runs().pop() else { return Vec::new() };
    let mut counts = HashMap::<u32, usize>::new();
    run.changes
        .iter()
        .copied()
        .flatten()
        .for_each(|change| *counts.entry(change.tile.into()).or_default() += 1);
    let side = TILE_SIDE as u32;
    let columns = run.size.width.div_ceil(side);
    let area = |tile| Rect { x: tile % columns * side, y: tile / columns * side, width: side, height: side };
    counts.into_iter().filter(|&(_, count)| count >= RESTLESS_CHANGES).map(|(tile, _)| area(tile)).collect()
}
