//! Speaks the Wyoming protocol. An event is a line of JSON, then optionally more JSON and a payload.

#[cfg(feature = "testing")]
pub mod fuzz;

use std::io;

use devices::audio::SampleRate;
use devices::audio::convert::{PcmFormat, to_bytes};
use serde::Deserialize;
use serde_json::{Map, Value, json};
use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;

use crate::host::MAX_REPLY_BYTES;
use crate::wav;

const CHUNK_SAMPLES: usize = 4096;

pub async fn transcribe(address: &str, options: Value, samples: &[i16]) -> io::Result<String> {
    let mut connection = Connection::connect(address).await?;
    let format = json!({"rate": SampleRate::INPUT.hertz(), "width": 2, "channels": 1});
    connection.send("transcribe", &options, &[]).await?;
    connection.send("audio-start", &format, &[]).await?;
    for chunk in samples.chunks(CHUNK_SAMPLES) {
        connection.send("audio-chunk", &format, &to_bytes(chunk)).await?;
    }
    connection.send("audio-stop", &json!({}), &[]).await?;
    loop {
        let (WyomingEvent { kind, data, .. }, _) = connection.receive().await?;
        if kind == "transcript" {
            return Ok(data.get("text").and_then(Value::as_str).unwrap_or_default().to_owned());
        }
    }
}

pub async fn synthesize(address: &str, request: Value) -> io::Result<(Vec<u8>, PcmFormat)> {
    let mut connection = Connection::connect(address).await?;
    connection.send("synthesize", &request, &[]).await?;
    let mut frames = Vec::new();
    let mut format = None;
    loop {
        let (WyomingEvent { kind, data, .. }, payload) = connection.receive().await?;
        match kind.as_str() {
            "audio-chunk" => {
                frames.extend(payload);
                format = format_of(&data);
            }
            "audio-stop" => {
                return Ok((frames, format.ok_or_else(|| io::Error::other("it sent no usable sound"))?));
            }
            _ => {}
        }
    }
}

fn format_of(data: &Map<String, Value>) -> Option<PcmFormat> {
    let number = |key| u32::try_from(data.get(key)?.as_u64()?).ok();
    wav::integer_format(number("rate")?, number("channels")? as usize, number("width")? as usize)
}

#[derive(Deserialize)]
struct WyomingEvent {
    #[serde(rename = "type")]
    kind: String,
    #[serde(default)]
    data: Map<String, Value>,
    data_length: Option<u64>,
    payload_length: Option<u64>,
}

const TRUNCATED: &str = "it hung up, or sent too much";

/// A connection that reads a bounded number of bytes in all, whatever lengths the server announces.
struct Connection<S>(tokio::io::Take<S>);

impl Connection<BufReader<TcpStream>> {
    async fn connect(address: &str) -> io::Result<Self> {
        let stream = TcpStream::connect(address).await?;
        stream.set_nodelay(true)?;
        Ok(Self(BufReader::new(stream).take(MAX_REPLY_BYTES as u64)))
    }

    async fn send(&mut self, kind: &str, data: &Value, payload: &[u8]) -> io::Result<()> {
        let data = data.to_string();
        let header = json!({"type": kind, "data_length": data.len(), "payload_length": payload.len()});
        self.0.get_mut().write_all(&[format!("{header}\n{data}").as_bytes(), payload].concat()).await
    }
}

impl<S: AsyncBufRead + Unpin> Connection<S> {
    async fn receive(&mut self) -> io::Result<(WyomingEvent, Vec<u8>)> {
        let mut line = Vec::new();
        self.0.read_until(b'\n', &mut line).await?;
        if !line.ends_with(b"\n") {
            return Err(io::Error::other(TRUNCATED));
        }
        let mut event: WyomingEvent = serde_json::from_slice(&line)?;
        let more = self.read(event.data_length).await?;
        if !more.is_empty() {
            event.data.append(&mut serde_json::from_slice(&more)?);
        }
        if event.kind == "error" {
            let text = event.data.get("text").and_then(Value::as_str).unwrap_or("an error");
            return Err(io::Error::other(text));
        }
        let payload = self.read(event.payload_length).await?;
        Ok((event, payload))
    }

    async fn read(&mut self, length: Option<u64>) -> io::Result<Vec<u8>> {
        let length = length.unwrap_or(0);
        let mut bytes = Vec::new();
        let read = (&mut self.0).take(length).read_to_end(&mut bytes).await?;
        if read as u64 == length { Ok(bytes) } else { Err(io::Error::other(TRUNCATED)) }
    }
}
