//! Stores the box's address and this computer's token in a file that only the user can read.

use std::fs::{self, File, TryLockError};
use std::io::{ErrorKind, Write};
use std::path::PathBuf;

use anyhow::{Context, bail};
use serde::{Deserialize, Serialize};

use crate::device;

pub const HOW_TO_PAIR: &str = "get a code from `afterimage companion pair` or the console, and run `afterimage-companion pair URL CODE`";

#[derive(Serialize, Deserialize)]
pub struct Pairing {
    pub url: String,
    pub token: String,
    /// The SHA-256 of the only certificate to trust, if the URL is HTTPS.
    pub certificate: Option<String>,
}

impl Pairing {
    pub fn describe_trust(&self) -> String {
        match &self.certificate {
            Some(fingerprint) => {
                format!("Only the certificate with this SHA-256 will be trusted: {fingerprint}")
            }
            None => "The connection is not encrypted.".into(),
        }
    }
}

pub struct PairingStore {
    file: PathBuf,
}

impl PairingStore {
    pub fn open() -> anyhow::Result<Self> {
        let folder = device::config_folder().context("this user has no home folder")?.join("afterimage");
        fs::create_dir_all(&folder).with_context(|| format!("cannot make {}", folder.display()))?;
        Ok(Self { file: folder.join("companion.json") })
    }

    pub fn load(&self) -> anyhow::Result<Pairing> {
        let file = self.file.display();
        match fs::read(&self.file) {
            Err(error) if error.kind() == ErrorKind::NotFound => bail!("not paired yet; {HOW_TO_PAIR}"),
            Err(error) => bail!("cannot read {file}: {error}"),
            // The parser's own error is dropped, since it may quote the token.
            Ok(bytes) => serde_json::from_slice(&bytes)
                .ok()
                .with_context(|| format!("{file} is damaged; {HOW_TO_PAIR}")),
        }
    }

    pub fn save(&self, pairing: &Pairing) -> anyhow::Result<()> {
        let temporary = self.file.with_extension("new");
        let _ = fs::remove_file(&temporary);
        let write = || {
            let mut file = device::create_private(&temporary)?;
            file.write_all(&serde_json::to_vec_pretty(pairing)?)?;
            file.sync_all()?;
            fs::rename(&temporary, &self.file)
        };
        write().with_context(|| format!("cannot write {}", self.file.display()))
    }

    /// Takes the single-instance lock. Two companions would keep overwriting each other's selection.
    pub fn lock_instance(&self) -> anyhow::Result<File> {
        let path = self.file.with_extension("lock");
        let file = File::create(&path).with_context(|| format!("cannot write {}", path.display()))?;
        match file.try_lock() {
            Err(TryLockError::WouldBlock) => bail!("it is already running"),
            // Some network file systems have no locks.
            Ok(()) | Err(TryLockError::Error(_)) => Ok(file),
        }
    }
}
