//! Stores the certificates and tokens of the boxes on other machines, in a file that only the user can read.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Context, Result, anyhow};
use base::disk;
use serde::{Deserialize, Serialize};
use url::Url;

#[derive(Clone, Serialize, Deserialize)]
pub struct KnownBox {
    pub url: String,
    /// The SHA-256 of the certificate to trust, if the URL is HTTPS.
    pub certificate: Option<String>,
    /// Only pairing stores a token.
    pub token: Option<String>,
}

/// The boxes by their addresses without the scheme, so that no way of typing one avoids its certificate.
#[derive(Default, Serialize, Deserialize)]
pub struct KnownBoxes(BTreeMap<String, KnownBox>);

impl KnownBoxes {
    pub fn load() -> Result<Self> {
        let Some(file) = file() else { return Ok(Self::default()) };
        let bytes = disk::ignore_not_found(std::fs::read(&file).map(Some));
        let bytes = bytes.map_err(|error| anyhow!("cannot read {}: {error}", file.display()))?;
        // The parser's own error is dropped, since it may quote a token.
        let known = bytes.map_or(Some(Self::default()), |bytes| serde_json::from_slice(&bytes).ok());
        known.with_context(|| format!("{} is damaged; delete it, and pair again", file.display()))
    }

    pub fn save(&self) -> Result<()> {
        let file = file().context("this user has no home folder")?;
        let bytes = serde_json::to_vec_pretty(self)?;
        let folder = disk::create_private_dir(file.parent().unwrap_or(&file));
        let written = folder.and_then(|()| disk::write_private(&file, &bytes));
        written.map(drop).map_err(|error| anyhow!("cannot write {}: {error}", file.display()))
    }

    pub fn get(&self, address: &Url) -> Option<KnownBox> {
        self.0.get(&key(address)).cloned()
    }

    pub fn with(mut self, address: &Url, known: KnownBox) -> Self {
        self.0.insert(key(address), known);
        self
    }

    /// Returns the box that is paired, unless there are several.
    pub fn only_paired(&self) -> Option<KnownBox> {
        let mut paired = self.0.values().filter(|known| known.token.is_some());
        paired.next().filter(|_| paired.next().is_none()).cloned()
    }
}

fn key(address: &Url) -> String {
    let port = address.port_or_known_default().unwrap_or_default();
    format!("{}:{port}{}", address.host_str().unwrap_or_default(), address.path())
}

pub fn file() -> Option<PathBuf> {
    let named = std::env::var_os("XDG_CONFIG_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
    Some(named.or_else(|| Some(std::env::home_dir()?.join(".config")))?.join("afterimage/boxes.json"))
}
