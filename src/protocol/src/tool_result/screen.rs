//! The result of `eyes_screen`.

use serde::{Deserialize, Serialize};

use crate::{Doubt, ObservationId, Rect, ScreenName, Size, word_enum};

#[derive(Default, Serialize, Deserialize)]
pub struct ScreenResult {
    pub screen: ScreenName,
    pub note: String,
    /// The companion reports these two.
    #[serde(flatten)]
    pub front: Option<FrontWindow>,
    #[serde(flatten)]
    pub focus: Option<Focus>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rung: Option<ReadMethod>,
    /// This says how to get more, if only the companion's report was used.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub more: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub observation_id: Option<ObservationId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub signal: Option<bool>,
    #[serde(flatten)]
    pub text: Option<ScreenPhrases>,
    #[serde(flatten)]
    pub vision: Option<Vision>,
}

#[derive(Serialize, Deserialize)]
pub struct FrontWindow {
    pub app: String,
    pub title: String,
}

#[derive(Serialize, Deserialize)]
pub struct Focus {
    pub focused_text: Option<String>,
    /// The names of the selected files.
    pub selected: Vec<String>,
}

word_enum! {
    pub enum ReadMethod { Title, Accessibility, Cache, Ocr, Vlm }
}

#[derive(Serialize, Deserialize)]
pub struct ScreenPhrases {
    pub size: Size,
    #[serde(default)]
    pub selection: Selection,
    pub phrases: Vec<ScreenPhrase>,
}

/// What a screen shows as selected or focused.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Selection {
    /// There may be a tab, a row and a button at once.
    pub items: Vec<String>,
    /// This is false if nothing is marked, or something only for a faint clue.
    pub sure: bool,
}

#[derive(Serialize, Deserialize)]
pub struct ScreenPhrase {
    pub text: String,
    /// The pixel at its centre.
    pub at: [u32; 2],
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub highlighted: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub doubtful: Vec<Doubt>,
    /// The layout would fill a model's context, so only a program gets it.
    #[serde(flatten)]
    pub layout: Option<PhraseLayout>,
}

#[derive(Serialize, Deserialize)]
pub struct PhraseLayout {
    pub block: usize,
    pub words: Vec<ScreenWord>,
}

#[derive(Serialize, Deserialize)]
pub struct ScreenWord {
    pub text: String,
    pub region: Rect,
    pub confidence: f64,
}

/// This holds what the vision model made of the frame.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Vision {
    Description(String),
    VisionError(String),
}
