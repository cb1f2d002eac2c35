//! The log of all input that was sent to the computer.

use base::clock::Timestamp;
use base::events::EventBus;
use base::privacy::Redactor;
use base::store::{Store, StoreError, list};
use protocol::{ActionRecord, Event, TaskId, WallTime};
use rusqlite::Row;

const MAX_STORED: i64 = 10_000;
const MAX_LISTED: i64 = 200;

pub struct ActionLog {
    pub store: Store,
    pub events: EventBus,
}

impl ActionLog {
    pub(super) async fn record(
        &self,
        task_id: Option<TaskId>,
        description: String,
    ) -> Result<(), StoreError> {
        let at = Timestamp::now().seconds();
        let time = WallTime::now();
        let description = Redactor::text(&description);
        let row = (at, time, task_id, description.clone());
        self.store
            .transact(|db| {
                db.execute("INSERT INTO actions VALUES (NULL, ?, ?, ?, ?)", row)?;
                db.execute("DELETE FROM actions WHERE id <= last_insert_rowid() - ?", [MAX_STORED])
            })
            .await?;
        self.events.publish(Event::Action(ActionRecord { at, time, task_id, description }));
        Ok(())
    }

    /// Returns the latest actions, newest first.
    pub async fn latest(&self) -> Result<Vec<ActionRecord>, StoreError> {
        let select = "SELECT at, time, task_id, description FROM actions ORDER BY id DESC LIMIT ?";
        let read = |row: &Row<'_>| {
            let (at, time, task_id, description) = row.try_into()?;
            Ok(ActionRecord { at, time, task_id, description })
        };
        self.store.transact(move |db| list(db, select, [MAX_LISTED], read)).await
    }
}
