//! Compares any two frames of a screen, without their pixels.

use base::clock::Timestamp;
use picture::Luma;
use protocol::Rect;

use crate::change::{CELL_SIDE, CELLS_ACROSS, CellMask, MIN_THRESHOLD, TILE_SIDE, TileState};
use crate::ring::DisplayMode;

/// A bar behind some text moves a tile's mean luma by this much, and a pointer over it by less.
const MIN_BACKDROP_DELTA: usize = 16;
const CELLS_PER_TILE: usize = CELLS_ACROSS * CELLS_ACROSS;

/// The state of each tile in one frame. It can be kept for longer than the ring keeps the frame.
#[derive(Debug, Clone)]
pub struct FrameIndex {
    pub at: Timestamp,
    pub mode: DisplayMode,
    pub states: Vec<TileState>,
}

/// The mean luma of each cell of each tile in one frame, which takes 32 kB at 1080p.
pub struct CellLumas(Vec<[u8; CELLS_PER_TILE]>);

impl CellLumas {
    /// Reads every second row, as the index does.
    pub fn measure(luma: &Luma<'_>) -> Self {
        let columns = luma.width.div_ceil(TILE_SIDE);
        let mut sums = vec![[0u16; CELLS_PER_TILE]; columns * luma.height.div_ceil(TILE_SIDE)];
        let mut row = vec![0; columns * TILE_SIDE];
        for y in (0..luma.height.next_multiple_of(TILE_SIDE)).step_by(2) {
            luma.copy_row(y, &mut row);
            for (x, pixels) in row.chunks_exact(CELL_SIDE).enumerate() {
                let tile = &mut sums[y / TILE_SIDE * columns + x / CELLS_ACROSS];
                let cell = y % TILE_SIDE / CELL_SIDE * CELLS_ACROSS + x % CELLS_ACROSS;
                tile[cell] += pixels.iter().map(|&it| u16::from(it)).sum::<u16>();
            }
        }
        let mean = |sum: u16| (2 * usize::from(sum) / (CELL_SIDE * CELL_SIDE)) as u8;
        Self(sums.into_iter().map(|tile| tile.map(mean)).collect())
    }

    /// Returns the cells of a tile that differ in `later`, a frame of the same size.
    pub fn changed_cells(&self, later: &Self, tile: usize) -> Option<CellMask> {
        let (old, new) = (self.0[tile], later.0[tile]);
        let cells = (0..CELLS_PER_TILE).filter(|&cell| old[cell].abs_diff(new[cell]) > MIN_THRESHOLD);
        let mask =
            |cell: usize| CellMask { columns: 1 << (cell % CELLS_ACROSS), rows: 1 << (cell / CELLS_ACROSS) };
        cells.map(mask).reduce(CellMask::union)
    }
}

impl FrameIndex {
    /// Returns the areas in which `later` differs. `lumas` are those of the two frames.
    ///
    /// The index tells a change from noise, but a tile's id depends on what it showed in between. So the cells
    /// have the last word, and a window that was closed and opened again is no change.
    pub fn changed_areas(&self, later: &Self, lumas: [&CellLumas; 2]) -> Vec<Rect> {
        if self.mode != later.mode {
            return vec![later.mode.size.to_rect()];
        }
        let changed_area = |tile: usize| {
            let [old_sum, new_sum] = lumas.map(|it| it.0[tile].into_iter().map(usize::from).sum::<usize>());
            let has_new_backdrop = old_sum.abs_diff(new_sum) >= MIN_BACKDROP_DELTA * CELLS_PER_TILE;
            let has_new_id = { self.states[tile].id } != { later.states[tile].id };
            let mask = lumas[0].changed_cells(lumas[1], tile).filter(|_| has_new_id || has_new_backdrop)?;
            Some(mask.area(tile as u16, self.mode.size))
        };
        (0..self.states.len()).filter_map(changed_area).collect()
    }
}

#[cfg(test)]
mod tests {
    use image::GrayImage;
    use protocol::Size;

    use super::*;

    #[test]
    fn only_the_cells_that_differ_count_whatever_came_between() {
        let mode = DisplayMode { size: Size { width: 80, height: 40 }, serial: 0 };
        let index = |id| {
            let states = vec![TileState { id, edge_count: 0 }; 2];
            FrameIndex { at: Timestamp::default(), mode, states }
        };
        let lit = |area: Rect| {
            let mut screen = GrayImage::new(80, 40);
            area.points().for_each(|at| screen[at].0[0] = 200);
            CellLumas::measure(&(&screen).into())
        };
        let (nothing, letter, bar) =
            (Rect::default(), Rect::from_edges(48, 8, 56, 24), Rect::from_edges(0, 0, 40, 16));
        let pointer = Rect::from_edges(8, 8, 16, 16);
        for (id, area, changed) in
            [(2, nothing, None), (2, letter, Some(letter)), (1, pointer, None), (1, bar, Some(bar))]
        {
            let areas = index(1).changed_areas(&index(id), [&lit(nothing), &lit(area)]);
            assert_eq!(areas, Vec::from_iter(changed), "{id}, {area:?}");
        }
    }
}
