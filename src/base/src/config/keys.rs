//! Hands a section its keys as typed values, and notes every mistake on the way.
//!
//! A bad value reads as absent, so sections need no error handling and one run reports all mistakes.

use std::any::TypeId;
use std::fmt::Display;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::time::Duration;

use super::Secret;
use super::error::{ConfigError, Mistake, Origin};
use super::setting::{Kind, Setting};
use super::tree::{Entry, Table, Value};
use crate::spelling;

/// The keys of one section that have not been taken yet.
pub struct Keys<'a> {
    /// The section's dotted name; empty at the top level.
    section: String,
    /// The same, with its position if it repeats.
    path: String,
    /// `None` if no layer mentions the section.
    origin: Option<Origin>,
    table: Table,
    findings: &'a mut Findings,
}

#[derive(Default)]
struct Findings {
    /// Every section and key that was asked for.
    known: Vec<(String, &'static str)>,
    unknown: Vec<(String, String, Origin)>,
    mistakes: Vec<Mistake>,
    settings: Vec<Setting>,
}

/// Reads a whole tree with `read`, which must take every key in it. Also lists the keys that it asked for.
pub fn read_all<T>(
    table: Table,
    read: impl FnOnce(&mut Keys) -> T,
) -> Result<(T, Vec<Setting>), ConfigError> {
    let mut findings = Findings::default();
    let (section, path) = Default::default();
    let value = Keys { section, path, origin: None, table, findings: &mut findings }.read(read);
    let unknown =
        findings.unknown.iter().map(|(section, key, origin)| origin.mistake(findings.explain(section, key)));
    let mut mistakes: Vec<_> = unknown.collect();
    mistakes.append(&mut findings.mistakes);
    if mistakes.is_empty() { Ok((value, findings.settings)) } else { Err(ConfigError::Invalid(mistakes)) }
}

/// Makes a path absolute: `~` is the home directory, and a relative path starts from `folder`.
pub fn anchor(path: &Path, folder: &Path) -> PathBuf {
    let path = match (path.strip_prefix("~"), std::env::home_dir()) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => folder.join(path),
    };
    std::path::absolute(&path).unwrap_or(path)
}

