//! Runs real Whisper and Piper servers on loopback.

use std::io::{Seek, Write};
use std::net::{TcpListener, TcpStream};
use std::process::Command;

use reqwest::multipart::{Form, Part};
use serde_json::{Value, json};

use super::llama::model_file;
use super::service::http_client;
use super::{Process, until};

pub struct Whisper(SpeechServer);

impl Whisper {
    pub async fn start() -> Self {
        let mut command = Command::new("whisper-server");
        command.args(["--model", &model_file("whisper-tiny.bin"), "--no-flash-attn", "--no-timestamps"]);
        // This shortens Whisper's window from 30 s to 15 s, which more than halves its running time.
        command.args(["--audio-ctx", "768"]);
        Self(SpeechServer::start(command).await)
    }

    pub fn address(&self) -> &str {
        &self.0.address
    }

    /// Transcribes PCM in the box's playback format.
    pub async fn transcribe(&self, audio: &[u8], language: &'static str) -> String {
        let wav = convert(audio, "-f s16le -ar 24000 -i - -ar 16000 -f wav -");
        let form =
            Form::new().part("file", Part::bytes(wav).file_name("answer.wav")).text("language", language);
        let reply = self.0.post("inference").multipart(form).send().await.unwrap();
        reply.json::<Value>().await.unwrap()["text"].as_str().unwrap().into()
    }
}

pub struct Piper(SpeechServer);

impl Piper {
    /// Starts Piper with no randomness.
    pub async fn start() -> Self {
        let python = std::env::var("TEST_PIPER_PYTHON").expect("`make test-models` provides Piper");
        let mut command = Command::new(python);
        command.args(["-m", "piper.http_server", "--model", &model_file("en_US-ljspeech-medium.onnx")]);
        command.args(["--noise-scale", "0", "--noise-w-scale", "0"]);
        Self(SpeechServer::start(command).await)
    }

    pub fn address(&self) -> &str {
        &self.0.address
    }

    /// Returns speech as PCM in the format of the box's microphone.
    pub async fn synthesize(&self, words: &str) -> Vec<u8> {
        let reply = self.0.post("synthesize").json(&json!({"text": words})).send().await.unwrap();
        convert(&reply.bytes().await.unwrap(), "-i - -ar 16000 -f s16le -")
    }
}

struct SpeechServer {
    address: String,
    _process: Process,
}

impl SpeechServer {
    /// Waits for the port to open. Whisper and Piper both listen only once their model is loaded.
    async fn start(mut command: Command) -> Self {
        let free = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
        let log = tempfile::NamedTempFile::new().unwrap();
        command.args(["--host", "127.0.0.1", "--port", &free.port().to_string()]);
        command.stdout(log.as_file().try_clone().unwrap()).stderr(log.as_file().try_clone().unwrap());
        let mut process = Process(command.spawn().unwrap_or_else(|error| panic!("{command:?}: {error}")));
        until("a speech server to load its model", async || {
            let output = std::fs::read_to_string(log.path()).ok()?;
            assert!(process.0.try_wait().unwrap().is_none(), "{command:?} exited:\n{output}");
            TcpStream::connect(free).ok()
        })
        .await;
        Self { address: free.to_string(), _process: process }
    }

    fn post(&self, route: &str) -> reqwest::RequestBuilder {
        http_client().post(format!("http://{}/{route}", self.address))
    }
}

fn convert(audio: &[u8], ffmpeg_arguments: &str) -> Vec<u8> {
    let mut input = tempfile::tempfile().unwrap();
    input.write_all(audio).and_then(|()| input.rewind()).unwrap();
    let output = Command::new("ffmpeg")
        .args(ffmpeg_arguments.split(' '))
        .stdin(input)
        .output()
        .expect("ffmpeg is needed");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    output.stdout
}
