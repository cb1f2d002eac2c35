//! `afterimage settings` lists and changes the settings.

use anyhow::{Result, anyhow};
use base::config;
use clap::Subcommand;
use serde_json::{Map, Value};

use super::client::Client;
use super::reply::{items, string};
use super::terminal::{print, print_json};

const ROUTE: &str = "api/settings";

#[derive(Subcommand)]
pub enum SettingsCommand {
    /// List what is set, and where; secrets are hidden
    List,
    /// Change settings: all of these, or none
    Set {
        /// Such as model.url=gpu-box:8080. A list is written a,b
        #[arg(required = true, value_name = "KEY=VALUE")]
        pairs: Vec<String>,
    },
    /// Remove settings, so that the configuration file or the default holds again
    Unset {
        #[arg(required = true)]
        keys: Vec<String>,
    },
}

pub async fn run(client: &Client, command: Option<SettingsCommand>, json: bool) -> Result<()> {
    let mut reply = client.json(client.get(ROUTE)).await?;
    let changes: Map<_, _> = match command.unwrap_or(SettingsCommand::List) {
        SettingsCommand::List => Map::new(),
        SettingsCommand::Set { pairs } => {
            pairs.iter().map(|pair| parse_change(pair, &reply)).collect::<Result<_>>()?
        }
        SettingsCommand::Unset { keys } => keys.into_iter().map(|key| (key, Value::Null)).collect(),
    };
    if !changes.is_empty() {
        reply = client.json(client.patch(ROUTE).json(&changes)).await?;
    }
    if json { print_json(&reply) } else { print(&describe(&reply)) }
}

/// The key's kind decides whether a value such as 120 is a number or text.
fn parse_change(pair: &str, known: &Value) -> Result<(String, Value)> {
    let (key, typed) = pair.split_once('=').ok_or_else(|| anyhow!("write each change as KEY=VALUE"))?;
    let (key, typed) = (key.trim(), typed.trim());
    let full = config::with_position(key);
    let kind = items(&known["settings"])
        .find(|setting| setting["key"] == full)
        .and_then(|setting| setting["kind"].as_str());
    let value = match (kind, serde_json::from_str(typed)) {
        (Some("flag" | "number"), Ok(value)) | (Some("texts"), Ok(value @ Value::Array(_))) => value,
        (Some("texts"), _) => typed.split(',').map(str::trim).filter(|text| !text.is_empty()).collect(),
        _ => typed.into(),
    };
    Ok((key.into(), value))
}

fn describe(reply: &Value) -> String {
    let line = |setting: &Value| {
        let [key, origin] = ["key", "origin"].map(|field| string(&setting[field]));
        let value =
            if setting["kind"] == "secret" { "[secret]".into() } else { setting["value"].to_string() };
        format!("{origin:<9} {key} = {value}\n")
    };
    let mut text: String =
        items(&reply["settings"]).filter(|setting| setting["is_set"] == true).map(line).collect();
    if text.is_empty() {
        text += "Everything is at its default.\n";
    }
    let waiting: Vec<_> = items(&reply["awaiting_restart"]).map(string).collect();
    if !waiting.is_empty() {
        text += &format!("These take effect after `afterimage restart`: {}\n", waiting.join(", "));
    }
    text
}
