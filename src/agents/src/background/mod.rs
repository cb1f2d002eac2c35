//! The background agent: it takes one task at a time, and works at it with the tools.

mod context;
mod fit;
mod guard;
mod notice;
mod stop;
mod work;

use std::sync::Arc;

use base::config;
use base::config::Config;
use base::events::Events;
use base::privacy::Pause;
use base::store::Store;
use context::Context;
use models::Models;
use protocol::TaskId;
use stop::Stop;
use tokio_util::sync::CancellationToken;
use work::Work;

use crate::tasks::{Assignment, Ending, Episodes, Run, Tasks};
use crate::tools::{Executor, Registry, Secrets};

pub struct Background {
    models: Models,
    tools: Arc<Registry>,
    executor: Executor,
    store: Store,
    episodes: Episodes,
    secrets: Secrets,
    /// The latest task that typed a secret. Its screen may show that, so no picture of it is kept.
    secretive: Option<TaskId>,
    pause: Pause,
    budget: config::Tasks,
    events: Events,
    shutdown: CancellationToken,
}

impl Background {
    pub fn new(
        config: &Config,
        models: Models,
        tools: Arc<Registry>,
        store: Store,
        pause: Pause,
        events: Events,
        shutdown: CancellationToken,
    ) -> Self {
        Self {
            models,
            executor: Executor::new(Arc::clone(&tools), config.parallel_tools),
            tools,
            episodes: Episodes(store.clone()),
            store,
            secrets: Secrets::default(),
            secretive: None,
            pause,
            budget: config.tasks,
            events,
            shutdown,
        }
    }

    /// Returns after the shutdown, once the end of the last run is stored.
    pub async fn serve(mut self, tasks: Tasks) {
        while self.shutdown.run_until_cancelled(tasks.until_one_is_ready()).await.is_some()
            && !self.shutdown.is_cancelled()
        {
            if let Some((assignment, run)) = tasks.begin_run().await {
                let ending = self.carry_out(&assignment, &run).await;
                run.end(ending).await;
            }
        }
    }

    async fn carry_out(&mut self, assignment: &Assignment, run: &Run) -> Ending {
        // Without the notice of an earlier run's end, the model would take that run for finished.
        let mut context =
            match Context::begin_run(self.store.clone(), run.id, notice::opening(assignment)).await {
                Ok(context) => context,
                Err(error) => return Ending::Failed(format!("It was not begun, because {error}.")),
            };
        let stop = Stop::of(Work::new(self, &mut context, run, assignment.goal.clone()).carry_on()).await;
        self.executor.stop().await;
        stop.record(run.id, context).await
    }
}
