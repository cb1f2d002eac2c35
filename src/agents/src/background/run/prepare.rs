//! Fits the context to the model before each step: to its coordinates, and to its window.

use models::pointing::{Pointing, PointingSpace};
use models::{Capabilities, ToolSpec};
use protocol::status::HostRole;

use super::{AgentLoop, StepExit, abort};
use crate::background::compaction;
use crate::background::prompts::{self, InterruptReason};
use crate::tools::POINTER;

const NO_SUMMARY: &str = "Earlier steps were dropped. Look at the screen to see where things stand.";

/// What this run knows of how its model points.
#[derive(Default, Clone, Copy)]
pub enum PointingState {
    #[default]
    Unasked,
    Known(Pointing),
    /// The trial failed. It is not repeated in this run, which can still point at text.
    Failed,
}

impl PointingState {
    /// Returns whether a reply from this host is in the space that the context uses.
    pub fn points_like(self, role: HostRole) -> bool {
        matches!(self, Self::Known(pointing) if pointing.role == role)
    }

    fn space(self) -> PointingSpace {
        if let Self::Known(pointing) = self { pointing.space } else { PointingSpace::Unknown }
    }
}

impl AgentLoop<'_> {
    pub(super) async fn prepare_context(&mut self, tools: &[ToolSpec]) -> Result<(), StepExit> {
        if tools.iter().any(|tool| tool.name == POINTER) {
            self.learn_pointing().await?;
        }
        let host = self.interrupts.race(self.agent.models.capabilities()).await??;
        if !host.tools {
            let cause = format!("the model {} cannot call tools", host.name);
            return Err(abort(InterruptReason::ModelError, cause));
        }
        let observer = &self.interrupts.run.observer;
        if observer.lock().set_model(self.pointing.space(), host.vision) {
            compaction::drop_observations(&mut self.context.messages);
            observer.lock().forget_shown();
        }
        self.compact(&host, tools).await
    }

    async fn learn_pointing(&mut self) -> Result<(), StepExit> {
        let models = &self.agent.models;
        match self.pointing {
            PointingState::Failed => return Ok(()),
            PointingState::Unasked => self.interrupts.race(models.refresh()).await?,
            PointingState::Known(_) => {}
        }
        let pointing = self.interrupts.race(models.pointing()).await?;
        let pointing =
            pointing.inspect_err(|error| tracing::warn!("the model's pointing is unknown: {error}"));
        self.pointing = pointing.map_or(PointingState::Failed, PointingState::Known);
        Ok(())
    }

    async fn compact(&mut self, host: &Capabilities, tools: &[ToolSpec]) -> Result<(), StepExit> {
        let budget = compaction::token_budget(host.context_tokens, &self.agent.instructions, tools);
        if !compaction::is_full(&self.context.messages, budget) {
            return Ok(());
        }
        compaction::drop_old_observations(&mut self.context.messages);
        self.interrupts.run.observer.lock().forget_shown();
        let Some(cut) = compaction::summary_cut(&self.context.messages, budget) else { return Ok(()) };
        let (head, tail) = self.context.messages.split_at(cut);
        let reply = self.ask_model(compaction::summary_request(head, budget), Vec::new()).await?;
        // A model that cannot write a summary would otherwise fail every task from now on.
        let summary = match reply {
            Ok((reply, _)) => reply.text,
            Err(error) if error.is_cut_off() || error.is_overflow() => NO_SUMMARY.into(),
            Err(error) => {
                let cause = format!("its context could not be shortened: {error}");
                return Err(abort(InterruptReason::ExecutionError, cause));
            }
        };
        // The goal may have been among the summarised messages.
        let goal = prompts::goal(self.interrupts.run.id, &self.goal);
        let lacks_goal = !tail.iter().any(|message| message.text() == goal.text());
        let kept = [compaction::summary_message(&summary)]
            .into_iter()
            .chain(lacks_goal.then_some(goal))
            .chain(tail.iter().cloned());
        Ok(self.context.replace(kept.collect()).await?)
    }
}
