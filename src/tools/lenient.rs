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
