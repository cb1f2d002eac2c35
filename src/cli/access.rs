//! `afterimage token` and `afterimage pair` issue tokens and pairing codes, and pair with a box.

use anyhow::Result;
use base::config::Secret;
use clap::{Args, Subcommand};
use protocol::{NewToken, PairingCode};
use serde_json::json;

use super::client::Client;
use super::common::Common;
use super::known_boxes::KnownBoxes;
use super::target::{Target, TargetKind, parse_url};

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
    /// Make a token that can only ask, also over plain HTTP, in place of any earlier one, and print it
    Chat {
        /// Revoke it instead
        #[arg(long)]
        revoke: bool,
    },
}

#[derive(Args)]
pub struct PairArgs {
    /// Pair this command line with the box at this address, such as afterimage.local
    #[arg(requires = "code", conflicts_with = "speak")]
    address: Option<String>,
    /// The code that the box has given
    code: Option<String>,
    /// Have the box say its address and the code aloud too
    #[arg(long)]
    speak: bool,
}

pub async fn token(client: &Client, command: TokenCommand) -> Result<()> {
    let (name, revoke) = match command {
        TokenCommand::Rotate => ("owner", false),
        TokenCommand::ReadOnly { revoke } => ("read-only", revoke),
        TokenCommand::Chat { revoke } => ("chat", revoke),
    };
    let route = format!("api/tokens/{name}");
    if revoke {
        return client.confirm(client.delete(&route), &format!("There is no {name} token now.\n")).await;
    }
    client.show(client.post(&route), |NewToken { token }| format!("{token}\n")).await
}

pub async fn pair(common: &Common, PairArgs { address, code, speak }: PairArgs) -> Result<()> {
    if let Some((address, code)) = address.zip(code) {
        return pair_with(common, &address, &code).await;
    }
    let describe = |offer: &PairingCode| {
        let PairingCode { code, seconds, urls, .. } = offer;
        let place = if urls.is_empty() { "the console".into() } else { urls.join(" or ") };
        let minutes = seconds.0.as_secs() / 60;
        format!(
            "{}Within {minutes} minutes, open {place} and enter the code {code}\n",
            describe_certificate(offer)
        )
    };
    let client = Client::find(common)?;
    client.show(client.post("api/pairing").query(&[("speak", speak)]), describe).await
}

/// Returns the line by which the user can tell that the other device has reached this box.
pub fn describe_certificate(PairingCode { urls, fingerprint, .. }: &PairingCode) -> String {
    let shown = fingerprint.as_ref().filter(|_| urls.iter().any(|url| url.starts_with("https:")));
    shown.map(|it| format!("The SHA-256 of the box's certificate is {it}\n")).unwrap_or_default()
}

/// Exchanges the code for the token, and stores that with whichever certificate the box shows now.
async fn pair_with(common: &Common, address: &str, code: &str) -> Result<()> {
    let url = parse_url(address)?;
    // A code works once, so any failure to write the file must come before the code is used.
    let boxes = KnownBoxes::load()?;
    boxes.save()?;
    let target = Target { url: url.clone(), token: Secret::new("none"), kind: TargetKind::Unpinned };
    let client = Client::new(target, common.json)?;
    let NewToken { token } = client.fetch(client.post("api/session").json(&json!({"code": code}))).await?;
    let known = client.known_box(Some(token));
    let reply = json!({"url": known.url, "fingerprint": known.certificate});
    let text = format!("Paired with {}\n", known.url);
    boxes.with(&url, known).save()?;
    client.report(&reply, &text)
}
