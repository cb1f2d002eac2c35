//! Stores every question and its answer in SQLite. Images are never stored.
//!
//! Text is redacted within its transaction. A secret that is learned later is then found in the stored row.

use std::sync::Arc;

use base::evidence::Provenance;
use base::privacy::Redactor;
use base::store::provenance::ProvenanceTable;
use base::store::{Store, StoreError, if_readable, list, to_json};
use library::memory;
use models::Message;
use models::search::Search;
use protocol::{ChatOutcome, ChatState, Citation, ErrorInfo, RequestId, WallTime};
use rusqlite::{Connection, OptionalExtension, Row};
use serde::Deserialize;
use serde_json::Value;
use uuid::Uuid;

use super::answer::SKIP;
use super::conversation::{TurnOrigin, TurnRequest};
use super::history::{Exchange, Histories, KEPT_TURNS, Party};

/// Selects the turns that are not archived, newest first: the chat token's if `?1` is true, or else the owner's.
const RECENT_TURNS: &str = "SELECT id FROM turns WHERE remembered AND NOT is_archived
    AND (id IN (SELECT turn_id FROM ask_only_turns)) = ?1 ORDER BY id DESC";

#[derive(Clone)]
pub struct TurnStore {
    pub store: Store,
    /// The search index, into which old turns are archived.
    pub search: Arc<Search>,
}

impl TurnStore {
    /// Stores a new question. Returns `false` if its id has been used before.
    pub async fn insert(&self, request: &TurnRequest) -> Result<bool, StoreError> {
        let (id, asked_at, message) = (request.id.clone(), WallTime::now(), request.message.clone());
        let provenance = request.provenance.clone();
        let is_ask_only = request.origin == TurnOrigin::AskOnly;
        let insert = "INSERT INTO turns (request_id, asked_at, message) VALUES (?, ?, ?) ON CONFLICT DO NOTHING RETURNING id";
        let write = move |db: &Connection| {
            let row = (id, asked_at, Redactor::text(&message));
            let Some(turn) = db.query_row(insert, row, |row| row.get(0)).optional()? else {
                return Ok(false);
            };
            db.execute("INSERT INTO ask_only_turns SELECT ? WHERE ?", (turn, is_ask_only))?;
            ProvenanceTable::Turn.record(db, turn, &provenance).map(|()| true)
        };
        self.store.transact(write).await
    }

    pub async fn finish(
        &self,
        request_id: &RequestId,
        outcome: &ChatOutcome,
        remembered: Option<Vec<Message>>,
        provenance: Provenance,
    ) -> Result<(), StoreError> {
        let request_id = request_id.clone();
        let mut outcome = outcome.clone();
        let update = "UPDATE turns SET state = ?, response = ?, evidence = ?, error_code = ?, error_message = ?, remembered = ?
            WHERE request_id = ? RETURNING id";
        let write = move |db: &Connection| {
            Redactor::outcome(&mut outcome);
            let ChatOutcome { state, response, evidence, error } = outcome;
            let state = state.has_ended().then_some(state);
            let (code, cause) = error.map(|error| (error.code, error.message)).unzip();
            let row = (state, response, to_json(&evidence), code, cause, remembered.is_some(), &request_id);
            if let Some(turn) = db.query_row(update, row, |row| row.get(0)).optional()? {
                ProvenanceTable::Turn.record(db, turn, &provenance)?;
            }
            remembered.map_or(Ok(()), |transcript| write_messages(db, &request_id, transcript))?;
            [Party::Owner, Party::ChatToken].into_iter().try_for_each(|party| archive_old_turns(db, party))
        };
        self.search.write(write).await
    }

    pub async fn update_question(&self, request_id: RequestId, message: String) -> Result<(), StoreError> {
        let update = "UPDATE turns SET message = ? WHERE request_id = ?";
        self.store
            .transact(move |db| db.execute(update, (Redactor::text(&message), request_id)).map(drop))
            .await
    }

    pub async fn add_steer(&self, request_id: RequestId, message: String) -> Result<(), StoreError> {
        let upsert = "INSERT INTO turn_steers SELECT id, char(10, 10) || ? FROM turns WHERE request_id = ?
            ON CONFLICT DO UPDATE SET text = text || excluded.text";
        self.store
            .transact(move |db| db.execute(upsert, (Redactor::text(&message), request_id)).map(drop))
            .await
    }

    pub async fn update_transcript(&self, exchange: Exchange) -> Result<(), StoreError> {
        self.store.transact(move |db| write_messages(db, &exchange.id, exchange.transcript)).await
    }

    pub async fn is_ask_only(&self, request_id: &RequestId) -> Result<bool, StoreError> {
        let select = "SELECT 1 FROM turns JOIN ask_only_turns ON turn_id = id WHERE request_id = ?";
        let key = [request_id.clone()];
        self.store.transact(move |db| db.prepare(select)?.exists(key)).await
    }

    /// Looks up a request that is no longer in flight. If it never ended, the service stopped during it.
    pub async fn outcome(&self, request_id: &RequestId) -> Result<Option<ChatOutcome>, StoreError> {
        let select =
            "SELECT state, response, evidence, error_code, error_message FROM turns WHERE request_id = ?";
        let key = [request_id.clone()];
        self.store
            .transact(move |db| {
                if_readable(db.query_row(select, key, read_outcome)).optional().map(Option::flatten)
            })
            .await
    }

