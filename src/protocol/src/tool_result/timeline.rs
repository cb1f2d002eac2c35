//! The result of `eyes_history`.

use serde::{Deserialize, Serialize};

use super::screen::FrontWindow;
use crate::status::TimelineState;
use crate::{Rect, ScreenName, Seconds, WallTime, word_enum};

#[derive(Serialize, Deserialize)]
pub struct TimelineResult {
    pub stage: TimelineStage,
    pub more_follows: bool,
    pub note: String,
    pub timeline: TimelineState,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub searched: Option<SearchedSpan>,
    pub matches: Vec<TimelineMatch>,
    /// There is more. It goes on with this as `after`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next: Option<i64>,
}

word_enum! {
    pub enum TimelineStage { Matches, Surroundings, Frame, Final }
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct SearchedSpan {
    pub from: WallTime,
    pub until: WallTime,
}

#[derive(Serialize, Deserialize)]
pub struct TimelineMatch {
    pub text: String,
    pub screen: ScreenName,
    pub from: WallTime,
    pub until: WallTime,
    /// This says in words how long ago it appeared.
    pub when: String,
    pub duration: Seconds,
    pub still_showing: bool,
    pub times: i64,
    pub region: Rect,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub surroundings: Option<String>,
    #[serde(flatten)]
    pub window: Option<FrontWindow>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub image_url: Option<String>,
}
