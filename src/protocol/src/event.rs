//! The events of `/api/events`.

use serde::{Deserialize, Serialize};

use crate::status::{CompanionState, ScreenState, TimelineState, VoiceState};
use crate::words::words;
use crate::{ActionRecord, ChatEvent, Press, RecordingState, TaskId, TaskView};

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Event {
    Screen {
        screen: String,
        state: ScreenState,
    },
    Privacy {
        paused: bool,
    },
    Button {
        press: Press,
    },
    Conversation {
        state: VoiceState,
    },
    ClipSaved {
        name: String,
    },
    Timeline {
        state: TimelineState,
    },
    Companion {
        state: CompanionState,
    },
    /// These selected files could be added to the vault.
    Suggestion {
        message: String,
        files: Vec<String>,
    },
    /// A watch has fired.
    Watch {
        id: i64,
        screen: String,
        description: String,
        message: String,
        time: String,
    },
    Recording {
        id: String,
        state: RecordingState,
    },
    Vault {
        id: i64,
        name: String,
        state: DocumentState,
    },
    Task(TaskView),
    Action(ActionRecord),
    /// The subscriber lagged and lost this many events. Other subscribers do not receive this.
    Missed {
        events: u64,
    },
    #[serde(untagged)]
    Chat {
        request_id: String,
        #[serde(flatten)]
        event: ChatEvent,
    },
    /// A task's tool call, or that call's progress or result.
    #[serde(untagged)]
    TaskStep {
        task_id: TaskId,
        #[serde(flatten)]
        event: ChatEvent,
    },
}

words! {
    pub enum DocumentState { Added, Removed }
}
