//! Reads `[recording]` and `[analysis]`: video on disk, and how it is sent to a model.

use std::time::Duration;

use super::AudioConfig;
use super::keys::Keys;

#[derive(Debug, Clone)]
pub struct RecordingConfig {
    pub max_bytes: u64,
    /// Whether each task is recorded.
    pub tasks: bool,
    /// The ALSA device on which the first screen's HDMI sound arrives.
    pub audio: Option<String>,
}

impl RecordingConfig {
    pub(super) fn read(keys: &mut Keys, voice: &AudioConfig) -> Self {
        let audio = keys.text("audio", |name, _| {
            if name.eq_ignore_ascii_case("default") || voice.capture.as_deref() == Some(name) {
                return Err("must not be the microphone; name the HDMI input, such as hw:tc358743".into());
            }
            Ok(name.to_owned())
        });
        Self {
            max_bytes: keys.number("max_megabytes", 1..=16_000_000).unwrap_or(16_384_u64) << 20,
            tasks: keys.flag("tasks").unwrap_or(false),
            audio: audio.filter(|name| !name.eq_ignore_ascii_case("none")),
        }
    }
}

#[derive(Debug, Clone, Copy)]
pub struct AnalysisConfig {
    pub chunk: Duration,
    /// No chunk is split into parts shorter than this.
    pub min_chunk: Duration,
    pub max_split_depth: u32,
    /// The number of chunks that are analysed at once, across all questions.
    pub parallel_chunks: usize,
    /// The frame limit for one chunk, not counting the frames around actions.
    pub max_frames: usize,
    /// The time that is sampled densely on either side of an action.
    pub action_window: Duration,
    pub dense_action_fps: u32,
    pub max_dense_action_frames: usize,
    pub native_video: bool,
}

impl Default for AnalysisConfig {
    fn default() -> Self {
        Self {
            chunk: Duration::from_secs(60),
            min_chunk: Duration::from_secs(4),
            max_split_depth: 4,
            parallel_chunks: 2,
            max_frames: 12,
            action_window: Duration::from_secs(2),
            dense_action_fps: 4,
            max_dense_action_frames: 24,
            native_video: false,
        }
    }
}

impl AnalysisConfig {
    pub(super) fn read(keys: &mut Keys) -> Self {
        let defaults = Self::default();
        Self {
            chunk: keys.seconds("chunk_size_seconds", 1..=600).unwrap_or(defaults.chunk),
            min_chunk: keys.seconds("min_chunk_seconds", 1..=600).unwrap_or(defaults.min_chunk),
            max_split_depth: keys.number("max_split_depth", 0..=8).unwrap_or(defaults.max_split_depth),
            parallel_chunks: keys.number("parallel_chunks", 1..=8).unwrap_or(defaults.parallel_chunks),
            max_frames: keys.number("max_frames", 2..=64).unwrap_or(defaults.max_frames),
            action_window: keys.seconds("action_window_seconds", 0..=30).unwrap_or(defaults.action_window),
            dense_action_fps: keys.number("dense_action_fps", 1..=30).unwrap_or(defaults.dense_action_fps),
            max_dense_action_frames: keys
                .number("max_dense_action_frames", 0..=96)
                .unwrap_or(defaults.max_dense_action_frames),
            native_video: keys.flag("native_video").unwrap_or(defaults.native_video),
        }
    }
}
