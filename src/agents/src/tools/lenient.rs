//! Accepts arguments as models and clients write them, wherever the meaning is unambiguous.

use serde::de::Error;
use serde::{Deserialize, Deserializer};
use serde_json::{Map, Value};

/// An absent value comes out as one of these when a client turns every argument into text.
const PLACEHOLDERS: [&str; 6] = ["null", "none", "undefined", "nil", "[]", "{}"];
/// These arguments are words from the screen, where a menu may well offer "None".
const SCREEN_WORDS: [&str; 3] = ["text", "to_text", "query"];
/// Some clients add this argument to a tool that has none.
const DUMMY_ARGUMENT: &str = "random_string";

/// Returns the object that holds the arguments. It may be missing, or itself be written as JSON text.
pub fn object(arguments: Value) -> Option<Map<String, Value>> {
    match arguments {
        Value::Object(fields) => Some(fields),
        _ if is_blank(&arguments) || is_placeholder(&arguments) => Some(Map::new()),
        Value::String(text) => serde_json::from_str(&text).ok(),
        _ => None,
    }
}

/// Removes the arguments that only stand for being left out. `schema` is the tool's.
pub fn without_absent(mut arguments: Map<String, Value>, schema: &Value) -> Map<String, Value> {
    let written = arguments.clone();
    arguments.retain(|name, value| {
        let is_required = schema["required"].as_array().is_some_and(|all| all.iter().any(|it| it == name));
        let property = &schema["properties"][name];
        let is_choice = property["enum"].as_array().is_some_and(|choices| choices.contains(value));
        if is_required || is_choice {
            return !value.is_null();
        }
        let is_literal =
            SCREEN_WORDS.contains(&name.as_str()) && written.values().filter(|it| *it == value).count() == 1;
        let is_zero_of_another_type = match property["type"].as_str() {
            Some("number" | "integer") => *value == false,
            Some("boolean") => value.as_f64() == Some(0.0),
            Some(_) => *value == false || value.as_f64() == Some(0.0),
            None => false,
        };
        !(is_blank(value)
            || is_placeholder(value) && !is_literal
            || is_zero_of_another_type
            || name == DUMMY_ARGUMENT)
    });
    arguments
}

fn is_blank(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::String(text) => text.trim().is_empty(),
        Value::Array(items) => items.iter().all(|item| is_blank(item) || is_placeholder(item)),
        Value::Object(fields) => fields.is_empty(),
        Value::Bool(_) | Value::Number(_) => false,
    }
}

fn is_placeholder(value: &Value) -> bool {
    value.as_str().is_some_and(|text| PLACEHOLDERS.iter().any(|it| it.eq_ignore_ascii_case(text.trim())))
}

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

/// Like [`number`], for an argument whose 0 can only mean that it was filled in.
pub fn nonzero<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<f64>, D::Error> {
    Ok(number(deserializer)?.filter(|&number| number != 0.0))
}

/// Accepts a list of names, also as JSON text, or a single name. `null` gives an empty list.
pub fn names<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    match Value::deserialize(deserializer)? {
        Value::Null => Ok(Vec::new()),
        Value::String(text) if text.is_empty() => Ok(Vec::new()),
        Value::String(text) => Ok(serde_json::from_str(&text).unwrap_or_else(|_| vec![text])),
        list => Vec::deserialize(list).map_err(|_| D::Error::custom("expected a list of names")),
    }
}

pub fn id<'de, D: Deserializer<'de>>(deserializer: D) -> Result<i64, D::Error> {
    let whole = number(deserializer).ok().flatten().filter(|number| number.fract() == 0.0);
    whole.map(|id| id as i64).ok_or_else(|| D::Error::custom("expected an id, which is a whole number"))
}

/// Accepts a list of ids, or a single id. `null` gives an empty list, and no id is 0.
pub fn ids<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<i64>, D::Error> {
    let listed = match Value::deserialize(deserializer)? {
        Value::Null => Vec::new(),
        Value::Array(list) => list,
        one => vec![one],
    };
    listed.into_iter().map(|it| id(it).map_err(D::Error::custom)).filter(|id| !matches!(id, Ok(0))).collect()
}

/// Accepts `true` or `false`, quoted or not. `null` gives `false`.
pub fn flag<'de, D: Deserializer<'de>>(deserializer: D) -> Result<bool, D::Error> {
    parse_flag(&Value::deserialize(deserializer)?).ok_or_else(|| D::Error::custom("expected true or false"))
}

pub fn parse_flag(value: &Value) -> Option<bool> {
    match value {
        _ if is_blank(value) || is_placeholder(value) || value.as_f64() == Some(0.0) => Some(false),
        Value::String(text) => text.trim().to_lowercase().parse().ok(),
        other => other.as_bool(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn kept(arguments: Value) -> Value {
        let properties = json!({
            "goal": {"type": "string"},
            "text": {"type": "string"},
            "screen": {"type": "string"},
            "then": {"type": "string", "enum": ["speak", "none"]},
            "volume": {"type": "number"},
        });
        without_absent(object(arguments).unwrap(), &json!({"properties": properties, "required": ["goal"]}))
            .into()
    }

    #[test]
    fn a_value_that_may_be_meant_is_kept() {
        for meant in [
            json!({"goal": "", "volume": 0, "then": "none"}),
            json!({"goal": "null"}),
            json!({"text": "None"}),
            json!({"misspelt": 0}),
        ] {
            assert_eq!(kept(meant.clone()), meant);
        }
        assert_eq!(kept(json!({"text": "None", "screen": "null"})), json!({"text": "None"}));
        assert_eq!(kept(json!({"text": "None", "screen": "None", "volume": false, "goal": null})), json!({}));
    }

    #[test]
    fn the_object_may_be_missing_or_be_text_but_not_be_anything_else() {
        for missing in [json!(null), json!(""), json!("null"), json!([]), json!("{}")] {
            assert_eq!(kept(missing), json!({}));
        }
        assert_eq!(kept(json!(r#"{"volume": 3}"#)), json!({"volume": 3}));
        assert_eq!([json!(3), json!([3]), json!("three")].map(object), [None, None, None]);
    }
}
