//! `afterimage doctor` checks this machine's devices and hosts.

use std::time::Duration;

use anyhow::{Result, ensure};
use app::doctor;
use app::doctor::{Check, CheckVerdict};
use protocol::status::Status;
use serde_json::json;

use super::client::Client;
use super::common::{Common, Overrides};
use super::terminal::{print, print_json, spinner};

const STATUS_TIMEOUT: Duration = Duration::from_secs(5);

pub async fn run(common: &Common, overrides: Overrides) -> Result<()> {
    let waiting = spinner("Checking");
    let mut service = local_status(common).await;
    if let Some(status) = service.as_mut().filter(|_| overrides.source.is_some()) {
        status.screens.clear();
    }
    let checks = match common.load_config(overrides) {
        Ok(config) => doctor::check_all(&config, service.as_ref()).await,
        Err(error) => vec![Check::failed("configuration", error, "Correct it, and run this again.")],
    };
    drop(waiting);
    if common.json {
        print_json(&json!({"checks": checks}))?;
    } else {
        print(&checks.iter().map(describe).collect::<String>())?;
    }
    let failed = checks.iter().filter(|check| check.verdict == CheckVerdict::Failed).count();
    ensure!(failed == 0, "{failed} of {} checks failed", checks.len());
    Ok(())
}

/// The checks are about this machine, so a service at another URL is ignored.
async fn local_status(common: &Common) -> Option<Status> {
    let client = Client::find(common).ok().filter(|client| common.url.is_none() && client.is_local())?;
    client.fetch(client.get("api/status").timeout(STATUS_TIMEOUT)).await.ok()
}

fn describe(Check { part, verdict, finding, cure }: &Check) -> String {
    let mark = match verdict {
        CheckVerdict::Ok => "ok",
        CheckVerdict::Warning => "warn",
        CheckVerdict::Failed => "FAIL",
    };
    let fix = cure.as_ref().map(|fix| format!("{:<23} {fix}\n", "")).unwrap_or_default();
    format!("{mark:<5} {part:<17} {finding}\n{fix}")
}
