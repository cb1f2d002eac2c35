//! `afterimage power` switches the computer on and off.

use anyhow::Result;
use clap::ValueEnum;
use protocol::{PowerAction, PowerOutcome, PowerRequest, PowerResponse};

use super::client::Client;

#[derive(Clone, Copy, ValueEnum)]
pub enum PowerCommand {
    /// Start the computer
    On,
    /// Press its power button, so that it shuts down
    Off,
    /// Cut its power; unsaved work is lost
    #[value(name = "force_off", alias = "force-off")]
    ForceOff,
    /// Restart it at once; unsaved work is lost
    Reset,
}

pub async fn run(client: &Client, command: PowerCommand) -> Result<()> {
    let action = match command {
        PowerCommand::On => PowerAction::On,
        PowerCommand::Off => PowerAction::Off,
        PowerCommand::ForceOff => PowerAction::ForceOff,
        PowerCommand::Reset => PowerAction::Reset,
    };
    let reply = client.json(client.post("api/power").json(&PowerRequest { action })).await?;
    client.print(&reply, |PowerResponse { action, outcome }| match outcome {
        PowerOutcome::Sent => format!("Sent the signal to {}.\n", action.description()),
        PowerOutcome::AlreadyOn => "The computer is already on.\n".into(),
        PowerOutcome::AlreadyOff => "The computer is already off.\n".into(),
    })
}
