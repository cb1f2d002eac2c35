//! Parses what a host reports about its own capabilities.

use serde_json::Value;

use crate::error::CallError;
use crate::priority_queue::Capacity;

/// Hosts without `/props` batch their requests and have no slots to count.
const DEFAULT_SLOTS: usize = 4;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Capabilities {
    /// The model name that is sent in requests.
    pub name: String,
    pub tools: bool,
    pub vision: bool,
    pub audio: bool,
    /// The host accepts video files. Unlike the other flags, this is never assumed.
    pub video: bool,
    pub context_tokens: Option<u32>,
    /// The host left vision unstated, so `vision` holds only until it refuses an image.
    pub(super) vision_assumed: bool,
    /// The host can constrain a reply to a JSON schema, which llama-server always can.
    pub(super) json_schema: bool,
    pub(super) system_role: bool,
    pub(super) slots: usize,
    /// Each slot has its own cache of the prompt, and all may draw on one pool of tokens, as in llama-server.
    pub(super) has_slot_caches: bool,
}

impl Capabilities {
    /// Parses the replies of `/v1/models` and `/props`. `props` is null for a host without that route. A
    /// capability that the host does not deny is assumed.
    pub(super) fn parse(name: String, models: &Value, props: &Value) -> Self {
        let listed = models["data"].as_array().into_iter().flatten().find(|model| model["id"] == *name);
        let listed = listed.unwrap_or(&Value::Null);
        let context_sizes = [
            &props["default_generation_settings"]["n_ctx"],
            &listed["meta"]["n_ctx"],
            &listed["max_model_len"],
        ];
        let template = &props["chat_template_caps"];
        let vision = props["modalities"]["vision"].as_bool();
        Self {
            name,
            tools: template["supports_tools"].as_bool().unwrap_or(true),
            vision: vision.unwrap_or(true),
            audio: props["modalities"]["audio"].as_bool().unwrap_or(true),
            video: props["modalities"]["video"] == true,
            json_schema: props.is_object(),
            context_tokens: context_sizes.into_iter().find_map(positive_u32),
            vision_assumed: vision.is_none(),
            system_role: template["supports_system_role"].as_bool().unwrap_or(true),
            slots: positive_u32(&props["total_slots"]).map_or(DEFAULT_SLOTS, |slots| slots as usize),
            has_slot_caches: positive_u32(&props["total_slots"]).is_some_and(|slots| slots > 1),
        }
    }

    /// llama-server does not say whether its slots share their context, so they are taken to.
    pub(super) fn capacity(&self) -> Capacity {
        Capacity { slots: self.slots, tokens: self.context_tokens.filter(|_| self.has_slot_caches) }
    }
}

/// Returns the name of the first model in a reply of `/v1/models`.
pub(super) fn first_model(models: &Value) -> Result<String, CallError> {
    let name = models["data"][0]["id"].as_str();
    name.map(str::to_owned).ok_or_else(|| CallError::NotFound("/v1/models lists no model".into()))
}

/// Rejects zero, which hosts write for "unknown".
pub(super) fn positive_u32(value: &Value) -> Option<u32> {
    value.as_u64().and_then(|count| u32::try_from(count).ok()).filter(|&count| count > 0)
}
