//! `afterimage record` makes, imports, exports and deletes recordings.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, anyhow, bail};
use clap::{Args, Subcommand};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use reqwest::header;
use serde_json::{Value, json};

use super::client::Client;
use super::reply::{items, string};
use super::save::SaveArgs;
use super::terminal::{print, print_json};
use super::time::{format_duration, format_local, parse_time};
use super::{save, transfer};

/// The time allowed for an upload or an analysis. The service ends either one if it stalls.
pub const JOB_TIMEOUT: Duration = Duration::from_secs(7 * 24 * 3600);
const POLL_INTERVAL: Duration = Duration::from_millis(250);

#[derive(Args)]
pub struct RecordArgs {
    #[command(subcommand)]
    step: Option<RecordCommand>,
    #[command(flatten)]
    start: StartArgs,
}

#[derive(Args, Default)]
struct StartArgs {
    /// Stop after so long, such as 90, 20m or 8h [default: at `record stop`]
    #[arg(long, visible_alias = "for", value_name = "TIME", value_parser = parse_time)]
    seconds: Option<f64>,
    /// Which screen [default: the first]
    #[arg(long, value_name = "NAME")]
    screen: Option<String>,
    /// What to call it in the list
    #[arg(long)]
    name: Option<String>,
}

#[derive(Subcommand)]
enum RecordCommand {
    /// Begin recording; the same as `record` alone
    Start(StartArgs),
    /// End a recording
    Stop {
        /// Its id, or the start of that [default: the one that was started last]
        id: Option<String>,
    },
    /// List the recordings
    List,
    /// Show a recording: its gaps, what has been asked of it, and what was seen
    Show {
        #[arg(default_value = "latest")]
        id: String,
    },
    /// Make a recording of an MP4, MOV, MKV or WebM file
    Import { file: PathBuf },
    /// Save up to two minutes of a recording as an MP4
    Export {
        id: String,
        /// From the recording's start, such as 90, 1:30 or 2h5m
        #[arg(long, value_name = "TIME", value_parser = parse_time)]
        start: Option<f64>,
        #[arg(long, value_name = "TIME", value_parser = parse_time)]
        end: Option<f64>,
        /// The file to write, or - for standard output [default: a new one, named by the time]
        #[arg(long, short, value_name = "FILE")]
        output: Option<PathBuf>,
    },
    /// Delete a recording, and all that was learned from it
    Delete { id: String },
}

pub async fn run(client: &Client, RecordArgs { step, start }: RecordArgs, json: bool) -> Result<()> {
    let request = match step.unwrap_or(RecordCommand::Start(StartArgs::default())) {
        RecordCommand::Start(StartArgs { seconds, screen, name }) => {
            // The options may come before or after `start`.
            let seconds = seconds.or(start.seconds);
            let screen = screen.or(start.screen);
            let name = name.or(start.name);
            client.post("api/recordings").json(&json!({"seconds": seconds, "screen": screen, "name": name}))
        }
        RecordCommand::Stop { id: Some(id) } => client.post(&route(&id, "/stop")),
        RecordCommand::Stop { id: None } => client.post(&route(&running_id(client).await?, "/stop")),
        RecordCommand::List => client.get("api/recordings"),
        RecordCommand::Show { id } => client.get(&route(&id, "")),
        RecordCommand::Import { file } => client.get(&route(&import(client, &file).await?, "")),
        RecordCommand::Export { id, start, end, output } => {
            let request = client.get(&route(&id, "/clip")).query(&[("start", start), ("end", end)]);
            return save::save(client, request, SaveArgs { screen: None, output }, "mp4", json).await;
        }
        RecordCommand::Delete { id } => client.delete(&route(&id, "")),
    };
    let reply = client.json(request).await?;
    match reply["recordings"].as_array() {
        _ if json => print_json(&reply),
        Some(all) if all.is_empty() => print("There are no recordings.\n"),
        Some(all) => print(&all.iter().rev().map(describe).collect::<String>()),
        None => print(&describe(&reply)),
    }
}

