//! What the companion and the box send each other, and the size limits that both apply.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use uuid::Uuid;

pub const MAX_WINDOWS: usize = 100;
pub const MAX_SELECTED: usize = 100;
pub const MAX_NAME_CHARS: usize = 500;
pub const MAX_TEXT_CHARS: usize = 4000;

/// A newer companion may send more, so an unknown field is no mistake.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct CompanionReport {
    /// Of the window in front.
    pub app: String,
    pub title: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub windows: Option<Vec<ListedWindow>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub focused_text: Option<String>,
    /// The names of the selected files.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub selected: Option<Vec<String>>,
    /// Names this very set of files to the companion.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub selection: Option<String>,
    /// False if their file manager is not the window in front.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub selection_in_front: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub locked: Option<bool>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct Window {
    pub app: String,
    pub title: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(untagged, expecting = "a title, or an object with `app` and `title`")]
pub enum ListedWindow {
    Title(String),
    Whole(Window),
}

impl CompanionReport {
    pub fn front(&self) -> Window {
        Window { app: self.app.clone(), title: self.title.clone() }
    }

    pub fn windows(&self) -> impl Iterator<Item = Window> {
        self.windows.iter().flatten().map(|listed| match listed {
            ListedWindow::Title(title) => Window { app: String::new(), title: title.clone() },
            ListedWindow::Whole(window) => window.clone(),
        })
    }

    pub fn selected(&self) -> &[String] {
        self.selected.as_deref().unwrap_or_default()
    }

    /// Returns whether "this" most likely means the selected files. A file may stay selected for hours.
    pub fn shows_files(&self) -> bool {
        !self.selected().is_empty() && self.selection_in_front != Some(false)
    }
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct CompanionCode {
    pub code: String,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct CompanionToken {
    pub token: String,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct PendingFileResponse {
    pub wanted: Option<FileRequest>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct FileRequest {
    pub id: Uuid,
    pub selection: String,
    /// Into the report's `selected`.
    pub index: usize,
}
