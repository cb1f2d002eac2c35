//! The agent's one context, which all its tasks share. It is separate from the user's conversation.
//!
//! Invariants:
//! - Memory matches the store, except for images, old observations and what is redacted. Each run begins
//!   from what is stored.
//! - A call is stored before it is made. Whatever follows it, each call first gets a result.
//! - A run's marker is set with its first messages and cleared with its last. So a marker found at the start
//!   of a run is from a run whose end was never stored, and its notice is added exactly once.

use base::evidence::{Provenance, Source, Sources};
use base::store::provenance::ProvenanceTable;
use base::store::{Store, StoreError, if_readable};
use models::Message;
use protocol::{SimpleResult, TaskId};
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
    pub sources: Sources,
    marker: Option<RunMarker>,
}

impl AgentContext {
    pub async fn begin_run(store: Store, task: TaskId, opening: Vec<Message>) -> Result<Self, StoreError> {
        let mut context = Self::load(store, task).await?;
        let unfinished = match context.marker {
            Some(RunMarker::Running(_)) => Some(InterruptReason::AgentRestart),
            Some(RunMarker::Paused(other)) if other != task => Some(InterruptReason::Preempted),
            _ => None,
        };
        let first = unfinished.map(InterruptReason::message).into_iter().chain(opening).collect();
        context.append_with_marker(first, Some(RunMarker::Running(task))).await?;
        Ok(context)
    }

    async fn load(store: Store, task: TaskId) -> Result<Self, StoreError> {
        let read = move |db: &Connection| {
            let mut select =
                db.prepare("SELECT content, calls, call_id FROM backend_messages ORDER BY position")?;
            // A call and its result are of no use without each other, so one damaged message costs the context.
            let messages: Vec<_> =
                if_readable(select.query_map([], Message::from_columns)?.collect())?.unwrap_or_default();
            let mut sources = Sources::NONE;
            for (position, message) in (0..).zip(&messages) {
                let provenance = ProvenanceTable::BackendMessage.load(db, position)?;
                sources.earlier.push(Source::new(provenance, &message.words()));
            }
            let goal = ProvenanceTable::Goal.load(db, task.0)?;
            if !goal.has_no_source() {
                sources.current.merge(goal);
            }
            let marker = db.query_row("SELECT task_id, is_paused FROM backend_run", [], |row| {
                Ok(if row.get(1)? { RunMarker::Paused } else { RunMarker::Running }(TaskId(row.get(0)?)))
            });
            Ok((messages, sources, marker.optional()?))
        };
        let (messages, sources, marker) = store.transact(read).await?;
        Ok(Self { store, messages, sources, marker })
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
        let earlier = self.sources.earlier.iter().map(|source| source.provenance.clone());
        let provenance = earlier.chain([self.sources.current.clone(), Provenance::UNTRUSTED]).collect();
        self.write(0, messages, provenance, self.marker).await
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
        let stored = new.clone();
        // A summary's sources are known already, and are not all this run's.
        let read = if start > 0 {
            provenance.clone()
        } else {
            Provenance { trust: provenance.trust, ..Provenance::TRUSTED }
        };
        let write = move |db: &Connection| {
            db.execute("DELETE FROM backend_messages WHERE position >= ?", [start as i64])?;
            for (position, message) in (start as i64..).zip(&stored) {
                let message = message.redacted();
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
        self.sources.current.merge(read);
        self.marker = marker;
        Ok(())
    }
}
