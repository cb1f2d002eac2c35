//! Deserialisers that accept arguments as models write them, wherever the meaning is unambiguous.

use serde::de::Error;
use serde::{Deserialize, Deserializer};
use serde_json::Value;

/// Accepts a number, quoted or not. `null` gives `None`.
pub fn number<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<f64>, D::Error> {
    let number = match Value::deserialize(deserializer)? {
        Value::Null => return Ok(None),
        Value::String(text) => text.trim().parse().ok(),
        other => other.as_f64(),
    };
    let finite = number.filter(|number: &f64| number.is_finite());
    finite.map(Some).ok_or_else(|| D::Error::custom("expected a number"))
}

/// Accepts a list of names, or a single name. `null` gives an empty list.
pub fn names<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    match Value::deserialize(deserializer)? {
        Value::Null => Ok(Vec::new()),
        Value::String(name) => Ok(Some(name).filter(|name| !name.is_empty()).into_iter().collect()),
        list => Vec::deserialize(list).map_err(|_| D::Error::custom("expected a list of names")),
    }
}

pub fn id<'de, D: Deserializer<'de>>(deserializer: D) -> Result<i64, D::Error> {
    let whole = number(deserializer).ok().flatten().filter(|number| number.fract() == 0.0);
    whole.map(|id| id as i64).ok_or_else(|| D::Error::custom("expected an id, which is a whole number"))
}

/// Accepts a list of ids, or a single id. `null` gives an empty list.
pub fn ids<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<i64>, D::Error> {
    let listed = match Value::deserialize(deserializer)? {
        Value::Null => Vec::new(),
        Value::Array(list) => list,
        one => vec![one],
    };
    listed.into_iter().map(|it| id(it).map_err(D::Error::custom)).collect()
}

/// Accepts `true` or `false`, quoted or not. `null` gives `false`.
pub fn flag<'de, D: Deserializer<'de>>(deserializer: D) -> Result<bool, D::Error> {
    parse_flag(&Value::deserialize(deserializer)?).ok_or_else(|| D::Error::custom("expected true or false"))
}

pub fn parse_flag(value: &Value) -> Option<bool> {
    match value {
        Value::Null => Some(false),
        Value::String(text) => text.trim().to_lowercase().parse().ok(),
        other => other.as_bool(),
    }
}
