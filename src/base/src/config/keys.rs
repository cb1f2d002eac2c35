//! Reads a section's keys as typed values, and collects a diagnostic for each bad one.
//!
//! A bad value reads as absent, so sections need no error handling and one run reports all errors.

use std::any::TypeId;
use std::fmt::Display;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::time::Duration;

use super::Secret;
use super::error::{ConfigError, Diagnostic, ValueOrigin};
use super::setting::{Setting, SettingKind};
use super::tree::{ConfigNode, Table, Value};
use crate::spelling;

/// The keys of one section that have not been taken yet.
pub struct Keys<'a> {
    /// The section's dotted name, which is empty at the top level.
    section: String,
    /// The dotted name with the position of a repeated section.
    path: String,
    /// The place where the section was written, or `None` if no layer mentions it.
    origin: Option<ValueOrigin>,
    table: Table,
    state: &'a mut ReadState,
}

#[derive(Default)]
struct ReadState {
    /// Every section and key that was asked for.
    known: Vec<(String, &'static str)>,
    unknown: Vec<(String, String, ValueOrigin)>,
    diagnostics: Vec<Diagnostic>,
    settings: Vec<Setting>,
}

/// Reads a whole tree with `read`, which must take every key in it. Also lists the keys that it asked for.
pub fn read_all<T>(
    table: Table,
    read: impl FnOnce(&mut Keys) -> T,
) -> Result<(T, Vec<Setting>), ConfigError> {
    let mut state = ReadState::default();
    let root = Keys { section: String::new(), path: String::new(), origin: None, table, state: &mut state };
    let value = root.read(read);
    let unknown = state
        .unknown
        .iter()
        .map(|(section, key, origin)| origin.diagnostic(state.explain_unknown(section, key)));
    let mut diagnostics: Vec<_> = unknown.collect();
    diagnostics.append(&mut state.diagnostics);
    if diagnostics.is_empty() { Ok((value, state.settings)) } else { Err(ConfigError::Invalid(diagnostics)) }
}

/// Makes a path absolute: `~` is the home directory, and a relative path starts from `folder`.
pub fn resolve_path(path: &Path, folder: &Path) -> PathBuf {
    let path = match (path.strip_prefix("~"), std::env::home_dir()) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => folder.join(path),
    };
    std::path::absolute(&path).unwrap_or(path)
}

