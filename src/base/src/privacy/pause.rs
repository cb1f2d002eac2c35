//! The privacy pause: while it is engaged, nothing is captured. It survives a restart.

use std::sync::Arc;

use parking_lot::Mutex;
use protocol::Event;
use tokio_util::sync::CancellationToken;

use crate::events::EventBus;
use crate::store::{Store, StoreError, pause_switch};

/// A stretch of capture. The next pause cancels its token for good, so the holder learns of a pause even if
/// capture has since resumed.
#[derive(Debug, Clone, Default)]
pub struct CaptureEpoch(CancellationToken);

impl CaptureEpoch {
    /// Returns an epoch that ends with this one, and that can also be ended sooner.
    pub fn child(&self) -> Self {
        Self(self.0.child_token())
    }
}

impl std::ops::Deref for CaptureEpoch {
    type Target = CancellationToken;

    fn deref(&self) -> &CancellationToken {
        &self.0
    }
}

#[derive(Clone)]
pub struct PrivacyPause(Arc<Inner>);

struct Inner {
    /// The current capture epoch, which stays cancelled during a pause.
    epoch: Mutex<CaptureEpoch>,
    /// Serialises changes, so that the stored state and the state in force change in the same order.
    change_lock: tokio::sync::Mutex<()>,
    store: Store,
    events: EventBus,
}

impl PrivacyPause {
    pub async fn load(store: Store, events: EventBus) -> Result<Self, StoreError> {
        let epoch = CaptureEpoch::default();
        if store.transact(pause_switch::is_set).await? {
            epoch.cancel();
        }
        Ok(Self(Arc::new(Inner {
            epoch: Mutex::new(epoch),
            change_lock: tokio::sync::Mutex::default(),
            store,
            events,
        })))
    }

    /// Returns the current capture epoch, or `None` while paused.
    pub fn epoch(&self) -> Option<CaptureEpoch> {
        let epoch = self.0.epoch.lock();
        (!epoch.is_cancelled()).then(|| epoch.child())
    }

    pub fn is_paused(&self) -> bool {
        self.0.epoch.lock().is_cancelled()
    }

    /// Stops capture, then calls `wipe`. Both happen even if the pause cannot be stored.
    pub async fn engage(&self, wipe: impl FnOnce()) -> Result<(), StoreError> {
        let _guard = self.0.change_lock.lock().await;
        if !self.is_paused() {
            self.0.epoch.lock().cancel();
            wipe();
            self.announce();
        }
        self.0.store.transact(|db| pause_switch::set(db, true)).await
    }

    pub async fn release(&self) -> Result<(), StoreError> {
        let _guard = self.0.change_lock.lock().await;
        if self.is_paused() {
            self.0.store.transact(|db| pause_switch::set(db, false)).await?;
            *self.0.epoch.lock() = CaptureEpoch::default();
            self.announce();
        }
        Ok(())
    }

    fn announce(&self) {
        let paused = self.is_paused();
        tracing::info!(paused, "privacy pause");
        self.0.events.publish(Event::Privacy { paused });
    }
}
