//! Looking at a screen's device without touching it, so that a running service is not disturbed.

use base::config;

use super::stick::choose_format;
use crate::video::v4l2::{Device, Role};
use crate::video::{Fault, v4l2};

pub struct Survey {
    /// Its path and what it is.
    pub device: String,
    /// Without ours, a computer may send nothing, or too much.
    pub lacks_edid: bool,
    /// What it would give.
    pub pictures: Result<String, Fault>,
}

/// For an `auto` or `/dev/` source. It takes no lock, loads no EDID, sets nothing and sees no picture.
pub fn survey(screen: &config::Screen, all: &[config::Screen]) -> Result<Survey, Fault> {
    let Device { node, role } = v4l2::candidates(screen, all)?.swap_remove(0);
    let named = format!("{} ({})", node.path.display(), node.name);
    Ok(match role {
        Role::Bridge(receiver) => {
            let lanes =
                receiver.lane_count().map(|count| format!(" on {count} CSI lanes")).unwrap_or_default();
            Survey {
                device: format!("the HDMI bridge {named}{lanes}"),
                lacks_edid: receiver.lacks_edid(screen.is_heard),
                pictures: receiver
                    .signal(&node)
                    .map(|signal| format!("{} at {} Hz", signal.size, signal.rate)),
            }
        }
        Role::Stick => Survey {
            device: format!("the capture device {named}"),
            lacks_edid: false,
            pictures: choose_format(&node).map(|offer| offer.to_string()),
        },
    })
}
