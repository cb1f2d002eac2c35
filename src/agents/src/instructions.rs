//! Tells the model of either agent which language to answer in.

use base::config::Language;
use base::messages::Messages;

/// Without a language, the instructions stay as they are, and the model follows the user's words.
pub fn in_language(instructions: &str, language: Option<&Language>) -> String {
    let Some(language) = language else { return instructions.into() };
    let messages = Messages::new(Some(language));
    let name = match language.code() {
        code if code == messages.code() => messages.get("agent-language"),
        code => format!("the language whose ISO 639 code is \"{code}\""),
    };
    format!(
        "{instructions} The user speaks {name}, so answer in that. Leave keywords and quotations as they are."
    )
}
