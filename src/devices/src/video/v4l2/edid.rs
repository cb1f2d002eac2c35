//! The EDID that tells the computer which modes to send: EDID 1.3 with one CTA-861 block.
//!
//! It is made from the modes that the link carries. It offers no interlaced mode, which the bridge
//! cannot take, and audio only where that is recorded, since the computer may move its sound to us.

use protocol::Size;

use super::lanes::Lanes;

pub const BLOCK: usize = 128;

/// Width, height and rate.
type Mode = (u16, u16, u8);

/// With each one's byte and bit among the established timings. Firmware picks from these.
const ESTABLISHED: [(Mode, usize, u8); 4] =
    [((720, 400, 70), 0, 7), ((640, 480, 60), 0, 5), ((800, 600, 60), 0, 0), ((1024, 768, 60), 1, 3)];
/// With the code of each one's aspect ratio.
const STANDARD: [(Mode, u8); 5] = [
    ((1920, 1080, 60), 3),
    ((1600, 900, 60), 3),
    ((1280, 1024, 60), 2),
    ((1280, 800, 60), 0),
    ((1280, 720, 60), 3),
];

/// A mode of CTA-861. Blanking is the front porch, the sync pulse and the back porch.
struct Television {
    mode: Mode,
    code: u8,
    across: [u16; 3],
    down: [u16; 3],
}

/// Best first.
const TELEVISION: [Television; 6] = [
    Television { mode: (1920, 1080, 60), code: 16, across: [88, 44, 148], down: [4, 5, 36] },
    Television { mode: (1920, 1080, 50), code: 31, across: [528, 44, 148], down: [4, 5, 36] },
    Television { mode: (1920, 1080, 30), code: 34, across: [88, 44, 148], down: [4, 5, 36] },
    Television { mode: (1920, 1080, 25), code: 33, across: [528, 44, 148], down: [4, 5, 36] },
    Television { mode: (1280, 720, 60), code: 4, across: [110, 40, 220], down: [5, 5, 20] },
    Television { mode: (1280, 720, 50), code: 19, across: [440, 40, 220], down: [5, 5, 20] },
];
/// 640×480, which every HDMI sink must list.
const VGA_CODE: u8 = 1;
const MILLIMETRES: (u16, u16) = (480, 270);

pub fn build(lanes: Lanes, offers_audio: bool) -> Vec<u8> {
    let fits = |(width, height, rate): Mode| {
        lanes.carry(Size { width: width.into(), height: height.into() }, rate.into()).is_ok()
    };
    let television: Vec<_> = TELEVISION.iter().filter(|entry| fits(entry.mode)).collect();

    let mut edid = vec![0x00, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0x00];
    // Maker LNX, as in the kernel's own EDIDs; product 1; no serial number; 2026; version 1.3.
    edid.extend([0x31, 0xd8, 1, 0, 0, 0, 0, 0, 0, 36, 1, 3]);
    // Digital; its size; gamma 2.2; sRGB, with the first detailed timing preferred; sRGB's primaries.
    edid.extend([0x80, (MILLIMETRES.0 / 10) as u8, (MILLIMETRES.1 / 10) as u8, 120, 0x0e]);
    edid.extend([0xee, 0x91, 0xa3, 0x54, 0x4c, 0x99, 0x26, 0x0f, 0x50, 0x54]);
    let mut established = [0; 3];
    for (_, byte, bit) in ESTABLISHED.into_iter().filter(|&(mode, ..)| fits(mode)) {
        established[byte] |= 1 << bit;
    }
    edid.extend(established);
    for ((width, _, rate), aspect) in STANDARD.into_iter().filter(|&(mode, _)| fits(mode)) {
        edid.extend([(width / 8 - 31) as u8, aspect << 6 | (rate - 60)]);
    }
    edid.resize(54, 1);
    let second = television.iter().skip(1).find(|entry| entry.mode.1 == 720);
    for entry in [television.first(), second] {
        edid.extend(entry.map_or_else(|| descriptor(0x10, [0; 13]), |entry| entry.detailed()));
    }
    // 24 to 75 Hz, 26 to 70 kHz, up to 150 MHz.
    edid.extend(descriptor(0xfd, *b"\x18\x4b\x1a\x46\x0f\0\n      "));
    edid.extend(descriptor(0xfc, *b"Afterimage\n  "));
    edid.push(1);
    seal(&mut edid);

    let mut blocks = vec![0x40 | (television.len() as u8 + 1)];
    blocks.extend(television.iter().map(|entry| entry.code).chain([VGA_CODE]));
    // HDMI, at address 1.0.0.0; then the computer's choice of RGB range, and no overscan.
    blocks.extend([0x65, 0x03, 0x0c, 0x00, 0x10, 0x00, 0xe2, 0x00, 0x4a]);
    if offers_audio {
        // 16-bit stereo PCM at 48 kHz; then front left and right.
        blocks.extend([0x23, 0x09, 0x04, 0x01, 0x83, 0x01, 0x00, 0x00]);
    }
    edid.extend([2, 3, 4 + blocks.len() as u8, 0x81 | u8::from(offers_audio) << 6]);
    edid.extend(blocks);
    seal(&mut edid);
    edid
}

impl Television {
    fn detailed(&self) -> Vec<u8> {
        let ((width, height, rate), (wide, high)) = (self.mode, MILLIMETRES);
        let (across, down) = (self.across.iter().sum::<u16>(), self.down.iter().sum::<u16>());
        let clock = u32::from(width + across) * u32::from(height + down) * u32::from(rate) / 10_000;
        let pair = |a: u16, b: u16| [a as u8, b as u8, (a >> 8 << 4 | b >> 8) as u8];
        let ([front, sync, _], [front_lines, sync_lines, _]) = (self.across, self.down);
        let porches =
            [front as u8, sync as u8, (front_lines << 4 | sync_lines) as u8, (front >> 8 << 6) as u8];
        // No borders; progressive, with positive sync pulses.
        let end = [0, 0, 0x1e];
        [
            &(clock as u16).to_le_bytes()[..],
            &pair(width, across),
            &pair(height, down),
            &porches,
            &pair(wide, high),
            &end,
        ]
        .concat()
    }
}

fn descriptor(tag: u8, data: [u8; 13]) -> Vec<u8> {
    [&[0, 0, 0, tag, 0][..], &data].concat()
}

/// Fills up the last block, and ends it with its checksum.
fn seal(edid: &mut Vec<u8>) {
    edid.resize(edid.len().next_multiple_of(BLOCK) - 1, 0);
    edid.push(edid.iter().fold(0u8, |sum, byte| sum.wrapping_sub(*byte)));
}
