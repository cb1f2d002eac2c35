//! `afterimage restart` restarts the service and waits for it.

use std::time::Duration;

use anyhow::{Result, anyhow};

use super::client::Client;
use super::common::Common;
use super::terminal::spinner;

const RESTART_TIMEOUT: Duration = Duration::from_secs(180);
const POLL_INTERVAL: Duration = Duration::from_millis(250);

pub async fn run(common: &Common) -> Result<()> {
    let client = Client::find(common)?;
    let reply = client.json(client.post("api/restart")).await?;
    wait_for_restart(common).await?;
    client.report(&reply, "Restarted.\n")
}

/// The service closes its port as it replies, so the next answer comes from the restarted service.
pub async fn wait_for_restart(common: &Common) -> Result<()> {
    let _waiting = spinner("Restarting");
    let poll = async {
        tokio::time::sleep(POLL_INTERVAL).await;
        while ping(common).await.is_err() {
            tokio::time::sleep(POLL_INTERVAL).await;
        }
    };
    let timed_out = |_| anyhow!("the service has not come back at this address; see its log");
    tokio::time::timeout(RESTART_TIMEOUT, poll).await.map_err(timed_out)
}

/// Finds the service again each time, because it may come back on another port.
async fn ping(common: &Common) -> Result<()> {
    let client = Client::find(common)?;
    client.send(client.get("health")).await.map(drop)
}
