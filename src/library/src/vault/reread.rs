//! Reads the documents again that an earlier release's readers have read.
//!
//! A document stays searchable throughout. Its new passages are stored under a draft that is never listed, and
//! one transaction swaps them with the old ones.

use std::sync::Arc;

use super::child::{self, ParsedDocument};
use super::ingest::MAX_PASSAGES;
use super::rows::{self, UploadInfo};
use super::{Document, DocumentError, Vault, VaultError, reader};

/// No file has this digest.
const DRAFT_DIGEST: &str = "draft";

impl Vault {
    /// Stops at a fault of the box's own, and leaves the rest for the next start.
    pub(super) async fn reread_outdated(self: &Arc<Self>) -> Result<(), VaultError> {
        let outdated =
            self.store.transact(|db| rows::documents(db, "ifnull(version, 0) < ?", [reader::VERSION]));
        for document in outdated.await? {
            let _guard = self.read_lock.lock().await;
            let file = self.folder.path(&document.digest);
            if !file.exists() {
                continue;
            }
            let parsed = match child::read(&self.budget, &file, &document.name, &self.languages, |_| ()).await
            {
                Ok(parsed) => Some(parsed),
                // It was removed meanwhile.
                Err(_) if !file.exists() => continue,
                Err(VaultError::Unreadable(error)) if !matches!(error, DocumentError::Internal(_)) => None,
                Err(error) => return Err(error),
            };
            self.write(|vault| async move { vault.replace_passages(document, parsed).await }).await?;
        }
        Ok(())
    }

    /// Without new passages, or room for them, the document keeps those that it has.
    async fn replace_passages(
        &self,
        document: Document,
        parsed: Option<ParsedDocument>,
    ) -> Result<(), VaultError> {
        let Document { id, name, format, bytes, passages, .. } = match self.find(document.id).await {
            Err(VaultError::Unknown(_)) => return Ok(()),
            found => found?,
        };
        let room = (MAX_PASSAGES + passages as usize).saturating_sub(self.status().totals.passages as usize);
        let Some(parsed) = parsed.filter(|parsed| parsed.passages.len() <= room) else {
            return Ok(self.store.transact(move |db| rows::mark_as_read(db, id, format)).await?);
        };
        let replaced = async {
            let draft = self.insert(UploadInfo { name, digest: DRAFT_DIGEST.into(), bytes }, parsed).await?;
            self.store
                .transact(move |db| rows::swap_passages(db, id, &draft).and_then(|()| rows::totals(db)))
                .await
        };
        let totals = replaced.await;
        self.purge().await;
        *self.totals.lock() = totals?;
        Ok(())
    }
}
