//! Parses `edid` in `[[screen]]`, which says what monitor an HDMI bridge presents to the computer.

use std::fmt;
use std::path::{Path, PathBuf};

use protocol::Size;

use super::{ValueError, keys};

/// Every monitor must offer this mode.
const SMALLEST: Size = Size { width: 640, height: 480 };
const LOWEST_RATE: u32 = 25;

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub enum EdidSetting {
    /// Offers every mode that the link carries.
    #[default]
    Auto,
    UpTo(ModeLimit),
    File(PathBuf),
    /// Leaves the bridge with the EDID that it has, or with none.
    Keep,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct ModeLimit {
    pub size: Size,
    /// The highest rate at that size. Smaller modes keep their rates.
    pub rate: Option<u32>,
}

impl ModeLimit {
    pub fn allows(self, size: Size, rate: u32) -> bool {
        let is_too_fast = size == self.size && size != SMALLEST && self.rate.is_some_and(|max| rate > max);
        size.width <= self.size.width && size.height <= self.size.height && !is_too_fast
    }

    /// Parses `1280x720`, `1920x1080@30`, `720p` or `1080p30`.
    fn parse(typed: &str) -> Option<Self> {
        let (size, rate) = typed.split_once(['@', 'p']).unwrap_or((typed, ""));
        let (width, height) = match size.split_once(['x', '×']) {
            Some((width, height)) => (width.parse().ok()?, height.parse().ok()?),
            None if size == "720" => (1280, 720),
            None if size == "1080" => (1920, 1080),
            None => return None,
        };
        let rate = if rate.is_empty() { None } else { Some(rate.parse().ok()?) };
        Some(Self { size: Size { width, height }, rate })
    }
}

impl EdidSetting {
    /// A relative path starts from `folder`.
    pub(super) fn parse(typed: &str, folder: &Path) -> Result<Self, ValueError> {
        if let Some(path) = typed.strip_prefix("file:").filter(|path| !path.is_empty()) {
            return Ok(Self::File(keys::resolve_path(Path::new(path), folder)));
        }
        match typed.to_ascii_lowercase().as_str() {
            "auto" => Ok(Self::Auto),
            "keep" => Ok(Self::Keep),
            mode => match ModeLimit::parse(mode) {
                Some(limit)
                    if limit.allows(SMALLEST, 60) && limit.rate.is_none_or(|it| it >= LOWEST_RATE) =>
                {
                    Ok(Self::UpTo(limit))
                }
                Some(_) => Err("must be a mode of at least 640x480 and 25 Hz".into()),
                None => {
                    Err("must be auto, keep, file:PATH, or a highest mode such as 1280x720 or 1080p30".into())
                }
            },
        }
    }
}

impl fmt::Display for EdidSetting {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Auto => f.write_str("auto"),
            Self::UpTo(ModeLimit { size, rate: None }) => size.fmt(f),
            Self::UpTo(ModeLimit { size, rate: Some(rate) }) => write!(f, "{size}@{rate}"),
            Self::File(path) => write!(f, "file:{}", path.display()),
            Self::Keep => f.write_str("keep"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mode_is_understood_as_people_write_it() {
        let parse = |typed| EdidSetting::parse(typed, Path::new("/etc")).map(|it| it.to_string());
        for (typed, meant) in [
            ("720p", "1280x720"),
            ("1080P30", "1920x1080@30"),
            ("1024x768@60", "1024x768@60"),
            ("file:Dell.bin", "file:/etc/Dell.bin"),
            ("Keep", "keep"),
        ] {
            assert_eq!(parse(typed).as_deref(), Ok(meant));
        }
        for typed in ["1080i", "4k", "320x200", "1080p5", "1280x", "file:", "dell.bin"] {
            assert!(parse(typed).is_err(), "{typed}");
        }
    }
}
