//! Keeps text that a call marked as secret out of everything that is stored or published.

use base::privacy::{HIDDEN, hide_secret, map_strings};
use models::ToolCall;
use serde_json::Value;

use super::lenient;

const MAX_SECRETS: usize = 32;
/// Redacting anything shorter wherever it occurs would garble other words.
const MIN_SECRET_BYTES: usize = 4;

/// The latest secrets, newest first. They are never stored.
#[derive(Default)]
pub struct Secrets(Vec<String>);

impl Secrets {
    /// Returns the call as it may be recorded. Arguments that do not parse may hold a secret too.
    pub fn redact_call(&mut self, call: &ToolCall) -> ToolCall {
        let mut arguments = call.parsed_arguments();
        match &mut arguments {
            Value::Object(fields)
                if fields.get("secret").is_some_and(|flag| lenient::parse_flag(flag) != Some(false)) =>
            {
                let text = fields.insert("text".into(), HIDDEN.into());
                self.0.truncate(MAX_SECRETS - 1);
                let text = text.unwrap_or_default();
                self.0.insert(0, text.as_str().map_or_else(|| text.to_string(), |text| text.trim().into()));
            }
            Value::String(broken) if broken.contains("secret") => *broken = HIDDEN.into(),
            _ => {}
        }
        self.redact_json(&mut arguments);
        if arguments == call.parsed_arguments() {
            return call.clone();
        }
        ToolCall { arguments: arguments.to_string(), ..call.clone() }
    }

    /// Redacts the known secrets, because the screen may echo one and a model may repeat it.
    pub fn redact_text(&self, text: &str) -> String {
        self.0.iter().fold(text.to_owned(), |text, secret| hide_secret(&text, secret, MIN_SECRET_BYTES))
    }

    pub fn redact_json(&self, json: &mut Value) {
        map_strings(json, &mut |text| *text = self.redact_text(text));
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_secret_is_hidden_in_a_later_call_whatever_its_characters() {
        let call = |arguments: Value| ToolCall {
            id: String::new(),
            name: String::new(),
            arguments: arguments.to_string(),
        };
        for secret in ["Plain-Walnut", "Quo\"te-Walnut", "Back\\slash-Walnut", "Tab\t-Walnut"] {
            let mut secrets = Secrets::default();
            let typed = secrets.redact_call(&call(json!({"text": secret, "secret": true})));
            assert_eq!(typed, call(json!({"text": HIDDEN, "secret": true})));
            let later = secrets.redact_call(&call(json!({"text": format!("is {secret} gone?")})));
            assert_eq!(later, call(json!({"text": "is [secret] gone?"})));
        }
    }
}
