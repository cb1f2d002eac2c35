//! Defines the gadget's three USB HID functions, and the reports that they send.

use std::ops::RangeInclusive;

use protocol::Rotation;

/// The usages of Ctrl, Shift, Alt and Meta, first on the left and then on the right. Each has a bit in a report.
pub const MODIFIERS: RangeInclusive<u8> = 0xe0..=0xe7;
/// A report has room for this many keys besides the modifiers.
pub const MAX_KEYS_DOWN: usize = 6;
/// The far edge of the screen, for the absolute pointer.
pub const MAX_COORDINATE: u16 = 0x7fff;
/// A position out of range. With the descriptor's null-state flag, it leaves the pointer where it is.
const NULL_POSITION: [u16; 2] = [u16::MAX; 2];

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum HidFunction {
    Keyboard,
    /// Desktops use the absolute pointer.
    Absolute,
    /// Firmware uses the relative pointer.
    Relative,
}

impl HidFunction {
    pub const ALL: [Self; 3] = [Self::Keyboard, Self::Absolute, Self::Relative];

    /// Returns the interface's boot protocol. Firmware looks for 1 and 2, and reads no descriptor.
    pub fn protocol(self) -> u8 {
        match self {
            Self::Absolute => 0,
            Self::Keyboard => 1,
            Self::Relative => 2,
        }
    }

    /// Returns a report that holds nothing down and moves nothing.
    pub fn idle(self) -> HidReport {
        match self {
            Self::Keyboard => HidReport::keys(&[]),
            Self::Absolute => HidReport::Absolute { buttons: 0, position: NULL_POSITION },
            Self::Relative => HidReport::Relative { buttons: 0, delta: [0; 3] },
        }
    }

    #[rustfmt::skip]
    pub fn descriptor(self) -> Vec<u8> {
        const POINTER_BUTTONS: &[u8] = &[
            0x05, 0x01, 0x09, 0x02, 0xa1, 0x01,             // a mouse
            0x09, 0x01, 0xa1, 0x00,                         // its pointer
            0x05, 0x09, 0x19, 0x01, 0x29, 0x03,             // buttons 1 to 3,
            0x15, 0x00, 0x25, 0x01,
            0x75, 0x01, 0x95, 0x03, 0x81, 0x02,             //   a bit each
            0x75, 0x05, 0x95, 0x01, 0x81, 0x01,             // padding
            0x05, 0x01, 0x09, 0x30, 0x09, 0x31,             // X and Y,
        ];
        const POINTER_WHEEL: &[u8] = &[
            0x09, 0x38, 0x15, 0x81, 0x25, 0x7f,             // the wheel, -127 to 127,
            0x75, 0x08, 0x95, 0x01, 0x81, 0x06,             //   relative
            0xc0, 0xc0,
        ];
        match self {
            Self::Keyboard => vec![
                0x05, 0x01, 0x09, 0x06, 0xa1, 0x01,         // a keyboard
                0x05, 0x07, 0x19, 0xe0, 0x29, 0xe7,         // the modifiers,
                0x15, 0x00, 0x25, 0x01,
                0x75, 0x01, 0x95, 0x08, 0x81, 0x02,         //   a bit each
                0x75, 0x08, 0x95, 0x01, 0x81, 0x01,         // a reserved byte
                0x05, 0x08, 0x19, 0x01, 0x29, 0x05,         // five LEDs, from the computer,
                0x75, 0x01, 0x95, 0x05, 0x91, 0x02,         //   a bit each
                0x75, 0x03, 0x95, 0x01, 0x91, 0x01,         // padding
                0x05, 0x07, 0x19, 0x00, 0x29, 0xdf,         // any other key,
                0x15, 0x00, 0x26, 0xdf, 0x00,
                0x75, 0x08, 0x95, 0x06, 0x81, 0x00,         //   six at a time
                0xc0,
            ],
            Self::Absolute => [POINTER_BUTTONS, &[
                0x15, 0x00, 0x26, 0xff, 0x7f,               //   0 to 32767,
                0x75, 0x10, 0x95, 0x02, 0x81, 0x42,         //   absolute, with a null state
            ], POINTER_WHEEL].concat(),
            Self::Relative => [POINTER_BUTTONS, &[
                0x15, 0x81, 0x25, 0x7f,                     //   -127 to 127,
                0x75, 0x08, 0x95, 0x02, 0x81, 0x06,         //   relative
            ], POINTER_WHEEL].concat(),
        }
    }
}

