//! The items that stand in one list or one row with an item.

use protocol::Rect;

use super::TextItem;
use super::appearance::Appearance;
use super::marker::MARKERS;

const MAX_PER_SIDE: usize = 3;

/// On each side, the nearest comes first.
pub struct Neighbours<'a> {
    pub before: Vec<&'a TextItem<'a>>,
    pub after: Vec<&'a TextItem<'a>>,
}

impl<'a> Neighbours<'a> {
    /// Rows are aligned at their left or their middle, but a marker or a bar's edge may shift one by a letter or two.
    pub fn in_column(item: &TextItem, all: &'a [TextItem]) -> Self {
        let area = item.appearance.area;
        let may_stand_out = item.text.starts_with(MARKERS) || item.appearance.backplate().is_some();
        let slack = if may_stand_out { 3 * area.height / 2 } else { area.height / 2 };
        let is_aligned = |it: Rect| {
            let is_beside = 2 * it.centre()[1].abs_diff(area.centre()[1]) < area.height;
            !is_beside
                && (it.x.abs_diff(area.x) <= slack
                    || it.centre()[0].abs_diff(area.centre()[0]) <= area.height / 4)
        };
        Self::along(item, all, is_aligned, |it| it.y..it.bottom(), 6 * area.height)
    }

    pub fn in_row(item: &TextItem, all: &'a [TextItem]) -> Self {
        let area = item.appearance.area;
        let is_level = |it: Rect| it != area && 4 * it.centre()[1].abs_diff(area.centre()[1]) <= area.height;
        Self::along(item, all, is_level, |it| it.x..it.right(), 10 * area.height)
    }

    /// Those in like letters, without those on the item's own plate.
    fn along(
        TextItem { appearance, .. }: &TextItem,
        all: &'a [TextItem],
        is_in_line: impl Fn(Rect) -> bool,
        span: fn(Rect) -> std::ops::Range<u32>,
        max_gap: u32,
    ) -> Self {
        let is_neighbour = |it: &&TextItem| {
            let area = it.appearance.area;
            let is_on_plate =
                appearance.backplate().is_some_and(|plate| area.fraction_inside(plate.area) > 0.5);
            is_in_line(area)
                && 4 * area.height.abs_diff(appearance.area.height) <= appearance.area.height
                && !is_on_plate
        };
        let gap =
            |a: Rect, b: Rect| span(a).start.max(span(b).start).saturating_sub(span(a).end.min(span(b).end));
        let (before, after) = all
            .iter()
            .filter(is_neighbour)
            .partition(|it| span(it.appearance.area).start < span(appearance.area).start);
        let [before, after] = [before, after].map(|mut side: Vec<&TextItem>| {
            side.sort_by_key(|it| gap(it.appearance.area, appearance.area));
            let mut last = appearance.area;
            side.into_iter()
                .take(MAX_PER_SIDE)
                .take_while(|it| {
                    gap(std::mem::replace(&mut last, it.appearance.area), it.appearance.area) <= max_gap
                })
                .collect()
        });
        Self { before, after }
    }

    pub fn all(&self) -> impl Iterator<Item = &'a Appearance> {
        self.within(MAX_PER_SIDE)
    }

    /// Those up to so many places away, the nearest first.
    pub fn within(&self, places: usize) -> impl Iterator<Item = &'a Appearance> {
        let nearest_first = (0..places).flat_map(|rank| [self.after.get(rank), self.before.get(rank)]);
        nearest_first.flatten().map(|item| &item.appearance)
    }

    /// Whether the item keeps the column's pace: it is as far from a neighbour as two others are apart.
    pub fn is_evenly_spaced(&self, appearance: &Appearance) -> bool {
        let pitch = |a: &Appearance, b: &Appearance| a.area.centre()[1].abs_diff(b.area.centre()[1]);
        let own = Vec::from_iter(
            [&self.before, &self.after]
                .into_iter()
                .filter_map(|it| Some(pitch(&it.first()?.appearance, appearance))),
        );
        let others = [&self.before, &self.after].into_iter().flat_map(|side| side.windows(2));
        let others = others.map(|pair| pitch(&pair[0].appearance, &pair[1].appearance));
        let is_like = |a: u32, b: u32| a.abs_diff(b) <= 1 + a / 8;
        matches!(own[..], [above, below] if is_like(above, below))
            || others.into_iter().any(|it| own.iter().any(|&own| is_like(own, it)))
    }

    /// Whether a neighbour is in the very next row.
    pub fn is_adjacent(&self, appearance: &Appearance) -> bool {
        let area = appearance.backplate().map_or(appearance.area, |plate| plate.area);
        self.all().any(|it| {
            area.y.max(it.area.y).saturating_sub(area.bottom().min(it.area.bottom()))
                <= appearance.area.height
        })
    }
}
