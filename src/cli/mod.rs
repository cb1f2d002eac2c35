//! The `afterimage` command. All but `serve`, `doctor` and `gadget` are clients of the HTTP API.

mod access;
mod analyze;
mod arguments;
mod ask;
mod backup;
mod client;
mod companion;
mod devices;
mod doctor;
mod eyes;
mod manual;
mod memory;
mod record;
mod reply;
mod restart;
mod save;
mod serve;
mod settings;
mod status;
mod system;
mod task;
mod terminal;
mod time;
mod tool;
mod transfer;
mod update;
mod vault;
mod watch;

use std::process::ExitCode;

use anyhow::{Result, anyhow};
use arguments::{Arguments, Command, Common};
use clap::Parser;
use client::Client;
use terminal::{print, print_json};

/// Runs the command that this process was started with.
pub fn run() -> ExitCode {
    if let Some(outcome) = library::vault::reader::run() {
        return outcome;
    }
    let Arguments { command, common } = Arguments::parse();
    if matches!(command, Command::Serve(_) | Command::Doctor { .. }) {
        app::process::reexec_with_tuning();
    }
    let done = tokio::runtime::Runtime::new().map_err(Into::into).and_then(|runtime| {
        let done = runtime.block_on(dispatch(command, &common.without_blanks()));
        // A thread that is stuck in a driver must not keep the process alive.
        runtime.shutdown_background();
        done
    });
    match done {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) if terminal::is_closed_pipe(&error) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("afterimage: {}", terminal::sanitize(&error.to_string()));
            if error.is::<watch::WaitTimeoutError>() {
                watch::WaitTimeoutError::EXIT_CODE.into()
            } else {
                ExitCode::FAILURE
            }
        }
    }
}

async fn dispatch(command: Command, common: &Common) -> Result<()> {
    let client = || Client::find(common);
    match command {
        Command::Serve(overrides) => {
            let token = common.token.as_deref().map(|token| token.trim().parse()).transpose();
            let token = token.map_err(|why| anyhow!("--token {why}"))?;
            let load = || common.load_settings(overrides.clone(), token.clone());
            let settings = load()?;
            let is_restored = app::system::backup::finish_restore(&settings.config().data_dir)?;
            Ok(serve::run(if is_restored { load()? } else { settings }).await?)
        }
        Command::Doctor { overrides, trial } => match trial.device {
            Some(device) => devices::test_device(common, device, trial.text).await,
            None => doctor::run(common, overrides).await,
        },
        Command::Gadget(action) => devices::run_gadget(common, action),
        Command::Ask(question) => ask::run(&client()?, question, common.json).await,
        Command::Settings { command } => settings::run(&client()?, command, common.json).await,
        Command::Restart => restart::run(common).await,
        Command::Token(command) => access::token(&client()?, command, common.json).await,
        Command::Pair(pair) => access::pair(&client()?, pair, common.json).await,
        Command::Companion { command } => companion::run(&client()?, command, common.json).await,
        Command::Completions { shell } => manual::completions(shell),
        Command::Man { folder } => manual::man(folder.as_deref()),
        Command::Status => status::run(&client()?, common.json).await,
        Command::Frame(frame) => save::frame(&client()?, frame, common.json).await,
        Command::Clip(clip) => save::clip(&client()?, clip, common.json).await,
        Command::Pause => {
            post_and_confirm(&client()?, "api/pause", "Paused. Every picture is forgotten.\n", common.json)
                .await
        }
        Command::Resume => post_and_confirm(&client()?, "api/resume", "Capturing.\n", common.json).await,
        Command::Record(record) => record::run(&client()?, record, common.json).await,
        Command::Analyze(question) => analyze::run(&client()?, question, common.json).await,
        Command::Task { command } => task::run(&client()?, command, common.json).await,
        Command::Memory { command } => memory::run(&client()?, command, common.json).await,
        Command::Vault { command } => vault::run(&client()?, command, common.json).await,
        Command::Eyes { command } => eyes::run(&client()?, command, common.json).await,
        Command::Watch(terms) => watch::watch(&client()?, terms, common.json).await,
        Command::Wait(terms) => watch::wait(&client()?, terms, common.json).await,
        Command::Tool(call) => tool::run(&client()?, call, common.json).await,
        Command::Backup(backup) => backup::run(common, backup).await,
        Command::Update(update) => update::run(&client()?, update, common.json).await,
        Command::System(step) => system::run(common, step).await,
    }
}

async fn post_and_confirm(client: &Client, route: &str, confirmation: &str, json: bool) -> Result<()> {
    let reply = client.json(client.post(route)).await?;
    if json { print_json(&reply) } else { print(confirmation) }
}
