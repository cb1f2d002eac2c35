//! The geometry of a line of text.

use std::ops::Range;

use protocol::Rect;

/// The depth of descenders below the baseline, in cap heights.
const DESCENT: f32 = 0.3;
/// Over this many cap heights, a baseline is found so exactly that a step of that many begins another line.
pub const MIN_LEVEL_WIDTH: f32 = 4.0;
pub const MIN_BASELINE_STEP: f32 = 0.17;

/// The position and size of a line of text, in pixels.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct TextLine {
    pub left: f32,
    pub right: f32,
    pub baseline: f32,
    pub cap_height: f32,
}

impl TextLine {
    pub fn width(self) -> f32 {
        self.right - self.left
    }

    /// Returns the bounding box of the letters, from ascenders to descenders.
    pub fn area(self) -> Rect {
        self.band(1.1, -DESCENT)
    }

    /// Returns the middle band of the letters, which never touches that of another line.
    pub fn core(self) -> Rect {
        self.band(0.8, 0.15)
    }

    /// Returns whether the letters may extend beyond the top or the bottom of a picture.
    pub fn touches_edge(self, height: u32) -> bool {
        // Detection takes a line that is cut for a smaller one.
        const MARGIN: f32 = 2.0;
        self.baseline < self.cap_height || self.baseline + DESCENT * self.cap_height + MARGIN > height as f32
    }

    /// Returns whether the top or the bottom of a picture runs through the letters' bodies.
    pub fn is_cut_off(self, height: u32) -> bool {
        self.baseline < 0.75 * self.cap_height || self.baseline > height as f32 - 1.0
    }

    /// Returns the part of the line that covers `span`, plus up to `reach` cap heights on each side.
    pub fn with_context(self, span: Range<f32>, reach: f32) -> Self {
        let left = self.left.clamp(span.start - reach * self.cap_height, span.start);
        let right = self.right.clamp(span.end, span.end + reach * self.cap_height);
        Self { left, right: right.max(left), ..self }
    }

    /// Returns the part of the line that lies within `span`.
    pub fn within(self, span: Range<f32>) -> Self {
        let left = self.left.max(span.start);
        Self { left, right: self.right.min(span.end).max(left), ..self }
    }

    /// Returns whether both have the same size and baseline, and lie less than a cap height apart.
    pub fn adjoins(self, other: Self) -> bool {
        let small = self.cap_height.min(other.cap_height);
        let large = self.cap_height.max(other.cap_height);
        // The size and the baseline of a letter or two are hard to tell.
        let width = self.width().min(other.width()) / large;
        let tolerance = if width < 2.0 { 1.6 } else { 1.33 };
        let step = if width < MIN_LEVEL_WIDTH { 0.3 } else { MIN_BASELINE_STEP };
        self.left.max(other.left) - self.right.min(other.right) < large
            && (other.baseline - self.baseline).abs() < step * large
            && large < tolerance * small
    }

    pub fn scaled(self, factor: f32) -> Self {
        let [left, right, baseline, cap_height] =
            [self.left, self.right, self.baseline, self.cap_height].map(|it| it * factor);
        Self { left, right, baseline, cap_height }
    }

    /// Returns a line that spans both, with its baseline and cap height weighted by width.
    pub fn joined(self, other: Self) -> Self {
        let share = other.width() / (self.width() + other.width());
        Self {
            left: self.left.min(other.left),
            right: self.right.max(other.right),
            baseline: self.baseline + share * (other.baseline - self.baseline),
            cap_height: self.cap_height + share * (other.cap_height - self.cap_height),
        }
    }

    /// Returns the band between two heights above the baseline, given in cap heights.
    fn band(self, top: f32, bottom: f32) -> Rect {
        let [left, top, right, bottom] = [
            self.left,
            self.baseline - top * self.cap_height,
            self.right,
            self.baseline - bottom * self.cap_height,
        ]
        .map(|edge| edge.round() as u32);
        Rect::from_edges(left, top, right, bottom)
    }
}
