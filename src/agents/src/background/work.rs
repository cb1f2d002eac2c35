//! One run: ask the model, make its calls, and again, until it answers or something stops it.

use std::time::Duration;

use base::clock::Timestamp;
use base::evidence::{Clearance, Delivery, Evidence, Progress};
use base::privacy::{mask_cards, mask_cards_in};
use base::store::StoreError;
use base::text::shorten;
use models::{Message, ModelError, Priority, Prompt, Reply, ToolCall, ToolSpec};
use protocol::{ChatEvent, Event};
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use super::guard::{Guard, Verdict};
use super::notice::{self, Reason};
use super::stop::Stop;
use super::{Background, context, fit};
use crate::control::ControlError;
use crate::tasks::{Interruption, Run, Step};
use crate::tools::{Agent, Caller, Context, Secrets, ToolError};

const MOST_CALLS_PER_STEP: usize = 8;
/// Text that was meant to follow a click must not go wherever the focus happens to be.
const NOT_RUN: &str = "it was not run, because an earlier action of this reply failed";
const TOO_MANY: &str = "Only the first eight calls of that reply were made.";
const NO_SUMMARY: &str = "Earlier steps were dropped. Look at the screen to see where things stand.";
const MOST_RESULT_BYTES: usize = 2000;
/// A step that begins within the time budget gets this share of it more to finish in.
const GRACE: f64 = 0.1;

/// What ends a step early.
enum Break {
    Stop(Stop),
    Steer { goal: String, revision: u32 },
}

pub struct Work<'a> {
    agent: &'a mut Background,
    context: &'a mut context::Context,
    watch: Watch<'a>,
    goal: String,
    guard: Guard,
    /// The stretch of capture that the context's pictures are from.
    period: Option<CancellationToken>,
}

/// Breaks into whatever the run is waiting for.
struct Watch<'a> {
    run: &'a Run,
    shutdown: CancellationToken,
    /// On the run's own clock: when work on the present goal began, and how long it may take.
    began: Duration,
    limit: Duration,
}

impl<'a> Work<'a> {
    pub fn new(
        agent: &'a mut Background,
        context: &'a mut context::Context,
        run: &'a Run,
        goal: String,
    ) -> Self {
        let limit = agent.budget.timeout.mul_f64(1.0 + GRACE);
        let watch = Watch { run, shutdown: agent.shutdown.clone(), began: Duration::ZERO, limit };
        Self { guard: Guard::new(agent.budget), agent, context, watch, goal, period: None }
    }

    pub async fn carry_on(mut self) -> Stop {
        loop {
            let outcome = match self.step().await {
                Err(Break::Steer { goal, revision }) => self.steer(goal, revision).await,
                outcome => outcome,
            };
            if let Err(Break::Stop(stop)) = outcome {
                return stop;
            }
        }
    }

    async fn steer(&mut self, goal: String, revision: u32) -> Result<(), Break> {
        self.agent.executor.stop().await;
        self.watch.run.take_pause();
        if goal == self.goal {
            self.context.add(vec![Reason::SteerResumed.notice()]).await?;
        } else {
            self.context.add(vec![Reason::Steer.notice(), notice::goal(self.watch.run.id, &goal)]).await?;
            (self.goal, self.guard, self.watch.began) =
                (goal, Guard::new(self.agent.budget), self.watch.run.worked_for());
        }
        self.watch.run.applied(revision);
        Ok(())
    }

    async fn step(&mut self) -> Result<(), Break> {
        let verdict = self.guard.before_step(self.watch.worked_for());
        self.heed(verdict).await?;
        if self.period.as_ref().is_none_or(CancellationToken::is_cancelled) {
            self.context.forget_pictures();
            self.period = self.agent.pause.period();
        }
        let tools = self.agent.tools.specs(Agent::Background);
        self.fit_context(&tools).await?;
        let messages =
            [Message::System(notice::SYSTEM.into())].into_iter().chain(self.context.messages.iter().cloned());
        let Reply { text, mut calls } = match self.ask(messages.collect(), tools).await? {
            Ok(reply) if !(reply.text.trim().is_empty() && reply.calls.is_empty()) => reply,
            Err(error) if !error.is_cut_off() => return Err(error.into()),
            _ => {
                self.context.add(vec![notice::warning("Your reply was empty, or too long.")]).await?;
                let verdict = self.guard.after_parse_failure();
                return self.heed(verdict).await;
            }
        };
        let has_too_many = calls.len() > MOST_CALLS_PER_STEP;
        calls.truncate(MOST_CALLS_PER_STEP);
        let recorded: Vec<_> = calls.iter().map(|call| self.agent.secrets.redact(call)).collect();
        if recorded.iter().any(Secrets::is_in) {
            self.agent.secretive = Some(self.watch.run.id);
        }
        let mut text = self.agent.secrets.hidden_in(text.trim());
        self.context.add(vec![Message::Assistant { text: text.clone(), calls: recorded.clone() }]).await?;
        if calls.is_empty() {
            shorten(&mut text, MOST_RESULT_BYTES);
            return Err(Break::Stop(Stop::Answered(mask_cards(&text))));
        }
        self.make_calls(&calls, &recorded).await?;
        self.heed(if has_too_many { Verdict::Warn(TOO_MANY) } else { Verdict::Fine }).await
    }

