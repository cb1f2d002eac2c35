//! `afterimage ask` shows progress, and then prints the answer as it streams in.

use std::io::IsTerminal;
use std::time::Duration;

use anyhow::{Result, bail};
use clap::Args;
use indicatif::ProgressBar;
use serde_json::{Value, json};
use uuid::Uuid;

use super::client::{Client, JsonLines};
use super::reply::string;
use super::terminal::{print, print_json, sanitize, spinner};

/// The service bounds each step of a turn, so this only guards against a service that has frozen.
const ANSWER_TIMEOUT: Duration = Duration::from_secs(3600);
const CANCEL_TIMEOUT: Duration = Duration::from_secs(3);

#[derive(Args)]
pub struct AskArgs {
    /// The question; quotes are optional
    #[arg(required = true)]
    question: Vec<String>,
    /// Start answering from the first evidence, while more is being prepared
    #[arg(long)]
    progressive: bool,
    /// Have the box say the answer aloud too
    #[arg(long)]
    speak: bool,
}

pub async fn run(client: &Client, ask: AskArgs, json: bool) -> Result<()> {
    let request_id = Uuid::new_v4();
    let body = json!({
        "message": ask.question.join(" "),
        "request_id": request_id,
        "stream": true,
        "progressive": ask.progressive,
        "speak": ask.speak,
    });
    let mut done = tokio::select! {
        done = follow(client, &body, !json) => done?,
        _ = tokio::signal::ctrl_c() => {
            // Merely disconnecting would let the turn go on, and keep the model host busy.
            let cancel = client.post("api/chat/cancel").json(&json!({"request_id": request_id}));
            client.send(cancel.timeout(CANCEL_TIMEOUT)).await?;
            bail!("cancelled");
        }
    };
    if json {
        done.as_object_mut().map(|fields| fields.remove("type"));
        print_json(&done)?;
    } else if done["response"] != "" {
        print("\n")?;
    }
    match done["error"]["message"].as_str() {
        Some(error) => bail!("{error}"),
        None if done["state"] == "completed" => Ok(()),
        None => bail!("the question was cancelled"),
    }
}

/// Shows the turn's events, and returns its `done` event.
async fn follow(client: &Client, body: &Value, echo: bool) -> Result<Value> {
    let mut waiting: Option<ProgressBar> = Some(spinner("Thinking"));
    let mut events =
        JsonLines::open(client, client.post("api/chat").json(body).timeout(ANSWER_TIMEOUT)).await?;
    while let Some(event) = events.next().await? {
        let field = |name: &str| string(&event[name]);
        match (field("type"), &waiting) {
            ("done", _) => return Ok(event),
            ("assistant_delta", _) if echo => {
                waiting = None;
                print(field("text"))?;
            }
            ("tool_call", None) if std::io::stdout().is_terminal() => {
                print("\n")?;
                waiting = Some(spinner("Thinking"));
            }
            ("tool_progress", Some(waiting)) => waiting.set_message(sanitize(field("message"))),
            ("tool_result", Some(waiting)) => waiting.set_message("Thinking"),
            _ => {}
        }
    }
    bail!("the service went away before it had answered")
}
