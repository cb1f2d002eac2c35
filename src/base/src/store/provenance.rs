//! Stores a [`Provenance`] beside the row that it describes.

use std::collections::BTreeSet;
use std::ops::Range;
use std::time::Duration;

use protocol::{TaskId, Trust, WallTime};
use rusqlite::{Connection, Result};
use serde::Deserialize;

use super::{list, to_json};
use crate::evidence::{AUTHORIZED_FIELD, Provenance};

#[derive(Debug, Clone, Copy)]
pub enum ProvenanceTable {
    Turn,
    TaskStep,
    BackendMessage,
    Passage,
    Goal,
}

impl ProvenanceTable {
    fn table(self) -> &'static str {
        match self {
            Self::Turn => "turn_provenance",
            Self::TaskStep => "step_provenance",
            Self::BackendMessage => "backend_provenance",
            Self::Passage => "passage_provenance",
            Self::Goal => "goal_provenance",
        }
    }

    /// Returns the table that lists the owners whose results have yet to expire.
    fn expiry_table(self) -> Option<&'static str> {
        match self {
            Self::Turn => Some("expiring_turns"),
            Self::TaskStep => Some("expiring_steps"),
            Self::BackendMessage | Self::Passage | Self::Goal => None,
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
        if let Some(table) = self.expiry_table().filter(|_| provenance.trust == Trust::Screen) {
            db.prepare_cached(&format!("INSERT OR IGNORE INTO {table} (owner) VALUES (?)"))?.execute([id])?;
        }
        Ok(())
    }

    /// Returns the provenance of the row `id`. A row of unknown provenance is not trusted.
    pub fn load(self, db: &Connection, id: i64) -> Result<Provenance> {
        let select = format!("SELECT trust, began, ended, task_id FROM {} WHERE owner = ?", self.table());
        let parts = list(db, &select, [id], |row| {
            let span = Option::zip(row.get(1)?, row.get(2)?).map(|(began, ended)| began..=ended);
            let task: Option<TaskId> = row.get(3)?;
            Ok(Provenance { trust: row.get(0)?, spans: Vec::from_iter(span), tasks: Vec::from_iter(task) })
        })?;
        Ok(if parts.is_empty() { Provenance::UNTRUSTED } else { parts.into_iter().collect() })
    }

    pub fn clear(self, db: &Connection, id: i64) -> Result<()> {
        db.execute(&format!("DELETE FROM {} WHERE owner = ?", self.table()), [id]).map(drop)
    }

    /// Returns the rows that may quote the screen within `span`.
    pub fn quoting_span(self, db: &Connection, span: &Range<WallTime>) -> Result<Vec<i64>> {
        let select = format!("SELECT DISTINCT owner FROM {} WHERE ended >= ? AND began < ?", self.table());
        list(db, &select, [span.start, span.end], |row| row.get(0))
    }

    /// Returns the rows that may quote one of `tasks`.
    pub fn quoting_tasks(self, db: &Connection, tasks: &BTreeSet<i64>) -> Result<Vec<i64>> {
        let table = self.table();
        let select =
            format!("SELECT DISTINCT owner FROM {table} WHERE task_id IN (SELECT value FROM json_each(?))");
        list(db, &select, [to_json(tasks)], |row| row.get(0))
    }
}

