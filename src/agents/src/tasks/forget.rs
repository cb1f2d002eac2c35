//! Forgets a span, a text or a task. It passes through the task manager, since no run may begin meanwhile.

use base::privacy::ForgetMode;
use models::search::transact_removal;
use protocol::TaskId;
use rusqlite::{Connection, Result};

use super::state::TaskTable;
use super::task::Task;
use super::{TaskError, Tasks, notes, rows};
use crate::traces::{Forgettable, Traces};

impl Tasks {
    /// Deletes every trace of `what` that the agents have stored, in one transaction.
    pub async fn forget(&self, what: Forgettable, mode: ForgetMode) -> Result<Traces, TaskError> {
        let _lock = self.write_lock.lock().await;
        let running = self.status().running;
        let deleted = if let Forgettable::Task(id) = what { Some(id) } else { None };
        let erase = move |db: &Connection, room| {
            if let Some(id) = deleted
                && !rows::exists(db, id)?
            {
                return Ok(Err(TaskError::Unknown(id)));
            }
            let traces = Traces::find(db, &what)?;
            match running {
                _ if mode == ForgetMode::DryRun => {}
                // A running agent has its context in memory, and would store it again.
                Some(id) if traces.is_in_context || traces.tasks.contains(&id.0) => {
                    return Ok(Err(TaskError::Running(id)));
                }
                _ => {
                    notes::forget(db, &traces.tasks, &traces.steps)?;
                    traces.delete(db, room)?;
                    erase_rows(db, &traces)?;
                    deleted.map_or(Ok(()), |id| rows::delete(db, id))?;
                }
            }
            Ok(Ok(traces))
        };
        let traces = transact_removal(&self.store, erase).await??;
        if mode == ForgetMode::Delete {
            self.change(|table| erase_in_memory(table, &traces));
            self.change(|table| deleted.into_iter().for_each(|id| table.remove(id)));
        }
        Ok(traces)
    }
}

fn erase_rows(db: &Connection, traces: &Traces) -> Result<()> {
    traces.tasks.iter().try_for_each(|id| {
        let Some(mut task) = rows::find(db, TaskId(*id))? else { return Ok(()) };
        if traces.goals.contains(id) {
            task.forget_goal()
        } else {
            task.forget_result()
        }
        rows::write(db, &[task])
    })
}

fn erase_in_memory(table: &mut TaskTable, traces: &Traces) {
    for id in &traces.tasks {
        let erase = if traces.goals.contains(id) { Task::forget_goal } else { Task::forget_result };
        table.erase(TaskId(*id), erase);
    }
}
