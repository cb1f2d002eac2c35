//! Lists the timings of the modes that an EDID may prefer, from CTA-861 and VESA's DMT.

/// A mode's width, height and refresh rate.
pub type Mode = (u16, u16, u8);

pub const SIZE_MM: (u16, u16) = (480, 270);

/// A descriptor's last byte: progressive, with separate sync pulses of these polarities.
const POSITIVE: u8 = 0x1e;
const NEGATIVE: u8 = 0x18;
const NEGATIVE_HORIZONTAL: u8 = 0x1c;

pub struct Timing {
    pub mode: Mode,
    /// The video identification code of a mode of CTA-861.
    pub vic: Option<u8>,
    kilohertz: u32,
    /// The front porch, the sync pulse and the back porch, across and then down.
    blanking: [[u16; 3]; 2],
    sync: u8,
}

/// The timings, best first.
pub const TIMINGS: [Timing; 12] = [
    cta((1920, 1080, 60), 16, 148_500, [[88, 44, 148], [4, 5, 36]]),
    cta((1920, 1080, 50), 31, 148_500, [[528, 44, 148], [4, 5, 36]]),
    cta((1920, 1080, 30), 34, 74_250, [[88, 44, 148], [4, 5, 36]]),
    cta((1920, 1080, 25), 33, 74_250, [[528, 44, 148], [4, 5, 36]]),
    dmt((1600, 900, 60), 108_000, [[24, 80, 96], [1, 3, 96]], POSITIVE),
    dmt((1280, 1024, 60), 108_000, [[48, 112, 248], [1, 3, 38]], POSITIVE),
    dmt((1280, 800, 60), 83_500, [[72, 128, 200], [3, 6, 22]], NEGATIVE_HORIZONTAL),
    cta((1280, 720, 60), 4, 74_250, [[110, 40, 220], [5, 5, 20]]),
    cta((1280, 720, 50), 19, 74_250, [[440, 40, 220], [5, 5, 20]]),
    dmt((1024, 768, 60), 65_000, [[24, 136, 160], [3, 6, 29]], NEGATIVE),
    dmt((800, 600, 60), 40_000, [[40, 128, 88], [1, 4, 23]], POSITIVE),
    dmt((640, 480, 60), 25_175, [[16, 96, 48], [10, 2, 33]], NEGATIVE),
];

const fn cta(mode: Mode, vic: u8, kilohertz: u32, blanking: [[u16; 3]; 2]) -> Timing {
    Timing { mode, vic: Some(vic), kilohertz, blanking, sync: POSITIVE }
}

const fn dmt(mode: Mode, kilohertz: u32, blanking: [[u16; 3]; 2], sync: u8) -> Timing {
    Timing { mode, vic: None, kilohertz, blanking, sync }
}

impl Timing {
    pub fn detailed_descriptor(&self) -> Vec<u8> {
        let (width, height, _) = self.mode;
        let [h_blank, v_blank] = self.blanking.map(|parts| parts.iter().sum());
        let pair = |a: u16, b: u16| [a as u8, b as u8, (a >> 8 << 4 | b >> 8) as u8];
        let [[front, sync, _], [front_lines, sync_lines, _]] = self.blanking;
        let porches =
            [front as u8, sync as u8, (front_lines << 4 | sync_lines) as u8, (front >> 8 << 6) as u8];
        let size = pair(SIZE_MM.0, SIZE_MM.1);
        let clock = ((self.kilohertz / 10) as u16).to_le_bytes();
        // There are no borders.
        let end = [0, 0, self.sync];
        [&clock[..], &pair(width, h_blank), &pair(height, v_blank), &porches, &size, &end].concat()
    }
}
