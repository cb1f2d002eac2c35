//! Finds the changes that are as small as a caret, but last: a tick in a box, or a switch that has moved.

use std::collections::BTreeMap;
use std::time::Duration;

use base::clock::Timestamp;
use capture::change::CellMask;
use capture::{CaptureError, FrameIndex, FrameMeta};
use protocol::Rect;

use super::{Eyes, ScreenView};

/// No caret that blinks stays on or off for this long.
const LASTING: Duration = Duration::from_secs(1);
const WATCH_TIMEOUT: Duration = Duration::from_secs(5);

impl Eyes {
    /// Returns the areas, however small, that changed from `since` until `after` and then held still.
    /// It may watch them for a second. Clocks, countdowns and what was animated `before` do not count.
    pub async fn lasting_changes(
        &self,
        since: Timestamp,
        before: &ScreenView,
        after: &ScreenView,
    ) -> Result<Vec<Rect>, CaptureError> {
        let screen = self.replay.capture.named_or_first(None)?;
        let ignored = before.changing_by_itself(after, &before.animated);
        let mut lasting = Vec::new();
        let judge = || {
            let Some(pinned) = screen.peek(since.elapsed() + LASTING) else { return true };
            let first = pinned.frames_before(since).saturating_sub(1);
            let frames = (first + 1..=pinned.last_number()).map(|number| &pinned.frame(number).meta);
            let mut changes = changes_until(after.at(), &pinned.index(first), frames);
            changes.retain(|(area, _)| !ignored.iter().any(|it| it.intersects(*area)));
            let has_lasted = |(_, at): &&(Rect, Timestamp)| pinned.last().at - *at >= LASTING;
            lasting = changes.iter().filter(has_lasted).map(|(area, _)| *area).collect();
            lasting.len() == changes.len()
        };
        self.poll(WATCH_TIMEOUT, judge).await?;
        Ok(lasting)
    }
}

/// Returns the areas that differ from `start` and have not changed since `end`, each with its last change's time.
fn changes_until<'a>(
    end: Timestamp,
    start: &FrameIndex,
    frames: impl Iterator<Item = &'a FrameMeta>,
) -> Vec<(Rect, Timestamp)> {
    let mut tiles = BTreeMap::<u16, (CellMask, u16, Timestamp)>::new();
    for frame in frames.take_while(|frame| frame.mode == start.mode) {
        for change in &frame.changes {
            let tile = tiles.entry(change.tile).or_default();
            *tile = (tile.0.union(change.mask), change.state.id, frame.at);
        }
    }
    tiles.retain(|&tile, &mut (_, id, at)| at <= end && id != start.states[usize::from(tile)].id);
    tiles.into_iter().map(|(tile, (mask, _, at))| (mask.area(tile, start.mode.size), at)).collect()
}

#[cfg(test)]
mod tests {
    use capture::DisplayMode;
    use capture::change::Indexer;
    use image::GrayImage;
    use protocol::Size;

    use super::*;

    const MARK: Rect = Rect { x: 48, y: 8, width: 8, height: 8 };

    /// Plays two seconds at ten frames a second, and returns what had changed after the first 0.7.
    fn changed(is_shown: impl Fn(u32) -> bool) -> Vec<Rect> {
        let mode = DisplayMode { size: Size { width: 80, height: 40 }, serial: 0 };
        let (mut indexer, period) = (Indexer::new(80, 40), Duration::from_millis(100));
        let frames = Vec::from_iter((0..20).map(|number| {
            let mut screen = GrayImage::new(80, 40);
            MARK.points().filter(|_| is_shown(number)).for_each(|at| screen[at].0[0] = 220);
            let changes = indexer.index(&(&screen).into());
            FrameMeta { at: Timestamp::default() + period * number, period, mode, changes }
        }));
        let states = frames[0].changes.iter().map(|it| it.state).collect();
        let start = FrameIndex { at: frames[0].at, mode, states };
        changes_until(frames[7].at, &start, frames[1..].iter()).into_iter().map(|(area, _)| area).collect()
    }

    #[test]
    fn a_tick_that_comes_or_goes_lasts_and_a_caret_or_a_flash_does_not() {
        assert_eq!(changed(|frame| frame > 1), [MARK]);
        assert_eq!(changed(|frame| frame < 2), [MARK]);
        assert_eq!(changed(|frame| frame / 5 % 2 == 1), []);
        assert_eq!(changed(|frame| (2..4).contains(&frame)), []);
    }
}
