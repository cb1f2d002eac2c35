//! The background agent, which runs one task at a time with the tools.

mod compaction;
mod context;
mod loop_guard;
mod prompts;
mod run;
mod stop;

use std::panic::{AssertUnwindSafe, resume_unwind};
use std::sync::Arc;

use base::config::{Config, TasksConfig};
use base::events::EventBus;
use base::privacy::PrivacyPause;
use base::store::Store;
use context::AgentContext;
use futures_util::FutureExt;
use models::Models;
use prompts::InterruptReason;
use protocol::TaskId;
use run::AgentLoop;
use stop::RunStop;
use tokio_util::sync::CancellationToken;

use crate::instructions;
use crate::tasks::{Assignment, Episodes, RunOutcome, TaskRun, Tasks};
use crate::tools::{Executor, Registry};

pub struct Background {
    instructions: String,
    models: Models,
    tools: Arc<Registry>,
    executor: Executor,
    store: Store,
    episodes: Episodes,
    /// The latest task that typed a secret. The screen may show it, so that task's images are not stored.
    task_with_secret: Option<TaskId>,
    pause: PrivacyPause,
    budget: TasksConfig,
    events: EventBus,
    shutdown: CancellationToken,
}

impl Background {
    pub fn new(
        config: &Config,
        models: Models,
        tools: Arc<Registry>,
        store: Store,
        pause: PrivacyPause,
        events: EventBus,
        shutdown: CancellationToken,
    ) -> Self {
        Self {
            instructions: instructions::in_language(prompts::SYSTEM, config.language.as_ref()),
            models,
            executor: Executor::new(Arc::clone(&tools), config.parallel_tools),
            tools,
            episodes: Episodes(store.clone()),
            store,
            task_with_secret: None,
            pause,
            budget: config.tasks,
            events,
            shutdown,
        }
    }

    /// Runs tasks until the shutdown, and returns once the end of the last run is stored. After a panic it can
    /// be called again.
    pub async fn serve(&mut self, tasks: &Tasks) {
        let served = AssertUnwindSafe(self.run_tasks(tasks)).catch_unwind().await;
        if let Err(panic) = served {
            // Ending the calls releases any key that one of them holds.
            self.executor.stop().await;
            tasks.end_abandoned_run(stop::failure(InterruptReason::Panic, None, &tasks.messages())).await;
            resume_unwind(panic);
        }
    }

    async fn run_tasks(&mut self, tasks: &Tasks) {
        let models = self.models.clone();
        let has_work = || async {
            tasks.until_ready().await;
            models.until_configured().await;
        };
        while self.shutdown.run_until_cancelled(has_work()).await.is_some() && !self.shutdown.is_cancelled() {
            if let Some((assignment, run)) = tasks.begin_run().await {
                let outcome = self.run_task(&assignment, &run).await;
                run.end(outcome).await;
            }
        }
    }

    async fn run_task(&mut self, assignment: &Assignment, run: &TaskRun) -> RunOutcome {
        // Without the notice of an earlier run's end, the model would assume that the run had finished.
        let mut context =
            match AgentContext::begin_run(self.store.clone(), run.id, prompts::opening(assignment)).await {
                Ok(context) => context,
                Err(error) => return RunOutcome::not_begun(&error, &run.messages()),
            };
        let agent_loop = AgentLoop::new(self, &mut context, run, assignment.goal.clone());
        let stop = RunStop::catch_panic(agent_loop.run()).await;
        self.executor.stop().await;
        stop.record(run.id, context, &run.messages()).await
    }
}
