//! A client that talks to the box through the `/api/voice` WebSocket.

use std::process::{Command, Stdio};
use std::time::Duration;

use futures_util::stream::SplitSink;
use futures_util::{SinkExt, StreamExt};
use serde_json::Value;
use tokio::sync::mpsc;
use tokio_tungstenite::tungstenite::Message;
use tokio_util::task::AbortOnDropHandle;

use super::WAIT_TIMEOUT;
use super::service::Service;
use super::socket::{self, Socket};

pub struct VoiceClient {
    sink: SplitSink<Socket, Message>,
    received: mpsc::UnboundedReceiver<Message>,
    /// All the audio that the box has played, at 24 kHz.
    pub audio: Vec<u8>,
    /// The longest time for which the box may send nothing.
    pub receive_timeout: Duration,
    _reader: AbortOnDropHandle<()>,
}

impl VoiceClient {
    pub async fn connect(service: &Service) -> Self {
        Self::try_connect(service, &service.token).await.unwrap()
    }

    /// Connects with `token`, or returns the HTTP status of the refusal.
    pub async fn try_connect(service: &Service, token: &str) -> Result<Self, u16> {
        let (sink, mut stream) = socket::connect(service, "/api/voice", token).await?.split();
        let (sender, received) = mpsc::unbounded_channel();
        // Reading the stream also answers pings.
        let reader = tokio::spawn(async move {
            while let Some(Ok(message)) = stream.next().await {
                let _ = sender.send(message);
            }
        });
        Ok(Self {
            sink,
            received,
            audio: Vec::new(),
            receive_timeout: WAIT_TIMEOUT,
            _reader: AbortOnDropHandle::new(reader),
        })
    }

    /// Sends all the audio at once, so that its pauses do not depend on how busy this machine is.
    pub async fn send(&mut self, pcm: Vec<u8>) {
        self.sink.send(Message::binary(pcm)).await.unwrap();
    }

    pub async fn say(&mut self, words: &str) {
        self.send(synthesize(words)).await;
    }

    /// Returns the next event of this type, skipping others.
    pub async fn event(&mut self, kind: &str) -> Value {
        loop {
            if let Some(event) = self.receive().await.filter(|event| event["type"] == kind) {
                return event;
            }
        }
    }

    pub async fn wait_for_state(&mut self, state: &str) {
        while self.event("conversation").await["state"] != state {}
    }

    pub fn peak_level(&self) -> i16 {
        self.audio.as_chunks().0.iter().map(|&sample| i16::from_le_bytes(sample)).max().unwrap_or(0)
    }

    /// Waits for this many more seconds of audio that is not silence.
    pub async fn wait_for_audio(&mut self, seconds: f32) {
        let mut left = seconds;
        while left > 0.0 {
            let before = self.audio.len();
            self.receive().await;
            left -= audible_seconds(&self.audio[before..]);
        }
    }

    async fn receive(&mut self) -> Option<Value> {
        let next = async {
            loop {
                match self.received.recv().await.expect("the box hung up") {
                    Message::Ping(_) => {}
                    message => break message,
                }
            }
        };
        match tokio::time::timeout(self.receive_timeout, next).await.expect("the box has gone quiet") {
            Message::Binary(pcm) => self.audio.extend(pcm),
            Message::Text(event) => return serde_json::from_str(&event).unwrap(),
            other => panic!("{other:?}"),
        }
        None
    }
}

pub fn audible_seconds(pcm: &[u8]) -> f32 {
    let is_audible = |sample: &&[u8; 2]| i16::from_le_bytes(**sample).unsigned_abs() > 300;
    pcm.as_chunks().0.iter().filter(is_audible).count() as f32 / 24_000.0
}

/// Returns espeak-ng's speech as PCM in the format of the box's microphone.
pub fn synthesize(words: &str) -> Vec<u8> {
    synthesize_in("en", words)
}

pub fn synthesize_in(voice: &str, words: &str) -> Vec<u8> {
    let mut espeak = Command::new("espeak-ng");
    let mut espeak = espeak
        .args(["--stdout", "-z", "-v", voice, words])
        .stdout(Stdio::piped())
        .spawn()
        .expect("espeak-ng is needed");
    let mut ffmpeg = Command::new("ffmpeg");
    ffmpeg
        .args(["-v", "error", "-i", "-", "-ar", "16000", "-f", "s16le", "-"])
        .stdin(espeak.stdout.take().unwrap());
    let pcm = ffmpeg.output().expect("ffmpeg is needed").stdout;
    assert!(espeak.wait().unwrap().success() && !pcm.is_empty());
    pcm
}
