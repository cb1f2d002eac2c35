//! Changes one key of a TOML document, and leaves the rest as its owner wrote it.

use serde_json::Value as Json;
use toml_edit::{Array, ArrayOfTables, Item, Table, Value};

use super::SettingsError::{self, Invalid};
use crate::text::truncate_chars;

/// These sections may repeat. A key without a position refers to the first.
const REPEATED_SECTIONS: &[&str] = &["screen", "webhook"];
const MAX_POSITIONS: usize = 32;
const MAX_KEY_PARTS: usize = 5;

/// A key and its new value. `None` removes the key.
pub struct Edit {
    pub key: String,
    pub value: Option<Value>,
}

impl Edit {
    /// Appends one edit for each leaf of `value`, descending into objects and lists of objects.
    pub fn flatten(key: &str, value: Json, edits: &mut Vec<Self>) -> Result<(), SettingsError> {
        let is_word = |part: &str| {
            (1..=64).contains(&part.len()) && part.bytes().all(|c| c.is_ascii_alphanumeric() || c == b'_')
        };
        if key.split('.').count() > MAX_KEY_PARTS || !key.split('.').all(is_word) {
            let key = truncate_chars(key, 64);
            return Err(Invalid(format!("`{}` is not a key like `model.url`", key.escape_debug())));
        }
        let mut inner = |name: String, value| Self::flatten(&format!("{key}.{name}"), value, edits);
        match value {
            Json::Object(fields) => fields.into_iter().try_for_each(|(name, value)| inner(name, value)),
            Json::Array(items) if items.first().is_some_and(Json::is_object) => {
                items.into_iter().enumerate().try_for_each(|(at, item)| inner(at.to_string(), item))
            }
            value => {
                let invalid =
                    || Invalid(format!("`{key}` must be text, a number, true, false or a list of those"));
                let value =
                    (!value.is_null()).then(|| json_to_toml(value).ok_or_else(invalid)).transpose()?;
                edits.push(Self { key: with_position(key), value });
                Ok(())
            }
        }
    }

    pub fn apply(self, document: &mut Table) {
        set_path(document, &self.key.split('.').collect::<Vec<_>>(), self.value);
    }
}

/// Makes the default position explicit: `screen.loop` becomes `screen.0.loop`.
pub fn with_position(key: &str) -> String {
    match key.split_once('.') {
        Some((section, rest))
            if REPEATED_SECTIONS.contains(&section) && !rest.starts_with(|c: char| c.is_ascii_digit()) =>
        {
            format!("{section}.0.{rest}")
        }
        _ => key.into(),
    }
}

fn json_to_toml(value: Json) -> Option<Value> {
    Some(match value {
        Json::Bool(flag) => flag.into(),
        Json::Number(number) => {
            number.as_i64().map(Value::from).or_else(|| number.as_f64().map(Value::from))?
        }
        Json::String(text) => text.into(),
        Json::Array(items) => items.into_iter().map(json_to_toml).collect::<Option<Array>>()?.into(),
        Json::Null | Json::Object(_) => return None,
    })
}

/// Sets or removes a key. An emptied section is removed too, since some are enabled just by being present.
fn set_path(table: &mut Table, path: &[&str], value: Option<Value>) {
    let [name, rest @ ..] = path else { return };
    let slot = table.entry(name).or_insert(Item::None);
    let old = std::mem::take(slot);
    let position = rest.first().and_then(|part| part.parse::<usize>().ok());
    *slot = match position.filter(|&position| REPEATED_SECTIONS.contains(name) && position < MAX_POSITIONS) {
        Some(position) => set_in_repeated(old, position, &rest[1..], value),
        None if rest.is_empty() => value.map_or(Item::None, |value| with_comments_of(&old, value)),
        None => {
            let mut section = old.into_table().unwrap_or_default();
            set_path(&mut section, rest, value);
            section.set_implicit(true);
            if section.is_empty() { Item::None } else { Item::Table(section) }
        }
    };
}

fn set_in_repeated(old: Item, position: usize, path: &[&str], value: Option<Value>) -> Item {
    let mut sections: Vec<Table> = match old.into_array_of_tables() {
        Ok(several) => several.into_iter().collect(),
        Err(single) => single.into_table().into_iter().collect(),
    };
    sections.resize_with(sections.len().max(position + 1), Table::new);
    match (path, value) {
        ([], None) => drop(sections.remove(position)),
        ([], Some(value)) => return Item::Value(value),
        (_, value) => set_path(&mut sections[position], path, value),
    }
    while sections.pop_if(|last| last.is_empty()).is_some() {}
    sections.iter_mut().for_each(|section| section.set_dotted(false));
    if sections.is_empty() { Item::None } else { sections.into_iter().collect::<ArrayOfTables>().into() }
}

fn with_comments_of(old: &Item, mut value: Value) -> Item {
    if let Some(old) = old.as_value() {
        *value.decor_mut() = old.decor().clone();
    }
    Item::Value(value)
}
