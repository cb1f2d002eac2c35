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
    #[inline]
    pub fn differences(&self, other: &Self) -> [u8; 32] {
        std::array::from_fn(|cell| self.0[cell].abs_diff(other.0[cell]))
    }

    pub fn mean(&self) -> u8 {
        (self.0.iter().map(|&level| u32::from(level)).sum::<u32>() / CELLS as u32) as u8
    }

    /// The largest difference between two cells in the same place.
    #[inline]
    pub fn distance(&self, other: &Self) -> u8 {
        self.differences(other).into_iter().fold(0, u8::max)
    }
}

/// Where brightness steps sharply from one pixel to the next: 1 up, 2 down, 0 elsewhere.
#[derive(Debug, Clone)]
pub struct Edges {
    codes: [[u8; TILE_SIDE]; ROWS],
    pub count: usize,
}

impl Default for Edges {
    fn default() -> Self {
        Self { codes: [[0; TILE_SIDE]; ROWS], count: 0 }
    }
}

impl Edges {
    /// How many are in both, and step the same way.
    fn count_shared(&self, other: &Self) -> usize {
        let [ours, theirs] = [self, other].map(|edges| edges.codes.as_flattened().as_chunks::<16>().0);
        // A lane counts to 50 at most, so lanes can stay one byte wide.
        let in_lanes = ours.iter().zip(theirs).fold([0u8; 16], |sums, (ours, theirs)| {
            std::array::from_fn(|lane| sums[lane].wrapping_add((ours[lane] & theirs[lane]).min(1)))
        });
        in_lanes.into_iter().map(usize::from).sum()
    }

    /// Whether both show the same writing, whatever is behind it. Rows are judged one by one, so
    /// that a replaced line is not outvoted by the lines around it.
    pub fn spell_the_same(&self, other: &Self) -> bool {
        const WRITTEN_ROW: usize = 6;
        const SOME_WRITING: usize = 24;
        let all_shared =
            if self.count.min(other.count) < SOME_WRITING { 0 } else { self.count_shared(other) };
        let shares_enough = |edges: usize| all_shared >= SOME_WRITING && all_shared * 5 >= edges * 3;
        // Most of video ends here, at a fraction of what the rows cost.
        if !shares_enough(self.count.max(other.count)) {
            return false;
        }
        let (mut rewritten_rows, mut all_edges) = (0, 0);
        for (ours, theirs) in self.codes.iter().zip(&other.codes) {
            let count = |row: &[u8; TILE_SIDE]| usize::from(row.iter().map(|code| *code.min(&1)).sum::<u8>());
            let shared = count(&std::array::from_fn(|x| ours[x] & theirs[x]));
            let edges = count(ours).max(count(theirs));
            rewritten_rows += usize::from(edges >= WRITTEN_ROW && shared * 5 < edges * 2);
            if rewritten_rows == 2 {
                return false;
            }
            all_edges += edges;
        }
        shares_enough(all_edges)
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
        // A row is two and a half vectors long, so the rows are first laid end to end.
        let [mut codes, mut rights] = [[[0; TILE_SIDE]; ROWS]; 2];
        for ((left, right), row) in codes.iter_mut().zip(&mut rights).zip(&self.rows) {
            let pixels = &row[tile * TILE_SIDE..][..=TILE_SIDE];
            left.copy_from_slice(&pixels[..TILE_SIDE]);
            right.copy_from_slice(&pixels[1..]);
        }
        for (code, &right) in codes.as_flattened_mut().iter_mut().zip(rights.as_flattened()) {
            let left = *code;
            *code = u8::from(right.saturating_sub(left) > sharpness)
                | u8::from(left.saturating_sub(right) > sharpness) << 1;
        }
        let mut edges = Edges { codes, count: 0 };
        edges.count = edges.count_shared(&edges);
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
