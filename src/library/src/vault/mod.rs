//! The user's documents, found by the same search as memories.
//!
//! A document is received into the [`folder`] ([`ingest`]), made into passages by a [`reader`] in a
//! [`child`] process, and stored as [`rows`]. [`stages`] tells what a search has found.
//!
//! Invariants:
//! - A document exists while its row is listed. Its file and all its passages are stored before then,
//!   and deleted afterwards, in batches so small that nothing else waits long for the database.
//! - Whatever belongs to no listed document is what a crash has left. Opening deletes it.

mod child;
mod error;
mod folder;
mod ingest;
pub mod reader;
mod rows;
mod stages;

use std::fs::File;
use std::io::ErrorKind;
use std::sync::Arc;

use base::config::Config;
use base::events::EventBus;
use base::picture::EncodedImage;
use base::store::{Store, StoreError};
pub use error::{ReadError, VaultError};
use folder::VaultFolder;
pub use folder::{FOLDER, is_original};
pub use ingest::{AddedDocument, Upload};
use models::search::{Collection, Search};
use parking_lot::Mutex;
use protocol::{DocumentState, Event};
pub use rows::{Document, VaultMatch, VaultTotals};
use serde::Serialize;
use tokio::sync::{Mutex as Turn, Semaphore};
use tokio_util::sync::CancellationToken;
use unicode_normalization::UnicodeNormalization;

pub const MAX_DOCUMENTS: usize = 5000;
/// Being received, waiting or being read.
const MAX_UPLOADS: usize = 32;
const MAX_QUERY_CHARACTERS: usize = 1000;

pub struct Vault {
    store: Store,
    search: Arc<Search>,
    folder: VaultFolder,
    languages: Vec<String>,
    events: EventBus,
    shutdown: CancellationToken,
    totals: Mutex<VaultTotals>,
    upload_permits: Arc<Semaphore>,
    /// A reader may take much memory, so one reads at a time, and one draws.
    read_lock: Turn<()>,
    render_lock: Turn<()>,
    /// Held from a document's first write to its last.
    write_lock: Turn<()>,
}

#[derive(Serialize)]
pub struct VaultStatus {
    state: &'static str,
    #[serde(flatten)]
    pub totals: VaultTotals,
    /// Documents that are on their way in.
    waiting: usize,
}

impl Vault {
    pub async fn open(
        config: &Config,
        store: Store,
        search: Arc<Search>,
        events: EventBus,
        shutdown: CancellationToken,
    ) -> Result<Arc<Self>, StoreError> {
        let (totals, digests) = store.transact(|db| Ok((rows::totals(db)?, rows::digests(db)?))).await?;
        let (reading, drawing, writing) = Default::default();
        let vault = Arc::new(Self {
            folder: VaultFolder::new(&config.data_dir),
            languages: config.ocr.languages.clone(),
            totals: Mutex::new(totals),
            upload_permits: Arc::new(Semaphore::new(MAX_UPLOADS)),
            store,
            search,
            events,
            shutdown,
            read_lock: reading,
            render_lock: drawing,
            write_lock: writing,
        });
        if let Err(error) = vault.folder.sweep(&digests) {
            tracing::warn!("the vault's stray files stay: {error}");
        }
        let tidier = Arc::clone(&vault);
        tokio::spawn(async move {
            let _turn = tidier.write_lock.lock().await;
            tidier.purge().await;
        });
        Ok(vault)
    }

    /// Newest first.
    pub async fn list(&self) -> Result<Vec<Document>, VaultError> {
        Ok(self.store.transact(rows::list).await?)
    }

    pub async fn find(&self, id: i64) -> Result<Document, VaultError> {
        self.store.transact(move |db| rows::by_id(db, id)).await?.ok_or(VaultError::Unknown(id))
    }

    /// Takes any text. Best first; but a document's whole name gives passages from all of it, in order.
    pub async fn search(&self, query: &str) -> Result<Vec<VaultMatch>, VaultError> {
        let query: String = query.nfc().take(MAX_QUERY_CHARACTERS).collect();
        let name = query.trim().to_owned();
        let found = match self.store.transact(move |db| rows::sample_passages(db, &name)).await? {
            spread if spread.is_empty() => self.search.find(Collection::Vault, &query).await?,
            spread => spread,
        };
        let located = self.store.transact(|db| {
            found.into_iter().filter_map(|passage| rows::to_match(db, passage).transpose()).collect()
        });
        Ok(located.await?)
    }

    /// The file as it was added.
    pub fn open_original(&self, document: &Document) -> Result<File, VaultError> {
        File::open(self.folder.path(&document.digest)).map_err(|error| match error.kind() {
            ErrorKind::NotFound => VaultError::FileMissing,
            _ => error.into(),
        })
    }

    /// A picture of one page, counted from 1.
    pub async fn render_page(&self, id: i64, page: u32) -> Result<EncodedImage, VaultError> {
        let document = self.find(id).await?;
        if !document.format.is_renderable() || !(1..=document.pages).contains(&page) {
            return Err(VaultError::NoImage(page));
        }
        self.open_original(&document)?;
        let drawn = async {
            let _turn = self.render_lock.lock().await;
            child::render(self.folder.path(&document.digest), document.format, page).await
        };
        self.shutdown.run_until_cancelled(drawn).await.ok_or(VaultError::Stopping)?
    }

    pub async fn remove(self: &Arc<Self>, id: i64) -> Result<Document, VaultError> {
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
        VaultStatus {
            state: if waiting > 0 { "adding" } else { "ready" },
            totals: *self.totals.lock(),
            waiting,
        }
    }

    /// Runs `change` alone, and to its end even if the future is dropped.
    async fn write<T: Send + 'static, F: Future<Output = Result<T, VaultError>> + Send>(
        self: &Arc<Self>,
        change: impl FnOnce(Arc<Self>) -> F + Send + 'static,
    ) -> Result<T, VaultError> {
        let vault = Arc::clone(self);
        let task = tokio::spawn(async move {
            let _turn = vault.write_lock.lock().await;
            change(Arc::clone(&vault)).await
        });
        task.await.map_err(|_| StoreError::WorkerLost)?
    }

    /// The one write that makes a document exist, or cease to.
    async fn set_state(&self, document: &Document, state: DocumentState) -> Result<(), StoreError> {
        let (id, is_listed) = (document.id, state == DocumentState::Added);
        let totals = self
            .store
            .transact(move |db| rows::set_listed(db, id, is_listed).and_then(|()| rows::totals(db)));
        let totals = totals.await?;
        *self.totals.lock() = totals;
        self.events.publish(Event::Vault { id, name: document.name.clone(), state });
        Ok(())
    }

    /// Deletes the rows of unlisted documents. What it fails to delete is left for the next time.
    async fn purge(&self) {
        loop {
            match self.store.transact(rows::purge_batch).await {
                Ok(true) => {}
                Ok(false) => return,
                Err(error) => return tracing::warn!("passages of a removed document stay for now: {error}"),
            }
        }
    }
}
