//! A task and its phases. The serialised form of [`TaskPhase`] is stored, so its names are fixed.

use base::privacy::{FORGOTTEN, Redactor};
use protocol::{PendingAction, PendingKind, RequestId, TaskId, TaskState, TaskView};
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq)]
pub struct Task {
    pub id: TaskId,
    pub goal: String,
    pub revision: u32,
    pub phase: TaskPhase,
    /// The state of the update about this phase, until it has been delivered to the user.
    pub notify: Option<NotifyState>,
    pub consent: Consent,
    /// The user said yes to the latest [`Permission::Once`] question. This is never stored.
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
    /// The task has run before, and waits for the agent to be free again.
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

/// A task needs the user's consent for each of these.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Permission {
    /// The task may use the keyboard and pointer until it ends.
    Control,
    /// The task may do what the question says, once.
    Once,
}

#[derive(Debug, Clone, PartialEq)]
pub struct ConsentQuestion {
    pub permission: Permission,
    pub text: String,
    /// The id of the user's first request after they were asked. Only that request can be the answer.
    pub answered_by: Option<RequestId>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum NotifyState {
    Queued,
    Claimed,
    /// The update is being delivered, so a cancel can no longer suppress it.
    Delivering,
}

/// Consent to send input. It is never stored, so after a restart the user is asked again.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Consent {
    #[default]
    Unasked,
    Given,
    /// The task must ask again, even in `auto` mode: its input was stopped, or a tainted source changed it.
    Withdrawn,
}

impl Task {
    pub fn has_ended(&self) -> bool {
        self.result().is_some()
    }

    /// Erases the task's result, or its request to the user.
    pub fn forget_result(&mut self) {
        if let TaskPhase::Completed(result)
        | TaskPhase::Failed(result)
        | TaskPhase::Resuming(Resumption::Answered(result))
        | TaskPhase::Paused(WaitReason::UserAction(result)) = &mut self.phase
        {
            *result = FORGOTTEN.into();
        }
    }

    /// Erases the goal too. A task cannot go on without one, so it ends, and there is nothing to tell of it.
    pub fn forget_goal(&mut self) {
        self.goal = FORGOTTEN.into();
        self.forget_result();
        if !self.has_ended() {
            self.phase = TaskPhase::Cancelled(FORGOTTEN.into());
        }
        self.notify.take_if(|state| *state != NotifyState::Delivering);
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

    /// Changes phase. Any undelivered update about the old phase is dropped.
    pub fn enter(&mut self, phase: TaskPhase) {
        self.phase = phase;
        let has_update =
            self.should_wake_user() || matches!(self.phase, TaskPhase::Paused(WaitReason::UserAction(_)));
        self.notify = has_update.then_some(NotifyState::Queued);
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
        let Self { id, revision, .. } = *self;
        let result = self.result().map(str::to_owned);
        let mut view = TaskView { id, goal: self.goal.clone(), revision, state, result, pending_action };
        Redactor::task(&mut view);
        view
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
