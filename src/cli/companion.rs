//! `afterimage companion` pairs the companion, revokes it or shows its status.

use anyhow::Result;
use clap::Subcommand;

use super::client::Client;
use super::reply::{items, status_line, string};
use super::terminal::{print, print_json};

#[derive(Subcommand)]
pub enum CompanionCommand {
    /// Show whether it is reporting
    Status,
    /// Get the command with which it pairs, in place of any earlier one
    Pair,
    /// Revoke its token
    Revoke,
}

pub async fn run(client: &Client, command: Option<CompanionCommand>, json: bool) -> Result<()> {
    let (reply, text) = match command.unwrap_or(CompanionCommand::Status) {
        CompanionCommand::Status => {
            let status = client.json(client.get("api/status")).await?["companion"].take();
            let detail = if status["paired"] == true { "paired" } else { "not paired" };
            let text = status_line("companion", &status, detail);
            (status, text)
        }
        CompanionCommand::Pair => {
            let reply = client.json(client.post("api/tokens/companion")).await?;
            let url = items(&reply["urls"]).next().map_or("ADDRESS", string);
            let minutes = reply["seconds"].as_f64().unwrap_or_default() as u64 / 60;
            let code = string(&reply["code"]);
            let text = format!(
                "Within {minutes} minutes, run this on the watched computer:\n    afterimage-companion pair {url} {code}\n"
            );
            (reply, text)
        }
        CompanionCommand::Revoke => {
            let reply = client.json(client.delete("api/tokens/companion")).await?;
            (reply, "No companion is paired now.\n".into())
        }
    };
    if json { print_json(&reply) } else { print(&text) }
}