/// The whole state of one function. Its `Debug` form shows what was typed: never log it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum HidReport {
    /// The keys are usages, in the order of their pressing, and then zeros.
    Keys {
        modifiers: u8,
        keys: [u8; MAX_KEYS_DOWN],
    },
    Absolute {
        buttons: u8,
        position: [u16; 2],
    },
    /// The deltas are right, down and wheel, in that order.
    Relative {
        buttons: u8,
        delta: [i8; 3],
    },
}

/// Returns a key's bit among a report's modifiers, or zero if it is no modifier.
pub fn modifier_bit(usage: u8) -> u8 {
    if MODIFIERS.contains(&usage) { 1 << (usage - MODIFIERS.start()) } else { 0 }
}

impl HidReport {
    /// Returns the report that holds these keys down, modifiers included.
    pub fn keys(usages: &[u8]) -> Self {
        let mut others = usages.iter().copied().filter(|usage| !MODIFIERS.contains(usage));
        let modifiers = usages.iter().fold(0, |bits, &usage| bits | modifier_bit(usage));
        Self::Keys { modifiers, keys: std::array::from_fn(|_| others.next().unwrap_or(0)) }
    }

    pub fn function(self) -> HidFunction {
        match self {
            Self::Keys { .. } => HidFunction::Keyboard,
            Self::Absolute { .. } => HidFunction::Absolute,
            Self::Relative { .. } => HidFunction::Relative,
        }
    }

    pub fn buttons(self) -> u8 {
        match self {
            Self::Keys { .. } => 0,
            Self::Absolute { buttons, .. } | Self::Relative { buttons, .. } => buttons,
        }
    }

    /// Returns one move that does the work of this one and of `next`, if there is one.
    pub fn merged_with(self, next: Self) -> Option<Self> {
        match (self, next) {
            _ if self.buttons() != next.buttons() => None,
            (Self::Absolute { .. }, Self::Absolute { .. }) => Some(next),
            (Self::Relative { buttons, delta }, Self::Relative { delta: more, .. }) => {
                let sum = |axis: usize| delta[axis].checked_add(more[axis]).filter(|&sum| sum != i8::MIN);
                Some(Self::Relative { buttons, delta: [sum(0)?, sum(1)?, sum(2)?] })
            }
            _ => None,
        }
    }

    /// Returns the report that releases what this one holds down, or `None` if it holds nothing.
    pub fn release(self) -> Option<Self> {
        match self {
            Self::Keys { modifiers: 0, keys: [0, ..] }
            | Self::Absolute { buttons: 0, .. }
            | Self::Relative { buttons: 0, .. } => None,
            Self::Absolute { position, .. } => Some(Self::Absolute { buttons: 0, position }),
            Self::Keys { .. } | Self::Relative { .. } => Some(self.function().idle()),
        }
    }

    pub fn bytes(self) -> Vec<u8> {
        match self {
            Self::Keys { modifiers, keys } => [&[modifiers, 0][..], &keys].concat(),
            Self::Absolute { buttons, position: [x, y] } => {
                [&[buttons][..], &x.to_le_bytes(), &y.to_le_bytes(), &[0]].concat()
            }
            Self::Relative { buttons, delta } => {
                [buttons].into_iter().chain(delta.map(i8::cast_unsigned)).collect()
            }
        }
    }
}

/// The pointer's buttons that are down.
#[derive(Debug, Clone, Copy, Default)]
pub struct Buttons {
    pub left: bool,
    pub right: bool,
    pub middle: bool,
}

#[derive(Debug, Clone, Copy)]
pub enum Motion {
    /// Moves to a position from 0 to 1 across the computer's whole desktop, which may be larger than the
    /// captured screen. The caller must check where the pointer went before it clicks.
    To { x: f32, y: f32 },
    /// Moves by a number of mouse counts, which the computer may accelerate.
    By { right: i16, down: i16, wheel: i16 },
}

