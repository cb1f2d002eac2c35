//! Compares the cost of analysing a long recording with a short one, and a repeated question with the first.

use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use axum::Router;
use axum::body::Bytes;
use axum::routing::post;
use serde_json::json;
use tokio::runtime::Runtime;

use crate::clip::{BenchCase, ffmpeg, workspace};
use crate::host;
use crate::report::{Table, millis, percentile};
use crate::scenes::{FPS, FRAMES};
use crate::service::{Playback, Service};
use crate::usage::peak_memory;

const MINUTES: [usize; 2] = [6, 60];
const REPEATS: usize = 200;
const QUERY: &str = "Did anything go wrong?";
const REPLY: &str = r#"{"summary": "A message flashes.",
    "observations": [{"start": 0, "end": 1, "summary": "A message", "confidence": 0.9}]}"#;
const METHOD: &str = "\
The scene, thinned to two frames a second, is looped and imported into a paused service, whose host answers at once.
Memory is peak resident size: during the import, and then during the first question. A repeat is the median of 200
over HTTP, each on a new connection, as is /health.";

pub fn run(cases: &[BenchCase]) -> Result<()> {
    let headings = [
        "Minutes",
        "Import",
        "Its memory",
        "First question",
        "Its memory",
        "Calls",
        "A repeat",
        "Its calls",
        "/health",
    ];
    let table = Table::new("Analysis", METHOD, &headings);
    for case in cases {
        for minutes in MINUTES {
            let clip = case.clip()?;
            let file = looped(&clip, minutes)?;
            let mut service = start(&clip)?;
            service.wait_for_frames(1)?;
            service.post("/api/pause", &json!({}))?;
            let import = measure(&service, &["record", "import", &file.to_string_lossy()])?;
            let first = measure(&service, &["analyze", "latest", QUERY])?;
            let calls = || service.host.swap(0, Ordering::SeqCst).to_string();
            let first_calls = calls();
            let repeat = median(|| service.post("/api/tools/video_analyzer", &json!({"query": QUERY})))?;
            let health = median(|| service.get("/health").map(drop))?;
            let cells =
                [&[minutes.to_string()][..], &import, &first, &[first_calls, repeat, calls(), health]];
            table.row(&case.name, &cells.concat());
        }
    }
    Ok(())
}

/// Starts a service whose `host` field counts the model calls.
fn start(clip: &Path) -> Result<Service<Arc<AtomicUsize>>> {
    let runtime = Runtime::new()?;
    let calls = Arc::<AtomicUsize>::default();
    let counted = Arc::clone(&calls);
    let chat = async move |_: Bytes| {
        counted.fetch_add(1, Ordering::SeqCst);
        host::reply(&json!({"content": REPLY}), "stop")
    };
    let address = runtime.block_on(host::serve(Router::new().route("/v1/chat/completions", post(chat))))?;
    let keys = format!("model.url = '{address}'\naudio = {{ capture = 'none', playback = 'none' }}");
    Service::launch(clip, Playback::Once, (calls, runtime), &keys, &[])
}

fn looped(clip: &Path, minutes: usize) -> Result<PathBuf> {
    let thinned = workspace("")?.join("thinned.mp4");
    let long = workspace("")?.join("looped.mp4");
    let repeats = minutes * 60 * FPS / FRAMES - 1;
    let thin = ffmpeg("-i")
        .arg(clip)
        .args("-vf fps=2 -preset ultrafast -crf 16".split(' '))
        .arg(&thinned)
        .status()?;
    let join = ffmpeg(&format!("-stream_loop {repeats} -i"))
        .arg(&thinned)
        .args(["-c", "copy"])
        .arg(&long)
        .status()?;
    ensure!(thin.success() && join.success(), "ffmpeg could not loop the scene");
    Ok(long)
}

/// Returns a command's running time, and the service's peak memory meanwhile.
fn measure<H>(service: &Service<H>, arguments: &[&str]) -> Result<[String; 2]> {
    // This resets the peak to the current size.
    std::fs::write(format!("/proc/{}/clear_refs", service.process.0.id()), "5")?;
    let began = Instant::now();
    ensure!(
        service.command().args(arguments).stdout(Stdio::null()).status()?.success(),
        "{arguments:?} failed"
    );
    Ok([format!("{:.1} s", began.elapsed().as_secs_f64()), peak_memory(&service.process)?])
}

fn median(request: impl Fn() -> Result<()>) -> Result<String> {
    let timed = |_| {
        let began = Instant::now();
        request().map(|()| began.elapsed())
    };
    Ok(millis(percentile(&(0..REPEATS).map(timed).collect::<Result<Vec<Duration>>>()?, 50)))
}
