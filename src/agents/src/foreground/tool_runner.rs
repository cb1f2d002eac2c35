//! Runs the conversation's tools, and holds its evidence sequence.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use base::clock::Zone;
use base::config::Settings;
use base::evidence::{
    Audience, DeliveryMode, Denial, EvidenceSequence, ProgressReporter, SequenceError, ToolOutput,
};
use base::messages::Messages;
use futures_util::FutureExt;
use models::{Models, ToolCall};
use protocol::ChatEvent;
use screen::eyes::Eyes;
use screen::reader::Reader;
use serde_json::json;
use tokio::sync::{mpsc, oneshot};
use tokio_util::sync::{CancellationToken, DropGuard};

use super::conversation::{Input, ToolJob};
use super::ocr_answer::OcrAnswer;
use super::provider::StepId;
use super::standpoint::Standpoint;
use super::turn::{self, Staging, ToolResult, TurnJob};
use super::{ocr_answer, reader_command};
use crate::tools::{self, CallContext, Caller, Executor, ToolError, ToolReply};

const MAX_QUEUED_RESULTS: usize = 64;
/// An answer whose screens take longer than this to check is given as a private one.
const VERDICT_TIMEOUT: Duration = Duration::from_secs(20);

enum RunnerCommand {
    Run(ToolJob, CancellationToken),
    Prefetch(Models, String, CallContext),
    CloseSequence,
    Drain(oneshot::Sender<()>),
}

pub struct ToolRunner {
    /// The queue is bounded in effect, because a turn has one job at a time and only a few steps.
    commands: mpsc::UnboundedSender<RunnerCommand>,
    results: mpsc::Receiver<Input>,
    current_job: Option<DropGuard>,
}

struct ToolWorker {
    executor: Executor,
    eyes: Arc<Eyes>,
    reader: Arc<Reader>,
    settings: Settings,
    messages: Messages,
    results: mpsc::Sender<Input>,
    sequence: Option<Box<dyn EvidenceSequence>>,
}

type StageResult = Result<(ToolOutput, Staging), ToolError>;

impl ToolRunner {
    pub fn start(
        executor: Executor,
        eyes: Arc<Eyes>,
        reader: Arc<Reader>,
        settings: Settings,
        messages: Messages,
    ) -> Self {
        let (commands, command_receiver) = mpsc::unbounded_channel();
        let (result_sender, results) = mpsc::channel(MAX_QUEUED_RESULTS);
        tokio::spawn(
            ToolWorker { executor, eyes, reader, settings, messages, results: result_sender, sequence: None }
                .run(command_receiver),
        );
        Self { commands, results, current_job: None }
    }

    pub fn start_job(&mut self, job: ToolJob) {
        let stop = CancellationToken::new();
        self.current_job = Some(stop.clone().drop_guard());
        self.send(RunnerCommand::Run(job, stop));
    }

    pub fn prefetch(&self, router: Models, question: String, delivery: DeliveryMode, zone: Zone) {
        let context = CallContext {
            caller: Caller::Foreground,
            delivery,
            zone,
            ..CallContext::for_api(Audience::Other)
        };
        self.send(RunnerCommand::Prefetch(router, question, context));
    }

    pub fn stop_job(&mut self) {
        self.current_job = None;
    }

    pub fn close_sequence(&self) {
        self.send(RunnerCommand::CloseSequence);
    }

    /// Returns a receiver that completes once all earlier commands have finished.
    pub fn drained(&self) -> oneshot::Receiver<()> {
        let (reply, drained) = oneshot::channel();
        self.send(RunnerCommand::Drain(reply));
        drained
    }

    pub async fn next(&mut self) -> Input {
        self.results.recv().await.expect("the worker outlives its tools' panics")
    }

    fn send(&self, command: RunnerCommand) {
        let _ = self.commands.send(command);
    }
}

impl ToolWorker {
    async fn run(mut self, mut commands: mpsc::UnboundedReceiver<RunnerCommand>) {
        while let Some(command) = commands.recv().await {
            match command {
                RunnerCommand::Run(job, stop) => {
                    // The work is stopped by dropping its future.
                    let done =
                        stop.run_until_cancelled(AssertUnwindSafe(self.perform(&job)).catch_unwind()).await;
                    if let Some(done) = done {
                        let crashed = |_| turn::Input::ToolReturned(Err(ToolError::Crashed.into()));
                        let result = Input::WorkDone(job.step_id, done.unwrap_or_else(crashed));
                        let _ = self.results.send(result).await;
                    } else {
                        self.executor.stop().await;
                    }
                }
                RunnerCommand::Prefetch(router, question, context) => {
                    self.executor.prefetch(router, &question, context)
                }
                RunnerCommand::CloseSequence => close(self.sequence.take()).await,
                RunnerCommand::Drain(reply) => {
                    self.executor.stop().await;
                    let _ = reply.send(());
                }
            }
        }
    }

