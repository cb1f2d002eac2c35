//! Mock speech and chat hosts that answer at once. They transcribe any sound as the same question.

use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::Result;
use axum::body::Bytes;
use axum::routing::post;
use axum::{Json, Router};
use serde_json::{Value, json};

use crate::host::{reply, serve};
use crate::sound_server::WavFile;

pub const QUESTION: &str = "What was that error?";
/// The answer has no pauses, so silence means that playback was stopped.
pub const ANSWER: &str =
    "Your nightly job ran low on memory nearly one minute ago and will run again in an hour.";
/// The rate of the format that OpenAI calls `pcm`.
const PCM_SAMPLE_RATE: u32 = 24_000;

pub struct VoiceHosts {
    pub address: SocketAddr,
    transcriptions: Arc<AtomicUsize>,
}

impl VoiceHosts {
    pub async fn start(answer: &WavFile) -> Result<Self> {
        let transcriptions = Arc::<AtomicUsize>::default();
        let counted = Arc::clone(&transcriptions);
        let transcribe = async move |_: Bytes| {
            counted.fetch_add(1, Ordering::Relaxed);
            Json(json!({"text": QUESTION}))
        };
        let wav = Bytes::from(answer.wav.clone());
        let pcm = Bytes::from(answer.pcm(PCM_SAMPLE_RATE)?);
        let speak = async move |Json(request): Json<Value>| {
            if request["response_format"] == "pcm" { pcm } else { wav }
        };
        let routes = Router::new()
            .route("/v1/audio/transcriptions", post(transcribe))
            .route("/v1/audio/speech", post(speak))
            .route("/v1/chat/completions", post(async |_: Bytes| reply(&json!({"content": ANSWER}), "stop")));
        Ok(Self { address: serve(routes).await?, transcriptions })
    }

    /// Returns whether any audio has been sent for transcription since the last call.
    pub fn take_transcribed(&self) -> bool {
        self.transcriptions.swap(0, Ordering::Relaxed) > 0
    }
}
