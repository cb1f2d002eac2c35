//! The background agent: it takes one task at a time, and works at it with the tools.

mod compaction;
mod context;
mod loop_guard;
mod prompts;
mod run;
mod stop;

use std::sync::Arc;

use base::config;
use base::config::Config;
use base::events::EventBus;
use base::privacy::PrivacyPause;
use base::store::Store;
use context::AgentContext;
use models::Models;
use protocol::TaskId;
use run::AgentLoop;
use stop::RunStop;
use tokio_util::sync::CancellationToken;

use crate::tasks::{Assignment, Episodes, RunOutcome, TaskRun, Tasks};
use crate::tools::{Executor, Registry, Secrets};

pub struct Background {
    models: Models,
    tools: Arc<Registry>,
    executor: Executor,
    store: Store,
    episodes: Episodes,
    secrets: Secrets,
    /// The latest task that typed a secret. Its screen may show that, so no picture of it is kept.
    task_with_secret: Option<TaskId>,
    pause: PrivacyPause,
    budget: config::TasksConfig,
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
            models,
            executor: Executor::new(Arc::clone(&tools), config.parallel_tools),
            tools,
            episodes: Episodes(store.clone()),
            store,
            secrets: Secrets::default(),
            task_with_secret: None,
            pause,
            budget: config.tasks,
            events,
            shutdown,
        }
    }

    /// Returns after the shutdown, once the end of the last run is stored.
    pub async fn serve(mut self, tasks: Tasks) {
        while self.shutdown.run_until_cancelled(tasks.until_ready()).await.is_some()
            && !self.shutdown.is_cancelled()
        {
            if let Some((assignment, run)) = tasks.begin_run().await {
                let outcome = self.run_task(&assignment, &run).await;
                run.end(outcome).await;
            }
        }
    }

    async fn run_task(&mut self, assignment: &Assignment, run: &TaskRun) -> RunOutcome {
        // Without the notice of an earlier run's end, the model would take that run for finished.
        let mut context =
            match AgentContext::begin_run(self.store.clone(), run.id, prompts::opening(assignment)).await {
                Ok(context) => context,
                Err(error) => return RunOutcome::Failed(format!("It was not begun, because {error}.")),
            };
        let stop =
            RunStop::catch_panic(AgentLoop::new(self, &mut context, run, assignment.goal.clone()).run())
                .await;
        self.executor.stop().await;
        stop.record(run.id, context).await
    }
}
