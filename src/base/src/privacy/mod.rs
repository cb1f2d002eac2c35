//! Privacy controls: the pause, forgetting, and the masking of card numbers and secrets.

mod cards;
mod forget;
#[cfg(feature = "testing")]
pub mod fuzz;
mod pause;

pub use cards::{CardMask, mask_cards, mask_cards_in_json};
pub use forget::{FORGOTTEN, ForgetRange};
pub use pause::{CaptureEpoch, PrivacyPause};
use serde_json::Value;

/// The placeholder that is stored instead of content from a denied screen.
pub const WITHHELD: &str =
    "(Not kept: it came from a screen that the deny list names, or that could not be checked.)";

/// The placeholder that is shown instead of a secret.
pub const HIDDEN: &str = "[secret]";

/// Replaces `secret` wherever it occurs, unless it is so short that doing so would garble other words.
pub fn hide_secret(text: &str, secret: &str, min_bytes: usize) -> String {
    if secret.len() < min_bytes { text.into() } else { text.replace(secret, HIDDEN) }
}

/// Calls `change` on each string of `value`. Text is masked as it reads, never as it is escaped in JSON.
pub fn map_strings(value: &mut Value, change: &mut impl FnMut(&mut String)) {
    match value {
        Value::String(text) => change(text),
        Value::Array(items) => items.iter_mut().for_each(|item| map_strings(item, change)),
        Value::Object(fields) => fields.values_mut().for_each(|field| map_strings(field, change)),
        _ => {}
    }
}
