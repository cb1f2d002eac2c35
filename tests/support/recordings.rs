//! Video files of any length, and what tests do with recordings.

use std::path::PathBuf;
use std::process::Command;

use reqwest::{Method, StatusCode};
use serde_json::{Value, json};
use tempfile::TempDir;

use super::host::ChatRequest;
use super::service::{Service, reply};
use super::until;

const FONT: &str = "/usr/share/fonts/truetype/dejavu/DejaVuSans.ttf";

pub struct VideoFile {
    pub path: PathBuf,
    _folder: TempDir,
}

impl VideoFile {
    /// A blue screen of 480×270, through `filter`. `name` decides the container.
    pub fn draw(name: &str, seconds: u32, filter: &str, options: &str) -> Self {
        let graph = format!("color=0x2040a0:size=480x270:rate=30:duration={seconds},{filter}");
        Self::run_ffmpeg(
            name,
            &["-f", "lavfi", "-i", &graph],
            &format!("{options} -fps_mode vfr -preset ultrafast"),
        )
    }

    /// The same video in another file, without encoding it again.
    pub fn remux(&self, name: &str, options: &str) -> Self {
        Self::run_ffmpeg(name, &["-i", self.path.to_str().unwrap()], &format!("-c copy {options}"))
    }

    fn run_ffmpeg(name: &str, input: &[&str], options: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let (path, mut ffmpeg) = (folder.path().join(name), Command::new("ffmpeg"));
        ffmpeg.args(["-v", "error"]).args(input).args(options.split_whitespace()).arg(&path);
        assert!(ffmpeg.status().expect("ffmpeg is needed").success());
        Self { path, _folder: folder }
    }

    pub fn bytes(&self) -> Vec<u8> {
        std::fs::read(&self.path).unwrap()
    }

    pub fn source(&self) -> String {
        format!("file:{}", self.path.display())
    }
}

/// An ffmpeg filter that shows `text` in a box between two times.
pub fn caption(text: &str, from: f64, to: f64) -> String {
    format!(
        "drawtext=fontfile={FONT}:text='{text}':x=120:y=150:fontsize=18:fontcolor=black:box=1:boxcolor=0xf0e0e0:\
         boxborderw=14:enable='between(t,{from},{to})'"
    )
}

impl Service {
    pub async fn upload(&self, file: Vec<u8>) -> (StatusCode, Value) {
        reply(self.request(Method::POST, "/api/recordings").header("content-type", "video/mp4").body(file))
            .await
    }

    /// Gives its id.
    pub async fn import(&self, film: &VideoFile) -> String {
        id_of(self.upload(film.bytes()).await)
    }

    /// Gives its id.
    pub async fn record(&self) -> String {
        id_of(self.post("/api/recordings", json!({})).await)
    }

    pub async fn recording(&self, id: &str) -> Value {
        self.get(&format!("/api/recordings/{id}")).await.1
    }

    pub async fn wait_for_recording(&self, id: &str, what: &str, test: impl Fn(&Value) -> bool) -> Value {
        until(what, async || Some(self.recording(id).await).filter(&test)).await
    }

    pub async fn stop_recording(&self, id: &str) -> Value {
        self.recording(&id_of(self.post(&format!("/api/recordings/{id}/stop"), json!({})).await)).await
    }

    /// With the tool, on the latest recording unless the arguments name another.
    pub async fn analyze(&self, arguments: Value) -> Value {
        let (status, report) = self.post("/api/tools/video_analyzer", arguments).await;
        assert_eq!(status, 200, "{report}");
        report
    }
}

fn id_of((status, recording): (StatusCode, Value)) -> String {
    assert_eq!(status, 200, "{recording}");
    recording["id"].as_str().unwrap().into()
}

impl ChatRequest {
    /// The start and end of the chunk that it is about, if it is about one.
    pub fn chunk_range(&self) -> Option<(f64, f64)> {
        self.numbers_after("This is the stretch from ").first().map(|times| (times[0], times[1]))
    }

    /// The times of its whole frames.
    pub fn frame_times(&self) -> Vec<f64> {
        self.numbers_after("The screen at ").iter().map(|times| times[0]).collect()
    }

    /// Those of each line that begins with `words`.
    pub fn numbers_after(&self, prefix: &str) -> Vec<Vec<f64>> {
        let numbers = |rest: &str| rest.split(' ').filter_map(|word| word.parse().ok()).collect();
        self.text().lines().filter_map(|line| line.strip_prefix(prefix)).map(numbers).collect()
    }

    /// The base64 of its `input_audio` or `input_video`.
    pub fn media(&self, kind: &str) -> Option<&str> {
        self.messages().last()?["content"].as_array()?.iter().find_map(|part| part[kind]["data"].as_str())
    }
}

/// One field of each item.
pub fn column(list: &Value, field: &str) -> Value {
    list.as_array().unwrap().iter().map(|item| item[field].clone()).collect()
}
