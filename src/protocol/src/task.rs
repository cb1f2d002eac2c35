//! Tasks and actions, as the API, the events and the foreground's tools show them.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use crate::{Seconds, TaskId, WallTime, word_enum};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct TaskView {
    pub id: TaskId,
    pub goal: String,
    pub revision: u32,
    pub state: TaskState,
    /// Once it has ended, in whichever way.
    pub result: Option<String>,
    pub pending_action: Option<PendingAction>,
}

word_enum! {
    #[derive(ToSchema)]
    pub enum TaskState { Queued, Running, Cancelling, Completed, Failed, Cancelled }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct PendingAction {
    pub kind: PendingKind,
    pub message: String,
}

word_enum! {
    #[derive(ToSchema)]
    pub enum PendingKind { UserAction, Confirmation, Wakeup }
}

/// Input for the computer.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct ActionRecord {
    /// On the capture clock.
    pub at: Seconds,
    #[schema(value_type = String)]
    pub time: WallTime,
    /// `None` for a direct call.
    pub task_id: Option<TaskId>,
    pub description: String,
}

impl ActionRecord {
    /// The description that is logged when a secret is typed.
    pub const SECRET_DESCRIPTION: &str = "type a secret";
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct GoalRequest {
    pub goal: String,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct RespondRequest {
    pub user_message: String,
    /// The `message` of the `pending_action` that this answers. It is refused if the task now asks another thing.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub question: Option<String>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct TaskList {
    pub tasks: Vec<TaskView>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Episode {
    #[serde(flatten)]
    pub task: TaskView,
    pub steps: Vec<EpisodeStep>,
    #[serde(default)]
    pub notes: Vec<EpisodeNote>,
}

/// Something that happened to a task between its steps.
#[derive(Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct EpisodeNote {
    /// The id of the step before it, or 0.
    pub after_step: i64,
    pub kind: NoteKind,
    pub text: String,
}

word_enum! {
    #[derive(ToSchema)]
    pub enum NoteKind {
        /// The user's answer to a question of the task.
        Answer,
        /// The goal until then, which a new one replaced.
        EarlierGoal,
        /// Steps were forgotten. It has no text.
        Forgotten,
    }
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct EpisodeStep {
    #[serde(flatten)]
    pub step: RecordedStep,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub before_url: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub after_url: Option<String>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct RecordedStep {
    pub id: i64,
    pub at: Seconds,
    pub tool: String,
    pub arguments: Value,
    pub result: Value,
    #[serde(skip)]
    pub has_images: bool,
}
