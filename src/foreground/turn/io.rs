//! What a turn is told, and what it asks to have done.

use crate::events::{ChatEvent, Failure, Outcome};
use crate::evidence::Evidence;
use crate::foreground::ocr_answer::OcrAnswer;
use crate::model::{Reply, ToolCall};

#[derive(Debug, Clone)]
pub enum Input {
    /// More of the model's reply.
    Text(String),
    Replied(Reply),
    /// Instead of a reply, when the question needs the screen and the model could not ask for it.
    ModelHasNoTools,
    ModelFailed(ModelFailure),
    ToolReturned(ToolResult),
    ScreenRead(OcrAnswer),
    Cancel,
}

#[derive(Debug, Clone)]
pub enum ModelFailure {
    Absent,
    CutOff(Failure),
    Failed(Failure),
}

/// An error is worded for the model.
pub type ToolResult = Result<(Evidence, Staging), String>;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Staging {
    Unstaged,
    MoreFollows,
    Last,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Effect {
    Emit(ChatEvent),
    Start(Work),
    /// Stop the evidence sequence, if there is one, and wait until it has let go of everything.
    CloseSequence,
    /// Comes exactly once, and last.
    Finish(Outcome),
}

#[derive(Debug, Clone, PartialEq)]
pub enum Work {
    AskModel {
        needs_screen: bool,
    },
    /// If the tool returns a sequence, that replaces the turn's earlier one.
    RunTool(ToolCall),
    NextStage,
    /// Answer from OCR.
    ReadScreen,
}
