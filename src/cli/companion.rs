//! `afterimage companion` pairs the companion, revokes it or shows its status.

use anyhow::Result;
use clap::Subcommand;
use protocol::PairingCode;
use protocol::status::CompanionStatus;
use serde::Deserialize;
use serde_json::Value;

use super::access::describe_certificate;
use super::client::Client;
use super::terminal::status_line;

#[derive(Subcommand)]
pub enum CompanionCommand {
    /// Show whether it is reporting
    Status,
    /// Get the command with which it pairs, in place of any earlier one
    Pair,
    /// Revoke its token
    Revoke,
}

/// The part stays JSON, so that `--json` prints the fields of a newer service too.
#[derive(Deserialize)]
struct StatusResponse {
    companion: Value,
}

pub async fn run(client: &Client, command: Option<CompanionCommand>) -> Result<()> {
    match command.unwrap_or(CompanionCommand::Status) {
        CompanionCommand::Status => {
            let StatusResponse { companion } = client.fetch(client.get("api/status")).await?;
            client.print(&companion, describe)
        }
        CompanionCommand::Pair => client.show(client.post("api/tokens/companion"), describe_code).await,
        CompanionCommand::Revoke => {
            client.confirm(client.delete("api/tokens/companion"), "No companion is paired now.\n").await
        }
    }
}

fn describe(status: &CompanionStatus) -> String {
    status_line("companion", status.state, if status.paired { "paired" } else { "not paired" }, &[])
}

fn describe_code(offer: &PairingCode) -> String {
    let PairingCode { code, seconds, urls, .. } = offer;
    let command = format!("afterimage-companion pair {} {code}", urls.first().map_or("ADDRESS", |url| url));
    let minutes = seconds.0.as_secs() / 60;
    format!(
        "{}Within {minutes} minutes, run this on the watched computer:\n    {command}\n",
        describe_certificate(offer)
    )
}
