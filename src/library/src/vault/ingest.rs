//! A document's way in: received, read, stored.

use std::fmt::Display;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use base::evidence::ProgressReporter;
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

use super::child::{self, ParsedDocument};
use super::folder::TempFile;
use super::{Document, MAX_DOCUMENTS, ReadError, Vault, VaultError, rows};

pub const MAX_DOCUMENT_BYTES: u64 = 100 << 20;
/// Of all documents together.
pub(super) const MAX_PASSAGES: usize = 200_000;
/// Half of what a backup can restore.
pub(super) const MAX_TOTAL_BYTES: i64 = 16 << 30;
pub(super) const MAX_NAME_CHARACTERS: usize = 255;
/// For each piece of an upload, and for all of it.
const BODY_CHUNK_TIMEOUT: Duration = Duration::from_secs(30);
const UPLOAD_TIMEOUT: Duration = Duration::from_secs(3600);

#[derive(Debug, Serialize, ToSchema)]
#[schema(as = AddedDocument)]
pub struct AddedDocument {
    #[serde(flatten)]
    pub document: Document,
    /// The same bytes were there already. The name is the one that they had.
    pub duplicate: bool,
}

/// A file that has arrived. Dropping it leaves nothing.
pub struct Upload {
    info: UploadInfo,
    temp: TempFile,
    _permit: OwnedSemaphorePermit,
}

