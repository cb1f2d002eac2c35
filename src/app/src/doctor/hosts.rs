//! Checks the model and embedding hosts.

use base::config;
use models::host_check::HostChecker;
use models::{Capabilities, Embedder, ModelError, Priority};
use protocol::status::{HostRole, ServerKind};

use super::context::{CONTEXT_FIX, MIN_CONTEXT_TOKENS};
use super::{Check, CheckVerdict, model_probe};

pub async fn check(config: Option<&config::ModelConfig>) -> Vec<Check> {
    let Some(config) = config else {
        let finding = "none is set up, so questions are answered by quoting the screen";
        let fix = "Set `model.url` to a llama-server, Ollama, vLLM, LM Studio or trtllm-serve.";
        return vec![Check::warning("model", finding, fix)];
    };
    let mut checks = Vec::new();
    // The hosts are checked one at a time, because they may share a machine or be one server.
    for role in [HostRole::Chat, HostRole::Vision, HostRole::Fallback, HostRole::Router] {
        checks.extend(check_role(config, role).await);
    }
    checks
}

/// Returns no checks if no host has that role.
pub async fn check_role(config: &config::ModelConfig, role: HostRole) -> Vec<Check> {
    let host = match role {
        HostRole::Chat => Some(&config.chat),
        HostRole::Vision => config.vision.as_ref(),
        HostRole::Fallback => config.fallback.as_ref(),
        HostRole::Router => config.router.as_ref(),
        HostRole::Embeddings => None,
    };
    let Some(host) = host else { return Vec::new() };
    let part = format!("{role} model");
    let checker = match HostChecker::connect(role, host).await {
        Ok(checker) => checker,
        Err(error) => return vec![Check::failed(part, &error, error.fix())],
    };
    let mut checks = vec![evaluate_model(part, role, host, &checker.capabilities, config.vision.is_some())];
    if checks[0].verdict != CheckVerdict::Failed {
        checks.extend(model_probe::run(role, &checker).await);
    }
    checks
}

pub async fn check_embeddings(config: Option<&config::HostConfig>) -> Option<Check> {
    let try_host = async |config| -> Result<_, ModelError> {
        let embedder = Embedder::default();
        embedder.configure(Some(config))?;
        let model = embedder.model().await?;
        let vectors = embedder.embed(&model, vec!["test".into()], Priority::Conversation).await?;
        Ok(format!("{model} gives vectors of {} numbers", vectors.concat().len()))
    };
    Some(match try_host(config?).await {
        Ok(finding) => Check::ok("embeddings", finding),
        Err(error) => {
            Check::failed("embeddings", &error, format!("{} llama-server needs --embeddings.", error.fix()))
        }
    })
}

fn evaluate_model(
    part: String,
    role: HostRole,
    host: &config::HostConfig,
    model: &Capabilities,
    has_vision_host: bool,
) -> Check {
    let Capabilities { name, tools, vision, context_tokens, server, .. } = model;
    let server = match server {
        ServerKind::LlamaServer => " (llama-server)",
        ServerKind::Ollama => " (Ollama)",
        ServerKind::Vllm => " (vLLM)",
        ServerKind::LmStudio => " (LM Studio)",
        ServerKind::TrtllmServe => " (trtllm-serve)",
        ServerKind::Other => "",
    };
    let found = format!("{name} at {}{server}", host.url);
    let load_vision = "Load a vision model; llama-server also needs its projector (--mmproj).";
    let load_tools = "Use a model and chat template that support tool calls.";
    match *context_tokens {
        // A vision host that cannot see has already failed its probe.
        _ if role == HostRole::Vision => Check::ok(part, found),
        _ if role == HostRole::Router && *tools => Check::ok(part, found),
        _ if role == HostRole::Router => Check::failed(part, format!("{found} ignores tools"), load_tools),
        _ if !tools => Check::warning(
            part,
            format!("{found} ignores tools, so it answers questions but cannot do tasks"),
            load_tools,
        ),
        _ if !vision && !has_vision_host => {
            Check::warning(part, format!("{found} cannot see, and gets OCR text instead"), load_vision)
        }
        Some(tokens) if tokens < MIN_CONTEXT_TOKENS => {
            let finding =
                format!("{found} has a context of {tokens} tokens, so some pictures will be left out");
            Check::warning(part, finding, CONTEXT_FIX)
        }
        _ => Check::ok(part, found),
    }
}
