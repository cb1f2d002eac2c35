//! A document's way in: received, read, stored.

use std::fmt::Display;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use base::evidence::Progress;
use base::store::StoreError;
use base::text::hex;
use bytes::Bytes;
use futures_util::{Stream, StreamExt};
use protocol::DocumentState;
use ring::digest::{Context, SHA256};
use serde::Serialize;
use tokio::io::AsyncWriteExt;
use tokio::sync::OwnedSemaphorePermit;
use tokio::time::timeout;
use unicode_normalization::UnicodeNormalization;
use utoipa::ToSchema;

use super::child::{self, Reading};
use super::folder::Draft;
use super::{Document, Flaw, MOST_DOCUMENTS, Vault, VaultError, rows};

pub const MOST_BYTES: u64 = 100 << 20;
/// Of all documents together.
pub(super) const MOST_PASSAGES: usize = 200_000;
/// Half of what a backup can restore.
pub(super) const MOST_TOTAL_BYTES: i64 = 16 << 30;
pub(super) const LONGEST_NAME: usize = 255;
/// For each piece of an upload, and for all of it.
const PIECE_PATIENCE: Duration = Duration::from_secs(30);
const UPLOAD_PATIENCE: Duration = Duration::from_secs(3600);

#[derive(Debug, Serialize, ToSchema)]
#[schema(as = AddedDocument)]
pub struct Added {
    #[serde(flatten)]
    pub document: Document,
    /// The same bytes were there already. The name is the one that they had.
    pub duplicate: bool,
}

/// A file that has arrived. Dropping it leaves nothing.
pub struct Upload {
    source: Source,
    draft: Draft,
    _place: OwnedSemaphorePermit,
}

/// What is known of a document before it is read.
pub(super) struct Source {
    pub name: String,
    pub digest: String,
    pub bytes: u32,
}

impl Vault {
    /// The body is to have at least `announced_bytes`.
    pub async fn receive<E: Display>(
        &self,
        name: &str,
        announced_bytes: u64,
        body: impl Stream<Item = Result<Bytes, E>>,
    ) -> Result<Upload, VaultError> {
        let name = plain_name(name).ok_or(VaultError::BadName)?;
        let place = Arc::clone(&self.uploads).try_acquire_owned().map_err(|_| VaultError::Busy)?;
        let (draft, file) = self.folder.draft()?;
        self.admit(0, announced_bytes)?;
        let copied = timeout(UPLOAD_PATIENCE, self.copy(body, file.into()));
        let copied = self.shutdown.run_until_cancelled(copied).await.ok_or(VaultError::Stopping)?;
        match copied.map_err(|_| broke_off("it came too slowly"))?? {
            (_, 0) => Err(Flaw::Empty.into()),
            (digest, bytes) => Ok(Upload { source: Source { name, digest, bytes }, draft, _place: place }),
        }
    }

    /// Returns once the document is stored and searchable. An error leaves nothing, and dropping the
    /// future leaves nothing or the whole document.
    pub async fn take_in(self: &Arc<Self>, upload: Upload, progress: &Progress) -> Result<Added, VaultError> {
        let taken = self.shutdown.run_until_cancelled(self.read_and_store(upload, progress));
        taken.await.ok_or(VaultError::Stopping)?
    }

    async fn read_and_store(
        self: &Arc<Self>,
        upload: Upload,
        progress: &Progress,
    ) -> Result<Added, VaultError> {
        let Upload { source, draft, _place } = upload;
        let report = |doing: &str| progress.report(format!("{}: {doing}", source.name));
        if let Some(twin) = self.twin_of(&source, &draft).await? {
            return Ok(twin);
        }
        self.check_room(&source, 1)?;
        if self.reading.try_lock().is_err() {
            report("waiting for another document");
        }
        let _turn = self.reading.lock().await;
        if let Some(twin) = self.twin_of(&source, &draft).await? {
            return Ok(twin);
        }
        report("reading");
        let reading = child::read(&draft.0, &source.name, &self.languages, report).await?;
        report("storing");
        self.write(|vault| async move { vault.store(source, draft, reading).await }).await
    }