/// What is known of a document before it is read.
pub(super) struct UploadInfo {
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
        let name = sanitize_name(name).ok_or(VaultError::BadName)?;
        let place = Arc::clone(&self.upload_permits).try_acquire_owned().map_err(|_| VaultError::Busy)?;
        let (draft, file) = self.folder.create_temp()?;
        self.check_size(0, announced_bytes)?;
        let copied = timeout(UPLOAD_TIMEOUT, self.copy(body, file.into()));
        let copied = self.shutdown.run_until_cancelled(copied).await.ok_or(VaultError::Stopping)?;
        match copied.map_err(|_| incomplete("it came too slowly"))?? {
            (_, 0) => Err(ReadError::Empty.into()),
            (digest, bytes) => {
                Ok(Upload { info: UploadInfo { name, digest, bytes }, temp: draft, _permit: place })
            }
        }
    }

    /// Returns once the document is stored and searchable. An error leaves nothing, and dropping the
    /// future leaves nothing or the whole document.
    pub async fn ingest(
        self: &Arc<Self>,
        upload: Upload,
        progress: &ProgressReporter,
    ) -> Result<AddedDocument, VaultError> {
        let taken = self.shutdown.run_until_cancelled(self.read_and_store(upload, progress));
        taken.await.ok_or(VaultError::Stopping)?
    }

    async fn read_and_store(
        self: &Arc<Self>,
        upload: Upload,
        progress: &ProgressReporter,
    ) -> Result<AddedDocument, VaultError> {
        let Upload { info: source, temp: draft, _permit } = upload;
        let report = |doing: &str| progress.report(format!("{}: {doing}", source.name));
        if let Some(twin) = self.find_duplicate(&source, &draft).await? {
            return Ok(twin);
        }
        self.check_capacity(&source, 1)?;
        if self.read_lock.try_lock().is_err() {
            report("waiting for another document");
        }
        let _turn = self.read_lock.lock().await;
        if let Some(twin) = self.find_duplicate(&source, &draft).await? {
            return Ok(twin);
        }
        report("reading");
        let reading = child::read(&draft.0, &source.name, &self.languages, report).await?;
        report("storing");
        self.write(|vault| async move { vault.store(source, draft, reading).await }).await
    }

    fn check_size(&self, received: u64, more: u64) -> Result<(), VaultError> {
        if received.saturating_add(more) > MAX_DOCUMENT_BYTES {
            return Err(VaultError::TooLarge);
        }
        self.folder.has_room_for(more)?.then_some(()).ok_or(VaultError::DiskFull)
    }

    fn check_capacity(&self, source: &UploadInfo, passages: usize) -> Result<(), VaultError> {
        let totals = self.status().totals;
        let has_room = (totals.documents as usize) < MAX_DOCUMENTS
            && totals.passages as usize + passages <= MAX_PASSAGES
            && totals.bytes + i64::from(source.bytes) <= MAX_TOTAL_BYTES;
        has_room.then_some(()).ok_or(VaultError::Full)
    }

    /// Gives the digest and the length.
    async fn copy<E: Display>(
        &self,
        body: impl Stream<Item = Result<Bytes, E>>,
        mut file: tokio::fs::File,
    ) -> Result<(String, u32), VaultError> {
        let (mut body, mut sum, mut bytes) = (pin!(body), Context::new(&SHA256), 0);
        let stalled = |_| incomplete("it stopped coming");
        while let Some(piece) = timeout(BODY_CHUNK_TIMEOUT, body.next()).await.map_err(stalled)? {
            let piece = piece.map_err(incomplete)?;
            self.check_size(bytes.into(), piece.len() as u64)?;
            bytes += piece.len() as u32;
            sum.update(&piece);
            file.write_all(&piece).await?;
        }
        file.flush().await?;
        Ok((hex(sum.finish().as_ref()), bytes))
    }

    /// The document that has the same bytes. If its file has been lost, the draft takes its place.
    async fn find_duplicate(
        &self,
        source: &UploadInfo,
        draft: &TempFile,
    ) -> Result<Option<AddedDocument>, VaultError> {
        let digest = source.digest.clone();
        let twin = self.store.transact(move |db| rows::by_digest(db, &digest)).await?;
        if twin.is_some() && !self.folder.path(&source.digest).exists() {
            self.folder.persist(draft, &source.digest).await?;
        }
        Ok(twin.map(|document| AddedDocument { document, duplicate: true }))
    }

    async fn store(
        &self,
        source: UploadInfo,
        draft: TempFile,
        reading: ParsedDocument,
    ) -> Result<AddedDocument, VaultError> {
        // An add that was dropped lets go of the reader's turn while it is still being stored.
        if let Some(twin) = self.find_duplicate(&source, &draft).await? {
            return Ok(twin);
        }
        self.check_capacity(&source, reading.passages.len())?;
        self.purge().await;
        let digest = source.digest.clone();
        let stored = async {
            self.folder.persist(&draft, &digest).await?;
            Ok(AddedDocument { document: self.insert(source, reading).await?, duplicate: false })
        };
        let stored = stored.await;
        if stored.is_err() {
            self.folder.remove(&digest);
            self.purge().await;
        }
        stored
    }

    async fn insert(&self, source: UploadInfo, reading: ParsedDocument) -> Result<Document, StoreError> {
        let ParsedDocument { format, pages, passages } = reading;
        let count = passages.len() as u32;
        let document = self.store.transact(move |db| rows::insert(db, &source, format, pages, count)).await?;
        let id = document.id;
        for batch in passages.chunks(rows::BATCH_SIZE as usize).map(<[_]>::to_vec) {
            self.search.write(move |db| rows::add_passages(db, id, &batch)).await?;
        }
        let name = document.name.clone();
        self.store.transact(move |db| rows::index_name(db, id, &name)).await?;
        self.set_state(&document, DocumentState::Added).await?;
        Ok(document)
    }
}

fn incomplete(cause: impl Display) -> VaultError {
    VaultError::Incomplete(cause.to_string())
}

/// Without folders, and without characters that would hide or reorder what is shown beside it.
fn sanitize_name(given: &str) -> Option<String> {
    let is_shown =
        |&c: &char| !c.is_control() && !matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let name: String = given.rsplit(['/', '\\']).next()?.nfc().filter(is_shown).collect();
    let name = name.trim();
    (1..=MAX_NAME_CHARACTERS).contains(&name.chars().count()).then(|| name.into())
}
