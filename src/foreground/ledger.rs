//! Chat requests and their answers, on disk. Pictures are never stored.

use rusqlite::types::Type;
use rusqlite::{OptionalExtension, Row, params};
use serde::de::DeserializeOwned;

use crate::events::{ChatState, Failure, Outcome};
use crate::model::Message;
use crate::store::{Store, StoreError};

/// How many earlier turns a model is reminded of.
const RECALLED_TURNS: u32 = 10;

pub struct Ledger(pub Store);

impl Ledger {
    /// `false` if that id has been used before.
    pub async fn open(&self, request_id: &str, message: &str) -> Result<bool, StoreError> {
        let row = (request_id.to_owned(), jiff::Timestamp::now().as_millisecond(), message.to_owned());
        let insert =
            "INSERT INTO turns (request_id, asked_at, message) VALUES (?, ?, ?) ON CONFLICT DO NOTHING";
        self.0.transact(move |db| Ok(db.execute(insert, row)? == 1)).await
    }

    pub async fn close(
        &self,
        request_id: &str,
        outcome: &Outcome,
        transcript: Vec<Message>,
    ) -> Result<(), StoreError> {
        let (request_id, Outcome { state, response, evidence, error }) =
            (request_id.to_owned(), outcome.clone());
        let (code, cause) = error.map(|error| (error.code, error.message)).unzip();
        self.0
            .transact(move |db| {
                let turn: i64 = db.query_row(
                    "UPDATE turns SET state = ?, response = ?, evidence = ?, error_code = ?, error_message = ?
                     WHERE request_id = ? RETURNING id",
                    params![state_name(state), response, to_json(&evidence), code, cause, request_id],
                    |row| row.get(0),
                )?;
                // Only a completed turn is sure to have a result for each call.
                for (position, message) in (0i64..).zip(transcript).filter(|_| state == ChatState::Completed)
                {
                    let (content, calls, call_id) = match message {
                        Message::Assistant { text, calls } => (text, Some(to_json(&calls)), None),
                        Message::Tool { call_id, content, .. } => (content, None, Some(call_id)),
                        Message::System(_) | Message::User(_) => continue,
                    };
                    db.execute(
                        "INSERT INTO turn_messages VALUES (?, ?, ?, ?, ?)",
                        (turn, position, content, calls, call_id),
                    )?;
                }
                Ok(())
            })
            .await
    }

    /// For a request that is no longer in hand: one that never ended was lost with its service.
    pub async fn outcome(&self, request_id: &str) -> Result<Option<Outcome>, StoreError> {
        let select =
            "SELECT state, response, evidence, error_code, error_message FROM turns WHERE request_id = ?";
        let key = [request_id.to_owned()];
        self.0.transact(move |db| db.query_row(select, key, read_outcome).optional()).await
    }

    /// The latest completed turns, oldest first.
    pub async fn history(&self) -> Result<Vec<Message>, StoreError> {
        self.0
            .transact(|db| {
                let mut turns = db.prepare_cached(
                    "SELECT * FROM (SELECT id, message FROM turns WHERE state = 'completed' ORDER BY id DESC LIMIT ?)
                     ORDER BY id",
                )?;
                let mut replies = db.prepare_cached("SELECT content, calls, call_id FROM turn_messages WHERE turn_id = ? ORDER BY position")?;
                let mut history = Vec::new();
                for turn in turns.query_map([RECALLED_TURNS], |row| Ok((row.get::<_, i64>(0)?, row.get(1)?)))? {
                    let (id, question) = turn?;
                    history.push(Message::User(question));
                    for message in replies.query_map([id], read_message)? {
                        history.push(message?);
                    }
                }
                Ok(history)
            })
            .await
    }
}

fn state_name(state: ChatState) -> Option<&'static str> {
    match state {
        ChatState::Completed => Some("completed"),
        ChatState::Cancelled => Some("cancelled"),
        ChatState::Failed => Some("failed"),
        ChatState::Queued | ChatState::Running => None,
    }
}

fn read_outcome(row: &Row<'_>) -> rusqlite::Result<Outcome> {
    let stored: Option<String> = row.get(0)?;
    let ended = [ChatState::Completed, ChatState::Cancelled, ChatState::Failed];
    let Some(state) = ended.into_iter().find(|&state| state_name(state) == stored.as_deref()) else {
        let error = Some(Failure::new("interrupted", "the service stopped before the answer was stored"));
        return Ok(Outcome { state: ChatState::Failed, error, ..Outcome::default() });
    };
    let error = Option::zip(row.get(3)?, row.get(4)?).map(|(code, message)| Failure { code, message });
    Ok(Outcome { state, response: row.get(1)?, evidence: from_json(row, 2)?, error })
}

fn read_message(row: &Row<'_>) -> rusqlite::Result<Message> {
    Ok(match row.get(2)? {
        Some(call_id) => Message::Tool { call_id, content: row.get(0)?, exhibits: Vec::new() },
        None => Message::Assistant { text: row.get(0)?, calls: from_json(row, 1)? },
    })
}

fn to_json(value: &impl serde::Serialize) -> String {
    serde_json::to_string(value).expect("plain data")
}

fn from_json<T: DeserializeOwned>(row: &Row<'_>, column: usize) -> rusqlite::Result<T> {
    serde_json::from_str(&row.get::<_, String>(column)?)
        .map_err(|error| rusqlite::Error::FromSqlConversionFailure(column, Type::Text, error.into()))
}
