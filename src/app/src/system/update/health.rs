//! Decides whether the running slot may be marked good.
//!
//! Only what a release can break counts. A missing signal, speaker or model host has an outside cause, and a
//! rollback would not fix it.

use base::config::Config;
use devices::video::FaultKind;
use ocr::{self, Ocr};
use serde_json::Value;

use super::status::{UpdateRecord, is_on_trial};
use crate::system::DataPartition;

/// `status` is the running service's. A slot on trial is checked more strictly, as it can still roll back.
pub async fn check(status: &Value, config: &Config) -> Result<(), String> {
    if status["store"]["state"] == "failed" {
        let error = status["store"]["error"].as_str().unwrap_or_default();
        return Err(format!("the database failed: {error}"));
    }
    if !is_on_trial() {
        return Ok(());
    }
    if DataPartition::current().is_none_or(|data| data == DataPartition::Volatile) {
        return Err("the data partition is not mounted".into());
    }
    if status["screens"].as_array().into_iter().flatten().any(|it| it["state"] == FaultKind::NoEncoder.name())
    {
        return Err("no video encoder works".into());
    }
    // Without a network, nobody could send the update that fixes it.
    if UpdateRecord::latest().is_some_and(|record| record.had_network) && !has_network() {
        return Err("the network did not come back".into());
    }
    // The service loads OCR only when it first needs it.
    ocr::check_language_data(&config.ocr.languages).map_err(|error| error.to_string())?;
    let ocr = Ocr::start(&config.ocr.languages).map_err(|error| error.to_string())?;
    ocr.read(picture::text_card("Healthy").to_grey()).await.map(drop).map_err(|error| error.to_string())
}

/// Returns whether there is an IPv4 route through a gateway, which takes a working link and DHCP.
pub(super) fn has_network() -> bool {
    let routes = std::fs::read_to_string("/proc/net/route").unwrap_or_default();
    routes.lines().skip(1).any(|route| route.split_whitespace().nth(2).is_some_and(|via| via != "00000000"))
}
