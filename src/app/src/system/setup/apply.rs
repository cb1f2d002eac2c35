//! Storing each kind of value. A value that is wrong gets a problem; an error is the card's.

use std::os::unix::fs::symlink;
use std::path::Path;
use std::{fs, io};

use base::config::{Settings, SettingsError};
use base::disk;
use serde_json::{Value, json};

use super::boot_file::{BootEntry, BootFile, BootKey};
use super::ssh;
use super::wifi::{self, Country, Password, Ssid};

const ZONEINFO_FOLDER: &str = "/usr/share/zoneinfo";

/// All of the Wi-Fi lines are taken, or none. Names and passwords pair up in their order.
pub fn wifi(boot_file: &mut BootFile, system: &Path) -> io::Result<()> {
    let names = parse_all(boot_file, &BootKey::WifiName, Ssid::parse);
    let passwords = parse_all(boot_file, &BootKey::WifiPassword, Password::parse);
    let countries = parse_all(boot_file, &BootKey::WifiCountry, Country::parse);
    let is_wifi = |entry: &&mut BootEntry| {
        matches!(entry.key, BootKey::WifiName | BootKey::WifiPassword | BootKey::WifiCountry)
    };
    let lines: Vec<_> = boot_file.entries().filter(is_wifi).collect();

    let why = if lines.iter().any(|line| line.problem.is_some()) {
        "another Wi-Fi line is wrong, and they are taken in together"
    } else if names.is_empty() || names.len() != passwords.len() {
        "each network needs a wifi_name and a wifi_password; for an open one, the password is: none"
    } else {
        let networks: Vec<_> = names.into_iter().zip(passwords).collect();
        let text = wifi::configuration(&networks, countries.last());
        return disk::write_private(&system.join("wpa_supplicant.conf"), text.as_bytes()).map(drop);
    };
    for line in lines {
        line.problem.get_or_insert_with(|| why.into());
    }
    Ok(())
}

/// They replace the keys of before, so that one can be revoked. `none` leaves no key.
pub fn ssh_keys(boot_file: &mut BootFile, system: &Path) -> io::Result<()> {
    let line = |typed: &str| {
        if typed.eq_ignore_ascii_case("none") { Ok(String::new()) } else { ssh::authorized_keys_line(typed) }
    };
    let (keys, folder) = (parse_all(boot_file, &BootKey::Ssh, line), system.join("ssh"));
    if keys.is_empty() {
        return Ok(());
    }
    disk::create_private_dir(&folder)?;
    let (file, text) = (folder.join("authorized_keys"), keys.concat());
    disk::write_private(&file, text.as_bytes())?;
    // The SSH server listens only if the file exists.
    if text.is_empty() { fs::remove_file(file) } else { Ok(()) }
}

pub fn time_zone(boot_file: &mut BootFile, system: &Path) -> io::Result<()> {
    let name_of = |typed: &str| {
        let zone = jiff::tz::TimeZone::get(&typed.replace(' ', "_")).ok();
        let name = zone.and_then(|zone| Some(zone.iana_name()?.to_owned()));
        name.ok_or_else(|| "this is not a time zone like Europe/Berlin or America/New_York".into())
    };
    let Some(name) = parse_all(boot_file, &BootKey::TimeZone, name_of).pop() else { return Ok(()) };
    let draft = system.join("localtime.new");
    let _ = fs::remove_file(&draft);
    symlink(Path::new(ZONEINFO_FOLDER).join(name), &draft)?;
    fs::rename(draft, system.join("localtime"))?;
    disk::sync(system)
}

/// One at a time, so that each mistake lands on its own line. A key may need one that comes after
/// it, as `model.name` needs `model.url`, so those refused are tried until no more go in.
pub async fn settings(boot_file: &mut BootFile, settings: &Settings) -> Result<(), SettingsError> {
    let keyed = boot_file.entries().filter_map(|entry| match entry.key.clone() {
        BootKey::Setting(key) => Some((key, entry)),
        _ => None,
    });
    let mut waiting: Vec<_> = keyed.collect();
    // Together first, for keys that need each other.
    if waiting.is_empty()
        || settings.change(waiting.iter().map(|(key, entry)| (key, to_json(&entry.value)))).await.is_ok()
    {
        return Ok(());
    }
    loop {
        let before = waiting.len();
        for (key, entry) in &mut waiting {
            entry.problem = match settings.change([(&key, to_json(&entry.value))]).await {
                Ok(_) => None,
                Err(why @ (SettingsError::Invalid(_) | SettingsError::Overridden { .. })) => {
                    Some(why.to_string())
                }
                Err(error) => return Err(error),
            };
        }
        waiting.retain(|(_, entry)| entry.problem.is_some());
        if waiting.len() == before {
            return Ok(());
        }
    }
}

/// The configuration reads numbers and flags from text, so only a list needs more.
fn to_json(value: &str) -> Value {
    match value.parse() {
        Ok(toml::Value::Array(items)) => json!(items),
        _ => value.into(),
    }
}

/// The values of one key that `parse` accepts. The others get its reason.
fn parse_all<T>(
    boot_file: &mut BootFile,
    key: &BootKey,
    parse: impl Fn(&str) -> Result<T, String>,
) -> Vec<T> {
    let entries = boot_file.entries().filter(|entry| entry.key == *key);
    entries.filter_map(|entry| parse(&entry.value).map_err(|why| entry.problem = Some(why)).ok()).collect()
}
