//! How clients on the same machine find the service.
//!
//! The service leaves a note that only its user can read, and holds a lock on it while it lives. A
//! note without the lock is stale, and is ignored: something else may have that port by now.

use std::fs::{File, TryLockError};
use std::io;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use base::config::{Config, Secret};
use base::disk;
use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::access::token::TokenError;
use crate::access::{Access, token};

const NOTE: &str = "service.json";
const SYSTEM_FOLDER: &str = "/run/afterimage";

#[derive(Debug, Clone)]
pub struct Address {
    pub url: String,
    pub token: Secret,
}

/// Keeps the note in step with the token, until it is dropped.
pub struct Notice {
    _note: Arc<Mutex<Option<Note>>>,
}

/// Takes the note away when dropped.
struct Note {
    path: PathBuf,
    file: File,
}

impl Notice {
    pub fn put_up(listening: SocketAddr, access: &Access) -> Self {
        let publish = move |token: &Secret| Address::new(listening, token.clone()).publish();
        let note = Arc::new(Mutex::new(publish(&access.owners_token())));
        let shared = Arc::downgrade(&note);
        access.on_rotation(move |token| {
            if let Some(note) = shared.upgrade() {
                *note.lock() = publish(token);
            }
        });
        Self { _note: note }
    }
}

impl Address {
    /// Plain HTTP, which the service takes from its own machine even with TLS on.
    fn new(mut listening: SocketAddr, token: Secret) -> Self {
        if listening.ip().is_unspecified() {
            listening.set_ip(if listening.is_ipv4() {
                Ipv4Addr::LOCALHOST.into()
            } else {
                Ipv6Addr::LOCALHOST.into()
            });
        }
        Self { url: format!("http://{listening}"), token }
    }

    /// The running services that this user may use: their own latest, then the system's.
    pub fn of_running() -> impl Iterator<Item = Self> {
        own_folder().into_iter().chain([SYSTEM_FOLDER.into()]).filter_map(|folder| read(&folder.join(NOTE)))
    }

    /// Where a service with this configuration would be. Its token is looked up unless one is given.
    pub fn of_configured(config: &Config, token: Option<Secret>) -> Result<Self, TokenError> {
        Ok(Self::new(config.http.listen, token.map_or_else(|| token::existing(config), Ok)?))
    }

    /// The service works without a note, so a failure is only logged.
    fn publish(&self) -> Option<Note> {
        let folder = own_folder()?;
        let write = || -> io::Result<Note> {
            disk::make_private_folder(&folder)?;
            let (path, note) = (folder.join(NOTE), json!({"url": self.url, "token": self.token.expose()}));
            let file = disk::write_private(&path, note.to_string().as_bytes())?;
            file.lock()?;
            Ok(Note { path, file })
        };
        write()
            .inspect_err(|error| {
                tracing::warn!("clients will need --url and --token: {}: {error}", folder.display())
            })
            .ok()
    }
}

impl Drop for Note {
    fn drop(&mut self) {
        // A service that started later has replaced it with its own.
        if self.file.metadata().is_ok_and(|ours| ours.nlink() > 0) {
            let _ = std::fs::remove_file(&self.path);
        }
    }
}

fn own_folder() -> Option<PathBuf> {
    let variable = |name| std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    variable("RUNTIME_DIRECTORY")
        .or_else(|| variable("XDG_RUNTIME_DIR").map(|runtime| runtime.join("afterimage")))
        .or_else(|| variable("HOME").map(|home| home.join(".local/state/afterimage")))
}

fn read(path: &Path) -> Option<Address> {
    let file = File::open(path)
        .ok()
        .filter(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))?;
    let note: Value = serde_json::from_reader(io::BufReader::new(file)).ok()?;
    Some(Address { url: note["url"].as_str()?.to_owned(), token: Secret::new(note["token"].as_str()?) })
}
