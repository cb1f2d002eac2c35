//! The reply of `/api/incidents`.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{ScreenName, Seconds, WallTime, word_enum};

word_enum! {
    #[derive(ToSchema)]
    pub enum IncidentCause { SignalLost, Reset, Panic, BlueScreen }
}

impl IncidentCause {
    pub fn is_stop(self) -> bool {
        matches!(self, Self::Panic | Self::BlueScreen)
    }
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct IncidentList {
    /// The incident that matters most, in one sentence.
    pub summary: Option<String>,
    /// Newest first.
    pub incidents: Vec<Incident>,
}

/// Something that happened once or several times. Its text and pictures are of the last time.
#[derive(Serialize, Deserialize, ToSchema)]
pub struct Incident {
    #[schema(value_type = String)]
    pub screen: ScreenName,
    pub cause: IncidentCause,
    #[schema(value_type = String)]
    pub time: WallTime,
    pub age: Seconds,
    #[schema(value_type = String)]
    pub first_time: WallTime,
    pub count: u32,
    /// How many of those times the computer was seen to restart.
    pub restarts: u32,
    /// The line that says most about it.
    pub headline: String,
    pub text: String,
    /// The URL of the picture that shows the headline, or else of the last one.
    pub picture: Option<String>,
    /// The URLs of all its pictures, oldest first.
    pub pictures: Vec<String>,
    /// The deny list hides some or all of its text and pictures.
    pub withheld: bool,
}
