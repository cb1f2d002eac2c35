//! Records which segments of a screen have not been read, and in which frame each of them appeared.

use image::GrayImage;
use protocol::{Rect, Size};

use super::frame_times::FrameNumber;
use super::segment::{self, Segment};
use crate::tiling::{self, CELL};

/// What is worth reading is decided for tiles of this size, which holds whole segments and cells.
pub const TILE: Size = Size { width: 3 * segment::WIDTH, height: 5 * CELL };
/// This many cells are searched around an unread one, since it may be only the top or the end of a line.
const MARGIN_CELLS: [u32; 2] = [2, 1];

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Appearance {
    /// This is 0 for a segment that has been read.
    pub frame: FrameNumber,
    pub has_scrolled: bool,
}

#[derive(Default)]
pub struct Unread {
    size: Size,
    segments: Vec<Appearance>,
    /// Whether each tile may have unread segments.
    tiles: Vec<bool>,
}

impl Unread {
    pub fn new(size: Size) -> Self {
        let segments =
            vec![Appearance::default(); (size.width.div_ceil(segment::WIDTH) * size.height) as usize];
        let tiles = size.width.div_ceil(TILE.width) * size.height.div_ceil(TILE.height);
        Self { size, segments, tiles: vec![false; tiles as usize] }
    }

    pub fn tile_count(&self) -> usize {
        self.tiles.len()
    }

    pub fn tile_of(&self, segment: Segment) -> usize {
        let columns = self.size.width.div_ceil(TILE.width);
        (segment.y / TILE.height * columns + segment.column * segment::WIDTH / TILE.width) as usize
    }

    pub fn tile_area(&self, tile: usize) -> Rect {
        let columns = self.size.width.div_ceil(TILE.width);
        let (x, y) = (tile as u32 % columns * TILE.width, tile as u32 / columns * TILE.height);
        Rect { x, y, width: TILE.width, height: TILE.height }.intersection(self.size.to_rect())
    }

    pub fn tiles_in(&self, area: Rect) -> impl Iterator<Item = usize> + use<> {
        let columns = self.size.width.div_ceil(TILE.width);
        cover(area.intersection(self.size.to_rect()), TILE)
            .points()
            .map(move |(x, y)| (y * columns + x) as usize)
    }

    /// Returns the tiles that may have unread segments.
    pub fn tiles(&self) -> impl Iterator<Item = usize> {
        (0..self.tiles.len()).filter(|&tile| self.tiles[tile])
    }

    pub fn has_tile(&self, tile: usize) -> bool {
        self.tiles[tile]
    }

    pub fn segments_in(&self, area: Rect) -> impl Iterator<Item = Segment> + use<> {
        let unit = Size { width: segment::WIDTH, height: 1 };
        cover(area.intersection(self.size.to_rect()), unit).points().map(|(column, y)| Segment { column, y })
    }

    pub fn get(&self, segment: Segment) -> Appearance {
        self.segments[self.index(segment)]
    }

    pub fn set(&mut self, segment: Segment, appearance: Appearance) {
        let (index, tile) = (self.index(segment), self.tile_of(segment));
        self.segments[index] = appearance;
        self.tiles[tile] |= appearance.frame > 0;
    }

    /// Marks as unread those segments of `area` that are not already.
    pub fn mark(&mut self, area: Rect, appearance: Appearance) {
        for segment in self.segments_in(area) {
            if self.get(segment).frame == 0 {
                self.set(segment, appearance);
            }
        }
    }

    /// Marks as read the segments that lie wholly within `area`.
    pub fn clear(&mut self, area: Rect) {
        let area = area.intersection(self.size.to_rect());
        let right = if area.right() == self.size.width { u32::MAX } else { area.right() };
        let columns = self.size.width.div_ceil(segment::WIDTH);
        let (first, end) = (area.x.div_ceil(segment::WIDTH), columns.min(right / segment::WIDTH));
        for y in (area.y..area.bottom()).filter(|_| first < end) {
            self.segments[(y * columns + first) as usize..(y * columns + end) as usize]
                .fill(Appearance::default());
        }
    }

    pub fn clear_tile(&mut self, tile: usize) {
        self.clear(self.tile_area(tile));
        self.tiles[tile] = false;
    }

    /// Returns how the unread part of `area` appeared. It is the median, since a pointer may have crossed
    /// some of it later.
    pub fn appearance(&self, area: Rect) -> Option<Appearance> {
        let mut all = Vec::from_iter(self.segments_in(area).map(|it| self.get(it)).filter(|it| it.frame > 0));
        let middle = all.len() / 2;
        (!all.is_empty()).then(|| *all.select_nth_unstable(middle).1)
    }

    /// Returns the cells in which to search for the unread text of `tiles`, apart from those in `known`.
    pub fn cells_to_search(&self, luma: &GrayImage, tiles: &[usize], known: &[Rect]) -> Vec<Rect> {
        let unit = Size { width: CELL, height: CELL };
        let grid = cover(self.size.to_rect(), unit).size();
        let index = |(x, y): (u32, u32)| (y * grid.width + x) as usize;
        let mut is_known = vec![false; grid.area() as usize];
        for area in known {
            // A cell counts if its centre is inside.
            let [left, top, right, bottom] =
                [area.x, area.y, area.right(), area.bottom()].map(|it| (it + CELL / 2 - 1) / CELL);
            Rect::from_edges(left, top, right, bottom)
                .intersection(grid.to_rect())
                .points()
                .for_each(|it| is_known[index(it)] = true);
        }
        let edges =
            |area| tiling::cells_with_edges(luma, area).into_iter().map(|it| (it.x / CELL, it.y / CELL));
        let area = |(x, y): (u32, u32)| Rect { x: x * CELL, y: y * CELL, width: CELL, height: CELL };
        let is_unread = |cell| self.segments_in(area(cell)).any(|it| self.get(it).frame > 0);
        let margin = Size { width: MARGIN_CELLS[0], height: MARGIN_CELLS[1] };
        let mut is_wanted = vec![false; is_known.len()];
        let mut around = vec![false; self.tiles.len()];
        for cell in tiles.iter().flat_map(|&tile| edges(self.tile_area(tile))) {
            if !is_known[index(cell)] && is_unread(cell) {
                let near = Rect { x: cell.0, y: cell.1, width: 1, height: 1 }.expanded(margin, grid);
                near.points().for_each(|it| is_wanted[index(it)] = true);
                self.tiles_in(area((near.x, near.y)).union(area((near.right() - 1, near.bottom() - 1))))
                    .for_each(|it| around[it] = true);
            }
        }
        let cells =
            (0..around.len()).filter(|&tile| around[tile]).flat_map(|tile| edges(self.tile_area(tile)));
        cells.filter(|&cell| is_wanted[index(cell)] && !is_known[index(cell)]).map(area).collect()
    }

    fn index(&self, Segment { column, y }: Segment) -> usize {
        (y * self.size.width.div_ceil(segment::WIDTH) + column) as usize
    }
}

/// Returns the units of a grid that `area` touches.
fn cover(area: Rect, unit: Size) -> Rect {
    if area.size().area() == 0 {
        return Rect::default();
    }
    let (right, bottom) = (area.right().div_ceil(unit.width), area.bottom().div_ceil(unit.height));
    Rect::from_edges(area.x / unit.width, area.y / unit.height, right, bottom)
}
