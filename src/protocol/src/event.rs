//! The events of `/api/events`.

use serde::{Deserialize, Serialize};

use crate::status::{CompanionState, ScreenState, TimelineState, VoiceState};
use crate::{
    ActionRecord, ChatEvent, DocumentId, Press, RecordingId, RecordingState, RequestId, ScreenName,
    SelectedItem, TaskId, TaskView, WallTime, WatchId, word_enum,
};

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Event {
    Screen {
        screen: ScreenName,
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
        id: WatchId,
        screen: ScreenName,
        description: String,
        message: String,
        time: WallTime,
    },
    Recording {
        id: RecordingId,
        state: RecordingState,
    },
    Vault {
        id: DocumentId,
        name: String,
        state: DocumentState,
    },
    /// A list that has no event of its own is worth fetching again.
    Changed {
        list: ChangedList,
    },
    /// Something was forgotten or hidden, and may be gone from any list.
    Forgotten,
    Reader {
        enabled: bool,
    },
    /// The screen reader has seen the selection move.
    Selection(SelectedItem),
    /// The screen reader's words. Those that interrupt cut off all before them.
    Announcement {
        text: String,
        interrupts: bool,
    },
    Task(TaskView),
    Action(ActionRecord),
    /// The subscriber lagged and lost this many events. Other subscribers do not receive this.
    Missed {
        events: u64,
    },
    #[serde(untagged)]
    Chat {
        request_id: RequestId,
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

word_enum! {
    pub enum DocumentState { Added, Removed }
    pub enum ChangedList { Clips, Memories, Settings, Watches }
}
