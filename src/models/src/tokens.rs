//! Estimates how many tokens a prompt takes. We have no tokeniser, and each model has its own.

use picture::EncodedImage;

use crate::message::MediaPart;
use crate::transcript::{Transcript, TranscriptEntry};

const TOKENS_PER_BYTE: f64 = 0.3;
/// Qwen3-VL takes a token for each square of 32 pixels.
const PIXELS_PER_TOKEN: f64 = 1024.0;
const MIN_IMAGE_TOKENS: f64 = 64.0;
/// This is charged for an image whose header cannot be read.
const UNKNOWN_IMAGE_TOKENS: f64 = 500.0;
/// Hosts take about 25 tokens for a second of sound, which is 32,000 bytes.
const AUDIO_BYTES_PER_TOKEN: f64 = 1280.0;
/// A host samples a video as it likes, so this is a guess.
const VIDEO_TOKENS: f64 = 8192.0;
const MIN_CALIBRATION_TOKENS: f64 = 200.0;
/// The overhead that a chat template adds to each message, counted as text.
const FRAMING_BYTES: usize = 16;

/// The tokens of a prompt's text and of its media, on a typical model.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct PromptSize {
    text: f64,
    media: f64,
}

/// One model's tokens for each that a typical model takes.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct TokenScale {
    text: f64,
    media: f64,
}

impl PromptSize {
    pub fn of(transcript: &Transcript) -> Self {
        let length = |text: &Option<String>| text.as_ref().map_or(0, String::len);
        let mut size = Self { text: 0.0, media: 0.0 };
        size.add_text(transcript.system.len());
        for tool in &transcript.tools {
            size.add_text(tool.name.len() + tool.description.len() + tool.parameters.to_string().len());
        }
        for entry in &transcript.entries {
            match entry {
                TranscriptEntry::User(text) | TranscriptEntry::Assistant { text, .. } => {
                    size.add_text(text.len())
                }
                TranscriptEntry::ImageQuestion { image, question } => {
                    size.add_text(question.len());
                    size.add_image(&image.image);
                }
                TranscriptEntry::Media(parts) => parts.iter().for_each(|part| size.add_part(part)),
            }
        }
        for tool_use in transcript.uses() {
            size.add_text(
                tool_use.call.name.len() + tool_use.call.arguments.len() + length(&tool_use.result),
            );
            for image in &tool_use.images {
                size.add_text(image.original.label.len() + length(&image.caption));
                if image.caption.is_none() {
                    size.add_image(&image.original.image);
                }
            }
        }
        size
    }

    pub fn tokens(self, scale: TokenScale) -> u32 {
        (self.text * scale.text + self.media * scale.media).ceil() as u32
    }

    fn add_text(&mut self, bytes: usize) {
        self.text += (bytes + FRAMING_BYTES) as f64 * TOKENS_PER_BYTE;
    }

    fn add_image(&mut self, image: &EncodedImage) {
        let tokens =
            image.dimensions().map(|(width, height)| f64::from(width) * f64::from(height) / PIXELS_PER_TOKEN);
        self.media += tokens.unwrap_or(UNKNOWN_IMAGE_TOKENS).max(MIN_IMAGE_TOKENS);
    }

    fn add_part(&mut self, part: &MediaPart) {
        match part {
            MediaPart::Text(text) => self.add_text(text.len()),
            MediaPart::Image(image) => self.add_image(image),
            MediaPart::Audio(wav) => self.media += wav.len() as f64 / AUDIO_BYTES_PER_TOKEN,
            MediaPart::Video(_) => self.media += VIDEO_TOKENS,
        }
    }
}

impl TokenScale {
    pub const TYPICAL: Self = Self { text: 1.0, media: 1.0 };

    /// Returns the scale at which a prompt of this size has as many tokens as the host counted. An image's cost
    /// varies far more between models than a byte's, so the media are charged with what the text does not explain.
    pub fn fitted(self, size: PromptSize, tokens: u32) -> Self {
        let tokens = f64::from(tokens);
        if size.media == 0.0 {
            return Self { text: tokens / size.text, ..self };
        }
        let media_tokens = (tokens - size.text * self.text).max((size.media / 8.0).min(tokens / 2.0));
        Self { text: (tokens - media_tokens) / size.text, media: media_tokens / size.media }
    }

    /// Does the same for later prompts. In a short one, the template's own tokens would count for too much.
    pub fn calibrated(self, size: PromptSize, tokens: u32) -> Self {
        if size.text + size.media < MIN_CALIBRATION_TOKENS {
            self
        } else {
            self.fitted(size, tokens).bounded()
        }
    }

    /// No real model lies outside these bounds, so one wrong count does little harm.
    pub fn bounded(self) -> Self {
        Self { text: self.text.clamp(0.5, 3.5), media: self.media.clamp(0.1, 16.0) }
    }
}
