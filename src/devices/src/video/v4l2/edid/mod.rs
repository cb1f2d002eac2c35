//! Builds the EDID that tells the computer which modes to send: EDID 1.3 with one CTA-861 block.
//!
//! It is made from the modes that the link carries. It offers no interlaced mode, which the bridge
//! cannot take, and audio only where that is recorded, since the computer may move its sound to us.

mod file;
mod timing;

use base::config::{EdidSetting, ModeLimit, ScreenConfig};
use protocol::Size;
use timing::{Mode, SIZE_MM, TIMINGS};

use super::lanes::CsiLanes;
use crate::video::{FaultKind, ScreenError};

pub const BLOCK_BYTES: usize = 128;
/// A TC358743 holds no more.
pub const MAX_BLOCKS: usize = 8;
const HEADER: [u8; 8] = [0x00, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0x00];

/// The established timings, each with its byte and bit in the EDID. Firmware picks from these.
const ESTABLISHED_TIMINGS: [(Mode, usize, u8); 4] =
    [((720, 400, 70), 0, 7), ((640, 480, 60), 0, 5), ((800, 600, 60), 0, 0), ((1024, 768, 60), 1, 3)];
/// The standard timings, each with the code of its aspect ratio.
const STANDARD_TIMINGS: [(Mode, u8); 5] = [
    ((1920, 1080, 60), 3),
    ((1600, 900, 60), 3),
    ((1280, 1024, 60), 2),
    ((1280, 800, 60), 0),
    ((1280, 720, 60), 3),
];

/// The video identification code (VIC) of 640×480, which every HDMI sink must list.
const VGA_VIC: u8 = 1;

/// Returns the EDID that the screen's bridge is to hold, or `None` if it keeps its own.
pub fn for_screen(screen: &ScreenConfig, lanes: CsiLanes) -> Result<Option<Vec<u8>>, ScreenError> {
    match &screen.edid {
        EdidSetting::Auto => Ok(Some(build(lanes, None, screen.records_audio))),
        EdidSetting::UpTo(limit) => Ok(Some(build(lanes, Some(*limit), screen.records_audio))),
        EdidSetting::File(path) => file::read(path).map(Some).map_err(|cause| {
            FaultKind::NoDevice.error(format!("`edid` names {}, which {cause}", path.display()))
        }),
        EdidSetting::Keep => Ok(None),
    }
}

pub fn build(lanes: CsiLanes, limit: Option<ModeLimit>, offers_audio: bool) -> Vec<u8> {
    let fits = |(width, height, rate): Mode| {
        let (size, rate) = (Size { width: width.into(), height: height.into() }, rate.into());
        lanes.check_capacity(size, rate).is_ok() && limit.is_none_or(|limit| limit.allows(size, rate))
    };
    let timings: Vec<_> = TIMINGS.iter().filter(|timing| fits(timing.mode)).collect();

    let mut edid = HEADER.to_vec();
    // Maker LNX, as in the kernel's own EDIDs; product 1; no serial number; 2026; version 1.3.
    edid.extend([0x31, 0xd8, 1, 0, 0, 0, 0, 0, 0, 36, 1, 3]);
    // Digital; its size; gamma 2.2; sRGB, with the first detailed timing preferred; sRGB's primaries.
    edid.extend([0x80, (SIZE_MM.0 / 10) as u8, (SIZE_MM.1 / 10) as u8, 120, 0x0e]);
    edid.extend([0xee, 0x91, 0xa3, 0x54, 0x4c, 0x99, 0x26, 0x0f, 0x50, 0x54]);
    let mut established = [0; 3];
    for (_, byte, bit) in ESTABLISHED_TIMINGS.into_iter().filter(|&(mode, ..)| fits(mode)) {
        established[byte] |= 1 << bit;
    }
    edid.extend(established);
    for ((width, _, rate), aspect) in STANDARD_TIMINGS.into_iter().filter(|&(mode, _)| fits(mode)) {
        edid.extend([(width / 8 - 31) as u8, aspect << 6 | (rate - 60)]);
    }
    edid.resize(54, 1);
    let second = timings.iter().skip(1).find(|timing| timing.mode.1 == 720);
    for timing in [timings.first(), second] {
        edid.extend(timing.map_or_else(|| descriptor(0x10, [0; 13]), |timing| timing.detailed_descriptor()));
    }
    // 24 to 75 Hz, 26 to 70 kHz, up to 150 MHz.
    edid.extend(descriptor(0xfd, *b"\x18\x4b\x1a\x46\x0f\0\n      "));
    edid.extend(descriptor(0xfc, *b"Afterimage\n  "));
    edid.push(1);
    finish_block(&mut edid);

    let mut blocks = Vec::from_iter(timings.iter().filter_map(|timing| timing.vic).chain([VGA_VIC]));
    blocks.insert(0, 0x40 | blocks.len() as u8);
    // HDMI, at address 1.0.0.0; then the computer's choice of RGB range, and no overscan.
    blocks.extend([0x65, 0x03, 0x0c, 0x00, 0x10, 0x00, 0xe2, 0x00, 0x4a]);
    if offers_audio {
        // 16-bit stereo PCM at 48 kHz; then front left and right.
        blocks.extend([0x23, 0x09, 0x04, 0x01, 0x83, 0x01, 0x00, 0x00]);
    }
    edid.extend([2, 3, 4 + blocks.len() as u8, 0x81 | u8::from(offers_audio) << 6]);
    edid.extend(blocks);
    finish_block(&mut edid);
    edid
}

fn descriptor(tag: u8, data: [u8; 13]) -> Vec<u8> {
    [&[0, 0, 0, tag, 0][..], &data].concat()
}

/// Pads the last block, and ends it with its checksum.
fn finish_block(edid: &mut Vec<u8>) {
    edid.resize(edid.len().next_multiple_of(BLOCK_BYTES) - 1, 0);
    edid.push(sum(edid).wrapping_neg());
}

/// The bytes of each block add up to zero.
fn sum(bytes: &[u8]) -> u8 {
    bytes.iter().fold(0, |sum, byte| sum.wrapping_add(*byte))
}
