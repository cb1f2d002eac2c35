//! Says how `board/image/mount-data` found the image's data partition at this boot.

use protocol::status::{DataPartition, DataStatus};
use serde_json::Value;

const STATE_FILE: &str = "/run/afterimage-data";

/// Returns `None` unless this program runs on the image.
pub fn status() -> Option<DataStatus> {
    let state = serde_json::from_value(Value::from(std::fs::read_to_string(STATE_FILE).ok()?.trim())).ok()?;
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
