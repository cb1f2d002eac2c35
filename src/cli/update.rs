//! `afterimage update` installs a bundle, or shows how the last update went.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, anyhow, bail};
use app::system::update::{UpdateState, UpdateStatus};
use clap::Args;

use super::client::Client;
use super::terminal::{print, print_json, sanitize, spinner};
use super::transfer;

/// This allows for writing a slow card, three attempts to boot the new slot, and booting the old one.
const UPDATE_TIMEOUT: Duration = Duration::from_secs(45 * 60);
const POLL_INTERVAL: Duration = Duration::from_secs(1);
/// A box that is restarting may neither answer nor refuse.
const POLL_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Args)]
pub struct UpdateArgs {
    /// A signed .raucb file [default: show how the last update went]
    bundle: Option<PathBuf>,
    /// Return once the box has accepted the file
    #[arg(long, requires = "bundle")]
    no_wait: bool,
}

pub async fn run(client: &Client, UpdateArgs { bundle, no_wait }: UpdateArgs) -> Result<()> {
    let show = |status: &UpdateStatus| {
        if client.prints_json { print_json(status) } else { print(&(describe(status) + "\n")) }
    };
    let mut status: UpdateStatus = client.fetch(client.get("api/update")).await?;
    let Some(bundle) = bundle else { return show(&status) };
    status.state.ensure_can_begin()?;
    status = client.fetch(transfer::upload(client.post("api/update"), &bundle).await?).await?;
    if !no_wait {
        let timed_out = |_| anyhow!("the box has not come back; `afterimage update` shows where it stands");
        status = tokio::time::timeout(UPDATE_TIMEOUT, follow(client)).await.map_err(timed_out)?;
    }
    match status.state {
        UpdateState::Failed | UpdateState::RolledBack if client.prints_json => {
            show(&status).and(Err(anyhow!("the update failed")))
        }
        UpdateState::Failed | UpdateState::RolledBack => bail!("{}", describe(&status)),
        _ => show(&status),
    }
}

/// Polls through the reboot, until the box would accept another update.
async fn follow(client: &Client) -> UpdateStatus {
    let waiting = spinner("Installing");
    loop {
        match client.fetch::<UpdateStatus>(client.get("api/update").timeout(POLL_TIMEOUT)).await.ok() {
            None => waiting.set_message("Waiting for the box to start"),
            Some(status) if status.state.ensure_can_begin().is_ok() => return status,
            Some(status) => waiting.set_message(sanitize(&describe(&status))),
        }
        tokio::time::sleep(POLL_INTERVAL).await;
    }
}

fn describe(UpdateStatus { state, version, slot, update }: &UpdateStatus) -> String {
    let attempt = update.clone().unwrap_or_default();
    let new = attempt.version.unwrap_or_default();
    let message = attempt.message;
    let running = format!("{version} runs in slot {}", slot.as_deref().unwrap_or_default());
    match state {
        UpdateState::Unsupported => {
            format!("{version} was not installed from the card image, so update it as you installed it.")
        }
        UpdateState::Idle => format!("{running}."),
        UpdateState::Receiving => "Receiving an update.".into(),
        UpdateState::Installing => format!("Installing {new}: {}%, {message}", attempt.percent),
        UpdateState::Restarting => format!("Restarting into {new}."),
        UpdateState::OnTrial => format!("{running}, on trial."),
        UpdateState::Updated => format!("Updated to {new}; {running}."),
        UpdateState::RolledBack => format!("{running} again, because {new} did not work: {message}"),
        UpdateState::Failed => format!("{running}, because {new} could not be installed: {message}"),
    }
}
