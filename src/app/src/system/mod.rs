//! Maintains the box itself: backups on any machine, and on the image also the first settings, the factory
//! reset and updates. `docs/updates.md` shows how these work with the scripts in `board/image`.

pub mod backup;
pub mod reset;
pub mod setup;
pub mod update;

use std::path::Path;

use protocol::status::{DataPartition, DataStatus};
use serde_json::Value;

/// Root's folder on the data partition. The service can list it, but cannot read the secrets in it.
pub const SYSTEM_FOLDER: &str = "/data/system";
const DATA_STATE_FILE: &str = "/run/afterimage-data";

/// Returns `None` unless this program runs on the image.
pub fn data_partition() -> Option<DataStatus> {
    let state = serde_json::from_value(Value::from(read_trimmed(Path::new(DATA_STATE_FILE))?)).ok()?;
    let cure = match state {
        DataPartition::Ready => None,
        DataPartition::Repaired => {
            Some("It was damaged. If that happens again, make a backup and replace the card.")
        }
        DataPartition::Remade => Some("It was beyond repair, and is empty now. Restore a backup."),
        DataPartition::Volatile => Some("Nothing is kept when the power goes. Replace the card."),
    };
    Some(DataStatus { state, cure: cure.map(Into::into) })
}

fn read_trimmed(file: &Path) -> Option<String> {
    Some(std::fs::read_to_string(file).ok()?.trim().to_owned())
}