    async fn make_calls(&mut self, calls: &[ToolCall], recorded: &[ToolCall]) -> Result<(), Break> {
        for call in recorded {
            let (call_id, name) = (call.id.clone(), call.name.clone());
            self.publish(ChatEvent::ToolCall { call_id, name, arguments: call.parsed_arguments() });
        }
        // Nothing may come between a reply and its results.
        let (mut warning, mut has_failed) = (Verdict::Fine, false);
        for (at, call) in recorded.iter().enumerate() {
            let began = Timestamp::now();
            let acts = !self.agent.tools.only_reads(&call.name);
            if acts && has_failed {
                self.record(call, Evidence::of_facts(json!({"error": NOT_RUN})), began).await?;
                continue;
            }
            let result = self.call(&calls[at..]).await?;
            has_failed |= acts && result.is_err();
            let is_misunderstood =
                matches!(result, Err(ToolError::Unknown { .. } | ToolError::BadArguments(_)));
            let needs_pointer = matches!(result, Err(ToolError::Control(ControlError::KeyboardOnly)));
            let is_unconfirmed =
                matches!(result, Err(ToolError::Unconfirmed | ToolError::Control(ControlError::Unconfirmed)));
            let evidence =
                result.unwrap_or_else(|error| Evidence::of_facts(json!({"error": error.to_string()})));
            let facts = self.record(call, evidence, began).await?;
            let verdict = match self.watch.run.take_pause() {
                Some(pause) => return Err(Break::Stop(Stop::Paused(pause))),
                None if needs_pointer => Verdict::Stop(Reason::DeviceModeMismatch),
                None if is_unconfirmed => {
                    return Err(stop(Reason::ExecutionError, "the user did not confirm it"));
                }
                None if is_misunderstood => self.guard.after_parse_failure(),
                None => self.guard.after_call(&call.name, &calls[at].parsed_arguments(), &facts),
            };
            match verdict {
                Verdict::Fine => {}
                Verdict::Warn(_) => warning = verdict,
                // The model has yet to be given its warning.
                Verdict::Stop(_) if warning != Verdict::Fine && !needs_pointer => {}
                Verdict::Stop(_) => return self.heed(verdict).await,
            }
        }
        self.heed(warning).await
    }

    async fn call(&mut self, calls: &[ToolCall]) -> Result<Result<Evidence, ToolError>, Break> {
        let (run, events, source) = (self.watch.run, &self.agent.events, self.context.source());
        let clearance = if self.context.is_withholding { Clearance::refused() } else { Clearance::default() };
        let context = |call: &ToolCall| {
            let (task_id, events, name) = (run.id, events.clone(), call.name.clone());
            let progress = Progress::to(move |message| {
                events.publish(Event::TaskStep {
                    task_id,
                    event: ChatEvent::ToolProgress { name: name.clone(), message },
                });
            });
            Context {
                caller: Caller::Task(run.clone()),
                source,
                clearance: clearance.clone(),
                delivery: Delivery::Final,
                progress,
            }
        };
        let executor = &mut self.agent.executor;
        let judged = async {
            let evidence = executor.first_of(calls, context).await?.complete().await?;
            Ok((evidence.clearance.is_granted().await, evidence))
        };
        let judged: Result<_, ToolError> = self.watch.over(judged).await?;
        self.context.is_withholding |= judged.as_ref().is_ok_and(|(is_cleared, _)| !is_cleared);
        Ok(judged.map(|(_, evidence)| evidence))
    }

