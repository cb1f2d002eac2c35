//! Stores a task's episode: each tool call, its result, and images of the screen around an action.

use base::clock::Timestamp;
use base::evidence::Provenance;
use base::privacy::Redactor;
use base::store::provenance::ProvenanceTable;
use base::store::{Store, StoreError, from_json, list, to_json};
use picture::{EncodedImage, ImageFormat};
use protocol::{EpisodeNote, RecordedStep, TaskId};
use rusqlite::{OptionalExtension, params};
use serde::Deserialize;
use serde_json::Value;
use utoipa::ToSchema;

use super::notes;

/// Older steps are kept without their images. This many steps take some tens of megabytes.
const MAX_STEPS_WITH_IMAGES: i64 = 200;

pub struct TaskStep {
    pub at: Timestamp,
    pub tool: String,
    pub arguments: Value,
    pub result: Value,
    pub provenance: Provenance,
    /// JPEG images of the screen before and after an action.
    pub images: Option<[EncodedImage; 2]>,
}

#[derive(Debug, Clone, Copy, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum StepPhase {
    Before,
    After,
}

#[derive(Clone)]
pub struct Episodes(pub Store);

impl Episodes {
    pub async fn record(&self, task: TaskId, step: TaskStep) -> Result<(), StoreError> {
        let TaskStep { at, tool, arguments, result, provenance, images } = step;
        self.0
            .transact(move |db| {
                let [arguments, result] = [arguments, result].map(|json| to_json(&json));
                let redacted = [&arguments, &result].map(|json| Redactor::serialised(json));
                // A card number or a secret cannot be hidden in an image.
                let images = images.filter(|_| redacted[0] == arguments && redacted[1] == result);
                let [arguments, result] = redacted;
                let [before, after] =
                    [0, 1].map(|side| images.as_ref().map(|images| &images[side].bytes[..]));
                let row = params![task, at.seconds(), tool, arguments, result, before, after];
                db.execute("INSERT INTO task_steps VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)", row)?;
                let id = db.last_insert_rowid();
                db.execute("REPLACE INTO task_step_times VALUES (?, ?)", (id, at.wall_time()))?;
                ProvenanceTable::TaskStep.record(db, id, &provenance)?;
                let prune = "UPDATE task_steps SET before = NULL, after = NULL WHERE id = ?";
                db.execute(prune, [id - MAX_STEPS_WITH_IMAGES]).map(drop)
            })
            .await
    }

    pub async fn steps(&self, task: TaskId) -> Result<Vec<RecordedStep>, StoreError> {
        let select = "SELECT id, at, tool, arguments, result, before NOTNULL FROM task_steps WHERE task_id = ? ORDER BY id";
        let read = |row: &rusqlite::Row<'_>| {
            Ok(RecordedStep {
                id: row.get(0)?,
                at: row.get(1)?,
                tool: row.get(2)?,
                arguments: from_json(row, 3)?,
                result: from_json(row, 4)?,
                has_images: row.get(5)?,
            })
        };
        self.0.transact(move |db| list(db, select, [task], read)).await
    }

    pub async fn notes(&self, task: TaskId) -> Result<Vec<EpisodeNote>, StoreError> {
        self.0.transact(move |db| notes::of_task(db, task)).await
    }

    pub async fn image(
        &self,
        task: TaskId,
        step: i64,
        side: StepPhase,
    ) -> Result<Option<EncodedImage>, StoreError> {
        let select = "SELECT before, after FROM task_steps WHERE task_id = ? AND id = ?";
        let read = move |row: &rusqlite::Row<'_>| row.get::<_, Option<Vec<u8>>>(side as usize);
        let bytes = self.0.transact(move |db| db.query_row(select, (task, step), read).optional()).await?;
        Ok(bytes.flatten().map(|bytes| EncodedImage { format: ImageFormat::Jpeg, bytes: bytes.into() }))
    }
}
