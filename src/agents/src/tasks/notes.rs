//! Stores what happened to a task between its steps: the user's answers, changes of its goal, and a forget.

use std::collections::BTreeSet;

use base::privacy::Redactor;
use base::store::{list, to_json};
use protocol::{EpisodeNote, NoteKind, TaskId};
use rusqlite::{Connection, Result};

const LATEST_STEP: &str = "(SELECT coalesce(max(id), 0) FROM task_steps WHERE task_id = ?1)";

pub fn add_answer(db: &Connection, task: TaskId, answer: &str) -> Result<()> {
    let insert =
        format!("INSERT INTO task_notes SELECT NULL, id, {LATEST_STEP}, ?2, ?3 FROM tasks WHERE id = ?1");
    db.execute(&insert, (task, NoteKind::Answer, Redactor::text(answer))).map(drop)
}

/// Keeps the stored goal, if `revision` is about to replace it.
pub fn keep_earlier_goal(db: &Connection, task: TaskId, revision: u32) -> Result<()> {
    let insert = format!(
        "INSERT INTO task_notes SELECT NULL, id, {LATEST_STEP}, ?2, goal FROM tasks WHERE id = ?1 AND revision < ?3"
    );
    db.prepare_cached(&insert)?.execute((task, NoteKind::EarlierGoal, revision)).map(drop)
}

/// Deletes the notes of `tasks`, which may quote what they lose. One that is about to lose `steps` says so instead.
pub fn forget(db: &Connection, tasks: &BTreeSet<i64>, steps: &BTreeSet<i64>) -> Result<()> {
    let delete = "DELETE FROM task_notes WHERE task_id IN (SELECT value FROM json_each(?)) AND kind != ?";
    db.execute(delete, (to_json(tasks), NoteKind::Forgotten))?;
    let insert = "INSERT INTO task_notes SELECT DISTINCT NULL, task_id, 0, ?1, '' FROM task_steps
        WHERE id IN (SELECT value FROM json_each(?2)) AND task_id NOT IN (SELECT task_id FROM task_notes WHERE kind = ?1)";
    db.execute(insert, (NoteKind::Forgotten, to_json(steps))).map(drop)
}

/// Returns a task's notes, oldest first.
pub fn of_task(db: &Connection, task: TaskId) -> Result<Vec<EpisodeNote>> {
    let select = "SELECT after_step, kind, text FROM task_notes WHERE task_id = ? ORDER BY id";
    list(db, select, [task], |row| {
        Ok(EpisodeNote { after_step: row.get(0)?, kind: row.get(1)?, text: row.get(2)? })
    })
}
