//! Tests what needs no device. `make hil` covers the ioctls.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use base::clock::Timestamp;
use base::config::{self, EdidSetting, ModeLimit};
use gstreamer as gst;
use protocol::Size;

use super::abi::{self, Zeroed};
use super::find::{SysfsKind, list_nodes, order_for_screen};
use super::format::ColourSpace;
use super::lanes::CsiLanes;
use super::media::{Entity, Link, MediaGraph};
use super::receiver::HdmiSignal;
use super::{FrameLayout, PixelFormat, VideoMode, best_mode, edid};
use crate::media;
use crate::video::FaultKind;

const FULL_HD: Size = Size { width: 1920, height: 1080 };
const HD: Size = Size { width: 1280, height: 720 };

fn write(path: PathBuf, contents: impl AsRef<[u8]>) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, contents).unwrap();
}

fn screen(name: &str, edid: EdidSetting) -> config::ScreenConfig {
    config::ScreenConfig {
        name: name.into(),
        source: config::ScreenSource::Auto,
        password: None,
        looped: false,
        rotation: None,
        edid,
        records_audio: false,
    }
}

/// Checks with `edid-decode` that the EDID conforms, and returns its output.
fn decoded(edid: &[u8]) -> String {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, edid).unwrap();
    let run = std::process::Command::new("edid-decode").arg("--check").arg(file.path()).output();
    let text = String::from_utf8(run.expect("edid-decode is needed").stdout).unwrap();
    assert!(text.contains("EDID conformity: PASS"), "{text}");
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

#[test]
fn the_edid_conforms_and_offers_only_what_the_lanes_carry() {
    let (two, four) =
        [2, 4].map(|lanes| decoded(&edid::build(CsiLanes::with_count(lanes), None, false))).into();
    let audio = decoded(&edid::build(CsiLanes::with_count(2), None, true));
    assert!(audio.contains("Linear PCM: Max channels: 2 Supported sample rates (kHz): 48"), "{audio}");
    assert!(four.contains("DTD 1: 1920x1080 60.0"), "{four}");
    assert!(two.contains("DTD 1: 1920x1080 50.0") && !two.contains("1920x1080 60"), "{two}");
    for text in [two, four] {
        assert!(text.contains("720x400") && text.contains("1280x720 60"), "{text}");
        assert!(!text.contains("1080i") && !text.contains("Audio"), "{text}");
    }
}

#[test]
fn an_edid_with_a_highest_mode_prefers_it_and_offers_nothing_above() {
    for (width, height, rate, preferred, above) in [
        (1920, 1080, Some(30), "1920x1080 30.0", "1920x1080 50"),
        (1920, 1080, Some(60), "1920x1080 50.0", "1920x1080 60"),
        (1600, 900, None, "1600x900 60.0", "1280x1024"),
        (1280, 1024, None, "1280x1024 60.0", "1600x900"),
        (1366, 800, None, "1280x800 59.8", "1280x1024"),
        (1280, 720, None, "1280x720 60.0", "1024x768"),
        (1024, 768, None, "1024x768 60.0", "1280x"),
        (800, 600, None, "800x600 60.3", "1024x768"),
        (640, 480, Some(30), "640x480 59.9", "800x600"),
    ] {
        let limit = ModeLimit { size: Size { width, height }, rate };
        let text = decoded(&edid::build(CsiLanes::with_count(2), Some(limit), false));
        assert!(text.contains(&format!("DTD 1: {preferred}")) && !text.contains(above), "{text}");
    }
}

#[test]
fn an_edid_file_is_taken_as_bytes_or_hexadecimal_and_a_bad_one_is_refused_by_its_fault() {
    let lanes = CsiLanes::with_count(2);
    let file = tempfile::NamedTempFile::new().unwrap();
    let load = |contents: &[u8]| {
        fs::write(&file, contents).unwrap();
        edid::for_screen(&screen("main", EdidSetting::File(file.path().into())), lanes)
    };
    let theirs = edid::build(CsiLanes::with_count(4), None, true);
    let hexadecimal: String = theirs.iter().map(|byte| format!("{byte:02X} \n")).collect();
    for contents in [&theirs, hexadecimal.as_bytes()] {
        assert_eq!(load(contents), Ok(Some(theirs.clone())));
    }
    let altered = [&theirs[..200], &[1], &theirs[201..]].concat();
    for (contents, fault) in [
        (&b"hello"[..], "is not an EDID"),
        (&theirs[..128], "has 128 bytes"),
        (&altered, "checksum in its block 1"),
    ] {
        assert!(load(contents).unwrap_err().to_string().contains(fault), "{fault}");
    }
    assert_eq!(edid::for_screen(&screen("main", EdidSetting::Keep), lanes), Ok(None));
}

