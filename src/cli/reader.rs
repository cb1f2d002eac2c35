//! `afterimage reader` switches the screen reader, and gives it orders.

use anyhow::Result;
use clap::Subcommand;
use protocol::status::{DeviceState, Status};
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
    use ReaderCommand::*;
    let none = ReaderChange::default();
    let request = command.map(|command| match command {
        On => ReaderChange { enabled: Some(true), ..none },
        Off => ReaderChange { enabled: Some(false), ..none },
        Rate { words } => ReaderChange { rate: Some(words), ..none },
        Repeat => ReaderChange { action: Some(ReaderRequest::Repeat), ..none },
        Spell => ReaderChange { action: Some(ReaderRequest::Spell), ..none },
        ReadAll => ReaderChange { action: Some(ReaderRequest::ReadAll), ..none },
        Silence => ReaderChange { action: Some(ReaderRequest::Silence), ..none },
    });
    let request =
        request.map_or_else(|| client.get("api/reader"), |change| client.post("api/reader").json(&change));
    client.print(&client.json(request).await?, |ReaderStatus { enabled, rate }| {
        match (command, enabled) {
            (Some(Repeat | Spell | ReadAll | Silence), _) => String::new(),
            (_, true) => format!("The screen reader is on. It speaks {rate} words a minute.\n"),
            (Some(Rate { .. }), false) => {
                format!("The screen reader is off. It will speak {rate} words a minute.\n")
            }
            (_, false) => "The screen reader is off.\n".into(),
        }
    })?;
    if matches!(command, Some(On | Repeat | Spell | ReadAll)) {
        let Status { parts, .. } = client.fetch(client.get("api/status")).await?;
        if !matches!(parts.speaker.state, DeviceState::Ready | DeviceState::Starting) {
            eprintln!(
                "The speaker is not ready, so only the web console gets the words. `afterimage doctor` says why."
            );
        }
    }
    Ok(())
}
