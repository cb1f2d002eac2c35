//! The events and the outcome of a chat request.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use crate::{Citation, ErrorInfo, word_enum};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum ChatEvent {
    /// The transcript of the user's speech. It is sent again if a hosted provider corrects it.
    Heard {
        text: String,
    },
    /// The request has left the queue. The request's own stream omits this event.
    TurnStarted,
    /// The question has been added to, as the history shows. The request's own stream omits this too.
    Steered,
    AssistantDelta {
        text: String,
    },
    ToolCall {
        call_id: String,
        name: String,
        arguments: Value,
    },
    ToolProgress {
        name: String,
        message: String,
    },
    ToolResult {
        call_id: String,
        name: String,
        result: Value,
    },
    Evidence(Citation),
    Done(ChatOutcome),
}

/// Where a chat request stands, and what it has given.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct ChatOutcome {
    pub state: ChatState,
    pub response: String,
    pub evidence: Vec<Citation>,
    pub error: Option<ErrorInfo>,
}

word_enum! {
    #[derive(Default, ToSchema)]
    pub enum ChatState {
        #[default]
        Queued,
        Running,
        Completed,
        Cancelled,
        Failed,
    }
}

impl ChatState {
    pub fn has_ended(self) -> bool {
        !matches!(self, Self::Queued | Self::Running)
    }
}
