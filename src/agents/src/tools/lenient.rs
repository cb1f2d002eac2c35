//! Arguments as models write them, where what they meant is beyond doubt.

use serde::de::Error;
use serde::{Deserialize, Deserializer};
use serde_json::Value;

/// A number, in quotes or not. `null` is none.
pub fn number<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<f64>, D::Error> {
    let number = match Value::deserialize(deserializer)? {
        Value::Null => return Ok(None),
        Value::String(text) => text.trim().parse().ok(),
        other => other.as_f64(),
    };
    number
        .filter(|number: &f64| number.is_finite())
        .map(Some)
        .ok_or_else(|| D::Error::custom("expected a number"))
}

/// A list of names, or one name alone. `null` is none.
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

/// A list of ids, or one id alone. `null` is none.
pub fn ids<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<i64>, D::Error> {
    let listed = match Value::deserialize(deserializer)? {
        Value::Null => Vec::new(),
        Value::Array(list) => list,
        one => vec![one],
    };
    listed.into_iter().map(|it| id(it).map_err(D::Error::custom)).collect()
}

/// `true` or `false`, in quotes or not. `null` is false.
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
