//! The status of capture, and of the parts that read the screen.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{ScreenName, Seconds, word_enum};

word_enum! {
    #[derive(ToSchema)]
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
    #[derive(ToSchema)]
    pub enum TimelineState { Recording, Denied, Failed, DiskFull, Paused, Off, Disabled }
    pub enum PrivacyState { Open, Paused, Locked, Denied }
    pub enum WatchesState { Idle, Watching }
    #[derive(ToSchema)]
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

/// How the capture of one screen is doing.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct ScreenStatus {
    /// The screen's name.
    #[schema(value_type = String)]
    pub name: ScreenName,
    /// `live` while frames arrive, and otherwise the reason why they do not.
    pub state: ScreenState,
    /// The width of the last picture, or 0 before the first.
    pub width: u32,
    /// Its height.
    pub height: u32,
    /// The degrees by which the picture is turned clockwise, so that it is upright.
    #[serde(default)]
    pub rotation: u16,
    /// The video encoder in use.
    pub encoder: Option<String>,
    /// How many frames were captured.
    pub frames: u64,
    /// How many were lost.
    pub dropped: u64,
    /// How many came incomplete, and were thrown away.
    pub damaged: u64,
    /// How much video is in memory.
    pub kept_seconds: Seconds,
    /// How much memory that takes.
    pub kept_bytes: usize,
    /// A note, if the memory limit keeps less video than `replay.seconds`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shortened: Option<String>,
    /// The fault, if there is one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    /// How to fix it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cure: Option<String>,
    /// Why the companion's report has paused the capture.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct ReplayStatus {
    pub state: ReplayState,
    pub snapshots: usize,
}

/// The state of the parts that read the screen.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct EyesOverview {
    /// Continuous OCR, and all that depends on it.
    pub eyes: EyesStatus,
    /// The timeline.
    pub timeline: TimelineStatus,
    /// The deny list.
    pub privacy: PrivacyStatus,
    /// The watches.
    pub watches: WatchesStatus,
}

/// The state of continuous OCR, and of all that depends on it.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct EyesStatus {
    /// `on`, or `off` if `eyes.enabled` is false.
    #[schema(value_type = String)]
    pub state: EyesState,
    /// Whether the relevant lines of the screen are sent with each question.
    pub grounding: bool,
}

/// The state of the deny list.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct PrivacyStatus {
    /// `open`, `paused`, `locked`, or `denied` while the screen or the window in front is known to match the deny list.
    #[schema(value_type = String)]
    pub state: PrivacyState,
    /// The entry of the deny list that matches.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub phrase: Option<String>,
    /// Whether a denied screen is hidden from the owner too.
    pub strict: bool,
    /// The phrases of the deny list.
    pub deny: Vec<String>,
}

/// The state of the timeline, which keeps the screen's text on disk.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct TimelineStatus {
    /// `recording`, `denied`, `failed`, `disk_full`, `paused`, `off`, or `disabled` if the settings forbid
    /// it.
    #[schema(value_type = String)]
    pub state: TimelineState,
    /// How many lines it holds.
    pub entries: i64,
    /// An estimate of its size.
    pub bytes: i64,
    /// The most that it may take.
    pub max_bytes: i64,
    /// For how many days text is kept.
    pub retention_days: u32,
    /// Whether pictures are kept too.
    pub store_frames: bool,
    /// The fault, if there is one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}

/// The state of the watches.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct WatchesStatus {
    /// `idle` or `watching`.
    #[schema(value_type = String)]
    pub state: WatchesState,
    /// How many are set.
    pub count: usize,
    /// The names of the webhooks that a watch may call.
    pub webhooks: Vec<String>,
    /// The latest thing that went wrong.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}

/// The state of the companion.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct CompanionStatus {
    /// `connected`, `locked`, `denied`, `absent`, or `off` while none is paired or has reported.
    #[schema(value_type = String)]
    pub state: CompanionState,
    /// Whether one is paired.
    pub paired: bool,
    /// The time since its last report.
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
