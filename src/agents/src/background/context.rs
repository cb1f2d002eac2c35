//! The agent's one context, which all its tasks share. It is separate from the user's conversation.
//!
//! Invariants:
//! - Memory matches the store, except for images and card numbers. Each run begins from what is stored.
//! - A call is stored before it is made. Whatever follows it, each call first gets a result.
//! - A run's marker is set with its first messages and cleared with its last. So a marker found at the start
//!   of a run is from a run whose end was never stored, and its notice is added exactly once.

use base::evidence::Provenance;
use base::store::provenance::ProvenanceTable;
use base::store::{Store, StoreError};
use models::Message;
use protocol::{SimpleResult, TaskId, Trust};
use rusqlite::{Connection, OptionalExtension};
use serde_json::json;

use super::prompts::InterruptReason;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum RunMarker {
    Running(TaskId),
    Paused(TaskId),
}

pub struct AgentContext {
    store: Store,
    pub messages: Vec<Message>,
    /// The trust of the least trusted message.
    pub trust: Trust,
    marker: Option<RunMarker>,
}

impl AgentContext {
    pub async fn begin_run(store: Store, task: TaskId, opening: Vec<Message>) -> Result<Self, StoreError> {
        let mut context = Self::load(store).await?;
        let unfinished = match context.marker {
            Some(RunMarker::Running(_)) => Some(InterruptReason::AgentRestart),
            Some(RunMarker::Paused(other)) if other != task => Some(InterruptReason::Preempted),
            _ => None,
        };
        let first = unfinished.map(InterruptReason::message).into_iter().chain(opening).collect();
        context.append_with_marker(first, Some(RunMarker::Running(task))).await?;
        Ok(context)
    }

    async fn load(store: Store) -> Result<Self, StoreError> {
        let read = |db: &Connection| {
            let mut select =
                db.prepare("SELECT content, calls, call_id FROM backend_messages ORDER BY position")?;
            let messages: Vec<_> = select.query_map([], Message::from_columns)?.collect::<Result<_, _>>()?;
            let trust = (0..messages.len() as i64).try_fold(Trust::User, |worst, position| {
                ProvenanceTable::BackendMessage.trust(db, position).map(|trust| trust.max(worst))
            })?;
            let marker = db.query_row("SELECT task_id, is_paused FROM backend_run", [], |row| {
                Ok(if row.get(1)? { RunMarker::Paused } else { RunMarker::Running }(TaskId(row.get(0)?)))
            });
            Ok((messages, trust, marker.optional()?))
        };
        let (messages, trust, marker) = store.transact(read).await?;
        Ok(Self { store, messages, trust, marker })
    }

    pub fn clear_images(&mut self) {
        for message in &mut self.messages {
            if let Message::Tool { images, .. } = message {
                images.clear();
            }
        }
    }

    pub async fn append(&mut self, messages: Vec<Message>) -> Result<(), StoreError> {
        self.append_with_marker(messages, self.marker).await
    }

    pub async fn append_with_marker(
        &mut self,
        mut new: Vec<Message>,
        marker: Option<RunMarker>,
    ) -> Result<(), StoreError> {
        if !matches!(new.first(), Some(Message::Tool { .. })) {
            new.splice(..0, self.missing_results());
        }
        self.write(self.messages.len(), new, Provenance::TRUSTED, marker).await
    }

    pub async fn append_result(&mut self, result: Message, provenance: Provenance) -> Result<(), StoreError> {
        self.write(self.messages.len(), vec![result], provenance, self.marker).await
    }

    /// Replaces all messages by ones that open with a summary, which may quote anything.
    pub async fn replace(&mut self, messages: Vec<Message>) -> Result<(), StoreError> {
        self.write(0, messages, Provenance::UNTRUSTED, self.marker).await
    }

    fn missing_results(&self) -> Vec<Message> {
        let answered =
            self.messages.iter().rev().take_while(|message| matches!(message, Message::Tool { .. })).count();
        let calls = self.messages.iter().rev().nth(answered).map_or(&[][..], Message::calls);
        let content =
            json!(SimpleResult::Error("the call was interrupted; it may have been carried out in part"))
                .to_string();
        let result =
            |id: &String| Message::Tool { call_id: id.clone(), content: content.clone(), images: Vec::new() };
        calls.iter().skip(answered).map(|call| result(&call.id)).collect()
    }

    /// Replaces the messages from `start` on.
    async fn write(
        &mut self,
        start: usize,
        new: Vec<Message>,
        provenance: Provenance,
        marker: Option<RunMarker>,
    ) -> Result<(), StoreError> {
        let stored: Vec<_> = new.iter().map(Message::masked).collect();
        let trust = provenance.trust;
        let write = move |db: &Connection| {
            db.execute("DELETE FROM backend_messages WHERE position >= ?", [start as i64])?;
            for (position, message) in (start as i64..).zip(&stored) {
                let (content, calls, call_id) = message.to_columns();
                let insert = "INSERT INTO backend_messages VALUES (?, ?, ?, ?)";
                db.execute(insert, (position, content, calls, call_id))?;
                ProvenanceTable::BackendMessage.record(db, position, &provenance)?;
            }
            db.execute("DELETE FROM backend_run", [])?;
            if let Some(marker @ (RunMarker::Running(task) | RunMarker::Paused(task))) = marker {
                let is_paused = marker == RunMarker::Paused(task);
                db.execute("INSERT INTO backend_run VALUES (1, ?, ?)", (task, is_paused))?;
            }
            Ok(())
        };
        self.store.transact(write).await?;
        self.messages.splice(start.., new);
        self.trust = self.trust.max(trust);
        self.marker = marker;
        Ok(())
    }
}
