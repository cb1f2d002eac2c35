//! Reads `[audio]`, `[button]`, `[light]` and `[control]`, which describe the box's peripherals.

use std::str::FromStr;

use super::keys::{BOOLEANS, Keys};
use super::{KeyboardLayout, ValueError};

/// The ALSA device names. `None` turns that direction off.
#[derive(Debug, Clone)]
pub struct AudioConfig {
    pub capture: Option<String>,
    pub playback: Option<String>,
}

impl AudioConfig {
    pub(super) fn read(keys: &mut Keys) -> Self {
        Self {
            capture: device_name(
                keys,
                "capture",
                "default",
                "This is the microphone's ALSA name, or `none`.",
            ),
            playback: device_name(keys, "playback", "default", "This is the speaker's ALSA name, or `none`."),
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct GpioLineConfig {
    pub chip: GpioChip,
    pub line: u32,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum GpioChip {
    /// Selects the chip that drives the board's header.
    Auto,
    /// Selects a chip by its name or label.
    Named(String),
}

impl GpioChip {
    pub(super) fn named(name: String) -> Self {
        if name.eq_ignore_ascii_case("auto") { Self::Auto } else { Self::Named(name) }
    }
}

impl GpioLineConfig {
    pub(super) const MAX_LINE: i64 = 1023;

    pub(super) fn read(keys: &mut Keys, default_line: i64) -> Option<Self> {
        let chip = device_name(
            keys,
            "chip",
            "auto",
            "This is `auto` (the board's header), a GPIO chip's name or label, or `none`.",
        );
        let line = keys.number(
            "line",
            0..=Self::MAX_LINE,
            default_line,
            "This is the line on that chip. On a Raspberry Pi it is the GPIO number, not the pin number.",
        );
        Some(Self { chip: GpioChip::named(chip?), line })
    }
}

#[derive(Debug, Clone)]
pub struct ControlConfig {
    pub mode: ControlMode,
    pub layout: KeyboardLayout,
    /// The box presents a pointer as well as a keyboard. Some firmware rejects composite USB devices.
    pub pointer: bool,
    /// The desktop's geometry. `None` means that the first screen is the whole desktop.
    pub desktop: Option<DesktopGeometry>,
    /// A click needs the pointer to have been seen at its target.
    pub pointer_check: bool,
    /// The pointer's motions are turned back along with a turned picture. Without this, the back end decides.
    pub rotate_pointer: Option<bool>,
}

/// The size of the computer's desktop across all its monitors, and the first screen's offset within it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct DesktopGeometry {
    pub size: [u32; 2],
    pub offset: [u32; 2],
}

impl FromStr for DesktopGeometry {
    type Err = ValueError;

    fn from_str(typed: &str) -> Result<Self, ValueError> {
        let numbers: Result<Vec<u16>, _> =
            typed.split(['x', 'X', '×', '+']).map(|it| it.trim().parse()).collect();
        match numbers.unwrap_or_default()[..] {
            [width, height, x, y] if x < width && y < height => {
                Ok(Self { size: [width, height].map(u32::from), offset: [x, y].map(u32::from) })
            }
            _ => {
                Err("must be the desktop's size and the screen's place on it, such as 3840x1080+1920+0"
                    .into())
            }
        }
    }
}

/// The mode decides whether the box may control the computer's keyboard and pointer.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ControlMode {
    Off,
    /// Each task needs one confirmation. A request that carries the token counts as confirmed.
    Confirm,
    Auto,
}

impl ControlConfig {
    pub(super) fn read(keys: &mut Keys) -> Self {
        let modes =
            [("off", ControlMode::Off), ("confirm", ControlMode::Confirm), ("auto", ControlMode::Auto)];
        Self {
            mode: keys.choice(
                "mode",
                &modes,
                "confirm",
                "`off` sends no input to the computer. With `confirm`, each task asks first; \
                 with `auto` it does not. A request that carries the token never has to.",
            ),
            layout: keys
                .parsed(
                    "layout",
                    "The watched computer has this keyboard layout. Give its name in XKB, with any variant in \
                     brackets, as in `de`, `ch(fr)` or `us(dvorak)`.",
                )
                .or(KeyboardLayout::default()),
            pointer: keys.flag(
                "pointer",
                true,
                "`false` presents a keyboard alone, for firmware that rejects composite USB devices.",
            ),
            desktop: keys
                .parsed(
                    "desktop",
                    "With several monitors, give the desktop's size and the first screen's place on it, \
                     as in `3840x1080+1920+0`.",
                )
                .default_is("The first screen alone"),
            pointer_check: keys.flag(
                "pointer_check",
                true,
                "`false` clicks without first seeing the pointer at its target.",
            ),
            rotate_pointer: keys
                .one_of(
                    "rotate_pointer",
                    BOOLEANS,
                    "On a turned screen, `true` suits a program that draws sideways by itself, and `false` a \
                     system that turns its whole desktop.",
                )
                .default_is("`false` for USB and QEMU, and otherwise `true`"),
        }
    }
}

fn device_name(keys: &mut Keys, key: &'static str, default: &str, help: &str) -> Option<String> {
    Some(keys.string(key, help).or(default)).filter(|name| !name.eq_ignore_ascii_case("none"))
}
