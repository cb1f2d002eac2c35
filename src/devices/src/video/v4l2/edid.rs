//! Builds the EDID that tells the computer which modes to send: EDID 1.3 with one CTA-861 block.
//!
//! It is made from the modes that the link carries. It offers no interlaced mode, which the bridge
//! cannot take, and audio only where that is recorded, since the computer may move its sound to us.

use protocol::Size;

use super::lanes::CsiLanes;

pub const BLOCK_BYTES: usize = 128;

/// A mode's width, height and refresh rate.
type Mode = (u16, u16, u8);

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

/// A mode of CTA-861. Blanking is the front porch, the sync pulse and the back porch.
struct CtaTiming {
    mode: Mode,
    vic: u8,
    h_blanking: [u16; 3],
    v_blanking: [u16; 3],
}

/// The CTA-861 timings, best first.
const CTA_TIMINGS: [CtaTiming; 6] = [
    CtaTiming { mode: (1920, 1080, 60), vic: 16, h_blanking: [88, 44, 148], v_blanking: [4, 5, 36] },
    CtaTiming { mode: (1920, 1080, 50), vic: 31, h_blanking: [528, 44, 148], v_blanking: [4, 5, 36] },
    CtaTiming { mode: (1920, 1080, 30), vic: 34, h_blanking: [88, 44, 148], v_blanking: [4, 5, 36] },
    CtaTiming { mode: (1920, 1080, 25), vic: 33, h_blanking: [528, 44, 148], v_blanking: [4, 5, 36] },
    CtaTiming { mode: (1280, 720, 60), vic: 4, h_blanking: [110, 40, 220], v_blanking: [5, 5, 20] },
    CtaTiming { mode: (1280, 720, 50), vic: 19, h_blanking: [440, 40, 220], v_blanking: [5, 5, 20] },
];
/// The video identification code (VIC) of 640×480, which every HDMI sink must list.
const VGA_VIC: u8 = 1;
const SIZE_MM: (u16, u16) = (480, 270);

pub fn build(lanes: CsiLanes, offers_audio: bool) -> Vec<u8> {
    let fits = |(width, height, rate): Mode| {
        lanes.check_capacity(Size { width: width.into(), height: height.into() }, rate.into()).is_ok()
    };
    let timings: Vec<_> = CTA_TIMINGS.iter().filter(|timing| fits(timing.mode)).collect();

    let mut edid = vec![0x00, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0x00];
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

    let mut blocks = vec![0x40 | (timings.len() as u8 + 1)];
    blocks.extend(timings.iter().map(|timing| timing.vic).chain([VGA_VIC]));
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

impl CtaTiming {
    fn detailed_descriptor(&self) -> Vec<u8> {
        let (width, height, rate) = self.mode;
        let (h_blank, v_blank) = (self.h_blanking.iter().sum::<u16>(), self.v_blanking.iter().sum::<u16>());
        let clock = u32::from(width + h_blank) * u32::from(height + v_blank) * u32::from(rate) / 10_000;
        let pair = |a: u16, b: u16| [a as u8, b as u8, (a >> 8 << 4 | b >> 8) as u8];
        let [front, sync, _] = self.h_blanking;
        let [front_lines, sync_lines, _] = self.v_blanking;
        let porches =
            [front as u8, sync as u8, (front_lines << 4 | sync_lines) as u8, (front >> 8 << 6) as u8];
        // No borders; progressive, with positive sync pulses.
        let end = [0, 0, 0x1e];
        let size = pair(SIZE_MM.0, SIZE_MM.1);
        let clock = (clock as u16).to_le_bytes();
        [&clock[..], &pair(width, h_blank), &pair(height, v_blank), &porches, &size, &end].concat()
    }
}

fn descriptor(tag: u8, data: [u8; 13]) -> Vec<u8> {
    [&[0, 0, 0, tag, 0][..], &data].concat()
}

/// Pads the last block, and ends it with its checksum.
fn finish_block(edid: &mut Vec<u8>) {
    edid.resize(edid.len().next_multiple_of(BLOCK_BYTES) - 1, 0);
    edid.push(edid.iter().fold(0u8, |sum, byte| sum.wrapping_sub(*byte)));
}
