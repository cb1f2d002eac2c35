//! Keeping text that a call marked as secret out of everything that is stored or published.

use models::ToolCall;
use serde_json::Value;

use super::lenient;

const MOST_SECRETS: usize = 32;
const MARK: &str = "[secret]";
/// Hiding anything shorter wherever it occurs would garble other words.
const LEAST_HIDDEN_BYTES: usize = 4;

/// The latest, newest first. They are never stored.
#[derive(Default)]
pub struct Secrets(Vec<String>);

impl Secrets {
    /// The call as it may be recorded. Arguments that do not parse may hold one too.
    pub fn redact(&mut self, call: &ToolCall) -> ToolCall {
        let mut arguments = call.parsed_arguments();
        match &mut arguments {
            Value::Object(fields)
                if fields.get("secret").is_some_and(|flag| lenient::flag_in(flag) != Some(false)) =>
            {
                let text = fields.insert("text".into(), MARK.into());
                self.0.truncate(MOST_SECRETS - 1);
                let text = text.unwrap_or_default();
                self.0.insert(0, text.as_str().map_or_else(|| text.to_string(), |text| text.trim().into()));
            }
            Value::String(broken) if broken.contains("secret") => *broken = MARK.into(),
            _ => return ToolCall { arguments: self.hidden_in(&call.arguments), ..call.clone() },
        }
        ToolCall { arguments: arguments.to_string(), ..call.clone() }
    }

    pub fn is_in(call: &ToolCall) -> bool {
        call.arguments.contains(MARK)
    }

    /// The screen may echo a secret, and a model may repeat it.
    pub fn hidden_in(&self, text: &str) -> String {
        let long = self.0.iter().filter(|secret| secret.len() >= LEAST_HIDDEN_BYTES);
        long.fold(text.to_owned(), |text, secret| text.replace(secret, MARK))
    }

    pub fn hide_in(&self, facts: &mut Value) {
        match facts {
            Value::String(text) => *text = self.hidden_in(text),
            Value::Array(items) => items.iter_mut().for_each(|item| self.hide_in(item)),
            Value::Object(fields) => fields.values_mut().for_each(|field| self.hide_in(field)),
            _ => {}
        }
    }
}
