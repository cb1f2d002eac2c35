//! The HDMI side of a bridge: its EDID, its signal and its events.
//!
//! Legacy unicam passes these calls on from the video node. Under the media controller they go to
//! the bridge's own sub-device. Their numbers and structures are the same on both.
#![allow(unsafe_code)]

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::Duration;

use base::clock::Timestamp;
use nix::errno::Errno;
use protocol::Size;

use super::abi::{self, Blank};
use super::edid;
use super::format::{Encoding, Layout, Offer};
use super::lanes::Lanes;
use super::media::{Graph, Route};
use super::node::{Node, open_file, unopened};
use super::queue::{on_our_clock, wait};
use crate::video::{Fault, FaultKind};

/// A TC358743 holds no more, and an EDID that is longer differs from ours in its first block.
const MOST_EDID_BLOCKS: usize = 8;

pub struct Receiver {
    pub file: File,
    /// `None` where no ribbon cable sets a limit.
    lanes: Option<Lanes>,
    media: Option<(File, Route)>,
}

pub struct Signal {
    pub size: Size,
    pub rate: u32,
    timings: abi::v4l2_dv_timings,
}

impl Receiver {
    /// `None` if the node has no bridge behind it. Changes nothing on the device.
    pub(super) fn behind(node: &Node) -> Result<Option<Self>, Fault> {
        let real = node.path.canonicalize().map_err(|error| unopened(&node.path, &error))?;
        let device = Path::new(super::find::CLASS).join(real.file_name().unwrap_or_default()).join("device");
        let open = |path: &Path| open_file(path).map_err(|error| unopened(path, &error));
        let (file, media) = if takes_timings(&node.file) {
            (open(&real)?, None)
        } else if let Some(path) = controller_of(&device).filter(|_| node.needs_media_controller()) {
            let controller = open(&path)?;
            let graph = Graph::read(&controller).map_err(|error| unopened(&path, &error))?;
            let is_bridge = |path: &Path| open_file(path).is_ok_and(|file| takes_timings(&file));
            let Some(route) = graph.route(&real, is_bridge) else { return Ok(None) };
            (open(&route.bridge)?, Some((controller, route)))
        } else {
            return Ok(None);
        };
        Ok(Some(Self { file, lanes: Lanes::of(&device, Path::new("/sys/bus/i2c/devices")), media }))
    }

    pub fn lane_count(&self) -> Option<u64> {
        self.lanes.map(|lanes| lanes.count)
    }

    fn our_edid(&self, offers_audio: bool) -> Vec<u8> {
        edid::build(self.lanes.unwrap_or(Lanes::usual(4)), offers_audio)
    }

    /// Whether the bridge has another EDID than ours, or none. One that takes no EDID lacks none.
    pub fn lacks_edid(&self, offers_audio: bool) -> bool {
        let mut loaded = [0; MOST_EDID_BLOCKS * edid::BLOCK];
        let mut request = edid_request(&mut loaded);
        // SAFETY: the request states the length of `loaded`, which outlives the call.
        match unsafe { abi::get_edid(&self.file, &mut request) } {
            Ok(()) => {
                loaded.get(..request.blocks as usize * edid::BLOCK) != Some(&self.our_edid(offers_audio))
            }
            Err(error) => error != Errno::ENOTTY,
        }
    }

    /// To the computer, this is a monitor being unplugged and another plugged in.
    pub fn load_edid(&self, offers_audio: bool) -> nix::Result<()> {
        let mut ours = self.our_edid(offers_audio);
        // SAFETY: the request states the length of `ours`, which outlives the call.
        unsafe { abi::set_edid(&self.file, &mut edid_request(&mut ours)) }
    }

    pub fn subscribe(&self) -> nix::Result<()> {
        let mut wish =
            abi::v4l2_event_subscription { type_: abi::V4L2_EVENT_SOURCE_CHANGE, ..Blank::blank() };
        abi::subscribe(&self.file, &mut wish)
    }

