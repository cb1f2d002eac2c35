//! Sets the volume of the box's own speaker, and stores it so that it survives a restart.

use std::sync::Arc;

use base::store::{Store, StoreError};
use devices::audio::SoundCard;
use rusqlite::OptionalExtension;
use tokio::sync::Mutex;

pub struct Volume {
    percent: Mutex<u8>,
    card: Arc<SoundCard>,
    store: Store,
}

impl Volume {
    pub async fn load(card: Arc<SoundCard>, store: Store) -> Result<Self, StoreError> {
        let select = "SELECT value FROM levels WHERE name = 'volume'";
        let percent =
            store.transact(|db| db.query_row(select, [], |row| row.get(0)).optional()).await?.unwrap_or(100);
        card.speaker.set_volume(percent);
        Ok(Self { percent: percent.into(), card, store })
    }

    pub async fn percent(&self) -> u8 {
        *self.percent.lock().await
    }

    pub async fn set(&self, percent: u8) -> Result<(), StoreError> {
        let mut current = self.percent.lock().await;
        self.store
            .transact(move |db| db.execute("REPLACE INTO levels VALUES ('volume', ?)", [percent]))
            .await?;
        *current = percent;
        self.card.speaker.set_volume(percent);
        Ok(())
    }
}
