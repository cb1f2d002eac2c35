//! Tests a model host with real requests, because the capabilities that it reports may be wrong.

use base::evidence::{LazyOcr, ModelImage, ModelImageKind};
use base::text::shorten;
use models::host_check::{CancelCheck, DRAIN_TIMEOUT, Drain, HostChecker, UnobservedReason};
use models::{ModelError, ToolSpec};
use picture::ImageFormat;
use protocol::Seconds;
use protocol::status::HostRole;
use serde_json::json;

use super::Check;

/// A longer delay makes a spoken conversation drag.
const MAX_FIRST_OUTPUT_DELAY: Seconds = Seconds(std::time::Duration::from_secs(3));
const MAX_QUOTED_BYTES: usize = 80;
const TEST_TOOL: &str = "look_up_error";

/// Makes one request at a time, so that each has the host to itself.
pub async fn run(role: HostRole, checker: &HostChecker) -> Vec<Check> {
    let part = |what| format!("{role} {what}");
    let failed = |what, error: ModelError| Check::failed(part(what), &error, error.fix());
    let mut checks = match checker.check_cancel().await {
        Ok(CancelCheck { first_output, drain }) => {
            let latency = evaluate_latency(part("output"), first_output.map(Seconds));
            vec![latency, evaluate_drain(part("cancel"), drain)]
        }
        // The other calls would only fail the same way, and perhaps as slowly.
        Err(error) => return vec![failed("output", error)],
    };
    // No model can guess this code, and no cache can hold it.
    let code = fastrand::u32(1000..10_000).to_string();
    if checker.capabilities.vision {
        let read = check_vision(part("picture"), checker, &code).await;
        checks.push(read.unwrap_or_else(|error| match role {
            HostRole::Vision => failed("picture", error),
            _ => Check::warning(part("picture"), &error, error.fix()),
        }));
    }
    if checker.capabilities.tools && role != HostRole::Vision {
        checks.push(
            check_tool_call(part("tools"), checker, &code)
                .await
                .unwrap_or_else(|error| failed("tools", error)),
        );
    }
    checks
}

fn evaluate_latency(part: String, first_output: Option<Seconds>) -> Check {
    match first_output {
        Some(delay) if delay <= MAX_FIRST_OUTPUT_DELAY => {
            Check::ok(part, format!("its first word came after {delay}"))
        }
        Some(delay) => Check::warning(
            part,
            format!("its first word came after {delay}, and a real question is many times as long"),
            "Use a smaller model or a GPU, or raise `timeout_seconds` in [conversation].",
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

async fn check_vision(part: String, checker: &HostChecker, code: &str) -> Result<Check, ModelError> {
    let written = format!("Error {code}: disk full");
    let image = picture::text_card(&written).encode(ImageFormat::Png);
    let image =
        ModelImage { label: String::new(), kind: ModelImageKind::Crop, image, ocr: LazyOcr::ready(None) };
    let reply = checker.ask_about_image(image, "Copy the text in this picture word for word.").await?;
    Ok(if reply.contains(code) {
        Check::ok(part, format!("it read the number in a picture of '{written}'"))
    } else {
        let fix = "Use a stronger vision model, and the projector (--mmproj) that belongs to it.";
        Check::warning(part, format!("it read a picture of '{written}' as '{}'", excerpt(&reply)), fix)
    })
}

async fn check_tool_call(part: String, checker: &HostChecker, code: &str) -> Result<Check, ModelError> {
    let parameters =
        json!({"type": "object", "properties": {"code": {"type": "string"}}, "required": ["code"]});
    let tool = ToolSpec { name: TEST_TOOL, description: "Looks up what an error code means.", parameters };
    let reply = checker.offer_tool(tool, &format!("Look up the error code {code}.")).await?;
    let fix = "Use a model and chat template that support tool calls.";
    Ok(match reply.calls.first() {
        Some(call)
            if call.name == TEST_TOOL && call.parsed_arguments()["code"].to_string().contains(code) =>
        {
            Check::ok(part, "it called a tool with the right argument")
        }
        Some(call) => {
            let call = excerpt(&format!("{} {}", call.name, call.arguments));
            Check::warning(part, format!("asked to call {TEST_TOOL} for {code}, it called {call}"), fix)
        }
        None if reply.text.contains(TEST_TOOL) => Check::warning(
            part,
            format!("its tool call came as text: '{}'", excerpt(&reply.text)),
            "Start trtllm-serve with --tool_parser, or llama-server with the model's own chat template.",
        ),
        None => {
            Check::warning(part, format!("asked to call a tool, it said '{}'", excerpt(&reply.text)), fix)
        }
    })
}

fn excerpt(reply: &str) -> String {
    let mut line = reply.split_whitespace().collect::<Vec<_>>().join(" ");
    shorten(&mut line, MAX_QUOTED_BYTES);
    line
}
