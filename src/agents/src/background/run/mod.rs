//! The agent loop: it asks the model and makes its calls, until the model answers or the run is stopped.

mod prepare;

use std::time::Duration;

use base::clock::{Timestamp, Zone};
use base::evidence::{Audience, DeliveryMode, ProgressReporter, Provenance, ToolOutput};
use base::privacy::{CaptureEpoch, Redactor};
use base::store::StoreError;
use base::text::shorten;
use models::{Message, ModelError, Priority, Prompt, Reply, ToolCall, ToolSpec};
use protocol::status::HostRole;
use protocol::{ChatEvent, Event, Trust};
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use self::prepare::PointingState;
use super::context::AgentContext;
use super::loop_guard::{GuardAction, LoopGuard};
use super::prompts::{self, InterruptReason};
use super::stop::RunStop;
use super::{Background, compaction};
use crate::control::ControlError;
use crate::tasks::{Interruption, TaskRun, TaskStep};
use crate::tools::{Agent, CallContext, Caller, MAX_CALLS_PER_STEP, ToolError, error_output, take_secret};

/// Text that was meant to follow a click must not go wherever the focus happens to be.
const NOT_RUN: &str = "it was not run, because an earlier action of this reply failed";
const TOO_MANY_CALLS: &str = "Only the first eight calls of that reply were made.";
const MAX_RESULT_BYTES: usize = 2000;
/// A step that begins within the time budget may overrun the budget by this fraction.
const GRACE_FRACTION: f64 = 0.1;

/// This ends a step early.
enum StepExit {
    Stop(RunStop),
    Steer { goal: String, revision: u32 },
}

pub struct AgentLoop<'a> {
    agent: &'a mut Background,
    context: &'a mut AgentContext,
    interrupts: Interrupts<'a>,
    goal: String,
    guard: LoopGuard,
    /// The capture epoch that the context's images belong to.
    epoch: Option<CaptureEpoch>,
    pointing: PointingState,
}

/// Interrupts whatever the run is waiting for, on a shutdown, a cancel, a steer or the deadline.
struct Interrupts<'a> {
    run: &'a TaskRun,
    shutdown: CancellationToken,
    /// When work on the current goal began, on the run's own clock.
    goal_began: Duration,
    time_limit: Duration,
}

impl<'a> AgentLoop<'a> {
    pub fn new(
        agent: &'a mut Background,
        context: &'a mut AgentContext,
        run: &'a TaskRun,
        goal: String,
    ) -> Self {
        // What earlier runs have read is still before the model.
        for (message, source) in context.messages.iter().zip(&context.sources.earlier) {
            note_read(run, message, &source.provenance);
        }
        // Their observations are stale, and their images were not stored.
        compaction::drop_observations(&mut context.messages);
        let time_limit = agent.budget.timeout.mul_f64(1.0 + GRACE_FRACTION);
        let interrupts =
            Interrupts { run, shutdown: agent.shutdown.clone(), goal_began: Duration::ZERO, time_limit };
        Self {
            guard: LoopGuard::new(agent.budget),
            agent,
            context,
            interrupts,
            goal,
            epoch: None,
            pointing: PointingState::default(),
        }
    }

    pub async fn run(mut self) -> RunStop {
        loop {
            let outcome = match self.step().await {
                Err(StepExit::Steer { goal, revision }) => self.steer(goal, revision).await,
                outcome => outcome,
            };
            if let Err(StepExit::Stop(stop)) = outcome {
                return stop;
            }
        }
    }

    async fn steer(&mut self, goal: String, revision: u32) -> Result<(), StepExit> {
        self.agent.executor.stop().await;
        self.interrupts.run.take_pause();
        if goal == self.goal {
            self.context.append(vec![InterruptReason::SteerResumed.message()]).await?;
        } else {
            let new_goal = prompts::goal(self.interrupts.run.id, &goal);
            self.context.append(vec![InterruptReason::Steer.message(), new_goal]).await?;
            self.goal = goal;
            self.guard = LoopGuard::new(self.agent.budget);
            self.interrupts.goal_began = self.interrupts.run.worked_for();
        }
        self.interrupts.run.mark_applied(revision);
        Ok(())
    }