    /// Gives the result's facts.
    async fn record(
        &mut self,
        call: &ToolCall,
        evidence: Evidence,
        at: Timestamp,
    ) -> Result<Value, StoreError> {
        let Evidence { mut facts, exhibits, before_and_after, .. } = evidence;
        self.agent.secrets.hide_in(&mut facts);
        self.context
            .add(vec![Message::Tool { call_id: call.id.clone(), content: facts.to_string(), exhibits }])
            .await?;
        let mut step = Step {
            at,
            tool: call.name.clone(),
            arguments: json!({}),
            result: context::withheld(),
            pictures: None,
        };
        if !self.context.is_withholding {
            (step.arguments, step.result) = (call.parsed_arguments(), facts.clone());
            [&mut step.arguments, &mut step.result].into_iter().for_each(mask_cards_in);
            // A card's number cannot be masked in a picture.
            let is_discreet = self.agent.secretive == Some(self.watch.run.id) || step.result != facts;
            step.pictures = before_and_after.filter(|_| !is_discreet);
        }
        self.agent.episodes.record(self.watch.run.id, step).await?;
        self.publish(ChatEvent::ToolResult {
            call_id: call.id.clone(),
            name: call.name.clone(),
            result: facts.clone(),
        });
        Ok(facts)
    }

    async fn fit_context(&mut self, tools: &[ToolSpec]) -> Result<(), Break> {
        let host = self.watch.over(self.agent.models.capabilities()).await??;
        if !host.tools {
            return Err(stop(Reason::ModelError, format!("the model {} cannot call tools", host.name)));
        }
        let room = fit::room(host.context_tokens, notice::SYSTEM, tools);
        fit::prune_pictures(&mut self.context.messages, room);
        let Some(cut) = fit::to_summarise(&self.context.messages, room) else { return Ok(()) };
        let (middle, tail) = self.context.messages.split_at(cut);
        let reply = self.ask(fit::summary_request(middle, room), Vec::new()).await?;
        // A model that cannot write one would otherwise fail every task from now on.
        let summary = match reply {
            Ok(reply) => reply.text,
            Err(error) if error.is_cut_off() || error.is_overflow() => NO_SUMMARY.into(),
            Err(error) => {
                return Err(stop(
                    Reason::ExecutionError,
                    format!("its context could not be shortened: {error}"),
                ));
            }
        };
        // The goal may have been in the middle.
        let goal = notice::goal(self.watch.run.id, &self.goal);
        let lacks_goal = !tail.iter().any(|message| message.text() == goal.text());
        let kept = [fit::summary(&summary)]
            .into_iter()
            .chain(lacks_goal.then_some(goal))
            .chain(tail.iter().cloned());
        Ok(self.context.replace(kept.collect()).await?)
    }

    async fn ask(
        &self,
        messages: Vec<Message>,
        tools: Vec<ToolSpec>,
    ) -> Result<Result<Reply, ModelError>, Break> {
        self.watch
            .over(self.agent.models.chat(&Prompt { messages, tools, priority: Priority::Task }, &mut |_| {}))
            .await
    }

    async fn heed(&mut self, verdict: Verdict) -> Result<(), Break> {
        match verdict {
            Verdict::Fine => Ok(()),
            Verdict::Warn(words) => Ok(self.context.add(vec![notice::warning(words)]).await?),
            Verdict::Stop(reason) => Err(Break::Stop(Stop::Short(reason, None))),
        }
    }

    fn publish(&self, event: ChatEvent) {
        self.agent.events.publish(Event::TaskStep { task_id: self.watch.run.id, event });
    }
}

impl Watch<'_> {
    fn worked_for(&self) -> Duration {
        self.run.worked_for().saturating_sub(self.began)
    }

    /// Dropping the work is what interrupts it.
    async fn over<T>(&self, work: impl Future<Output = T>) -> Result<T, Break> {
        let short = |reason| Break::Stop(Stop::Short(reason, None));
        // The run's clock stands still while it waits for the user.
        let deadline = async {
            while let Some(left) = self.limit.checked_sub(self.worked_for()) {
                tokio::time::sleep(left.max(Duration::from_millis(100))).await;
            }
        };
        tokio::select! {
            biased;
            () = self.shutdown.cancelled() => Err(short(Reason::Canceled)),
            interruption = self.run.interruption() => Err(match interruption {
                Interruption::Cancel => short(Reason::Canceled),
                Interruption::Steer { goal, revision } => Break::Steer { goal, revision },
            }),
            () = deadline => Err(short(Reason::DeadlineExceeded)),
            done = work => Ok(done),
        }
    }
}

fn stop(reason: Reason, cause: impl ToString) -> Break {
    Break::Stop(Stop::Short(reason, Some(cause.to_string())))
}

impl From<StoreError> for Break {
    fn from(error: StoreError) -> Self {
        stop(Reason::ExecutionError, error)
    }
}

impl From<ModelError> for Break {
    fn from(error: ModelError) -> Self {
        stop(if error.is_overflow() { Reason::ExecutionError } else { Reason::ModelError }, error)
    }
}
