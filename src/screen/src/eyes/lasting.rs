//! Finds the changes that are as small as a caret, but last: a tick in a box, or a switch that has moved.

use std::collections::BTreeMap;
use std::time::Duration;

use base::clock::Timestamp;
use capture::{CaptureError, CellLumas, DisplayMode, FrameMeta};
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
        if before.index.mode != after.index.mode {
            return Ok(vec![after.size().to_rect()]);
        }
        let capture = &self.replay.capture;
        let ignored = before.changing_by_itself(after, &before.animated);
        let mut lasting = Vec::new();
        let judge = || {
            let frames = capture.frames_since(capture.first_screen(), since, |frame| frame.meta.clone());
            let mut changes =
                changes_until(after.at(), [&before.lumas, &after.lumas], after.index.mode, &frames);
            changes.retain(|(area, _)| !ignored.iter().any(|it| it.intersects(*area)));
            let has_lasted =
                |(_, at): &&(Rect, Timestamp)| frames.last().is_some_and(|last| last.at - *at >= LASTING);
            lasting = changes.iter().filter(has_lasted).map(|(area, _)| *area).collect();
            lasting.len() == changes.len()
        };
        self.poll(WATCH_TIMEOUT, judge).await?;
        Ok(lasting)
    }
}

/// Returns the areas that differ between the two `lumas`, and that `frames` change last before `end`, with that time.
///
/// A tile's id is no help here, since a tick hardly alters a tile that also holds its label.
fn changes_until(
    end: Timestamp,
    [before, after]: [&CellLumas; 2],
    mode: DisplayMode,
    frames: &[FrameMeta],
) -> Vec<(Rect, Timestamp)> {
    let frames = frames.iter().filter(|frame| frame.mode == mode);
    let last_changes =
        BTreeMap::from_iter(frames.flat_map(|frame| frame.changes.iter().map(|it| (it.tile, frame.at))));
    let settled = last_changes.into_iter().filter(|&(_, at)| at <= end);
    settled
        .filter_map(|(tile, at)| Some((before.changed_cells(after, tile.into())?.area(tile, mode.size), at)))
        .collect()
}

#[cfg(test)]
mod tests {
    use capture::change::Indexer;
    use image::GrayImage;
    use protocol::Size;

    use super::*;

    const MARK: Rect = Rect { x: 40, y: 8, width: 8, height: 8 };

    /// Plays two seconds at ten frames a second, and returns what had changed after the first 0.7.
    fn changed(is_shown: impl Fn(u32) -> bool) -> Vec<Rect> {
        let mode = DisplayMode { size: Size { width: 80, height: 40 }, serial: 0 };
        let screen = |number| {
            let is_label = |x: u32| x >= 52 && x % 4 < 2;
            let is_mark = |x, y| is_shown(number) && (42..47).contains(&x) && (10..15).contains(&y);
            GrayImage::from_fn(80, 40, |x, y| [if is_label(x) || is_mark(x, y) { 220 } else { 0 }].into())
        };
        let (mut indexer, period) = (Indexer::new(80, 40), Duration::from_millis(100));
        let frames = Vec::from_iter((0..20).map(|number| {
            let changes = indexer.index(&(&screen(number)).into());
            FrameMeta { at: Timestamp::default() + period * number, period, mode, changes }
        }));
        let lumas = [0, 7].map(|number| CellLumas::measure(&(&screen(number)).into()));
        changes_until(frames[7].at, lumas.each_ref(), mode, &frames[1..])
            .into_iter()
            .map(|(area, _)| area)
            .collect()
    }

    #[test]
    fn a_tick_beside_its_label_lasts_and_a_caret_or_a_flash_does_not() {
        assert_eq!(changed(|frame| frame > 1), [MARK]);
        assert_eq!(changed(|frame| frame < 2), [MARK]);
        assert_eq!(changed(|frame| frame / 5 % 2 == 1), []);
        assert_eq!(changed(|frame| (2..4).contains(&frame)), []);
    }
}
