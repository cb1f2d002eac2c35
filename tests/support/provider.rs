//! A mock realtime voice provider. The test itself sends and checks every WebSocket frame.

use std::io::Write;
use std::path::Path;

use axum::Router;
use axum::extract::ws::{Message, WebSocket, WebSocketUpgrade};
use axum::http::{HeaderMap, Uri};
use base64::prelude::*;
use serde_json::Value;
use tokio::sync::mpsc;
use tokio::time::{Instant, timeout};

use super::WAIT_TIMEOUT;
use super::voice_client::audible_seconds;

/// The amplitude of the audio of a SKIP reply. It differs from that of other replies, so tests can tell.
pub const SKIP_LEVEL: i16 = 20_000;
pub const SPEECH_LEVEL: i16 = 8000;
pub const API_KEY: &str = "key-of-the-provider";

pub struct MockProvider {
    name: &'static str,
    address: String,
    sessions: mpsc::UnboundedReceiver<ProviderSession>,
}

pub struct ProviderSession {
    name: &'static str,
    socket: WebSocket,
    pub uri: Uri,
    pub headers: HeaderMap,
    /// The microphone audio that has been received so far.
    microphone_audio: Vec<u8>,
}

impl MockProvider {
    pub async fn start(name: &'static str) -> Self {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = listener.local_addr().unwrap().to_string();
        let (opened, sessions) = mpsc::unbounded_channel();
        let accept = async move |uri: Uri, headers: HeaderMap, upgrade: WebSocketUpgrade| {
            upgrade.on_upgrade(async move |socket| {
                drop(opened.send(ProviderSession {
                    name,
                    socket,
                    uri,
                    headers,
                    microphone_audio: Vec::new(),
                }))
            })
        };
        tokio::spawn(axum::serve(listener, Router::new().fallback(accept)).into_future());
        Self { name, address, sessions }
    }

    pub fn config(&self) -> String {
        let Self { name, address, .. } = self;
        format!(
            "[voice]\nprovider = {name:?}\nurl = \"ws://{address}\"\napi_key = {API_KEY:?}\nchimes = false\n"
        )
    }

    pub async fn accept(&mut self) -> ProviderSession {
        timeout(WAIT_TIMEOUT, self.sessions.recv()).await.expect("the box did not connect").unwrap()
    }
}

impl ProviderSession {
    pub async fn send(&mut self, frames: impl IntoIterator<Item = Value>) {
        for frame in frames.into_iter().map(|frame| frame.to_string()) {
            let message = if self.name == "gemini" { Message::binary(frame) } else { Message::text(frame) };
            self.socket.send(message).await.unwrap();
        }
    }

    /// Returns the next frame that is not microphone audio.
    pub async fn next(&mut self) -> Value {
        self.next_or_end().await.expect("the box hung up")
    }

    pub async fn next_or_end(&mut self) -> Option<Value> {
        let next = async {
            loop {
                if let Some(frame) = self.receive().await? {
                    return Some(frame);
                }
            }
        };
        timeout(WAIT_TIMEOUT, next).await.expect("the box sent nothing")
    }

    pub async fn wait_for_audio(&mut self, seconds: f32) {
        let deadline = Instant::now() + WAIT_TIMEOUT;
        while audible_seconds(&self.microphone_audio) < seconds {
            assert!(Instant::now() < deadline, "only silence came");
            assert_eq!(timeout(WAIT_TIMEOUT, self.receive()).await.unwrap(), Some(None));
        }
    }

    /// Returns `None` once the socket has closed, and `Some(None)` for a frame of audio.
    async fn receive(&mut self) -> Option<Option<Value>> {
        let Message::Text(text) = self.socket.recv().await?.ok()? else { return None };
        let frame: Value = serde_json::from_str(&text).unwrap();
        let audio = frame["audio"].as_str().or(frame["realtimeInput"]["audio"]["data"].as_str());
        if audio.is_none() || self.microphone_audio.is_empty() {
            self.save_for_validation(&text);
        }
        self.microphone_audio.extend(BASE64_STANDARD.decode(audio.unwrap_or_default()).unwrap());
        Some(audio.is_none().then_some(frame))
    }

    /// Saves the frame for `scripts/check_frames.py`, which parses it with the provider's own SDK.
    fn save_for_validation(&self, frame: &str) {
        let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("frames");
        std::fs::create_dir_all(&folder).unwrap();
        let file = std::fs::File::options()
            .create(true)
            .append(true)
            .open(folder.join(format!("{}.jsonl", self.name)));
        file.unwrap().write_all(format!("{frame}\n").as_bytes()).unwrap();
    }
}

/// Returns a tone at 24 kHz, in base64.
pub fn base64_tone(seconds: f32, level: i16) -> String {
    BASE64_STANDARD.encode(tone((seconds * 24_000.0) as usize, level))
}

pub fn tone(samples: usize, level: i16) -> Vec<u8> {
    (0..samples).flat_map(|at| if at % 50 < 25 { level } else { -level }.to_le_bytes()).collect()
}
