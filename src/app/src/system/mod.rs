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
    Some(describe(state))
}

pub(crate) fn describe(state: DataPartition) -> DataStatus {
    let fault = match state {
        DataPartition::Ready => None,
        DataPartition::Repaired => Some((
            "the data partition was damaged, and has been repaired",
            "If that happens again, make a backup and replace the card.",
        )),
        DataPartition::Remade => Some((
            "the data partition was blank, and has been formatted",
            "If this box had data, restore a backup.",
        )),
        DataPartition::Volatile => Some((
            "the data partition cannot be mounted, so the box runs from RAM and keeps nothing when it restarts",
            "It has not been erased: to rescue its files, copy the card on another computer. Then hold the \
             button while you switch on, for a factory reset, or replace the card.",
        )),
    };
    let (error, cure) = fault.map(|(error, cure)| (error.into(), cure.into())).unzip();
    DataStatus { state, error, cure }
}

fn read_trimmed(file: &Path) -> Option<String> {
    Some(std::fs::read_to_string(file).ok()?.trim().to_owned())
}
