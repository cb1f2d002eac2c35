//! Drives Video4Linux capture devices directly through the kernel's ioctls.
//!
//! A *bridge* receives HDMI and reports its timings; we give it an EDID. A *stick* (a USB capture device)
//! does all that by itself, and scales frames to a mode that we choose. Both fill a [`BufferQueue`].
//!
//! GStreamer's `v4l2src` is not used: it hides damaged frames and the reason for a lost signal,
//! and knows nothing of sub-devices.

mod abi;
mod edid;
mod find;
mod format;
mod lanes;
mod media;
mod node;
mod queue;
mod receiver;
#[cfg(test)]
mod tests;

pub use find::{CaptureDevice, DeviceKind, candidates};
pub use format::{FrameLayout, PixelFormat, VideoMode, best_mode};
pub use node::VideoNode;
pub use queue::{BufferQueue, FilledBuffer};
pub use receiver::{HdmiReceiver, HdmiSignal};