    /// When the signal changed, if it has since the last call. The kernel merges changes into one.
    pub fn take_change(&self) -> Option<Timestamp> {
        let mut event = abi::v4l2_event::blank();
        abi::take_event(&self.file, &mut event).ok()?;
        Some(on_our_clock(Duration::new(event.timestamp.tv_sec as u64, event.timestamp.tv_nsec as u32)))
    }

    pub fn wait_for_change(&self, patience: Duration) {
        wait(None, Some(&self.file), patience);
    }

    /// What the computer sends now, if we can capture it. Changes nothing on the device.
    pub fn signal(&self, node: &Node) -> Result<Signal, Fault> {
        let mut timings = abi::v4l2_dv_timings::blank();
        abi::query_timings(&self.file, &mut timings).map_err(|error| match error {
            Errno::ENOLINK | Errno::ENODATA => {
                FaultKind::NoSignal.because("nothing comes in on the HDMI cable")
            }
            Errno::ENOLCK => FaultKind::NoSync.because("the bridge cannot lock on to the signal"),
            Errno::ERANGE => {
                FaultKind::UnsupportedMode.because("the mode is out of the bridge's range, or interlaced")
            }
            _ => node.fault("measure the signal", error),
        })?;
        Signal::of(timings, self.lanes)
    }

    /// Sets everything from the bridge to the video node to `signal`. Nothing may be streaming.
    pub fn tune(&self, node: &Node, mut signal: Signal) -> Result<Layout, Fault> {
        let Signal { size, rate, .. } = signal;
        abi::set_timings(&self.file, &mut signal.timings)
            .map_err(|error| node.fault(&format!("take {size} at {rate} Hz"), error))?;
        let (encoding, colorspace) = if let Some((controller, route)) = &self.media {
            let colorspace = route.prepare(controller, size).map_err(|error| {
                node.fault(
                    "be linked to the bridge",
                    error.raw_os_error().map_or(Errno::EIO, Errno::from_raw),
                )
            })?;
            (Encoding::Uyvy, colorspace)
        } else {
            let raw = node.encodings().into_iter().find(|encoding| *encoding != Encoding::Mjpeg);
            (raw.ok_or_else(|| node.fault("give YUV or RGB", Errno::EINVAL))?, 0)
        };
        node.set_format(Offer { encoding, size, rate }, colorspace)
    }
}

impl Signal {
    pub(super) fn of(timings: abi::v4l2_dv_timings, lanes: Option<Lanes>) -> Result<Self, Fault> {
        // SAFETY: every member of the union is made of integers.
        let bt = unsafe { timings.__bindgen_anon_1.bt };
        let size = Size { width: bt.width, height: bt.height };
        if bt.interlaced != 0 {
            return Err(FaultKind::UnsupportedMode.because(format!("{size} is interlaced")));
        }
        let total = |parts: [u32; 4]| parts.into_iter().map(f64::from).sum::<f64>();
        let pixels = total([bt.width, bt.hfrontporch, bt.hsync, bt.hbackporch])
            * total([bt.height, bt.vfrontporch, bt.vsync, bt.vbackporch]);
        let rate = (bt.pixelclock as f64 / pixels).round() as u32;
        if size.area() == 0 || !(1..=1000).contains(&rate) {
            return Err(FaultKind::NoSync.because("the signal has no steady size or rate"));
        }
        lanes.map_or(Ok(()), |lanes| lanes.carry(size, rate))?;
        Ok(Self { size, rate, timings })
    }
}

fn takes_timings(file: &File) -> bool {
    abi::timing_limits(file, &mut Blank::blank()).is_ok()
}

fn controller_of(device: &Path) -> Option<PathBuf> {
    let mut names = fs::read_dir(device).ok()?.flatten().map(|entry| entry.file_name());
    names.find(|name| name.as_encoded_bytes().starts_with(b"media")).map(|name| Path::new("/dev").join(name))
}

fn edid_request(bytes: &mut [u8]) -> abi::v4l2_edid {
    abi::v4l2_edid { blocks: (bytes.len() / edid::BLOCK) as u32, edid: bytes.as_mut_ptr(), ..Blank::blank() }
}