    async fn perform(&mut self, job: &ToolJob) -> turn::Input {
        let audience = job.context.caller.audience_without_model();
        let wants_selection = match job.work {
            TurnJob::ReadScreen => reader_command::asks_for_selection(&job.question),
            _ => matches!(job.work, TurnJob::ReadOut),
        };
        let selection =
            if wants_selection { ocr_answer::selection(&self.reader, audience).await } else { None };
        let answer = match (&job.work, selection) {
            (_, Some(selection)) => selection,
            (TurnJob::RunTool(calls), _) => {
                return turn::Input::ToolReturned(run_stage(self.run_tool(calls, job)).await);
            }
            (TurnJob::NextStage, _) => return turn::Input::ToolReturned(run_stage(self.next_stage()).await),
            (TurnJob::ReadScreen, _) => {
                let (replay, messages) = (Arc::clone(&self.eyes.replay), self.messages.clone());
                let standpoint = Standpoint { zone: job.context.zone.clone(), frame: job.frame };
                ocr_answer::read_screen(
                    &replay,
                    audience,
                    &job.question,
                    standpoint,
                    &messages,
                    self.search_timeline(job),
                )
                .await
            }
            (TurnJob::ReadOut, _) => ocr_answer::read_out(&self.eyes.replay, audience, &self.messages).await,
            (TurnJob::RunCommand(command), _) => {
                command.answer(&job.context.caller, &self.eyes, &self.settings).await
            }
            (TurnJob::OrderReader(command), _) => {
                OcrAnswer::saying(command.run(&job.context.caller, &self.settings, &self.messages).await)
            }
        };
        let verdict = tokio::time::timeout(VERDICT_TIMEOUT, answer.deny_check.verdict()).await;
        turn::Input::ScreenRead(answer, verdict.unwrap_or(Err(Denial::Unchecked)))
    }

    /// Runs the first of `calls`. Only one call at a time is staged, and a replay has priority for that.
    async fn run_tool(&mut self, calls: &[ToolCall], job: &ToolJob) -> StageResult {
        let is_staging = self.sequence.as_ref().is_some_and(|open| open.has_next());
        let lead = calls.iter().find(|call| call.name == tools::REPLAY).unwrap_or(&calls[0]);
        let staged = |call: &ToolCall| call.id == lead.id && !is_staging;
        let context = |call: &ToolCall| CallContext {
            progress: progress(&self.results, job.step_id, &call.name),
            delivery: if staged(call) { job.context.delivery } else { DeliveryMode::Final },
            ..job.context.clone()
        };
        match self.executor.next_result(calls, context).await? {
            ToolReply::Staged(new) if !is_staging => {
                close(self.sequence.replace(new)).await;
                self.next_stage().await
            }
            whole => Ok((whole.complete().await?, Staging::Unstaged)),
        }
    }

    async fn search_timeline(&mut self, job: &ToolJob) -> Option<ToolOutput> {
        let context = CallContext { zone: job.context.zone.clone(), ..CallContext::for_api(Audience::Other) };
        let arguments = json!({"query": job.question}).to_string();
        let call = ToolCall { id: String::new(), name: tools::HISTORY.into(), arguments };
        let found = self.executor.next_result(&[call], |_| context.clone()).await.ok()?;
        found.complete().await.ok()
    }

    async fn next_stage(&mut self) -> StageResult {
        let sequence = self.sequence.as_mut().ok_or(SequenceError::Exhausted)?;
        let output = sequence.advance().await?;
        Ok((output, if sequence.has_next() { Staging::MoreFollows } else { Staging::Last }))
    }
}

fn progress(results: &mpsc::Sender<Input>, step_id: StepId, tool: &str) -> ProgressReporter {
    let results = results.clone();
    let name = tool.to_owned();
    ProgressReporter::new(move |message| {
        let _ = results
            .try_send(Input::Progress(step_id, ChatEvent::ToolProgress { name: name.clone(), message }));
    })
}

async fn run_stage(work: impl Future<Output = StageResult>) -> ToolResult {
    tools::with_timeout(tools::TIMEOUT, work).await.flatten().map_err(Arc::new)
}

async fn close(sequence: Option<Box<dyn EvidenceSequence>>) {
    if let Some(sequence) = sequence {
        sequence.close().await;
    }
}
