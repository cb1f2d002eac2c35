//! Recognises a file manager by its program's name.

#[derive(Clone, Copy, PartialEq)]
pub enum FileManagerKind {
    Caja,
    Nautilus,
    Nemo,
    Thunar,
    /// These are recognised so that the user is told, and an older selection elsewhere is not used instead.
    Unsupported,
}

impl FileManagerKind {
    pub fn from_app(app: &str) -> Option<Self> {
        match app.to_lowercase().as_str() {
            "caja" => Some(Self::Caja),
            "nautilus" | "org.gnome.nautilus" => Some(Self::Nautilus),
            "nemo" => Some(Self::Nemo),
            "thunar" => Some(Self::Thunar),
            "dolphin" | "pcmanfm" | "pcmanfm-qt" => Some(Self::Unsupported),
            _ => None,
        }
    }
}
