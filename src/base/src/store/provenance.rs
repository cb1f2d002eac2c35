//! Stores a [`Provenance`] beside the row that it describes.

use std::time::Duration;

use protocol::{TaskId, Trust, WallTime};
use rusqlite::{Connection, Result};
use serde::Deserialize;

use crate::evidence::{AUTHORIZED_FIELD, Provenance};

#[derive(Debug, Clone, Copy)]
pub enum ProvenanceTable {
    Turn,
    TaskStep,
    BackendMessage,
}

impl ProvenanceTable {
    fn table(self) -> &'static str {
        match self {
            Self::Turn => "turn_provenance",
            Self::TaskStep => "step_provenance",
            Self::BackendMessage => "backend_provenance",
        }
    }

    /// Adds to the provenance of the row `id`.
    pub fn record(self, db: &Connection, id: i64, provenance: &Provenance) -> Result<()> {
        let mut insert =
            db.prepare_cached(&format!("INSERT INTO {} VALUES (?, ?, ?, ?, ?)", self.table()))?;
        let spans = provenance.spans.iter().map(|span| (Some(span.start()), Some(span.end()), None));
        let tasks = provenance.tasks.iter().map(|task| (None, None, Some(task)));
        for (began, ended, task) in spans.chain(tasks).chain([(None, None, None)]) {
            insert.execute((id, provenance.trust, began, ended, task))?;
        }
        Ok(())
    }

    /// Returns the trust of the row `id`. A row of unknown provenance is not trusted.
    pub fn trust(self, db: &Connection, id: i64) -> Result<Trust> {
        let mut select = db.prepare_cached(&format!("SELECT trust FROM {} WHERE owner = ?", self.table()))?;
        let all: Vec<Trust> = select.query_map([id], |row| row.get(0))?.collect::<Result<_>>()?;
        Ok(all.into_iter().max().unwrap_or(Trust::Screen))
    }
}

/// Migrates the rows that were written at schema 6, which kept provenance only inside their JSON.
///
/// This runs at each start, since the older release writes more such rows after a failed update.
pub fn migrate(db: &Connection, ring_span: Duration) -> Result<()> {
    let turns = "SELECT id, message AS text FROM turns UNION ALL SELECT turn_id, content FROM turn_messages";
    for (owner, texts) in [
        (ProvenanceTable::Turn, turns),
        (ProvenanceTable::TaskStep, "SELECT id, result AS text FROM task_steps"),
        (ProvenanceTable::BackendMessage, "SELECT position AS id, content AS text FROM backend_messages"),
    ] {
        let select = format!("SELECT * FROM ({texts}) WHERE id NOT IN (SELECT owner FROM {})", owner.table());
        let read = |row: &rusqlite::Row<'_>| Ok((row.get(0)?, infer(row.get_ref(1)?.as_str()?, ring_span)));
        let rows: Vec<_> = db.prepare(&select)?.query_map([], read)?.collect::<Result<_>>()?;
        rows.iter().try_for_each(|(id, provenance)| owner.record(db, *id, provenance))?;
    }
    Ok(())
}

/// The fields in which a result, a task update or one of their items said where it came from at schema 6.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Schema6Json {
    #[serde(alias = "captured_from")]
    from: Option<WallTime>,
    #[serde(alias = "captured_until")]
    until: Option<WallTime>,
    saved_at: Option<WallTime>,
    matches: Vec<Self>,
    tasks: Vec<Self>,
    id: Option<TaskId>,
    result: Option<serde::de::IgnoredAny>,
    pending_action: Option<serde::de::IgnoredAny>,
}

fn infer(text: &str, ring_span: Duration) -> Provenance {
    // A task update has its JSON on the last line.
    let json: Schema6Json =
        text.lines().last().and_then(|it| serde_json::from_str(it).ok()).unwrap_or_default();
    let items = || [&json].into_iter().chain(&json.matches).chain(&json.tasks);
    let span = |it: &Schema6Json| match it.saved_at {
        Some(saved) => Some(saved - ring_span..=saved),
        None => Some(it.from?..=it.until?),
    };
    let reporting = items().filter(|it| it.result.is_some() || it.pending_action.is_some());
    Provenance {
        trust: if text.contains(AUTHORIZED_FIELD) { Trust::Screen } else { Trust::User },
        spans: items().filter_map(span).collect(),
        tasks: reporting.filter_map(|it| it.id).collect(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::Store;

    type ProvenanceRow = (i64, Trust, Option<i64>, Option<i64>, Option<i64>);

    #[tokio::test]
    async fn rows_of_schema_6_get_their_provenance_once() {
        let folder = tempfile::tempdir().unwrap();
        let old_rows = r#"
            INSERT INTO turns (id, request_id, asked_at, message) VALUES (1, 'a', 0, 'hello'), (2, 'b', 0, 'when?'),
                (3, 'c', 0, '[Task update]' || char(10) || '{"action_authorized":false,"tasks":[{"id":7,"result":"x"},{"id":8,"result":null}]}'),
                (4, 'd', 0, 'recall');
            INSERT INTO turn_messages VALUES
                (2, 0, '{"action_authorized":false,"matches":[{"from":"1970-01-01T00:00:01Z","until":"1970-01-01T00:00:02Z"}]}', NULL, 'c'),
                (4, 0, '{"matches":[{"id":1,"saved_at":"1970-01-01T00:01:10Z"}]}', NULL, 'c')"#;
        let work = |db: &Connection| {
            db.execute_batch(old_rows)?;
            assert_eq!(ProvenanceTable::Turn.trust(db, 1)?, Trust::Screen, "unknown is not trusted");
            (0..2).try_for_each(|_| migrate(db, Duration::from_secs(60)))?;
            let trusts = [1, 2, 3, 4].map(|turn| ProvenanceTable::Turn.trust(db, turn).unwrap());
            assert_eq!(trusts, [Trust::User, Trust::Screen, Trust::Screen, Trust::User]);
            let named = "SELECT * FROM turn_provenance WHERE coalesce(began, task_id) NOTNULL ORDER BY owner";
            db.prepare(named)?.query_map([], |row| row.try_into())?.collect()
        };
        let rows: Vec<ProvenanceRow> = Store::open(folder.path()).unwrap().transact(work).await.unwrap();
        let expected = [
            (2, Trust::Screen, Some(1000), Some(2000), None),
            (3, Trust::Screen, None, None, Some(7)),
            (4, Trust::User, Some(10_000), Some(70_000), None),
        ];
        assert_eq!(rows, expected);
    }
}
