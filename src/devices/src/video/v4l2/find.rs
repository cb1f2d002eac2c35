//! Finding capture devices by what they are. Their numbers change from boot to boot.

use std::fs;
use std::path::{Path, PathBuf};

use base::config;

use super::node::Node;
use super::receiver::Receiver;
use crate::video::{Fault, FaultKind};

pub(super) const CLASS: &str = "/sys/class/video4linux";
/// MacroSilicon, whose chips are in most sticks and in no webcam, under both of its USB ids.
const STICK_MAKERS: [&str; 2] = ["534d", "345f"];
const STICK_WORDS: [&str; 6] = ["hdmi", "capture", "cam link", "grabber", "live gamer", "hd60"];
const CAMERA_WORDS: [&str; 3] = ["camera", "webcam", "facecam"];

pub enum Role {
    Bridge(Receiver),
    /// Anything that gives pictures without telling its signal.
    Stick,
}

pub struct Device {
    pub node: Node,
    pub role: Role,
}

impl Device {
    fn open(path: &Path) -> Result<Self, Fault> {
        let node = Node::open(path)?;
        let role = Receiver::behind(&node)?.map_or(Role::Stick, Role::Bridge);
        Ok(Self { node, role })
    }
}

/// What sysfs says of a video node.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum Listed {
    /// It has to be opened to tell a bridge from a camera, a codec or an ISP.
    BuiltIn,
    Stick,
    /// It is never opened, since that would wake it.
    Camera,
}

/// The devices that `screen` may use, best first; never none. Changes nothing on any of them.
pub fn candidates(screen: &config::Screen, all: &[config::Screen]) -> Result<Vec<Device>, Fault> {
    if let config::Source::Device(path) = &screen.source {
        return Ok(vec![Device::open(path)?]);
    }
    let (mut devices, mut remarks) = (Vec::new(), Vec::new());
    for (path, listed) in list(Path::new(CLASS)).into_iter().filter(|(path, _)| !is_named(path, all)) {
        if listed == Listed::Camera {
            remarks.push(format!(
                "{} looks like a webcam, so it is used only if `source` names it",
                path.display()
            ));
            continue;
        }
        match Device::open(&path) {
            Ok(device) if listed == Listed::Stick || matches!(device.role, Role::Bridge(_)) => {
                devices.push(device)
            }
            Err(fault) if super::node::open_file(&path).is_err() => remarks.push(fault.cause),
            _ => {}
        }
    }
    devices.sort_by_key(|device| matches!(device.role, Role::Stick));
    share(devices, screen, all).ok_or_else(|| {
        let remark = remarks.first().map(|remark| format!("; {remark}")).unwrap_or_default();
        FaultKind::NoDevice.because(format!("there is no free HDMI bridge or USB capture stick{remark}"))
    })
}

pub(super) fn is_named(path: &Path, screens: &[config::Screen]) -> bool {
    screens.iter().any(|screen| match &screen.source {
        config::Source::Device(named) => named.canonicalize().is_ok_and(|real| real == path),
        _ => false,
    })
}

/// The first `auto` screen prefers the best device and the second the next, whichever starts first.
pub(super) fn share<T>(
    mut devices: Vec<T>,
    screen: &config::Screen,
    all: &[config::Screen],
) -> Option<Vec<T>> {
    let earlier = all.iter().take_while(|other| other.name != screen.name);
    let turn = earlier.filter(|other| other.source == config::Source::Auto).count();
    (turn < devices.len()).then(|| {
        devices.rotate_left(turn);
        devices
    })
}

/// In the order of the ports that they are on, which stays the same from boot to boot.
pub(super) fn list(class: &Path) -> Vec<(PathBuf, Listed)> {
    let entries = fs::read_dir(class).into_iter().flatten().flatten();
    let mut nodes: Vec<_> = entries
        .filter(|entry| entry.file_name().as_encoded_bytes().starts_with(b"video"))
        .map(|entry| {
            (entry.path().join("device").canonicalize().ok(), entry.file_name(), judge(&entry.path()))
        })
        .collect();
    nodes.sort_by(|a, b| (&a.0, &a.1).cmp(&(&b.0, &b.1)));
    nodes.into_iter().map(|(_, name, listed)| (Path::new("/dev").join(name), listed)).collect()
}

/// To the kernel a stick is a webcam, so only its maker or its name can tell.
fn judge(entry: &Path) -> Listed {
    let read =
        |file| fs::read(entry.join(file)).map(|text| String::from_utf8_lossy(&text).trim().to_lowercase());
    let Ok(maker) = read("device/../idVendor") else { return Listed::BuiltIn };
    let name = read("device/../product").or_else(|_| read("name")).unwrap_or_default();
    let says = |words: &[&str]| words.iter().any(|word| name.contains(word));
    if STICK_MAKERS.contains(&maker.as_str()) || says(&STICK_WORDS) && !says(&CAMERA_WORDS) {
        Listed::Stick
    } else {
        Listed::Camera
    }
}
