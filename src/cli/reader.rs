//! `afterimage reader` switches the screen reader, and gives it orders.

use anyhow::Result;
use clap::Subcommand;
use protocol::{ReaderChange, ReaderRequest, ReaderStatus};

use super::client::Client;

#[derive(Clone, Copy, Subcommand)]
pub enum ReaderCommand {
    /// Switch it on; it stays on across restarts
    On,
    /// Switch it off
    Off,
    /// Set how fast it speaks
    Rate {
        /// Words a minute, from 80 to 900
        words: u16,
    },
    /// Say the selection again
    Repeat,
    /// Spell the selection
    Spell,
    /// Read the whole screen
    ReadAll,
    /// Stop speaking
    Silence,
}

pub async fn run(client: &Client, command: Option<ReaderCommand>) -> Result<()> {
    let none = ReaderChange::default();
    let request = command.map(|command| match command {
        ReaderCommand::On => ReaderChange { enabled: Some(true), ..none },
        ReaderCommand::Off => ReaderChange { enabled: Some(false), ..none },
        ReaderCommand::Rate { words } => ReaderChange { rate: Some(words), ..none },
        ReaderCommand::Repeat => ReaderChange { action: Some(ReaderRequest::Repeat), ..none },
        ReaderCommand::Spell => ReaderChange { action: Some(ReaderRequest::Spell), ..none },
        ReaderCommand::ReadAll => ReaderChange { action: Some(ReaderRequest::ReadAll), ..none },
        ReaderCommand::Silence => ReaderChange { action: Some(ReaderRequest::Silence), ..none },
    });
    let request =
        request.map_or_else(|| client.get("api/reader"), |change| client.post("api/reader").json(&change));
    client.print(&client.json(request).await?, |ReaderStatus { enabled, rate }| {
        format!(
            "The screen reader is {}. It speaks {rate} words a minute.\n",
            if *enabled { "on" } else { "off" }
        )
    })
}
