//! Detects the lines of text in a picture, one tile at a time.
//!
//! For each cell of 4 by 2 pixels, the finder network predicts whether it lies in a line, that line's cap
//! height, and its baseline. Neighbouring cells that agree make up a line.

use std::borrow::Cow;

use image::{GrayImage, imageops};
use petgraph::unionfind::UnionFind;
use picture::{crop, dimensions, shrink};
use protocol::{Rect, Size};

use crate::line::{MIN_LEVEL_WIDTH, TextLine};
use crate::networks::Networks;
use crate::{OcrError, tiling};

const CELL: Size = Size { width: 4, height: 2 };
/// The network predicts the logarithm of the cap height in these units.
const CAP_HEIGHT_UNIT: f32 = 10.0;
/// A cell above this logit lies in a line. The threshold is low, since the reader network ignores non-text.
const MIN_CELL_LOGIT: f32 = -0.4;
const MIN_CELLS: usize = 3;
const CAP_HEIGHTS: std::ops::RangeInclusive<f32> = 4.5..=72.0;
/// The network sees too little of a very large letter, so it also runs on a copy this much smaller.
const DOWNSCALE_FACTOR: u32 = 4;
/// Only lines with at least this cap height, in pixels, are taken from the smaller copy.
const MIN_LARGE_CAP_HEIGHT: f32 = 36.0;
/// The strokes of a very large letter, and its neighbours, lie within this distance.
const LARGE_LETTER_GAP: Size = Size { width: 64, height: 40 };
/// This level looks like the network's own padding.
const PADDING_LEVEL: f32 = 128.0;

/// A search for lines, which can be cancelled between tiles.
pub struct LineSearch<'a> {
    native: PyramidLevel<'a>,
    reduced: PyramidLevel<'a>,
}

struct PyramidLevel<'a> {
    luma: Cow<'a, GrayImage>,
    tiles: Vec<Rect>,
    runs: Vec<CellRun>,
}

/// A run of adjacent cells in one row.
struct CellRun {
    row: u32,
    line: TextLine,
    cells: Vec<TextLine>,
}

impl<'a> LineSearch<'a> {
    /// Starts a search of `cells`, which come from [`tiling::cells_with_edges`].
    pub fn new(luma: &'a GrayImage, mut cells: Vec<Rect>) -> Self {
        let tiles = tiling::cover(luma, &mut cells);
        let reduce = |it: Rect| {
            let [left, top, right, bottom] =
                [it.x, it.y, it.right(), it.bottom()].map(|edge| edge / DOWNSCALE_FACTOR);
            Rect::from_edges(left, top, right, bottom)
        };
        let mut regions = Vec::new();
        tiles.iter().for_each(|tile| tile.merge_into(&mut regions, LARGE_LETTER_GAP, dimensions(luma)));
        regions.retain(|it| it.height as f32 >= MIN_LARGE_CAP_HEIGHT + 2.0 * tiling::CONTEXT as f32);
        let reduced = regions.iter().copied().reduce(Rect::union).map_or_else(GrayImage::default, |all| {
            let whole = reduce(dimensions(luma).to_rect());
            let part = reduce(all.expanded(LARGE_LETTER_GAP, dimensions(luma)));
            let [x, y, width, height] =
                [part.x, part.y, part.width, part.height].map(|it| it * DOWNSCALE_FACTOR);
            let mut reduced = GrayImage::new(whole.width, whole.height);
            let shrunk = shrink(&crop(luma, Rect { x, y, width, height }), DOWNSCALE_FACTOR);
            imageops::replace(&mut reduced, &shrunk, part.x.into(), part.y.into());
            reduced
        });
        let large = regions.into_iter().flat_map(|region| tiling::cells_with_edges(&reduced, reduce(region)));
        let mut large = Vec::from_iter(large);
        large.sort_by_key(|cell| (cell.x, cell.y));
        large.dedup();
        let large = tiling::cover(&reduced, &mut large);
        Self {
            native: PyramidLevel { luma: Cow::Borrowed(luma), tiles, runs: Vec::new() },
            reduced: PyramidLevel { luma: Cow::Owned(reduced), tiles: large, runs: Vec::new() },
        }
    }

    pub fn is_done(&self) -> bool {
        self.native.tiles.is_empty() && self.reduced.tiles.is_empty()
    }

    /// Searches one more tile, and returns the number of pixels that the network saw.
    pub fn advance(&mut self, networks: &Networks) -> Result<u32, OcrError> {
        let level = if self.native.tiles.is_empty() { &mut self.reduced } else { &mut self.native };
        level.tiles.pop().map_or(Ok(0), |tile| level.search(tile, networks))
    }

    /// Returns the lines from top to bottom.
    pub fn into_lines(self) -> Vec<TextLine> {
        let mut lines = self.native.into_lines();
        let large = self.reduced.into_lines().into_iter().map(|line| line.scaled(DOWNSCALE_FACTOR as f32));
        for large in large.filter(|line| line.cap_height >= MIN_LARGE_CAP_HEIGHT) {
            let is_part = |line: &TextLine| {
                line.cap_height > large.cap_height / 2.0 && line.core().intersects(large.area())
            };
            let is_found = |line: &TextLine| {
                line.cap_height > 0.8 * large.cap_height && line.width() > large.width() - large.cap_height
            };
            // A downscaled paragraph can look like one line.
            let smaller =
                lines.iter().filter(|line| !is_part(line) && line.core().fraction_inside(large.area()) > 0.5);
            let is_paragraph = smaller.map(|line| line.width()).sum::<f32>() > large.width() / 2.0;
            if !is_paragraph && !lines.iter().any(|line| is_part(line) && is_found(line)) {
                lines.retain(|line| !is_part(line));
                lines.push(large);
            }
        }
        lines.sort_by(|a, b| a.baseline.total_cmp(&b.baseline));
        lines
    }
}

