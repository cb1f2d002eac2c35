//! The request to forget a span of time, and its reply.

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

#[derive(Serialize, Deserialize, ToSchema)]
pub struct ForgottenCounts {
    /// Of the timeline.
    pub entries: usize,
    pub clips: usize,
    /// Of recordings. An imported file counts as one.
    pub segments: usize,
    /// Of tasks.
    pub steps: usize,
    /// Of the conversation.
    pub turns: usize,
    /// States that a restore set aside. Each goes whole, and that restore can no longer be undone.
    #[serde(default)]
    pub replaced: usize,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ForgetRequest {
    /// Such as `last 10 minutes`, `yesterday afternoon` or `all`.
    #[schema(example = "last 10 minutes")]
    pub when: String,
}
