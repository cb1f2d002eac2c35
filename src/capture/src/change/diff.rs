//! Compares two frames, each reduced to the mean luma of small cells.
//!
//! The index compares a frame only with its neighbour. This compares any two, such as those before and after
//! an action.

use picture::Luma;
use protocol::{Rect, Size};

const CELL_SIDE: usize = 8;
/// Capture noise moves the mean of a cell by less than this.
const MIN_LUMA_DELTA: u8 = 10;
/// Changed cells within this distance are merged, as the words of a line should be.
const MERGE_DISTANCE: Size = Size { width: 24, height: 8 };
/// A caret, a pointer and the last digits of a clock are smaller than this in both dimensions.
const MIN_NOTABLE_PIXELS: u32 = 40;
/// More changed regions than this are merged into one.
const MAX_REGIONS: usize = 64;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct LumaGrid {
    pub size: Size,
    cells: Vec<u8>,
}

impl LumaGrid {
    pub fn from_luma(luma: &Luma<'_>) -> Self {
        let columns = luma.width.div_ceil(CELL_SIDE);
        let mut row = vec![0; columns * CELL_SIDE];
        let mut cells = Vec::new();
        for top in (0..luma.height).step_by(CELL_SIDE) {
            let mut sums = vec![0; columns];
            for y in top..top + CELL_SIDE {
                luma.copy_row(y, &mut row);
                for (sum, samples) in sums.iter_mut().zip(row.as_chunks::<CELL_SIDE>().0) {
                    *sum += samples.iter().map(|&sample| u16::from(sample)).sum::<u16>();
                }
            }
            cells.extend(sums.into_iter().map(|sum| (sum / (CELL_SIDE * CELL_SIDE) as u16) as u8));
        }
        Self { size: Size { width: luma.width as u32, height: luma.height as u32 }, cells }
    }

    /// Returns the changed regions outside `ignored`, largest first. A new size changes the whole frame.
    pub fn diff(&self, later: &Self, ignored: &[Rect]) -> Vec<Rect> {
        if self.size != later.size {
            return vec![later.size.to_rect()];
        }
        let side = CELL_SIDE as u32;
        let mut regions = Vec::<Rect>::new();
        let columns = self.size.width.div_ceil(side);
        let cells = (0..)
            .zip(self.cells.iter().zip(&later.cells))
            .filter(|(_, (a, b))| a.abs_diff(**b) >= MIN_LUMA_DELTA);
        for (at, _) in cells {
            let cell = Rect { x: at % columns * side, y: at / columns * side, width: side, height: side };
            if !ignored.iter().any(|area| area.intersects(cell)) {
                cell.intersection(self.size.to_rect()).merge_into(&mut regions, MERGE_DISTANCE, self.size);
            }
            if regions.len() > MAX_REGIONS {
                regions = Vec::from_iter(regions.into_iter().reduce(Rect::union));
            }
        }
        regions.sort_by_key(|region| std::cmp::Reverse(region.size().area()));
        regions
    }
}

pub fn is_notable(change: &Rect) -> bool {
    change.width.max(change.height) >= MIN_NOTABLE_PIXELS
}

#[cfg(test)]
mod tests {
    use super::*;

    fn grid_with(areas: &[Rect]) -> LumaGrid {
        let pixel = |at: u32| Rect { x: at % 404, y: at / 404, width: 1, height: 1 };
        let level =
            |at| if areas.iter().any(|area| area.intersects(pixel(at))) { 200 } else { 20 + (at % 7) as u8 };
        let samples: Vec<_> = (0..404 * 203).map(level).collect();
        LumaGrid::from_luma(&Luma { samples: &samples, width: 404, height: 203, stride: 404, step: 1 })
    }

    #[test]
    fn neighbours_join_a_caret_is_not_notable_and_ignored_areas_do_not_count() {
        let area = |x, y, width, height| Rect { x, y, width, height };
        let words = [area(16, 16, 32, 16), area(64, 16, 32, 16)];
        let caret = area(402, 185, 2, 18);
        let changes = grid_with(&[]).diff(&grid_with(&[words[0], words[1], caret]), &[]);
        assert_eq!(changes, [area(16, 16, 80, 16), area(400, 184, 4, 19)]);
        assert_eq!(changes.iter().map(is_notable).collect::<Vec<_>>(), [true, false]);
        assert_eq!(grid_with(&[]).diff(&grid_with(&words), &[area(0, 0, 120, 40)]), []);
    }
}
