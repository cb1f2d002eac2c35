//! Reads `[reader]`, the screen reader.

use super::keys::Keys;
use super::{EyesConfig, ScreenConfig};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ReaderConfig {
    /// This is false unless the eyes are on.
    pub enabled: bool,
    pub screen: Option<String>,
}

impl ReaderConfig {
    pub(super) fn read(keys: &mut Keys, eyes: EyesConfig, screens: &[ScreenConfig]) -> Self {
        let enabled =
            keys.flag("enabled", false, "The box says what is selected and what is new on the screen.");
        let screen = keys.string("screen", "The screen with this name is read.").default_is("The first");
        if let Some(unknown) = screen.as_ref().filter(|name| screens.iter().all(|it| it.name != ***name)) {
            keys.reject(&format!("has {unknown:?} as its `screen`, which is the name of no [[screen]]"));
        }
        Self { enabled: enabled && eyes.enabled, screen }
    }
}
