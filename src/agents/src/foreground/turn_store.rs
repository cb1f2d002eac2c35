//! Stores every question and its answer in SQLite. Images are never stored.

use std::sync::Arc;

use base::evidence::Provenance;
use base::privacy::{CardMask, ForgetRange, mask_cards};
use base::store::provenance::ProvenanceTable;
use base::store::{Store, StoreError, to_json};
use library::memory;
use models::Message;
use models::search::Search;
use protocol::{ChatOutcome, ChatState, Citation, ErrorInfo, RequestId, TaskId, WallTime};
use rusqlite::{Connection, OptionalExtension, Row};
use serde::Deserialize;
use serde_json::Value;
use uuid::Uuid;

use super::answer::SKIP;
use super::conversation::{TurnOrigin, TurnRequest};
use super::history::{Exchange, History, MAX_HISTORY_TURNS};

#[derive(Clone)]
pub struct TurnStore {
    pub store: Store,
    /// The search index, into which old turns are archived.
    pub search: Arc<Search>,
}

impl TurnStore {
    /// Stores a new question. Returns `false` if its id has been used before.
    pub async fn insert(&self, request: &TurnRequest) -> Result<bool, StoreError> {
        let row = (request.id.clone(), WallTime::now(), mask_cards(&request.message));
        let provenance = request.provenance.clone();
        let is_ask_only = request.origin == TurnOrigin::AskOnly;
        let insert = "INSERT INTO turns (request_id, asked_at, message) VALUES (?, ?, ?) ON CONFLICT DO NOTHING RETURNING id";
        let write = move |db: &Connection| match db.query_row(insert, row, |row| row.get(0)).optional()? {
            Some(turn) => {
                db.execute("INSERT INTO ask_only_turns SELECT ? WHERE ?", (turn, is_ask_only))?;
                ProvenanceTable::Turn.record(db, turn, &provenance).map(|()| true)
            }
            None => Ok(false),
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
        let ChatOutcome { state, response, mut evidence, error } = outcome.clone();
        let state = state.has_ended().then_some(state);
        let texts = evidence.iter().map(|citation| citation.text.as_str());
        let mask = CardMask::for_context(&Vec::from_iter(texts.chain([response.as_str()])).join("\n"));
        let response = mask.apply(&response);
        evidence.iter_mut().for_each(|citation| citation.text = mask.apply(&citation.text));
        let (code, cause) = error.map(|error| (error.code, error.message)).unzip();
        let update = "UPDATE turns SET state = ?, response = ?, evidence = ?, error_code = ?, error_message = ?, remembered = ?
            WHERE request_id = ? RETURNING id";
        let write = move |db: &Connection| {
            let row = (state, response, to_json(&evidence), code, cause, remembered.is_some(), &request_id);
            if let Some(turn) = db.query_row(update, row, |row| row.get(0)).optional()? {
                ProvenanceTable::Turn.record(db, turn, &provenance)?;
            }
            remembered.map_or(Ok(()), |transcript| write_messages(db, &request_id, transcript))?;
            archive_old_turns(db)
        };
        self.search.write(write).await
    }

    pub async fn update_question(&self, request_id: RequestId, message: String) -> Result<(), StoreError> {
        let update = "UPDATE turns SET message = ? WHERE request_id = ?";
        self.store.transact(move |db| db.execute(update, (mask_cards(&message), request_id)).map(drop)).await
    }

    pub async fn update_transcript(&self, exchange: Exchange) -> Result<(), StoreError> {
        self.store.transact(move |db| write_messages(db, &exchange.id, exchange.transcript)).await
    }

    /// Deletes the turns that may draw on `range` or that quote one of `tasks`, and returns their ids.
    pub async fn forget(&self, range: ForgetRange, tasks: Vec<TaskId>) -> Result<Vec<RequestId>, StoreError> {
        let delete = "DELETE FROM turns WHERE asked_at >= ?1 AND asked_at < ?3 OR id IN (SELECT owner FROM turn_provenance
            WHERE ended >= ?1 AND began < ?2 OR task_id IN (SELECT value FROM json_each(?4))) RETURNING request_id, asked_at";
        let parameters = (range.span.start, range.span.end, range.affected().end, to_json(&tasks));
        let write = move |db: &Connection| {
            let deleted: Vec<(RequestId, WallTime)> =
                db.prepare(delete)?.query_map(parameters, |row| row.try_into())?.collect::<Result<_, _>>()?;
            deleted.into_iter().map(|(id, time)| memory::unarchive(db, time).map(|()| id)).collect()
        };
        self.store.transact(write).await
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
        self.store.transact(move |db| db.query_row(select, key, read_outcome).optional()).await
    }

    pub async fn history(&self) -> Result<History, StoreError> {
        let latest = "SELECT * FROM (SELECT id, request_id, message FROM turns WHERE remembered ORDER BY id DESC LIMIT ?)
             ORDER BY id";
        self.store
            .transact(|db| {
                let mut latest = db.prepare(latest)?;
                let mut turns = latest.query([MAX_HISTORY_TURNS as i64])?;
                let mut history = History::default();
                while let Some(turn) = turns.next()? {
                    let transcript = read_messages(db, turn.get(0)?)?;
                    history.push(Exchange {
                        id: turn.get(1)?,
                        question: turn.get(2)?,
                        transcript,
                        trust: ProvenanceTable::Turn.trust(db, turn.get(0)?)?,
                    });
                }
                Ok(history)
            })
            .await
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
        evidence: read_citations(row.get_ref(2)?.as_str()?),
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

/// Archives the turns that have left the history, so that they can be searched for.
fn archive_old_turns(db: &Connection) -> rusqlite::Result<()> {
    let archive = "UPDATE turns SET is_archived = TRUE WHERE id IN
         (SELECT id FROM turns WHERE remembered AND NOT is_archived ORDER BY id DESC LIMIT -1 OFFSET ?)
         RETURNING id, message, asked_at";
    let read = |row: &Row<'_>| Ok((row.get(0)?, row.get(1)?, row.get(2)?));
    let old: Vec<(i64, String, WallTime)> =
        db.prepare(archive)?.query_map([MAX_HISTORY_TURNS as i64], read)?.collect::<Result<_, _>>()?;
    for (turn, question, time) in old {
        let transcript = read_messages(db, turn)?;
        let texts =
            transcript.iter().filter(|message| !matches!(message, Message::Tool { .. })).map(Message::text);
        let answer =
            texts.filter(|text| !text.is_empty() && text.trim() != SKIP).collect::<Vec<_>>().join("\n");
        memory::archive(db, [question, answer], ProvenanceTable::Turn.trust(db, turn)?, time)?;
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
        let message = message.masked();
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
