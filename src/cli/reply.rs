//! Reads the service's JSON replies. A missing field reads as empty, so that releases can be mixed.

use serde_json::Value;

/// Turns a reply into the text that a command prints.
pub type Formatter = fn(&Value) -> String;

/// Formats a component's state, with any reason, error or fix on the lines below.
pub fn status_line(name: &str, part: &Value, detail: &str) -> String {
    let mut line = format!("{name:<14} {:<12} {detail}", string(&part["state"])).trim_end().to_owned() + "\n";
    for remark in ["reason", "error", "cure"].into_iter().filter_map(|field| part[field].as_str()) {
        line += &format!("{:<14} {remark}\n", "");
    }
    line
}

pub fn pluralize(count: &Value, thing: &str) -> String {
    format!("{count} {thing}{}", if *count == 1 { "" } else { "s" })
}

pub fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

pub fn string(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
