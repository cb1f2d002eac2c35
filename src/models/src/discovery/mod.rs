//! Asks a host which server it is, chooses one of its models, and reads what that can do.

mod choice;
mod ollama;

use std::time::Duration;

pub use choice::Choice;
use protocol::status::ServerKind;
use serde_json::Value;

use crate::capabilities::{Capabilities, positive_u32};
use crate::client::{HostClient, with_timeout};
use crate::error::CallError;
use crate::limit::Limit;

const TIMEOUT: Duration = Duration::from_secs(5);

pub async fn discover(client: &HostClient, choice: &Choice) -> Result<Capabilities, CallError> {
    let mut found = with_timeout(TIMEOUT.min(client.config.timeout), identify(client, choice)).await?;
    if let Some(tokens) = client.config.context_tokens {
        found.restrict(Limit::Context(tokens.min(found.context_tokens.unwrap_or(tokens))));
    }
    Ok(found)
}

async fn identify(client: &HostClient, choice: &Choice) -> Result<Capabilities, CallError> {
    let list = client.get_json("v1/models", &[]).await?;
    let (name, listed) = choice.best(&list)?;
    let owner = listed["owned_by"].as_str().or(list["data"][0]["owned_by"].as_str());
    // A llama-server in router mode needs the name, and would load the model just to answer.
    let props = match client.get_json("props", &[("model", &name), ("autoload", "false")]).await {
        // Some llama-servers list their models without a key. A keyed proxy just refuses other routes.
        Err(error @ CallError::Unauthorized(_)) if owner == Some("llamacpp") => return Err(error),
        props => null_if_absent(props)?,
    };
    let server = match owner {
        _ if props.is_object() => ServerKind::LlamaServer,
        Some("llamacpp") => ServerKind::LlamaServer,
        Some("vllm") => ServerKind::Vllm,
        Some("tensorrt_llm") => ServerKind::TrtllmServe,
        _ => {
            if null_if_absent(client.get_json("api/version", &[]).await)?["version"].is_string()
                && let Some(found) = ollama::discover(client, choice, &list).await?
            {
                return Ok(found);
            }
            // LM Studio lists its models here too, and says more of each.
            let detailed = null_if_absent(client.get_json("api/v0/models", &[]).await)?;
            if detailed["data"][0]["type"].is_string() {
                let (name, listed) = choice.best(&detailed)?;
                return Ok(parse(ServerKind::LmStudio, name, listed, &props));
            }
            ServerKind::Other
        }
    };
    Ok(parse(server, name, listed, &props))
}

/// Reads a model's entry in the host's list, and llama-server's `/props`. Either may be null.
pub fn parse(server: ServerKind, name: String, listed: &Value, props: &Value) -> Capabilities {
    let mut found = Capabilities::assumed(name, server);
    let context_sizes = [
        &props["default_generation_settings"]["n_ctx"],
        &listed["meta"]["n_ctx"],
        &listed["max_model_len"],
        &listed["loaded_context_length"],
    ];
    found.context_tokens = context_sizes.into_iter().find_map(positive_u32);
    // Depending on a setting of its own, LM Studio may drop a part of a long prompt without an error.
    if let Some(tokens) = found.context_tokens.filter(|_| server == ServerKind::LmStudio) {
        found.restrict(Limit::Context(tokens));
    }
    let by_type =
        listed["type"].as_str().filter(|_| server == ServerKind::LmStudio).map(|kind| kind == "vlm");
    if let Some(vision) = props["modalities"]["vision"].as_bool().or(by_type) {
        found.state_vision(vision);
    }
    found.audio = props["modalities"]["audio"].as_bool().unwrap_or(server != ServerKind::LmStudio);
    found.video = props["modalities"]["video"] == true;
    for (ability, limit) in
        [("supports_tools", Limit::NoTools), ("supports_system_role", Limit::NoSystemRole)]
    {
        if props["chat_template_caps"][ability] == false {
            found.restrict(limit);
        }
    }
    if let Some(slots) = positive_u32(&props["total_slots"]) {
        found.slots = slots as usize;
        found.has_slot_caches = slots > 1;
    }
    found
}

/// Servers have many ways to say that they lack a route. LM Studio says so with status 200.
fn null_if_absent(reply: Result<Value, CallError>) -> Result<Value, CallError> {
    match reply {
        Err(error @ (CallError::Unreachable(_) | CallError::Unavailable { .. })) => Err(error),
        reply => Ok(reply.unwrap_or_default()),
    }
}
