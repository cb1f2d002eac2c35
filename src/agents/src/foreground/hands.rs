//! Runs the conversation's tools, and holds its evidence sequence.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use base::clock::Timestamp;
use base::config::Settings;
use base::evidence::{Delivery, Evidence, EvidenceSequence, Progress, SequenceEnded};
use base::time_phrase;
use futures_util::FutureExt;
use models::{Models, ToolCall};
use protocol::ChatEvent;
use screen::eyes::Eyes;
use serde_json::json;
use tokio::sync::{mpsc, oneshot};
use tokio_util::sync::{CancellationToken, DropGuard};

use super::conversation::Input;
use super::ocr_answer::{self, OcrAnswer};
use super::provider::Serial;
use super::turn::{self, Staging, ToolResult, Work};
use crate::tools::{self, Caller, Context, Executor, Output, ToolError};

const QUEUED_RESULTS: usize = 64;

#[derive(Debug, Clone)]
pub struct Job {
    pub serial: Serial,
    pub work: Work,
    pub question: String,
    pub context: Context,
}

enum Task {
    Do(Job, CancellationToken),
    Guess(Models, String, Context),
    CloseSequence,
    Report(oneshot::Sender<()>),
}

pub struct Hands {
    /// A turn has one job at a time and a few steps, which bounds this.
    tasks: mpsc::UnboundedSender<Task>,
    results: mpsc::Receiver<Input>,
    latest: Option<DropGuard>,
}

struct Worker {
    executor: Executor,
    eyes: Arc<Eyes>,
    settings: Settings,
    results: mpsc::Sender<Input>,
    sequence: Option<Box<dyn EvidenceSequence>>,
}

type StageResult = Result<(Evidence, Staging), ToolError>;

impl Hands {
    pub fn start(executor: Executor, eyes: Arc<Eyes>, settings: Settings) -> Self {
        let ((tasks, given), (made, results)) = (mpsc::unbounded_channel(), mpsc::channel(QUEUED_RESULTS));
        tokio::spawn(Worker { executor, eyes, settings, results: made, sequence: None }.run(given));
        Self { tasks, results, latest: None }
    }

    pub fn start_job(&mut self, job: Job) {
        let stop = CancellationToken::new();
        self.latest = Some(stop.clone().drop_guard());
        self.give(Task::Do(job, stop));
    }

    pub fn guess(&self, router: Models, question: String, delivery: Delivery) {
        let context = Context { caller: Caller::Foreground, delivery, ..Context::of_holder() };
        self.give(Task::Guess(router, question, context));
    }

    pub fn stop_job(&mut self) {
        self.latest = None;
    }

    pub fn close_sequence(&self) {
        self.give(Task::CloseSequence);
    }

    /// Answers once all that was asked so far is over.
    pub fn rested(&self) -> oneshot::Receiver<()> {
        let (report, rested) = oneshot::channel();
        self.give(Task::Report(report));
        rested
    }

    pub async fn next(&mut self) -> Input {
        self.results.recv().await.expect("the worker outlives its tools' panics")
    }

    fn give(&self, task: Task) {
        let _ = self.tasks.send(task);
    }
}

impl Worker {
    async fn run(mut self, mut tasks: mpsc::UnboundedReceiver<Task>) {
        while let Some(task) = tasks.recv().await {
            match task {
                Task::Do(job, stop) => {
                    // Dropping the work is what stops it.
                    let done =
                        stop.run_until_cancelled(AssertUnwindSafe(self.perform(&job)).catch_unwind()).await;
                    if let Some(done) = done {
                        let crashed = |_| turn::Input::ToolReturned(Err(ToolError::Crashed.to_string()));
                        let _ =
                            self.results.send(Input::Done(job.serial, done.unwrap_or_else(crashed))).await;
                    } else {
                        self.executor.stop().await;
                    }
                }
                Task::Guess(router, question, context) => self.executor.guess(router, &question, context),
                Task::CloseSequence => close(self.sequence.take()).await,
                Task::Report(report) => {
                    self.executor.stop().await;
                    let _ = report.send(());
                }
            }
        }
    }

