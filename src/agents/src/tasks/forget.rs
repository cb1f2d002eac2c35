//! Erases a time range from the tasks' episodes. A task's goal is the user's own text, and stays.

use std::collections::BTreeSet;

use base::privacy::ForgetRange;
use protocol::TaskId;
use rusqlite::{Connection, Result};

use super::{TaskError, Tasks, rows};

pub struct ForgottenSteps {
    pub steps: usize,
    /// The results that the tasks had reported, which the conversation may quote.
    pub results: Vec<String>,
}

impl Tasks {
    pub async fn forget(&self, range: &ForgetRange) -> Result<ForgottenSteps, TaskError> {
        // The lock keeps a run from beginning meanwhile.
        let _lock = self.write_lock.lock().await;
        let range = range.clone();
        let running = self.status().running;
        let erase = move |db: &Connection| {
            let steps = steps_within(db, &range)?;
            // A running agent has its context in memory, and would store it again.
            if let Some(running) = running.filter(|_| !steps.is_empty()) {
                return Ok(Err(TaskError::Running(running)));
            }
            let affected = range.affected();
            db.execute("DELETE FROM actions WHERE time >= ? AND time < ?", [affected.start, affected.end])?;
            // The agent's context has no timestamps, and its summary may cover anything, so all of it goes.
            db.execute("DELETE FROM backend_messages WHERE ?", [!steps.is_empty()])?;
            steps.iter().try_for_each(|(step, _)| {
                db.execute("DELETE FROM task_steps WHERE id = ?", [step]).map(drop)
            })?;
            let ids = BTreeSet::from_iter(steps.iter().map(|(_, task)| *task));
            let mut results = Vec::new();
            for &id in &ids {
                let mut task = Vec::from_iter(rows::find(db, id)?);
                results.extend(task.iter_mut().filter_map(|task| task.forget_result()));
                rows::write(db, &task)?;
            }
            Ok(Ok((ids, ForgottenSteps { steps: steps.len(), results })))
        };
        let (ids, forgotten) = self.store.transact(erase).await??;
        self.change(|table| ids.into_iter().for_each(|id| table.forget_result(id)));
        Ok(forgotten)
    }
}

/// A step stored without a time is dated by its task's last action, or else by the Unix epoch.
fn steps_within(db: &Connection, range: &ForgetRange) -> Result<Vec<(i64, TaskId)>> {
    let mut select = db.prepare(
        r#"SELECT id, task_id, coalesce(time, (SELECT max(time) FROM actions WHERE task_id = steps.task_id), 0),
            CASE WHEN result LIKE '%"matches"%' OR result LIKE '%"captured_from"%' THEN result ELSE '' END
        FROM task_steps AS steps LEFT JOIN task_step_times ON step_id = id"#,
    )?;
    let mut rows = select.query([])?;
    let mut steps = Vec::new();
    while let Some(row) = rows.next()? {
        if range.affected().contains(&row.get::<_, i64>(2)?) || range.is_quoted_in(row.get_ref(3)?.as_str()?)
        {
            steps.push((row.get(0)?, TaskId(row.get(1)?)));
        }
    }
    Ok(steps)
}
