//! Reads a section's keys as typed values, and collects a diagnostic for each bad one.
//!
//! A bad value reads as absent, so sections need no error handling and one run reports all errors.
//! Each key is read with its default and its help, which the console and the manual both show.

use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::time::Duration;

use super::error::{ConfigError, ValueError};
use super::origin::{Diagnostic, ValueOrigin};
use super::setting::{Key, Setting, SettingKind};
use super::tree::{ConfigNode, Table, Value};
use super::{Secret, SecretUrl};
use crate::spelling;

pub const BOOLEANS: &[(&str, bool)] = &[("true", true), ("false", false)];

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

/// Returns what `read` makes of a section without keys.
pub fn defaults<T>(read: impl FnOnce(&mut Keys) -> T) -> T {
    read_all(Table::new(), read).expect("only a written value can be wrong").0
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
    pub fn text<T>(
        &mut self,
        key: &'static str,
        help: &str,
        convert: impl FnOnce(&str, &ValueOrigin) -> Result<T, ValueError>,
    ) -> Key<'_, T> {
        self.convert(key, help, |node| match &node.value {
            Value::Text(text) if text.trim().is_empty() => {
                Err("is empty; give it a value or leave it out".into())
            }
            Value::Text(text) => convert(text.trim(), &node.origin),
            _ => Err("must be text, in quotes".into()),
        })
    }

    pub fn string(&mut self, key: &'static str, help: &str) -> Key<'_, String> {
        self.text(key, help, |text, _| Ok(text.into()))
    }

    /// Reads a list of strings. An environment variable separates them with commas.
    pub fn strings(&mut self, key: &'static str, help: &str) -> Key<'_, Vec<String>> {
        let item = |node: &ConfigNode| match &node.value {
            Value::Text(text) if !text.trim().is_empty() => Some(text.trim().to_owned()),
            _ => None,
        };
        let texts = self.convert(key, help, |node| {
            let texts = match (&node.value, &node.origin) {
                (Value::List(items), _) => items.iter().map(item).collect(),
                (Value::Text(text), ValueOrigin::Variable(_)) => {
                    Some(text.split(',').map(str::trim).filter(|it| !it.is_empty()).map(Into::into).collect())
                }
                _ => None,
            };
            texts.ok_or(r#"must be a list of texts that are not empty, such as ["one", "two"]"#.into())
        });
        texts.of_kind(SettingKind::Texts)
    }

    pub fn parsed<T: FromStr<Err = ValueError>>(&mut self, key: &'static str, help: &str) -> Key<'_, T> {
        self.text(key, help, |text, _| text.parse())
    }

    pub fn secret(&mut self, key: &'static str, help: &str) -> Key<'_, Secret> {
        self.parsed(key, help).of_kind(SettingKind::Secret)
    }

    pub fn secret_url(&mut self, key: &'static str, help: &str) -> Key<'_, SecretUrl> {
        self.parsed(key, help).of_kind(SettingKind::Secret)
    }

    pub fn path(&mut self, key: &'static str, help: &str) -> Key<'_, PathBuf> {
        self.text(key, help, |text, origin| Ok(resolve_path(Path::new(text), origin.base_dir())))
    }

    /// Reads one of the names in `choices`, in any letter case.
    pub fn one_of<T: Copy>(&mut self, key: &'static str, choices: &[(&str, T)], help: &str) -> Key<'_, T> {
        let names: Vec<String> = choices.iter().map(|&(name, _)| name.into()).collect();
        let chosen = self.convert(key, help, |node| {
            find_choice(choices, scalar(node)).ok_or_else(|| ValueError::UnknownChoice {
                choices: names.clone(),
                hint: spelling::suggestion(scalar(node), names.iter().map(String::as_str)),
            })
        });
        if names == ["true", "false"] {
            return chosen.of_kind(SettingKind::Flag);
        }
        chosen.setting.choices = names;
        chosen.of_kind(SettingKind::Choice)
    }

    pub fn choice<T: Copy>(
        &mut self,
        key: &'static str,
        choices: &[(&str, T)],
        default: &str,
        help: &str,
    ) -> T {
        let chosen = self.one_of(key, choices, help).default_is(&format!("`\"{default}\"`"));
        chosen.or(find_choice(choices, default)).expect("the default is one of the choices")
    }

    pub fn flag(&mut self, key: &'static str, default: bool, help: &str) -> bool {
        self.one_of(key, BOOLEANS, help).default_is(&format!("`{default}`")).unwrap_or(default)
    }

    pub fn number<T: TryFrom<i64>>(
        &mut self,
        key: &'static str,
        range: RangeInclusive<i64>,
        default: i64,
        help: &str,
    ) -> T {
        let number = self.optional_number(key, range, help).default_is(&format!("`{default}`"));
        number.or(T::try_from(default).ok()).expect("the default fits the type")
    }

    pub fn optional_number<T: TryFrom<i64>>(
        &mut self,
        key: &'static str,
        range: RangeInclusive<i64>,
        help: &str,
    ) -> Key<'_, T> {
        let (min, max) = range.clone().into_inner();
        let number = self.convert(key, &format!("{help} The range is {min} to {max}."), |node| {
            let number = scalar(node).parse().ok().filter(|number| range.contains(number));
            number.and_then(|it| T::try_from(it).ok()).ok_or(ValueError::OutOfRange { min, max })
        });
        number.setting.min = Some(min as f64);
        number.setting.max = Some(max as f64);
        number.of_kind(SettingKind::Number)
    }

    pub fn decimal(
        &mut self,
        key: &'static str,
        range: RangeInclusive<i32>,
        default: f64,
        help: &str,
    ) -> f64 {
        let (min, max) = range.into_inner();
        let number = self.convert(key, &format!("{help} The range is {min} to {max}."), |node| {
            let number = scalar(node).parse().ok();
            number
                .filter(|number| (min.into()..=max.into()).contains(number))
                .ok_or(ValueError::NoDecimalInRange { min, max })
        });
        number.setting.min = Some(min.into());
        number.setting.max = Some(max.into());
        number.of_kind(SettingKind::Number).default_is(&format!("`{default}`")).unwrap_or(default)
    }

    pub fn seconds(
        &mut self,
        key: &'static str,
        range: RangeInclusive<i64>,
        default: i64,
        help: &str,
    ) -> Duration {
        Duration::from_secs(self.number(key, range, default, help))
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
        help: &str,
        convert: impl FnOnce(&ConfigNode) -> Result<T, ValueError>,
    ) -> Key<'_, T> {
        let node = self.take(key);
        let ReadState { settings, diagnostics, .. } = &mut *self.state;
        settings.push(Setting::new(dotted(&self.path, key), help, node.as_ref()));
        let value = node.and_then(|node| {
            let diagnostic = |why| node.origin.diagnostic(format!("`{}` {why}", dotted(&self.section, key)));
            convert(&node).map_err(|why| diagnostics.push(diagnostic(why))).ok()
        });
        Key { value, setting: settings.last_mut().expect("one has just been added") }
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

fn find_choice<T: Copy>(choices: &[(&str, T)], typed: &str) -> Option<T> {
    choices.iter().find(|(name, _)| name.eq_ignore_ascii_case(typed)).map(|&(_, value)| value)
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
