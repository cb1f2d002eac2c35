//! Copies one row of tiles, a *band*, out of the frame.
//!
//! A band is small enough to stay in the first-level cache, so the frame itself, which may be
//! uncached device memory, is read only once.

use std::array::from_fn;

use picture::Luma;

use super::cells::Cells;
use super::edges::{Edges, READ_WIDTH};
use super::{CELL_SIDE, CELLS_ACROSS, CellRow, ROWS_PER_CELL, TILE_SIDE};

pub struct Band {
    /// The rows are a little longer than the tiles, for the last tile's edges.
    rows: [CellRow; CELLS_ACROSS],
    cells: Vec<Cells>,
}

impl Band {
    pub fn new(tiles: usize) -> Self {
        let overhang = READ_WIDTH - TILE_SIDE;
        Self {
            rows: from_fn(|_| from_fn(|_| vec![0; tiles * TILE_SIDE + overhang])),
            cells: vec![Cells::default(); tiles],
        }
    }

    pub fn load(&mut self, luma: &Luma<'_>, top: usize) {
        for (n, row) in self.rows.as_flattened_mut().iter_mut().enumerate() {
            luma.copy_row(top + 2 * n, row);
        }
        for (cell_row, rows) in self.rows.iter().enumerate() {
            average(rows, cell_row, &mut self.cells);
        }
    }

    pub fn cells(&self, tile: usize) -> &Cells {
        &self.cells[tile]
    }

    /// Finds the luma steps of more than `sharpness` levels in one tile.
    pub fn edges(&self, tile: usize, sharpness: u8) -> Edges {
        Edges::find(&self.rows, tile * TILE_SIDE, sharpness)
    }
}

/// Fills in one row of every tile's cells.
#[inline(never)]
fn average(rows: &CellRow, cell_row: usize, tiles: &mut [Cells]) {
    let [a, b, c, d] = rows;
    let [a, b, c, d] = [a.as_chunks().0, b.as_chunks().0, c.as_chunks().0, d.as_chunks().0];
    for ((((cells, a), b), c), d) in tiles.iter_mut().zip(a).zip(b).zip(c).zip(d) {
        for (cell, mean) in cells.0[cell_row * CELLS_ACROSS..][..CELLS_ACROSS].iter_mut().enumerate() {
            let sum = |row: &[u8; TILE_SIDE]| -> u32 {
                row.as_chunks::<CELL_SIDE>().0[cell].iter().map(|&level| u32::from(level)).sum()
            };
            *mean = ((sum(a) + sum(b) + sum(c) + sum(d)) / (CELL_SIDE * ROWS_PER_CELL) as u32) as u8;
        }
    }
}
