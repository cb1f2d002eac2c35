//! `afterimage restart`.

use std::time::Duration;

use anyhow::{Result, anyhow};

use super::arguments::Common;
use super::client::Client;
use super::terminal::{print, print_json, spinner};

const RESTART_TIMEOUT: Duration = Duration::from_secs(180);
const POLL_INTERVAL: Duration = Duration::from_millis(250);

pub async fn run(common: &Common) -> Result<()> {
    let client = Client::find(common)?;
    let reply = client.json(client.post("api/restart")).await?;
    wait_for_restart(common).await?;
    if common.json { print_json(&reply) } else { print("Restarted.\n") }
}

/// The service closes its port as it replies, so whoever answers next has started anew.
pub async fn wait_for_restart(common: &Common) -> Result<()> {
    let _waiting = spinner("Restarting");
    let back = async {
        tokio::time::sleep(POLL_INTERVAL).await;
        while ping(common).await.is_err() {
            tokio::time::sleep(POLL_INTERVAL).await;
        }
    };
    let late = |_| anyhow!("the service has not come back at this address; see its log");
    tokio::time::timeout(RESTART_TIMEOUT, back).await.map_err(late)
}

/// Finds it anew, since it may come back on another port.
async fn ping(common: &Common) -> Result<()> {
    let client = Client::find(common)?;
    client.send(client.get("health")).await.map(drop)
}
