//! Requests to change the timeline and the deny list, and replies about watches.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Rect, ScreenName, Seconds, WallTime, WatchId};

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
    #[serde(flatten)]
    pub outcome: WaitOutcome,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(untagged)]
pub enum WaitOutcome {
    Met(WaitMatch),
    TimedOut(WaitFailure),
}

/// The first frame that met a condition.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct WaitMatch {
    /// On the capture clock, as the `at` of an action is.
    pub at: Seconds,
    #[schema(value_type = String)]
    pub time: WallTime,
    #[serde(flatten)]
    pub sighting: Sighting,
}

/// What appeared, if the condition is about that.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Sighting {
    /// The phrases that matched, whole.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub region: Option<Rect>,
}

/// The screen at a timeout.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(untagged)]
pub enum WaitFailure {
    Shown {
        #[serde(rename = "text")]
        screen_text: String,
        image_url: String,
        /// For so much of the wait, some text was not read.
        unread: Seconds,
    },
    NotShown {
        /// The reason.
        no_picture: String,
    },
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct WatchFiring {
    /// Of the watch.
    #[schema(value_type = i64)]
    pub id: WatchId,
    #[schema(value_type = String)]
    pub screen: ScreenName,
    pub description: String,
    /// On the capture clock, which starts with the service.
    pub at: Seconds,
    #[schema(value_type = String)]
    pub time: WallTime,
    #[serde(flatten)]
    pub sighting: Sighting,
    /// The screen at that time, if it could be kept.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub image_url: Option<String>,
    /// Why its clip was not saved, or its webhook not reached.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}
