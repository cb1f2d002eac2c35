//! Detects text in a tile by its edges: sharp luma steps from one pixel to the next.

use super::{CELLS_ACROSS, CellRow, ROWS_PER_CELL, TILE_SIDE};

const VECTOR_BYTES: usize = 16;
/// The width of a tile, rounded up to whole vectors.
const LANES: usize = TILE_SIDE.next_multiple_of(VECTOR_BYTES);
/// The number of pixels that are read from each row, starting at the tile's left side.
pub const READ_WIDTH: usize = LANES + 1;

/// Holds two bits, a step up and a step down, for each pixel row in each column of a row of cells.
type StepBits = [u8; LANES];

#[derive(Debug, Clone)]
pub struct Edges {
    steps: [StepBits; CELLS_ACROSS],
    pub count: usize,
}

impl Default for Edges {
    fn default() -> Self {
        Self { steps: [[0; LANES]; CELLS_ACROSS], count: 0 }
    }
}

impl Edges {
    /// Finds the steps of more than `sharpness` levels in the tile that begins at `left`.
    pub fn find(rows: &[CellRow; CELLS_ACROSS], left: usize, sharpness: u8) -> Self {
        let mut edges = Self::default();
        for (rows, steps) in rows.iter().zip(&mut edges.steps) {
            find_steps(rows, left, sharpness, steps);
        }
        edges.count = edges.count_shared(&edges);
        edges
    }

    /// Counts the edges that both tiles have, with the same direction.
    #[inline(never)]
    fn count_shared(&self, other: &Self) -> usize {
        // A lane counts to 60 at most, so lanes can stay one byte wide.
        let mut sums = [0u8; VECTOR_BYTES];
        for (ours, theirs) in self.vectors().iter().zip(other.vectors()) {
            for lane in 0..VECTOR_BYTES {
                sums[lane] += (ours[lane] & theirs[lane]).count_ones() as u8;
            }
        }
        sums.into_iter().map(u32::from).sum::<u32>() as usize
    }

    fn vectors(&self) -> &[[u8; VECTOR_BYTES]] {
        self.steps.as_flattened().as_chunks().0
    }

    /// Returns whether both tiles show the same text, whatever is behind it. Rows are compared one by
    /// one, so that a replaced line is not outvoted by the lines around it.
    pub fn is_same_text(&self, other: &Self) -> bool {
        const MIN_ROW_EDGES: usize = 6;
        const MIN_SHARED_EDGES: usize = 24;
        let all_shared =
            if self.count.min(other.count) < MIN_SHARED_EDGES { 0 } else { self.count_shared(other) };
        let shares_enough = |edges: usize| all_shared >= MIN_SHARED_EDGES && all_shared * 5 >= edges * 3;
        // Most video is rejected here, at a fraction of the cost of comparing rows.
        if !shares_enough(self.count.max(other.count)) {
            return false;
        }
        let mut rewritten_rows = 0;
        let mut all_edges = 0;
        for (ours, theirs) in self.steps.iter().zip(&other.steps) {
            for row in 0..ROWS_PER_CELL {
                let shared = count_in_row(ours, theirs, row);
                let edges = count_in_row(ours, ours, row).max(count_in_row(theirs, theirs, row));
                rewritten_rows += usize::from(edges >= MIN_ROW_EDGES && shared * 5 < edges * 2);
                if rewritten_rows == 2 {
                    return false;
                }
                all_edges += edges;
            }
        }
        shares_enough(all_edges)
    }
}

#[inline(never)]
fn find_steps(rows: &CellRow, left: usize, sharpness: u8, steps: &mut StepBits) {
    let [a, b, c, d] = rows;
    let rows = [
        &a[left..][..READ_WIDTH],
        &b[left..][..READ_WIDTH],
        &c[left..][..READ_WIDTH],
        &d[left..][..READ_WIDTH],
    ];
    for (x, bits) in steps.iter_mut().enumerate() {
        *bits = 0;
        for (n, row) in rows.iter().enumerate() {
            let rises = |from: usize, to: usize| u8::from(row[to] > row[from].saturating_add(sharpness));
            *bits |= rises(x, x + 1) << (2 * n) | rises(x + 1, x) << (2 * n + 1);
        }
    }
    steps[TILE_SIDE..].fill(0);
}

/// Counts the steps that both tiles have in one row of pixels.
#[inline(never)]
fn count_in_row(ours: &StepBits, theirs: &StepBits, row: usize) -> usize {
    let bits = 0b11 << (2 * row);
    ours.iter().zip(theirs).map(|(ours, theirs)| (ours & theirs & bits).min(1)).sum::<u8>().into()
}
