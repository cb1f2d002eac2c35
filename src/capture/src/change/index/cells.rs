//! Summarises a tile as the mean luma of each of its cells.

use super::{CELLS_ACROSS, CellMask};

const CELLS: usize = CELLS_ACROSS * CELLS_ACROSS;
const LANES: usize = 32;

/// The mean brightness of a tile's cells in reading order, padded with zeros to two vectors.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Cells(pub [u8; LANES]);

impl Cells {
    #[inline(never)]
    pub fn mean(&self) -> u8 {
        (self.0.iter().map(|&level| u32::from(level)).sum::<u32>() / CELLS as u32) as u8
    }

    /// Returns the largest difference between two corresponding cells.
    #[inline(never)]
    pub fn distance(&self, other: &Self) -> u8 {
        self.0.iter().zip(&other.0).map(|(ours, theirs)| ours.abs_diff(*theirs)).fold(0, u8::max)
    }

    /// Returns the mask of the cells that differ by more than `threshold`.
    pub fn changed_cells(&self, other: &Self, threshold: u8) -> CellMask {
        let (mut columns, mut rows) = ([0; LANES], [0; LANES]);
        for cell in 0..CELLS {
            (columns[cell], rows[cell]) = (1 << (cell % CELLS_ACROSS), 1 << (cell / CELLS_ACROSS));
        }
        CellMask {
            columns: self.bits_of_moved(other, threshold, &columns),
            rows: self.bits_of_moved(other, threshold, &rows),
        }
    }

    /// Returns the union of the `bits` of the cells that differ.
    #[inline(never)]
    fn bits_of_moved(&self, other: &Self, threshold: u8, bits: &[u8; LANES]) -> u8 {
        let has_moved = |cell: usize| self.0[cell].abs_diff(other.0[cell]) > threshold;
        (0..LANES).fold(0, |all, cell| all | (bits[cell] * u8::from(has_moved(cell))))
    }
}
