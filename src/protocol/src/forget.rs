//! The request to forget a span of time or a text, and its reply.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::WallTime;

#[derive(Serialize, Deserialize, ToSchema)]
pub struct ForgetResponse {
    #[schema(value_type = String)]
    pub from: WallTime,
    #[schema(value_type = String)]
    pub until: WallTime,
    pub forgotten: ForgottenCounts,
}

#[derive(Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct ForgottenCounts {
    /// Of the timeline.
    pub entries: usize,
    pub clips: usize,
    /// Of recordings.
    pub segments: usize,
    /// Of tasks.
    pub steps: usize,
    /// Of the conversation.
    pub turns: usize,
    pub memories: usize,
    /// Of tasks.
    pub goals: usize,
    /// Of watches.
    #[serde(default)]
    pub firings: usize,
    /// States that a restore set aside. Each goes whole, and that restore can no longer be undone.
    #[serde(default)]
    pub replaced: usize,
    #[serde(default)]
    pub incidents: usize,
    /// Damaged databases that were set aside. Each goes whole, with its recordings.
    #[serde(default)]
    pub damaged: usize,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ForgetRequest {
    /// Such as `last 10 minutes`, `yesterday afternoon` or `all`. With `text` it may be left out.
    #[schema(example = "last 10 minutes")]
    pub when: Option<String>,
    /// Forget only what holds this text.
    pub text: Option<String>,
    /// Count what would be forgotten, and delete nothing.
    #[serde(default)]
    pub dry_run: bool,
}
