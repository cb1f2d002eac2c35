//! Captures frames from HDMI bridges, USB capture sticks, files, X11 displays and VNC servers.

mod fault;
mod source;
mod v4l2;

pub use fault::{FaultKind, ScreenError};
#[cfg(feature = "testing")]
pub use source::fuzz;
pub use source::{DeviceProbe, FrameSource, open, probe};
