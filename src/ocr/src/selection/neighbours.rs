//! Finds the items in the same list or row as an item.

use protocol::Rect;

use super::style::Style;
use super::{MARKERS, TextItem};
use crate::layout::gap;

const MAX_PER_SIDE: usize = 3;
const HORIZONTAL: usize = 0;
const VERTICAL: usize = 1;

/// The neighbours on each side of an item, the nearest first.
pub struct Neighbours<'a> {
    pub before: Vec<&'a TextItem<'a>>,
    pub after: Vec<&'a TextItem<'a>>,
}

impl<'a> Neighbours<'a> {
    /// Rows are left-aligned or centred, but a marker or a bar's edge may shift one by a letter or two.
    pub fn in_column(item: &TextItem, all: &'a [TextItem]) -> Self {
        let area = item.style.area;
        let may_stand_out = item.text.starts_with(MARKERS) || item.style.backplate().is_some();
        let slack = if may_stand_out { 3 * area.height / 2 } else { area.height / 2 };
        let is_aligned = |it: Rect| {
            let is_beside = 2 * it.centre()[1].abs_diff(area.centre()[1]) < area.height;
            !is_beside
                && (it.x.abs_diff(area.x) <= slack
                    || it.centre()[0].abs_diff(area.centre()[0]) <= area.height / 4)
        };
        Self::along(item, all, is_aligned, VERTICAL, 6 * area.height)
    }

    pub fn in_row(item: &TextItem, all: &'a [TextItem]) -> Self {
        let area = item.style.area;
        let is_level = |it: Rect| it != area && 4 * it.centre()[1].abs_diff(area.centre()[1]) <= area.height;
        Self::along(item, all, is_level, HORIZONTAL, 10 * area.height)
    }

    /// Collects the items of similar text size, except those on the item's own backplate.
    fn along(
        TextItem { style, .. }: &TextItem,
        all: &'a [TextItem],
        is_in_line: impl Fn(Rect) -> bool,
        axis: usize,
        max_gap: u32,
    ) -> Self {
        let is_neighbour = |it: &&TextItem| {
            let area = it.style.area;
            let is_on_plate = style.backplate().is_some_and(|plate| area.fraction_inside(plate.area) > 0.5);
            is_in_line(area)
                && 4 * area.height.abs_diff(style.area.height) <= style.area.height
                && !is_on_plate
        };
        let gap = |a, b| gap(a, b)[axis];
        let start = |it: &Style| [it.area.x, it.area.y][axis];
        let (before, after) = all.iter().filter(is_neighbour).partition(|it| start(&it.style) < start(style));
        let [before, after] = [before, after].map(|mut side: Vec<&TextItem>| {
            side.sort_by_key(|it| gap(it.style.area, style.area));
            let mut last = style.area;
            side.into_iter()
                .take(MAX_PER_SIDE)
                .take_while(|it| gap(std::mem::replace(&mut last, it.style.area), it.style.area) <= max_gap)
                .collect()
        });
        Self { before, after }
    }

    pub fn all(&self) -> impl Iterator<Item = &'a Style> {
        self.within(MAX_PER_SIDE)
    }

    /// Returns the neighbours up to `places` away, the nearest first.
    pub fn within(&self, places: usize) -> impl Iterator<Item = &'a Style> {
        let nearest_first = (0..places).flat_map(|rank| [self.after.get(rank), self.before.get(rank)]);
        nearest_first.flatten().map(|item| &item.style)
    }

    /// Returns whether the item is as far from a neighbour as two other rows are from each other.
    pub fn is_evenly_spaced(&self, style: &Style) -> bool {
        let pitch = |a: &Style, b: &Style| a.area.centre()[1].abs_diff(b.area.centre()[1]);
        let own = Vec::from_iter(
            [&self.before, &self.after].into_iter().filter_map(|it| Some(pitch(&it.first()?.style, style))),
        );
        let others = [&self.before, &self.after].into_iter().flat_map(|side| side.windows(2));
        let others = others.map(|pair| pitch(&pair[0].style, &pair[1].style));
        let is_similar = |a: u32, b: u32| a.abs_diff(b) <= 1 + a / 8;
        matches!(own[..], [above, below] if is_similar(above, below))
            || others.into_iter().any(|it| own.iter().any(|&own| is_similar(own, it)))
    }

    /// Returns whether a neighbour is in the very next row.
    pub fn is_adjacent(&self, style: &Style) -> bool {
        let area = style.backplate().map_or(style.area, |plate| plate.area);
        self.all().any(|it| gap(area, it.area)[VERTICAL] <= style.area.height)
    }
}
