//! Takes the text that a call marks as secret out of the call, before anything of it is stored or published.

use base::privacy::{HIDDEN, Redactor};
use models::ToolCall;
use serde_json::Value;

use super::lenient;

/// Teaches the redactor the call's secret, if it has one, and returns the call without it. The redactor alone
/// would leave a very short secret, and one in arguments that do not parse.
pub fn take_secret(call: &ToolCall) -> ToolCall {
    let mut arguments = call.parsed_arguments();
    match &mut arguments {
        Value::Object(fields)
            if fields.get("secret").is_some_and(|flag| lenient::parse_flag(flag) != Some(false)) =>
        {
            match fields.insert("text".into(), HIDDEN.into()) {
                Some(Value::String(text)) => Redactor::learn_secret(&text),
                Some(Value::Number(number)) => Redactor::learn_secret(&number.to_string()),
                _ => {}
            }
        }
        Value::String(broken) if broken.contains("secret") => *broken = HIDDEN.into(),
        _ => return call.clone(),
    }
    ToolCall { arguments: arguments.to_string(), ..call.clone() }
}

#[cfg(test)]
mod tests {
    use models::Message;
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
            let typed = take_secret(&call(json!({"text": secret, "secret": true})));
            assert_eq!(typed, call(json!({"text": HIDDEN, "secret": true})));
            let calls = vec![call(json!({"text": format!("is {secret} gone?")}))];
            let later = Message::Assistant { text: String::new(), calls }.redacted();
            assert_eq!(later.calls(), [call(json!({"text": "is [secret] gone?"}))]);
        }
    }
}
