//! The reply to a request to forget a span of time.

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
}
