//! `[audio]`, `[button]`, `[light]` and `[control]`: what is plugged into the box.

use super::keys::Keys;

/// ALSA device names. `None` turns that direction off.
#[derive(Debug, Clone)]
pub struct Audio {
    pub capture: Option<String>,
    pub playback: Option<String>,
}

impl Audio {
    pub(super) fn read(keys: &mut Keys) -> Self {
        Self {
            capture: device_name(keys, "capture", "default"),
            playback: device_name(keys, "playback", "default"),
        }
    }
}

/// One GPIO line.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Line {
    pub chip: Chip,
    pub line: u32,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Chip {
    /// The chip behind the board's header.
    Auto,
    /// A chip's name or label.
    Named(String),
}

impl Line {
    pub(super) fn read(keys: &mut Keys, usual_line: u32) -> Option<Self> {
        let chip = device_name(keys, "chip", "auto");
        let line = keys.number("line", 0..=1023).unwrap_or(usual_line);
        let chip =
            chip.map(|name| if name.eq_ignore_ascii_case("auto") { Chip::Auto } else { Chip::Named(name) })?;
        Some(Self { chip, line })
    }
}

#[derive(Debug, Clone)]
pub struct Control {
    pub mode: ControlMode,
    pub layout: Layout,
    /// `false` presents a keyboard alone, for firmware that rejects composite USB devices.
    pub pointer: bool,
}

/// Whether the box may work the computer's keyboard and pointer.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ControlMode {
    Off,
    /// A request that carries the token counts as confirmed.
    Confirm,
    Auto,
}

/// The keyboard layout that the watched computer is set to.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Layout {
    Us,
    Uk,
    De,
    Fr,
}

impl Control {
    pub(super) fn read(keys: &mut Keys) -> Self {
        let modes =
            [("off", ControlMode::Off), ("confirm", ControlMode::Confirm), ("auto", ControlMode::Auto)];
        let layouts = [("us", Layout::Us), ("uk", Layout::Uk), ("de", Layout::De), ("fr", Layout::Fr)];
        Self {
            mode: keys.choice("mode", &modes).unwrap_or(ControlMode::Confirm),
            layout: keys.choice("layout", &layouts).unwrap_or(Layout::Us),
            pointer: keys.flag("pointer").unwrap_or(true),
        }
    }
}

fn device_name(keys: &mut Keys, key: &'static str, usual: &str) -> Option<String> {
    Some(keys.string(key).unwrap_or_else(|| usual.into())).filter(|name| !name.eq_ignore_ascii_case("none"))
}
