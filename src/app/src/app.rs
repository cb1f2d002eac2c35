//! Holds the running components that the API, the button and the watches share.

use std::io;
use std::sync::Arc;

use agents::control::{Control, PowerControl};
use agents::foreground::Foreground;
use agents::tasks::Tasks;
use agents::tools::Registry;
use base::config::Settings;
use base::events::EventBus;
use base::messages::Messages;
use base::privacy::PrivacyPause;
use base::store::{Store, StoreError};
use bytes::Bytes;
use devices::Peripherals;
use futures_util::Stream;
use library::analysis::Analyzer;
use library::memory::Memory;
use library::recording::{Clips, Recordings};
use library::vault::Vault;
use models::Models;
use ocr::Ocr;
use protocol::status::LanguageStatus;
use screen::companion_link::Companion;
use screen::eyes::Eyes;
use screen::reader::Reader;
use screen::replay::Replay;
use screen::timeline::Timeline;
use screen::watch::Watches;
use tokio_util::sync::CancellationToken;

use crate::AppError;
use crate::access::AccessControl;
use crate::base_url::BaseUrl;
use crate::erasure::Erasure;
use crate::ram::Ram;
use crate::system::backup::{BackupError, Backups, RestoreSummary, UndoSummary};

pub struct App {
    pub access: Arc<AccessControl>,
    pub analyzer: Arc<Analyzer>,
    pub backups: Backups,
    pub clips: Clips,
    pub companion: Arc<Companion>,
    pub control: Arc<Control>,
    pub erasure: Erasure,
    pub events: EventBus,
    pub eyes: Arc<Eyes>,
    pub foreground: Arc<Foreground>,
    /// This is set if data for the language was missing at the start.
    pub language_fault: Option<LanguageStatus>,
    pub memory: Arc<Memory>,
    pub messages: Messages,
    pub models: Models,
    pub ocr: Ocr,
    pub pause: PrivacyPause,
    pub peripherals: Peripherals,
    /// A request may have its tool results delivered in stages.
    pub progressive: bool,
    pub power: Arc<PowerControl>,
    pub ram: Ram,
    pub reader: Arc<Reader>,
    pub recordings: Arc<Recordings>,
    pub replay: Arc<Replay>,
    /// Cancelling this token makes the service shut down cleanly and start again.
    pub restart: CancellationToken,
    pub settings: Settings,
    pub shutdown: CancellationToken,
    pub base_url: BaseUrl,
    pub store: Store,
    pub tasks: Tasks,
    pub timeline: Arc<Timeline>,
    pub tools: Arc<Registry>,
    pub vault: Arc<Vault>,
    pub watches: Arc<Watches>,
}

impl App {
    /// Runs `work` until the shutdown, so that slow work does not delay a stop.
    pub async fn unless_stopping<T>(&self, work: impl Future<Output = T>) -> Result<T, AppError> {
        self.shutdown.run_until_cancelled(work).await.ok_or(AppError::Stopping)
    }

    /// Stops capture, and drops every frame.
    pub async fn pause_and_wipe(&self) -> Result<(), StoreError> {
        let wipe = || {
            self.replay.wipe();
            self.erasure.advance();
        };
        self.pause.engage(wipe).await
    }

    /// Stages a backup, and restarts the service into it.
    pub async fn restore(
        self: Arc<Self>,
        tar: impl Stream<Item = io::Result<Bytes>> + Send + 'static,
    ) -> Result<RestoreSummary, BackupError> {
        Arc::clone(&self).restart_after(async move { self.backups.stage_restore(tar).await }).await
    }

    /// Restarts the service into a state that a restore replaced.
    pub async fn undo_restore(self: Arc<Self>, id: Option<u32>) -> Result<UndoSummary, BackupError> {
        Arc::clone(&self).restart_after(async move { self.backups.stage_undo(id).await }).await
    }

    async fn restart_after<T: Send + 'static>(
        self: Arc<Self>,
        staging: impl Future<Output = Result<T, BackupError>> + Send + 'static,
    ) -> Result<T, BackupError> {
        // This runs in its own task, so that a client that disconnects cannot cancel the restart.
        let staged = tokio::spawn(async move {
            let summary = staging.await?;
            tracing::info!("restarting into the restored data");
            self.restart.cancel();
            Ok(summary)
        });
        staged.await.map_err(|error| BackupError::Folder(error.into()))?
    }
}
