//! The one writer of `settings.toml`.
//!
//! A change is validated by loading every layer with a draft of the file, so what is written always loads.

use std::collections::BTreeSet;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::Value;
use toml_edit::DocumentMut;

use super::edit::{self, Edit};
use super::load::{Environment, LoadedConfig};
use super::{Config, ConfigError, Flags, SETTINGS_FILE, Setting, SettingsError, TOKEN_RULE, text_file};
use crate::disk;

/// A handle for reading and changing the configuration. Clones share it.
#[derive(Clone)]
pub struct Settings(Arc<Inner>);

struct Inner {
    environment: Environment,
    file: Option<PathBuf>,
    flags: Flags,
    at_start: Vec<Setting>,
    latest: Mutex<Arc<LoadedConfig>>,
    subscribers: Mutex<Vec<Arc<Subscriber>>>,
}

struct Subscriber {
    keys: &'static [&'static str],
    apply: Box<dyn Fn(&Config) + Send + Sync>,
}

impl Settings {
    /// Reads every layer. `file` must exist if it is named; the default one need not.
    pub fn load(file: Option<&Path>, flags: Flags) -> Result<Self, ConfigError> {
        Self::load_in(Environment::current(), file, flags)
    }

    pub(super) fn load_in(
        environment: Environment,
        file: Option<&Path>,
        flags: Flags,
    ) -> Result<Self, ConfigError> {
        let loaded = environment.load(file, &flags, None)?;
        Ok(Self(Arc::new(Inner {
            environment,
            file: file.map(Path::to_owned),
            flags,
            at_start: loaded.keys.clone(),
            latest: Mutex::new(Arc::new(loaded)),
            subscribers: Mutex::default(),
        })))
    }

    /// Returns the configuration as of the last change.
    pub fn config(&self) -> Config {
        self.latest().config.clone()
    }

    /// Lists every key that can be set in `settings.toml`.
    pub fn all(&self) -> Vec<Setting> {
        let mut all = self.latest().keys.clone();
        all.retain(|setting| setting.key != "data_dir");
        all.iter_mut().for_each(|setting| setting.needs_restart = !self.has_subscriber(setting));
        all
    }

    /// Returns the keys that have changed since the start and have no subscriber.
    pub fn awaiting_restart(&self) -> BTreeSet<String> {
        let latest = self.latest();
        let changed = differences(&self.0.at_start, &latest.keys);
        changed.filter(|setting| !self.has_subscriber(setting)).map(|setting| setting.key.clone()).collect()
    }

    /// Returns the variable or flag that sets this key, whatever the settings say.
    pub fn overridden_by(&self, key: &str) -> Option<String> {
        let key = edit::with_position(key);
        self.latest().keys.iter().find(|setting| setting.key == key)?.overridden_by.clone()
    }

