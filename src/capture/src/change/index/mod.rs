//! The change index records which parts of the screen changed in each frame.
//!
//! A frame is cut into *tiles* of 40×40 pixels, and a tile into *cells* of 8×8, of which only every
//! second row is read. A tile changes when the mean luma of one of its cells moves further than its noise
//! explains. What it then shows is a *tile state*, and a tile recognises the states that it has had
//! before. That is how selection tells a message from the desktop that comes back when the message goes.
//! No pixels are kept: a change is eight bytes.
//!
//! The loops over pixels and cells have fixed lengths and no branches, so the compiler turns them into
//! SSE2 or NEON. They are never inlined, because in a larger function it splits their arrays into single
//! bytes; and they avoid `array::map` and `array::from_fn`, which it may leave as calls.
//! `scripts/check-neon` checks the generated code, and finds these functions by name.

mod band;
mod cells;
mod edges;
#[cfg(test)]
mod tests;
mod tile;

use band::Band;
use picture::Luma;
pub use tile::MIN_THRESHOLD;
use tile::Tile;

pub const CELL_SIDE: usize = 8;
pub const CELLS_ACROSS: usize = 5;
pub const TILE_SIDE: usize = CELL_SIDE * CELLS_ACROSS;
const ROWS_PER_CELL: usize = CELL_SIDE / 2;
/// The border of a box gives one tile fewer edges than this.
pub const MIN_TEXT_EDGES: u8 = 24;

/// Every second row of the pixels in one row of cells, across the whole frame.
type CellRow = [Vec<u8>; ROWS_PER_CELL];

/// Identifies what a tile shows. Ids are comparable only within one tile of one indexer.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[repr(C, packed)]
pub struct TileState {
    pub id: u16,
    /// The number of sharp edges: about 80 for a line of text, and few in most video.
    pub edge_count: u8,
}

/// The columns and rows of a tile's cells that changed, a bit for each.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct CellMask {
    pub columns: u8,
    pub rows: u8,
}

impl CellMask {
    pub const ALL: Self = Self { columns: (1 << CELLS_ACROSS) - 1, rows: (1 << CELLS_ACROSS) - 1 };
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct TileChange {
    /// The index of the tile, in reading order.
    pub tile: u16,
    /// The new state. Its id stays the same when only the backdrop of some text changed.
    pub state: TileState,
    /// The change in the tile's mean luma: small when text moves, large when a box covers it.
    pub luma_delta: u8,
    pub mask: CellMask,
}

/// Indexes consecutive frames of one size. Its first frame changes every tile.
pub struct Indexer {
    columns: usize,
    tiles: Vec<Tile>,
    band: Band,
    frame: u32,
}

impl Indexer {
    pub fn new(width: usize, height: usize) -> Self {
        let columns = width.div_ceil(TILE_SIDE);
        let tiles = vec![Tile::default(); columns * height.div_ceil(TILE_SIDE)];
        Self { columns, tiles, band: Band::new(columns), frame: 0 }
    }

    pub fn index(&mut self, luma: &Luma<'_>) -> Vec<TileChange> {
        self.frame = self.frame.wrapping_add(1);
        let mut changes = Vec::new();
        for (row, tiles) in self.tiles.chunks_exact_mut(self.columns).enumerate() {
            self.band.load(luma, row * TILE_SIDE);
            for (column, tile) in tiles.iter_mut().enumerate() {
                if let Some((state, luma_delta, mask)) = tile.observe(&self.band, column, self.frame) {
                    let tile = (row * self.columns + column) as u16;
                    changes.push(TileChange { tile, state, luma_delta, mask });
                }
            }
        }
        changes
    }
}
