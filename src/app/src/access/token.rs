//! Loads the owner's token from the configuration, or generates one at the first start and stores it.

use std::io;
use std::path::{Path, PathBuf};

use base::config::{Config, Secret, SettingsError, TOKEN_RULE};
use base::disk;
use base::text::{UTF_8, decode};
use protocol::status::{AccessState, AccessStatus};

const TOKEN_FILE: &str = "token";
/// This file exists from when a token is generated until its first use.
pub(super) const UNCLAIMED_FILE: &str = "unclaimed";
/// This file says that the token was generated in place of a weak one, which must happen only once.
const REPLACED_FILE: &str = "weak-token-replaced";
pub(super) const PAIR_AGAIN: &str =
    "For a pairing code, press the button of a box that awaits pairing, or run `afterimage pair` on it";

#[derive(Debug, thiserror::Error)]
#[error("the token in {} cannot be used: {cause}", .file.display())]
pub struct TokenError {
    file: PathBuf,
    cause: io::Error,
}

/// A token with fewer rights than the owner's. It exists only as a setting.
#[derive(Clone, Copy)]
pub enum ScopedToken {
    ReadOnly,
    Chat,
    Companion,
}

impl ScopedToken {
    const ALL: [Self; 3] = [Self::ReadOnly, Self::Chat, Self::Companion];

    pub(super) fn key(self) -> &'static str {
        match self {
            Self::ReadOnly => "http.read_only_token",
            Self::Chat => "http.chat_token",
            Self::Companion => "companion.token",
        }
    }

    pub fn in_config(self, config: &Config) -> Option<&Secret> {
        match self {
            Self::ReadOnly => config.http.read_only_token.as_ref(),
            Self::Chat => config.http.chat_token.as_ref(),
            Self::Companion => config.companion.token.as_ref(),
        }
    }
}

/// Generates a token if there is none, or in place of a weak one.
pub(super) fn load_or_create(config: &Config) -> Result<Secret, TokenError> {
    let [unclaimed, replaced] = [UNCLAIMED_FILE, REPLACED_FILE].map(|name| config.data_dir.join(name));
    let is_weak_configured = config.weak_tokens.contains(&"http.token");
    if !is_weak_configured && (config.http.token.is_some() || !unclaimed.exists()) {
        let _ = std::fs::remove_file(&replaced);
    }
    let replaces_weak = match load(config) {
        Err(TokenError { cause, .. }) if cause.kind() == io::ErrorKind::NotFound => is_weak_configured,
        // The stored token is one that the weak one had replaced, so it must not come back.
        _ if is_weak_configured && !replaced.exists() => true,
        Ok(token) if token.is_guessable() => true,
        existing => return existing,
    };
    let file = config.data_dir.join(TOKEN_FILE);
    let mark = |marker: &Path| {
        disk::write_private(marker, b"").map(drop).map_err(|cause| TokenError { file: file.clone(), cause })
    };
    // In this order, no power cut leaves a token that nobody can learn.
    mark(&unclaimed)?;
    let token = generate();
    save(config, &token)?;
    if replaces_weak {
        mark(&replaced)?;
    }
    tracing::info!("made a token for the API, and kept it in {}", file.display());
    Ok(token)
}

/// Says which tokens open nothing because they could be guessed, until their owner has dealt with them.
pub fn status(config: &Config) -> Option<AccessStatus> {
    let has = |name| config.data_dir.join(name).exists();
    let awaits_pairing = has(REPLACED_FILE) && has(UNCLAIMED_FILE);
    let keys = Vec::from_iter(config.weak_tokens.iter().map(|key| format!("`{key}`"))).join(" and ");
    let (weak, cure) = match (keys.is_empty(), awaits_pairing) {
        (true, false) => return None,
        (true, true) => ("the stored token", format!("{PAIR_AGAIN}.")),
        (false, true) => {
            (&*keys, format!("{PAIR_AGAIN}. Then remove the setting, or change it: {TOKEN_RULE}."))
        }
        (false, false) => (&*keys, format!("Remove the setting, or change it: {TOKEN_RULE}.")),
    };
    let error = format!("{weak} could be guessed, and so opens nothing");
    Some(AccessStatus { state: AccessState::WeakToken, error, cure })
}

pub fn load(config: &Config) -> Result<Secret, TokenError> {
    let file = config.data_dir.join(TOKEN_FILE);
    config.http.token.clone().map_or_else(|| read(&file).map_err(|cause| TokenError { file, cause }), Ok)
}

pub(super) fn save(config: &Config, token: &Secret) -> Result<(), TokenError> {
    let file = config.data_dir.join(TOKEN_FILE);
    let written = disk::write_private(&file, format!("{}\n", token.expose()).as_bytes());
    written.map(drop).map_err(|cause| TokenError { file, cause })
}

pub(super) fn generate() -> Secret {
    Secret::new(hex::encode(random_bytes::<24>()))
}

pub(super) fn random_bytes<const BYTES: usize>() -> [u8; BYTES] {
    let mut bytes = [0; BYTES];
    getrandom::fill(&mut bytes).expect("Linux waits for entropy rather than fail");
    bytes
}

fn read(file: &Path) -> io::Result<Secret> {
    let bytes = std::fs::read(file)?;
    let text = decode(&bytes, Some(UTF_8));
    let token = text.trim();
    if token.is_empty() || !token.bytes().all(|byte| byte.is_ascii_graphic()) {
        return Err(io::Error::other("it must be one word of ASCII; delete the file to have a new one made"));
    }
    Ok(Secret::new(token))
}

/// Fails if a token with fewer rights is the same as the owner's.
pub fn check_distinct(config: &Config) -> Result<(), SettingsError> {
    let Ok(owner) = load(config) else { return Ok(()) };
    let is_shared = |it: &ScopedToken| it.in_config(config).is_some_and(|it| it.expose() == owner.expose());
    match ScopedToken::ALL.into_iter().find(is_shared).map(ScopedToken::key) {
        Some(key) => Err(SettingsError::Invalid(format!("`{key}` must differ from the owner's token"))),
        None => Ok(()),
    }
}
