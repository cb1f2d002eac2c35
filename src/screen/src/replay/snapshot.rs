//! Pins the same window of each selected screen at one time.

use std::time::Duration;

use base::clock::Timestamp;
use base::evidence::{Denial, Provenance};
use capture::{CaptureError, PinnedFrames, Screen, SignalBreak};
use protocol::status::ScreenState;
use protocol::{ScreenName, Seconds};
use serde::Serialize;
use utoipa::ToSchema;
use uuid::Uuid;

/// A flapping signal must not fill a model's context.
const MAX_BREAKS: usize = 12;

/// What is said of a snapshot in every stage. It holds no pictures.
#[derive(Debug, Clone, Serialize, ToSchema)]
pub struct Coverage {
    pub snapshot_id: Uuid,
    #[serde(skip)]
    pub taken: Timestamp,
    #[serde(skip)]
    first_frame: Timestamp,
    pub screens: Vec<ScreenCoverage>,
    /// The latest gaps and mode changes.
    pub signal: Vec<ScreenBreak>,
    /// Says why, if the deny list has left pictures out.
    #[serde(skip_serializing_if = "Option::is_none", serialize_with = "explain_denial")]
    #[schema(value_type = Option<String>)]
    pub withheld: Option<Denial>,
}

fn explain_denial<S: serde::Serializer>(denial: &Option<Denial>, serializer: S) -> Result<S::Ok, S::Error> {
    denial
        .as_ref()
        .map(|denial| format!("Some pictures are left out, because {denial}."))
        .serialize(serializer)
}

#[derive(Debug, Clone, Serialize, ToSchema)]
pub struct ScreenCoverage {
    #[schema(value_type = String)]
    pub name: ScreenName,
    #[schema(value_type = String)]
    pub state: ScreenState,
    /// How much was examined, and how much the ring held.
    pub seconds: Seconds,
    pub kept_seconds: Seconds,
    /// Says so if the ring's limit of bytes has made it shorter than `replay.seconds`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shortened: Option<String>,
    /// Long if the signal has been lost since; absent if there are no pictures.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_picture_age: Option<Seconds>,
}

#[derive(Debug, Clone, Serialize, ToSchema)]
pub struct ScreenBreak {
    #[schema(value_type = String)]
    pub screen: ScreenName,
    #[serde(flatten)]
    pub what: SignalBreak,
}

#[derive(Clone)]
pub struct Snapshot {
    pub coverage: Coverage,
    /// The name and frames of each screen that has any. The list is never empty.
    pub pinned: Vec<(ScreenName, PinnedFrames)>,
}

impl Coverage {
    pub fn provenance(&self) -> Provenance {
        Provenance::from_screen([self.first_frame.wall_time()..=self.taken.wall_time()])
    }
}

impl Snapshot {
    /// Pins the screens one after another, so their last frames may be one frame apart.
    pub fn pin<'a>(screens: impl Iterator<Item = &'a Screen>, span: Duration) -> Result<Self, CaptureError> {
        let taken = Timestamp::now();
        let mut coverage = Coverage {
            snapshot_id: Uuid::new_v4(),
            taken,
            first_frame: taken,
            screens: Vec::new(),
            signal: Vec::new(),
            withheld: None,
        };
        let mut pinned = Vec::new();
        let mut reasons = Vec::new();
        for screen in screens {
            let (state, frames) = screen.pin(span);
            let measure = |get: &dyn Fn(&PinnedFrames) -> Duration| frames.as_ref().map(get).map(Seconds);
            coverage.screens.push(ScreenCoverage {
                name: screen.name.clone(),
                state: state.reported(),
                seconds: measure(&|it| it.ago(0)).unwrap_or_default(),
                kept_seconds: measure(&|it| it.kept).unwrap_or_default(),
                shortened: frames.as_ref().and_then(|it| it.shortened.clone()),
                last_picture_age: measure(&|it| taken - it.frame(it.last_number()).meta.at),
            });
            let Some(frames) = frames else {
                reasons.push(state.describe(&screen.name));
                continue;
            };
            coverage.first_frame = coverage.first_frame.min(frames.frame(0).meta.at);
            let breaks = frames.breaks();
            let latest = breaks.iter().skip(breaks.len().saturating_sub(MAX_BREAKS));
            coverage
                .signal
                .extend(latest.map(|what| ScreenBreak { screen: screen.name.clone(), what: what.clone() }));
            pinned.push((screen.name.clone(), frames));
        }
        if pinned.is_empty() {
            return Err(CaptureError::NoFrames(reasons.join("; ")));
        }
        Ok(Self { coverage, pinned })
    }
}
