//! Applies the settings file that the owner puts on the boot partition.
//!
//! Each value is stored before its line is emptied, so at worst a power cut has it applied twice. A bad line
//! does not block the others, and the reason is written above it, because the owner may have no other way to
//! hear from the box.

mod apply;
mod boot_file;
mod error;
#[cfg(feature = "testing")]
pub mod fuzz;
mod ssh;
#[cfg(test)]
mod tests;
mod wifi;

use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use base::config::{SettingKind, Settings, SettingsError};

use self::boot_file::{BootEntry, BootFile, BootKey};

/// Notepad adds `.txt` to a name, and Explorer hides that it did.
const FILE_NAMES: [&str; 5] =
    ["afterimage.txt", "afterimage.txt.txt", "afterimage", "afterimage.toml", "afterimage.toml.txt"];
const MAX_FILE_BYTES: u64 = 64 << 10;

/// After any of these errors the file is left as it was, for the next boot.
#[derive(Debug, thiserror::Error)]
pub enum SetupError {
    #[error("{} cannot be used: {cause}", .file.display())]
    File { file: PathBuf, cause: io::Error },
    #[error("the settings cannot be stored: {0}")]
    Storage(#[from] io::Error),
    #[error(transparent)]
    Settings(#[from] SettingsError),
}

/// The keys that were applied, and the reasons why others were not. It holds no values.
#[derive(Debug, Default, serde::Serialize)]
pub struct SetupReport {
    pub taken: Vec<String>,
    pub problems: Vec<String>,
}

struct FoundFile {
    file: PathBuf,
    bytes: Vec<u8>,
    boot_file: BootFile,
}

pub fn has_pending(boot: &Path) -> Result<bool, SetupError> {
    Ok(!find_boot_files(boot)?.is_empty())
}

/// `system` is root's folder, which gets the Wi-Fi networks, the SSH keys and the time zone.
pub async fn apply_boot_files(
    boot: &Path,
    system: &Path,
    settings: &Settings,
) -> Result<SetupReport, SetupError> {
    let mut report = SetupReport::default();
    for FoundFile { file, bytes, mut boot_file } in find_boot_files(boot)? {
        apply::wifi(&mut boot_file, system)?;
        apply::ssh_keys(&mut boot_file, system)?;
        apply::time_zone(&mut boot_file, system)?;
        apply::settings(&mut boot_file, settings).await?;

        let emptied = boot_file.without_values(|entry| is_public(entry, settings));
        if emptied.as_bytes() != bytes {
            overwrite(&file, bytes.len(), &emptied).map_err(|cause| SetupError::File { file, cause })?;
        }
        boot_file.add_outcomes(&mut report);
    }
    Ok(report)
}

fn find_boot_files(boot: &Path) -> Result<Vec<FoundFile>, SetupError> {
    let unusable = |file: &Path, cause| SetupError::File { file: file.into(), cause };
    let mut found = Vec::new();
    for entry in fs::read_dir(boot).map_err(|cause| unusable(boot, cause))?.flatten() {
        let file = entry.path();
        if FILE_NAMES.iter().any(|name| entry.file_name().eq_ignore_ascii_case(name)) && file.is_file() {
            let bytes = read(&file).map_err(|cause| unusable(&file, cause))?;
            found.push(FoundFile { boot_file: BootFile::parse(&bytes), file, bytes });
        }
    }
    found.retain(|found| found.boot_file.has_pending());
    found.sort_by(|one, other| one.file.cmp(&other.file));
    Ok(found)
}

fn read(file: &Path) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if File::open(file)?.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)? as u64 > MAX_FILE_BYTES {
        return Err(io::Error::other(format!("it is larger than {} KiB", MAX_FILE_BYTES >> 10)));
    }
    Ok(bytes)
}

fn is_public(entry: &BootEntry, settings: &Settings) -> bool {
    match &entry.key {
        BootKey::WifiName | BootKey::WifiCountry | BootKey::TimeZone => true,
        // What was pasted as an SSH key may be the private half.
        BootKey::WifiPassword | BootKey::Ssh => false,
        BootKey::Setting(key) => {
            let is_plain =
                settings.all().iter().any(|known| known.key == *key && known.kind != SettingKind::Secret);
            // A URL can carry a password.
            is_plain && !entry.value.contains(['@', '?'])
        }
    }
}

/// Overwrites the whole old content in place. A new file would leave the secrets in FAT's free space.
fn overwrite(file: &Path, old_length: usize, text: &str) -> io::Result<()> {
    let file = File::options().write(true).open(file)?;
    let mut padded = text.as_bytes().to_vec();
    padded.resize(old_length.max(text.len()), b' ');
    file.write_all_at(&padded, 0)?;
    file.sync_all()?;
    file.set_len(text.len() as u64)?;
    file.sync_all()
}
