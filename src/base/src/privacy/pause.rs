//! The privacy pause: while it is engaged, nothing is captured. It survives a restart.

use std::sync::Arc;

use parking_lot::Mutex;
use protocol::Event;
use tokio_util::sync::CancellationToken;

use crate::events::Events;
use crate::store::{Store, StoreError};

#[derive(Clone)]
pub struct Pause(Arc<Switch>);

struct Switch {
    /// Cancelled while paused.
    period: Mutex<CancellationToken>,
    /// Keeps what is stored in the same order as what is in force.
    changing: tokio::sync::Mutex<()>,
    store: Store,
    events: Events,
}

impl Pause {
    pub async fn load(store: Store, events: Events) -> Result<Self, StoreError> {
        let period = CancellationToken::new();
        if store.transact(|db| db.prepare("SELECT 1 FROM switches WHERE name = 'paused'")?.exists([])).await?
        {
            period.cancel();
        }
        Ok(Self(Arc::new(Switch {
            period: Mutex::new(period),
            changing: tokio::sync::Mutex::default(),
            store,
            events,
        })))
    }

    /// The present stretch of capture, or `None` while paused. The next pause cancels it for good,
    /// so whoever holds it learns of a pause even if capture has since resumed.
    pub fn period(&self) -> Option<CancellationToken> {
        let period = self.0.period.lock();
        (!period.is_cancelled()).then(|| period.child_token())
    }

    pub fn is_engaged(&self) -> bool {
        self.0.period.lock().is_cancelled()
    }

    /// Stops capture, then calls `wipe`. Both hold even if the pause cannot be stored.
    pub async fn engage(&self, wipe: impl FnOnce()) -> Result<(), StoreError> {
        let _changing = self.0.changing.lock().await;
        if !self.is_engaged() {
            self.0.period.lock().cancel();
            wipe();
            self.announce();
        }
        self.0
            .store
            .transact(|db| db.execute("INSERT OR IGNORE INTO switches VALUES ('paused')", []).map(drop))
            .await
    }

    pub async fn release(&self) -> Result<(), StoreError> {
        let _changing = self.0.changing.lock().await;
        if self.is_engaged() {
            self.0.store.transact(|db| db.execute("DELETE FROM switches WHERE name = 'paused'", [])).await?;
            *self.0.period.lock() = CancellationToken::new();
            self.announce();
        }
        Ok(())
    }

    fn announce(&self) {
        let paused = self.is_engaged();
        tracing::info!(paused, "privacy pause");
        self.0.events.publish(Event::Privacy { paused });
    }
}
