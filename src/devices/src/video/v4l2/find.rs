//! Finding capture devices by what they are. Their numbers change from boot to boot.

use std::fs;
use std::path::{Path, PathBuf};

use base::config;

use super::node::VideoNode;
use super::receiver::HdmiReceiver;
use crate::video::{FaultKind, ScreenError};

pub(super) const SYSFS_CLASS: &str = "/sys/class/video4linux";
/// MacroSilicon, whose chips are in most sticks and in no webcam, under both of its USB ids.
const STICK_VENDORS: [&str; 2] = ["534d", "345f"];
const STICK_WORDS: [&str; 6] = ["hdmi", "capture", "cam link", "grabber", "live gamer", "hd60"];
const CAMERA_WORDS: [&str; 3] = ["camera", "webcam", "facecam"];

pub enum DeviceKind {
    Bridge(HdmiReceiver),
    /// Anything that gives pictures without telling its signal.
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

/// What sysfs says of a video node.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum SysfsKind {
    /// It has to be opened to tell a bridge from a camera, a codec or an ISP.
    BuiltIn,
    Stick,
    /// It is never opened, since that would wake it.
    Camera,
}

/// The devices that `screen` may use, best first; never none. Changes nothing on any of them.
pub fn candidates(
    screen: &config::ScreenConfig,
    all: &[config::ScreenConfig],
) -> Result<Vec<CaptureDevice>, ScreenError> {
    if let config::ScreenSource::Device(path) = &screen.source {
        return Ok(vec![CaptureDevice::open(path)?]);
    }
    let (mut devices, mut hints) = (Vec::new(), Vec::new());
    for (path, kind) in
        list_nodes(Path::new(SYSFS_CLASS)).into_iter().filter(|(path, _)| !is_configured(path, all))
    {
        if kind == SysfsKind::Camera {
            hints.push(format!(
                "{} looks like a webcam, so it is used only if `source` names it",
                path.display()
            ));
            continue;
        }
        match CaptureDevice::open(&path) {
            Ok(device) if kind == SysfsKind::Stick || matches!(device.kind, DeviceKind::Bridge(_)) => {
                devices.push(device)
            }
            Err(fault) if super::node::open_file(&path).is_err() => hints.push(fault.cause),
            _ => {}
        }
    }
    devices.sort_by_key(|device| matches!(device.kind, DeviceKind::Stick));
    order_for_screen(devices, screen, all).ok_or_else(|| {
        let hint = hints.first().map(|hint| format!("; {hint}")).unwrap_or_default();
        FaultKind::NoDevice.because(format!("there is no free HDMI bridge or USB capture stick{hint}"))
    })
}

pub(super) fn is_configured(path: &Path, screens: &[config::ScreenConfig]) -> bool {
    screens.iter().any(|screen| match &screen.source {
        config::ScreenSource::Device(named) => named.canonicalize().is_ok_and(|real| real == path),
        _ => false,
    })
}

/// The first `auto` screen prefers the best device and the second the next, whichever starts first.
pub(super) fn order_for_screen<T>(
    mut devices: Vec<T>,
    screen: &config::ScreenConfig,
    all: &[config::ScreenConfig],
) -> Option<Vec<T>> {
    let earlier = all.iter().take_while(|other| other.name != screen.name);
    let index = earlier.filter(|other| other.source == config::ScreenSource::Auto).count();
    (index < devices.len()).then(|| {
        devices.rotate_left(index);
        devices
    })
}

/// In the order of the ports that they are on, which stays the same from boot to boot.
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

/// To the kernel a stick is a webcam, so only its maker or its name can tell.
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
