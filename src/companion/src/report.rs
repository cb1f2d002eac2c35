//! What is sent to the box, within the bounds that it accepts.

use serde::Serialize;

pub const MOST_WINDOWS: usize = 100;
pub const MOST_SELECTED: usize = 100;
pub const LONGEST_NAME: usize = 500;
pub const LONGEST_TEXT: usize = 4000;

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Report {
    #[serde(flatten)]
    pub foreground: Caption,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub windows: Vec<Caption>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub focused_text: Option<String>,
    /// Names, never paths.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub selected: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub selection: Option<String>,
    /// Whether their file manager is the window in front.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub selection_in_front: Option<bool>,
    pub locked: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Caption {
    pub app: String,
    pub title: String,
}

impl Caption {
    pub fn new(app: &str, title: &str) -> Self {
        Self { app: clip(app, LONGEST_NAME), title: clip(title, LONGEST_NAME) }
    }
}

pub fn clip(text: &str, most_characters: usize) -> String {
    text.chars().take(most_characters).collect()
}
