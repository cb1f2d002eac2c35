//! A layer of configuration as an untyped tree, in which every value knows where it was written.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry as Slot;
use std::ffi::OsString;
use std::path::Path;
use std::sync::Arc;

use toml::de::{DeTable, DeValue};

use super::origin::{Diagnostic, ValueOrigin};

/// This is deeper than any real key. The rest of a variable's name stays one (unknown) key.
const MAX_DEPTH: usize = 5;
/// A single underscore after one of these is reported. Other such variables may be another program's.
const COMMON_VARIABLE_SECTIONS: [&str; 11] = [
    "HTTP", "SCREEN", "REPLAY", "MODEL", "VOICE", "SPEECH", "AUDIO", "CONTROL", "PRIVACY", "EYES", "TIMELINE",
];

pub type Table = BTreeMap<String, ConfigNode>;

#[derive(Clone)]
pub struct ConfigNode {
    pub value: Value,
    pub origin: ValueOrigin,
}

#[derive(Clone)]
pub enum Value {
    /// A quoted string, or the content of a variable.
    Text(String),
    /// A number, a boolean or a date.
    Unquoted(String),
    List(Vec<ConfigNode>),
    Table(Table),
}

pub fn from_toml(path: &Path, text: &str) -> Result<Table, Diagnostic> {
    let document =
        TomlDocument { path: path.into(), line_ends: text.match_indices('\n').map(|(at, _)| at).collect() };
    match DeTable::parse(text) {
        Ok(table) => Ok(document.table(table.into_inner())),
        Err(error) => {
            // The error's own `Display` quotes the line, which may hold a token.
            let offset = error.span().unwrap_or_default().start;
            let line = text.lines().nth(document.line_index(offset)).unwrap_or_default();
            Err(document.origin(offset).diagnostic(format!("{}{}", error.message(), lookalike_hint(line))))
        }
    }
}

/// Text pasted from a web page or a word processor can look right and not be.
fn lookalike_hint(line: &str) -> &'static str {
    if line.contains(['“', '”', '„', '‘', '’']) {
        "; this line has curly quotes, so retype them as straight ones"
    } else if line.contains(|c: char| c.is_whitespace() && !c.is_ascii()) {
        "; this line has a non-breaking or other special space, so retype its spaces"
    } else {
        ""
    }
}

/// Builds a tree from the `AFTERIMAGE_SECTION__KEY` variables. An empty variable counts as unset.
pub fn from_variables(variables: &[(OsString, OsString)]) -> Result<Table, Diagnostic> {
    let mut tree = Table::new();
    for (name, value) in variables.iter().filter(|(_, value)| !value.is_empty()) {
        let name = name.to_string_lossy();
        if let Some((section, key)) = name.strip_prefix("AFTERIMAGE_").and_then(|rest| rest.split_once('_'))
            && !name.contains("__")
            && COMMON_VARIABLE_SECTIONS.contains(&section)
        {
            let fix = format!("two underscores follow a section; did you mean AFTERIMAGE_{section}__{key}?");
            return Err(ValueOrigin::Variable(name.into_owned()).diagnostic(&fix));
        }
        let ours = name
            .strip_prefix("AFTERIMAGE_")
            .filter(|rest| rest.contains("__") || ["DATA_DIR", "LANGUAGE"].contains(rest));
        let Some(path) = ours.map(str::to_lowercase) else { continue };
        let origin = ValueOrigin::Variable(name.into_owned());
        let text = value.to_str().ok_or_else(|| origin.diagnostic("this is not UTF-8 text"))?;
        let keys: Vec<_> = path.splitn(MAX_DEPTH, "__").collect();
        let nested = keys.iter().rfold(Value::Text(text.into()), |value, key| {
            Value::Table([((*key).into(), ConfigNode { value, origin: origin.clone() })].into())
        });
        if let Value::Table(layer) = nested {
            merge(&mut tree, layer);
        }
    }
    Ok(tree)
}

/// Merges `over` into `base`, key by key. Repeated sections are matched by position.
pub fn merge(base: &mut Table, over: Table) {
    for (key, node) in over {
        match base.entry(key) {
            Slot::Occupied(slot) => slot.into_mut().overlay(node),
            Slot::Vacant(slot) => drop(slot.insert(node)),
        }
    }
}

impl ConfigNode {
    /// Returns a list's items. Anything else is a list of one, so `[screen]` reads as `[[screen]]`.
    pub fn into_items(self) -> Vec<ConfigNode> {
        match self.value {
            Value::List(items) => items,
            _ => vec![self],
        }
    }

    fn holds_sections(&self) -> bool {
        match &self.value {
            Value::Table(_) => true,
            Value::List(items) => items.first().is_some_and(ConfigNode::holds_sections),
            Value::Text(_) | Value::Unquoted(_) => false,
        }
    }

    fn overlay(&mut self, over: ConfigNode) {
        if !(self.holds_sections() && over.holds_sections()) {
            *self = over;
            return;
        }
        match (&mut self.value, over) {
            (Value::Table(base), ConfigNode { value: Value::Table(over), .. }) => merge(base, over),
            (_, over) => {
                let mut items = self.clone().into_items();
                for (position, item) in over.into_items().into_iter().enumerate() {
                    match items.get_mut(position) {
                        Some(base) => base.overlay(item),
                        None => items.push(item),
                    }
                }
                self.value = Value::List(items);
            }
        }
    }
}

struct TomlDocument {
    path: Arc<Path>,
    line_ends: Vec<usize>,
}

impl TomlDocument {
    fn line_index(&self, offset: usize) -> usize {
        self.line_ends.partition_point(|&end| end < offset)
    }

    fn origin(&self, offset: usize) -> ValueOrigin {
        ValueOrigin::File { path: self.path.clone(), line: self.line_index(offset) + 1 }
    }

    fn table(&self, table: DeTable<'_>) -> Table {
        let entries = table.into_iter();
        entries
            .map(|(key, value)| (key.get_ref().to_string(), self.node(key.span().start, value.into_inner())))
            .collect()
    }

    fn node(&self, offset: usize, value: DeValue<'_>) -> ConfigNode {
        let value = match value {
            DeValue::String(text) => Value::Text(text.into_owned()),
            DeValue::Integer(number) => Value::Unquoted(number.to_string()),
            DeValue::Float(number) => Value::Unquoted(number.to_string()),
            DeValue::Boolean(flag) => Value::Unquoted(flag.to_string()),
            DeValue::Datetime(date) => Value::Unquoted(date.to_string()),
            DeValue::Array(items) => Value::List(
                items.into_iter().map(|item| self.node(item.span().start, item.into_inner())).collect(),
            ),
            DeValue::Table(table) => Value::Table(self.table(table)),
        };
        ConfigNode { value, origin: self.origin(offset) }
    }
}
