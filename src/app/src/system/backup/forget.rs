//! Carries a forget, or a secret that has just been learned, to the databases that are set aside.

use std::fs::File;
use std::io;
use std::path::Path;

use base::privacy::{TextPattern, stored_text};
use base::store::{Quarantine, Store, StoreError, inspect_database};
use library::memory;
use protocol::WallTime;
use tokio::runtime::Handle;

use super::{BackupError, Backups, replaced};

/// The databases that hold something which is to be forgotten. Each goes whole.
#[derive(Default)]
pub struct SetAside {
    pub replaced: Vec<u32>,
    pub damaged: Vec<Quarantine>,
}

impl Backups {
    /// Finds those that may hold something from `start` or later, and `text` if that is given.
    pub async fn find_set_aside(
        &self,
        start: WallTime,
        text: Option<TextPattern>,
    ) -> Result<SetAside, BackupError> {
        self.in_data_dir(move |data_dir| {
            let mut found = SetAside::default();
            for record in replaced::records(data_dir)?.iter().filter(|record| start <= record.time) {
                let folder = replaced::folder(data_dir, record.id);
                if text.as_ref().is_none_or(|text| holds(&folder, text).unwrap_or(true)) {
                    found.replaced.push(record.id);
                }
            }
            for quarantine in Quarantine::all(data_dir) {
                if start <= quarantine.last_written()?
                    && text.as_ref().map_or(Ok(true), |text| may_hold(&quarantine, text))?
                {
                    found.damaged.push(quarantine);
                }
            }
            Ok(found)
        })
        .await
    }

    pub async fn forget(&self, SetAside { replaced, damaged }: SetAside) -> Result<(), BackupError> {
        self.in_data_dir(move |_| damaged.iter().try_for_each(Quarantine::forget)).await?;
        self.discard(replaced).await
    }

    /// Hides a secret in the replaced states. One whose timeline holds it is deleted instead.
    pub async fn hide(&self, secret: &TextPattern) -> Result<(), BackupError> {
        for record in self.records().await? {
            let (id, secret, guard) = (record.id, secret.clone(), self.try_lock()?);
            self.in_data_dir(move |data_dir| {
                let _guard = guard;
                let folder = replaced::folder(data_dir, id);
                if holds(&folder, &secret).unwrap_or(false) {
                    Handle::current().block_on(hide_in(&folder, secret.clone())).map_err(io::Error::other)?;
                    if holds(&folder, &secret).unwrap_or(false) {
                        tracing::warn!(
                            id,
                            "a state that a restore set aside is deleted: its timeline holds a secret"
                        );
                        replaced::discard(data_dir, &[id])?;
                    }
                }
                Ok(())
            })
            .await?;
        }
        Ok(())
    }
}

fn holds(folder: &Path, text: &TextPattern) -> rusqlite::Result<bool> {
    stored_text::is_anywhere(&inspect_database(folder)?, text)
}

fn may_hold(quarantine: &Quarantine, text: &TextPattern) -> io::Result<bool> {
    let search = |found: bool, file| Ok(found || stored_text::may_be_in_file(File::open(file)?, text)?);
    quarantine.database_files()?.into_iter().try_fold(false, search)
}

async fn hide_in(folder: &Path, secret: TextPattern) -> Result<(), StoreError> {
    let store = Store::open(folder)?;
    store
        .transact(move |db| Ok(stored_text::hide_everywhere(db, &secret)? + memory::hide(db, &secret)?))
        .await?;
    store.scrub().await
}
