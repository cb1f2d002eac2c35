//! The text that a screen has shown, as `GET /api/screen/text` gives it.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Rect, Seconds, WallTime};

#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct Scrollback {
    /// In the order of reading.
    pub lines: Vec<ScrollbackLine>,
    /// The spans in which text may have been shown that `lines` lacks, oldest first.
    pub unread: Vec<TextSpan>,
    /// Why lines were left out for the deny list.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub withheld: Vec<String>,
    /// The time of the last picture, on the clock of `end` in `/api/screen/marks`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub end: Option<Seconds>,
    /// There is more. Ask again with this as `after`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next: Option<i64>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct ScrollbackLine {
    /// A line of the last minute keeps it from one request to the next.
    pub id: u64,
    pub text: String,
    #[serde(flatten)]
    pub span: TextSpan,
    pub still_showing: bool,
    /// Where it was read. It may have scrolled since.
    pub region: Rect,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize, ToSchema)]
pub struct TextSpan {
    /// When it began, before the last picture, the end of the recording, or for the timeline before now.
    pub ago: Seconds,
    pub duration: Seconds,
    /// When it began, except in a recording.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<String>)]
    pub from: Option<WallTime>,
    /// Where in a recording it began.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub at: Option<Seconds>,
}
