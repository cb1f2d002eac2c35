//! A hosted provider whose every frame a test sends and checks by hand.

use std::io::Write;
use std::path::Path;

use axum::Router;
use axum::extract::ws::{Message, WebSocket, WebSocketUpgrade};
use axum::http::{HeaderMap, Uri};
use base64::prelude::*;
use serde_json::Value;
use tokio::sync::mpsc;
use tokio::time::{Instant, timeout};

use super::PATIENCE;
use super::guest::audible_seconds;

/// The levels of the sound of a SKIP, and of any other.
pub const SKIPPED: i16 = 20_000;
pub const SPOKEN: i16 = 8000;
pub const KEY: &str = "key-of-the-provider";

pub struct Provider {
    name: &'static str,
    address: String,
    sessions: mpsc::UnboundedReceiver<Session>,
}

pub struct Session {
    name: &'static str,
    socket: WebSocket,
    pub uri: Uri,
    pub headers: HeaderMap,
    /// The microphone's sound that has been passed over.
    sound: Vec<u8>,
}

impl Provider {
    pub async fn start(name: &'static str) -> Self {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let (address, (opened, sessions)) =
            (listener.local_addr().unwrap().to_string(), mpsc::unbounded_channel());
        let accept = async move |uri: Uri, headers: HeaderMap, upgrade: WebSocketUpgrade| {
            upgrade.on_upgrade(async move |socket| {
                drop(opened.send(Session { name, socket, uri, headers, sound: Vec::new() }))
            })
        };
        tokio::spawn(axum::serve(listener, Router::new().fallback(accept)).into_future());
        Self { name, address, sessions }
    }

    pub fn config(&self) -> String {
        let Self { name, address, .. } = self;
        format!("[voice]\nprovider = {name:?}\nurl = \"ws://{address}\"\napi_key = {KEY:?}\nchimes = false\n")
    }

    pub async fn accept(&mut self) -> Session {
        timeout(PATIENCE, self.sessions.recv()).await.expect("the box did not connect").unwrap()
    }
}

impl Session {
    pub async fn send(&mut self, frames: impl IntoIterator<Item = Value>) {
        for frame in frames.into_iter().map(|frame| frame.to_string()) {
            let message = if self.name == "gemini" { Message::binary(frame) } else { Message::text(frame) };
            self.socket.send(message).await.unwrap();
        }
    }

    /// The next frame that is not the microphone's sound.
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
        timeout(PATIENCE, next).await.expect("the box sent nothing")
    }

    pub async fn hears(&mut self, seconds: f32) {
        let deadline = Instant::now() + PATIENCE;
        while audible_seconds(&self.sound) < seconds {
            assert!(Instant::now() < deadline, "only silence came");
            assert_eq!(timeout(PATIENCE, self.receive()).await.unwrap(), Some(None));
        }
    }

    /// `Some(None)` for sound.
    async fn receive(&mut self) -> Option<Option<Value>> {
        let Message::Text(text) = self.socket.recv().await?.ok()? else { return None };
        let frame: Value = serde_json::from_str(&text).unwrap();
        let sound = frame["audio"].as_str().or(frame["realtimeInput"]["audio"]["data"].as_str());
        if sound.is_none() || self.sound.is_empty() {
            self.keep_for_validation(&text);
        }
        self.sound.extend(BASE64_STANDARD.decode(sound.unwrap_or_default()).unwrap());
        Some(sound.is_none().then_some(frame))
    }

    /// `scripts/check_frames.py` reads these with the provider's own SDK.
    fn keep_for_validation(&self, frame: &str) {
        let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("frames");
        std::fs::create_dir_all(&folder).unwrap();
        let file = std::fs::File::options()
            .create(true)
            .append(true)
            .open(folder.join(format!("{}.jsonl", self.name)));
        file.unwrap().write_all(format!("{frame}\n").as_bytes()).unwrap();
    }
}

/// A tone at 24 kHz, in base64.
pub fn sound(seconds: f32, level: i16) -> String {
    BASE64_STANDARD.encode(tone((seconds * 24_000.0) as usize, level))
}

pub fn tone(samples: usize, level: i16) -> Vec<u8> {
    (0..samples).flat_map(|at| if at % 50 < 25 { level } else { -level }.to_le_bytes()).collect()
}
