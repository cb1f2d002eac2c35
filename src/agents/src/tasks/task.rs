//! One task. The serialised form of [`TaskPhase`] is stored, so its names are fixed.

use base::privacy::FORGOTTEN;
use protocol::{PendingAction, PendingKind, TaskId, TaskState, TaskView};
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq)]
pub struct Task {
    pub id: TaskId,
    pub goal: String,
    pub revision: u32,
    pub phase: TaskPhase,
    /// `Some` while the user is yet to hear of this phase.
    pub notify: Option<NotifyState>,
    pub consent: Consent,
    /// The latest question for [`Permission::Once`] was answered yes. Never stored.
    pub is_allowed_once: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TaskPhase {
    Queued,
    Running {
        /// The latest revision that the agent has in its context.
        applied: u32,
        #[serde(skip)]
        asking: Option<ConsentQuestion>,
    },
    Cancelling,
    Paused(WaitReason),
    /// It has begun, and waits for the agent to be free again.
    Resuming(Resumption),
    Completed(String),
    Failed(String),
    Cancelled(String),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum WaitReason {
    UserAction(String),
    Wakeup,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Resumption {
    Revised,
    Answered(String),
    Woken,
}

/// What a task needs the user's own yes for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Permission {
    /// To use the keyboard and pointer, for the rest of the task.
    Control,
    /// To do what the question says, once.
    Once,
}

#[derive(Debug, Clone, PartialEq)]
pub struct ConsentQuestion {
    pub permission: Permission,
    pub text: String,
    /// The user's first request after they were asked. Only that can be the answer.
    pub answered_by: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum NotifyState {
    Queued,
    Claimed,
    /// Past the point of no return.
    Delivering,
}

/// Never stored: after a restart the user is asked again.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Consent {
    #[default]
    Unasked,
    Given,
    /// The user stopped its input, so it must ask even where no task otherwise does.
    Withdrawn,
}

impl Task {
    pub fn has_ended(&self) -> bool {
        self.result().is_some()
    }

    /// Or what it has asked of the user. Gives what that was.
    pub fn forget_result(&mut self) -> Option<String> {
        let (TaskPhase::Completed(result)
        | TaskPhase::Failed(result)
        | TaskPhase::Paused(WaitReason::UserAction(result))) = &mut self.phase
        else {
            return None;
        };
        Some(std::mem::replace(result, FORGOTTEN.into())).filter(|result| result != FORGOTTEN)
    }

    pub fn should_wake_user(&self) -> bool {
        self.has_ended() || self.question().is_some()
    }

    pub fn occupies_agent(&self) -> bool {
        matches!(self.phase, TaskPhase::Running { .. } | TaskPhase::Cancelling)
    }

    pub fn question(&self) -> Option<&ConsentQuestion> {
        if let TaskPhase::Running { asking, .. } = &self.phase { asking.as_ref() } else { None }
    }

    /// Whatever the user had not heard of the old phase no longer holds.
    pub fn enter(&mut self, phase: TaskPhase) {
        self.phase = phase;
        let is_news = self.has_ended()
            || self.question().is_some()
            || matches!(self.phase, TaskPhase::Paused(WaitReason::UserAction(_)));
        self.notify = is_news.then_some(NotifyState::Queued);
    }

    pub fn view(&self) -> TaskView {
        let pending = |kind, message: &str| Some(PendingAction { kind, message: message.into() });
        let (state, pending_action) = match &self.phase {
            TaskPhase::Queued => (TaskState::Queued, None),
            TaskPhase::Running { asking: Some(question), .. } => {
                (TaskState::Running, pending(PendingKind::Confirmation, &question.text))
            }
            TaskPhase::Paused(WaitReason::UserAction(message)) => {
                (TaskState::Running, pending(PendingKind::UserAction, message))
            }
            TaskPhase::Paused(WaitReason::Wakeup) => {
                (TaskState::Running, pending(PendingKind::Wakeup, "Wake the box."))
            }
            TaskPhase::Running { .. } | TaskPhase::Resuming(_) => (TaskState::Running, None),
            TaskPhase::Cancelling => (TaskState::Cancelling, None),
            TaskPhase::Completed(_) => (TaskState::Completed, None),
            TaskPhase::Failed(_) => (TaskState::Failed, None),
            TaskPhase::Cancelled(_) => (TaskState::Cancelled, None),
        };
        let result = self.result().map(str::to_owned);
        TaskView {
            id: self.id,
            goal: self.goal.clone(),
            revision: self.revision,
            state,
            result,
            pending_action,
        }
    }

    fn result(&self) -> Option<&str> {
        match &self.phase {
            TaskPhase::Completed(result) | TaskPhase::Failed(result) | TaskPhase::Cancelled(result) => {
                Some(result)
            }
            _ => None,
        }
    }
}
