//! How a run stops, and what that leaves for its task and in the context of the next run.

use std::panic::AssertUnwindSafe;

use base::messages::Messages;
use futures_util::FutureExt;
use protocol::TaskId;

use super::context::{AgentContext, RunMarker};
use super::prompts::{self, InterruptReason};
use crate::tasks::{RunOutcome, WaitReason};

pub enum RunStop {
    Answered(String),
    Paused(WaitReason),
    /// The run stopped early. The string gives the cause, if there is more to say.
    Aborted(InterruptReason, Option<String>),
}

impl RunStop {
    /// Awaits `work`, so that a panic ends this run and not the agent.
    pub async fn catch_panic(work: impl Future<Output = Self>) -> Self {
        AssertUnwindSafe(work).catch_unwind().await.unwrap_or(Self::Aborted(InterruptReason::Panic, None))
    }

    pub async fn record(self, task: TaskId, mut context: AgentContext, messages: &Messages) -> RunOutcome {
        let (last, marker, outcome) = match self {
            Self::Answered(text) => match prompts::parse_failure_reason(&text) {
                Some(why) => (None, None, RunOutcome::Failed(why.into())),
                None => (None, None, RunOutcome::Completed(text)),
            },
            Self::Paused(pause) => {
                (Some(prompts::pause(&pause)), Some(RunMarker::Paused(task)), RunOutcome::Paused(pause))
            }
            Self::Aborted(InterruptReason::Canceled, _) => {
                (Some(InterruptReason::Canceled.message()), None, RunOutcome::Interrupted)
            }
            Self::Aborted(reason, cause) => (Some(reason.message()), None, failure(reason, cause, messages)),
        };
        if let Err(error) = context.append_with_marker(last.into_iter().collect(), marker).await {
            tracing::error!(%task, "the end of the run could not be stored: {error}");
        }
        outcome
    }
}

pub fn failure(reason: InterruptReason, cause: Option<String>, messages: &Messages) -> RunOutcome {
    let cause = cause.map(|cause| format!(" ({cause})")).unwrap_or_default();
    let (explanation, name) = (reason.explanation(messages), reason.name());
    RunOutcome::Failed(format!("{explanation}{cause} {} [{name}]", messages.get("agent-unconfirmed")))
}

#[cfg(test)]
mod tests {
    use base::store::{Store, StoreError};
    use models::{Message, ToolCall};

    use super::*;

    async fn begin(store: &Store, task: i64) -> Result<AgentContext, StoreError> {
        AgentContext::begin_run(store.clone(), TaskId(task), vec![Message::User("goal".into())]).await
    }

    /// Lists each message's kind, or the reason if the message is an interrupt notice.
    fn outline(context: &AgentContext) -> Vec<&str> {
        let mut outline = Vec::new();
        for message in &context.messages {
            outline.push(match message {
                Message::Assistant { .. } => "call",
                Message::Tool { .. } => "result",
                other => other.text().split(['[', ']']).nth(1).unwrap_or(other.text()),
            });
        }
        outline
    }

    #[tokio::test]
    async fn a_panic_fails_its_task_and_leaves_a_notice_after_the_open_calls_result() {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::open(folder.path()).unwrap();
        let mut context = begin(&store, 1).await.unwrap();
        let call = ToolCall { id: "one".into(), name: "press".into(), arguments: "{}".into() };
        let stop = RunStop::catch_panic(async {
            let reply = Message::Assistant { text: String::new(), calls: vec![call] };
            context.append(vec![reply]).await.unwrap();
            panic!("the test's own");
        })
        .await;

        let outcome = stop.record(TaskId(1), context, &Messages::default()).await;
        assert!(matches!(&outcome, RunOutcome::Failed(why) if why.ends_with("[panic]")), "{outcome:?}");
        assert_eq!(outline(&begin(&store, 2).await.unwrap()), ["goal", "call", "result", "panic", "goal"]);
    }

    #[tokio::test]
    async fn after_an_end_that_could_not_be_stored_no_run_begins_without_a_notice() {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::open(folder.path()).unwrap();
        let context = begin(&store, 1).await.unwrap();
        let jam =
            "CREATE TRIGGER jam BEFORE INSERT ON backend_messages BEGIN SELECT RAISE(ABORT, 'jammed'); END";
        store.transact(move |db| db.execute_batch(jam)).await.unwrap();
        RunStop::Aborted(InterruptReason::ModelError, None)
            .record(TaskId(1), context, &Messages::default())
            .await;
        assert!(begin(&store, 2).await.is_err());

        store.transact(|db| db.execute_batch("DROP TRIGGER jam")).await.unwrap();
        assert_eq!(outline(&begin(&store, 3).await.unwrap()), ["goal", "agent_restart", "goal"]);
    }
}
