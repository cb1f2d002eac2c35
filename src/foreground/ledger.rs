//! Every question and its answer, on disk. Pictures are never stored.

use rusqlite::types::Type;
use rusqlite::{Connection, OptionalExtension, Row, params};
use serde::de::DeserializeOwned;

use super::history::{Exchange, History, RECALLED_TURNS};
use crate::events::{ChatState, Failure, Outcome};
use crate::model::Message;
use crate::store::{Store, StoreError};

#[derive(Clone)]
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
        remembered: Option<Vec<Message>>,
    ) -> Result<(), StoreError> {
        let (request_id, Outcome { state, response, evidence, error }) =
            (request_id.to_owned(), outcome.clone());
        let (code, cause) = error.map(|error| (error.code, error.message)).unzip();
        self.0
            .transact(move |db| {
                db.execute(
                    "UPDATE turns SET state = ?, response = ?, evidence = ?, error_code = ?, error_message = ?
                     WHERE request_id = ?",
                    params![state_name(state), response, to_json(&evidence), code, cause, request_id],
                )?;
                remembered.map_or(Ok(()), |transcript| write_messages(db, &request_id, transcript))
            })
            .await
    }

    pub async fn reword(&self, request_id: String, message: String) -> Result<(), StoreError> {
        let update = "UPDATE turns SET message = ? WHERE request_id = ?";
        self.0.transact(|db| db.execute(update, [message, request_id]).map(drop)).await
    }

    pub async fn abridge(&self, Exchange { id, transcript, .. }: Exchange) -> Result<(), StoreError> {
        self.0.transact(move |db| write_messages(db, &id, transcript)).await
    }

    /// For a request that is no longer in hand: one that never ended was lost with its service.
    pub async fn outcome(&self, request_id: &str) -> Result<Option<Outcome>, StoreError> {
        let select =
            "SELECT state, response, evidence, error_code, error_message FROM turns WHERE request_id = ?";
        let key = [request_id.to_owned()];
        self.0.transact(move |db| db.query_row(select, key, read_outcome).optional()).await
    }

    pub async fn history(&self) -> Result<History, StoreError> {
        let latest = "SELECT * FROM (SELECT id, request_id, message FROM turns WHERE remembered ORDER BY id DESC LIMIT ?)
             ORDER BY id";
        let messages =
            "SELECT content, calls, call_id FROM turn_messages WHERE turn_id = ? ORDER BY position";
        self.0
            .transact(|db| {
                let (mut latest, mut messages) = (db.prepare(latest)?, db.prepare(messages)?);
                let (mut turns, mut history) = (latest.query([RECALLED_TURNS as i64])?, History::default());
                while let Some(turn) = turns.next()? {
                    let transcript = messages.query_map([turn.get::<_, i64>(0)?], read_message)?;
                    let transcript = transcript.collect::<Result<_, _>>()?;
                    history.push(Exchange { id: turn.get(1)?, question: turn.get(2)?, transcript });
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
    Ok(match (row.get::<_, Option<String>>(1)?, row.get(2)?) {
        (_, Some(call_id)) => Message::Tool { call_id, content: row.get(0)?, exhibits: Vec::new() },
        (Some(_), None) => Message::Assistant { text: row.get(0)?, calls: from_json(row, 1)? },
        (None, None) => Message::User(row.get(0)?),
    })
}

fn write_messages(db: &Connection, request_id: &str, transcript: Vec<Message>) -> rusqlite::Result<()> {
    let remember = "UPDATE turns SET remembered = TRUE WHERE request_id = ? RETURNING id";
    let turn: i64 = db.query_row(remember, [request_id], |row| row.get(0))?;
    for (position, message) in (0i64..).zip(transcript) {
        let (content, calls, call_id) = match message {
            Message::Assistant { text, calls } => (text, Some(to_json(&calls)), None),
            Message::Tool { call_id, content, .. } => (content, None, Some(call_id)),
            Message::System(text) | Message::User(text) => (text, None, None),
        };
        db.execute(
            "REPLACE INTO turn_messages VALUES (?, ?, ?, ?, ?)",
            (turn, position, content, calls, call_id),
        )?;
    }
    Ok(())
}

fn to_json(value: &impl serde::Serialize) -> String {
    serde_json::to_string(value).expect("plain data")
}

fn from_json<T: DeserializeOwned>(row: &Row<'_>, column: usize) -> rusqlite::Result<T> {
    serde_json::from_str(&row.get::<_, String>(column)?)
        .map_err(|error| rusqlite::Error::FromSqlConversionFailure(column, Type::Text, error.into()))
}
