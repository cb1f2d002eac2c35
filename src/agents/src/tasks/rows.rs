//! Reads and writes the `tasks` table of the database.

use base::privacy::Redactor;
use base::store::{from_json, list, to_json};
use protocol::TaskId;
use rusqlite::{Connection, Result, Row, params};
use serde_json::json;

use super::notes;
use super::task::{Consent, NotifyState, Task};

const SELECT_TASKS: &str = "SELECT id, goal, revision, phase, has_news FROM tasks";
const MAX_LISTED: i64 = 200;

/// Only the task in memory has its goal's card numbers and secrets, so after a restart its agent must ask for them.
pub fn write(db: &Connection, tasks: &[Task]) -> Result<()> {
    let upsert = "INSERT INTO tasks VALUES (?1, ?2, ?3, ?4, ?5, ?6)
         ON CONFLICT DO UPDATE SET goal = ?2, revision = ?3, phase = ?4, has_news = ?5, has_ended = ?6";
    tasks.iter().try_for_each(|task @ Task { id, goal, revision, phase, notify, .. }| {
        notes::keep_earlier_goal(db, *id, *revision)?;
        let mut phase = json!(phase);
        Redactor::json(&mut phase);
        db.execute(
            upsert,
            params![id, Redactor::text(goal), revision, to_json(&phase), notify.is_some(), task.has_ended()],
        )
        .map(drop)
    })
}

/// Returns the outstanding tasks, and the highest id that was ever assigned.
pub fn outstanding(db: &Connection) -> Result<(Vec<Task>, TaskId)> {
    let last = "SELECT coalesce(max(id), 0) FROM
        (SELECT max(id) AS id FROM tasks UNION SELECT value FROM levels WHERE name = 'deleted_task')";
    let last = db.query_row(last, [], |row| row.get(0))?;
    Ok((select(db, "WHERE has_news OR NOT has_ended", [])?, TaskId(last)))
}

/// Returns the latest tasks, newest first.
pub fn latest(db: &Connection) -> Result<Vec<Task>> {
    select(db, "ORDER BY id DESC LIMIT ?", [MAX_LISTED])
}

pub fn find(db: &Connection, id: TaskId) -> Result<Option<Task>> {
    Ok(select(db, "WHERE id = ?", [id])?.pop())
}

pub fn exists(db: &Connection, id: TaskId) -> Result<bool> {
    db.prepare("SELECT 1 FROM tasks WHERE id = ?")?.exists([id])
}

/// The id is never used again, because a model or a recording may still hold it.
pub fn delete(db: &Connection, id: TaskId) -> Result<()> {
    let keep_id =
        "INSERT INTO levels VALUES ('deleted_task', ?1) ON CONFLICT DO UPDATE SET value = max(value, ?1)";
    db.execute(keep_id, [id])?;
    db.execute("DELETE FROM tasks WHERE id = ?", [id]).map(drop)
}

fn select(db: &Connection, clause: &str, parameters: impl rusqlite::Params) -> Result<Vec<Task>> {
    list(db, &format!("{SELECT_TASKS} {clause}"), parameters, read)
}

fn read(row: &Row<'_>) -> Result<Task> {
    Ok(Task {
        id: TaskId(row.get(0)?),
        goal: row.get(1)?,
        revision: row.get(2)?,
        phase: from_json(row, 3)?,
        notify: row.get::<_, bool>(4)?.then_some(NotifyState::Queued),
        consent: Consent::Unasked,
        is_allowed_once: false,
    })
}
