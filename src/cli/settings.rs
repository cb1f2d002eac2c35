//! `afterimage settings` lists and changes the settings.

use std::collections::BTreeSet;

use anyhow::{Result, anyhow};
use api::SettingList;
use base::config::{self, Setting, SettingKind};
use clap::Subcommand;
use serde_json::{Map, Value};

use super::client::{Client, parse};
use super::terminal::lines_or;
use super::time::{Unit, parse_count};

const ROUTE: &str = "api/settings";
const SECRET: &str = "[secret]";

#[derive(Subcommand)]
pub enum SettingsCommand {
    /// List what is set, and where; secrets are hidden
    List,
    /// Change settings: all of these, or none
    Set {
        /// Such as model.url=gpu-box:8080. A list is written a,b, and a time may have a unit, as in replay.seconds=2m
        #[arg(required = true, value_name = "KEY=VALUE")]
        pairs: Vec<String>,
    },
    /// Remove settings, so that the configuration file or the default holds again
    Unset {
        /// Such as model.url
        #[arg(required = true)]
        keys: Vec<String>,
    },
}

pub async fn run(client: &Client, command: Option<SettingsCommand>) -> Result<()> {
    let reply = client.json(client.get(ROUTE)).await?;
    let SettingList { settings, .. } = parse(&reply)?;
    let changes: Map<_, _> = match command.unwrap_or(SettingsCommand::List) {
        SettingsCommand::List => return client.print(&reply, describe),
        SettingsCommand::Set { pairs } => {
            pairs.iter().map(|pair| parse_change(pair, &settings)).collect::<Result<_>>()?
        }
        SettingsCommand::Unset { keys } => keys.into_iter().map(|key| (key, Value::Null)).collect(),
    };
    let reply = client.json(client.patch(ROUTE).json(&changes)).await?;
    let named = Vec::from_iter(changes.keys().map(|key| config::with_position(key)));
    client.print(&reply, |after| describe_changes(&settings, after, &named))
}

/// The key's kind decides whether a value such as 120 is a number or text.
fn parse_change(pair: &str, known: &[Setting]) -> Result<(String, Value)> {
    let (key, typed) = pair.split_once('=').ok_or_else(|| anyhow!("write each change as KEY=VALUE"))?;
    let (key, typed) = (key.trim(), typed.trim());
    let full = config::with_position(key);
    let kind = known.iter().find(|setting| setting.key == full).map(|setting| setting.kind);
    if let Some(unit) = Unit::of_key(key).filter(|_| typed.parse::<f64>().is_err()) {
        return Ok((key.into(), parse_count(typed, unit).map_err(|why| anyhow!("{key}: {why}"))?.into()));
    }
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

fn describe(list: &SettingList) -> String {
    let line =
        |setting: &Setting| format!("{:<9} {} = {}\n", setting.origin, setting.key, shown(Some(setting)));
    let lines = list.settings.iter().filter(|setting| setting.is_set).map(line);
    lines_or(lines, "Everything is at its default.") + &describe_restart(list)
}

/// A secret's value is never sent, so it counts as changed if it is among the `named` keys.
fn describe_changes(before: &[Setting], after: &SettingList, named: &[String]) -> String {
    let find = |settings: &'_ [Setting], key: &str| shown(settings.iter().find(|it| it.key == key));
    let keys: BTreeSet<_> = before.iter().chain(&after.settings).map(|setting| &setting.key).collect();
    let lines = keys.into_iter().filter_map(|key| {
        let (old, new) = (find(before, key), find(&after.settings, key));
        (old != new || new == SECRET && named.contains(key)).then(|| format!("{key} = {new} (was {old})\n"))
    });
    lines_or(lines, "Nothing has changed.") + &describe_restart(after)
}

fn shown(setting: Option<&Setting>) -> String {
    match setting.filter(|setting| setting.is_set) {
        Some(Setting { kind: SettingKind::Secret, .. }) => SECRET.into(),
        Some(Setting { value, .. }) => value.to_string(),
        None => "the default".into(),
    }
}

fn describe_restart(SettingList { awaiting_restart, .. }: &SettingList) -> String {
    let keys = Vec::from_iter(awaiting_restart.iter().cloned()).join(", ");
    if keys.is_empty() { keys } else { format!("These take effect after `afterimage restart`: {keys}\n") }
}
