//! `afterimage analyze` asks a question about a recording or a video file.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Result, bail, ensure};
use clap::Args;
use serde_json::json;

use super::client::{Client, JsonLines};
use super::record::{self, JOB_TIMEOUT};
use super::reply::{items, string};
use super::terminal::{print, print_json, sanitize};
use super::time::parse_time;

#[derive(Args)]
pub struct AnalyzeArgs {
    /// A recording's id or the start of it, `latest`, or a video file to import
    recording: String,
    /// The question; quotes are optional
    #[arg(required = true)]
    query: Vec<String>,
    /// From the recording's start, such as 90, 1:30 or 2h5m
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    start: Option<f64>,
    /// [default: as much as is on disk]
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    end: Option<f64>,
    /// Listen, without looking
    #[arg(long)]
    audio: bool,
    /// Also try again the chunks that a host has refused
    #[arg(long)]
    retry: bool,
}

pub async fn run(client: &Client, analyze: AnalyzeArgs, json: bool) -> Result<()> {
    let AnalyzeArgs { mut recording, query, start, end, audio, retry } = analyze;
    if recording.contains(['.', '/']) {
        recording = record::import(client, Path::new(&recording)).await?;
        eprintln!(
            "Imported as {:.8}. Ask that next time, and nothing is paid for twice.",
            sanitize(&recording)
        );
    }
    let modality = if audio { "audio" } else { "video" };
    let body = json!({"query": query.join(" "), "start": start, "end": end, "modality": modality, "retry": retry, "stream": true});
    let request = client.post(&record::route(&recording, "/analyze")).json(&body).timeout(JOB_TIMEOUT);
    let mut lines = JsonLines::open(client, request).await?;
    let bar = record::progress_bar("Analysing");
    let mut report = loop {
        let Some(line) = lines.next().await? else {
            bail!("the service went away; ask again to go on from there")
        };
        match string(&line["type"]) {
            "progress" => record::show_progress(&bar, &line["done_seconds"], &line["total_seconds"]),
            "error" => bail!("{}", string(&line["error"]["message"])),
            "done" => break line,
            _ => {}
        }
    };
    drop(bar);
    report.as_object_mut().map(|fields| fields.remove("type"));
    if json {
        print_json(&report)?
    } else {
        print(&format!("{}\n", string(&report["answer"])))?
    }
    let causes: BTreeSet<_> = items(&report["failed"]).map(|failed| string(&failed["error"])).collect();
    match causes.last() {
        Some(cause) => bail!(
            "{cause}\nAsk recording {:.8} again with --retry, and only what failed is done again.",
            string(&report["recording"])
        ),
        None => ensure!(report["state"] == "completed", "a part of the recording is unavailable"),
    }
    Ok(())
}
