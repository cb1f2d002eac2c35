//! `afterimage analyze` asks a question about a recording or a video file.

use std::path::Path;

use anyhow::{Result, bail, ensure};
use api::{AnalysisEvent, AnalysisRequest};
use clap::Args;
use library::analysis::{AnalysisState, Modality};

use super::client::{Client, JsonLines};
use super::record::{self, JOB_TIMEOUT};
use super::terminal::sanitize;
use super::time::{parse_time, to_seconds};

#[derive(Args)]
pub struct AnalyzeArgs {
    /// A recording's id or the start of it, `latest`, or a video file to import
    recording: String,
    /// The question; quotes are optional
    #[arg(required = true)]
    query: Vec<String>,
    /// Where in the recording to begin, such as 90, 1:30 or 2h5m
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    start: Option<f64>,
    /// Where in the recording to end [default: as much as is on disk]
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    end: Option<f64>,
    /// Listen, without looking
    #[arg(long)]
    audio: bool,
    /// Also try again the parts that a model has refused
    #[arg(long)]
    retry: bool,
}

pub async fn run(client: &Client, analyze: AnalyzeArgs) -> Result<()> {
    let AnalyzeArgs { mut recording, query, start, end, audio, retry } = analyze;
    if recording.contains(['.', '/']) {
        recording = record::import(client, Path::new(&recording)).await?.to_string();
        eprintln!(
            "Imported as {:.8}. Ask that next time, and no part is analysed twice.",
            sanitize(&recording)
        );
    }
    let body = AnalysisRequest {
        query: query.join(" "),
        start: start.map(to_seconds),
        end: end.map(to_seconds),
        modality: Some(if audio { Modality::Audio } else { Modality::Video }),
        retry: Some(retry),
        stream: Some(true),
    };
    let request = client.post(&record::route(&recording, "/analyze")).json(&body).timeout(JOB_TIMEOUT);
    let mut lines = JsonLines::open(client, request).await?;
    let bar = record::progress_bar("Analysing");
    let (report, received) = loop {
        match lines.next().await? {
            Some((AnalysisEvent::Progress(now), _)) => {
                record::show_progress(&bar, now.done_seconds, now.total_seconds)
            }
            Some((AnalysisEvent::Error { error }, _)) => bail!("{}", error.message),
            Some((AnalysisEvent::Done(report), received)) => break (report, received),
            None => bail!("the service went away; ask again to go on from there"),
        }
    };
    drop(bar);
    client.report(&received, &format!("{}\n", report.answer))?;
    if let Some(cause) = report.failed.iter().map(|failed| &failed.error).max() {
        let id = &report.recording;
        bail!("{cause}\nAsk recording {id:.8} again with --retry, and only what failed is done again.");
    }
    ensure!(report.state == AnalysisState::Completed, "a part of the recording is unavailable");
    Ok(())
}
