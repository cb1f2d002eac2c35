//! Tasks and actions, as the API, the events and the foreground's tools show them.

use std::fmt;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::Seconds;

#[derive(
    Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, ToSchema,
)]
pub struct TaskId(pub i64);

impl fmt::Display for TaskId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, ToSchema)]
#[schema(as = Task)]
pub struct TaskView {
    pub id: TaskId,
    pub goal: String,
    pub revision: u32,
    pub state: TaskState,
    /// Once it has ended, in whichever way.
    pub result: Option<String>,
    pub pending_action: Option<PendingAction>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum TaskState {
    Queued,
    Running,
    Cancelling,
    Completed,
    Failed,
    Cancelled,
}

impl fmt::Display for TaskState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, ToSchema)]
pub struct PendingAction {
    pub kind: PendingKind,
    pub message: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum PendingKind {
    UserAction,
    Confirmation,
    Wakeup,
}

/// Input for the computer.
#[derive(Debug, Clone, Serialize, ToSchema)]
#[schema(as = Action)]
pub struct ActionRecord {
    /// On the capture clock.
    pub at: Seconds,
    pub time: String,
    /// `None` for a direct call.
    pub task_id: Option<TaskId>,
    pub description: String,
}

impl ActionRecord {
    /// The description that is logged when a secret is typed.
    pub const SECRET_DESCRIPTION: &str = "type a secret";
}
