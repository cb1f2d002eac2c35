//! Long-term memory for both agents: saved memories, and conversation that has left the model's context.

use std::sync::Arc;
use std::time::Duration;

use base::privacy::mask_cards;
use base::store::StoreError;
use base::text::shorten;
use models::search;
use models::search::{Collection, Search};
use protocol::{Passage, PassageId, Trust, WallTime};
use rusqlite::Connection;

const MAX_CHARACTERS: usize = 2000;
const MAX_MEMORIES: i64 = 10_000;
/// The limit applies to an archived question and to its answer separately.
const MAX_ARCHIVED_BYTES: usize = 1000;

#[derive(Debug, thiserror::Error)]
pub enum MemoryError {
    #[error("text: it must have 1 to {MAX_CHARACTERS} characters")]
    BadText,
    #[error("there are {MAX_MEMORIES} memories, which is the limit; forget some")]
    Full,
    #[error("there is no memory {0}")]
    Unknown(PassageId),
    #[error(transparent)]
    Store(#[from] StoreError),
}

pub struct Memory {
    pub search: Arc<Search>,
    /// This much of the screen's past could be seen when a passage was saved.
    pub ring_span: Duration,
}

impl Memory {
    /// Stores each text only once. If the user saves a text that came from the screen, it becomes trusted.
    pub async fn save(&self, text: &str, origin: Trust) -> Result<Passage, MemoryError> {
        let text = if origin == Trust::Screen { mask_cards(text.trim()) } else { text.trim().to_owned() };
        if !(1..=MAX_CHARACTERS).contains(&text.chars().count()) {
            return Err(MemoryError::BadText);
        }
        let saved = self.search.write(move |db| match search::find_exact(db, Collection::Memories, &text)? {
            (Some(same), _) if same.origin <= origin => Ok(Some(same)),
            (Some(same), _) => search::mark_trusted(db, same).map(Some),
            (None, MAX_MEMORIES..) => Ok(None),
            (None, _) => search::add(db, Collection::Memories, &text, origin, WallTime::now()).map(Some),
        });
        saved.await?.ok_or(MemoryError::Full)
    }

    pub async fn forget(&self, id: PassageId) -> Result<(), MemoryError> {
        let removed = self.search.write(move |db| search::remove(db, Collection::Memories, id));
        removed.await?.then_some(()).ok_or(MemoryError::Unknown(id))
    }

    pub async fn all(&self) -> Result<Vec<Passage>, StoreError> {
        self.search.all(Collection::Memories).await
    }

    pub async fn recall(&self, query: &str) -> Result<Vec<Passage>, StoreError> {
        self.search.find(Collection::Memories, query).await
    }

    pub async fn recall_history(&self, query: &str) -> Result<Vec<Passage>, StoreError> {
        self.search.find(Collection::History, query).await
    }
}

/// Stores a turn's question and answer, without its tool calls.
pub fn archive(
    db: &Connection,
    mut turn: [String; 2],
    origin: Trust,
    time: WallTime,
) -> rusqlite::Result<()> {
    turn.iter_mut().for_each(|text| shorten(text, MAX_ARCHIVED_BYTES));
    let [question, answer] = turn;
    search::add(db, Collection::History, &format!("> {question}\n{answer}"), origin, time).map(drop)
}

/// Undoes [`archive`] for the turn of that time.
pub fn unarchive(db: &Connection, time: WallTime) -> rusqlite::Result<()> {
    search::remove_at(db, Collection::History, time)
}
