//! Decides whether the running slot may be marked good.
//!
//! Only what a release can break counts. A missing signal, speaker or model host has an outside cause, and a
//! rollback would not fix it.

use base::config::Config;
use protocol::status::{DataPartition, ScreenState, Status, StoreState};

use super::status::{UpdateRecord, is_on_trial};
use crate::{data_partition, doctor};

#[derive(Debug, thiserror::Error)]
pub enum HealthError {
    #[error("the database failed: {0}")]
    Database(String),
    #[error("the data partition is not mounted")]
    NoDataPartition,
    #[error("no video encoder works")]
    NoEncoder,
    #[error("the network did not come back")]
    NoNetwork,
    #[error("{0}")]
    Ocr(String),
}

/// `status` is the running service's. A slot on trial is checked more strictly, as it can still roll back.
pub async fn check(status: &Status, config: &Config) -> Result<(), HealthError> {
    if status.parts.store.state == StoreState::Failed {
        return Err(HealthError::Database(status.parts.store.error.clone().unwrap_or_default()));
    }
    if !is_on_trial() {
        return Ok(());
    }
    if data_partition::status().is_none_or(|data| data.state == DataPartition::Volatile) {
        return Err(HealthError::NoDataPartition);
    }
    if status.screens.iter().any(|screen| screen.state == ScreenState::NoEncoder) {
        return Err(HealthError::NoEncoder);
    }
    // Without a network, nobody could send the update that fixes it.
    if UpdateRecord::latest().is_some_and(|record| record.had_network) && !has_network() {
        return Err(HealthError::NoNetwork);
    }
    // The service loads OCR only when it first needs it.
    doctor::read_test_card(&config.ocr).await.map(drop).map_err(|check| HealthError::Ocr(check.finding))
}

/// Returns whether there is an IPv4 route through a gateway, which takes a working link and DHCP.
pub(super) fn has_network() -> bool {
    let routes = std::fs::read_to_string("/proc/net/route").unwrap_or_default();
    routes.lines().skip(1).any(|route| route.split_whitespace().nth(2).is_some_and(|via| via != "00000000"))
}
