//! Loads the layers in ascending precedence: defaults, the file, `settings.toml`, variables, flags.

use std::ffi::OsString;
use std::net::SocketAddr;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::tree::{self, Table};
use super::{Config, ConfigError, SETTINGS_FILE, ScreenSource, Secret, Setting, keys, text_file};

const SYSTEM_FILE: &str = "/etc/afterimage/config.toml";
const SYSTEM_DATA_DIR: &str = "/var/lib/afterimage";

/// The values that the command line overrides.
#[derive(Debug, Default)]
pub struct Flags {
    /// The source of the first screen.
    pub source: Option<ScreenSource>,
    pub listen: Option<SocketAddr>,
    pub data_dir: Option<PathBuf>,
    pub token: Option<Secret>,
}

pub(super) struct LoadedConfig {
    pub config: Config,
    pub keys: Vec<Setting>,
}

/// The inputs that loading takes from the system, which tests replace.
pub(super) struct Environment {
    pub system_file: PathBuf,
    pub system_data_dir: PathBuf,
    pub uid: u32,
    pub home: Option<PathBuf>,
    pub variables: Vec<(OsString, OsString)>,
}

impl Environment {
    pub fn current() -> Self {
        Self {
            system_file: SYSTEM_FILE.into(),
            system_data_dir: SYSTEM_DATA_DIR.into(),
            uid: nix::unistd::geteuid().as_raw(),
            home: std::env::home_dir(),
            variables: std::env::vars_os().collect(),
        }
    }

    /// Loads every layer. A `draft` takes the place of `settings.toml`.
    pub fn load(
        &self,
        file: Option<&Path>,
        flags: &Flags,
        draft: Option<&str>,
    ) -> Result<LoadedConfig, ConfigError> {
        let here = Path::new("");
        let mut layers = match file {
            Some(path) => tree::from_toml(path, &text_file::read(path)?)?,
            None => optional_layer(&self.system_file)?,
        };
        let variables = tree::from_variables(&self.variables)?;

        // The settings live in the data folder, so `data_dir` is resolved first.
        let (named, _) = keys::read_all(data_dir_layer([&variables, &layers]), Config::read_data_dir)?;
        let data_dir = flags.data_dir.as_ref().map(|path| keys::resolve_path(path, here)).or(named);
        let data_dir = data_dir.or_else(|| self.default_data_dir()).ok_or(ConfigError::NoDataDir)?;
        let path = data_dir.join(SETTINGS_FILE);
        let settings = match draft {
            Some(draft) => tree::from_toml(&path, &text_file::decode(&path, draft.as_bytes())?)?,
            None => optional_layer(&path)?,
        };
        if let Some(node) = settings.get("data_dir") {
            return Err(node
                .origin
                .diagnostic("`data_dir` cannot be set from inside the data folder")
                .into());
        }

        tree::merge(&mut layers, settings);
        tree::merge(&mut layers, variables);
        let (config, keys) = keys::read_all(layers, |keys| Config::read(keys, data_dir))?;
        Ok(LoadedConfig { config, keys }.with_flags(flags).without_weak_tokens())
    }

    /// Returns the installed service's folder for its user and for root, and a personal one for anyone else.
    fn default_data_dir(&self) -> Option<PathBuf> {
        let installed = self.system_data_dir.metadata();
        if installed.is_ok_and(|folder| self.uid == 0 || folder.uid() == self.uid) {
            return Some(self.system_data_dir.clone());
        }
        let state = self.variables.iter().find(|(name, _)| name == "XDG_STATE_HOME");
        let state = state.map(|(_, path)| PathBuf::from(path)).filter(|path| path.is_absolute());
        Some(state.or_else(|| Some(self.home.as_ref()?.join(".local/state")))?.join("afterimage"))
    }
}

impl LoadedConfig {
    fn with_flags(mut self, flags: &Flags) -> Self {
        let mut note = |key: &str, flag: &str, value: String| {
            if let Some(setting) = self.keys.iter_mut().find(|setting| setting.key == key) {
                setting.override_with(flag, value);
            }
        };
        if let Some(listen) = flags.listen {
            note("http.listen", "--listen", listen.to_string());
            self.config.http.listen = listen;
        }
        if let Some(token) = &flags.token {
            note("http.token", "--token or AFTERIMAGE_TOKEN", token.expose().into());
            self.config.http.token = Some(token.clone());
        }
        if let (Some(source), Some(first)) = (&flags.source, self.config.screens.first_mut()) {
            note("screen.0.source", "--source", source.to_string());
            first.source = source.clone().resolved(Path::new(""));
        }
        self
    }

    /// A weak token is no error here, because a box that has one must start, so that it can be paired again.
    fn without_weak_tokens(mut self) -> Self {
        let Config { http, companion, weak_tokens, .. } = &mut self.config;
        for (key, token) in [
            ("http.token", &mut http.token),
            ("http.read_only_token", &mut http.read_only_token),
            ("http.chat_token", &mut http.chat_token),
            ("companion.token", &mut companion.token),
        ] {
            weak_tokens.extend(token.take_if(|token| token.is_guessable()).map(|_| key));
        }
        self
    }
}

fn optional_layer(path: &Path) -> Result<Table, ConfigError> {
    Ok(tree::from_toml(path, &text_file::read_optional(path)?)?)
}

/// Returns a tree with only `data_dir`, from the first of these layers that has it.
fn data_dir_layer(layers: [&Table; 2]) -> Table {
    let found = layers.into_iter().find_map(|layer| layer.get_key_value("data_dir"));
    found.map(|(key, node)| (key.clone(), node.clone())).into_iter().collect()
}
