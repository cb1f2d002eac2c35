//! Puts a chat model through what the box will ask of it: a replay, pointing and a typical question.

use std::time::Duration;

use base::evidence::{LazyOcr, ModelImage, ModelImageKind};
use base::text::shorten;
use models::host_check::{HostChecker, Trial};
use models::{Message, ModelError, Priority, Prompt, ToolCall, ToolSpec};
use picture::ImageFormat;
use protocol::Seconds;
use protocol::status::PointingSpace;
use serde_json::json;
use tokio::time::timeout;

use super::Check;

/// A longer delay makes a spoken conversation drag.
pub const MAX_FIRST_WORD_DELAY: Seconds = Seconds(Duration::from_secs(3));
pub const SPEED_FIX: &str =
    "Use a smaller model or a GPU, or raise the setting `conversation.timeout_seconds`.";
/// A host on a CPU would take minutes over a prompt of a real size.
pub const LONG_PROMPT_TIMEOUT: Duration = Duration::from_secs(30);
/// These make prompts of about the size of the box's instructions with its tools, and of a screen's text.
const INSTRUCTION_LINES: usize = 130;
const SCREEN_LINES: usize = 40;
const MAX_QUOTED_BYTES: usize = 80;
const TEST_TOOL: &str = "look_up_error";

/// No model can guess this code, and no cache can hold it.
pub fn random_code() -> String {
    fastrand::u32(1000..10_000).to_string()
}

/// Returns a picture of a line of text, which OCR reads for a model that cannot see.
pub fn card(label: &str, kind: ModelImageKind, text: &str) -> ModelImage {
    let image = picture::text_card(text).encode(ImageFormat::Png);
    ModelImage { label: label.into(), kind, image, area: None, ocr: LazyOcr::ready(Some(text.into())) }
}

pub fn excerpt(reply: &str) -> String {
    let mut line = reply.split_whitespace().collect::<Vec<_>>().join(" ");
    shorten(&mut line, MAX_QUOTED_BYTES);
    line
}

fn lookup_prompt(code: &str) -> Prompt {
    let parameters =
        json!({"type": "object", "properties": {"code": {"type": "string"}}, "required": ["code"]});
    let tool = ToolSpec { name: TEST_TOOL, description: "Looks up what an error code means.", parameters };
    let messages = vec![
        Message::System("Answer briefly.".into()),
        Message::User(format!("Look up the error code {code}.")),
    ];
    Prompt { messages, tools: vec![tool], priority: Priority::Conversation }
}

pub async fn check_tool_call(part: String, checker: &HostChecker) -> Result<Check, ModelError> {
    let code = random_code();
    let reply = checker.ask(&lookup_prompt(&code)).await?.reply;
    let fix = "Use a model and chat template that support tool calls.";
    Ok(match reply.calls.first() {
        _ if checker.status().tools == Some(false) => Check::warning(
            part,
            "it refuses tools, so it answers questions but cannot do tasks",
            format!("{fix} vLLM also needs --enable-auto-tool-choice and --tool-call-parser."),
        ),
        Some(call)
            if call.name == TEST_TOOL && call.parsed_arguments()["code"].to_string().contains(&code) =>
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

/// Sends what a replay does: a call, its result, several pictures, and then the question.
pub async fn check_replay(part: String, checker: &HostChecker) -> Result<Check, ModelError> {
    let (code, ticket) = (random_code(), random_code());
    let mut prompt = lookup_prompt(&code);
    let call = ToolCall {
        id: "doctor001".into(),
        name: TEST_TOOL.into(),
        arguments: json!({"code": code}).to_string(),
    };
    let images = vec![
        card("The screen before", ModelImageKind::Frame, "Saving the file"),
        card("The message", ModelImageKind::Crop, &format!("Disk full, see ticket {ticket}")),
        card("The screen now", ModelImageKind::Endpoint, "Nothing was saved"),
    ];
    prompt.messages.extend([
        Message::Assistant { text: String::new(), calls: vec![call.clone()] },
        Message::Tool {
            call_id: call.id,
            content: json!({"found": "a message on the screen"}).to_string(),
            images,
        },
        Message::User("Which ticket does the message name? Answer with its number.".into()),
    ]);
    let reply = checker.ask(&prompt).await?.reply;
    let evidence =
        if checker.status().vision == Some(true) { "three pictures" } else { "the text of three pictures" };
    let given = format!("given a call, its result and {evidence}");
    Ok(if reply.text.contains(&ticket) {
        Check::ok(part, format!("{given}, it quoted the right number"))
    } else {
        let said = reply.calls.first().map_or(excerpt(&reply.text), |call| excerpt(&call.name));
        Check::warning(
            part,
            format!("{given}, it answered '{said}' and not {ticket}"),
            "Use a stronger model.",
        )
    })
}

pub async fn check_pointing(part: String, checker: &HostChecker) -> Result<Check, ModelError> {
    let pointing = checker.models.pointing().await?;
    let fix =
        "Use a model that is trained to point, such as Qwen3-VL, or set `pointing` in this host's section.";
    Ok(match pointing.space {
        PointingSpace::Unknown => Check::warning(part, pointing, fix),
        PointingSpace::Pixels | PointingSpace::Thousandths | PointingSpace::NoVision => {
            Check::ok(part, pointing)
        }
    })
}

/// Asks two questions after the same instructions, so that the second finds them in the cache, as most do.
pub async fn check_question(part: String, checker: &HostChecker) -> Result<Check, ModelError> {
    let rule = |index| format!("Rule {index}: quote the text on the screen exactly, and never guess.\n");
    let instructions = random_code() + &String::from_iter((1..=INSTRUCTION_LINES).map(rule));
    let ask = async || {
        let line = |age| format!("{age} s ago: copied block {} to the backup disk\n", random_code());
        let screen = String::from_iter((1..=SCREEN_LINES).map(line));
        let question = format!("{screen}\nWhich block was copied 7 s ago? Answer with its number.");
        let messages = vec![Message::System(instructions.clone()), Message::User(question)];
        checker.ask(&Prompt { messages, tools: Vec::new(), priority: Priority::Conversation }).await
    };
    let both = async { Ok::<_, ModelError>((ask().await?, ask().await?)) };
    let Ok(trials) = timeout(LONG_PROMPT_TIMEOUT, both).await else {
        let finding =
            format!("it did not answer two typical questions within {}", Seconds(LONG_PROMPT_TIMEOUT));
        return Ok(Check::warning(part, finding, SPEED_FIX));
    };
    let (cold, warm) = trials?;
    Ok(evaluate_question(part, &cold, &warm))
}

fn evaluate_question(part: String, cold: &Trial, warm: &Trial) -> Check {
    let [cold_delay, delay] = [cold, warm].map(|trial| Seconds(trial.first_output));
    let mut finding = format!(
        "the first word of a typical question came after {delay}, and after {cold_delay} with an empty cache"
    );
    if let Some((cached, all)) = warm.cached_tokens.zip(warm.prompt_tokens) {
        finding += &format!("; {cached} of its {all} tokens were cached");
    }
    match warm.cached_tokens {
        Some(0) => Check::warning(
            part,
            finding,
            "Turn on the server's prompt cache (vLLM: --enable-prefix-caching).",
        ),
        _ if delay > MAX_FIRST_WORD_DELAY => Check::warning(part, finding, SPEED_FIX),
        _ => Check::ok(part, finding),
    }
}