impl Keys<'_> {
    /// Reads a string through `convert`, whose error must continue a sentence that starts with the key.
    pub fn text<T>(
        &mut self,
        key: &'static str,
        convert: impl FnOnce(&str, &ValueOrigin) -> Result<T, String>,
    ) -> Option<T> {
        self.convert(key, |node| match &node.value {
            Value::Text(text) if text.trim().is_empty() => {
                Err("is empty; give it a value or leave it out".into())
            }
            Value::Text(text) => convert(text.trim(), &node.origin),
            _ => Err("must be text, in quotes".into()),
        })
    }

    pub fn string(&mut self, key: &'static str) -> Option<String> {
        self.text(key, |text, _| Ok(text.into()))
    }

    /// Reads a list of strings. An environment variable separates them with commas.
    pub fn strings(&mut self, key: &'static str) -> Option<Vec<String>> {
        let item = |node: &ConfigNode| match &node.value {
            Value::Text(text) if !text.trim().is_empty() => Some(text.trim().to_owned()),
            _ => None,
        };
        let texts = self.convert(key, |node| {
            let texts = match (&node.value, &node.origin) {
                (Value::List(items), _) => items.iter().map(item).collect(),
                (Value::Text(text), ValueOrigin::Variable(_)) => {
                    Some(text.split(',').map(str::trim).filter(|it| !it.is_empty()).map(Into::into).collect())
                }
                _ => None,
            };
            texts
                .ok_or_else(|| r#"must be a list of texts that are not empty, such as ["one", "two"]"#.into())
        });
        self.last_setting().set_kind(SettingKind::Texts);
        texts
    }

    pub fn parsed<T: FromStr<Err = String> + 'static>(&mut self, key: &'static str) -> Option<T> {
        let value = self.text(key, |text, _| text.parse());
        if TypeId::of::<T>() == TypeId::of::<Secret>() {
            self.mark_secret();
        }
        value
    }

    /// Hides the value of the key that was just read. A [`Secret`] is hidden automatically.
    pub fn mark_secret(&mut self) {
        self.last_setting().set_kind(SettingKind::Secret);
    }

    pub fn path(&mut self, key: &'static str) -> Option<PathBuf> {
        self.text(key, |text, origin| Ok(resolve_path(Path::new(text), origin.base_dir())))
    }

    pub fn choice<T: Clone>(&mut self, key: &'static str, choices: &[(&str, T)]) -> Option<T> {
        let chosen = self.convert(key, |node| spelling::choose(scalar(node), choices));
        match &choices.iter().map(|(name, _)| name.to_string()).collect::<Vec<_>>()[..] {
            [yes, no] if yes == "true" && no == "false" => {
                _ = self.last_setting().set_kind(SettingKind::Flag)
            }
            names => self.last_setting().set_kind(SettingKind::Choice).choices = names.into(),
        }
        chosen
    }

    pub fn flag(&mut self, key: &'static str) -> Option<bool> {
        self.choice(key, &[("true", true), ("false", false)])
    }

    pub fn number<T: FromStr + PartialOrd + Display>(
        &mut self,
        key: &'static str,
        range: RangeInclusive<T>,
    ) -> Option<T> {
        let number = self.convert(key, |node| {
            let number = scalar(node).parse().ok().filter(|number| range.contains(number));
            number.ok_or_else(|| format!("must be a whole number from {} to {}", range.start(), range.end()))
        });
        let setting = self.last_setting().set_kind(SettingKind::Number);
        [setting.min, setting.max] = [range.start(), range.end()].map(|bound| bound.to_string().parse().ok());
        number
    }

    pub fn seconds(&mut self, key: &'static str, range: RangeInclusive<u64>) -> Option<Duration> {
        self.number(key, range).map(Duration::from_secs)
    }

    /// Reads `[key]`. An absent section is read as an empty one, which gives its defaults.
    pub fn section<T>(&mut self, key: &'static str, read: impl FnOnce(&mut Keys) -> T) -> T {
        let node = self.take(key);
        self.enter(key, None, node).read(read)
    }

    /// Reads each `[[key]]`, or one empty section if there is none.
    pub fn each_section(&mut self, key: &'static str, mut read: impl FnMut(&mut Keys)) {
        let mut items = self.take(key).into_iter().flat_map(ConfigNode::into_items);
        self.enter(key, Some(0), items.next()).read(&mut read);
        items
            .zip(1..)
            .for_each(|(item, position)| self.enter(key, Some(position), Some(item)).read(&mut read));
    }

    /// Rejects a section that has other keys but not this one.
    pub fn require(&mut self, key: &str) {
        if !self.table.is_empty() && !self.table.contains_key(key) {
            self.reject(&format!("needs `{key}`"));
        }
    }

    /// Records a diagnostic for the section as a whole.
    pub fn reject(&mut self, why: &str) {
        let diagnostic =
            self.origin.as_ref().map(|origin| origin.diagnostic(format!("[{}] {why}", self.section)));
        self.state.diagnostics.extend(diagnostic);
    }

    fn take(&mut self, key: &'static str) -> Option<ConfigNode> {
        let known = (self.section.clone(), key);
        if !self.state.known.contains(&known) {
            self.state.known.push(known);
        }
        self.table.remove(key)
    }

    fn convert<T>(
        &mut self,
        key: &'static str,
        convert: impl FnOnce(&ConfigNode) -> Result<T, String>,
    ) -> Option<T> {
        let node = self.take(key);
        self.state.settings.push(Setting::new(dotted(&self.path, key), node.as_ref()));
        let node = node?;
        let note = |why| {
            self.state
                .diagnostics
                .push(node.origin.diagnostic(format!("`{}` {why}", dotted(&self.section, key))))
        };
        convert(&node).map_err(note).ok()
    }

    fn last_setting(&mut self) -> &mut Setting {
        self.state.settings.last_mut().expect("a key has just been read")
    }

    fn enter(&mut self, key: &str, position: Option<usize>, node: Option<ConfigNode>) -> Keys<'_> {
        let section = dotted(&self.section, key);
        let mut path = dotted(&self.path, key);
        path.extend(position.map(|position| format!(".{position}")));
        let (origin, table) = match node {
            Some(ConfigNode { value: Value::Table(table), origin }) => (Some(origin), table),
            Some(ConfigNode { origin, .. }) => {
                let why = format!("`{section}` is a section: write [{section}] once, with its keys below it");
                self.state.diagnostics.push(origin.diagnostic(why));
                (None, Table::new())
            }
            None => (None, Table::new()),
        };
        Keys { section, path, origin, table, state: self.state }
    }

    fn read<T>(mut self, read: impl FnOnce(&mut Keys) -> T) -> T {
        let value = read(&mut self);
        let left = self.table.into_iter().map(|(key, node)| (self.section.clone(), key, node.origin));
        self.state.unknown.extend(left);
        value
    }
}

impl ReadState {
    /// Describes an unknown key, and suggests the right spelling, the right section, or the valid keys.
    fn explain_unknown(&self, section: &str, key: &str) -> String {
        let siblings: Vec<_> =
            self.known.iter().filter(|(parent, _)| parent == section).map(|(_, key)| *key).collect();
        let sections =
            self.known.iter().filter(|(_, known)| *known == key).map(|(parent, _)| match parent.as_str() {
                "" => "at the top, before any section".into(),
                parent => format!("under [{parent}]"),
            });
        let sections: Vec<String> = sections.collect();
        let fix = match spelling::nearest(key, siblings.iter().copied()) {
            Some(meant) => format!("did you mean `{meant}`?"),
            None if !sections.is_empty() => format!("it belongs {}", sections.join(" or ")),
            None => format!("the keys here are {}", siblings.join(", ")),
        };
        format!("unknown key `{}`; {fix}", dotted(section, key).escape_debug())
    }
}

/// Returns a value's text, quoted or not, since a variable cannot tell `60` from `"60"`.
fn scalar(node: &ConfigNode) -> &str {
    match &node.value {
        Value::Text(text) | Value::Unquoted(text) => text.trim(),
        Value::List(_) | Value::Table(_) => "",
    }
}

fn dotted(section: &str, key: &str) -> String {
    if section.is_empty() { key.into() } else { format!("{section}.{key}") }
}
