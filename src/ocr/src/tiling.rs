//! Covers the detailed parts of a picture with tiles, so that the finder network skips blank areas.

use image::GrayImage;
use picture::dimensions;
use protocol::Rect;

pub const CELL: u32 = 8;
/// A cell has an edge if its luma steps by this much both across and down, which excludes straight rules.
const MIN_STEP: u8 = 11;
/// The finder sees this many pixels around a tile.
pub const CONTEXT: u32 = 8;
/// This bounds the finder's memory, and how long a cancelled search goes on.
const MAX_TILE_PIXELS: u64 = 160_000;
/// Starting the finder costs as much as this many pixels.
const OVERHEAD_PIXELS: u64 = 2_500;

/// Returns the cells of a region that have an edge. Their corners lie on multiples of 8.
pub fn cells_with_edges(luma: &GrayImage, region: Rect) -> Vec<Rect> {
    let whole = dimensions(luma).to_rect();
    let region = region.intersection(whole);
    let left = region.x / CELL * CELL;
    let tops = (region.y / CELL * CELL..region.bottom()).step_by(CELL as usize).filter(|_| region.width > 0);
    let bands = tops.map(|top| Rect::from_edges(left, top, region.right(), top + CELL).intersection(whole));
    bands.flat_map(|band| cells_in_band(luma, band)).collect()
}

/// Covers the cells with tiles that do not overlap.
pub fn cover(luma: &GrayImage, cells: &mut [Rect]) -> Vec<Rect> {
    cover_with_tiles(cells).into_iter().map(|tile| tile.intersection(dimensions(luma).to_rect())).collect()
}

fn cells_in_band(luma: &GrayImage, band: Rect) -> Vec<Rect> {
    // Pixels two apart are compared, since scaling spreads a step over two.
    let row = |y: u32| {
        let row =
            &luma.as_raw()[(y.min(luma.height() - 1) * luma.width()) as usize..][..luma.width() as usize];
        &row[band.x as usize..]
    };
    let [mut across, mut down] = [(); 2].map(|()| vec![0; band.width as usize]);
    for y in band.y..band.bottom() {
        for (steps, other) in [(&mut across, row(y).get(2..).unwrap_or_default()), (&mut down, row(y + 2))] {
            for ((step, here), there) in steps.iter_mut().zip(row(y)).zip(other) {
                *step = here.abs_diff(*there).max(*step);
            }
        }
    }
    let has_step = |steps: &[u8]| steps.iter().any(|&step| step >= MIN_STEP);
    (band.x..)
        .step_by(CELL as usize)
        .zip(across.chunks(CELL as usize).zip(down.chunks(CELL as usize)))
        .filter(|(_, (across, down))| has_step(across) && has_step(down))
        // The step may lie up to two pixels beyond the cell, which the context takes in.
        .map(|(x, _)| Rect { x, y: band.y, width: CELL, height: CELL })
        .collect()
}

/// Splits the cells in two recursively, and keeps the cuts that lower the total cost.
fn cover_with_tiles(cells: &mut [Rect]) -> Vec<Rect> {
    let Some(bounds) = cells.iter().copied().reduce(Rect::union) else { return Vec::new() };
    let area = bounds.size().area();
    let blank = area - cells.len() as u64 * u64::from(CELL * CELL);
    if area <= MAX_TILE_PIXELS && blank < 2 * OVERHEAD_PIXELS {
        return vec![bounds];
    }
    let axes: [fn(&Rect) -> u32; 2] = [|cell| cell.x, |cell| cell.y];
    let cuts = axes.into_iter().filter_map(|axis| Some((cheapest_cut(cells, axis)?, axis)));
    let Some(((_, place), axis)) = cuts.min_by_key(|(cut, _)| *cut) else { return vec![bounds] };
    let (mut before, mut after): (Vec<_>, Vec<_>) = cells.iter().partition(|cell| axis(cell) < place);
    let parts = [cover_with_tiles(&mut before), cover_with_tiles(&mut after)].concat();
    let is_worth_it = area > MAX_TILE_PIXELS || parts.iter().copied().map(cost).sum::<u64>() < cost(bounds);
    if is_worth_it { parts } else { vec![bounds] }
}

/// Returns the cost of the two parts, and where the second starts.
fn cheapest_cut(cells: &mut [Rect], axis: fn(&Rect) -> u32) -> Option<(u64, u32)> {
    cells.sort_by_key(axis);
    let slices =
        cells.chunk_by(|a, b| axis(a) == axis(b)).filter_map(|it| it.iter().copied().reduce(Rect::union));
    let slices = Vec::from_iter(slices);
    let grow = |bounds: &mut Rect, slice: &Rect| {
        *bounds = bounds.union(*slice);
        Some(cost(*bounds))
    };
    let before = slices.iter().scan(*slices.first()?, grow);
    let after = Vec::from_iter(slices[1..].iter().rev().scan(*slices.last()?, grow));
    let costs = before.zip(after.into_iter().rev()).zip(&slices[1..]);
    // Of cuts that save about as much, the most even one keeps the recursion shallow.
    costs.map(|((before, after), slice)| (before + after + before.abs_diff(after) / 16, axis(slice))).min()
}

fn cost(tile: Rect) -> u64 {
    window(tile).size().area() + OVERHEAD_PIXELS
}

/// Returns the finder's input area for a tile. It may extend beyond the picture's right and bottom.
pub fn window(tile: Rect) -> Rect {
    let (x, y) = (tile.x.saturating_sub(CONTEXT), tile.y.saturating_sub(CONTEXT));
    let [width, height] = [tile.right() - x, tile.bottom() - y].map(|it| (it + CONTEXT).next_multiple_of(16));
    Rect { x, y, width, height }
}

#[cfg(test)]
mod tests {
    use image::Luma;
    use proptest::prelude::*;

    use super::*;

    fn tiles_of(luma: &GrayImage) -> Vec<Rect> {
        cover(luma, &mut cells_with_edges(luma, dimensions(luma).to_rect()))
    }

    #[test]
    fn blank_areas_and_rules_get_no_tile() {
        assert_eq!(tiles_of(&GrayImage::from_fn(300, 200, |_, y| Luma([if y == 50 { 0 } else { 200 }]))), []);
    }

    #[test]
    fn a_4k_screen_full_of_ink_is_covered_in_bounded_tiles() {
        let tiles = tiles_of(&GrayImage::from_fn(3840, 2160, |x, y| Luma([((x + y) % 4 * 60) as u8])));
        assert!(tiles.iter().all(|tile| tile.size().area() <= MAX_TILE_PIXELS));
        assert_eq!(tiles.iter().map(|tile| tile.size().area()).sum::<u64>(), 3840 * 2160);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), cases: 64, ..Default::default() })]

        #[test]
        fn each_dot_lies_in_exactly_one_tile(dots in prop::collection::vec((0..637u32, 0..397u32), 1..60)) {
            let mut luma = GrayImage::new(641, 401);
            dots.iter().for_each(|&dot| luma[dot] = Luma([255]));
            let tiles = tiles_of(&luma);
            for (x, y) in dots {
                let dot = Rect { x, y, width: 1, height: 1 };
                prop_assert_eq!(tiles.iter().filter(|tile| tile.intersects(dot)).count(), 1);
            }
        }
    }
}
