//! The geometry of a line of text.

use std::ops::Range;

use protocol::Rect;

/// The depth of descenders below the baseline, in cap heights.
const DESCENT: f32 = 0.3;
/// The top of ascenders above the baseline, in cap heights.
const ASCENT: f32 = 1.1;
/// Over this many cap heights, a baseline is found so exactly that a small step in it begins another line.
pub const MIN_LEVEL_WIDTH: f32 = 4.0;

/// The position and size of a line of text, in pixels.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct TextLine {
    pub left: f32,
    pub right: f32,
    pub baseline: f32,
    pub cap_height: f32,
}

impl TextLine {
    /// Returns the line that has this [`area`](Self::area).
    pub fn of_area(area: Rect) -> Self {
        let cap_height = area.height as f32 / (ASCENT + DESCENT);
        let baseline = area.y as f32 + ASCENT * cap_height;
        Self { left: area.x as f32, right: area.right() as f32, baseline, cap_height }
    }

    pub fn width(self) -> f32 {
        self.right - self.left
    }

    /// Returns the bounding box of the letters, from ascenders to descenders.
    pub fn area(self) -> Rect {
        self.band(ASCENT, -DESCENT)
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
        // The size of a letter or two is hard to tell.
        let tolerance = if self.width().min(other.width()) < 2.0 * large { 1.6 } else { 1.33 };
        self.left.max(other.left) - self.right.min(other.right) < large
            && (other.baseline - self.baseline).abs() < 0.3 * large
            && !self.steps_to(other)
            && large < tolerance * small
    }

    /// Returns whether both are long, and not quite level, as a tooltip is with the prose that it lies on.
    pub fn steps_to(self, other: Self) -> bool {
        let large = self.cap_height.max(other.cap_height);
        self.width().min(other.width()) >= MIN_LEVEL_WIDTH * large
            && (other.baseline - self.baseline).abs() >= self.min_step().max(other.min_step())
    }

    /// Returns the least distance in pixels at which two baselines are not one.
    pub fn min_step(self) -> f32 {
        0.14 * self.cap_height.max(10.0)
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
