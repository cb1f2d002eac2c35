//! A rectangle of values, and the connected groups in it.

use std::ops::Index;

use protocol::{Rect, Size};

pub struct Grid<T> {
    size: Size,
    values: Vec<T>,
}

impl<T: Copy + PartialEq> Grid<T> {
    pub fn from_fn(size: Size, value: impl FnMut((u32, u32)) -> T) -> Self {
        Self { size, values: size.to_rect().points().map(value).collect() }
    }

    pub fn size(&self) -> Size {
        self.size
    }

    pub fn values(&self) -> &[T] {
        &self.values
    }

    pub fn rows_mut(&mut self) -> impl Iterator<Item = &mut [T]> {
        self.values.chunks_mut(self.size.width as usize)
    }

    /// Returns the share of `area` that has this value.
    pub fn share(&self, area: Rect, value: T) -> f32 {
        area.points().filter(|&at| self[at] == value).count() as f32 / area.size().area().max(1) as f32
    }

    /// Returns the places within `reach` of one.
    pub fn around(&self, (x, y): (u32, u32), reach: u32) -> impl Iterator<Item = (u32, u32)> + use<T> {
        Rect { x, y, width: 1, height: 1 }.expanded(Size { width: reach, height: reach }, self.size).points()
    }

    /// Returns the bounds of each group of places that have this value. A place joins those within its `reach`.
    pub fn components(&self, value: T, reach: impl Fn((u32, u32)) -> u32) -> Vec<Rect> {
        let mut is_open = Vec::from_iter(self.values.iter().map(|&it| it == value));
        let mut components = Vec::new();
        for start in 0..is_open.len() {
            if !std::mem::take(&mut is_open[start]) {
                continue;
            }
            let (x, y) = (start as u32 % self.size.width, start as u32 / self.size.width);
            let mut bounds = Rect { x, y, width: 1, height: 1 };
            let mut pending = vec![(x, y)];
            while let Some(at @ (x, y)) = pending.pop() {
                bounds = bounds.union(Rect { x, y, width: 1, height: 1 });
                let near = self.around(at, reach(at));
                pending.extend(near.filter(|&it| std::mem::take(&mut is_open[self.offset(it)])));
            }
            components.push(bounds);
        }
        components
    }

    fn offset(&self, (x, y): (u32, u32)) -> usize {
        (y * self.size.width + x) as usize
    }
}

impl<T: Copy + PartialEq> Index<(u32, u32)> for Grid<T> {
    type Output = T;

    fn index(&self, at: (u32, u32)) -> &T {
        &self.values[self.offset(at)]
    }
}
