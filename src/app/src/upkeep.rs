//! Takes out of the store what may no longer be in it: old tool results, and text that has turned out to be a secret.

use std::sync::Arc;
use std::time::Duration;

use agents::expiry;
use base::privacy::{ForgetMode, Redactor, TextPattern, stored_text};
use base::store::StoreError;
use base::time_phrase::ALL_TIME;
use library::memory;
use protocol::{Event, WallTime};
use tokio::sync::Notify;
use tokio::sync::broadcast::error::RecvError;

use crate::{App, AppError, supervisor};

const DAY: Duration = Duration::from_secs(24 * 3600);
/// A board may learn the time some minutes after it has started, and looking costs one small query.
const EXPIRY_INTERVAL: Duration = Duration::from_secs(60);
/// A backup that is being made, or a full disk, keeps the log from being emptied.
const RETRY_DELAY: Duration = Duration::from_secs(30);
const MAX_ATTEMPTS: u32 = 20;

pub fn start(app: &Arc<App>) {
    supervisor::spawn("the expiry of tool results", app, expire_results);
    supervisor::spawn("the hiding of secrets", app, hide_secrets);
}

async fn expire_results(app: Arc<App>) {
    let changed = Arc::new(Notify::new());
    let notify = Arc::clone(&changed);
    app.settings.subscribe(&["timeline"], move |_| notify.notify_one());
    loop {
        if let Err(error) = app.expire_results().await {
            tracing::warn!("old tool results could not be deleted: {error}");
        }
        let _ = tokio::time::timeout(EXPIRY_INTERVAL, changed.notified()).await;
    }
}

async fn hide_secrets(app: Arc<App>) {
    let mut learned = Redactor::learned_secrets();
    loop {
        match learned.recv().await {
            Ok(secret) => drop(tokio::spawn(hide_with_retries(Arc::clone(&app), secret))),
            Err(RecvError::Lagged(_)) => {}
            Err(RecvError::Closed) => return,
        }
    }
}

async fn hide_with_retries(app: Arc<App>, secret: TextPattern) {
    for attempt in 0..MAX_ATTEMPTS {
        // An attempt that failed may have changed rows, and left their old bytes.
        let hiding = async {
            if app.hide(&secret).await? > 0 || attempt > 0 {
                app.events.publish(Event::Forgotten);
                app.store.scrub().await?;
            }
            Ok::<_, AppError>(app.backups.hide(&secret).await?)
        };
        let Err(error) = hiding.await else { return };
        tracing::warn!("a secret could not yet be taken out of what was stored earlier: {error}");
        tokio::time::sleep(RETRY_DELAY).await;
    }
}

impl App {
    async fn expire_results(&self) -> Result<(), StoreError> {
        let before = WallTime::now() - self.timeline.status().retention_days * DAY;
        self.watches.forget(WallTime::UNIX_EPOCH..before, None, ForgetMode::Delete).await?;
        loop {
            let expired = self.store.transact(move |db| expiry::expire(db, before)).await?;
            if expired.requests.is_empty() && expired.steps == 0 {
                return Ok(());
            }
            self.foreground.expire(expired.requests).await;
        }
    }

    /// Returns the number of places that held the secret.
    async fn hide(&self, secret: &TextPattern) -> Result<usize, StoreError> {
        let pattern = secret.clone();
        let hide =
            move |db: &_| Ok(stored_text::hide_everywhere(db, &pattern)? + memory::hide(db, &pattern)?);
        let rows = self.memory.search.write(hide).await?;
        // Deleting ends every line that is showing, so it is left out where there is nothing to delete.
        if self.timeline.forget_text(secret, &ALL_TIME, ForgetMode::DryRun).await?.is_empty() {
            return Ok(rows);
        }
        Ok(rows + self.timeline.forget_text(secret, &ALL_TIME, ForgetMode::Delete).await?.len())
    }
}
