//! Mock speech hosts of every kind. They return the transcripts that a test chooses, and speak in tones.

use std::sync::Arc;

use axum::body::Bytes;
use axum::http::StatusCode;
use axum::routing::{get, post};
use axum::{Json, Router};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::io::{self, AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};

/// This differs from the box's playback rate, so that resampling is tested.
const SAMPLE_RATE: u32 = 22_050;
/// A sentence that contains this lasts for minutes, so that a test is sure to interrupt it.
pub const ENDLESS: &str = "on and on";

#[derive(Clone)]
pub struct MockSpeechHost {
    http: String,
    wyoming: String,
    /// Maps the audio's length in seconds to a transcript, or to `None` for a failure.
    transcribe: Arc<dyn Fn(f32) -> Option<&'static str> + Send + Sync>,
    spoken: Arc<Mutex<Vec<String>>>,
    /// The language of each transcription and the voice of each sentence, as they were asked for over HTTP.
    choices: Arc<Mutex<Vec<Option<String>>>>,
}

impl MockSpeechHost {
    pub async fn with_transcript(transcript: &'static str) -> Self {
        Self::start(move |_| Some(transcript)).await
    }

    pub async fn start(transcribe: impl Fn(f32) -> Option<&'static str> + Send + Sync + 'static) -> Self {
        let bind = async || TcpListener::bind("127.0.0.1:0").await.unwrap();
        let http = bind().await;
        let wyoming = bind().await;
        let address = |listener: &TcpListener| listener.local_addr().unwrap().to_string();
        let host = Self {
            http: address(&http),
            wyoming: address(&wyoming),
            transcribe: Arc::new(transcribe),
            spoken: Arc::default(),
            choices: Arc::default(),
        };

        let this = host.clone();
        let transcription = post(async move |form: Bytes| {
            let text = String::from_utf8_lossy(&form);
            assert!(text.contains("name=\"file\"") && text.contains("WAVEfmt"));
            let language = text.split_once("name=\"language\"").and_then(|it| it.1.split_whitespace().next());
            this.choices.lock().push(language.map(str::to_owned));
            let transcript = (this.transcribe)(form.len() as f32 / 32_000.0);
            transcript.map(|text| Json(json!({"text": text}))).ok_or(StatusCode::INTERNAL_SERVER_ERROR)
        });
        let speak = |field: &'static str| {
            let this = host.clone();
            post(async move |Json(body): Json<Value>| {
                this.choices.lock().push(body["voice"].as_str().map(str::to_owned));
                wav(&this.speak(&body[field]))
            })
        };
        let voices = json!({
            "en_US-ljspeech-medium": {"language": {"code": "en_US"}},
            "de_DE-thorsten-medium": {"language": {"code": "de_DE"}},
        });
        let routes = Router::new()
            .route("/v1/audio/transcriptions", transcription.clone())
            .route("/v1/audio/speech", speak("input"))
            .route("/native/inference", transcription)
            .route("/native/voices", get(Json(voices)))
            .route("/native/synthesize", speak("text"));
        tokio::spawn(axum::serve(http, routes).into_future());
        let this = host.clone();
        tokio::spawn(async move {
            while let Ok((stream, _)) = wyoming.accept().await {
                tokio::spawn(this.clone().serve_wyoming(BufReader::new(stream)));
            }
        });
        host
    }

    pub fn section(&self, name: &str, kind: &str) -> String {
        let url = match kind {
            "openai" => format!("http://{}/v1/", self.http),
            "wyoming" => self.wyoming.clone(),
            _ => format!("{}/native", self.http),
        };
        format!("[speech.{name}]\nkind = {kind:?}\nurl = {url:?}\n")
    }

    pub fn config(&self) -> String {
        self.section("stt", "openai") + &self.section("tts", "openai")
    }

    pub fn spoken(&self) -> Vec<String> {
        self.spoken.lock().clone()
    }

    pub fn choices(&self) -> Vec<Option<String>> {
        self.choices.lock().clone()
    }

    fn speak(&self, text: &Value) -> Vec<u8> {
        let text = text.as_str().unwrap();
        self.spoken.lock().push(text.into());
        let samples = if text.contains(ENDLESS) { 120 * SAMPLE_RATE } else { SAMPLE_RATE / 5 };
        (0..samples).flat_map(|at| if at % 50 < 25 { 8000i16 } else { -8000 }.to_le_bytes()).collect()
    }

    async fn serve_wyoming(self, mut peer: BufReader<TcpStream>) -> io::Result<()> {
        let mut audio_bytes = 0;
        loop {
            let mut line = String::new();
            peer.read_line(&mut line).await?;
            let header: Value = serde_json::from_str(&line)?;
            let length = |field: &str| header[field].as_u64().unwrap_or(0) as usize;
            let mut data = vec![0; length("data_length")];
            let mut payload = vec![0; length("payload_length")];
            peer.read_exact(&mut data).await?;
            audio_bytes += peer.read_exact(&mut payload).await?;
            let data: Value = serde_json::from_slice(&data)?;
            let format = json!({"rate": SAMPLE_RATE, "width": 2, "channels": 1});
            let replies = match header["type"].as_str().unwrap() {
                "audio-stop" => {
                    let text = (self.transcribe)(audio_bytes as f32 / 32_000.0);
                    vec![
                        ("transcript-start", json!({}), vec![]),
                        ("transcript", json!({"text": text}), vec![]),
                    ]
                }
                "synthesize" => vec![
                    ("audio-start", format.clone(), vec![]),
                    ("audio-chunk", format, self.speak(&data["text"])),
                    ("audio-stop", json!({}), vec![]),
                ],
                _ => vec![],
            };
            for (kind, data, payload) in replies {
                let data = data.to_string();
                let header =
                    json!({"type": kind, "data_length": data.len(), "payload_length": payload.len()});
                peer.write_all(&[format!("{header}\n{data}").into_bytes(), payload].concat()).await?;
            }
        }
    }
}

/// Builds a WAV file without lengths, as a streaming server writes it.
fn wav(pcm: &[u8]) -> Vec<u8> {
    let rate = SAMPLE_RATE.to_le_bytes();
    let byte_rate = (2 * SAMPLE_RATE).to_le_bytes();
    let start = b"RIFF\xff\xff\xff\xffWAVEfmt \x10\0\0\0\x01\0\x01\0";
    [start, &rate[..], &byte_rate, b"\x02\0\x10\0data\xff\xff\xff\xff", pcm].concat()
}