#[test]
fn a_signal_beyond_the_lanes_or_interlaced_is_refused_by_name() {
    let signal = |pixelclock, interlaced, lanes| {
        let mut timings = abi::v4l2_dv_timings::zeroed();
        let mut sent = timings.__bindgen_anon_1;
        (sent.bt.width, sent.bt.height) = (1920, 1080);
        (sent.bt.hbackporch, sent.bt.vbackporch) = (280, 45);
        sent.bt.pixelclock = pixelclock;
        sent.bt.interlaced = interlaced;
        timings.__bindgen_anon_1 = sent;
        HdmiSignal::from_timings(timings, Some(CsiLanes::with_count(lanes)))
            .map(|signal| (signal.size, signal.rate))
    };
    assert_eq!(signal(148_352_000, 0, 4), Ok((FULL_HD, 60)));
    assert_eq!(signal(123_750_000, 0, 2), Ok((FULL_HD, 50)));
    let too_much = FaultKind::TooFewLanes.error("1920x1080 at 60 Hz needs 3 CSI lanes, and the board has 2");
    assert_eq!(signal(148_500_000, 0, 2), Err(too_much));
    assert_eq!(signal(74_250_000, 1, 4).unwrap_err().kind, FaultKind::UnsupportedMode);
    assert_eq!(signal(0, 0, 4).unwrap_err().kind, FaultKind::NoSync);
}

#[test]
fn lanes_are_read_from_the_device_tree() {
    let tree = tempfile::tempdir().unwrap();
    let receiver = tree.path().join("csi");
    let i2c = tree.path().join("i2c");
    assert_eq!(CsiLanes::from_device_tree(&receiver, &i2c), None);

    write(receiver.join("of_node/port/endpoint/data-lanes"), [0, 0, 0, 1, 0, 0, 0, 2]);
    write(receiver.join("of_node/port/endpoint/remote-endpoint"), [0, 0, 0, 7]);
    assert_eq!(CsiLanes::from_device_tree(&receiver, &i2c), Some(CsiLanes::with_count(2)));

    for (device, handle, hertz) in [("10-0010", 6, 456_000_000u64), ("10-000f", 7, 297_000_000)] {
        let end = i2c.join(device).join("of_node/ports/port@0/endpoint");
        write(end.join("data-lanes"), [0; 8]);
        write(end.join("phandle"), [0, 0, 0, handle]);
        write(end.join("link-frequencies"), hertz.to_be_bytes());
    }
    let expected = CsiLanes { count: 2, frequency: 297_000_000 };
    assert_eq!(CsiLanes::from_device_tree(&receiver, &i2c), Some(expected));
}

#[test]
fn blue_stays_blue_in_every_format_and_a_short_frame_is_refused() {
    media::init().unwrap();
    // These values are pure blue in BT.601. The rows have padding.
    const Y: u8 = 41;
    const U: u8 = 240;
    const V: u8 = 110;
    let size = Size { width: 16, height: 16 };
    let area = 96 * 16;
    for (pixel_format, bytes) in [
        (PixelFormat::Uyvy, [U, Y, V, Y].repeat(area / 4)),
        (PixelFormat::Yuyv, [Y, U, Y, V].repeat(area / 4)),
        (PixelFormat::Nv12, [vec![Y; area], [U, V].repeat(area / 4)].concat()),
        (PixelFormat::Yu12, [vec![Y; area], vec![U; area / 4], vec![V; area / 4]].concat()),
        (PixelFormat::Bgr, [255, 0, 0].repeat(area / 3)),
        (PixelFormat::Rgb, [0, 0, 255].repeat(area / 3)),
    ] {
        let mode = VideoMode { pixel_format, size, rate: 30 };
        let layout = FrameLayout { mode, stride: 96, colours: ColourSpace::from_v4l2(0, 0, 0) };
        let frame = |used| layout.frame(gst::Memory::from_slice(bytes.clone()), used, Timestamp::default());
        let picture = frame(bytes.len()).unwrap().to_picture().unwrap();
        let is_blue = |&[red, green, blue, _]: &[u8; 4]| red < 8 && green < 8 && blue > 245;
        assert!(picture.rgbx().as_chunks().0.iter().all(is_blue), "{pixel_format:?}");
        assert!(frame(bytes.len() - 1).is_err(), "{pixel_format:?}");
    }
}

