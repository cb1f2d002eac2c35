//! A client for the embeddings host, which turns text into vectors.

use base::config;
use base::text::shorten;
use protocol::status::{HostRole, HostStatus};

use crate::error::ModelError;
use crate::host::Host;
use crate::message::Priority;

/// Small models take 256 tokens, and llama-server rejects a longer input instead of truncating it.
pub const MAX_INPUT_BYTES: usize = 480;

pub struct Embedder(Host);

impl Embedder {
    pub fn new(config: &config::HostConfig) -> Result<Self, ModelError> {
        Host::new(HostRole::Embeddings, config).map(Self)
    }

    /// Returns the model's name. Vectors from different models cannot be compared.
    pub async fn model(&self) -> Result<String, ModelError> {
        Ok(self.0.capabilities().await?.name)
    }

    pub async fn embed(
        &self,
        model: &str,
        mut texts: Vec<String>,
        priority: Priority,
    ) -> Result<Vec<Vec<f32>>, ModelError> {
        texts.iter_mut().for_each(|text| shorten(text, MAX_INPUT_BYTES));
        self.0.embed(model, &texts, priority).await
    }

    pub fn status(&self) -> HostStatus {
        self.0.status()
    }
}
