//! The status of capture, and of the parts that read the screen.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{ScreenName, Seconds, word_enum};

word_enum! {
    pub enum ScreenState {
        Live,
        Paused,
        Off,
        NoDevice,
        NoSignal,
        NoSync,
        TooFewLanes,
        UnsupportedMode,
        NoEncoder,
        EncoderStalled,
    }
    pub enum ReplayState { Ready, Paused }
    pub enum EyesState { On, Off }
    pub enum TimelineState { Recording, Denied, Failed, DiskFull, Paused, Off, Disabled }
    pub enum PrivacyState { Open, Paused, Locked, Denied }
    pub enum WatchesState { Idle, Watching }
    pub enum CompanionState { Connected, Locked, Denied, Absent, Off }
}

impl ScreenState {
    /// Returns the words that follow a screen's name in a sentence.
    pub fn predicate(self) -> &'static str {
        match self {
            Self::Live => "is being captured",
            Self::Paused => "is paused",
            Self::Off => "is off",
            Self::NoDevice => "cannot be reached",
            Self::NoSignal => "has no signal",
            Self::NoSync => "has an unsteady signal",
            Self::TooFewLanes => "is too fast for the capture cable",
            Self::UnsupportedMode => "has a video mode that cannot be captured",
            Self::NoEncoder => "has no video encoder",
            Self::EncoderStalled => "has a video encoder that has stalled",
        }
    }
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct ScreenStatus {
    #[schema(value_type = String)]
    pub name: ScreenName,
    #[schema(value_type = String)]
    pub state: ScreenState,
    /// Of the last picture; zero before the first.
    pub width: u32,
    pub height: u32,
    /// The degrees by which the picture is turned clockwise, so that it is upright.
    #[serde(default)]
    pub rotation: u16,
    pub encoder: Option<String>,
    pub frames: u64,
    pub dropped: u64,
    /// Frames that came incomplete, and were thrown away.
    pub damaged: u64,
    pub kept_seconds: Seconds,
    pub kept_bytes: usize,
    /// Says so if the ring's limit of bytes has made it shorter than `replay.seconds`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shortened: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cure: Option<String>,
    /// Why the companion's report has paused it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct ReplayStatus {
    pub state: ReplayState,
    pub snapshots: usize,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct EyesOverview {
    pub eyes: EyesStatus,
    pub timeline: TimelineStatus,
    pub privacy: PrivacyStatus,
    pub watches: WatchesStatus,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct EyesStatus {
    /// `on`, or `off` by the kill switch.
    #[schema(value_type = String)]
    pub state: EyesState,
    pub grounding: bool,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct PrivacyStatus {
    /// `open`, `paused`, `locked`, or `denied` while the screen or the window in front is known to match the deny list.
    #[schema(value_type = String)]
    pub state: PrivacyState,
    /// The entry of the deny list that matches.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub phrase: Option<String>,
    pub strict: bool,
    pub deny: Vec<String>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct TimelineStatus {
    /// `recording`, `denied`, `failed`, `disk_full`, `paused`, `off`, or `disabled` by a kill switch.
    #[schema(value_type = String)]
    pub state: TimelineState,
    pub entries: i64,
    /// An estimate.
    pub bytes: i64,
    pub max_bytes: i64,
    pub retention_days: u32,
    pub store_frames: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct WatchesStatus {
    /// `idle` or `watching`.
    #[schema(value_type = String)]
    pub state: WatchesState,
    pub count: usize,
    /// The names that a watch may call.
    pub webhooks: Vec<String>,
    /// The latest thing that went wrong.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct CompanionStatus {
    /// `connected`, `locked`, `denied`, `absent`, or `off` while none is paired or has reported.
    #[schema(value_type = String)]
    pub state: CompanionState,
    pub paired: bool,
    /// Seconds since the last report.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub age: Option<Seconds>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(tag = "state", rename_all = "snake_case")]
pub enum OcrState {
    /// The engine is not loaded until the first read, since it takes memory.
    #[default]
    Idle,
    Ready,
    Failed {
        error: String,
    },
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct OcrStatus {
    #[serde(flatten)]
    pub state: OcrState,
    /// The numbers of lines that the engine and the cache have supplied since the start.
    pub lines_read: u64,
    pub lines_recalled: u64,
}
