//! The reply to a request to forget a span of time.

use serde::Serialize;
use utoipa::ToSchema;

#[derive(Serialize, ToSchema)]
#[schema(as = Forgotten)]
pub struct ForgetResponse {
    pub from: String,
    pub until: String,
    pub forgotten: ForgottenCounts,
}

#[derive(Serialize, ToSchema)]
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
