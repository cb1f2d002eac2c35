//! Finds capture devices by what they are, since their numbers change from boot to boot.

use std::fs;
use std::path::{Path, PathBuf};

use base::config::{ScreenConfig, ScreenSource};

use super::node::{SYSFS_CLASS, VideoNode};
use super::receiver::HdmiReceiver;
use crate::video::{FaultKind, ScreenError};

/// The two USB vendor IDs of MacroSilicon, whose chips are in most capture sticks and in no webcam.
const STICK_VENDORS: [&str; 2] = ["534d", "345f"];
const STICK_WORDS: [&str; 6] = ["hdmi", "capture", "cam link", "grabber", "live gamer", "hd60"];
const CAMERA_WORDS: [&str; 3] = ["camera", "webcam", "facecam"];

pub enum DeviceKind {
    Bridge(HdmiReceiver),
    /// Any device that gives frames without reporting its signal.
    Stick,
}

pub struct CaptureDevice {
    pub node: VideoNode,
    pub kind: DeviceKind,
}

impl CaptureDevice {
    fn open(path: &Path) -> Result<Self, ScreenError> {
        let node = VideoNode::open(path)?;
        let kind = HdmiReceiver::for_node(&node)?.map_or(DeviceKind::Stick, DeviceKind::Bridge);
        Ok(Self { node, kind })
    }
}

/// The kind of a video node, as far as sysfs tells.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum SysfsKind {
    /// The node has to be opened to tell a bridge from a camera, a codec or an ISP.
    BuiltIn,
    Stick,
    /// A camera is never opened, since that would wake it.
    Camera,
}

/// Returns the devices that `screen` may use, best first, without changing any. The list is never empty.
pub fn candidates(screen: &ScreenConfig, all: &[ScreenConfig]) -> Result<Vec<CaptureDevice>, ScreenError> {
    if let ScreenSource::Device(path) = &screen.source {
        return Ok(vec![CaptureDevice::open(path)?]);
    }
    let mut devices = Vec::new();
    let mut hints = Vec::new();
    let nodes = list_nodes(Path::new(SYSFS_CLASS));
    for (path, kind) in nodes.into_iter().filter(|(path, _)| !is_configured(path, all)) {
        if kind == SysfsKind::Camera {
            let path = path.display();
            hints.push(format!("{path} looks like a webcam, so it is used only if `source` names it"));
            continue;
        }
        match CaptureDevice::open(&path) {
            Ok(device) if kind == SysfsKind::Stick || matches!(device.kind, DeviceKind::Bridge(_)) => {
                devices.push(device)
            }
            Err(error) if super::node::open_file(&path).is_err() => hints.push(error.cause),
            _ => {}
        }
    }
    devices.sort_by_key(|device| matches!(device.kind, DeviceKind::Stick));
    order_for_screen(devices, screen, all).ok_or_else(|| {
        let hint = hints.first().map(|hint| format!("; {hint}")).unwrap_or_default();
        FaultKind::NoDevice.error(format!("there is no free HDMI bridge or USB capture stick{hint}"))
    })
}

pub(super) fn is_configured(path: &Path, screens: &[ScreenConfig]) -> bool {
    screens.iter().any(|screen| match &screen.source {
        ScreenSource::Device(named) => named.canonicalize().is_ok_and(|real| real == path),
        _ => false,
    })
}

/// Rotates `devices` so that the nth `auto` screen prefers the nth device, whichever screen starts first.
pub(super) fn order_for_screen<T>(
    mut devices: Vec<T>,
    screen: &ScreenConfig,
    all: &[ScreenConfig],
) -> Option<Vec<T>> {
    let earlier = all.iter().take_while(|other| other.name != screen.name);
    let index = earlier.filter(|other| other.source == ScreenSource::Auto).count();
    (index < devices.len()).then(|| {
        devices.rotate_left(index);
        devices
    })
}

/// Lists the video nodes in the order of their ports, which stays the same from boot to boot.
pub(super) fn list_nodes(class: &Path) -> Vec<(PathBuf, SysfsKind)> {
    let entries = fs::read_dir(class).into_iter().flatten().flatten();
    let mut nodes: Vec<_> = entries
        .filter(|entry| entry.file_name().as_encoded_bytes().starts_with(b"video"))
        .map(|entry| {
            (entry.path().join("device").canonicalize().ok(), entry.file_name(), classify(&entry.path()))
        })
        .collect();
    nodes.sort_by(|a, b| (&a.0, &a.1).cmp(&(&b.0, &b.1)));
    nodes.into_iter().map(|(_, name, kind)| (Path::new("/dev").join(name), kind)).collect()
}

/// Classifies a node by its USB vendor and name, since to the kernel a capture stick is a webcam.
fn classify(entry: &Path) -> SysfsKind {
    let read =
        |file| fs::read(entry.join(file)).map(|text| String::from_utf8_lossy(&text).trim().to_lowercase());
    let Ok(vendor) = read("device/../idVendor") else { return SysfsKind::BuiltIn };
    let name = read("device/../product").or_else(|_| read("name")).unwrap_or_default();
    let name_has = |words: &[&str]| words.iter().any(|word| name.contains(word));
    if STICK_VENDORS.contains(&vendor.as_str()) || name_has(&STICK_WORDS) && !name_has(&CAMERA_WORDS) {
        SysfsKind::Stick
    } else {
        SysfsKind::Camera
    }
}