    async fn step(&mut self) -> Result<(), StepExit> {
        let action = self.guard.before_step(self.interrupts.worked_for());
        self.apply(action).await?;
        if self.epoch.as_ref().is_none_or(|epoch| epoch.is_cancelled()) {
            self.context.clear_images();
            self.epoch = self.agent.pause.epoch();
        }
        let tools = self.agent.tools.specs(Agent::Background);
        self.prepare_context(&tools).await?;
        let messages =
            [&[Message::System(self.agent.instructions.clone())], &self.context.messages[..]].concat();
        let (Reply { text, mut calls }, role) = match self.ask_model(messages, tools).await? {
            Ok((reply, role)) if !(reply.text.trim().is_empty() && reply.calls.is_empty()) => (reply, role),
            Err(error) if !error.is_cut_off() => return Err(error.into()),
            _ => {
                self.context.append(vec![prompts::warning("Your reply was empty, or too long.")]).await?;
                let action = self.guard.after_parse_failure();
                return self.apply(action).await;
            }
        };
        let has_too_many = calls.len() > MAX_CALLS_PER_STEP;
        calls.truncate(MAX_CALLS_PER_STEP);
        let recorded: Vec<_> = calls.iter().map(take_secret).collect();
        if recorded != calls {
            self.agent.task_with_secret = Some(self.interrupts.run.id);
        }
        self.context
            .append(vec![Message::Assistant { text: text.trim().into(), calls: recorded.clone() }])
            .await?;
        if calls.is_empty() {
            let mut text = Redactor::text(text.trim());
            shorten(&mut text, MAX_RESULT_BYTES);
            return Err(StepExit::Stop(RunStop::Answered(text)));
        }
        self.interrupts.run.observer.lock().begin_reply(calls.len(), self.pointing.points_like(role));
        self.make_calls(&calls, &recorded).await?;
        self.apply(if has_too_many { GuardAction::Warn(TOO_MANY_CALLS) } else { GuardAction::Continue }).await
    }

    async fn make_calls(&mut self, calls: &[ToolCall], recorded: &[ToolCall]) -> Result<(), StepExit> {
        for call in recorded {
            let call_id = call.id.clone();
            let name = call.name.clone();
            self.publish(ChatEvent::ToolCall { call_id, name, arguments: call.parsed_arguments() });
        }
        // No message may come between a reply and its results, so a warning is deferred.
        let mut warning = GuardAction::Continue;
        let mut has_failed = false;
        for (at, call) in recorded.iter().enumerate() {
            let began = Timestamp::now();
            let acts = !self.agent.tools.is_read_only(&call.name);
            if acts && has_failed {
                self.record(call, error_output(NOT_RUN), began).await?;
                continue;
            }
            let result = self.call(&calls[at..]).await?;
            has_failed |= acts && !result.as_ref().is_ok_and(|output| !output.has_failed);
            let is_misunderstood =
                matches!(result, Err(ToolError::Unknown { .. } | ToolError::BadArguments(_)));
            let needs_pointer = matches!(result, Err(ToolError::Control(ControlError::KeyboardOnly)));
            let is_unconfirmed =
                matches!(result, Err(ToolError::Unconfirmed | ToolError::Control(ControlError::Unconfirmed)));
            let changed = result.as_ref().ok().and_then(|output| output.screen_changed);
            let json = self.record(call, result.unwrap_or_else(error_output), began).await?;
            let action = match self.interrupts.run.take_pause() {
                Some(pause) => return Err(StepExit::Stop(RunStop::Paused(pause))),
                None if needs_pointer => GuardAction::Stop(InterruptReason::DeviceModeMismatch),
                None if is_unconfirmed => {
                    return Err(abort(InterruptReason::ExecutionError, "the user did not confirm it"));
                }
                None if is_misunderstood => self.guard.after_parse_failure(),
                None => self.guard.after_call(&call.name, &calls[at].parsed_arguments(), &json, changed),
            };
            match action {
                GuardAction::Continue => {}
                GuardAction::Warn(_) => warning = action,
                // The model has yet to be given its warning.
                GuardAction::Stop(_) if warning != GuardAction::Continue && !needs_pointer => {}
                GuardAction::Stop(_) => return self.apply(action).await,
            }
        }
        self.apply(warning).await
    }