    async fn perform(&mut self, job: &Job) -> turn::Input {
        let reading = progress(&self.results, job.serial, tools::REPLAY);
        match &job.work {
            Work::RunTool(calls) => {
                turn::Input::ToolReturned(within_timeout(self.run_tool(calls, job)).await)
            }
            Work::NextStage => turn::Input::ToolReturned(within_timeout(self.next_stage()).await),
            Work::ReadScreen => turn::Input::ScreenRead(match self.search_timeline(&job.question).await {
                Some(answer) => answer,
                None => ocr_answer::read_screen(&self.eyes.replay, &job.question, &reading).await,
            }),
            Work::ReadOut => turn::Input::ScreenRead(ocr_answer::read_out(&self.eyes.replay, &reading).await),
            Work::Obey(command) => turn::Input::ScreenRead(command.answer(&self.eyes, &self.settings).await),
        }
    }

    /// One call at a time gives its evidence in stages, and a replay comes first. Others give it at once.
    async fn run_tool(&mut self, calls: &[ToolCall], job: &Job) -> StageResult {
        let is_staging = self.sequence.as_ref().is_some_and(|open| open.has_next());
        let lead = calls.iter().find(|call| call.name == tools::REPLAY).unwrap_or(&calls[0]);
        let context = |call: &ToolCall| Context {
            progress: progress(&self.results, job.serial, &call.name),
            delivery: if call.id == lead.id && !is_staging { job.context.delivery } else { Delivery::Final },
            ..job.context.clone()
        };
        match self.executor.first_of(calls, context).await? {
            Output::Staged(new) if !is_staging => {
                close(self.sequence.replace(new)).await;
                self.next_stage().await
            }
            whole => Ok((whole.complete().await?, Staging::Unstaged)),
        }
    }

    /// For a question about a time that the ring no longer holds.
    async fn search_timeline(&mut self, question: &str) -> Option<OcrAnswer> {
        let (_, span) = time_phrase::extract(question, &jiff::ZonedDateTime::now())?;
        if span.end > Timestamp::now().wall() - self.eyes.replay.capture.span().as_millis() as i64 {
            return None;
        }
        let arguments = json!({"query": question}).to_string();
        let call = ToolCall { id: String::new(), name: tools::HISTORY.into(), arguments };
        let found = self.executor.first_of(&[call], |_| Context::of_holder()).await.ok()?;
        ocr_answer::of_timeline(found.complete().await.ok()?)
    }

    async fn next_stage(&mut self) -> StageResult {
        let sequence =
            self.sequence.as_mut().ok_or_else(|| SequenceEnded("there is no further stage".into()))?;
        let evidence = sequence.advance().await?;
        Ok((evidence, if sequence.has_next() { Staging::MoreFollows } else { Staging::Last }))
    }
}

fn progress(results: &mpsc::Sender<Input>, serial: Serial, tool: &str) -> Progress {
    let (results, name) = (results.clone(), tool.to_owned());
    Progress::to(move |message| {
        let _ = results
            .try_send(Input::Progress(serial, ChatEvent::ToolProgress { name: name.clone(), message }));
    })
}

async fn within_timeout(work: impl Future<Output = StageResult>) -> ToolResult {
    let result = tools::within(tools::TIMEOUT, work).await.flatten();
    // The verdict is worked out while the model answers. An early stage's would hold up the later ones.
    let prepare = |(evidence, staging): &(Evidence, Staging)| {
        if *staging != Staging::MoreFollows {
            evidence.clearance.prepare();
        }
    };
    result.inspect(prepare).map_err(|error| error.to_string())
}

async fn close(sequence: Option<Box<dyn EvidenceSequence>>) {
    if let Some(sequence) = sequence {
        sequence.close().await;
    }
}
