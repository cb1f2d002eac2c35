//! The log of all input that was sent to the computer.

use std::time::Duration;

use base::clock::{Timestamp, format_unix_millis};
use base::events::EventBus;
use base::store::{Store, StoreError};
use protocol::{ActionRecord, Event, Seconds, TaskId};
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
        let at = Timestamp::now();
        let time = jiff::Timestamp::now().as_millisecond();
        let row = (at.milliseconds(), time, task_id.map(|id| id.0), description.clone());
        self.store
            .transact(|db| {
                db.execute("INSERT INTO actions VALUES (NULL, ?, ?, ?, ?)", row)?;
                db.execute("DELETE FROM actions WHERE id <= last_insert_rowid() - ?", [MAX_STORED])
            })
            .await?;
        self.events.publish(Event::Action(ActionRecord {
            at: at.seconds(),
            time: format_unix_millis(time),
            task_id,
            description,
        }));
        Ok(())
    }

    /// Returns the latest actions, newest first.
    pub async fn latest(&self) -> Result<Vec<ActionRecord>, StoreError> {
        let select = "SELECT at, time, task_id, description FROM actions ORDER BY id DESC LIMIT ?";
        let read = |row: &Row<'_>| {
            Ok(ActionRecord {
                at: Seconds(Duration::from_millis(row.get::<_, i64>(0)?.unsigned_abs())),
                time: format_unix_millis(row.get(1)?),
                task_id: row.get::<_, Option<_>>(2)?.map(TaskId),
                description: row.get(3)?,
            })
        };
        self.store.transact(move |db| db.prepare(select)?.query_map([MAX_LISTED], read)?.collect()).await
    }
}