    fn admit(&self, received: u64, more: u64) -> Result<(), VaultError> {
        if received.saturating_add(more) > MOST_BYTES {
            return Err(VaultError::TooLarge);
        }
        self.folder.has_room_for(more)?.then_some(()).ok_or(VaultError::DiskFull)
    }

    fn check_room(&self, source: &Source, passages: usize) -> Result<(), VaultError> {
        let totals = self.status().totals;
        let has_room = (totals.documents as usize) < MOST_DOCUMENTS
            && totals.passages as usize + passages <= MOST_PASSAGES
            && totals.bytes + i64::from(source.bytes) <= MOST_TOTAL_BYTES;
        has_room.then_some(()).ok_or(VaultError::Full)
    }

    /// Gives the digest and the length.
    async fn copy<E: Display>(
        &self,
        body: impl Stream<Item = Result<Bytes, E>>,
        mut file: tokio::fs::File,
    ) -> Result<(String, u32), VaultError> {
        let (mut body, mut sum, mut bytes) = (pin!(body), Context::new(&SHA256), 0);
        let stalled = |_| broke_off("it stopped coming");
        while let Some(piece) = timeout(PIECE_PATIENCE, body.next()).await.map_err(stalled)? {
            let piece = piece.map_err(broke_off)?;
            self.admit(bytes.into(), piece.len() as u64)?;
            bytes += piece.len() as u32;
            sum.update(&piece);
            file.write_all(&piece).await?;
        }
        file.flush().await?;
        Ok((hex(sum.finish().as_ref()), bytes))
    }

    /// The document that has the same bytes. If its file has been lost, the draft takes its place.
    async fn twin_of(&self, source: &Source, draft: &Draft) -> Result<Option<Added>, VaultError> {
        let digest = source.digest.clone();
        let twin = self.store.transact(move |db| rows::by_digest(db, &digest)).await?;
        if twin.is_some() && !self.folder.path(&source.digest).exists() {
            self.folder.keep(draft, &source.digest).await?;
        }
        Ok(twin.map(|document| Added { document, duplicate: true }))
    }

    async fn store(&self, source: Source, draft: Draft, reading: Reading) -> Result<Added, VaultError> {
        // An add that was dropped lets go of the reader's turn while it is still being stored.
        if let Some(twin) = self.twin_of(&source, &draft).await? {
            return Ok(twin);
        }
        self.check_room(&source, reading.passages.len())?;
        self.purge().await;
        let digest = source.digest.clone();
        let stored = async {
            self.folder.keep(&draft, &digest).await?;
            Ok(Added { document: self.insert(source, reading).await?, duplicate: false })
        };
        let stored = stored.await;
        if stored.is_err() {
            self.folder.remove(&digest);
            self.purge().await;
        }
        stored
    }

    async fn insert(&self, source: Source, reading: Reading) -> Result<Document, StoreError> {
        let Reading { format, pages, passages } = reading;
        let count = passages.len() as u32;
        let document = self.store.transact(move |db| rows::insert(db, &source, format, pages, count)).await?;
        let id = document.id;
        for batch in passages.chunks(rows::BATCH as usize).map(<[_]>::to_vec) {
            self.search.write(move |db| rows::add_passages(db, id, &batch)).await?;
        }
        let name = document.name.clone();
        self.store.transact(move |db| rows::index_name(db, id, &name)).await?;
        self.set_state(&document, DocumentState::Added).await?;
        Ok(document)
    }
}

fn broke_off(cause: impl Display) -> VaultError {
    VaultError::BrokeOff(cause.to_string())
}

/// Without folders, and without characters that would hide or reorder what is shown beside it.
fn plain_name(given: &str) -> Option<String> {
    let is_shown =
        |&c: &char| !c.is_control() && !matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let name: String = given.rsplit(['/', '\\']).next()?.nfc().filter(is_shown).collect();
    let name = name.trim();
    (1..=LONGEST_NAME).contains(&name.chars().count()).then(|| name.into())
}
