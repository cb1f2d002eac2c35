//! Lets clients on the same machine find the service.
//!
//! The service writes a discovery file that only its user can read, and locks it while it runs. An unlocked
//! file is stale and is ignored, because another program may have that port by now.

use std::fs::{File, TryLockError};
use std::io;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use base::config::{Config, Secret};
use base::disk;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use crate::access::token::TokenError;
use crate::access::{AccessControl, token};

const DISCOVERY_FILE: &str = "service.json";
const SYSTEM_RUNTIME_FOLDER: &str = "/run/afterimage";

#[derive(Debug, Clone)]
pub struct LocalService {
    pub url: String,
    pub token: Secret,
}

#[derive(Serialize, Deserialize)]
struct FileContent {
    token: String,
    url: String,
}

/// Rewrites the discovery file whenever the owner's token changes, until it is dropped.
pub struct DiscoveryGuard {
    _file: Arc<Mutex<Option<DiscoveryFile>>>,
}

/// The locked file, which is removed on drop.
struct DiscoveryFile {
    path: PathBuf,
    file: File,
}

impl DiscoveryGuard {
    pub fn publish(listening: SocketAddr, access: &AccessControl) -> Self {
        let publish =
            move |token: &Secret| LocalService::new(listening, token.clone()).write_discovery_file();
        let file = Arc::new(Mutex::new(publish(&access.owner_token())));
        let weak = Arc::downgrade(&file);
        access.on_rotation(move |token| {
            if let Some(file) = weak.upgrade() {
                *file.lock() = publish(token);
            }
        });
        Self { _file: file }
    }
}

impl LocalService {
    /// The URL is plain HTTP, which the service accepts from its own machine even with TLS on.
    fn new(mut listening: SocketAddr, token: Secret) -> Self {
        if listening.ip().is_unspecified() {
            let loopback =
                if listening.is_ipv4() { Ipv4Addr::LOCALHOST.into() } else { Ipv6Addr::LOCALHOST.into() };
            listening.set_ip(loopback);
        }
        Self { url: format!("http://{listening}"), token }
    }

    /// Returns the running services that this user may use: their own latest, then the system's.
    pub fn running() -> impl Iterator<Item = Self> {
        user_runtime_folder()
            .into_iter()
            .chain([SYSTEM_RUNTIME_FOLDER.into()])
            .filter_map(|folder| read(&folder.join(DISCOVERY_FILE)))
    }

    /// Returns where a service with this configuration would be. Its token is loaded unless one is given.
    pub fn from_config(config: &Config, token: Option<Secret>) -> Result<Self, TokenError> {
        Ok(Self::new(config.http.listen, token.map_or_else(|| token::load(config), Ok)?))
    }

    /// The service works without the file, so a failure is only logged.
    fn write_discovery_file(&self) -> Option<DiscoveryFile> {
        let folder = user_runtime_folder()?;
        let write = || -> io::Result<DiscoveryFile> {
            disk::create_private_dir(&folder)?;
            let path = folder.join(DISCOVERY_FILE);
            let content = FileContent { token: self.token.expose().into(), url: self.url.clone() };
            let file = disk::write_private(&path, &serde_json::to_vec(&content)?)?;
            file.lock()?;
            Ok(DiscoveryFile { path, file })
        };
        write()
            .inspect_err(|error| {
                tracing::warn!("clients will need --url and --token: {}: {error}", folder.display())
            })
            .ok()
    }
}

impl Drop for DiscoveryFile {
    fn drop(&mut self) {
        // If the file has no links left, a service that started later has replaced it with its own.
        if self.file.metadata().is_ok_and(|ours| ours.nlink() > 0) {
            let _ = std::fs::remove_file(&self.path);
        }
    }
}

fn user_runtime_folder() -> Option<PathBuf> {
    let variable = |name| std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    variable("RUNTIME_DIRECTORY")
        .or_else(|| variable("XDG_RUNTIME_DIR").map(|runtime| runtime.join("afterimage")))
        .or_else(|| variable("HOME").map(|home| home.join(".local/state/afterimage")))
}

fn read(path: &Path) -> Option<LocalService> {
    let file = File::open(path)
        .ok()
        .filter(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))?;
    let FileContent { token, url } = serde_json::from_reader(io::BufReader::new(file)).ok()?;
    Some(LocalService { url, token: Secret::new(&token) })
}
