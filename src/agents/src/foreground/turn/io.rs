//! The inputs and effects of the turn's state machine.

use std::sync::Arc;

use base::evidence::{Denial, ToolOutput};
use models::{Reply, ToolCall};
use protocol::{ChatEvent, ChatOutcome, ErrorInfo};
use screen::eyes::GroundingEvidence;

use crate::foreground::ocr_answer::OcrAnswer;
use crate::foreground::reader_command::ReaderCommand;
use crate::foreground::slash_commands::SlashCommand;
use crate::tools::ToolError;

#[derive(Debug, Clone)]
pub enum Input {
    /// The screen's text has gone to the model along with the question.
    Grounded(GroundingEvidence),
    /// The model has streamed more of its reply.
    Text(String),
    Replied(Reply),
    /// This comes instead of a reply when the question needs the screen and the model cannot call tools.
    ModelHasNoTools,
    ModelFailed(ModelFailure),
    ToolReturned(ToolResult),
    /// The model no longer wants the results of the calls with these ids.
    CallsWithdrawn(Vec<String>),
    /// The verdict is on the screens that the answer quotes.
    ScreenRead(OcrAnswer, Result<(), Denial>),
    /// The user has changed their question.
    Steer(String),
    /// The step or work in progress has timed out and been abandoned.
    TimedOut(ErrorInfo),
    Cancel,
}

#[derive(Debug, Clone)]
pub enum ModelFailure {
    Absent,
    CutOff(ErrorInfo),
    Failed(ErrorInfo),
}

/// The error is shared, so that an [`Input`] can be cloned.
pub type ToolResult = Result<(ToolOutput, Staging), Arc<ToolError>>;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Staging {
    Unstaged,
    MoreFollows,
    Last,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Effect {
    Emit(ChatEvent),
    /// All that follows is for the owner alone.
    KeepPrivate,
    /// Speaks more of the answer, if it is aloud. `message` is the index of its message in the transcript.
    Say {
        text: String,
        message: usize,
        author: Author,
    },
    /// Asks the model for a step. This and `Start` replace whatever is in progress.
    Ask {
        /// The user has just asked, or steered, so the screen's text is to go with their words.
        is_new_question: bool,
    },
    Start(TurnJob),
    /// Stops the evidence sequence, if there is one, and waits until it has released its resources.
    CloseSequence,
    /// This effect comes exactly once, and last.
    Finish(ChatOutcome),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Author {
    Model,
    Firmware,
}

#[derive(Debug, Clone, PartialEq)]
pub enum TurnJob {
    /// Runs the first call, and may start the rest early. A sequence that it returns replaces the last one.
    RunTool(Vec<ToolCall>),
    NextStage,
    /// Answers the question from OCR.
    ReadScreen,
    /// Says what last changed, from OCR.
    ReadOut,
    RunCommand(SlashCommand),
    OrderReader(ReaderCommand),
}
