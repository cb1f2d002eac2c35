//! Checks the model and embedding hosts.

use base::config;
use models::host_check::HostChecker;
use models::{Capabilities, Embedder, HostProbe, ModelError, Models, Priority};
use protocol::status::HostRole;

use super::{Check, CheckVerdict, model_probe};

/// A smaller context holds a question and two or three images, but not a full replay.
const MIN_CONTEXT_TOKENS: u32 = 16_384;

pub async fn check(config: Option<&config::ModelConfig>) -> Vec<Check> {
    let Some(config) = config else {
        let finding = "none is set up, so questions are answered by quoting the screen";
        let fix = "Set `url` in [model] to a llama-server or trtllm-serve.";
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
    let run_checks = async {
        // The probe's one token also wakes a sleeping model, before anything is timed.
        let models = Models::new(&config::ModelConfig::new(host.clone()))?;
        let probe = HostProbe { role, ..models.probe().await.remove(0) };
        let mut checks = vec![evaluate_probe(probe, config.vision.is_some())];
        if checks[0].verdict != CheckVerdict::Failed {
            checks.extend(model_probe::run(role, &HostChecker::connect(host).await?).await);
        }
        Ok(checks)
    };
    let failed = |error: ModelError| vec![Check::failed(format!("{role} model"), &error, error.fix())];
    run_checks.await.unwrap_or_else(failed)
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

fn evaluate_probe(HostProbe { role, url, outcome }: HostProbe, has_vision_host: bool) -> Check {
    let part = format!("{role} model");
    let Capabilities { name, tools, vision, context_tokens, .. } = match outcome {
        Ok(capabilities) => capabilities,
        Err(error) => return Check::failed(part, &error, error.fix()),
    };
    let found = format!("{name} at {url}");
    let load_vision = "Load a vision model; llama-server also needs its projector (--mmproj).";
    let load_tools = "Use a model and chat template that support tool calls.";
    match context_tokens {
        _ if role == HostRole::Vision && vision => Check::ok(part, found),
        _ if role == HostRole::Vision => {
            Check::failed(part, format!("{found} cannot see pictures"), load_vision)
        }
        _ if role == HostRole::Router && tools => Check::ok(part, found),
        _ if role == HostRole::Router => Check::failed(part, format!("{found} ignores tools"), load_tools),
        _ if !tools => {
            let finding =
                format!("{found} ignores tools, so it is shown the screen only when a question mentions it");
            Check::warning(part, finding, load_tools)
        }
        _ if !vision && !has_vision_host => {
            Check::warning(part, format!("{found} cannot see, and gets OCR text instead"), load_vision)
        }
        Some(tokens) if tokens < MIN_CONTEXT_TOKENS => {
            let finding =
                format!("{found} has a context of {tokens} tokens, so some pictures will be left out");
            Check::warning(part, finding, format!("Start it with a context of {MIN_CONTEXT_TOKENS} or more."))
        }
        _ => Check::ok(part, found),
    }
}
