//! Privacy controls: the pause, forgetting, and the masking of card numbers and secrets.

mod cards;
mod forget;
#[cfg(feature = "testing")]
pub mod fuzz;
mod pause;

pub use cards::{mask_cards, mask_cards_in_json};
pub use forget::{FORGOTTEN, ForgetRange};
pub use pause::{CaptureEpoch, PrivacyPause};

/// The placeholder that is stored instead of content from a denied screen.
pub const WITHHELD: &str =
    "(Not kept: it came from a screen that the deny list names, or that could not be checked.)";

/// The placeholder that is shown instead of a secret.
pub const HIDDEN: &str = "[secret]";

/// Replaces `secret` wherever it occurs, unless it is so short that doing so would garble other words.
pub fn hide_secret(text: &str, secret: &str, min_bytes: usize) -> String {
    if secret.len() < min_bytes { text.into() } else { text.replace(secret, HIDDEN) }
}
