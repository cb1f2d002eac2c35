//! Defines the report that is sent to the box, and the size limits that the box enforces.

use serde::Serialize;

pub const MAX_WINDOWS: usize = 100;
pub const MAX_SELECTED: usize = 100;
pub const MAX_NAME_CHARS: usize = 500;
pub const MAX_TEXT_CHARS: usize = 4000;

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct ContextReport {
    #[serde(flatten)]
    pub foreground: WindowInfo,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub windows: Vec<WindowInfo>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub focused_text: Option<String>,
    /// The names of the selected files. Their paths are never sent.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub selected: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub selection: Option<String>,
    /// Whether the file manager that holds the selection is the foreground window.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub selection_in_front: Option<bool>,
    pub locked: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct WindowInfo {
    pub app: String,
    pub title: String,
}

impl WindowInfo {
    pub fn new(app: &str, title: &str) -> Self {
        Self { app: truncate(app, MAX_NAME_CHARS), title: truncate(title, MAX_NAME_CHARS) }
    }
}

pub fn truncate(text: &str, max_chars: usize) -> String {
    text.chars().take(max_chars).collect()
}