    async fn call(&mut self, calls: &[ToolCall]) -> Result<Result<ToolOutput, ToolError>, StepExit> {
        let run = self.interrupts.run;
        let sources = &self.context.sources;
        let context = |call: &ToolCall| {
            let events = self.agent.events.clone();
            let task_id = run.id;
            let name = call.name.clone();
            let progress = ProgressReporter::new(move |message| {
                let event = ChatEvent::ToolProgress { name: name.clone(), message };
                events.publish(Event::TaskStep { task_id, event });
            });
            CallContext {
                caller: Caller::Task(run.clone()),
                sources: sources.clone(),
                audience: Audience::Other,
                delivery: DeliveryMode::Final,
                progress,
                zone: Zone::default(),
            }
        };
        let executor = &mut self.agent.executor;
        self.interrupts.race(async { executor.next_result(calls, context).await?.complete().await }).await
    }

    /// Stores and publishes a call's result, and returns its JSON.
    async fn record(
        &mut self,
        call: &ToolCall,
        output: ToolOutput,
        at: Timestamp,
    ) -> Result<Value, StoreError> {
        let ToolOutput { mut json, images, before_and_after, provenance, .. } = output;
        // A region of the past is in the screen's pixels, which the model would take for its own coordinates.
        compaction::remove_fields(&mut json, &["region"]);
        let result = Message::Tool { call_id: call.id.clone(), content: json.to_string(), images };
        note_read(self.interrupts.run, &result, &provenance);
        self.context.append_result(result, provenance.clone()).await?;
        let tool = call.name.clone();
        let images = before_and_after.filter(|_| self.agent.task_with_secret != Some(self.interrupts.run.id));
        let step = TaskStep {
            at,
            tool,
            arguments: call.parsed_arguments(),
            result: json.clone(),
            provenance,
            images,
        };
        self.agent.episodes.record(self.interrupts.run.id, step).await?;
        self.publish(ChatEvent::ToolResult {
            call_id: call.id.clone(),
            name: call.name.clone(),
            result: json.clone(),
        });
        Ok(json)
    }

    async fn ask_model(
        &self,
        messages: Vec<Message>,
        tools: Vec<ToolSpec>,
    ) -> Result<Result<(Reply, HostRole), ModelError>, StepExit> {
        let prompt = Prompt { messages, tools, priority: Priority::Task };
        self.interrupts.race(self.agent.models.chat_with_role(&prompt, &mut |_| {})).await
    }

    async fn apply(&mut self, action: GuardAction) -> Result<(), StepExit> {
        match action {
            GuardAction::Continue => Ok(()),
            GuardAction::Warn(text) => Ok(self.context.append(vec![prompts::warning(text)]).await?),
            GuardAction::Stop(reason) => Err(StepExit::Stop(RunStop::Aborted(reason, None))),
        }
    }

    fn publish(&self, event: ChatEvent) {
        self.agent.events.publish(Event::TaskStep { task_id: self.interrupts.run.id, event });
    }
}

impl Interrupts<'_> {
    fn worked_for(&self) -> Duration {
        self.run.worked_for().saturating_sub(self.goal_began)
    }

    /// Awaits `work`, or drops it if an interrupt comes first.
    async fn race<T>(&self, work: impl Future<Output = T>) -> Result<T, StepExit> {
        let aborted = |reason| StepExit::Stop(RunStop::Aborted(reason, None));
        // The run's clock stops while it waits for the user, so the deadline may move.
        let deadline = async {
            while let Some(left) = self.time_limit.checked_sub(self.worked_for()) {
                tokio::time::sleep(left.max(Duration::from_millis(100))).await;
            }
        };
        tokio::select! {
            biased;
            () = self.shutdown.cancelled() => Err(aborted(InterruptReason::Canceled)),
            interruption = self.run.interruption() => Err(match interruption {
                Interruption::Cancel => aborted(InterruptReason::Canceled),
                Interruption::Steer { goal, revision } => StepExit::Steer { goal, revision },
            }),
            () = deadline => Err(aborted(InterruptReason::DeadlineExceeded)),
            done = work => Ok(done),
        }
    }
}

fn note_read(run: &TaskRun, message: &Message, provenance: &Provenance) {
    if provenance.trust == Trust::Screen {
        run.typing.lock().note_read(&message.words());
    }
}

fn abort(reason: InterruptReason, cause: impl ToString) -> StepExit {
    StepExit::Stop(RunStop::Aborted(reason, Some(cause.to_string())))
}

impl From<StoreError> for StepExit {
    fn from(error: StoreError) -> Self {
        abort(InterruptReason::ExecutionError, error)
    }
}

impl From<ModelError> for StepExit {
    fn from(error: ModelError) -> Self {
        let reason =
            if error.is_overflow() { InterruptReason::ExecutionError } else { InterruptReason::ModelError };
        abort(reason, error)
    }
}
