//! Finds the bars, focus rings and carets that have come or gone between two pictures. It needs no OCR.
//!
//! A pixel has *gained* if it now differs more from the colour around the change, and *lost* if less. That tells
//! the new selection from the old in any theme, even where the two touch.

use picture::{Planes, Yuv};
use protocol::{Rect, Size};

use super::cells::ChangedCells;
use super::grid::Grid;
use super::pixels::{MIN_PIXEL_STEP, RING_DEPTH, fill, inset, is_block, median, samples};

/// More than this share of the screen is a new page or a video, and no selection.
const MAX_CHANGED_SHARE: f32 = 0.25;
/// A change is looked at with this many pixels around it.
const MARGIN: u32 = 4;
const MIN_BAR_HEIGHT: u32 = 11;
/// Anything smaller could be a letter O.
const MIN_RING_SIDE: u32 = 15;
/// A bar that differs this much from its surroundings is still highlighted.
const MIN_BAR_CONTRAST: u8 = 40;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ShapeKind {
    Bar,
    Ring,
    Caret,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Change {
    Gained,
    Lost,
    /// A bar has another colour, which stands out less.
    Recoloured,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Shape {
    pub kind: ShapeKind,
    pub change: Change,
    pub area: Rect,
    /// The colour around it.
    pub backdrop: Yuv,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Pixel {
    Same,
    Gained,
    Lost,
}

pub fn find(before: &Planes, after: &Planes, changed: &ChangedCells) -> Vec<Shape> {
    if changed.share() > MAX_CHANGED_SHARE {
        return Vec::new();
    }
    let mut regions = Vec::new();
    for region in changed.regions() {
        region.merge_into(&mut regions, Size::default(), after.size());
    }
    regions.retain(|it| it.size().area() as f32 <= MAX_CHANGED_SHARE * after.size().area() as f32);
    let shapes = Vec::from_iter(regions.into_iter().flat_map(|region| find_in(region, before, after)));
    // Selected text lies within its field's ring.
    let is_within = |it: &Shape, outer: &Shape| {
        it.area != outer.area && it.change == outer.change && it.area.fraction_inside(outer.area) > 0.9
    };
    let is_outermost = |it: &&Shape| {
        !shapes.iter().any(|outer| {
            is_within(it, outer) && (it.kind != ShapeKind::Caret || outer.kind == ShapeKind::Bar)
        })
    };
    shapes.iter().filter(is_outermost).copied().collect()
}

fn find_in(region: Rect, before: &Planes, after: &Planes) -> Vec<Shape> {
    let region = region.expanded(Size { width: MARGIN, height: MARGIN }, after.size());
    // Chroma has half the resolution, so it would blur every edge.
    let step = |at: (u32, u32)| before.luma[at].0[0].abs_diff(after.luma[at].0[0]);
    // A capture stick's JPEG leaves ripples around a change, in proportion to its strength.
    let mut steps = Vec::from_iter(samples(region).map(step).filter(|&it| it >= MIN_PIXEL_STEP));
    steps.sort_unstable();
    let min_step = steps.get(steps.len() * 9 / 10).map_or(0, |strong| strong / 5).max(MIN_PIXEL_STEP);
    let is_same = |&at: &(u32, u32)| step(at) < min_step;
    let backdrop = median(samples(region).filter(is_same).map(|(x, y)| after.pixel(x, y)));
    let pixels = Grid::from_fn(region.size(), |(x, y)| {
        let at @ (x, y) = (region.x + x, region.y + y);
        let prominence = |picture: &Planes| -> u32 {
            picture.pixel(x, y).0.iter().zip(backdrop.0).map(|(a, b)| u32::from(a.abs_diff(b))).sum()
        };
        match is_same(&at) {
            true => Pixel::Same,
            false if prominence(after) > prominence(before) => Pixel::Gained,
            false => Pixel::Lost,
        }
    });
    let mut shapes = Vec::new();
    for (ours, theirs) in [(Pixel::Gained, Pixel::Lost), (Pixel::Lost, Pixel::Gained)] {
        // The gaps of a dotted line are crossed, but not the margin between an old bar's letters and the new bar.
        let reach = |at| if pixels.around(at, 1).any(|it| pixels[it] == theirs) { 1 } else { RING_DEPTH };
        let parts = pixels.components(ours, reach).into_iter().map(|area| trim(area, &pixels, ours));
        let boxes = join_across_cursor(
            parts.filter_map(|area| Some((box_kind(area, &pixels, ours)?, area))).collect(),
        );
        let carets =
            pixels.components(ours, |_| 1).into_iter().filter_map(|area| caret_in(area, &pixels, ours));
        let is_in_bar = |it: &Rect| {
            boxes.iter().any(|(kind, bar)| {
                *kind == ShapeKind::Bar && bar.width >= 3 * it.width && it.fraction_inside(*bar) > 0.9
            })
        };
        let carets = Vec::from_iter(carets.filter(|it| !is_in_bar(it)));
        let is_caret =
            |area: Rect| carets.iter().any(|it| it.intersects(area) && 2 * area.width < 5 * it.width);
        let boxes = boxes.into_iter().filter(|(_, area)| !is_caret(*area));
        for (kind, area) in boxes.chain(carets.iter().map(|&area| (ShapeKind::Caret, area))) {
            let area = Rect { x: region.x + area.x, y: region.y + area.y, ..area };
            let stands_out = || fill(after, area).distance(backdrop) >= MIN_BAR_CONTRAST;
            let change = match ours {
                Pixel::Gained => Change::Gained,
                _ if kind == ShapeKind::Bar && stands_out() => Change::Recoloured,
                _ => Change::Lost,
            };
            shapes.push(Shape { kind, change, area, backdrop });
        }
    }
    shapes
}

/// A text dialog's cursor stands in its button, and cuts it in two.
fn join_across_cursor(mut boxes: Vec<(ShapeKind, Rect)>) -> Vec<(ShapeKind, Rect)> {
    boxes.sort_by_key(|(_, it)| (it.y, it.x));
    boxes.dedup_by(|(kind, next), (_, first)| {
        let is_rest =
            *kind == ShapeKind::Bar && next.y == first.y && next.x <= first.right() + 3 * first.height / 4;
        *first = if is_rest { first.union(*next) } else { *first };
        is_rest
    });
    boxes
}

/// Cuts off the letters and the noise that touch a shape.
fn trim(area: Rect, pixels: &Grid<Pixel>, value: Pixel) -> Rect {
    let is_inside = |line: &Rect| pixels.share(*line, value) >= 0.3;
    let area = rows(area).filter(is_inside).reduce(Rect::union).unwrap_or(area);
    let columns = (area.x..area.right()).map(|x| Rect { x, width: 1, ..area });
    columns.filter(is_inside).reduce(Rect::union).unwrap_or(area)
}

fn box_kind(area: Rect, pixels: &Grid<Pixel>, value: Pixel) -> Option<ShapeKind> {
    if area.height < MIN_BAR_HEIGHT || 5 * area.width < 2 * area.height.min(64) {
        return None;
    }
    // Corners may be round.
    let corner = area.width.min(area.height) / 3;
    let has = |x, y| pixels[(x, y)] == value;
    let depth = || 0..RING_DEPTH;
    let across = |y: &dyn Fn(u32) -> u32| {
        is_unbroken((area.x + corner..area.right() - corner).map(|x| depth().any(|it| has(x, y(it)))))
    };
    let down = |x: &dyn Fn(u32) -> u32| {
        is_unbroken((area.y + corner..area.bottom() - corner).map(|y| depth().any(|it| has(x(it), y))))
    };
    if !down(&|it| area.x + it) {
        return None;
    }
    let middle = inset(area, area.width.min(area.height) / 4);
    let is_closed = across(&|it| area.y + it)
        && across(&|it| area.bottom() - 1 - it)
        && down(&|it| area.right() - 1 - it);
    // A cursor may interrupt a bar.
    let has_solid_row = rows(area).take(RING_DEPTH as usize).any(|row| pixels.share(row, value) >= 0.8);
    if pixels.share(area, value) >= 0.55
        && (area.width > 2 * area.height || pixels.share(middle, value) >= 0.3)
        && (has_solid_row || is_closed)
    {
        Some(ShapeKind::Bar)
    } else {
        (is_closed && area.width.min(area.height) >= MIN_RING_SIDE).then_some(ShapeKind::Ring)
    }
}

fn is_unbroken(line: impl Iterator<Item = bool>) -> bool {
    let line = Vec::from_iter(line);
    line.split(|&it| it).all(|gap| gap.len() <= RING_DEPTH as usize)
        && 5 * line.iter().filter(|&&it| it).count() >= 2 * line.len()
}

/// A caret may touch the letter before it, but rises above it.
fn caret_in(area: Rect, pixels: &Grid<Pixel>, value: Pixel) -> Option<Rect> {
    let mut top = (area.x..area.right()).filter(|&x| pixels[(x, area.y)] == value);
    let left = top.next()?;
    let risen = Rect::from_edges(left, area.y, top.next_back().unwrap_or(left) + 1, area.bottom());
    let is_last = risen.right() == area.right();
    [area].into_iter().chain(is_last.then_some(risen)).find(|&it| is_caret(it, pixels, value))
}

/// A caret is a block of one cell, a thin upright line, or a line below a cell.
fn is_caret(area: Rect, pixels: &Grid<Pixel>, value: Pixel) -> bool {
    let Rect { width, height, .. } = area;
    let is_upright = width <= 4 && (12..=64).contains(&height);
    let is_underline = (2..=8).contains(&height) && (6.max(2 * height)..=32).contains(&width);
    if is_upright || is_underline {
        return pixels.share(area, value) >= 0.85;
    }
    let corners = [area.x, area.right() - 1].map(|x| [area.y, area.bottom() - 1].map(|y| pixels[(x, y)]));
    is_block(area)
        && corners.as_flattened().iter().all(|&it| it == value)
        && pixels.share(area, value) >= 0.55
        && pixels.share(Rect { height: 1, ..area }, value) >= 0.95
        && [area.x, area.right() - 1]
            .iter()
            .all(|&x| pixels.share(Rect { x, width: 1, ..area }, value) >= 0.6)
}

fn rows(area: Rect) -> impl Iterator<Item = Rect> {
    (area.y..area.bottom()).map(move |y| Rect { y, height: 1, ..area })
}

/// Returns whether the middle of an area is as it was, as within a new ring around an empty field.
pub fn is_hollow(before: &Planes, after: &Planes, area: Rect) -> bool {
    let middle = inset(area, area.width.min(area.height) / 3);
    let differs = |&at: &(u32, u32)| before.luma[at].0[0].abs_diff(after.luma[at].0[0]) >= 2 * MIN_PIXEL_STEP;
    // A caret may have come too, and a radio button its dot.
    area.width <= 2 * MIN_RING_SIDE
        || 20 * middle.points().filter(differs).count() as u64 <= middle.size().area()
}
