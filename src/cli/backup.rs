//! `afterimage backup` downloads a backup, or restores one.

use std::fs::{self, File};
use std::io::{self, IsTerminal, Seek, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, ensure};
use app::system::backup;
use app::system::backup::{BackupSummary, ReplacedState, ReplacedStates};
use clap::{Args, Subcommand};
use reqwest::Response;
use serde_json::{Value, json};

use super::client::Client;
use super::common::Common;
use super::restart;
use super::terminal::{self, is_stdout, lines_or, progress_bar, sanitize, spinner};
use super::transfer::{self, TRANSFER_TIMEOUT};

#[derive(Args)]
pub struct BackupArgs {
    #[command(subcommand)]
    command: Option<BackupCommand>,
    /// The file to write, or - for standard output [default: a new one, named by the time]
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Leave out the saved clips
    #[arg(long)]
    no_media: bool,
}

#[derive(Subcommand)]
enum BackupCommand {
    /// Replace the database, the settings and the documents with a backup's. Tokens and stricter privacy settings stay
    Restore {
        /// The file that `afterimage backup` wrote
        file: PathBuf,
        /// Do not ask first
        #[arg(long, short)]
        yes: bool,
    },
    /// List what restores have set aside
    Replaced,
    /// Bring back what a restore replaced. The present data is set aside in turn
    Undo {
        /// As `backup replaced` lists it [default: the newest]
        id: Option<u32>,
    },
    /// Delete all that restores have set aside
    Discard {
        /// Do not ask first
        #[arg(long, short)]
        yes: bool,
    },
}

pub async fn run(common: &Common, BackupArgs { command, output, no_media }: BackupArgs) -> Result<()> {
    if let Some(command) = command {
        ensure!(output.is_none() && !no_media, "--output and --no-media are only for making a backup");
        return match command {
            BackupCommand::Restore { file, yes } => restore(common, &file, yes).await,
            BackupCommand::Replaced => {
                let client = Client::find(common)?;
                client.show(client.get("api/restore"), format_replaced).await
            }
            BackupCommand::Undo { id } => undo(common, id).await,
            BackupCommand::Discard { yes } => discard(&Client::find(common)?, yes).await,
        };
    }
    let client = &Client::find(common)?;
    let path = output.unwrap_or_else(|| backup::default_file_name().into());
    let to_stdout = is_stdout(&path)?;
    let request = client.post("api/backup").query(&[("media", !no_media)]).timeout(TRANSFER_TIMEOUT);
    let response = client.send(request).await?;
    if to_stdout {
        return download(client, response, &mut io::stdout()).await;
    }
    let BackupSummary { files, bytes, .. } = save(client, response, &path)
        .await
        .map_err(|error| anyhow!("{} was not written: {error}", path.display()))?;
    client.report(
        &json!({"path": path.to_string_lossy(), "files": files, "bytes": bytes}),
        &format!("{}\n", path.display()),
    )
}

/// An earlier file of that name is replaced only after the new backup has been read back and verified.
async fn save(client: &Client, response: Response, path: &Path) -> Result<BackupSummary> {
    ensure!(path.is_file() || !path.exists(), "it is not a file");
    let partial = path.with_added_extension(format!("{}.partial", std::process::id()));
    let mut file = File::options().read(true).write(true).create_new(true).mode(0o600).open(&partial)?;
    let saved = async {
        download(client, response, &mut file).await?;
        file.sync_all().and_then(|()| file.rewind())?;
        let summary = backup::verify(&file)?;
        fs::rename(&partial, path)?;
        Ok(summary)
    };
    saved.await.inspect_err(|_| drop(fs::remove_file(&partial)))
}

async fn download(client: &Client, mut response: Response, out: &mut impl Write) -> Result<()> {
    let bar = progress_bar("Receiving {bytes}");
    while let Some(chunk) = response.chunk().await.map_err(|error| client.transport_error(error))? {
        out.write_all(&chunk)?;
        bar.inc(chunk.len() as u64);
    }
    Ok(out.flush()?)
}

async fn restore(common: &Common, path: &Path, is_confirmed: bool) -> Result<()> {
    let client = Client::find(common)?;
    let checking = spinner("Checking");
    let file = File::open(path).map_err(|error| anyhow!("cannot read {}: {error}", path.display()))?;
    let BackupSummary { created, .. } = backup::verify(file)?;
    drop(checking);
    if !is_confirmed {
        let what = "replaces the box's settings, memories, history, vault and recordings";
        confirm(&format!("{what} with those of {}", sanitize(&created)))?;
    }
    let reply = client.json(transfer::upload(client.post("api/restore"), path).await?).await?;
    restart::wait_for_restart(common).await?;
    let undo = "What it replaced is set aside, and `afterimage backup undo` brings that back.";
    client.report(&reply, &format!("Restored the backup of {created}.\n{}{undo}\n", describe_kept(&reply)))
}

fn format_replaced(states: &ReplacedStates) -> String {
    let line = |ReplacedState { id, time, expires }: &ReplacedState| {
        format!("{id}  replaced at {time}, kept until {expires}\n")
    };
    lines_or(states.replaced.iter().map(line), "Nothing is set aside.")
}

async fn undo(common: &Common, id: Option<u32>) -> Result<()> {
    let client = Client::find(common)?;
    let request = client.post("api/restore/undo").query(&[("id", id)]).timeout(TRANSFER_TIMEOUT);
    let reply = client.json(request).await?;
    restart::wait_for_restart(common).await?;
    client.report(&reply, &format!("The restore is undone.\n{}", describe_kept(&reply)))
}

async fn discard(client: &Client, is_confirmed: bool) -> Result<()> {
    if !is_confirmed {
        confirm("deletes for good all that restores have set aside")?;
    }
    client
        .confirm(client.delete("api/restore").timeout(TRANSFER_TIMEOUT), "Nothing is set aside now.\n")
        .await
}

fn describe_kept(reply: &Value) -> String {
    let keys = Vec::from_iter(reply["kept"].as_array().into_iter().flatten().filter_map(Value::as_str));
    if keys.is_empty() {
        String::new()
    } else {
        format!("These stay as strict as they were: {}.\n", keys.join(", "))
    }
}

/// `what` continues the sentence "This ...".
fn confirm(what: &str) -> Result<()> {
    ensure!(io::stdin().is_terminal(), "this {what}; pass --yes to go ahead");
    terminal::confirm(&format!("This {what}."))
}