impl PyramidLevel<'_> {
    fn search(&mut self, tile: Rect, networks: &Networks) -> Result<u32, OcrError> {
        let window = tiling::window(tile);
        let mut input = vec![PADDING_LEVEL; window.size().area() as usize];
        let rows = self.luma.chunks_exact(self.luma.width() as usize).skip(window.y as usize);
        for (to, from) in input.chunks_exact_mut(window.width as usize).zip(rows) {
            to.iter_mut().zip(&from[window.x as usize..]).for_each(|(to, from)| *to = f32::from(*from));
        }
        let cells = networks.detect(&input, window.size())?;
        let at = |plane, row: u32, column: u32| {
            cells[[plane, (row - window.y / CELL.height) as usize, (column - window.x / CELL.width) as usize]]
        };
        for row in tile.y / CELL.height..tile.bottom().div_ceil(CELL.height) {
            let columns = tile.x / CELL.width..tile.right().div_ceil(CELL.width);
            let inside = Vec::from_iter(columns.filter(|&column| at(0, row, column) > MIN_CELL_LOGIT));
            for columns in inside.chunk_by(|a, b| a + 1 == *b) {
                let logarithms = columns.iter().map(|&column| at(1, row, column));
                let cap_height = CAP_HEIGHT_UNIT * (logarithms.sum::<f32>() / columns.len() as f32).exp();
                let cells = Vec::from_iter(columns.iter().map(|&column| TextLine {
                    left: (column * CELL.width) as f32,
                    right: ((column + 1) * CELL.width) as f32,
                    baseline: (row as f32 + 0.5) * CELL.height as f32 + cap_height * at(2, row, column),
                    cap_height,
                }));
                self.runs.push(CellRun { row, line: average(&cells), cells });
            }
        }
        Ok(input.len() as u32)
    }

    fn into_lines(mut self) -> Vec<TextLine> {
        let runs = &mut self.runs;
        runs.sort_by_key(|run| run.row);
        let mut sets = UnionFind::new(runs.len());
        for (at, run) in runs.iter().enumerate() {
            let nearby = runs.iter().enumerate().skip(at + 1).take_while(|(_, it)| it.row <= run.row + 1);
            for (other, _) in nearby.filter(|(_, other)| run.continues(other)) {
                sets.union(at, other);
            }
        }
        let mut labelled = Vec::from_iter(sets.into_labeling().into_iter().zip(self.runs));
        labelled.sort_by_key(|(label, _)| *label);
        let mut segments = Vec::new();
        for runs in labelled.chunk_by(|a, b| a.0 == b.0) {
            let mut cells = Vec::from_iter(runs.iter().flat_map(|(_, run)| run.cells.iter().copied()));
            cells.sort_by(|a, b| a.left.total_cmp(&b.left));
            if cells.len() >= MIN_CELLS {
                split_at_steps(&cells, &mut segments);
            }
        }
        segments.retain(|line| CAP_HEIGHTS.contains(&line.cap_height));
        merge_segments(segments)
    }
}

/// Returns the line that spans some cells, which are in order from the left.
fn average(cells: &[TextLine]) -> TextLine {
    let mean = |field: fn(&TextLine) -> f32| cells.iter().map(field).sum::<f32>() / cells.len() as f32;
    TextLine {
        left: cells[0].left,
        right: cells[cells.len() - 1].right,
        baseline: mean(|cell| cell.baseline),
        cap_height: mean(|cell| cell.cap_height),
    }
}

/// Cuts the cells of a line wherever its baseline steps, as it does where a tooltip lies on prose.
fn split_at_steps(cells: &[TextLine], lines: &mut Vec<TextLine>) {
    let whole = average(cells);
    let reach = MIN_LEVEL_WIDTH * whole.cap_height;
    let first_from = |x: f32| cells.partition_point(|cell| cell.left < x);
    let steps = (1..cells.len()).filter(|&at| cells[at - 1].left < cells[at].left).filter_map(|at| {
        let x = cells[at].left;
        let sides = [&cells[first_from(x - reach).min(at - 1)..at], &cells[at..first_from(x + reach)]];
        let [before, after] = sides.map(average);
        (whole.left + reach <= x && x + reach <= whole.right)
            .then(|| (at, (before.baseline - after.baseline).abs()))
    });
    match steps.max_by(|a, b| a.1.total_cmp(&b.1)) {
        Some((at, step)) if step >= whole.min_step() => {
            split_at_steps(&cells[..at], lines);
            split_at_steps(&cells[at..], lines);
        }
        _ => lines.push(whole),
    }
}

impl CellRun {
    /// Lines that are set tightly may touch, but differ in their baselines.
    fn continues(&self, other: &Self) -> bool {
        let (a, b) = (self.line, other.line);
        a.left <= b.right
            && b.left <= a.right
            && (a.baseline - b.baseline).abs() < 0.4 * a.cap_height.max(b.cap_height)
    }
}

/// Merges the segments that adjoin.
pub fn merge_segments(mut segments: Vec<TextLine>) -> Vec<TextLine> {
    segments.sort_by(|a, b| a.left.total_cmp(&b.left));
    let mut lines = Vec::<TextLine>::new();
    for segment in segments {
        match lines.iter_mut().find(|line| line.adjoins(segment)) {
            Some(line) => *line = line.joined(segment),
            None => lines.push(segment),
        }
    }
    lines
}
