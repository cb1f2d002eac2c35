//! `afterimage token` and `afterimage pair` issue tokens and pairing codes.

use anyhow::Result;
use clap::{Args, Subcommand};

use super::client::Client;
use super::reply::{items, string};
use super::terminal::{print, print_json};

#[derive(Subcommand)]
pub enum TokenCommand {
    /// Replace the owner's token, sign out everyone who used it, and print the new one
    Rotate,
    /// Make a token that can look but not act, in place of any earlier one, and print it
    ReadOnly {
        /// Revoke it instead
        #[arg(long)]
        revoke: bool,
    },
}

#[derive(Args)]
pub struct PairArgs {
    /// Have the box say its address and the code aloud too
    #[arg(long)]
    speak: bool,
}

pub async fn token(client: &Client, command: TokenCommand, json: bool) -> Result<()> {
    let request = match command {
        TokenCommand::Rotate => client.post("api/tokens/owner"),
        TokenCommand::ReadOnly { revoke: false } => client.post("api/tokens/read-only"),
        TokenCommand::ReadOnly { revoke: true } => client.delete("api/tokens/read-only"),
    };
    let reply = client.json(request).await?;
    let line = reply["token"].as_str().unwrap_or("There is no read-only token now.");
    if json { print_json(&reply) } else { print(&format!("{line}\n")) }
}

pub async fn pair(client: &Client, PairArgs { speak }: PairArgs, json: bool) -> Result<()> {
    let reply = client.json(client.post("api/pairing").query(&[("speak", speak)])).await?;
    if json {
        return print_json(&reply);
    }
    let urls: Vec<_> = items(&reply["urls"]).map(string).collect();
    let place = if urls.is_empty() { "the console".into() } else { urls.join(" or ") };
    let minutes = reply["seconds"].as_f64().unwrap_or_default() as u64 / 60;
    let code = string(&reply["code"]);
    print(&format!("Within {minutes} minutes, open {place} and enter the code {code}\n"))
}
