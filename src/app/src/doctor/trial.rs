//! Qualifying a model host by trying it, since what a host says of itself may not be so.

use base::evidence::{Exhibit, ExhibitKind, Wording};
use base::picture;
use base::picture::Format;
use base::text::shorten;
use models::trial::{Blindness, DRAIN_PATIENCE, Drain, Interruption, Trial};
use models::{ModelError, Role, ToolSpec};
use protocol::Seconds;
use serde_json::json;

use super::Check;

/// Later than this, a spoken conversation drags.
const PROMPT_OUTPUT: Seconds = Seconds(std::time::Duration::from_secs(3));
const MOST_QUOTED_BYTES: usize = 80;
const TOOL: &str = "look_up_error";

/// One call at a time, so that each has the host to itself.
pub async fn qualify(role: Role, trial: &Trial) -> Vec<Check> {
    let part = |what| format!("{role} {what}");
    let failed = |what, error: ModelError| Check::failed(part(what), &error, error.cure());
    let mut checks = match trial.interrupt().await {
        Ok(Interruption { first_output, drain }) => {
            vec![judge_speed(part("output"), first_output.map(Seconds)), judge_drain(part("cancel"), drain)]
        }
        // The other calls would only fail the same way, and perhaps as slowly.
        Err(error) => return vec![failed("output", error)],
    };
    // No model can guess it, and no cache can hold it.
    let code = fastrand::u32(1000..10_000).to_string();
    if trial.capabilities().vision {
        let read = read_picture(part("picture"), trial, &code).await;
        checks.push(read.unwrap_or_else(|error| match role {
            Role::Vision => failed("picture", error),
            _ => Check::warning(part("picture"), &error, error.cure()),
        }));
    }
    if trial.capabilities().tools && role != Role::Vision {
        checks.push(
            call_tool(part("tools"), trial, &code).await.unwrap_or_else(|error| failed("tools", error)),
        );
    }
    checks
}

fn judge_speed(part: String, first_output: Option<Seconds>) -> Check {
    match first_output {
        Some(delay) if delay <= PROMPT_OUTPUT => {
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

fn judge_drain(part: String, drain: Drain) -> Check {
    let (cause, cure) = match drain {
        Drain::Drained(delay) => {
            return Check::ok(
                part,
                format!("idle, active, and idle again {} after the cancel", Seconds(delay)),
            );
        }
        Drain::StillActive => {
            let finding =
                format!("idle, active, and still active {} after the cancel", Seconds(DRAIN_PATIENCE));
            let cure =
                "Unless it was given other work, a proxy may be keeping the connection open. Bypass it.";
            return Check::warning(part, finding, cure);
        }
        Drain::Unobserved(Blindness::NoFigures) => (
            "the host does not show what it is working on",
            "Leave llama-server's /slots on, or give trtllm-serve `enable_iter_perf_stats: true`.",
        ),
        Drain::Unobserved(Blindness::AlreadyBusy) => {
            ("the host had other work", "Try again when it is idle.")
        }
        Drain::Unobserved(Blindness::EndedFirst) => ("the reply ended before the cancel", "Try again."),
    };
    Check::warning(part, format!("whether a cancel drains could not be observed: {cause}"), cure)
}

async fn read_picture(part: String, trial: &Trial, code: &str) -> Result<Check, ModelError> {
    let written = format!("Error {code}: disk full");
    let image = picture::lettering(&written).encode(Format::Png);
    let exhibit =
        Exhibit { label: String::new(), kind: ExhibitKind::Crop, image, wording: Wording::known(None) };
    let said = trial.show(exhibit, "Copy the text in this picture word for word.").await?;
    Ok(if said.contains(code) {
        Check::ok(part, format!("it read the number in a picture of '{written}'"))
    } else {
        let cure = "Use a stronger vision model, and the projector (--mmproj) that belongs to it.";
        Check::warning(part, format!("it read a picture of '{written}' as '{}'", quoted(&said)), cure)
    })
}

async fn call_tool(part: String, trial: &Trial, code: &str) -> Result<Check, ModelError> {
    let parameters =
        json!({"type": "object", "properties": {"code": {"type": "string"}}, "required": ["code"]});
    let tool = ToolSpec { name: TOOL, description: "Looks up what an error code means.", parameters };
    let reply = trial.offer(tool, &format!("Look up the error code {code}.")).await?;
    let other_model = "Use a model and chat template that support tool calls.";
    Ok(match reply.calls.first() {
        Some(call) if call.name == TOOL && call.parsed_arguments()["code"].to_string().contains(code) => {
            Check::ok(part, "it called a tool with the right argument")
        }
        Some(call) => {
            let made = quoted(&format!("{} {}", call.name, call.arguments));
            Check::warning(part, format!("asked to call {TOOL} for {code}, it called {made}"), other_model)
        }
        None if reply.text.contains(TOOL) => Check::warning(
            part,
            format!("its tool call came as text: '{}'", quoted(&reply.text)),
            "Start trtllm-serve with --tool_parser, or llama-server with the model's own chat template.",
        ),
        None => Check::warning(
            part,
            format!("asked to call a tool, it said '{}'", quoted(&reply.text)),
            other_model,
        ),
    })
}

fn quoted(said: &str) -> String {
    let mut line = said.split_whitespace().collect::<Vec<_>>().join(" ");
    shorten(&mut line, MOST_QUOTED_BYTES);
    line
}
