//! Takes the screen's text out of old tool results. Questions, answers, goals and calls stay.

use base::privacy::EXPIRED;
use base::store::{list, to_json};
use protocol::{RequestId, SimpleResult, WallTime};
use rusqlite::{Connection, Result};

/// One transaction expires this many turns, and as many steps.
const BATCH_SIZE: i64 = 200;

/// What one batch has expired.
pub struct Expired {
    pub requests: Vec<RequestId>,
    pub steps: usize,
}

/// Returns what stands in place of a result.
pub(crate) fn placeholder() -> String {
    to_json(&SimpleResult::Expired(EXPIRED))
}

/// Expires one batch of what was stored before `before`. It writes nothing if there is none.
pub fn expire(db: &Connection, before: WallTime) -> Result<Expired> {
    Ok(Expired { requests: expire_turns(db, before)?, steps: expire_steps(db, before)? })
}

fn expire_turns(db: &Connection, before: WallTime) -> Result<Vec<RequestId>> {
    let due = "SELECT id, request_id FROM expiring_turns CROSS JOIN turns ON id = owner
        WHERE coalesce(upgraded_at, asked_at) < ? LIMIT ?";
    let due: Vec<(i64, RequestId)> = list(db, due, (before, BATCH_SIZE), |row| row.try_into())?;
    for (turn, _) in &due {
        db.execute(
            "UPDATE turn_messages SET content = ? WHERE turn_id = ? AND call_id NOTNULL",
            (placeholder(), turn),
        )?;
        db.execute("UPDATE turns SET evidence = '[]' WHERE id = ?", [turn])?;
        db.execute("DELETE FROM expiring_turns WHERE owner = ?", [turn])?;
    }
    Ok(due.into_iter().map(|(_, request)| request).collect())
}

fn expire_steps(db: &Connection, before: WallTime) -> Result<usize> {
    let due = "SELECT step_id, max(time, coalesce((SELECT max(ended) FROM step_provenance p WHERE p.owner = step_id), 0))
        FROM expiring_steps CROSS JOIN task_step_times ON step_id = owner WHERE coalesce(upgraded_at, time) < ? LIMIT ?";
    let due: Vec<(i64, WallTime)> = list(db, due, (before, BATCH_SIZE), |row| row.try_into())?;
    for (step, _) in &due {
        db.execute(
            "UPDATE task_steps SET result = ?, before = NULL, after = NULL WHERE id = ?",
            (placeholder(), step),
        )?;
        db.execute("DELETE FROM expiring_steps WHERE owner = ?", [step])?;
    }
    due.iter().map(|(_, seen)| *seen).max().map_or(Ok(()), |seen| expire_context(db, seen))?;
    Ok(due.len())
}

/// The agent's context has a copy of each step's result, or a summary of them as its first message.
fn expire_context(db: &Connection, seen_until: WallTime) -> Result<()> {
    let expire =
        "UPDATE backend_messages SET content = ?1 WHERE (call_id NOTNULL OR position = 0) AND content != ?1
        AND position IN (SELECT owner FROM backend_provenance WHERE trust = 'screen'
            GROUP BY owner HAVING coalesce(min(began), 0) <= ?2)";
    db.execute(expire, (placeholder(), seen_until)).map(drop)
}
