//! Provides video files of any length, and helpers for recordings and their analysis.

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
    /// Draws a blue 480×270 screen through `filter`. The extension of `name` selects the container.
    pub fn draw(name: &str, seconds: u32, filter: &str, options: &str) -> Self {
        let graph = format!("color=0x2040a0:size=480x270:rate=30:duration={seconds},{filter}");
        Self::synthesise(name, &graph, &format!("{options} -fps_mode vfr -preset ultrafast"))
    }

    /// Encodes the output of a graph of ffmpeg's filters.
    pub fn synthesise(name: &str, graph: &str, options: &str) -> Self {
        Self::run_ffmpeg(name, &["-f", "lavfi", "-i", graph], options)
    }

    /// Copies the video into another file without encoding it again.
    pub fn remux(&self, name: &str, options: &str) -> Self {
        Self::run_ffmpeg(name, &["-i", self.path.to_str().unwrap()], &format!("-c copy {options}"))
    }

    fn run_ffmpeg(name: &str, input: &[&str], options: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join(name);
        let mut ffmpeg = Command::new("ffmpeg");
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

/// Returns an ffmpeg filter that shows `text` in a box between two times.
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

    /// Imports the file, and returns the recording's id.
    pub async fn import(&self, video: &VideoFile) -> String {
        id_of(self.upload(video.bytes()).await)
    }

    /// Starts a live recording, and returns its id.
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

    /// Calls `video_analyzer`, on the latest recording unless the arguments name another.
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
    /// Returns the start and end of the chunk that the request is about, if any.
    pub fn chunk_range(&self) -> Option<(f64, f64)> {
        self.numbers_after("This is the stretch from ").first().map(|times| (times[0], times[1]))
    }

    /// Returns the times of the full frames in the request.
    pub fn frame_times(&self) -> Vec<f64> {
        self.numbers_after("The screen at ").iter().map(|times| times[0]).collect()
    }

    /// Returns the numbers in each line that begins with `prefix`.
    pub fn numbers_after(&self, prefix: &str) -> Vec<Vec<f64>> {
        let numbers = |rest: &str| rest.split(' ').filter_map(|word| word.parse().ok()).collect();
        self.text().lines().filter_map(|line| line.strip_prefix(prefix)).map(numbers).collect()
    }

    /// Returns the base64 data of the request's `input_audio` or `input_video`.
    pub fn media(&self, kind: &str) -> Option<&str> {
        self.messages().last()?["content"].as_array()?.iter().find_map(|part| part[kind]["data"].as_str())
    }
}

/// Returns one field of each item in a list.
pub fn column(list: &Value, field: &str) -> Value {
    list.as_array().unwrap().iter().map(|item| item[field].clone()).collect()
}