/// Migrates the rows that were written at schema 6, which kept provenance only inside their JSON.
///
/// This runs at each start, since the older release writes more such rows after a failed update. A new row's
/// id is above all others, so those that lack provenance are the last, and no other row is read.
pub fn migrate(db: &Connection, ring_span: Duration) -> Result<()> {
    let turns = "SELECT id, message FROM turns WHERE id > ?1
        UNION ALL SELECT turn_id, content FROM turn_messages WHERE turn_id > ?1";
    for (owner, select) in [
        (ProvenanceTable::Turn, turns),
        (ProvenanceTable::TaskStep, "SELECT id, result FROM task_steps WHERE id > ?"),
        (
            ProvenanceTable::BackendMessage,
            "SELECT position, content FROM backend_messages WHERE position > ?",
        ),
    ] {
        let last_known = format!("SELECT coalesce(max(owner), -1) FROM {}", owner.table());
        let last_known: i64 = db.query_row(&last_known, [], |row| row.get(0))?;
        let read = |row: &rusqlite::Row<'_>| Ok((row.get(0)?, infer(&row.get::<_, String>(1)?, ring_span)));
        let rows = list(db, select, [last_known], read)?;
        rows.iter().try_for_each(|(id, provenance)| owner.record(db, *id, provenance))?;
        if matches!(owner, ProvenanceTable::Turn) {
            migrate_goals(db, last_known, ring_span)?;
        }
        if let Some(table) = owner.expiry_table() {
            db.execute(
                &format!("UPDATE {table} SET upgraded_at = ? WHERE owner > ?"),
                (WallTime::now(), last_known),
            )?;
        }
    }
    Ok(())
}

/// A goal comes from what the turn that set it had read of the screen. This looks at the turns after `last_known`.
fn migrate_goals(db: &Connection, last_known: i64, ring_span: Duration) -> Result<()> {
    let results = "SELECT turn_id, asked_at, content FROM turn_messages JOIN turns ON id = turn_id
        WHERE call_id NOTNULL AND turn_id IN (SELECT turn_id FROM turn_messages
            WHERE turn_id > ? AND (instr(calls, 'create_agent_task') OR instr(calls, 'update_agent_task')))";
    let results: Vec<(i64, WallTime, String)> = list(db, results, [last_known], |row| row.try_into())?;
    for (turn, asked_at, result) in results {
        let Ok(Schema6Json { id: Some(task), goal: Some(_), .. }) = serde_json::from_str(&result) else {
            continue;
        };
        let mut provenance = ProvenanceTable::Turn.load(db, turn)?;
        provenance.inherit(Provenance::from_screen([asked_at - ring_span..=asked_at]));
        if provenance.trust == Trust::Screen
            && db.prepare("SELECT 1 FROM tasks WHERE id = ?")?.exists([task])?
        {
            ProvenanceTable::Goal.record(db, task.0, &provenance)?;
        }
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
    goal: Option<serde::de::IgnoredAny>,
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
            assert_eq!(ProvenanceTable::Turn.load(db, 1)?.trust, Trust::Screen, "unknown is not trusted");
            (0..2).try_for_each(|_| migrate(db, Duration::from_secs(60)))?;
            let trusts = [1, 2, 3, 4].map(|turn| ProvenanceTable::Turn.load(db, turn).unwrap().trust);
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

    #[tokio::test]
    async fn a_goal_of_schema_6_comes_from_the_screen_if_its_turn_had_read_that() {
        let folder = tempfile::tempdir().unwrap();
        let old_rows = r#"
            INSERT INTO tasks VALUES (1, 'a', 1, '', 0, 1), (2, 'b', 1, '', 0, 1);
            INSERT INTO turns (id, request_id, asked_at, message) VALUES (1, 'a', 90000, ''), (2, 'b', 90000, '');
            INSERT INTO turn_messages SELECT id, 1, '', '[{"name":"create_agent_task"}]', NULL FROM turns;
            INSERT INTO turn_messages SELECT id, 2, json_object('id', id, 'goal', 'a'), NULL, 'c' FROM turns;
            INSERT INTO turn_messages VALUES (2, 0, '{"action_authorized":false}', NULL, 'c')"#;
        let work = |db: &Connection| {
            db.execute_batch(old_rows)?;
            migrate(db, Duration::from_secs(60))?;
            ProvenanceTable::Goal.quoting_span(db, &(WallTime(40_000)..WallTime(50_000)))
        };
        assert_eq!(Store::open(folder.path()).unwrap().transact(work).await.unwrap(), [2]);
    }
}
