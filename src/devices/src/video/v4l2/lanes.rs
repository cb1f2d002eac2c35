//! Works out how much video the CSI-2 link from a bridge can carry.

use std::fs;
use std::path::{Path, PathBuf};

use protocol::Size;

use crate::video::{FaultKind, ScreenError};

/// The size of a pixel in UYVY, which the bridge sends.
const BITS_PER_PIXEL: u64 = 16;
/// The default of the Pi's `tc358743` overlay.
const DEFAULT_FREQUENCY: u64 = 486_000_000;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct CsiLanes {
    pub count: u64,
    /// The link's clock in hertz. A lane carries a bit on each edge.
    pub frequency: u64,
}

impl CsiLanes {
    pub const fn with_count(count: u64) -> Self {
        Self { count, frequency: DEFAULT_FREQUENCY }
    }

    /// Reads the device tree, since no ioctl reports lanes. `receiver` is the video node's device in sysfs.
    pub fn from_device_tree(receiver: &Path, i2c_devices: &Path) -> Option<Self> {
        let ours = endpoint(&receiver.join("of_node"))?;
        let count = fs::read(ours.join("data-lanes")).ok()?.len() as u64 / 4;
        let frequency = || {
            let remote = fs::read(ours.join("remote-endpoint")).ok()?;
            let theirs = children(i2c_devices)
                .filter_map(|device| endpoint(&device.join("of_node")))
                .find(|end| fs::read(end.join("phandle")).is_ok_and(|handle| handle == remote))?;
            Some(u64::from_be_bytes(*fs::read(theirs.join("link-frequencies")).ok()?.first_chunk()?))
        };
        let frequency = frequency().filter(|&hertz| hertz > 0).unwrap_or(DEFAULT_FREQUENCY);
        (count > 0).then_some(Self { count, frequency })
    }

    /// Returns the lanes that a mode needs, as the TC358743's driver counts them: blanking is not sent.
    fn needed(self, size: Size, rate: u32) -> u64 {
        (size.area() * u64::from(rate) * BITS_PER_PIXEL).div_ceil(2 * self.frequency)
    }

    pub fn check_capacity(self, size: Size, rate: u32) -> Result<(), ScreenError> {
        match self.needed(size, rate) {
            needed if needed > self.count => Err(FaultKind::TooFewLanes.error(format!(
                "{size} at {rate} Hz needs {needed} CSI lanes, and the board has {}",
                self.count
            ))),
            _ => Ok(()),
        }
    }
}

fn children(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

/// Finds a device tree node's endpoint, which is at `port/endpoint` or `ports/port@N/endpoint`.
fn endpoint(node: &Path) -> Option<PathBuf> {
    let ports = children(node).chain(children(&node.join("ports")));
    ports.flat_map(|port| children(&port)).find(|end| end.join("data-lanes").exists())
}
