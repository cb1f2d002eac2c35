//! Requests to change the timeline and the deny list, and replies about watches.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::Seconds;

#[derive(Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct EyesChange {
    pub timeline: Option<bool>,
    pub grounding: Option<bool>,
    pub retention_days: Option<u32>,
    /// Phrases to add to the deny list.
    #[serde(default)]
    pub deny: Vec<String>,
    /// Phrases to take off it.
    #[serde(default)]
    pub allow: Vec<String>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct WaitResponse {
    /// False after the timeout.
    pub met: bool,
    pub seconds: Seconds,
}