#[test]
fn a_devices_bt601_frames_reach_a_pis_encoder_unconverted_in_either_range() {
    media::init().unwrap();
    for space in [abi::v4l2_colorspace_V4L2_COLORSPACE_SMPTE170M, abi::v4l2_colorspace_V4L2_COLORSPACE_JPEG] {
        let mode = VideoMode { pixel_format: PixelFormat::Uyvy, size: HD, rate: 30 };
        let layout = FrameLayout { mode, stride: 2 * HD.width, colours: ColourSpace::from_v4l2(space, 0, 0) };
        let bytes = vec![90; 2 * HD.area() as usize];
        let frame = layout.frame(gst::Memory::from_slice(bytes.clone()), bytes.len(), Timestamp::default());
        assert!(media::reaches_pi_encoder_unconverted(&frame.unwrap()), "{space}");
    }
}

#[test]
fn a_stick_is_asked_for_speed_then_size_then_raw_pixels() {
    let mode = |pixel_format, size, rate| VideoMode { pixel_format, size, rate };
    let mut modes = vec![mode(PixelFormat::Yuyv, FULL_HD, 5), mode(PixelFormat::Yuyv, HD, 10)];
    for better in [
        mode(PixelFormat::Mjpeg, HD, 60),
        mode(PixelFormat::Mjpeg, FULL_HD, 60),
        mode(PixelFormat::Mjpeg, FULL_HD, 30),
        mode(PixelFormat::Yuyv, FULL_HD, 30),
    ] {
        modes.push(better);
        assert_eq!(best_mode(&modes), Some(better));
    }
}

#[test]
fn devices_are_known_by_what_they_are_and_ordered_by_their_ports() {
    let sys = tempfile::tempdir().unwrap();
    let class = sys.path().join("class");
    for (node, port, usb) in [
        ("video0", "usb/1-3", Some(("046d", "HD Pro Webcam C920"))),
        ("video1", "usb/1-2", Some(("534d", "USB Video"))),
        ("video2", "usb/1-1", Some(("0fd9", "Cam Link 4K"))),
        ("video3", "csi/1", None),
        ("v4l-subdev0", "i2c/1", None),
    ] {
        let device = sys.path().join(port).join("interface");
        fs::create_dir_all(&device).unwrap();
        fs::create_dir_all(class.join(node)).unwrap();
        symlink(&device, class.join(node).join("device")).unwrap();
        if let Some((vendor, product)) = usb {
            write(sys.path().join(port).join("idVendor"), format!("{vendor}\n"));
            write(sys.path().join(port).join("product"), product);
        }
    }
    let expected = [
        ("video3", SysfsKind::BuiltIn),
        ("video2", SysfsKind::Stick),
        ("video1", SysfsKind::Stick),
        ("video0", SysfsKind::Camera),
    ];
    assert_eq!(list_nodes(&class), expected.map(|(node, kind)| (Path::new("/dev").join(node), kind)));
}

#[test]
fn each_auto_screen_prefers_a_device_of_its_own() {
    let screens = ["a", "b", "c"].map(|name| screen(name, EdidSetting::Auto));
    let orders = screens.each_ref().map(|screen| order_for_screen(vec![1, 2], screen, &screens));
    assert_eq!(orders, [Some(vec![1, 2]), Some(vec![2, 1]), None]);
}

fn graph(entities: &[&str], links: &[Link]) -> MediaGraph {
    let entity =
        |(id, name): (u32, &&str)| Entity { id, path: name.into(), is_video_node: name.starts_with("video") };
    MediaGraph { entities: (0..).zip(entities).map(entity).collect(), links: links.to_vec() }
}

fn link(from: (u32, u16), to: (u32, u16), flags: u32) -> Link {
    Link { from, to, flags }
}

#[test]
fn under_unicam_the_bridge_feeds_the_node_directly() {
    let graph = graph(&["bridge", "video0"], &[link((0, 0), (1, 0), 3)]);
    let route = graph.route(Path::new("video0"), |path| path == "bridge").unwrap();
    assert_eq!((route.links, route.pads), (vec![], vec![("bridge".into(), 0)]));
    assert_eq!(graph.route(Path::new("video0"), |_| false), None, "a camera is no bridge");
}

#[test]
fn on_a_pi_5_the_receiver_is_turned_from_the_isp_to_its_first_node() {
    let graph = graph(
        &["bridge", "csi2", "isp", "video0", "video1"],
        &[link((0, 0), (1, 0), 3), link((1, 4), (2, 0), 1), link((1, 4), (3, 0), 0), link((1, 5), (4, 0), 0)],
    );
    let route = graph.route(Path::new("video0"), |path| path == "bridge").unwrap();
    assert_eq!(route.links, [link((1, 4), (2, 0), 0), link((1, 4), (3, 0), 1)]);
    assert_eq!(route.pads, [("bridge".into(), 0), ("csi2".into(), 0), ("csi2".into(), 4)]);
    assert_eq!(graph.route(Path::new("video1"), |path| path == "bridge"), None);
}
