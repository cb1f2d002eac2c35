//! Privacy controls: the pause, forgetting, and the redaction of card numbers and secrets.

mod cards;
mod forget;
#[cfg(feature = "testing")]
pub mod fuzz;
mod key_shapes;
mod pattern;
mod pause;
mod redactor;
pub mod stored_text;

pub use cards::CardMask;
pub use forget::{EXPIRED, FORGOTTEN, ForgetMode, ForgetRange};
pub use pattern::{HIDDEN, TextPattern};
pub use pause::{CaptureEpoch, PrivacyPause};
pub use redactor::{Redactor, StreamRedactor};

/// The placeholder that is stored instead of content from a denied screen.
pub const WITHHELD: &str =
    "(Not kept: it came from a screen that the deny list names, or that could not be checked.)";