impl Keys<'_> {
    /// A string, as `convert` understands it. Its error continues a sentence that starts with the key.
    pub fn text<T>(
        &mut self,
        key: &'static str,
        convert: impl FnOnce(&str, &Origin) -> Result<T, String>,
    ) -> Option<T> {
        self.convert(key, |entry| match &entry.value {
            Value::Text(text) if text.trim().is_empty() => {
                Err("is empty; give it a value or leave it out".into())
            }
            Value::Text(text) => convert(text.trim(), &entry.origin),
            _ => Err("must be text, in quotes".into()),
        })
    }

    pub fn string(&mut self, key: &'static str) -> Option<String> {
        self.text(key, |text, _| Ok(text.into()))
    }

    /// A list of strings. A variable separates them with commas.
    pub fn texts(&mut self, key: &'static str) -> Option<Vec<String>> {
        let item = |entry: &Entry| match &entry.value {
            Value::Text(text) if !text.trim().is_empty() => Some(text.trim().to_owned()),
            _ => None,
        };
        let texts = self.convert(key, |entry| {
            let texts = match (&entry.value, &entry.origin) {
                (Value::List(items), _) => items.iter().map(item).collect(),
                (Value::Text(text), Origin::Variable(_)) => {
                    Some(text.split(',').map(str::trim).filter(|it| !it.is_empty()).map(Into::into).collect())
                }
                _ => None,
            };
            texts
                .ok_or_else(|| r#"must be a list of texts that are not empty, such as ["one", "two"]"#.into())
        });
        self.last().of_kind(Kind::Texts);
        texts
    }

    pub fn parsed<T: FromStr<Err = String> + 'static>(&mut self, key: &'static str) -> Option<T> {
        let value = self.text(key, |text, _| text.parse());
        if TypeId::of::<T>() == TypeId::of::<Secret>() {
            self.conceal();
        }
        value
    }

    /// Keeps the value that has just been read from being shown. A [`Secret`] never is.
    pub fn conceal(&mut self) {
        self.last().of_kind(Kind::Secret);
    }

    pub fn path(&mut self, key: &'static str) -> Option<PathBuf> {
        self.text(key, |text, origin| Ok(anchor(Path::new(text), origin.folder())))
    }

    pub fn choice<T: Clone>(&mut self, key: &'static str, choices: &[(&str, T)]) -> Option<T> {
        let chosen = self.convert(key, |entry| spelling::choose(scalar(entry), choices));
        match &choices.iter().map(|(name, _)| name.to_string()).collect::<Vec<_>>()[..] {
            [yes, no] if yes == "true" && no == "false" => _ = self.last().of_kind(Kind::Flag),
            names => self.last().of_kind(Kind::Choice).choices = names.into(),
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
        let number = self.convert(key, |entry| {
            let number = scalar(entry).parse().ok().filter(|number| range.contains(number));
            number.ok_or_else(|| format!("must be a whole number from {} to {}", range.start(), range.end()))
        });
        let setting = self.last().of_kind(Kind::Number);
        [setting.min, setting.max] = [range.start(), range.end()].map(|bound| bound.to_string().parse().ok());
        number
    }

    pub fn seconds(&mut self, key: &'static str, range: RangeInclusive<u64>) -> Option<Duration> {
        self.number(key, range).map(Duration::from_secs)
    }

    /// Reads `[key]`. An absent section is read as an empty one, which gives its defaults.
    pub fn section<T>(&mut self, key: &'static str, read: impl FnOnce(&mut Keys) -> T) -> T {
        let entry = self.take(key);
        self.enter(key, None, entry).read(read)
    }

    /// Reads each `[[key]]`, or one empty section if there is none.
    pub fn each_section(&mut self, key: &'static str, mut read: impl FnMut(&mut Keys)) {
        let mut items = self.take(key).into_iter().flat_map(Entry::into_items);
        self.enter(key, Some(0), items.next()).read(&mut read);
        items
            .zip(1..)
            .for_each(|(item, position)| self.enter(key, Some(position), Some(item)).read(&mut read));
    }

    /// Refuses a section that holds other keys but not this one.
    pub fn require(&mut self, key: &str) {
        if !self.table.is_empty() && !self.table.contains_key(key) {
            self.refuse(&format!("needs `{key}`"));
        }
    }

    /// Notes a mistake of the section as a whole.
    pub fn refuse(&mut self, why: &str) {
        let mistake = self.origin.as_ref().map(|origin| origin.mistake(format!("[{}] {why}", self.section)));
        self.findings.mistakes.extend(mistake);
    }

    fn take(&mut self, key: &'static str) -> Option<Entry> {
        let known = (self.section.clone(), key);
        if !self.findings.known.contains(&known) {
            self.findings.known.push(known);
        }
        self.table.remove(key)
    }

    fn convert<T>(
        &mut self,
        key: &'static str,
        convert: impl FnOnce(&Entry) -> Result<T, String>,
    ) -> Option<T> {
        let entry = self.take(key);
        self.findings.settings.push(Setting::new(dotted(&self.path, key), entry.as_ref()));
        let entry = entry?;
        let note = |why| {
            self.findings
                .mistakes
                .push(entry.origin.mistake(format!("`{}` {why}", dotted(&self.section, key))))
        };
        convert(&entry).map_err(note).ok()
    }

    fn last(&mut self) -> &mut Setting {
        self.findings.settings.last_mut().expect("a key has just been read")
    }

    fn enter(&mut self, key: &str, position: Option<usize>, entry: Option<Entry>) -> Keys<'_> {
        let (section, mut path) = (dotted(&self.section, key), dotted(&self.path, key));
        path.extend(position.map(|position| format!(".{position}")));
        let (origin, table) = match entry {
            Some(Entry { value: Value::Table(table), origin }) => (Some(origin), table),
            Some(Entry { origin, .. }) => {
                let why = format!("`{section}` is a section: write [{section}] once, with its keys below it");
                self.findings.mistakes.push(origin.mistake(why));
                (None, Table::new())
            }
            None => (None, Table::new()),
        };
        Keys { section, path, origin, table, findings: self.findings }
    }

    fn read<T>(mut self, read: impl FnOnce(&mut Keys) -> T) -> T {
        let value = read(&mut self);
        let left = self.table.into_iter().map(|(key, entry)| (self.section.clone(), key, entry.origin));
        self.findings.unknown.extend(left);
        value
    }
}

impl Findings {
    /// Says that a key is unknown, and gives its right section, its right spelling, or the choice.
    fn explain(&self, section: &str, key: &str) -> String {
        let siblings: Vec<_> =
            self.known.iter().filter(|(home, _)| home == section).map(|(_, key)| *key).collect();
        let homes =
            self.known.iter().filter(|(_, known)| *known == key).map(|(home, _)| match home.as_str() {
                "" => "at the top, before any section".into(),
                home => format!("under [{home}]"),
            });
        let homes: Vec<String> = homes.collect();
        let cure = match spelling::nearest(key, siblings.iter().copied()) {
            Some(meant) => format!("did you mean `{meant}`?"),
            None if !homes.is_empty() => format!("it belongs {}", homes.join(" or ")),
            None => format!("the keys here are {}", siblings.join(", ")),
        };
        format!("unknown key `{}`; {cure}", dotted(section, key).escape_debug())
    }
}

/// A value's spelling, quoted or not: a variable has no way to tell `60` from `"60"`.
fn scalar(entry: &Entry) -> &str {
    match &entry.value {
        Value::Text(text) | Value::Unquoted(text) => text.trim(),
        Value::List(_) | Value::Table(_) => "",
    }
}

fn dotted(section: &str, key: &str) -> String {
    if section.is_empty() { key.into() } else { format!("{section}.{key}") }
}