pub fn route(id: &str, rest: &str) -> String {
    format!(
        "api/recordings/{}{rest}",
        url::form_urlencoded::byte_serialize(id.trim().as_bytes()).collect::<String>()
    )
}

/// Returns a bar that shows on standard error, if that is a terminal, until it is dropped.
pub fn progress_bar(message: &'static str) -> ProgressBar {
    let style =
        ProgressStyle::with_template("{msg} {wide_bar} {percent:>3}%  {eta} left").expect("a valid template");
    let bar = ProgressBar::no_length()
        .with_style(style)
        .with_message(message)
        .with_finish(ProgressFinish::AndClear);
    bar.enable_steady_tick(POLL_INTERVAL);
    bar
}

pub fn show_progress(bar: &ProgressBar, done: &Value, total: &Value) {
    let [done, total] = [done, total].map(|seconds| (seconds.as_f64().unwrap_or_default() * 1000.0) as u64);
    bar.set_position(done);
    // Work that was done before the bar appeared says nothing about the rate.
    if bar.length() != Some(total) {
        bar.set_length(total);
        bar.reset_eta();
    }
}

/// Imports a video file, and returns the recording's id once the import has finished.
pub async fn import(client: &Client, path: &Path) -> Result<String> {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let request = client.post("api/recordings").query(&[("name", &*name), ("wait", "false")]);
    let request = transfer::upload(request.header(header::CONTENT_TYPE, "video/*"), path).await?;
    let mut recording = client.json(request.timeout(JOB_TIMEOUT)).await?;
    let id = string(&recording["id"]).to_owned();
    let bar = progress_bar("Importing");
    while recording["state"] == "importing" {
        show_progress(&bar, &recording["seconds"], &recording["expected_seconds"]);
        tokio::time::sleep(POLL_INTERVAL).await;
        recording = client.json(client.get(&route(&id, ""))).await?;
    }
    if recording["bytes"] == 0 {
        client.send(client.delete(&route(&id, ""))).await?;
        bail!("nothing was imported: {}", string(&recording["note"]));
    }
    Ok(id)
}

async fn running_id(client: &Client) -> Result<String> {
    let list = client.json(client.get("api/recordings")).await?;
    let open = items(&list["recordings"]).filter(|recording| recording["state"] != "ended");
    let chosen = open.min_by_key(|recording| recording["origin"] != "request");
    chosen
        .map(|recording| string(&recording["id"]).into())
        .ok_or_else(|| anyhow!("nothing is being recorded"))
}

fn describe(recording: &Value) -> String {
    let started = format_local(&recording["started"], "%F %R");
    let state = string(&recording["state"]);
    let length = format_duration(&recording["seconds"]);
    let id = string(&recording["id"]);
    let megabytes = recording["bytes"].as_u64().unwrap_or_default().div_ceil(1 << 20);
    let heading = format!(
        "{id:.8}  {state:<9}  {started}  {length:>9}  {megabytes:>5} MB  {}",
        string(&recording["name"])
    );
    let span = |it: &Value| format!("{} to {}", format_duration(&it["start"]), format_duration(&it["end"]));
    let gaps = items(&recording["unavailable"])
        .map(|gap| format!("{}  unavailable: {}", span(gap), string(&gap["reason"])));
    let asked = items(&recording["coverage"])
        .map(|it| format!("{} analysed for: {}", format_duration(&it["seconds"]), string(&it["query"])));
    let seen = items(&recording["observations"])
        .map(|it| format!("{}  {}", span(it), string(&it["summary"]).replace('\n', " ")));
    let remarks = recording["note"]
        .as_str()
        .map(|note| format!("ended early: {note}"))
        .into_iter()
        .chain(gaps)
        .chain(asked)
        .chain(seen);
    remarks
        .fold(heading.trim_end().to_owned() + "\n", |lines, remark| lines + &format!("{:10}{remark}\n", ""))
}
