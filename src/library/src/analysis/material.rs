//! Making the pictures, sound and film of one chunk. All of it blocks.

use std::io::Read;

use base::config;
use base::picture::{Encoded, Format, Picture};
use bytes::Bytes;
use devices::audio::Rate;
use protocol::{Rect, Size};
use speech::wav;
use tokio_util::sync::CancellationToken;

use super::question::Modality;
use super::sampling::{self, Novelty, Pick};
use crate::recording::{Deed, Excerpt, Interval, Millis, RecordingError};

/// Reading is left to the close-ups.
const FRAME_PIXELS: f64 = 1280.0 * 720.0;
const DENSE_FRAME_PIXELS: f64 = 960.0 * 540.0;
/// Room for the words beside a change.
const MARGIN: Size = Size { width: 72, height: 20 };
/// Anything larger is no closer than its frame.
const MOST_CLOSE_UP_PIXELS: u64 = 400_000;
const MOST_CLOSE_UPS: usize = 8;
/// As Qwen3-VL counts; Gemma gives any picture the least.
const PIXELS_PER_TOKEN: u64 = 1024;
const LEAST_PICTURE_TOKENS: u64 = 256;
/// For the words of the request, and the reply.
const TEXT_TOKENS: u64 = 2500;
/// It is held in memory three times over on its way out.
const MOST_FILM_BYTES: u64 = 32 << 20;

/// What is wanted of a chunk.
#[derive(Clone)]
pub struct Recipe {
    pub config: config::Analysis,
    pub modality: Modality,
    pub deeds: Vec<Deed>,
    pub halvings: u32,
    pub context_tokens: Option<u32>,
    pub wants_film: bool,
}

#[derive(Default)]
pub struct Material {
    /// In order of time.
    pub frames: Vec<Frame>,
    pub stillnesses: Vec<Interval>,
    /// A WAV file, unless all is silent.
    pub sound: Option<Bytes>,
    /// An MP4 file, and when it starts.
    pub film: Option<(Millis, Bytes)>,
}

pub struct Frame {
    pub at: Millis,
    /// A JPEG.
    pub whole: Encoded,
    /// When what is new in it was on the screen.
    pub news: Option<Interval>,
    /// Of that, at its native size.
    pub close_up: Option<Encoded>,
}

impl Recipe {
    pub fn prepare(&self, excerpt: &Excerpt, cancel: &CancellationToken) -> Result<Material, RecordingError> {
        let sound = Some(excerpt.sound()?).filter(|sound| !sound.is_empty());
        let sound = sound.map(|sound| wav::encode(&sound, Rate::SPEECH).into());
        if self.modality == Modality::Audio {
            return Ok(Material { sound, ..Material::default() });
        }
        let mut frames = Vec::new();
        for (pick, area) in self.affordable(excerpt) {
            let picture = excerpt.picture(pick.tick, cancel)?;
            frames.push(Frame {
                at: excerpt.time(pick.tick),
                whole: reduce(&picture, pick.is_dense),
                news: pick.novelty.map(|novelty| novelty.during),
                close_up: area.and_then(|area| picture.crop(area)).map(|crop| crop.encode(Format::Png)),
            });
        }
        frames.sort_by_key(|frame| frame.at);
        let film = (self.wants_film && excerpt.packet_bytes() <= MOST_FILM_BYTES).then(|| film(excerpt));
        let film = film.and_then(|film| film.inspect_err(|error| tracing::debug!("no film: {error}")).ok());
        Ok(Material { frames, stillnesses: sampling::stillnesses(excerpt), sound, film })
    }

    /// The picks that fit the host's context, each with the area of its close-up.
    pub fn affordable(&self, excerpt: &Excerpt) -> Vec<(Pick, Option<Rect>)> {
        let tokens = |pixels: u64| (pixels / PIXELS_PER_TOKEN).max(LEAST_PICTURE_TOKENS);
        let mut left = self.context_tokens.map_or(u64::MAX, |all| u64::from(all).saturating_sub(TEXT_TOKENS));
        let mut taken: Vec<(Pick, Option<Rect>)> = Vec::new();
        for pick in sampling::choose(excerpt, &self.deeds, &self.config, self.halvings) {
            let size = excerpt.size(pick.tick);
            let has_room = taken.iter().filter(|(_, area)| area.is_some()).count() < MOST_CLOSE_UPS;
            let area =
                pick.novelty.filter(|_| has_room).map(|Novelty { region, .. }| region.grown(MARGIN, size));
            let area = area.filter(|area| area.size().area() <= MOST_CLOSE_UP_PIXELS.min(size.area() / 2));
            let cost = tokens(reduced(size, pick.is_dense).area())
                + area.map_or(0, |area| tokens(area.size().area()));
            // One picture could show no change. If two are too many, the host will say so.
            if cost <= left || taken.len() < 2 {
                left = left.saturating_sub(cost);
                taken.push((pick, area));
            }
        }
        taken
    }
}

pub fn reduce(picture: &Picture, is_dense: bool) -> Encoded {
    let area = picture.between_bars();
    picture.resized(area, reduced(area.size(), is_dense)).encode(Format::Jpeg)
}

fn reduced(size: Size, is_dense: bool) -> Size {
    let pixels = if is_dense { DENSE_FRAME_PIXELS } else { FRAME_PIXELS };
    size.scaled((pixels / size.area() as f64).sqrt().min(1.0))
}

fn film(excerpt: &Excerpt) -> Result<(Millis, Bytes), RecordingError> {
    let ((start, mut file), mut bytes) = (excerpt.to_mp4()?, Vec::new());
    file.read_to_end(&mut bytes)?;
    Ok((start, bytes.into()))
}
