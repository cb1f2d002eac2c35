//! The agent's one context, which all its tasks share. It is apart from the user's conversation.
//!
//! Invariants:
//! - What is in memory is what is stored, but for pictures, card numbers, and whatever follows the
//!   sight of a denied screen. Each run begins from what is stored.
//! - A call is stored before it is made. Whatever follows it, each call first gets a result.
//! - A run is recorded with its first messages, and cleared with its last. So a record that is found
//!   at the start of a run is of one whose end was never stored, and its notice is added just once.

use base::evidence::Source;
use base::privacy::{WITHHELD, mask_cards};
use base::store::{Store, StoreError};
use models::Message;
use protocol::TaskId;
use rusqlite::{Connection, OptionalExtension};
use serde_json::json;

use super::notice::Reason;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Record {
    Running(TaskId),
    Paused(TaskId),
}

pub struct Context {
    store: Store,
    pub messages: Vec<Message>,
    record: Option<Record>,
    /// This run has seen a denied screen, and whatever the model says from then on may quote it.
    pub is_withholding: bool,
}

impl Context {
    pub async fn begin_run(store: Store, task: TaskId, opening: Vec<Message>) -> Result<Self, StoreError> {
        let mut context = Self::load(store).await?;
        let left_behind = match context.record {
            Some(Record::Running(_)) => Some(Reason::AgentRestart),
            Some(Record::Paused(other)) if other != task => Some(Reason::Preempted),
            _ => None,
        };
        let first = left_behind.map(Reason::notice).into_iter().chain(opening).collect();
        context.add_with(first, Some(Record::Running(task))).await?;
        Ok(context)
    }

    async fn load(store: Store) -> Result<Self, StoreError> {
        let read = |db: &Connection| {
            let mut select =
                db.prepare("SELECT content, calls, call_id FROM backend_messages ORDER BY position")?;
            let messages = select.query_map([], Message::from_columns)?.collect::<Result<_, _>>()?;
            let record = db.query_row("SELECT task_id, is_paused FROM backend_run", [], |row| {
                Ok(if row.get(1)? { Record::Paused } else { Record::Running }(TaskId(row.get(0)?)))
            });
            Ok((messages, record.optional()?))
        };
        let (messages, record) = store.transact(read).await?;
        Ok(Self { store, messages, record, is_withholding: false })
    }

    pub fn source(&self) -> Source {
        self.messages.iter().map(|message| Source::of(message.text())).max().unwrap_or_default()
    }

    pub fn forget_pictures(&mut self) {
        for message in &mut self.messages {
            if let Message::Tool { exhibits, .. } = message {
                exhibits.clear();
            }
        }
    }

    pub async fn add(&mut self, messages: Vec<Message>) -> Result<(), StoreError> {
        self.add_with(messages, self.record).await
    }

    pub async fn add_with(
        &mut self,
        mut new: Vec<Message>,
        record: Option<Record>,
    ) -> Result<(), StoreError> {
        if !matches!(new.first(), Some(Message::Tool { .. })) {
            new.splice(..0, self.missing_results());
        }
        self.write(self.messages.len(), new, record).await
    }

    pub async fn replace(&mut self, messages: Vec<Message>) -> Result<(), StoreError> {
        self.write(0, messages, self.record).await
    }

    fn missing_results(&self) -> Vec<Message> {
        let answered =
            self.messages.iter().rev().take_while(|message| matches!(message, Message::Tool { .. })).count();
        let calls = self.messages.iter().rev().nth(answered).map_or(&[][..], Message::calls);
        let content =
            json!({"error": "the call was interrupted; it may have been carried out in part"}).to_string();
        let result = |id: &String| Message::Tool {
            call_id: id.clone(),
            content: content.clone(),
            exhibits: Vec::new(),
        };
        calls.iter().skip(answered).map(|call| result(&call.id)).collect()
    }

    /// Replaces the messages from `start` on.
    async fn write(
        &mut self,
        start: usize,
        new: Vec<Message>,
        record: Option<Record>,
    ) -> Result<(), StoreError> {
        let as_stored = |message: &Message| match message {
            // Only a summary replaces the start. Other words in the user's name are the user's, or ours.
            Message::User(_) if start > 0 => message.reworded(mask_cards, mask_cards),
            _ if self.is_withholding => message.reworded(|_| withheld().to_string(), |_| "{}".into()),
            _ => message.reworded(mask_cards, mask_cards),
        };
        let stored: Vec<_> = new.iter().map(as_stored).collect();
        let write = move |db: &Connection| {
            db.execute("DELETE FROM backend_messages WHERE position >= ?", [start as i64])?;
            for (position, message) in (start as i64..).zip(&stored) {
                let (content, calls, call_id) = message.to_columns();
                db.execute(
                    "INSERT INTO backend_messages VALUES (?, ?, ?, ?)",
                    (position, content, calls, call_id),
                )?;
            }
            db.execute("DELETE FROM backend_run", [])?;
            if let Some(record @ (Record::Running(task) | Record::Paused(task))) = record {
                db.execute(
                    "INSERT INTO backend_run VALUES (1, ?, ?)",
                    (task.0, record == Record::Paused(task)),
                )?;
            }
            Ok(())
        };
        self.store.transact(write).await?;
        self.messages.splice(start.., new);
        self.record = record;
        Ok(())
    }
}

pub fn withheld() -> serde_json::Value {
    json!({"withheld": WITHHELD})
}
