//! Privacy controls: the pause, forgetting, and the masking of card numbers.

mod cards;
mod forget;
#[cfg(feature = "testing")]
pub mod fuzz;
mod pause;

pub use cards::{mask_cards, mask_cards_in_json};
pub use forget::{FORGOTTEN, ForgetRange};
pub use pause::PrivacyPause;

/// The placeholder that is stored instead of content from a denied screen.
pub const WITHHELD: &str =
    "(Not kept: it came from a screen that the deny list names, or that could not be checked.)";
