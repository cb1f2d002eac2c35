//! Checks the vectorised loops against the same sums made pixel by pixel.

use picture::Luma;

use super::band::Band;
use super::cells::Cells;
use super::{CELL_SIDE, CELLS_ACROSS, CellMask, TILE_SIDE};

const SHARPNESS: u8 = 30;

/// Returns the first band of a picture, whose last tile may be cut off.
fn band(width: usize, level: impl Fn(usize, usize) -> u8) -> Band {
    let samples = Vec::from_iter((0..width * TILE_SIDE).map(|at| level(at % width, at / width)));
    let mut band = Band::new(width.div_ceil(TILE_SIDE));
    band.load(&Luma { samples: &samples, width, height: TILE_SIDE, stride: width, step: 1, offset: 0 }, 0);
    band
}

fn pixels_read(left: usize, top: usize, side: usize) -> impl Iterator<Item = (usize, usize)> {
    (top..top + side).step_by(2).flat_map(move |y| (left..left + side).map(move |x| (x, y)))
}

fn noise(x: usize, y: usize) -> u8 {
    fastrand::Rng::with_seed((x * TILE_SIDE + y) as u64).u8(..)
}

#[test]
fn each_tile_has_the_means_and_the_edges_of_its_own_pixels() {
    const WIDTH: usize = 2 * TILE_SIDE + 13;
    let stripes = |x: usize, _: usize| [0, u8::MAX][x % 2];
    for picture in [noise, stripes] {
        let band = band(WIDTH, picture);
        let level = |x: usize, y| picture(x.min(WIDTH - 1), y);
        for (tile, left) in (0..WIDTH).step_by(TILE_SIDE).enumerate() {
            let is_edge = |&(x, y): &_| level(x, y).abs_diff(level(x + 1, y)) > SHARPNESS;
            let edge_count = pixels_read(left, 0, TILE_SIDE).filter(is_edge).count();
            assert_eq!(band.edges(tile, SHARPNESS).count, edge_count);
            for cell in 0..CELLS_ACROSS * CELLS_ACROSS {
                let (x, y) = (left + cell % CELLS_ACROSS * CELL_SIDE, cell / CELLS_ACROSS * CELL_SIDE);
                let levels =
                    Vec::from_iter(pixels_read(x, y, CELL_SIDE).map(|(x, y)| usize::from(level(x, y))));
                let mean = levels.iter().sum::<usize>() / levels.len();
                assert_eq!(usize::from(band.cells(tile).0[cell]), mean);
            }
        }
    }
}

#[test]
fn text_differs_once_two_rows_step_the_other_way() {
    let edges = |inverted: &[usize]| {
        let level = |x, y| if inverted.contains(&y) { !noise(x, y) } else { noise(x, y) };
        band(TILE_SIDE, level).edges(0, SHARPNESS)
    };
    for y in (2..TILE_SIDE).step_by(2) {
        assert!(edges(&[]).is_same_text(&edges(&[y])));
        assert!(!edges(&[]).is_same_text(&edges(&[y - 2, y])));
    }
}

#[test]
fn a_mask_has_the_cells_that_moved_by_more_than_the_threshold() {
    let mut moved = Cells::default();
    (moved.0[1], moved.0[2 * CELLS_ACROSS + 2], moved.0[4 * CELLS_ACROSS + 4]) = (8, 7, 200);
    assert_eq!(moved.changed_cells(&Cells::default(), 7), CellMask { columns: 0b10010, rows: 0b10001 });
}
