//! Stores the user's documents, which are found by the same search as memories.
//!
//! A document is received into the [`folder`] ([`ingest`]), split into passages by a [`reader`] in a
//! [`child`] process, and stored as [`rows`]. [`stages`] presents search results to a model. After an
//! update, a document may be [`reread`].
//!
//! Invariants:
//! - A document exists while its row is listed. Its file and all its passages are stored before then, and
//!   deleted afterwards. That is mostly done in small batches, so that nothing else waits long for the database.
//! - Anything that belongs to no listed document was left by a crash, and is deleted on opening.

mod child;
mod error;
mod folder;
mod ingest;
pub mod reader;
mod reread;
mod rows;
mod stages;

use std::fs::File;
use std::io::ErrorKind;
use std::sync::Arc;

use base::blocking::WorkerLostError;
use base::budget::MemoryBudget;
use base::config::Config;
use base::events::EventBus;
use base::store::{Store, StoreError};
pub use error::{DocumentError, VaultError};
use folder::VaultFolder;
pub use folder::{FOLDER, is_original};
pub use ingest::{AddedDocument, Upload};
use models::search::{Collection, RankedPage, Search, transact_removal};
use parking_lot::Mutex;
use picture::EncodedImage;
use protocol::status::{VaultState, VaultStatus, VaultTotals};
use protocol::{DocumentId, DocumentState, Event};
pub use rows::{Document, VaultMatch, digests};
use tokio::sync::{Mutex as AsyncMutex, Semaphore};
use tokio_util::sync::CancellationToken;
use unicode_normalization::UnicodeNormalization;

pub const MAX_DOCUMENTS: usize = 5000;
/// The limit on uploads that are being received, waiting or being read.
const MAX_UPLOADS: usize = 32;
const MAX_QUERY_CHARS: usize = 1000;

pub struct Vault {
    store: Store,
    search: Arc<Search>,
    folder: VaultFolder,
    languages: Vec<String>,
    budget: MemoryBudget,
    events: EventBus,
    shutdown: CancellationToken,
    totals: Mutex<VaultTotals>,
    upload_permits: Arc<Semaphore>,
    /// A reader may take much memory, so only one reads and one renders at a time.
    read_lock: AsyncMutex<()>,
    render_lock: AsyncMutex<()>,
    /// This is held from a document's first write to its last.
    write_lock: AsyncMutex<()>,
}

impl Vault {
    pub async fn open(
        config: &Config,
        budget: MemoryBudget,
        store: Store,
        search: Arc<Search>,
        events: EventBus,
        shutdown: CancellationToken,
    ) -> Result<Arc<Self>, StoreError> {
        let (totals, digests) = store.transact(|db| Ok((rows::totals(db)?, rows::digests(db)?))).await?;
        let vault = Arc::new(Self {
            folder: VaultFolder::new(&config.data_dir),
            languages: config.ocr.languages.clone(),
            totals: Mutex::new(totals),
            upload_permits: Arc::new(Semaphore::new(MAX_UPLOADS)),
            budget,
            store,
            search,
            events,
            shutdown,
            read_lock: AsyncMutex::default(),
            render_lock: AsyncMutex::default(),
            write_lock: AsyncMutex::default(),
        });
        if let Err(error) = vault.folder.sweep(&digests) {
            tracing::warn!("the vault's stray files stay: {error}");
        }
        let tidying = Arc::clone(&vault);
        tokio::spawn(async move {
            let guard = tidying.write_lock.lock().await;
            tidying.purge().await;
            drop(guard);
            if let Ok(Err(error)) = tidying.unless_stopping(tidying.reread_outdated()).await {
                tracing::warn!("some documents keep the text that an earlier release read: {error}");
            }
        });
        Ok(vault)
    }

    /// Returns all documents, newest first.
    pub async fn list(&self) -> Result<Vec<Document>, VaultError> {
        Ok(self.store.transact(|db| rows::documents(db, "TRUE", [])).await?)
    }

    pub async fn find(&self, id: DocumentId) -> Result<Document, VaultError> {
        let found = self.store.transact(move |db| rows::documents(db, "id = ?", [id]));
        found.await?.pop().ok_or(VaultError::Unknown(id))
    }