impl Motion {
    pub(super) fn turned(self, rotation: Rotation) -> Self {
        match self {
            _ if rotation == Rotation::None => self,
            Self::To { x, y } => {
                let [x, y] = rotation.turn_vector([x - 0.5, y - 0.5]).map(|from_centre| from_centre + 0.5);
                Self::To { x, y }
            }
            Self::By { right, down, wheel } => {
                let [right, down] = rotation.turn_vector([right, down].map(f32::from)).map(|it| it as i16);
                Self::By { right, down, wheel }
            }
        }
    }

    pub fn reports(self, Buttons { left, right, middle }: Buttons) -> Vec<HidReport> {
        let buttons = u8::from(left) | u8::from(right) << 1 | u8::from(middle) << 2;
        match self {
            Self::To { x, y } => {
                let position =
                    [x, y].map(|part| (part.clamp(0.0, 1.0) * f32::from(MAX_COORDINATE)).round() as u16);
                vec![HidReport::Absolute { buttons, position }]
            }
            Self::By { right, down, wheel } => {
                let total = [right, down, wheel].map(i32::from);
                let steps = total.into_iter().fold(1, |steps, axis| steps.max((axis.abs() + 126) / 127));
                let delta =
                    |index| total.map(|axis| (axis * (index + 1) / steps - axis * index / steps) as i8);
                (0..steps).map(|index| HidReport::Relative { buttons, delta: delta(index) }).collect()
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Walks a descriptor's items, and adds up its input fields.
    fn input_bits(mut items: &[u8]) -> usize {
        let mut size = 0;
        let mut count = 0;
        let mut bits = 0;
        while let [prefix, rest @ ..] = items {
            match prefix {
                0x75 => size = usize::from(rest[0]),
                0x95 => count = usize::from(rest[0]),
                0x81 => bits += size * count,
                _ => {}
            }
            items = &rest[usize::from(prefix & 3)..];
        }
        bits
    }

    #[test]
    fn reports_are_as_long_as_their_descriptors_say() {
        for function in HidFunction::ALL {
            assert_eq!(input_bits(&function.descriptor()), 8 * function.idle().bytes().len(), "{function:?}");
        }
    }

    #[test]
    fn a_position_is_scaled_and_kept_on_the_screen() {
        let right = Buttons { right: true, ..Buttons::default() };
        assert_eq!(Motion::To { x: 0.5, y: 7.0 }.reports(right)[0].bytes(), [2, 0x00, 0x40, 0xff, 0x7f, 0]);
    }

    #[test]
    fn a_place_and_a_step_turn_alike_and_the_wheel_does_not() {
        let bytes = |motion: Motion| motion.reports(Buttons::default())[0].bytes();
        let top_left = Motion::To { x: 0.0, y: 0.0 };
        assert_eq!(bytes(top_left.turned(Rotation::Quarter)), bytes(Motion::To { x: 1.0, y: 0.0 }));
        assert_eq!(bytes(top_left.turned(-Rotation::Quarter)), bytes(Motion::To { x: 0.0, y: 1.0 }));
        let step = Motion::By { right: 5, down: 2, wheel: 1 };
        assert_eq!(bytes(step.turned(Rotation::Quarter)), bytes(Motion::By { right: -2, down: 5, wheel: 1 }));
        assert_eq!(bytes(step.turned(Rotation::Half)), bytes(Motion::By { right: -5, down: -2, wheel: 1 }));
    }

    #[test]
    fn a_long_relative_move_is_split_and_adds_up() {
        for (right, down, wheel) in [(0, 0, 0), (127, -128, 1), (1000, 3, -2), (i16::MIN, i16::MAX, 0)] {
            let mut sum = [0; 3];
            for report in (Motion::By { right, down, wheel }).reports(Buttons::default()) {
                let HidReport::Relative { delta, .. } = report else { panic!("{report:?}") };
                assert!(!delta.contains(&i8::MIN));
                sum = std::array::from_fn(|axis| sum[axis] + i16::from(delta[axis]));
            }
            assert_eq!(sum, [right, down, wheel]);
        }
    }
}
