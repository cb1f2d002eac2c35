//! Stores each kind of value from the boot file. A bad value sets its `problem`, and only I/O gives an error.

use std::os::unix::fs::symlink;
use std::path::Path;
use std::{fs, io};

use base::config::{Settings, SettingsError};
use base::disk;
use serde_json::{Value, json};

use super::boot_file::{BootEntry, BootFile, BootKey};
use super::error::EntryError;
use super::ssh;
use super::wifi::{self, Country, Password, Ssid};
use crate::language;

const ZONEINFO_FOLDER: &str = "/usr/share/zoneinfo";

/// Applies all of the Wi-Fi lines, or none. Names and passwords are paired in order.
pub fn wifi(file: &mut BootFile, system: &Path) -> io::Result<()> {
    let names = parse_all(file, &BootKey::WifiName, Ssid::parse);
    let passwords = parse_all(file, &BootKey::WifiPassword, Password::parse);
    let countries = parse_all(file, &BootKey::WifiCountry, Country::parse);
    let is_wifi = |entry: &&mut BootEntry| {
        matches!(entry.key, BootKey::WifiName | BootKey::WifiPassword | BootKey::WifiCountry)
    };
    let lines: Vec<_> = file.entries().filter(is_wifi).collect();

    let why = if lines.iter().any(|line| line.problem.is_some()) {
        EntryError::OtherWifiLine
    } else if names.is_empty() || names.len() != passwords.len() {
        EntryError::UnpairedWifi
    } else {
        let networks: Vec<_> = names.into_iter().zip(passwords).collect();
        let text = wifi::configuration(&networks, countries.last());
        return disk::write_private(&system.join("wpa_supplicant.conf"), text.as_bytes()).map(drop);
    };
    for line in lines {
        line.problem.get_or_insert_with(|| why.clone());
    }
    Ok(())
}

/// Replaces all earlier SSH keys, so that one can be revoked. The value `none` leaves no key.
pub fn ssh_keys(file: &mut BootFile, system: &Path) -> io::Result<()> {
    let line = |typed: &str| {
        if typed.eq_ignore_ascii_case("none") { Ok(String::new()) } else { ssh::authorized_keys_line(typed) }
    };
    let keys = parse_all(file, &BootKey::Ssh, line);
    if keys.is_empty() {
        return Ok(());
    }
    let folder = system.join("ssh");
    disk::create_private_dir(&folder)?;
    let path = folder.join("authorized_keys");
    let text = keys.concat();
    disk::write_private(&path, text.as_bytes())?;
    // The SSH server listens only if the file exists.
    if text.is_empty() { fs::remove_file(path) } else { Ok(()) }
}

pub fn time_zone(file: &mut BootFile, system: &Path) -> io::Result<()> {
    let name_of = |typed: &str| {
        let zone = jiff::tz::TimeZone::get(&typed.replace(' ', "_")).ok();
        let name = zone.and_then(|zone| Some(zone.iana_name()?.to_owned()));
        name.ok_or(EntryError::BadTimeZone)
    };
    let Some(name) = parse_all(file, &BootKey::TimeZone, name_of).pop() else { return Ok(()) };
    let temporary = system.join("localtime.new");
    let _ = fs::remove_file(&temporary);
    symlink(Path::new(ZONEINFO_FOLDER).join(name), &temporary)?;
    fs::rename(temporary, system.join("localtime"))?;
    disk::sync(system)
}

/// Applies the keys one at a time if any is wrong, so that each error lands on its own line. A key may need a
/// later one, as `model.name` needs `model.url`, so rejected keys are retried until no more succeed.
pub async fn settings(file: &mut BootFile, settings: &Settings) -> Result<(), SettingsError> {
    let keyed = file.entries().filter_map(|entry| match entry.key.clone() {
        BootKey::Setting(key) => Some((key, entry)),
        _ => None,
    });
    let mut pending: Vec<_> = keyed.collect();
    // The keys are first tried together, for those that need each other.
    let all = Vec::from_iter(pending.iter().map(|(key, entry)| (key.clone(), to_json(&entry.value))));
    if pending.is_empty() || change(settings, all).await.is_ok() {
        return Ok(());
    }
    loop {
        let before = pending.len();
        for (key, entry) in &mut pending {
            entry.problem = match change(settings, vec![(key.clone(), to_json(&entry.value))]).await {
                Ok(()) => None,
                Err(why @ (SettingsError::Invalid(_) | SettingsError::Overridden { .. })) => {
                    Some(EntryError::Setting(why.to_string()))
                }
                Err(error) => return Err(error),
            };
        }
        pending.retain(|(_, entry)| entry.problem.is_some());
        if pending.len() == before {
            return Ok(());
        }
    }
}

async fn change(settings: &Settings, changes: Vec<(String, Value)>) -> Result<(), SettingsError> {
    language::check_changes(settings, &changes).await?;
    settings.change(changes).await.map(drop)
}

/// The configuration parses numbers and flags from text, so only a list needs converting.
fn to_json(value: &str) -> Value {
    match value.parse() {
        Ok(toml::Value::Array(items)) => json!(items),
        _ => value.into(),
    }
}

/// Returns the values of `key` that `parse` accepts, and records its error on the other entries.
fn parse_all<T>(file: &mut BootFile, key: &BootKey, parse: impl Fn(&str) -> Result<T, EntryError>) -> Vec<T> {
    let entries = file.entries().filter(|entry| entry.key == *key);
    entries.filter_map(|entry| parse(&entry.value).map_err(|why| entry.problem = Some(why)).ok()).collect()
}
