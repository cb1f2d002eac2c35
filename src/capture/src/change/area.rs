//! Turns the index's tiles and masks into areas of the screen.

use protocol::{Rect, Size};

use super::index::{CELL_SIDE, CellMask, TILE_SIDE};

/// Changed areas within this distance are merged, as the words of a line should be.
const MERGE_DISTANCE: Size = Size { width: 24, height: 8 };
/// A caret, a pointer and a letter are smaller than this in both dimensions.
const MIN_NOTABLE_PIXELS: u32 = 40;
/// More regions than this are merged into one.
const MAX_REGIONS: usize = 64;

impl CellMask {
    pub fn union(self, other: Self) -> Self {
        Self { columns: self.columns | other.columns, rows: self.rows | other.rows }
    }

    /// Returns the bounds of these cells of a tile, on a screen of that size.
    pub fn area(self, tile: u16, size: Size) -> Rect {
        let extent = |tile: u32, cells: u8| {
            let pixel = |cell: u32| tile * TILE_SIDE as u32 + cell * CELL_SIDE as u32;
            (pixel(cells.trailing_zeros()), pixel(u8::BITS - cells.leading_zeros()))
        };
        let columns = size.width.div_ceil(TILE_SIDE as u32);
        let (left, right) = extent(u32::from(tile) % columns, self.columns);
        let (top, bottom) = extent(u32::from(tile) / columns, self.rows);
        Rect::from_edges(left, top, right, bottom).intersection(size.to_rect())
    }
}

/// Merges neighbouring areas into regions, and returns them with the largest first.
pub fn merge_areas(areas: impl IntoIterator<Item = Rect>, size: Size) -> Vec<Rect> {
    let mut regions = Vec::new();
    for area in areas {
        area.merge_into(&mut regions, MERGE_DISTANCE, size);
        if regions.len() > MAX_REGIONS {
            regions = Vec::from_iter(regions.into_iter().reduce(Rect::union));
        }
    }
    regions.sort_by_key(|region| std::cmp::Reverse(region.size().area()));
    regions
}

pub fn is_notable(region: &Rect) -> bool {
    region.width.max(region.height) >= MIN_NOTABLE_PIXELS
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn neighbours_join_and_a_caret_is_not_notable() {
        let size = Size { width: 404, height: 203 };
        let word = CellMask { columns: 0b01111, rows: 0b00110 };
        let caret = CellMask { columns: 0b00001, rows: 0b11000 };
        let regions = merge_areas([caret.area(54, size), word.area(0, size), word.area(1, size)], size);
        assert_eq!(regions, [Rect::from_edges(0, 8, 72, 24), Rect::from_edges(400, 184, 404, 200)]);
        assert_eq!(Vec::from_iter(regions.iter().map(is_notable)), [true, false]);
    }
}