    pub async fn histories(&self) -> Result<Histories, StoreError> {
        let read = |db: &Connection| {
            let latest = format!(
                "SELECT id, request_id, message FROM turns WHERE id IN ({RECENT_TURNS} LIMIT ?2) ORDER BY id"
            );
            let exchange = |row: &Row<'_>| {
                let (turn, id, question) = row.try_into()?;
                Ok(Exchange::new(
                    id,
                    question,
                    read_messages(db, turn)?,
                    ProvenanceTable::Turn.load(db, turn)?,
                ))
            };
            let mut histories = Histories::default();
            for party in [Party::Owner, Party::ChatToken] {
                let exchanges = list(db, &latest, (party == Party::ChatToken, KEPT_TURNS as i64), exchange)?;
                exchanges.into_iter().for_each(|exchange| histories[party].push(exchange));
            }
            Ok(histories)
        };
        self.store.transact(read).await
    }
}

fn read_outcome(row: &Row<'_>) -> rusqlite::Result<ChatOutcome> {
    let Some(state) = row.get(0)? else {
        let error = Some(ErrorInfo::new("interrupted", "the service stopped before the answer was stored"));
        return Ok(ChatOutcome { state: ChatState::Failed, error, ..ChatOutcome::default() });
    };
    let error = Option::zip(row.get(3)?, row.get(4)?).map(|(code, message)| ErrorInfo { code, message });
    Ok(ChatOutcome {
        state,
        response: row.get(1)?,
        evidence: read_citations(row.get_ref(2)?.as_str().unwrap_or_default()),
        error,
    })
}

/// One damaged citation must not cost the answer, nor a list of answers. At schema 6, the card mask rewrote
/// some ids. Such a citation keeps its text, and loses only the id of a snapshot that is long gone.
fn read_citations(stored: &str) -> Vec<Citation> {
    let repair = |mut citation: Value| {
        let id = citation.get_mut("snapshot_id")?;
        if Uuid::deserialize(&*id).is_err() {
            *id = Uuid::nil().to_string().into();
        }
        Citation::deserialize(citation).ok()
    };
    serde_json::from_str::<Vec<Value>>(stored).unwrap_or_default().into_iter().filter_map(repair).collect()
}

fn read_messages(db: &Connection, turn: i64) -> rusqlite::Result<Vec<Message>> {
    let select = "SELECT content, calls, call_id FROM turn_messages WHERE turn_id = ? ORDER BY position";
    db.prepare_cached(select)?.query_map([turn], Message::from_columns)?.collect()
}

/// Archives the turns that the history need not keep. Only the owner's can then be searched for.
fn archive_old_turns(db: &Connection, party: Party) -> rusqlite::Result<()> {
    let archive = format!(
        "UPDATE turns SET is_archived = TRUE WHERE id IN ({RECENT_TURNS} LIMIT -1 OFFSET ?2)
        RETURNING id, message, asked_at"
    );
    let old: Vec<(i64, String, WallTime)> =
        list(db, &archive, (party == Party::ChatToken, KEPT_TURNS as i64), |row| row.try_into())?;
    for (turn, question, time) in old.into_iter().filter(|_| party == Party::Owner) {
        let transcript = if_readable(read_messages(db, turn))?.unwrap_or_default();
        let texts =
            transcript.iter().filter(|message| !matches!(message, Message::Tool { .. })).map(Message::text);
        let answer =
            texts.filter(|text| !text.is_empty() && text.trim() != SKIP).collect::<Vec<_>>().join("\n");
        memory::archive(db, [question, answer], &ProvenanceTable::Turn.load(db, turn)?, time)?;
    }
    Ok(())
}

/// Writes nothing for a turn that was withheld, or has been forgotten.
fn write_messages(db: &Connection, request_id: &RequestId, transcript: Vec<Message>) -> rusqlite::Result<()> {
    let find = "SELECT id FROM turns WHERE request_id = ? AND remembered";
    let Some(turn) = db.query_row(find, [request_id], |row| row.get::<_, i64>(0)).optional()? else {
        return Ok(());
    };
    for (position, message) in (0i64..).zip(transcript) {
        let message = message.redacted();
        let (content, calls, call_id) = message.to_columns();
        let replace = "REPLACE INTO turn_messages VALUES (?, ?, ?, ?, ?)";
        db.execute(replace, (turn, position, content, calls, call_id))?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_citation_whose_id_was_masked_keeps_its_text() {
        let citation = json!({
            "snapshot_id": "5623563e-••••-••••-••••-9f4f51df0f93", "screen": "main", "kind": "moment", "ago": 1, "age": 1,
            "duration": 1, "region": {"x": 0, "y": 0, "width": 1, "height": 1}, "text": "Error 7351", "image_url": "",
        });
        let read = read_citations(&json!([7, citation, {}]).to_string());
        assert_eq!(Vec::from_iter(read.iter().map(|it| it.text.as_str())), ["Error 7351"]);
        assert_eq!(read_citations("[{"), []);
    }
}
