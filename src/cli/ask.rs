//! `afterimage ask` shows progress, and then prints the answer as it streams in.

use std::io::IsTerminal;
use std::time::Duration;

use anyhow::{Result, bail};
use api::{AskRequest, TurnReference};
use clap::Args;
use indicatif::ProgressBar;
use protocol::{ChatEvent, ChatOutcome, ChatState, RequestId};
use serde_json::Value;

use super::client::{Client, JsonLines};
use super::terminal::{print, print_json, sanitize, spinner};

/// The service bounds each step of a turn, so this only guards against a service that has frozen.
const ANSWER_TIMEOUT: Duration = Duration::from_secs(3600);
const CANCEL_TIMEOUT: Duration = Duration::from_secs(3);

#[derive(Args)]
pub struct AskArgs {
    /// The question; quotes are optional
    #[arg(required = true)]
    question: Vec<String>,
    /// Start answering from the first pictures, while more are being prepared
    #[arg(long)]
    progressive: bool,
    /// Have the box say the answer aloud too
    #[arg(long)]
    speak: bool,
}

pub async fn run(client: &Client, ask: AskArgs) -> Result<()> {
    let request_id = RequestId::random();
    let body = AskRequest {
        message: ask.question.join(" "),
        request_id: Some(request_id.clone()),
        stream: Some(true),
        wait: None,
        speak: Some(ask.speak),
        progressive: Some(ask.progressive),
        frame: None,
    };
    let (outcome, received) = tokio::select! {
        done = follow(client, &body, !client.prints_json) => done?,
        _ = tokio::signal::ctrl_c() => {
            // Merely disconnecting would let the turn go on, and keep the model host busy.
            let cancel = client.post("api/chat/cancel").json(&TurnReference { request_id });
            client.send(cancel.timeout(CANCEL_TIMEOUT)).await?;
            bail!("cancelled");
        }
    };
    if client.prints_json {
        print_json(&received)?;
    } else if !outcome.response.is_empty() {
        print("\n")?;
    }
    match outcome.error {
        Some(error) => bail!("{}", error.message),
        None if outcome.state == ChatState::Completed => Ok(()),
        None => bail!("the question was cancelled"),
    }
}

/// Shows the turn's events, and returns its outcome, with the JSON that it came in.
async fn follow(client: &Client, body: &AskRequest, echo: bool) -> Result<(ChatOutcome, Value)> {
    let mut waiting: Option<ProgressBar> = Some(spinner("Thinking"));
    let mut events =
        JsonLines::open(client, client.post("api/chat").json(body).timeout(ANSWER_TIMEOUT)).await?;
    while let Some((event, received)) = events.next().await? {
        match (event, &waiting) {
            (ChatEvent::Done(outcome), _) => return Ok((outcome, received)),
            (ChatEvent::AssistantDelta { text }, _) if echo => {
                waiting = None;
                print(&text)?;
            }
            (ChatEvent::ToolCall { .. }, None) if std::io::stdout().is_terminal() => {
                print("\n")?;
                waiting = Some(spinner("Thinking"));
            }
            (ChatEvent::ToolProgress { message, .. }, Some(waiting)) => {
                waiting.set_message(sanitize(&message))
            }
            (ChatEvent::ToolResult { .. }, Some(waiting)) => waiting.set_message("Thinking"),
            _ => {}
        }
    }
    bail!("the service went away before it had answered")
}
