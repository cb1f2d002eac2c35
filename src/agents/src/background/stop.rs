//! How a run stops, and what that leaves for its task and for the next run.

use std::panic::AssertUnwindSafe;

use base::privacy::WITHHELD;
use futures_util::FutureExt;
use protocol::TaskId;

use super::context::{Context, Record};
use super::notice::{self, Reason};
use crate::tasks::{Ending, Pause};

pub enum Stop {
    Answered(String),
    Paused(Pause),
    /// With the cause, if there is more to say.
    Short(Reason, Option<String>),
}

impl Stop {
    /// A panic ends this run, and not the agent.
    pub async fn of(work: impl Future<Output = Self>) -> Self {
        AssertUnwindSafe(work).catch_unwind().await.unwrap_or(Self::Short(Reason::Panic, None))
    }

    pub async fn record(self, task: TaskId, mut context: Context) -> Ending {
        let (last, record, ending) = match self {
            Self::Answered(text) => {
                let kept = |text: &str| if context.is_withholding { WITHHELD } else { text }.to_owned();
                match notice::failure_in(&text) {
                    Some(why) => (None, None, Ending::Failed(kept(why))),
                    None => (None, None, Ending::Completed(kept(&text))),
                }
            }
            Self::Paused(pause) => {
                (Some(notice::pause(&pause)), Some(Record::Paused(task)), Ending::Paused(pause))
            }
            Self::Short(Reason::Canceled, _) => (Some(Reason::Canceled.notice()), None, Ending::Interrupted),
            Self::Short(reason, cause) => {
                let cause = cause.map(|cause| format!(" ({cause})")).unwrap_or_default();
                let why = format!(
                    "{}{cause} Its completion is not confirmed. [{}]",
                    reason.explanation(),
                    reason.name()
                );
                (Some(reason.notice()), None, Ending::Failed(why))
            }
        };
        if let Err(error) = context.add_with(last.into_iter().collect(), record).await {
            tracing::error!(%task, "the end of the run could not be stored: {error}");
        }
        ending
    }
}

#[cfg(test)]
mod tests {
    use base::store::{Store, StoreError};
    use models::{Message, ToolCall};

    use super::*;

    async fn begin(store: &Store, task: i64) -> Result<Context, StoreError> {
        Context::begin_run(store.clone(), TaskId(task), vec![Message::User("goal".into())]).await
    }

    /// Each message's kind; of a notice, its reason.
    fn outline(context: &Context) -> Vec<&str> {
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
        let stop = Stop::of(async {
            context.add(vec![Message::Assistant { text: String::new(), calls: vec![call] }]).await.unwrap();
            panic!("the test's own");
        })
        .await;

        let ending = stop.record(TaskId(1), context).await;
        assert!(matches!(&ending, Ending::Failed(why) if why.ends_with("[panic]")), "{ending:?}");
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
        Stop::Short(Reason::ModelError, None).record(TaskId(1), context).await;
        assert!(begin(&store, 2).await.is_err());

        store.transact(|db| db.execute_batch("DROP TRIGGER jam")).await.unwrap();
        assert_eq!(outline(&begin(&store, 3).await.unwrap()), ["goal", "agent_restart", "goal"]);
    }
}
