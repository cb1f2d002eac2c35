//! Converts a pixel of wide or high dynamic range colour to BT.709, by the formulas of ITU-R BT.2100.
//!
//! Light is measured in units of BT.2408's reference white, at which a computer shows its windows. So a
//! desktop keeps its colours, and only what is brighter is compressed.

use gstreamer_video::{
    VideoColorMatrix, VideoColorPrimaries, VideoColorRange, VideoColorimetry, VideoTransferFunction,
};

const REFERENCE_WHITE_NITS: f32 = 203.0;
const PQ_PEAK_NITS: f32 = 10_000.0;
const HLG_PEAK_NITS: f32 = 1000.0;
const HLG_SYSTEM_GAMMA: f32 = 1.2;
/// That of BT.1886.
const DISPLAY_GAMMA: f32 = 2.4;
/// Light up to here is kept as it is.
const KNEE: f32 = 0.9;
const STEPS: usize = 2048;

/// The weights of red and blue in the luma.
const BT601_WEIGHTS: (f32, f32) = (0.299, 0.114);
const BT709_WEIGHTS: (f32, f32) = (0.2126, 0.0722);
const BT2020_WEIGHTS: (f32, f32) = (0.2627, 0.0593);

type Matrix = [[f32; 3]; 3];
const FROM_BT709: Matrix = [[1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, 1.0]];
const FROM_BT2020: Matrix =
    [[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]];
const FROM_DISPLAY_P3: Matrix = [[1.2249, -0.2249, 0.0], [-0.0421, 1.0421, 0.0], [-0.0196, -0.0786, 1.0983]];

/// A function on 0 to 1, as a table.
struct Curve(Vec<f32>);

impl Curve {
    fn new(function: impl Fn(f32) -> f32) -> Self {
        Self((0..=STEPS).map(|step| function(step as f32 / STEPS as f32)).collect())
    }

    fn at(&self, input: f32) -> f32 {
        self.0[((input * STEPS as f32 + 0.5) as usize).min(STEPS)]
    }
}

pub struct ToneMap {
    is_full_range: bool,
    weights: (f32, f32),
    to_light: Curve,
    /// HLG gives the scene's light, which a display scales by its luminance. This takes the square root of that.
    display_gain: Option<Curve>,
    has_highlights: bool,
    primaries: Matrix,
    /// This takes the square root of the light, which gives the dark levels enough steps.
    to_signal: Curve,
}

impl ToneMap {
    /// Returns `None` for colours that are near enough to BT.709's to be shown as they are.
    pub fn new(colours: &VideoColorimetry) -> Option<Self> {
        let primaries = match colours.primaries() {
            VideoColorPrimaries::Bt2020 => FROM_BT2020,
            VideoColorPrimaries::Smpteeg432 | VideoColorPrimaries::Smpterp431 => FROM_DISPLAY_P3,
            _ => FROM_BT709,
        };
        let weights = match colours.matrix() {
            VideoColorMatrix::Bt2020 => BT2020_WEIGHTS,
            VideoColorMatrix::Bt601 | VideoColorMatrix::Fcc => BT601_WEIGHTS,
            _ => BT709_WEIGHTS,
        };
        let is_hlg = colours.transfer() == VideoTransferFunction::AribStdB67;
        let (to_light, has_highlights): (fn(f32) -> f32, _) = match colours.transfer() {
            VideoTransferFunction::Smpte2084 => (pq_to_light, true),
            VideoTransferFunction::AribStdB67 => (hlg_to_scene_light, true),
            VideoTransferFunction::Gamma10 => (|signal| signal, false),
            _ if primaries == FROM_BT709 && weights != BT2020_WEIGHTS => return None,
            _ => (|signal| signal.powf(DISPLAY_GAMMA), false),
        };
        let gain =
            |root: f32| (root * root).powf(HLG_SYSTEM_GAMMA - 1.0) * HLG_PEAK_NITS / REFERENCE_WHITE_NITS;
        Some(Self {
            is_full_range: colours.range() == VideoColorRange::Range0_255,
            weights,
            to_light: Curve::new(to_light),
            display_gain: is_hlg.then(|| Curve::new(gain)),
            has_highlights,
            primaries,
            to_signal: Curve::new(|root| root.powf(2.0 / DISPLAY_GAMMA)),
        })
    }

    /// Takes and gives Y, Cb and Cr on the scale of eight bits. The result is in limited range.
    pub fn convert(&self, [luma, blue, red]: [f32; 3]) -> [f32; 3] {
        let (black, luma_steps, chroma_steps) =
            if self.is_full_range { (0.0, 255.0, 255.0) } else { (16.0, 219.0, 224.0) };
        let (kr, kb) = self.weights;
        let luma = (luma - black) / luma_steps;
        let red = luma + 2.0 * (1.0 - kr) * (red - 128.0) / chroma_steps;
        let blue = luma + 2.0 * (1.0 - kb) * (blue - 128.0) / chroma_steps;
        let green = (luma - kr * red - kb * blue) / (1.0 - kr - kb);

        let mut light = [red, green, blue].map(|signal| self.to_light.at(signal));
        if let Some(gain) = &self.display_gain {
            let gain = gain.at(weigh(BT2020_WEIGHTS, light).sqrt());
            light = light.map(|part| part * gain);
        }
        light = self.primaries.map(|[r, g, b]| (r * light[0] + g * light[1] + b * light[2]).max(0.0));
        let peak = light[0].max(light[1]).max(light[2]);
        if self.has_highlights && peak > KNEE {
            // All three are scaled alike, which keeps the hue.
            let excess = (peak - KNEE) / (1.0 - KNEE);
            light = light.map(|part| part / peak * (KNEE + (1.0 - KNEE) * excess / (1.0 + excess)));
        }

        let signal @ [red, _, blue] = light.map(|part| self.to_signal.at(part.sqrt()));
        let ((kr, kb), luma) = (BT709_WEIGHTS, weigh(BT709_WEIGHTS, signal));
        [
            16.0 + 219.0 * luma,
            128.0 + 112.0 * (blue - luma) / (1.0 - kb),
            128.0 + 112.0 * (red - luma) / (1.0 - kr),
        ]
    }
}

fn weigh((kr, kb): (f32, f32), [red, green, blue]: [f32; 3]) -> f32 {
    kr * red + (1.0 - kr - kb) * green + kb * blue
}

fn pq_to_light(signal: f32) -> f32 {
    let [m1, m2] = [2610.0 / 16384.0, 2523.0 / 32.0];
    let [c1, c2, c3] = [3424.0 / 4096.0, 2413.0 / 128.0, 2392.0 / 128.0];
    let power = signal.powf(1.0 / m2);
    ((power - c1).max(0.0) / (c2 - c3 * power)).powf(1.0 / m1) * PQ_PEAK_NITS / REFERENCE_WHITE_NITS
}

fn hlg_to_scene_light(signal: f32) -> f32 {
    let [a, b, c] = [0.178_832_77, 0.284_668_92, 0.559_910_7];
    if signal <= 0.5 { signal * signal / 3.0 } else { (((signal - c) / a).exp() + b) / 12.0 }
}
