//! Detects a Raspberry Pi, and drives the hardware PWM on its header. All use of rppal is here.

use std::fs;
use std::path::Path;
use std::sync::LazyLock;
use std::time::Duration;

use rppal::pwm;
use rppal::system::{DeviceInfo, SoC};

use crate::{DeviceError, DeviceState};

/// The period of 2 kHz, which is too fast to flicker to the eye or to a camera.
const PWM_PERIOD: Duration = Duration::from_micros(500);

pub fn is_pi() -> bool {
    static IS_PI: LazyLock<bool> = LazyLock::new(|| DeviceInfo::new().is_ok());
    *IS_PI
}

#[derive(Clone, Copy)]
pub struct PwmChannel {
    chip: u8,
    index: u8,
}

impl PwmChannel {
    /// Returns `None` unless this is a Pi, the header line has PWM, and an overlay has enabled it.
    pub fn for_line(line: u32) -> Option<Self> {
        let (chip, index) = find_channel(DeviceInfo::new().ok()?.soc(), line, Path::new("/sys/class/pwm"))?;
        Some(Self { chip, index })
    }
}

/// A PWM output, which switches off when dropped.
pub struct Pwm(pwm::Pwm);

impl Pwm {
    pub fn open(PwmChannel { chip, index }: PwmChannel) -> Result<Self, DeviceError> {
        let start = || {
            let pwm = pwm::Pwm::with_pwmchip(chip, index)?;
            // The kernel refuses a period shorter than a pulse that was left behind, and also any
            // pulse while there is no period yet.
            pwm.set_pulse_width(Duration::ZERO).ok();
            pwm.set_period(PWM_PERIOD)?;
            pwm.enable()?;
            Ok(Self(pwm))
        };
        start().map_err(device_error)
    }

    pub fn set(&self, duty_cycle: f32) -> Result<(), DeviceError> {
        self.0.set_pulse_width(PWM_PERIOD.mul_f32(duty_cycle)).map_err(device_error)
    }
}

/// Finds a line's PWM chip and channel by the chip's bus address. The chip's number varies with the kernel,
/// and on a Pi 5 its neighbour drives the fan.
fn find_channel(soc: SoC, line: u32, class: &Path) -> Option<(u8, u8)> {
    let (address, channel) = match (soc, line) {
        (SoC::Bcm2712, 12 | 13) => ("98000.pwm", line - 12),
        (SoC::Bcm2712, 18 | 19) => ("98000.pwm", line - 16),
        (_, 12 | 13 | 18 | 19) => ("20c000.pwm", line % 2),
        _ => return None,
    };
    fs::read_dir(class).ok()?.flatten().find_map(|chip| {
        let device = fs::read_link(chip.path().join("device")).ok()?;
        let number = chip.file_name().to_str()?.strip_prefix("pwmchip")?.parse().ok()?;
        device.to_str()?.ends_with(address).then_some((number, channel as u8))
    })
}

fn device_error(error: pwm::Error) -> DeviceError {
    match error {
        pwm::Error::Io(error) => DeviceError::io("PWM", &error),
        other => DeviceError::new(DeviceState::Unsupported, format!("PWM: {other}")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn class(devices: &[&str]) -> tempfile::TempDir {
        let class = tempfile::tempdir().unwrap();
        for (number, device) in devices.iter().enumerate() {
            let chip = class.path().join(format!("pwmchip{number}"));
            fs::create_dir(&chip).unwrap();
            std::os::unix::fs::symlink(format!("../../../{device}"), chip.join("device")).unwrap();
        }
        class
    }

    #[test]
    fn the_header_pwm_is_found_and_the_fan_is_left_alone() {
        let fan_only = class(&["1f0009c000.pwm"]);
        let both = class(&["1f0009c000.pwm", "1f00098000.pwm"]);
        assert_eq!(find_channel(SoC::Bcm2712, 12, fan_only.path()), None);
        assert_eq!(find_channel(SoC::Bcm2712, 12, both.path()), Some((1, 0)));
        assert_eq!(find_channel(SoC::Bcm2712, 19, both.path()), Some((1, 3)));
    }

    #[test]
    fn a_pi_4_has_two_channels_on_four_lines() {
        let class = class(&["fe20c000.pwm"]);
        let channels = [12, 13, 18, 19, 17].map(|line| find_channel(SoC::Bcm2711, line, class.path()));
        assert_eq!(channels, [Some((0, 0)), Some((0, 1)), Some((0, 0)), Some((0, 1)), None]);
    }
}
