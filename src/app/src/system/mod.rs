//! Maintains the box itself: backups on any machine, and on the image also the first settings, the factory
//! reset and updates. `docs/updates.md` shows how these work with the scripts in `board/image`.

pub mod backup;
pub mod reset;
pub mod setup;
pub mod update;

use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// Root's folder on the data partition. The service can list it, but cannot read the secrets in it.
pub const SYSTEM_FOLDER: &str = "/data/system";
const DATA_STATE_FILE: &str = "/run/afterimage-data";

/// The state in which `board/image/mount-data` found the data partition at this boot.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum DataPartition {
    Ready,
    Repaired,
    Remade,
    /// The partition could not be mounted, so the data is in RAM.
    Volatile,
}

#[derive(Serialize)]
pub struct DataStatus {
    state: DataPartition,
    #[serde(skip_serializing_if = "Option::is_none")]
    cure: Option<&'static str>,
}

impl DataPartition {
    /// Returns `None` unless this program runs on the image.
    pub fn current() -> Option<Self> {
        serde_json::from_value(Value::from(read_trimmed(Path::new(DATA_STATE_FILE))?)).ok()
    }

    pub fn status(self) -> DataStatus {
        let fix = match self {
            Self::Ready => None,
            Self::Repaired => {
                Some("It was damaged. If that happens again, make a backup and replace the card.")
            }
            Self::Remade => Some("It was beyond repair, and is empty now. Restore a backup."),
            Self::Volatile => Some("Nothing is kept when the power goes. Replace the card."),
        };
        DataStatus { state: self, cure: fix }
    }
}

fn read_trimmed(file: &Path) -> Option<String> {
    Some(std::fs::read_to_string(file).ok()?.trim().to_owned())
}
