//! `afterimage system` has the steps that the image's systemd units run.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use app::data_partition;
use app::system::reset::ResetChoice;
use app::system::update::{health, installer};
use app::system::{SYSTEM_FOLDER, reset, setup, update};
use base::config;
use base::config::{Flags, Settings};
use clap::Subcommand;

use super::client::Client;
use super::common::{Common, Overrides};
use super::terminal::{print, print_json};

#[derive(Subcommand)]
pub enum SystemCommand {
    /// Take in afterimage.txt from this folder, and remove its secrets
    Setup {
        folder: PathBuf,
        /// Change nothing, and fail unless there is something to take in
        #[arg(long)]
        pending: bool,
        /// Where the Wi-Fi network, the SSH keys and the time zone go
        #[arg(long, value_name = "FOLDER", default_value = SYSTEM_FOLDER)]
        into: PathBuf,
    },
    /// Turn the settings that this release does not understand into comments
    Mend { data_dir: PathBuf },
    /// If the button is held, offer the factory reset
    Reset,
    /// Install the bundle on standard input
    Install,
    /// Fail unless the running slot is healthy
    Check,
}

pub async fn run(common: &Common, command: SystemCommand) -> Result<()> {
    match command {
        SystemCommand::Setup { folder, pending: true, .. } => {
            ensure!(setup::has_pending(&folder)?, "there are no settings to take in");
            Ok(())
        }
        SystemCommand::Setup { folder, into, .. } => apply_boot_files(common, &folder, &into).await,
        // A new release that cannot read the old one's settings must fail its trial.
        SystemCommand::Mend { .. } if update::is_on_trial() => Ok(()),
        SystemCommand::Mend { data_dir } => {
            let reasons = config::comment_out_invalid(common.config.as_deref(), &data_dir)?;
            reasons.iter().try_for_each(|reason| print(&format!("Set aside: {reason}\n")))
        }
        SystemCommand::Reset => offer_reset(common).await,
        SystemCommand::Install => Ok(installer::run()?),
        SystemCommand::Check => {
            let client = Client::find(common)?;
            let status = client.fetch(client.get("api/status")).await?;
            Ok(health::check(&status, &common.load_config(Overrides::default())?).await?)
        }
    }
}

async fn apply_boot_files(common: &Common, folder: &Path, into: &Path) -> Result<()> {
    let report =
        setup::apply_boot_files(folder, into, &common.load_settings(Overrides::default(), None)?).await?;
    if common.json {
        return print_json(&report);
    }
    report.taken.iter().try_for_each(|key| print(&format!("Taken in: {key}\n")))?;
    report.problems.iter().try_for_each(|problem| print(&format!("Not taken in: {problem}\n")))
}

async fn offer_reset(common: &Common) -> Result<()> {
    // Outside the image nothing would erase the data, and the machine is not ours to reboot.
    let partition = data_partition::status().context("only the Afterimage image has a factory reset")?;
    // Settings that do not load are the likeliest reason for a reset.
    let no_settings = Flags { data_dir: Some("/nonexistent".into()), ..Flags::default() };
    let settings =
        common.load_settings(Overrides::default(), None).or_else(|_| Settings::load(None, no_settings))?;
    if reset::offer(&settings.config(), partition.state).await? == ResetChoice::Erase {
        ensure!(Command::new("systemctl").arg("reboot").status()?.success(), "restart the box to erase it");
    }
    Ok(())
}
