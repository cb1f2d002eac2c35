//! Chooses among the models that a host lists, which may include embedders and others that do not chat.

use std::cmp::Reverse;

use protocol::status::HostRole;
use serde_json::Value;

use crate::error::CallError;

const EMBEDDER_NAMES: &[&str] = &["embed", "minilm", "bge-", "e5-", "gte-"];
const OTHER_NAMES: &[&str] = &["rerank", "whisper", "tts", "guard"];

#[derive(Debug, Clone)]
pub struct Choice {
    pub role: HostRole,
    pub configured: Option<String>,
    /// The model that was chosen last time.
    pub previous: Option<String>,
    /// These models have refused to chat.
    pub refused: Vec<String>,
}

impl Choice {
    /// Returns the name of the best model in a list like that of `/v1/models`, and its entry there or null.
    pub fn best<'a>(&self, list: &'a Value) -> Result<(String, &'a Value), CallError> {
        let candidates = self.candidates(list);
        let best = candidates.first().map(|&(name, listed)| (name.to_owned(), listed));
        let best = best.or_else(|| Some((self.configured.clone()?, &Value::Null)));
        best.ok_or_else(|| CallError::NotFound("/v1/models lists no model that may be used".into()))
    }

    /// Returns the listed models that may be chosen, likeliest first. Equals keep the host's order.
    pub fn candidates<'a>(&self, list: &'a Value) -> Vec<(&'a str, &'a Value)> {
        let entries = list["data"].as_array().into_iter().flatten();
        let mut candidates =
            Vec::from_iter(entries.filter_map(|listed| Some((listed["id"].as_str()?, listed))));
        candidates.retain(|(name, _)| match &self.configured {
            Some(configured) => name == configured,
            // Ollama runs these on the internet, where no picture of the screen may go unasked.
            None => !name.ends_with(":cloud") && !name.ends_with("-cloud"),
        });
        candidates.sort_by_key(|&(name, listed)| {
            let is_loaded = listed["state"] == "loaded" || listed["status"]["value"] == "loaded";
            let sees = listed["type"] == "vlm";
            let suits = self.suits_role(name, listed)
                && (sees || self.role != HostRole::Vision || listed["type"].is_null());
            Reverse((!self.refused.iter().any(|other| other == name), suits, is_loaded, sees))
        });
        candidates
    }

    fn suits_role(&self, name: &str, listed: &Value) -> bool {
        let name = name.to_lowercase();
        let is_named = |parts: &[&str]| parts.iter().any(|part| name.contains(part));
        let embeds = listed["type"] == "embeddings" || is_named(EMBEDDER_NAMES);
        embeds == (self.role == HostRole::Embeddings) && !is_named(OTHER_NAMES)
    }
}
