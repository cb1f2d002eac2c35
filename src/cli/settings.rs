//! `afterimage settings` lists and changes the settings.

use anyhow::{Result, anyhow};
use api::SettingList;
use base::config::{self, Setting, SettingKind};
use clap::Subcommand;
use serde_json::{Map, Value};

use super::client::{Client, parse};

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

pub async fn run(client: &Client, command: Option<SettingsCommand>) -> Result<()> {
    let mut reply = client.json(client.get(ROUTE)).await?;
    let changes: Map<_, _> = match command.unwrap_or(SettingsCommand::List) {
        SettingsCommand::List => Map::new(),
        SettingsCommand::Set { pairs } => {
            let SettingList { settings, .. } = parse(&reply)?;
            pairs.iter().map(|pair| parse_change(pair, &settings)).collect::<Result<_>>()?
        }
        SettingsCommand::Unset { keys } => keys.into_iter().map(|key| (key, Value::Null)).collect(),
    };
    if !changes.is_empty() {
        reply = client.json(client.patch(ROUTE).json(&changes)).await?;
    }
    client.print(&reply, describe)
}

/// The key's kind decides whether a value such as 120 is a number or text.
fn parse_change(pair: &str, known: &[Setting]) -> Result<(String, Value)> {
    let (key, typed) = pair.split_once('=').ok_or_else(|| anyhow!("write each change as KEY=VALUE"))?;
    let (key, typed) = (key.trim(), typed.trim());
    let full = config::with_position(key);
    let kind = known.iter().find(|setting| setting.key == full).map(|setting| setting.kind);
    let value = match (kind, serde_json::from_str(typed)) {
        (Some(SettingKind::Flag | SettingKind::Number), Ok(value))
        | (Some(SettingKind::Texts), Ok(value @ Value::Array(_))) => value,
        (Some(SettingKind::Texts), _) => {
            typed.split(',').map(str::trim).filter(|text| !text.is_empty()).collect()
        }
        _ => typed.into(),
    };
    Ok((key.into(), value))
}

fn describe(SettingList { settings, awaiting_restart }: &SettingList) -> String {
    let line = |Setting { key, kind, value, origin, .. }: &Setting| {
        let value = if *kind == SettingKind::Secret { "[secret]".into() } else { value.to_string() };
        format!("{origin:<9} {key} = {value}\n")
    };
    let mut text: String = settings.iter().filter(|setting| setting.is_set).map(line).collect();
    if text.is_empty() {
        text += "Everything is at its default.\n";
    }
    if !awaiting_restart.is_empty() {
        let keys = Vec::from_iter(awaiting_restart.iter().cloned()).join(", ");
        text += &format!("These take effect after `afterimage restart`: {keys}\n");
    }
    text
}
