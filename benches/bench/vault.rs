//! Times "Add these files to the vault" with a real file manager and the real companion.

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::thread;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use axum::Router;
use axum::routing::post;
use serde_json::{Value, json};
use tokio::runtime::Runtime;

use crate::clip::BenchCase;
use crate::documents::pdf;
use crate::host;
use crate::report::{Table, millis, percentile};
use crate::scenes::Vocabulary;
use crate::service::{Playback, Process, SERVICE_TIMEOUT, Service};

const TRIES: usize = 5;
const PAGES: usize = 20;
const REQUEST: &str = "Add these files to the vault";
const METHOD: &str = "\
Thunar shows three PDFs of twenty pages under Xvfb, all selected. The service records the scene, and its model answers at
once. The question is timed from the message, and the adding from the yes; medians of five. The baseline is `pdftotext` on
the same files.";

pub fn run(cases: &[BenchCase]) -> Result<()> {
    let table = Table::new("The vault", METHOD, &["The question", "All added", "Baseline"]);
    let folder = tempfile::tempdir()?;
    let files = write_files(folder.path())?;
    let (mut desktop, variables) = desktop(folder.path())?;
    for case in cases {
        let service = start(&case.clip()?)?;
        let _companion = companion(&service, &variables)?;
        let mut times = [(); 3].map(|()| Vec::new());
        for id in 1..=TRIES {
            let task = format!("/api/tasks/{id}");
            let began = Instant::now();
            service.post("/api/chat", &json!({"message": REQUEST, "wait": false}))?;
            service.until(&task, |task| !task["pending_action"].is_null())?;
            times[0].push(began.elapsed());

            let began = Instant::now();
            service.post(&format!("{task}/respond"), &json!({"user_message": "yes"}))?;
            let vault = service.until("/api/vault", |vault| vault["totals"]["documents"] == files.len())?;
            times[1].push(began.elapsed());
            service.until(&task, |task| task["state"] == "completed")?;
            for document in vault["documents"].as_array().into_iter().flatten() {
                service.send(&format!("DELETE /api/vault/{}", document["id"]), "")?;
            }

            let began = Instant::now();
            for file in &files {
                ensure!(Command::new("pdftotext").arg(file).arg("-").output()?.status.success());
            }
            times[2].push(began.elapsed());
        }
        table.row(&case.name, &times.map(|times| millis(percentile(&times, 50))));
    }
    // Waiting closes the script's input, which makes it end the programs that it started.
    Ok(desktop.0.wait().map(drop)?)
}

fn write_files(folder: &Path) -> Result<[PathBuf; 3]> {
    let words = Vocabulary::load()?;
    let mut rng = fastrand::Rng::with_seed(1);
    let files = ["lease.pdf", "invoice 7.pdf", "contract.pdf"].map(|name| folder.join(name));
    for file in &files {
        let pages = [(); PAGES].map(|()| words.line(&mut rng, 60));
        std::fs::write(file, pdf(&pages.each_ref().map(String::as_str)))?;
    }
    Ok(files)
}

/// Starts a desktop, and returns it with the environment variables that a program on it needs.
fn desktop(folder: &Path) -> Result<(Process, Vec<(String, String)>)> {
    let mut command = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/companion/desktop"));
    let mut desktop = Process(command.arg(folder).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?);
    let lines = BufReader::new(desktop.0.stdout.take().expect("it is piped")).lines();
    let variable =
        |line: std::io::Result<String>| line.ok()?.split_once('=').map(|(a, b)| (a.into(), b.into()));
    Ok((desktop, lines.map_while(variable).collect()))
}

/// Pairs and starts the companion, and returns once it has reported the selection.
fn companion(service: &Service<()>, variables: &[(String, String)]) -> Result<Process> {
    let command = || {
        let mut command = Command::new(concat!(env!("CARGO_BIN_EXE_afterimage"), "-companion"));
        command.envs(variables.iter().cloned()).stdout(Stdio::null());
        command
    };
    let offer: Value = serde_json::from_slice(&service.send("POST /api/tokens/companion", "")?)?;
    let code = offer["code"].as_str().context("there is no pairing code")?;
    let paired = command().args(["pair", &format!("http://{}", service.listen), code]).status();
    ensure!(paired.context("starting the companion")?.success(), "the companion did not pair");
    let mut companion = Process(command().stdout(Stdio::piped()).spawn()?);
    let lines = BufReader::new(companion.0.stdout.take().expect("it is piped")).lines();
    let (sender, receiver) = mpsc::channel();
    let selections = lines.map_while(Result::ok).filter(|line| line.contains("3 files selected"));
    thread::spawn(move || selections.for_each(|line| drop(sender.send(line))));
    receiver.recv_timeout(SERVICE_TIMEOUT).context("the companion did not see the selection")?;
    Ok(companion)
}

fn start(clip: &Path) -> Result<Service<()>> {
    let runtime = Runtime::new()?;
    let address = runtime.block_on(host::serve(Router::new().route("/v1/chat/completions", post(chat))))?;
    let keys = format!("model.url = '{address}'\naudio = {{ capture = 'none', playback = 'none' }}");
    let service = Service::launch(clip, Playback::Looped, ((), runtime), &keys, &[])?;
    service.until_serving().map(|()| service)
}

async fn chat(axum::Json(request): axum::Json<Value>) -> axum::response::Response {
    let last = request["messages"].as_array().and_then(|messages| messages.last()).unwrap_or(&Value::Null);
    let is_for_a_task = request["tools"].to_string().contains("request_user_action\"");
    match last["content"].as_str().filter(|_| last["role"] == "user") {
        Some(_) if is_for_a_task => host::call("vault_add", &json!({})),
        Some(words) if words.ends_with(REQUEST) => host::call("create_agent_task", &json!({"goal": REQUEST})),
        _ => host::reply(&json!({"content": "Done."}), "stop"),
    }
}
