//! A client for the embeddings host, which turns text into vectors.

use std::sync::Arc;

use base::config;
use base::text::shorten;
use protocol::status::{EmbeddingsStatus, HostRole, HostState};
use tokio::sync::watch;

use crate::error::ModelError;
use crate::host::Host;
use crate::message::Priority;

/// Small models take 256 tokens, and llama-server rejects a longer input instead of truncating it.
pub const MAX_INPUT_BYTES: usize = 480;

/// A handle on the embeddings host, if there is one.
#[derive(Default)]
pub struct Embedder(watch::Sender<Option<Arc<Host>>>);

impl Embedder {
    pub fn configure(&self, config: Option<&config::HostConfig>) -> Result<(), ModelError> {
        let present = self.host().ok();
        let host = config.map(|config| Host::reuse_or_new(present.as_ref(), HostRole::Embeddings, config));
        self.0.send_replace(host.transpose()?);
        Ok(())
    }

    pub fn is_configured(&self) -> bool {
        self.0.borrow().is_some()
    }

    /// Runs `work` while there is a host, and begins it again after each change. Never returns.
    pub(crate) async fn with_each_host<F: Future>(&self, work: impl Fn() -> F) {
        let mut changes = self.0.subscribe();
        loop {
            let is_configured = changes.borrow_and_update().is_some();
            tokio::select! {
                _ = work(), if is_configured => {}
                _ = changes.changed() => {}
            }
        }
    }

    /// Returns the model's name. Vectors from different models cannot be compared.
    pub async fn model(&self) -> Result<String, ModelError> {
        Ok(self.host()?.capabilities().await?.name)
    }

    pub async fn embed(
        &self,
        model: &str,
        mut texts: Vec<String>,
        priority: Priority,
    ) -> Result<Vec<Vec<f32>>, ModelError> {
        texts.iter_mut().for_each(|text| shorten(text, MAX_INPUT_BYTES));
        self.host()?.embed(model, &texts, priority).await
    }

    pub fn status(&self) -> EmbeddingsStatus {
        match self.host() {
            Ok(host) => EmbeddingsStatus::Host(host.status()),
            Err(_) => EmbeddingsStatus::Absent { state: HostState::Off },
        }
    }

    fn host(&self) -> Result<Arc<Host>, ModelError> {
        self.0.borrow().clone().ok_or_else(ModelError::no_host)
    }
}
