//! What a turn is told, and what it asks to have done.

use base::evidence::{DenyCheck, ToolOutput};
use models::{Reply, ToolCall};
use protocol::{ChatEvent, ChatOutcome, ErrorInfo};

use crate::foreground::ocr_answer::OcrAnswer;
use crate::foreground::slash_commands::SlashCommand;

#[derive(Debug, Clone)]
pub enum Input {
    /// The screen's text has gone to the model along with the question.
    Grounded(DenyCheck),
    /// More of the model's reply.
    Text(String),
    Replied(Reply),
    /// Instead of a reply, when the question needs the screen and the model could not ask for it.
    ModelHasNoTools,
    ModelFailed(ModelFailure),
    ToolReturned(ToolResult),
    /// The model no longer wants the results of the calls with these ids.
    CallsWithdrawn(Vec<String>),
    ScreenRead(OcrAnswer),
    /// The user has changed their question.
    Steer(String),
    /// Whatever was under way has been given up.
    TimedOut(ErrorInfo),
    Cancel,
}

#[derive(Debug, Clone)]
pub enum ModelFailure {
    Absent,
    CutOff(ErrorInfo),
    Failed(ErrorInfo),
}

/// An error is worded for the model.
pub type ToolResult = Result<(ToolOutput, Staging), String>;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Staging {
    Unstaged,
    MoreFollows,
    Last,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Effect {
    Emit(ChatEvent),
    /// More of the answer, if it is to be spoken. It belongs to this message of the transcript.
    Say {
        text: String,
        message: usize,
        author: Author,
    },
    /// This and `Start` replace whatever is under way.
    Ask {
        needs_screen: bool,
    },
    Start(Work),
    /// Stop the evidence sequence, if there is one, and wait until it has let go of everything.
    CloseSequence,
    /// Comes exactly once, and last.
    Finish(ChatOutcome),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Author {
    Model,
    Firmware,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Work {
    /// The first of these; the rest may be started ahead. A sequence that it returns replaces the turn's earlier one.
    RunTool(Vec<ToolCall>),
    NextStage,
    /// Answer from OCR.
    ReadScreen,
    /// Tell what last changed, from OCR.
    ReadOut,
    RunCommand(SlashCommand),
}