    /// Returns the matches that follow the best `after`. A document's exact name instead gives passages from
    /// all of it, in order.
    pub async fn search(&self, query: &str, after: usize) -> Result<RankedPage<VaultMatch>, VaultError> {
        let query: String = query.nfc().take(MAX_QUERY_CHARS).collect();
        let name = query.trim().to_owned();
        let sample = self.store.transact(move |db| rows::sample_passages(db, &name)).await?;
        let RankedPage { matches: found, next } = match sample.is_empty() {
            true => self.search.find_after(Collection::Vault, &query, after).await?,
            false => RankedPage { matches: sample.into_iter().skip(after).collect(), next: None },
        };
        let matches = self.store.transact(|db| {
            found.into_iter().filter_map(|passage| rows::to_match(db, passage).transpose()).collect()
        });
        Ok(RankedPage { matches: matches.await?, next })
    }

    /// Opens the file as it was added.
    pub fn open_original(&self, document: &Document) -> Result<File, VaultError> {
        File::open(self.folder.path(&document.digest)).map_err(|error| match error.kind() {
            ErrorKind::NotFound => VaultError::FileMissing,
            _ => error.into(),
        })
    }

    /// Renders one page, counted from 1.
    pub async fn render_page(&self, id: DocumentId, page: u32) -> Result<EncodedImage, VaultError> {
        let document = self.find(id).await?;
        if !document.format.is_renderable() || !(1..=document.pages).contains(&page) {
            return Err(VaultError::NoImage(page));
        }
        self.open_original(&document)?;
        let rendered = async {
            let _guard = self.render_lock.lock().await;
            child::render(&self.budget, &self.folder.path(&document.digest), document.format, page).await
        };
        self.unless_stopping(rendered).await?
    }

    pub async fn remove(self: &Arc<Self>, id: DocumentId) -> Result<Document, VaultError> {
        self.write(move |vault| async move {
            let document = vault.find(id).await?;
            vault.set_state(&document, DocumentState::Removed).await?;
            vault.folder.remove(&document.digest);
            vault.purge().await;
            Ok(document)
        })
        .await
    }

    pub fn status(&self) -> VaultStatus {
        let waiting = MAX_UPLOADS - self.upload_permits.available_permits();
        let state = if waiting > 0 { VaultState::Adding } else { VaultState::Ready };
        VaultStatus { state, totals: *self.totals.lock(), waiting }
    }

    async fn unless_stopping<T>(&self, work: impl Future<Output = T>) -> Result<T, VaultError> {
        self.shutdown.run_until_cancelled(work).await.ok_or(VaultError::Stopping)
    }

    /// Runs `change` under the write lock, and to completion even if the future is dropped.
    async fn write<T: Send + 'static, F: Future<Output = Result<T, VaultError>> + Send>(
        self: &Arc<Self>,
        change: impl FnOnce(Arc<Self>) -> F + Send + 'static,
    ) -> Result<T, VaultError> {
        let vault = Arc::clone(self);
        let task = tokio::spawn(async move {
            let _guard = vault.write_lock.lock().await;
            change(Arc::clone(&vault)).await
        });
        task.await.map_err(|_| StoreError::from(WorkerLostError))?
    }

    /// Lists or unlists a document. This is the one write that makes it exist, or cease to.
    async fn set_state(&self, document: &Document, state: DocumentState) -> Result<(), StoreError> {
        let id = document.id;
        let is_listed = state == DocumentState::Added;
        let update = move |db: &_| rows::set_listed(db, id, is_listed).and_then(|()| rows::totals(db));
        let totals = self.store.transact(update).await?;
        *self.totals.lock() = totals;
        self.events.publish(Event::Vault { id, name: document.name.clone(), state });
        Ok(())
    }

    /// Deletes the rows of unlisted documents. After an error, the rest is left for the next purge.
    async fn purge(&self) {
        loop {
            match transact_removal(&self.store, rows::purge_batch).await {
                Ok(true) => {}
                Ok(false) => return,
                Err(error) => return tracing::warn!("passages of a removed document stay for now: {error}"),
            }
        }
    }
}
