//! Turns sizes, rectangles and directions by right angles.

use std::ops::{Add, Neg};

use crate::{Rect, Size};

/// A clockwise turn.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Rotation {
    #[default]
    None,
    Quarter,
    Half,
    ThreeQuarters,
}

impl Rotation {
    pub const ALL: [Self; 4] = [Self::None, Self::Quarter, Self::Half, Self::ThreeQuarters];

    pub fn degrees(self) -> u16 {
        90 * self as u16
    }

    pub fn turn_size(self, size: Size) -> Size {
        match self {
            Self::None | Self::Half => size,
            Self::Quarter | Self::ThreeQuarters => Size { width: size.height, height: size.width },
        }
    }

    /// Returns where `area` comes to lie when the picture that holds it is turned.
    pub fn turn_rect(self, area: Rect, picture: Size) -> Rect {
        let right = picture.width.saturating_sub(area.right());
        let bottom = picture.height.saturating_sub(area.bottom());
        let (x, y) = match self {
            Self::None => (area.x, area.y),
            Self::Quarter => (bottom, area.x),
            Self::Half => (right, bottom),
            Self::ThreeQuarters => (area.y, right),
        };
        let Size { width, height } = self.turn_size(area.size());
        Rect { x, y, width, height }
    }

    /// Turns a step to the right and down.
    pub fn turn_vector(self, [right, down]: [f32; 2]) -> [f32; 2] {
        match self {
            Self::None => [right, down],
            Self::Quarter => [-down, right],
            Self::Half => [-right, -down],
            Self::ThreeQuarters => [down, -right],
        }
    }
}

impl Add for Rotation {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self::ALL[(self as usize + other as usize) % Self::ALL.len()]
    }
}

impl Neg for Rotation {
    type Output = Self;

    fn neg(self) -> Self {
        self + self + self
    }
}
