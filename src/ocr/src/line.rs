//! Where a line of text stands.

use std::ops::Range;

use protocol::Rect;

/// How far letters reach below the baseline, in capitals.
const DESCENT: f32 = 0.3;

/// All figures are in pixels.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Line {
    pub left: f32,
    pub right: f32,
    pub baseline: f32,
    /// The height of a capital letter.
    pub cap: f32,
}

impl Line {
    pub fn width(self) -> f32 {
        self.right - self.left
    }

    /// The box of its letters, from ascenders to descenders.
    pub fn area(self) -> Rect {
        self.between(1.1, -DESCENT)
    }

    /// The middle of its letters, which no other line's touches.
    pub fn core(self) -> Rect {
        self.between(0.8, 0.15)
    }

    /// How far its letters may reach beyond the top and the bottom of a picture.
    pub fn overhang(self, height: u32) -> f32 {
        (self.cap - self.baseline).max(0.0) + (self.baseline + DESCENT * self.cap - height as f32).max(0.0)
    }

    /// The span, with as much of the line as lies within so many capitals of it.
    pub fn around(self, span: Range<f32>, reach: f32) -> Self {
        let left = self.left.clamp(span.start - reach * self.cap, span.start);
        let right = self.right.clamp(span.end, span.end + reach * self.cap);
        Self { left, right: right.max(left), ..self }
    }

    pub fn scaled(self, factor: f32) -> Self {
        let [left, right, baseline, cap] =
            [self.left, self.right, self.baseline, self.cap].map(|it| it * factor);
        Self { left, right, baseline, cap }
    }

    /// One line that spans both. The wider has more say in its height.
    pub fn joined(self, other: Self) -> Self {
        let share = other.width() / (self.width() + other.width());
        Self {
            left: self.left.min(other.left),
            right: self.right.max(other.right),
            baseline: self.baseline + share * (other.baseline - self.baseline),
            cap: self.cap + share * (other.cap - self.cap),
        }
    }

    /// The arguments are heights above the baseline, in capitals.
    fn between(self, top: f32, bottom: f32) -> Rect {
        let [left, top, right, bottom] =
            [self.left, self.baseline - top * self.cap, self.right, self.baseline - bottom * self.cap]
                .map(|edge| edge.round() as u32);
        Rect::between(left, top, right, bottom)
    }
}