    /// Subscribes to keys or whole sections, which then need no restart. `apply` is called when one of them
    /// has changed, before that change returns. It may block, but must not make another change.
    pub fn subscribe(&self, keys: &'static [&'static str], apply: impl Fn(&Config) + Send + Sync + 'static) {
        self.0.subscribers.lock().push(Arc::new(Subscriber { keys, apply: Box::new(apply) }));
    }

    /// Calls `notify` after each change, as [`Self::subscribe`] does. It spares no key its restart.
    pub fn observe(&self, notify: impl Fn() + Send + Sync + 'static) {
        self.subscribe(&[], move |_| notify());
    }

    /// Sets dotted keys and removes those whose value is null, all in one atomic change.
    pub async fn change<K: AsRef<str>>(
        &self,
        changes: impl IntoIterator<Item = (K, Value)>,
    ) -> Result<Config, SettingsError> {
        self.change_if(changes, |_| Ok(())).await
    }

    /// Works like [`change`](Self::change), but `check` may reject the result before it is written.
    pub async fn change_if<K: AsRef<str>>(
        &self,
        changes: impl IntoIterator<Item = (K, Value)>,
        check: impl FnOnce(&Config) -> Result<(), SettingsError> + Send + 'static,
    ) -> Result<Config, SettingsError> {
        self.with_edits(changes, |this, edits| this.write(edits, check)).await
    }

    /// Returns what [`change`](Self::change) would, without writing anything.
    pub async fn preview<K: AsRef<str>>(
        &self,
        changes: impl IntoIterator<Item = (K, Value)>,
    ) -> Result<Config, SettingsError> {
        self.with_edits(changes, |this, edits| Ok(this.draft(edits)?.1.config)).await
    }

    async fn with_edits<K: AsRef<str>>(
        &self,
        changes: impl IntoIterator<Item = (K, Value)>,
        work: impl FnOnce(&Self, Vec<Edit>) -> Result<Config, SettingsError> + Send + 'static,
    ) -> Result<Config, SettingsError> {
        let mut edits = Vec::new();
        for (key, value) in changes {
            Edit::flatten(key.as_ref(), value, &mut edits)?;
        }
        let this = self.clone();
        let done = tokio::task::spawn_blocking(move || work(&this, edits)).await;
        done.map_err(|crash| self.unwritable(crash.into()))?
    }

    /// Returns the file's text after these edits, and the configuration that it loads as.
    fn draft(&self, edits: Vec<Edit>) -> Result<(String, LoadedConfig), SettingsError> {
        let known = self.latest();
        let mut draft = self.document()?;
        let set_keys = Vec::from_iter(edits.iter().filter(|it| it.value.is_some()).map(|it| it.key.clone()));
        for edit in edits {
            if let (Some(by), Some(_)) = (self.overridden_by(&edit.key), &edit.value) {
                return Err(SettingsError::Overridden { key: edit.key, by });
            }
            if edit.value.is_none() && !known.keys.iter().any(|setting| setting.is_under(&edit.key)) {
                return Err(SettingsError::Invalid(format!("there is no key `{}` to remove", edit.key)));
            }
            edit.apply(&mut draft);
        }
        let draft = draft.to_string();
        let loaded = self.load_draft(&draft)?;
        if let Some(key) = set_keys.iter().find(|key| loaded.config.weak_tokens.contains(&key.as_str())) {
            return Err(SettingsError::Invalid(format!("`{key}` could be guessed: {TOKEN_RULE}")));
        }
        // Settings that ask for too much already must not stand in the way of other changes.
        let plan = loaded.config.memory_plan();
        match plan.misfit().filter(|_| plan.missing_bytes > known.config.memory_plan().missing_bytes) {
            Some(misfit) => Err(SettingsError::Invalid(misfit)),
            None => Ok((draft, loaded)),
        }
    }

    pub(super) fn document(&self) -> Result<DocumentMut, SettingsError> {
        let path = self.path();
        text_file::read_optional(&path).map_err(SettingsError::Unusable)?.parse().map_err(|_| {
            SettingsError::Invalid(format!("{} is not valid TOML; correct or delete it", path.display()))
        })
    }

    fn write(
        &self,
        edits: Vec<Edit>,
        check: impl FnOnce(&Config) -> Result<(), SettingsError>,
    ) -> Result<Config, SettingsError> {
        let _lock = self.lock_folder().map_err(|cause| self.unwritable(cause))?;
        let (text, loaded) = self.draft(edits)?;
        check(&loaded.config)?;
        disk::write_private(&self.path(), text.as_bytes()).map_err(|cause| self.unwritable(cause))?;

        let before = self.latest();
        let loaded = Arc::new(loaded);
        *self.0.latest.lock() = Arc::clone(&loaded);
        let subscribers = self.0.subscribers.lock().clone();
        for subscriber in subscribers {
            let is_wanted = |setting| subscriber.keys.is_empty() || subscriber.covers(setting);
            if differences(&before.keys, &loaded.keys).any(is_wanted) {
                (subscriber.apply)(&loaded.config);
            }
        }
        Ok(loaded.config.clone())
    }

    /// Loads every layer, with `draft` as the whole of `settings.toml`.
    pub(super) fn load_draft(&self, draft: &str) -> Result<LoadedConfig, SettingsError> {
        let loaded = self.0.environment.load(self.0.file.as_deref(), &self.0.flags, Some(draft));
        loaded.map_err(|error| SettingsError::Invalid(error.describe_for_draft(&self.path())))
    }

    /// Locks the data folder against writers in other threads and other processes.
    fn lock_folder(&self) -> io::Result<File> {
        let path = &self.latest().config.data_dir;
        disk::create_private_dir(path)?;
        let folder = File::open(path)?;
        folder.lock().map(|()| folder)
    }

    pub(super) fn latest(&self) -> Arc<LoadedConfig> {
        self.0.latest.lock().clone()
    }

    fn path(&self) -> PathBuf {
        self.latest().config.data_dir.join(SETTINGS_FILE)
    }

    fn unwritable(&self, cause: io::Error) -> SettingsError {
        SettingsError::Unwritable { path: self.path(), cause }
    }

    fn has_subscriber(&self, setting: &Setting) -> bool {
        self.0.subscribers.lock().iter().any(|subscriber| subscriber.covers(setting))
    }
}

impl Subscriber {
    fn covers(&self, setting: &Setting) -> bool {
        self.keys.iter().any(|key| setting.is_under(key))
    }
}

fn differences<'a>(old: &'a [Setting], new: &'a [Setting]) -> impl Iterator<Item = &'a Setting> {
    let gone = old.iter().filter(|setting| !setting.is_unchanged_in(new));
    gone.chain(new.iter().filter(|setting| !setting.is_unchanged_in(old)))
}
