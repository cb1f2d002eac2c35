//! Finds where two pictures differ, finely enough for a dotted focus ring, which the change index can miss.

use image::GrayImage;
use picture::dimensions;
use protocol::{Rect, Size};

use super::grid::Grid;

const SIDE: usize = 4;
/// Noise cancels out in a cell's sum, and a faint line or a faint bar does not.
const MIN_SUM: u32 = 80;
/// One letter may replace another and leave the sum as it was.
const MIN_STEP: u8 = 48;

pub struct ChangedCells {
    cells: Grid<bool>,
    picture: Size,
}

impl ChangedCells {
    /// If the sizes differ, every cell has changed.
    pub fn between(before: &GrayImage, after: &GrayImage) -> Self {
        let picture = dimensions(after);
        let [width, height] = [picture.width, picture.height].map(|it| it.div_ceil(SIDE as u32));
        let is_resized = dimensions(before) != picture;
        let mut cells = Grid::from_fn(Size { width, height }, |_| is_resized);
        let stride = picture.width as usize;
        let bands = before.chunks(SIDE * stride).zip(after.chunks(SIDE * stride)).zip(cells.rows_mut());
        for ((old, new), row) in bands.filter(|((old, new), _)| !is_resized && old != new) {
            let mut sums = vec![0i16; stride];
            let mut steps = vec![0u8; stride];
            for (old, new) in old.chunks(stride).zip(new.chunks(stride)) {
                for (((sum, step), old), new) in sums.iter_mut().zip(&mut steps).zip(old).zip(new) {
                    *sum += i16::from(*new) - i16::from(*old);
                    *step = new.abs_diff(*old).max(*step);
                }
            }
            for ((cell, sums), steps) in row.iter_mut().zip(sums.chunks(SIDE)).zip(steps.chunks(SIDE)) {
                *cell = u32::from(sums.iter().sum::<i16>().unsigned_abs()) >= MIN_SUM
                    || steps.iter().any(|&step| step >= MIN_STEP);
            }
        }
        Self { cells, picture }
    }

    pub fn is_empty(&self) -> bool {
        !self.cells.values().contains(&true)
    }

    pub fn touches(&self, area: Rect) -> bool {
        let side = SIDE as u32;
        let (right, bottom) = (area.right().div_ceil(side), area.bottom().div_ceil(side));
        let cells = Rect::from_edges(area.x / side, area.y / side, right, bottom);
        cells.intersection(self.cells.size().to_rect()).points().any(|at| self.cells[at])
    }

    /// Counts the changed cells outside an area.
    pub fn count_outside(&self, area: Rect) -> usize {
        let side = SIDE as u32;
        let is_outside = |&(x, y): &(u32, u32)| {
            !area.intersects(Rect { x: x * side, y: y * side, width: side, height: side })
        };
        self.cells.size().to_rect().points().filter(|&at| self.cells[at]).filter(is_outside).count()
    }

    /// Returns the share of the picture that has changed.
    pub fn share(&self) -> f32 {
        let cells = self.cells.values();
        cells.iter().filter(|&&it| it).count() as f32 / cells.len() as f32
    }

    /// Returns the bounds of each group of cells that touch.
    pub fn regions(&self) -> Vec<Rect> {
        let in_pixels = |cells: Rect| {
            let [x, y, width, height] =
                [cells.x, cells.y, cells.width, cells.height].map(|it| it * SIDE as u32);
            Rect { x, y, width, height }.intersection(self.picture.to_rect())
        };
        self.cells.components(true, |_| 1).into_iter().map(in_pixels).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_faint_dotted_line_is_a_change_and_noise_is_none() {
        let mut random = fastrand::Rng::with_seed(3);
        let mut noisy = || GrayImage::from_fn(99, 41, |_, _| [240 + random.u8(..7)].into());
        let (before, mut after) = (noisy(), noisy());
        assert!(ChangedCells::between(&before, &after).is_empty());

        (20..80).filter(|x| x % 3 != 0).for_each(|x| after[(x, 9)].0 = [187]);
        assert_eq!(ChangedCells::between(&before, &after).regions(), [Rect::from_edges(20, 8, 80, 12)]);
    }
}
