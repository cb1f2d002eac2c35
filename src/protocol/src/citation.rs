//! The images that an answer cites, as the API reports them.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use uuid::Uuid;

use crate::doubt::Doubt;
use crate::geometry::Rect;
use crate::{ScreenName, Seconds};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Citation {
    pub snapshot_id: Uuid,
    #[schema(value_type = String)]
    pub screen: ScreenName,
    pub kind: CitationKind,
    /// From its appearing to the snapshot's last picture, not counting signal gaps.
    pub ago: Seconds,
    /// From its appearing to the taking of the snapshot, by the clock.
    pub age: Seconds,
    /// How long a moment was shown; for a frame, one frame's time.
    pub duration: Seconds,
    pub region: Rect,
    /// What OCR read there. A whole frame has it only if the answer rests on it.
    pub text: String,
    /// The characters of a moment's `text` that OCR may have misread.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub doubtful: Vec<Doubt>,
    pub image_url: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum CitationKind {
    /// Something that came or went; the picture shows just that, at its native size.
    Moment,
    /// The whole screen, reduced.
    Frame,
}
