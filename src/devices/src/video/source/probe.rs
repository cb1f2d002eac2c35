//! Probes a screen's device without changing it, so that a running service is not disturbed.

use base::config::ScreenConfig;

use super::uvc::choose_format;
use crate::video::v4l2::{CaptureDevice, DeviceKind};
use crate::video::{ScreenError, v4l2};

pub struct DeviceProbe {
    /// The device's path and description.
    pub device: String,
    /// The configured EDID is not loaded. Without it, a computer may send nothing, or too much.
    pub lacks_edid: bool,
    /// The video mode that the device would deliver.
    pub mode: Result<String, ScreenError>,
}

/// Probes an `auto` or `/dev/` source. This takes no lock, loads no EDID, sets nothing and reads no frame.
pub fn probe(screen: &ScreenConfig, all: &[ScreenConfig]) -> Result<DeviceProbe, ScreenError> {
    let CaptureDevice { node, kind } = v4l2::candidates(screen, all)?.swap_remove(0);
    let named = format!("{} ({})", node.path.display(), node.name);
    Ok(match kind {
        DeviceKind::Bridge(receiver) => {
            let lanes =
                receiver.lane_count().map(|count| format!(" on {count} CSI lanes")).unwrap_or_default();
            DeviceProbe {
                device: format!("the HDMI bridge {named}{lanes}"),
                lacks_edid: receiver.missing_edid(screen)?.is_some(),
                mode: receiver
                    .query_signal(&node)
                    .map(|signal| format!("{} at {} Hz", signal.size, signal.rate)),
            }
        }
        DeviceKind::Stick => DeviceProbe {
            device: format!("the capture device {named}"),
            lacks_edid: false,
            mode: choose_format(&node).map(|mode| mode.to_string()),
        },
    })
}
