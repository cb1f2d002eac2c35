//! `afterimage backup` downloads a backup, or restores one.

use std::fs::{self, File};
use std::io::{self, IsTerminal, Seek, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, ensure};
use app::system::backup;
use app::system::backup::BackupSummary;
use clap::{Args, Subcommand};
use reqwest::Response;
use serde_json::json;

use super::client::Client;
use super::common::Common;
use super::restart;
use super::terminal::{is_stdout, progress_bar, sanitize, spinner};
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
    /// Replace the database, the settings and the vault with a backup's. The token stays
    Restore {
        file: PathBuf,
        /// Do not ask first
        #[arg(long, short)]
        yes: bool,
    },
}

pub async fn run(common: &Common, BackupArgs { command, output, no_media }: BackupArgs) -> Result<()> {
    if let Some(BackupCommand::Restore { file, yes }) = command {
        ensure!(
            output.is_none() && !no_media,
            "--output and --no-media are for making a backup, not for `restore`"
        );
        return restore(common, &file, yes).await;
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
        confirm(&created)?;
    }
    let reply = client.json(transfer::upload(client.post("api/restore"), path).await?).await?;
    restart::wait_for_restart(common).await?;
    client.report(&reply, &format!("Restored the backup of {created}.\n"))
}

fn confirm(created: &str) -> Result<()> {
    let what = "replaces the box's settings, memories, history, vault and recordings";
    ensure!(io::stdin().is_terminal(), "a restore {what}; pass --yes to go ahead");
    eprint!("This {what} with those of {}. Go ahead? [y/N] ", sanitize(created));
    let answer = io::stdin().lines().next().transpose()?.unwrap_or_default();
    ensure!(["y", "yes"].contains(&answer.trim().to_lowercase().as_str()), "nothing was changed");
    Ok(())
}
