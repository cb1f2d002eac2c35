//! Erases a time range from the tasks' episodes. A task's goal is the user's own text, and stays.

use std::collections::BTreeSet;

use base::privacy::ForgetRange;
use protocol::TaskId;
use rusqlite::{Connection, Result};

use super::{TaskError, Tasks, rows};

pub struct ForgottenSteps {
    pub steps: usize,
    /// The tasks that lost steps. The conversation may quote their reports.
    pub tasks: Vec<TaskId>,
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
            for &id in &ids {
                let mut task = Vec::from_iter(rows::find(db, id)?);
                task.iter_mut().for_each(|task| task.forget_result());
                rows::write(db, &task)?;
            }
            Ok(Ok(ForgottenSteps { steps: steps.len(), tasks: ids.into_iter().collect() }))
        };
        let forgotten = self.store.transact(erase).await??;
        self.change(|table| forgotten.tasks.iter().for_each(|&id| table.forget_result(id)));
        Ok(forgotten)
    }
}

/// Returns the steps that were taken while the ring held the range, or whose result quotes it.
fn steps_within(db: &Connection, range: &ForgetRange) -> Result<Vec<(i64, TaskId)>> {
    let select = "SELECT id, task_id FROM task_steps JOIN task_step_times ON step_id = id
        WHERE time >= ?1 AND time < ?3 OR id IN (SELECT owner FROM step_provenance WHERE ended >= ?1 AND began < ?2)";
    let parameters = (range.span.start, range.span.end, range.affected().end);
    db.prepare(select)?.query_map(parameters, |row| row.try_into())?.collect()
}
