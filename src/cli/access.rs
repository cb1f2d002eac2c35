//! `afterimage token` and `afterimage pair` issue tokens and pairing codes.

use anyhow::Result;
use clap::{Args, Subcommand};
use protocol::{NewToken, PairingCode};

use super::client::Client;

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

pub async fn token(client: &Client, command: TokenCommand) -> Result<()> {
    let route = match command {
        TokenCommand::Rotate => "api/tokens/owner",
        TokenCommand::ReadOnly { revoke: false } => "api/tokens/read-only",
        TokenCommand::ReadOnly { revoke: true } => {
            let request = client.delete("api/tokens/read-only");
            return client.confirm(request, "There is no read-only token now.\n").await;
        }
    };
    client.show(client.post(route), |NewToken { token }| format!("{token}\n")).await
}

pub async fn pair(client: &Client, PairArgs { speak }: PairArgs) -> Result<()> {
    let describe = |PairingCode { code, seconds, urls }: &PairingCode| {
        let place = if urls.is_empty() { "the console".into() } else { urls.join(" or ") };
        format!("Within {} minutes, open {place} and enter the code {code}\n", seconds.0.as_secs() / 60)
    };
    client.show(client.post("api/pairing").query(&[("speak", speak)]), describe).await
}
