//! Draws the pointer into the pixels of a source that gives the two apart.

use std::ops::Range;

use protocol::{Rect, Size};

pub struct Cursor {
    pub size: Size,
    /// The pixel that points.
    pub hotspot: [u32; 2],
    /// Blue, green, red and alpha, with the colours multiplied by alpha.
    pub pixels: Vec<[u8; 4]>,
}

impl Cursor {
    /// Returns a white arrowhead with a black edge, for a pointer whose own shape is unknown.
    pub fn arrow() -> Self {
        let size = Size { width: 12, height: 17 };
        let is_within = |(x, y), edge| x >= edge && x + edge <= y && y + x / 2 + edge < size.height;
        let pixels = size.to_rect().points().map(|point| match point {
            _ if is_within(point, 1) => [u8::MAX; 4],
            _ if is_within(point, 0) => [0, 0, 0, u8::MAX],
            _ => [0; 4],
        });
        Self { size, hotspot: [0, 0], pixels: pixels.collect() }
    }

    /// Returns what it covers while it points at `at`, less what lies above or to the left of the screen.
    pub fn area(&self, [x, y]: [u32; 2]) -> Rect {
        let ([left, top], Size { width, height }) = (self.hotspot, self.size);
        Rect::from_edges(
            x.saturating_sub(left),
            y.saturating_sub(top),
            (x + width).saturating_sub(left),
            (y + height).saturating_sub(top),
        )
    }

    /// Draws it into `bgrx`, which holds these `rows` of a screen of this `width`.
    pub fn draw(&self, at: [u32; 2], bgrx: &mut [u8], width: u32, rows: Range<u32>) {
        let screen = bgrx.as_chunks_mut::<4>().0;
        for (x, y) in self.area(at).intersection(Rect::from_edges(0, rows.start, width, rows.end)).points() {
            let (column, row) = (x + self.hotspot[0] - at[0], y + self.hotspot[1] - at[1]);
            let Some(&[colour @ .., alpha]) = self.pixels.get((row * self.size.width + column) as usize)
            else {
                return;
            };
            for (under, over) in screen[((y - rows.start) * width + x) as usize].iter_mut().zip(colour) {
                *under = over.saturating_add((u16::from(*under) * u16::from(u8::MAX - alpha) / 255) as u8);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_is_blended_at_its_hotspot_and_clipped_at_each_edge() {
        let pixels = vec![[1, 1, 1, 255], [2, 2, 2, 255], [0; 4], [50, 50, 50, 127]];
        let cursor = Cursor { size: Size { width: 2, height: 2 }, hotspot: [1, 1], pixels };
        let blue = |at, rows| {
            let mut screen = [100; 3 * 2 * 4];
            screen[0] = 200;
            cursor.draw(at, &mut screen, 3, rows);
            Vec::from_iter(screen.into_iter().step_by(4))
        };
        assert_eq!(blue([2, 1], 0..2), [200, 1, 2, 100, 100, 100]);
        assert_eq!(blue([0, 0], 0..2), [150, 100, 100, 100, 100, 100]);
        assert_eq!(blue([3, 6], 4..6), [200, 100, 100, 100, 100, 1]);
        assert_eq!(blue([9, 9], 0..2), [200, 100, 100, 100, 100, 100]);
    }
}
