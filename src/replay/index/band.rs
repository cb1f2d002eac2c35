//! The pixel loops of the index, over one row of tiles at a time.
//!
//! They work on arrays of fixed length without branches, which the compiler turns into SSE2 or
//! NEON. A band is small enough to stay in the first-level cache, so the frame itself, which may
//! be uncached device memory, is read only once.

use super::{CELL_SIDE, CELLS_ACROSS, TILE_SIDE};
use crate::picture::Luma;

const ROWS_PER_CELL: usize = CELL_SIDE / 2;
const ROWS: usize = TILE_SIDE / 2;
pub const CELLS: usize = CELLS_ACROSS * CELLS_ACROSS;

/// The mean brightness of a tile's cells in reading order, padded to two vectors.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Cells(pub [u8; 32]);

impl Cells {
    pub fn differences(&self, other: &Self) -> [u8; 32] {
        std::array::from_fn(|cell| self.0[cell].abs_diff(other.0[cell]))
    }

    pub fn mean(&self) -> u8 {
        (self.0.iter().map(|&level| u32::from(level)).sum::<u32>() / CELLS as u32) as u8
    }

    /// The largest difference between two cells in the same place.
    pub fn distance(&self, other: &Self) -> u8 {
        self.differences(other).into_iter().fold(0, u8::max)
    }
}

/// Where brightness steps sharply from one pixel to the next: 1 up, 2 down, 0 elsewhere.
#[derive(Debug, Clone)]
pub struct Edges([[u8; TILE_SIDE]; ROWS]);

impl Default for Edges {
    fn default() -> Self {
        Self([[0; TILE_SIDE]; ROWS])
    }
}

impl Edges {
    pub fn count(&self) -> usize {
        // A lane counts to 50 at most, so lanes can stay one byte wide.
        let in_lanes = self.0.as_flattened().as_chunks::<16>().0.iter().fold([0u8; 16], |sums, codes| {
            std::array::from_fn(|lane| sums[lane].wrapping_add(codes[lane].min(1)))
        });
        in_lanes.into_iter().map(usize::from).sum()
    }

    /// Whether both show the same writing, whatever is behind it. Rows are judged one by one, so
    /// that a replaced line is not outvoted by the lines around it.
    pub fn spell_the_same(&self, other: &Self) -> bool {
        const WRITTEN_ROW: usize = 6;
        const SOME_WRITING: usize = 24;
        let (mut rewritten_rows, mut all_shared, mut all_edges) = (0, 0, 0);
        for (ours, theirs) in self.0.iter().zip(&other.0) {
            let count = |row: &[u8; TILE_SIDE]| usize::from(row.iter().map(|code| *code.min(&1)).sum::<u8>());
            let shared = count(&std::array::from_fn(|x| ours[x] & theirs[x]));
            let edges = count(ours).max(count(theirs));
            rewritten_rows += usize::from(edges >= WRITTEN_ROW && shared * 5 < edges * 2);
            if rewritten_rows == 2 {
                return false;
            }
            all_shared += shared;
            all_edges += edges;
        }
        all_shared >= SOME_WRITING && all_shared * 5 >= all_edges * 3
    }
}

pub struct Band {
    /// Every second row of pixels. Each has one pixel more, for the last tile's last edge.
    rows: [Vec<u8>; ROWS],
    cells: Vec<Cells>,
}

impl Band {
    pub fn new(tiles: usize) -> Self {
        Self {
            rows: std::array::from_fn(|_| vec![0; tiles * TILE_SIDE + 1]),
            cells: vec![Cells::default(); tiles],
        }
    }

    pub fn load(&mut self, luma: &Luma<'_>, top: usize) {
        for (n, row) in self.rows.iter_mut().enumerate() {
            luma.copy_row(top + 2 * n, row);
        }
        for (cell_row, rows) in self.rows.as_chunks::<ROWS_PER_CELL>().0.iter().enumerate() {
            let [a, b, c, d] = rows.each_ref().map(|row| row.as_chunks::<TILE_SIDE>().0);
            for ((((cells, a), b), c), d) in self.cells.iter_mut().zip(a).zip(b).zip(c).zip(d) {
                cells.0[cell_row * CELLS_ACROSS..][..CELLS_ACROSS].copy_from_slice(&means([a, b, c, d]));
            }
        }
    }

    pub fn cells(&self, tile: usize) -> &Cells {
        &self.cells[tile]
    }

    /// The steps of more than `sharpness` levels in one tile.
    pub fn edges(&self, tile: usize, sharpness: u8) -> Edges {
        let mut edges = Edges::default();
        for (codes, row) in edges.0.iter_mut().zip(&self.rows) {
            let pixels = &row[tile * TILE_SIDE..][..=TILE_SIDE];
            for (x, code) in codes.iter_mut().enumerate() {
                let (here, next) = (pixels[x], pixels[x + 1]);
                *code = u8::from(next.saturating_sub(here) > sharpness)
                    | u8::from(here.saturating_sub(next) > sharpness) << 1;
            }
        }
        edges
    }
}

/// The means of one row of a tile's cells.
fn means(rows: [&[u8; TILE_SIDE]; ROWS_PER_CELL]) -> [u8; CELLS_ACROSS] {
    std::array::from_fn(|cell| {
        let mut sum = 0;
        for row in rows {
            sum += row.as_chunks::<CELL_SIDE>().0[cell].iter().map(|&level| u32::from(level)).sum::<u32>();
        }
        (sum / (CELL_SIDE * ROWS_PER_CELL) as u32) as u8
    })
}
