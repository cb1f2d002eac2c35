//! Tests a model host with real requests, because the capabilities that it reports may be wrong.

use base::evidence::ModelImageKind;
use models::ModelError;
use models::host_check::{CancelCheck, DRAIN_TIMEOUT, Drain, HostChecker, UnobservedReason};
use protocol::Seconds;
use protocol::status::HostRole;

use super::rehearsal::{self, MAX_FIRST_WORD_DELAY, SPEED_FIX, card, excerpt, random_code};
use super::{Check, context};

/// Makes one request at a time, so that each has the host to itself.
pub async fn run(role: HostRole, checker: &HostChecker) -> Vec<Check> {
    let part = |what| format!("{role} {what}");
    let failed = |what, error: ModelError| Check::failed(part(what), &error, error.fix());
    let warning = |what, error: ModelError| Check::warning(part(what), &error, error.fix());
    let mut checks = match checker.check_cancel().await {
        Ok(CancelCheck { first_output, drain }) => {
            let latency = evaluate_latency(part("output"), first_output.map(Seconds));
            vec![latency, evaluate_drain(part("cancel"), drain)]
        }
        // The other calls would only fail the same way, and perhaps as slowly.
        Err(error) => return vec![failed("output", error)],
    };
    if checker.capabilities.vision && role != HostRole::Router {
        let read = check_vision(part("picture"), checker).await;
        checks.push(read.unwrap_or_else(|error| match role {
            HostRole::Vision => failed("picture", error),
            _ => warning("picture", error),
        }));
    }
    if checker.capabilities.tools && role != HostRole::Vision {
        let called = rehearsal::check_tool_call(part("tools"), checker).await;
        checks.push(called.unwrap_or_else(|error| failed("tools", error)));
    }
    if matches!(role, HostRole::Chat | HostRole::Fallback) {
        let replay = rehearsal::check_replay(part("replay"), checker).await;
        checks.push(replay.unwrap_or_else(|error| failed("replay", error)));
        if checker.status().tools == Some(true) {
            let pointing = rehearsal::check_pointing(part("pointing"), checker).await;
            checks.push(pointing.unwrap_or_else(|error| warning("pointing", error)));
        }
        // A slow host may go on with a long prompt after it is cancelled, so these two come last.
        checks.push(
            context::check(part("context"), checker).await.unwrap_or_else(|error| warning("context", error)),
        );
        let question = rehearsal::check_question(part("question"), checker).await;
        checks.push(question.unwrap_or_else(|error| warning("question", error)));
    }
    let limits = checker.status().limits;
    if !limits.is_empty() {
        checks.push(Check::ok(part("limits"), format!("these are kept to: {}", limits.join("; "))));
    }
    checks
}

fn evaluate_latency(part: String, first_output: Option<Seconds>) -> Check {
    match first_output {
        Some(delay) if delay <= MAX_FIRST_WORD_DELAY => {
            Check::ok(part, format!("its first word came after {delay}"))
        }
        Some(delay) => Check::warning(
            part,
            format!("its first word came after {delay}, and a real question is many times as long"),
            SPEED_FIX,
        ),
        None => Check::warning(
            part,
            "it answered without a word",
            "Check its chat template, and turn its reasoning off (llama-server: --reasoning off).",
        ),
    }
}

fn evaluate_drain(part: String, drain: Drain) -> Check {
    let (cause, fix) = match drain {
        Drain::Drained(delay) => {
            let finding = format!("idle, active, and idle again {} after the cancel", Seconds(delay));
            return Check::ok(part, finding);
        }
        Drain::StillActive => {
            let finding =
                format!("idle, active, and still active {} after the cancel", Seconds(DRAIN_TIMEOUT));
            let fix =
                "Unless it was given other work, a proxy may be keeping the connection open. Bypass it.";
            return Check::warning(part, finding, fix);
        }
        Drain::Unobserved(UnobservedReason::NeverShown) => {
            return Check::ok(
                part,
                "the connection was closed; this server does not show what it is working on",
            );
        }
        Drain::Unobserved(UnobservedReason::NoMetrics) => (
            "the host does not show what it is working on",
            "Leave llama-server's /slots on, or give trtllm-serve `enable_iter_perf_stats: true`.",
        ),
        Drain::Unobserved(UnobservedReason::AlreadyBusy) => {
            ("the host had other work", "Try again when it is idle.")
        }
        Drain::Unobserved(UnobservedReason::EndedFirst) => {
            ("the reply ended before the cancel", "Try again.")
        }
    };
    Check::warning(part, format!("whether a cancel drains could not be observed: {cause}"), fix)
}

async fn check_vision(part: String, checker: &HostChecker) -> Result<Check, ModelError> {
    let code = random_code();
    let written = format!("Error {code}: disk full");
    let image = card("", ModelImageKind::Crop, &written);
    let reply = checker.ask_about_image(image, "Copy the text in this picture word for word.").await?;
    Ok(if reply.contains(&code) {
        Check::ok(part, format!("it read the number in a picture of '{written}'"))
    } else {
        let fix = "Use a stronger vision model, and the projector (--mmproj) that belongs to it.";
        Check::warning(part, format!("it read a picture of '{written}' as '{}'", excerpt(&reply)), fix)
    })
}
